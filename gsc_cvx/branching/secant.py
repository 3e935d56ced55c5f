"""The unit vectors of a box, in the 2-norm or the 1-norm (Falk and Soland's relaxation).

On an interval, |uⱼ|^q lies under its chord. So wherever Σ|uⱼ|^q = 1, the chords sum to 1 or more.
That linear constraint, the secant, closes in on the sphere as the box shrinks.
"""

import numpy as np

from gsc_cvx.problem.validation import Array

_ON_SPHERE = 1e-9


def misses_sphere(lower: Array, upper: Array, q: float) -> bool:
    """Whether the box lies inside the unit sphere, or outside, by more than rounding."""
    nearest, farthest = np.clip(0, lower, upper), np.maximum(-lower, upper)
    return bool(np.linalg.norm(nearest, q) > 1 + 1e-9 or np.linalg.norm(farthest, q) < 1 - 1e-9)


def secant(lower: Array, upper: Array, q: float) -> tuple[Array, float]:
    """(a, r) such that a·u ≥ r for every unit vector u of the box."""
    slopes = lower + upper if q == 2 else (np.abs(upper) - np.abs(lower)) / (upper - lower)
    return slopes, float(1 + slopes @ lower - np.sum(np.abs(lower) ** q))


def widest_chord(lower: Array, upper: Array, u: Array, q: float) -> tuple[int, float] | None:
    """Cut the axis whose chord lies furthest above |uⱼ|^q; None if all of them are tight at u."""
    u = np.clip(u, lower, upper)
    excess = np.abs(lower) ** q + secant(lower, upper, q)[0] * (u - lower) - np.abs(u) ** q
    axis = int(np.argmax(excess))
    if not excess[axis] > _ON_SPHERE:
        return None
    return axis, float(lower[axis] + upper[axis]) / 2 if q == 2 else 0.0
