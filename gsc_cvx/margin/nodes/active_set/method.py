"""The node solver, a dual active-set method: find a violated constraint, enter it, repeat."""

import math

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.jit.decorators import constants, helper, kernel
from gsc_cvx.jit.simd import (
    STRIDE,
    add,
    assign,
    dot,
    find,
    larger,
    largest,
    load,
    multiply,
    spread,
    store,
)
from gsc_cvx.margin.nodes.active_set.arrays import (
    BLOCK,
    BOXED,
    CUT_NORMAL,
    FLOPS,
    LOWER,
    ROW,
    UPPER,
    PackedProgram,
    Workspace,
)
from gsc_cvx.margin.nodes.active_set.basis_updates import (
    AGGREGATE,
    AT_CAP,
    AT_ZERO,
    BOUND,
    CAPPED_LEVELS,
    CHANGE,
    CUT,
    EARLIER,
    NORMAL,
    OWNER,
    POINT,
    RAY_LENGTH,
    TOTALS,
    VALUE,
    Shape,
    X,
    drift,
    enter,
    reinvert,
)
from gsc_cvx.margin.nodes.active_set.pricing import (
    add_candidates,
    load_row,
    note_changes,
    price_candidates,
    update_candidates,
)

SOLVED, CLOSED, GAVE_UP, STOPPED = constants(range(4))

_TICK = 64  # the candidate list's clock ticks at each solve, and after this many steps
_TOLERANCE = 1e-10
# Most steps leave the region a little, and the next ones come back. So the region waits until it
# is violated this many times as much as the last row was.
_ROWS_FIRST = 2.0
_DRIFTED, _BROKEN = 1e-8, 1e-6
_MAX_REPAIRS = 12
_INFEASIBLE = 1e30  # a value that stands for infinity


@helper
def _price_own_norms(
    shape: Shape, basis: Array, region: Array, scratch: Array, worst: float
) -> int:
    """`_price_region` where each weight has an entry of t in its own unit, and there is no cut."""
    chosen, of_weight, of_norm = -1, 0.0, 0.0
    for j in range(shape.movable):
        w, t = basis[X, j], basis[X, shape.t + j]
        if region[LOWER, j] * t - w > worst:
            chosen, worst, of_weight, of_norm = j, region[LOWER, j] * t - w, 1.0, -region[LOWER, j]
        if w - region[UPPER, j] * t > worst:
            chosen, worst, of_weight, of_norm = j, w - region[UPPER, j] * t, -1.0, region[UPPER, j]
        if -t > worst:
            chosen, worst, of_weight, of_norm = j, -t, 0.0, 1.0
    if chosen < 0:
        return 0
    assign(scratch, NORMAL, 0.0, region, BOXED)
    scratch[NORMAL, chosen], scratch[NORMAL, shape.t + chosen] = of_weight, of_norm
    return BOUND


@helper
def _price_region(
    packed: PackedProgram, basis: Array, region: Array, scratch: Array, worst: float
) -> int:
    """Load the normal of the region's most violated constraint, and return its kind, or 0."""
    shape, units = packed.shape, packed.units
    multiply(scratch, POINT, basis, X, units)
    t, peak = scratch[POINT, shape.t], spread(0.0)
    for column in range(0, shape.movable, STRIDE):
        w = load(scratch, POINT, column)
        outside = larger(load(region, LOWER, column) * t - w, w - load(region, UPPER, column) * t)
        outside = outside * load(region, BOXED, column)
        store(scratch, CHANGE, column, outside)
        peak = larger(peak, outside)
    violation, past_cut = largest(peak), -dot(region, CUT_NORMAL, scratch, POINT)
    if max(violation, past_cut, -t) <= worst:
        return 0
    if past_cut > max(violation, -t):
        multiply(scratch, NORMAL, region, CUT_NORMAL, units)
        return CUT
    assign(scratch, NORMAL, 0.0, region, BOXED)
    if -t > violation:
        scratch[NORMAL, shape.t] = 1.0
        return BOUND
    j = find(scratch, CHANGE, violation)
    below = 2 * scratch[POINT, j] < (region[LOWER, j] + region[UPPER, j]) * t
    scratch[NORMAL, j] = 1.0 if below else -1.0
    scratch[NORMAL, shape.t] = -region[LOWER, j] if below else region[UPPER, j]
    multiply(scratch, NORMAL, scratch, NORMAL, units)
    return BOUND


@helper
def _value_size(packed: PackedProgram, basis: Array) -> float:
    return max(abs(basis[TOTALS, VALUE] - packed.neutral_value), packed.least_value)


@helper
def _repair(packed: PackedProgram, basis: Array, statuses: Array, work: Workspace) -> None:
    """Recompute a basis that has drifted, and start again from α = 0 if that does not mend it."""
    shape, scratch = packed.shape, work.scratch
    for _ in range(2):
        assign(basis, AGGREGATE, 1.0, packed.cold, AGGREGATE)
        basis[TOTALS, CAPPED_LEVELS] = basis[TOTALS, RAY_LENGTH] = 0.0
        for row in range(len(packed.caps)):
            if statuses[row] == AT_CAP:
                load_row(packed, row, scratch)
                add(basis, AGGREGATE, packed.caps[row], scratch, NORMAL)
                basis[TOTALS, CAPPED_LEVELS] += packed.caps[row] * packed.levels[row]
        reinvert(shape, basis, scratch)
        work.counters[FLOPS] += 4 * shape.size**3 + len(statuses)
        if drift(shape, basis, scratch) <= _BROKEN * _value_size(packed, basis):
            return
        for row in range(len(basis)):
            assign(basis, row, 1.0, packed.cold, row)
        for row in range(len(packed.caps)):
            statuses[row] = AT_ZERO
        update_candidates(shape.size, work, statuses)


@kernel
def solve_node(
    packed: PackedProgram,
    basis: Array,
    statuses: Array,
    region: Array,
    work: Workspace,
    cutoff: float,
    all_rows: bool,
) -> int:
    """Minimise over the region, or stop once the value is proven to be at least `cutoff`.

    Without `all_rows` only the candidates' multipliers move, so the value may be a weaker bound.
    """
    shape, size = packed.shape, packed.shape.size
    scratch, candidates, violations, places, counters, stop = work
    cutoff = min(cutoff, _INFEASIBLE)
    if basis[TOTALS, RAY_LENGTH]:
        basis[TOTALS, VALUE] = np.nan
    repairs, outcome, fresh, row_violation = 0, GAVE_UP, False, 0.0
    for step in range(50 * (len(statuses) + 20 * size)):
        if step % _TICK == 0:
            update_candidates(size, work, statuses)
        outcome = CLOSED if basis[TOTALS, VALUE] >= cutoff else outcome
        if outcome != GAVE_UP or step % _TICK == _TICK - 1 or math.isnan(basis[TOTALS, VALUE]):
            allowed = (_DRIFTED if repairs < 2 else _BROKEN) * _value_size(packed, basis)
            # A proof that no margin is positive needs every digit of α.
            is_rough = not fresh and abs(basis[TOTALS, VALUE]) < _BROKEN * packed.least_value
            if is_rough or not drift(shape, basis, scratch) <= allowed:
                _repair(packed, basis, statuses, work)
                repairs, outcome, fresh = repairs + 1, GAVE_UP, True
                if repairs > _MAX_REPAIRS + step // 256:
                    break
                continue
            if outcome != GAVE_UP:
                break
        if stop[0]:
            return STOPPED
        # A basis that needs repairs is chasing noise, so it is allowed more of it.
        length = max(math.sqrt(dot(basis, X, basis, X)), packed.least_x)
        tolerance = _TOLERANCE * (1 + repairs) ** 2 * length
        ignored = max(tolerance, 0.0 if repairs else min(_ROWS_FIRST * row_violation, length))
        if shape.norms > 1:
            owner = _price_own_norms(shape, basis, region, scratch, ignored)
        else:
            owner = _price_region(packed, basis, region, scratch, ignored)
        rhs, cap, multiplier = 0.0, np.inf, 0.0
        if owner == 0:
            place = price_candidates(shape, basis, candidates, violations, counters, tolerance)
            if place < 0:
                if row_violation:  # the region's turn
                    row_violation = 0.0
                elif not (all_rows and add_candidates(packed, basis, statuses, work, tolerance)):
                    outcome = SOLVED
                continue
            owner, row_violation = places[ROW, place], violations[place // BLOCK, place % BLOCK]
            rhs, cap = packed.levels[owner], packed.caps[owner]
            multiplier = cap if statuses[owner] == AT_CAP else 0.0
            load_row(packed, owner, scratch)
        assign(scratch, EARLIER, 1.0, basis, OWNER)
        ceiling = 2 * cutoff if packed.may_be_infeasible and cap == np.inf else np.inf
        if not enter(shape, basis, statuses, scratch, owner, rhs, cap, multiplier, ceiling):
            basis[TOTALS, VALUE] = np.nan
        fresh = False
        note_changes(size, work, basis, statuses, owner)
        counters[FLOPS] += 4 * size * basis.shape[1] + 1000
    return outcome
