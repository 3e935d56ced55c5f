"""The unit vectors of a box, in the 2-norm or the 1-norm (Falk and Soland's relaxation).

On an interval, |uⱼ|^q lies under its chord. So wherever Σ|uⱼ|^q = 1, the chords sum to 1 or more.
That linear constraint, the secant, closes in on the sphere as the box shrinks.
The corners `lower` and `upper` may have a row for each of many boxes.
"""

from typing import Any

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.search.nodes import NO_SPLIT

_ON_SPHERE = 1e-9
_NARROWEST = 1e-4  # a box whose solution says nothing of where to split is halved down to this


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


def loosest_chords(
    lower: Array, upper: Array, u: Array, q: float, is_optimal: Array | bool
) -> tuple[Array, Array, Array]:
    """Split each box on the axis whose chord lies furthest above |uⱼ|^q at its solution u.

    Gives the axes, the values and 1 − ‖u‖^q. Where all chords are tight, an optimal solution lies
    on the sphere and needs no split. A box with a rough solution is then split on its widest axis.
    """
    u, rows = np.clip(u, lower, upper), np.arange(len(u))
    (slopes, heights), powers = chords(lower, upper, q), np.abs(u) ** q
    excess = heights + slopes * (u - lower) - powers
    widths = upper - lower if q == 2 else np.minimum(-lower, upper).clip(0)
    axes = (excess + 1e-6 * widths**2).argmax(axis=1)
    is_useful = np.where(
        is_optimal, excess.max(axis=1) > _ON_SPHERE, widths[rows, axes] > _NARROWEST
    )
    values = (lower + upper)[rows, axes] / 2 if q == 2 else np.zeros(len(u))
    distances = 1 - powers.sum(axis=1)
    return (
        np.where(is_useful, axes, NO_SPLIT),
        values,
        np.where(distances > _ON_SPHERE, distances, 0),
    )
