"""A smooth loss as polynomials on short intervals, so that one compiled kernel serves every loss.

The intervals widen away from 0. That of a residual r is read off the leading bits of |r| + 8.
Only the search uses the table: the checker works with the loss itself.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev, polynomial

from gsc_cvx.data.validation import Array
from gsc_cvx.jit.decorators import helper
from gsc_cvx.problem.losses import Loss

_OFFSET, _OCTAVES, _MANTISSA_BITS = 8.0, 37, 52  # the table reaches to about 10¹²
_COARSE, _FINE = 7, 11  # 2 to this power intervals make an octave: near 0 they are 1/16 or 1/256
_DEGREE = 5
_ACCURACY = 1e-9  # of a slope, relative to the slope or to 1


class LossTable(NamedTuple):
    """Lines come in pairs, for an interval of positive residuals and for its mirror image."""

    lines: Array  # the end that is nearer to 0, and the coefficients in the distance from it
    shift: int  # the bits of |r| + 8 that only say where r is within its interval
    first: int  # what is left of the bits of 8
    start: float  # the residual up to which the loss is 0


@lru_cache(maxsize=8)
def table_of(loss: Loss) -> LossTable:
    """The coarse table, unless the loss has a jump in its curvature within an interval."""
    table, error = _fitted(loss, _COARSE)
    return table if error <= _ACCURACY else _fitted(loss, _FINE)[0]


@helper
def look_up(table: LossTable, r: float) -> tuple[float, float, float]:
    """ψ(r), ψ′(r) and ψ″(r)."""
    interval = (np.float64(abs(r) + _OFFSET).view(np.int64) >> table.shift) - table.first
    line = table.lines[min(np.uintp(2 * interval + (r < 0)), np.uintp(len(table.lines) - 1))]
    distance = r - line[0]
    value, slope, half_curvature = line[_DEGREE + 1], 0.0, 0.0
    for power in range(_DEGREE, 0, -1):  # Horner's rule, with two derivatives
        half_curvature = half_curvature * distance + slope
        slope = slope * distance + value
        value = value * distance + line[power]
    return value, slope, 2 * half_curvature


@np.errstate(over="ignore", invalid="ignore")
def _fitted(loss: Loss, bits: int) -> tuple[LossTable, float]:
    """Interpolate the slope at Chebyshev's points. Also gives the largest error at the far ends."""
    octaves, steps = np.divmod(np.arange((_OCTAVES << bits) + 1), 1 << bits)
    ends = np.outer(_OFFSET * 2.0**octaves * (1 + steps / (1 << bits)) - _OFFSET, [1, -1])
    near, widths = ends[:-1].reshape(-1, 1), np.diff(ends, axis=0).reshape(-1, 1)
    shares, powers = (1 + chebyshev.chebpts1(_DEGREE)) / 2, np.arange(_DEGREE)

    def slopes_at(residuals: Array) -> Array:
        return loss.slope(residuals.ravel()).reshape(residuals.shape)

    to_coefficients = np.linalg.inv(polynomial.polyvander(shares, _DEGREE - 1)).T
    of_slope = slopes_at(near + widths * shares) @ to_coefficients
    exact = slopes_at(near + widths)[:, 0]
    error = np.nanmax(np.abs(of_slope.sum(axis=1) - exact) / np.maximum(exact, 1))
    of_value = of_slope / (widths**powers * (powers + 1))
    lines = np.column_stack([near, loss.value(near[:, 0]), of_value])
    shift = _MANTISSA_BITS - bits
    first = int(np.float64(_OFFSET).view(np.int64)) >> shift
    start = 0.0 if loss.has_margin else -np.inf
    return LossTable(np.ascontiguousarray(lines), shift, first, start), float(error)
