"""Compiled dual active-set steps on the hinge program; `method.py` chooses which to take.

A basis is one array, so that the search can save it with one copy. It has a slot for each
variable. A slot holds a tight constraint n·x = rhs with its multiplier, or is free. Each slot has
a direction: a tight slot's loosens its own constraint only, and the free slots' directions keep
every constraint tight and are orthonormal, and orthogonal to the others, under the objective's
Hessian. Every step keeps the multipliers feasible, so the search may stop at any time with a
valid α. This is Goldfarb and Idnani's method, extended to a singular Hessian and to multipliers
with an upper limit.
"""

import math
from typing import NamedTuple

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.jit.decorators import constants, helper, kernel
from gsc_cvx.jit.simd import (
    STRIDE,
    above,
    add,
    assign,
    dot,
    find,
    larger,
    largest,
    load,
    spread,
    store,
    total,
)

# The rows of a basis. From FIRST come the directions, one column for each slot, and then the
# normals, one row for each slot. TIGHT is 1 for a slot that is not free.
# AGGREGATE is Σ cap·n over the rows at their caps, less the objective's linear term.
# HESSIAN is the objective's, which is diagonal.
X, MULTIPLIER, CAP, RHS, OWNER, TIGHT, AGGREGATE, HESSIAN, TOTALS, FIRST = constants(range(10))
# In the row TOTALS. CAPPED_LEVELS is Σ cap·level over those rows. An infeasible region has a dual
# ray, whose constraint RAY_OWNER has no slot and counts as capped at RAY_LENGTH.
VALUE, FREE_SLOTS, CAPPED_LEVELS, RAY_OWNER, RAY_LENGTH = constants(range(5))
# A slot's owner is a data row's index, or one of these.
FREE, BOUND, CUT, STALE = constants([-1, -2, -3, -4])
# Where a data row's α stands. The sign is that of n·x − level at the optimum.
AT_ZERO, IN_BASIS, AT_CAP = 1, 0, -1
# Scratch rows. RATES are the products of NORMAL with the directions; POINT is X times its units.
NORMAL, RATES, CHANGE, EARLIER, POINT, SCRATCH_ROWS = constants(range(6))

_PIVOT = 1e-9  # a smaller cosine between a direction and a normal is rounding noise
_SLACK = 1e-11  # multipliers may overshoot their limits by this share, for a steadier pivot
_EXCHANGE_SLACK = 1e-9


class Shape(NamedTuple):
    """The numbers of `Program` that a step needs."""

    size: int
    movable: int
    t: int
    norms: int  # the length of t
    flat: int  # the objective curves along the variables from `movable` up to here
    curvature: float


@helper
def _move(size: int, basis: Array, slot: int, distance: float) -> None:
    for variable in range(size):
        basis[X, variable] += distance * basis[FIRST + variable, slot]


@helper
def _add_capped(basis: Array, cap: float, level: float, source: Array, row: int) -> None:
    add(basis, AGGREGATE, cap, source, row)
    basis[TOTALS, CAPPED_LEVELS] += cap * level


@helper
def _hessian_products(shape: Shape, basis: Array, slot: int, scratch: Array, row: int) -> float:
    """Every direction's product with one under the Hessian. Returns that one's own."""
    last = FIRST + shape.flat - 1
    assign(scratch, row, basis[HESSIAN, last - FIRST] * basis[last, slot], basis, last)
    for line in range(FIRST + shape.movable, last):
        add(scratch, row, basis[HESSIAN, line - FIRST] * basis[line, slot], basis, line)
    return scratch[row, slot]


@helper
def _pivot(size: int, basis: Array, scratch: Array, slot: int) -> None:
    """Make the directions fit a new normal in `slot`."""
    inverse = 1 / scratch[RATES, slot]
    for line in range(FIRST, FIRST + size):
        entry = basis[line, slot] * inverse
        add(basis, line, -entry, scratch, RATES)
        basis[line, slot] = entry


@helper
def _release(shape: Shape, basis: Array, scratch: Array, slot: int) -> bool:
    """Free a slot, if the objective curves along its direction."""
    if basis[TOTALS, FREE_SLOTS] >= shape.flat - shape.movable:
        return False
    curvature, length, steepest = _hessian_products(shape, basis, slot, scratch, CHANGE), 0.0, 0.0
    for variable in range(shape.size):
        length += basis[FIRST + variable, slot] * basis[FIRST + variable, slot]
        steepest = max(steepest, basis[HESSIAN, variable])
    if curvature <= _PIVOT**2 * steepest * length:
        return False
    assign(scratch, RATES, 1 / math.sqrt(curvature), scratch, CHANGE)
    _pivot(shape.size, basis, scratch, slot)
    basis[OWNER, slot], basis[MULTIPLIER, slot], basis[TIGHT, slot] = FREE, 0.0, 0.0
    basis[TOTALS, FREE_SLOTS] += 1
    return True


@helper
def _move_freely(size: int, basis: Array, scratch: Array, distance: float) -> None:
    """Move along each free direction in proportion to its rate. Those rates are left in CHANGE."""
    for column in range(0, basis.shape[1], STRIDE):
        rates = load(scratch, RATES, column)
        store(scratch, CHANGE, column, rates - rates * load(basis, TIGHT, column))
    for variable in range(size):
        basis[X, variable] += distance * dot(basis, FIRST + variable, scratch, CHANGE)


@helper
def _reflect(size: int, basis: Array, scratch: Array, length: float) -> int:
    """Reflect the free directions so that one alone moves the new constraint, and give its slot.

    This is Householder's reflection of their rates, which are in CHANGE and have this length.
    """
    chosen = 0
    for slot in range(size):
        chosen = slot if abs(scratch[CHANGE, slot]) > abs(scratch[CHANGE, chosen]) else chosen
    length = math.copysign(length, scratch[CHANGE, chosen])
    add(scratch, RATES, -1.0, scratch, CHANGE)
    scratch[RATES, chosen] = -length
    scratch[CHANGE, chosen] += length
    factor = -1 / (length * scratch[CHANGE, chosen])
    for line in range(FIRST, FIRST + size):
        add(basis, line, factor * dot(basis, line, scratch, CHANGE), scratch, CHANGE)
    return chosen


@helper
def _measure_rates(size: int, basis: Array, scratch: Array, pivot: float) -> float:
    """Set the rates, and return how fast the new multiplier closes its constraint's violation."""
    noise, slope = pivot**2 * dot(scratch, NORMAL, scratch, NORMAL), spread(0.0)
    for column in range(0, basis.shape[1], STRIDE):
        rates = lengths = spread(0.0)
        for variable in range(size):
            entries = load(basis, FIRST + variable, column)
            rates = rates + entries * scratch[NORMAL, variable]
            lengths = lengths + entries * entries
        rates = rates * above(rates * rates, lengths * noise)
        store(scratch, RATES, column, rates)
        free_rates = rates - rates * load(basis, TIGHT, column)
        slope = slope + free_rates * free_rates
    return total(slope)


@helper
def _ratio_test(basis: Array, scratch: Array, sign: float) -> tuple[int, float]:
    """The first multiplier to reach a limit, and the step to it. Near ties go to large rates.

    This is Harris's ratio test, in one pass.
    """
    zero = peak = fastest = spread(0.0)
    for column in range(0, basis.shape[1], STRIDE):
        peak = larger(peak, load(basis, MULTIPLIER, column))
    slack = _SLACK * largest(peak) + 1e-200
    for column in range(0, basis.shape[1], STRIDE):
        rates = load(scratch, RATES, column) * load(basis, TIGHT, column) * sign
        multipliers = load(basis, MULTIPLIER, column)
        falling = rates / (larger(multipliers, zero) + slack)
        rising = (zero - rates) / (larger(load(basis, CAP, column) - multipliers, zero) + slack)
        speeds = larger(falling, rising)
        store(scratch, CHANGE, column, speeds)
        fastest = larger(fastest, speeds)
    speed = largest(fastest)
    if not speed > 0:
        return -1, np.inf
    slot = find(scratch, CHANGE, speed)
    rate, multiplier = sign * scratch[RATES, slot], basis[MULTIPLIER, slot]
    return slot, max(multiplier if rate > 0 else basis[CAP, slot] - multiplier, 0.0) / abs(rate)


@helper
def _exchange(
    shape: Shape, basis: Array, scratch: Array, slot: int, distance: float, own: float, cap: float
) -> float:
    """Update the multipliers for x going straight to the next vertex, if they stay feasible.

    Returns the change in the new constraint's multiplier, which is now `own`, or else NaN.
    """
    curvature = _hessian_products(shape, basis, slot, scratch, CHANGE)
    change = distance * curvature / scratch[RATES, slot]
    excess = spread(0.0)
    for column in range(0, basis.shape[1], STRIDE):
        changes = load(scratch, CHANGE, column) * distance - load(scratch, RATES, column) * change
        after = load(basis, MULTIPLIER, column) + changes
        store(scratch, CHANGE, column, after)
        excess = larger(excess, larger(after * -1.0, after - load(basis, CAP, column)))
    if largest(excess) > _EXCHANGE_SLACK * own or not 0 <= own + change <= cap:
        return np.nan
    assign(basis, MULTIPLIER, 1.0, scratch, CHANGE)
    return change


@helper
def enter(
    shape: Shape,
    basis: Array,
    statuses: Array,
    scratch: Array,
    owner: int,
    rhs: float,
    cap: float,
    multiplier: float,
    ceiling: float,
) -> bool:
    """Move the multiplier of the constraint in `scratch[NORMAL]` until it is tight or at a limit.

    It also stops once the value has passed `ceiling`, and the basis is then of no further use.
    Returns False if rounding has made the step look endless.
    """
    size = shape.size
    violation = rhs - dot(scratch, NORMAL, basis, X)
    sign = 1.0 if violation > 0 else -1.0
    violation = abs(violation)
    if owner >= 0 and statuses[owner] == AT_CAP:
        _add_capped(basis, -cap, rhs, scratch, NORMAL)
    while True:
        slope = _measure_rates(size, basis, scratch, _PIVOT)
        slot, to_block = _ratio_test(basis, scratch, sign)
        to_tight = violation / slope if slope > 0 else np.inf
        to_limit = cap - multiplier if sign > 0 else multiplier
        to_ceiling = 2 * max(ceiling - basis[TOTALS, VALUE], 0.0) / violation
        step = min(to_block, to_tight, to_limit, to_ceiling)
        if not step < np.inf:
            return False

        for column in range(0, basis.shape[1], STRIDE):
            changes = load(scratch, RATES, column) * load(basis, TIGHT, column) * (sign * step)
            store(basis, MULTIPLIER, column, load(basis, MULTIPLIER, column) - changes)
        if slope > 0:
            _move_freely(size, basis, scratch, sign * step)
        basis[TOTALS, VALUE] += step * (violation - slope * step / 2)
        violation -= slope * step
        multiplier += sign * step
        if step == to_limit:
            if owner >= 0:
                statuses[owner] = AT_CAP if sign > 0 else AT_ZERO
                _add_capped(basis, cap if sign > 0 else 0.0, rhs, scratch, NORMAL)
            return True
        if step == to_ceiling:
            basis[TOTALS, RAY_OWNER], basis[TOTALS, RAY_LENGTH] = owner, multiplier
            _add_capped(basis, multiplier, rhs, scratch, NORMAL)
            return True
        if step == to_tight:
            slot = _reflect(size, basis, scratch, math.sqrt(slope))
            basis[TOTALS, FREE_SLOTS] -= 1
            break

        leaving = int(basis[OWNER, slot])
        if leaving >= 0:
            to_cap = sign * scratch[RATES, slot] < 0
            statuses[leaving] = AT_CAP if to_cap else AT_ZERO
            if to_cap:
                _add_capped(basis, basis[CAP, slot], basis[RHS, slot], basis, FIRST + size + slot)
        distance = sign * violation / scratch[RATES, slot]
        if basis[TOTALS, FREE_SLOTS] == 0:
            limit = min(cap, multiplier + to_ceiling)
            change = _exchange(shape, basis, scratch, slot, distance, multiplier, limit)
            if not math.isnan(change):
                multiplier += change
                basis[TOTALS, VALUE] += abs(change) * violation / 2
            elif _release(shape, basis, scratch, slot):
                continue
        elif _release(shape, basis, scratch, slot):
            continue
        _move(size, basis, slot, distance)
        break

    _pivot(size, basis, scratch, slot)
    assign(basis, FIRST + size + slot, 1.0, scratch, NORMAL)
    basis[OWNER, slot], basis[RHS, slot], basis[CAP, slot] = owner, rhs, cap
    basis[MULTIPLIER, slot], basis[TIGHT, slot] = multiplier, 1.0
    if owner >= 0:
        statuses[owner] = IN_BASIS
    return True


@kernel
def relax_stale(shape: Shape, basis: Array, statuses: Array, scratch: Array, amount: float) -> None:
    """Lower the right side of every stale constraint, on the way to dropping it."""
    for slot in range(shape.size):
        if basis[OWNER, slot] != STALE:
            continue
        multiplier, rhs = basis[MULTIPLIER, slot], basis[RHS, slot] - amount
        basis[TOTALS, VALUE] -= multiplier * amount
        if _release(shape, basis, scratch, slot):
            assign(scratch, NORMAL, 1.0, basis, FIRST + shape.size + slot)
            enter(shape, basis, statuses, scratch, STALE, rhs, np.inf, multiplier, np.inf)
        else:
            _move(shape.size, basis, slot, -amount)
            basis[RHS, slot] = rhs


@helper
def drift(shape: Shape, basis: Array, scratch: Array) -> float:
    """Roughly how wrong rounding has made the value."""
    assign(scratch, CHANGE, 1.0, basis, AGGREGATE)
    for slot in range(shape.size):
        add(scratch, CHANGE, basis[MULTIPLIER, slot], basis, FIRST + shape.size + slot)
    value = basis[TOTALS, CAPPED_LEVELS] + dot(basis, MULTIPLIER, basis, RHS)
    for variable in range(shape.movable, shape.flat):
        scratch[CHANGE, variable] -= basis[HESSIAN, variable] * basis[X, variable]
        value -= basis[HESSIAN, variable] * basis[X, variable] * basis[X, variable] / 2
    imbalance = math.sqrt(dot(scratch, CHANGE, scratch, CHANGE) * dot(basis, X, basis, X))
    return imbalance + abs(value - basis[TOTALS, VALUE])


@helper
def reinvert(shape: Shape, basis: Array, scratch: Array) -> None:
    """Compute the directions, x, the multipliers and the value afresh from the constraints."""
    size = shape.size
    _invert(size, basis, scratch)
    basis[TOTALS, FREE_SLOTS] = 0
    for slot in range(size):
        if basis[OWNER, slot] == FREE and not _release(shape, basis, scratch, slot):
            _add_artificial(size, basis, scratch, slot)

    # At the optimum, Hessian·x = AGGREGATE + Σ multiplier·normal over the tight slots.
    assign(scratch, NORMAL, 1.0, basis, AGGREGATE)
    _measure_rates(size, basis, scratch, 0.0)
    assign(basis, X, 0.0, basis, TIGHT)
    for slot in range(size):
        _move(size, basis, slot, basis[RHS, slot] if basis[TIGHT, slot] else scratch[RATES, slot])
    value = basis[TOTALS, CAPPED_LEVELS]
    for variable in range(shape.movable, shape.flat):
        scratch[NORMAL, variable] -= basis[HESSIAN, variable] * basis[X, variable]
        value -= basis[HESSIAN, variable] * basis[X, variable] * basis[X, variable] / 2
    for slot in range(size):
        basis[MULTIPLIER, slot] = 0.0
    for _ in range(2):  # the second pass is a step of iterative refinement
        _measure_rates(size, basis, scratch, 0.0)
        for slot in range(size):
            before = basis[MULTIPLIER, slot]
            after = min(max(before - scratch[RATES, slot], 0.0), basis[CAP, slot])
            basis[MULTIPLIER, slot] = after = after * basis[TIGHT, slot]
            add(scratch, NORMAL, after - before, basis, FIRST + size + slot)
    basis[TOTALS, VALUE] = value + dot(basis, MULTIPLIER, basis, RHS)


@helper
def _invert(size: int, basis: Array, scratch: Array) -> None:
    """Gauss-Jordan elimination on the tight slots' normals; the free slots get the null space."""
    for slot in range(size):
        assign(basis, FIRST + slot, 0.0, basis, TIGHT)
        basis[FIRST + slot, slot] = 1.0
    for slot in range(size):
        if basis[OWNER, slot] == FREE:
            continue
        assign(scratch, NORMAL, 1.0, basis, FIRST + size + slot)
        _measure_rates(size, basis, scratch, 0.0)
        chosen = slot
        for other in range(size):
            unused = other > slot or basis[OWNER, other] == FREE
            if unused and abs(scratch[RATES, other]) > abs(scratch[RATES, chosen]):
                chosen = other
        if scratch[RATES, chosen] == 0:
            basis[OWNER, slot], basis[TIGHT, slot] = FREE, 0.0
            continue
        scratch[RATES, slot], scratch[RATES, chosen] = scratch[RATES, chosen], scratch[RATES, slot]
        for line in range(FIRST, FIRST + size):
            basis[line, slot], basis[line, chosen] = basis[line, chosen], basis[line, slot]
        _pivot(size, basis, scratch, slot)


@helper
def _add_artificial(size: int, basis: Array, scratch: Array, slot: int) -> None:
    """Fix a flat direction, with a constraint whose cap of 0 makes it the first to leave."""
    assign(scratch, NORMAL, 0.0, basis, TIGHT)
    for variable in range(size):
        scratch[NORMAL, variable] = basis[FIRST + variable, slot]
    _measure_rates(size, basis, scratch, 0.0)
    _pivot(size, basis, scratch, slot)
    assign(basis, FIRST + size + slot, 1.0, scratch, NORMAL)
    basis[OWNER, slot], basis[TIGHT, slot] = BOUND, 1.0
    basis[RHS, slot] = basis[CAP, slot] = 0.0
