"""Crossover: from any feasible multipliers to a basis whose bound is no worse (Megiddo).

It lets the search keep only α and μ of an open box, as a certificate does.
"""

import math

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.jit.decorators import helper
from gsc_cvx.jit.simd import add, multiply
from gsc_cvx.margin.nodes.active_set.arrays import (
    CUT_NORMAL,
    FLOPS,
    LOWER,
    UPPER,
    PackedProgram,
    Workspace,
)
from gsc_cvx.margin.nodes.active_set.basis_updates import (
    AGGREGATE,
    AT_ZERO,
    CAP,
    CAPPED_LEVELS,
    CUT,
    FIRST,
    FREE_SLOTS,
    HESSIAN,
    IN_BASIS,
    MULTIPLIER,
    NORMAL,
    RHS,
    TOTALS,
    VALUE,
    X,
    enter,
)
from gsc_cvx.margin.nodes.active_set.pricing import load_row


@helper
def _start_at_corner(packed: PackedProgram, basis: Array, region: Array) -> None:
    """With AGGREGATE fixed, the minimum lies on an edge of the cone over the region's box."""
    size, movable, t, norms, flat, _ = packed.shape
    for j in range(movable, flat):
        basis[FIRST + j, j], basis[X, j] = 1 / math.sqrt(basis[HESSIAN, j]), basis[AGGREGATE, j]
    for j in range(movable):
        own = t + j % norms
        slope, unit = basis[AGGREGATE, j], packed.units[0, j] / packed.units[0, own]
        sign, end = (-1.0, region[UPPER, j]) if slope > 0 else (1.0, region[LOWER, j])
        basis[FIRST + size + j, j], basis[FIRST + size + j, own] = sign * unit, -sign * end
        basis[FIRST + j, j] = sign / unit
        basis[FIRST + j, own] = basis[FIRST + own, own] * end / unit
        basis[MULTIPLIER, j], basis[CAP, j] = abs(slope) / unit, np.inf
        basis[X, own] += slope * end / unit
    value = basis[TOTALS, CAPPED_LEVELS]
    for j in range(movable, flat):
        basis[X, j] /= basis[HESSIAN, j]
        value -= basis[HESSIAN, j] * basis[X, j] * basis[X, j] / 2
    for j in range(movable):
        own = t + j % norms
        basis[X, j] = basis[X, own] * basis[FIRST + j, own] / basis[FIRST + own, own]
    for j in range(flat, size):
        basis[FIRST + j, j] = basis[FIRST + size + j, j] = 1.0
        basis[RHS, j] = basis[CAP, j] = 0.0
    basis[TOTALS, VALUE], basis[TOTALS, FREE_SLOTS] = value, flat - movable


@helper
def crossover(
    packed: PackedProgram,
    basis: Array,
    statuses: Array,
    region: Array,
    work: Workspace,
    alpha: Array,
    mu: float,
) -> None:
    """Turn a cold basis, but for its sums over α, into one for α and the cut's multiplier μ.

    The rows that are strictly between their limits come with the status IN_BASIS.
    """
    shape, scratch, mu = packed.shape, work.scratch, mu * packed.t_unit
    multiply(scratch, NORMAL, region, CUT_NORMAL, packed.units)
    add(basis, AGGREGATE, mu, scratch, NORMAL)
    _start_at_corner(packed, basis, region)
    # The cut goes first, as row −1. A row that has entered may leave again, but is not met again.
    for row in range(-1 if mu > 0 else 0, len(packed.caps)):
        owner, level, cap, multiplier = CUT, 0.0, np.inf, mu
        if row >= 0:
            if statuses[row] != IN_BASIS:
                continue
            owner, level, cap, multiplier = row, packed.levels[row], packed.caps[row], alpha[row]
            statuses[row] = AT_ZERO
            load_row(packed, row, scratch)
        add(basis, AGGREGATE, -multiplier, scratch, NORMAL)
        basis[TOTALS, CAPPED_LEVELS] -= multiplier * level
        if not enter(shape, basis, statuses, scratch, owner, level, cap, multiplier, np.inf):
            basis[TOTALS, VALUE] = np.nan
        work.counters[FLOPS] += 4 * shape.size * basis.shape[1] + 1000
