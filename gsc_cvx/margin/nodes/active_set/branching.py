"""The compiled twin of each cost's `regions` and `splits`. `rule` is a `costs.base.Rule`."""

from gsc_cvx.data.validation import Array
from gsc_cvx.jit.decorators import constants, helper
from gsc_cvx.margin.costs.base import Rule
from gsc_cvx.margin.nodes.active_set.arrays import CUT_NORMAL, LOWER, UPPER, PackedProgram
from gsc_cvx.margin.nodes.active_set.basis_updates import POINT, Shape

_TWO_NORM, _SIGNS = constants([Rule.TWO_NORM, Rule.SIGNS])
_ON_SPHERE = 1e-12
_NO_PART = 1e-9  # a smaller part of a weight, relative to all of t, counts as 0


@helper
def set_region(shape: Shape, region: Array, rule: int) -> bool:
    """Turn a box of the tree into its region, in place. False if it holds no model."""
    if rule != _SIGNS:
        return _set_secant(shape, region, rule == _TWO_NORM)
    for j in range(shape.movable):
        if region[LOWER, j] >= 0:
            region[LOWER, j] = region[UPPER, j] = 1.0
        elif region[UPPER, j] <= 0:
            region[LOWER, j] = region[UPPER, j] = -1.0
    return True


@helper
def choose_split(
    packed: PackedProgram, scratch: Array, region: Array, rule: int
) -> tuple[int, float, float]:
    """A split's kind or −1, its value, and how far the point in `scratch` is from a real model."""
    if rule == _SIGNS:
        return _split_a_sign(packed, scratch, region)
    if scratch[POINT, packed.shape.t] > 1e-9 * packed.least_x:
        return _split_a_chord(packed.shape, scratch, region, rule == _TWO_NORM)
    return -1, 0.0, 0.0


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
def _set_secant(shape: Shape, region: Array, squared: bool) -> bool:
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
def _split_a_chord(
    shape: Shape, scratch: Array, region: Array, squared: bool
) -> tuple[int, float, float]:
    """Split the axis whose chord is furthest above the norm. The distance is 1 − ‖u‖ or so."""
    t, axis, value, widest, distance = scratch[POINT, shape.t], -1, 0.0, _ON_SPHERE, 1.0
    for j in range(shape.movable):
        lower, upper = region[LOWER, j], region[UPPER, j]
        u = min(max(scratch[POINT, j] / t, lower), upper)
        distance -= _power(u, squared)
        chord = _power(lower, squared) + region[CUT_NORMAL, j] * (u - lower)
        if chord - _power(u, squared) > widest:
            axis, widest = j, chord - _power(u, squared)
            value = (lower + upper) / 2 if squared else 0.0
    return (2 * axis if axis >= 0 and distance > _ON_SPHERE else -1), value, distance


@helper
def _split_a_sign(packed: PackedProgram, scratch: Array, region: Array) -> tuple[int, float, float]:
    """Split where the product of a weight's two parts and its spread is largest.

    The likelier sign comes first.
    """
    shape, units = packed.shape, packed.units
    total, excess, kind, largest = 1e-300, 0.0, -1, 0.0
    for j in range(shape.movable):
        total += scratch[POINT, shape.t + j] / units[0, j]
    for j in range(shape.movable):
        w, t = scratch[POINT, j] / units[0, j], scratch[POINT, shape.t + j] / units[0, j]
        if region[LOWER, j] < region[UPPER, j] and t - abs(w) > _NO_PART * total:
            excess += t - abs(w)
            score = (t * t - w * w) * packed.spreads[j]
            if score > largest:
                kind, largest = 2 * j + (w > 0), score
    return kind, 0.0, excess / total
