"""The compiled twin of `branching.secant`: a box's secant (Falk and Soland), and its split.

`squared` picks the sphere of the 2-norm over that of the 1-norm.
"""

from gsc_cvx.jit.decorators import helper
from gsc_cvx.margin.qp.arrays import CUT_NORMAL, LOWER, UPPER
from gsc_cvx.margin.qp.basis_updates import POINT, Shape
from gsc_cvx.problem.validation import Array

_ON_SPHERE = 1e-12


@helper
def _power(number: float, squared: bool) -> float:
    return number * number if squared else abs(number)


@helper
def _slope(lower: float, upper: float, squared: bool) -> float:
    """Of the chord of u² or |u| over an interval."""
    if squared:
        return lower + upper
    return (abs(upper) - abs(lower)) / (upper - lower) if upper > lower else 0.0


@helper
def set_secant(shape: Shape, region: Array, squared: bool) -> bool:
    """Cut off the part of the box under the norm's chords; False if it holds no unit vector."""
    nearest, farthest, offset = 0.0, 0.0, -1.0
    for j in range(shape.movable):
        lower, upper = region[LOWER, j], region[UPPER, j]
        nearest += _power(min(max(0.0, lower), upper), squared)
        farthest += _power(max(-lower, upper), squared)
        region[CUT_NORMAL, j] = _slope(lower, upper, squared)
        offset += _power(lower, squared) - region[CUT_NORMAL, j] * lower
    region[CUT_NORMAL, shape.t] = offset
    return nearest < 1 + 1e-9 and farthest > 1 - 1e-9


@helper
def choose_split(
    shape: Shape, scratch: Array, region: Array, squared: bool
) -> tuple[int, float, float]:
    """The axis whose chord is furthest above the norm, the split on it, and 1 − ‖u‖ or so."""
    t, axis, value, widest, distance = scratch[POINT, shape.t], -1, 0.0, _ON_SPHERE, 1.0
    for j in range(shape.movable):
        lower, upper = region[LOWER, j], region[UPPER, j]
        u = min(max(scratch[POINT, j] / t, lower), upper)
        distance -= _power(u, squared)
        chord = _power(lower, squared) + region[CUT_NORMAL, j] * (u - lower)
        if chord - _power(u, squared) > widest:
            axis, widest = j, chord - _power(u, squared)
            value = (lower + upper) / 2 if squared else 0.0
    return (axis if distance > _ON_SPHERE else -1), value, distance
