"""The unit vectors of a box, in the 2-norm or the 1-norm (Falk and Soland's relaxation).

On an interval, |uⱼ|^q lies under its chord. So wherever Σ|uⱼ|^q = 1, the chords sum to 1 or more.
That linear constraint, the secant, closes in on the sphere as the box shrinks.
The corners `lower` and `upper` may have a row for each of many boxes.
"""

from typing import Any

import numpy as np

from gsc_cvx.problem.validation import Array

_ON_SPHERE = 1e-9


def misses_sphere(lower: Array, upper: Array, q: float) -> Array:
    """Whether the box lies inside the unit sphere, or outside, by more than rounding."""
    corners = np.clip(0, lower, upper), np.maximum(-lower, upper)
    nearest, farthest = np.linalg.norm(corners, q, axis=-1)
    return (nearest > 1 + _ON_SPHERE) | (farthest < 1 - _ON_SPHERE)


def chords(lower: Array, upper: Array, q: float) -> tuple[Array, Array]:
    """The slopes of the chords of |uⱼ|^q, and their heights at the lower ends."""
    if q == 2:
        return lower + upper, lower * lower
    return (np.abs(upper) - np.abs(lower)) / np.maximum(upper - lower, 1e-300), np.abs(lower)


def secant(lower: Array, upper: Array, q: float) -> tuple[Array, Any]:
    """(a, r) such that a·u ≥ r for every unit vector u of the box."""
    slopes, heights = chords(lower, upper, q)
    return slopes, 1 + np.vecdot(slopes, lower) - heights.sum(axis=-1)


def chord_excess(lower: Array, upper: Array, u: Array, q: float) -> Array:
    """How far each chord lies above |uⱼ|^q, at a point of the box."""
    slopes, heights = chords(lower, upper, q)
    return heights + slopes * (u - lower) - np.abs(u) ** q


def widest_chord(lower: Array, upper: Array, u: Array, q: float) -> tuple[int, float] | None:
    """Cut one box on the axis of the largest `chord_excess`; None if all are tight at u."""
    excess = chord_excess(lower, upper, np.clip(u, lower, upper), q)
    axis = int(np.argmax(excess))
    if not excess[axis] > _ON_SPHERE:
        return None
    return axis, float(lower[axis] + upper[axis]) / 2 if q == 2 else 0.0
