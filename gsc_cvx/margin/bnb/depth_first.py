"""The compiled depth-first search over boxes of directions."""

from typing import NamedTuple

from gsc_cvx.jit.decorators import constants, helper, kernel
from gsc_cvx.jit.simd import STRIDE, assign, first_at_least, load_bytes, multiply
from gsc_cvx.margin.qp.active_set import CLOSED, GAVE_UP, SOLVED, STOPPED, solve_node
from gsc_cvx.margin.qp.arrays import CUT_NORMAL, FLOPS, LOWER, UPPER, PackedProgram, Workspace
from gsc_cvx.margin.qp.basis_updates import (
    AT_CAP,
    CUT,
    IN_BASIS,
    MULTIPLIER,
    OWNER,
    POINT,
    RAY_LENGTH,
    RAY_OWNER,
    TOTALS,
    VALUE,
    Shape,
    X,
)
from gsc_cvx.problem.validation import Array

# A record's kind is the axis of a split, or one of these.
LEAF, EMPTY = constants([-1, -2])
HEIGHT, RECORDS, DUALS, CHANGES, NODES, TALLIES = constants(range(6))
NEAREST, WORST_LEAF, MARKS = constants(range(3))

_MAX_DEPTH = 2000
_ON_SPHERE = 1e-12


class Stack(NamedTuple):
    """The open boxes of one lane, each with its parent's solution."""

    bases: Array
    statuses: Array
    regions: Array
    links: Array  # 2·(the parent's record number) + (1 above its split, 0 below)
    depths: Array


class Log(NamedTuple):
    """The part of a certificate that one dive writes."""

    links: Array  # by record, as in `Stack`
    kinds: Array
    numbers: Array  # a split's value, or a leaf's μ
    duals: Array  # a leaf's dual, counted within this dive
    ends: Array  # by dual: where its changes end
    rows: Array  # by change
    values: Array
    written: Array  # the sides of the last α written, in this dive or before
    tallies: Array
    marks: Array  # the least 1 − ‖w‖/t of a split box, and the least value of a leaf
    point: Array  # x at that box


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
def _choose_split(
    shape: Shape, scratch: Array, region: Array, squared: bool
) -> tuple[int, float, float]:
    """The axis whose chord is furthest above the norm, the split on it, and 1 − ‖u‖ or so."""
    t, axis, value, widest, shortfall = scratch[POINT, shape.t], -1, 0.0, _ON_SPHERE, 1.0
    for j in range(shape.movable):
        lower, upper = region[LOWER, j], region[UPPER, j]
        u = min(max(scratch[POINT, j] / t, lower), upper)
        shortfall -= _power(u, squared)
        chord = _power(lower, squared) + region[CUT_NORMAL, j] * (u - lower)
        if chord - _power(u, squared) > widest:
            axis, widest = j, chord - _power(u, squared)
            value = (lower + upper) / 2 if squared else 0.0
    return (axis if shortfall > _ON_SPHERE else -1), value, shortfall


@helper
def _record(log: Log, link: int, kind: int, number: float) -> int:
    index = log.tallies[RECORDS]
    log.links[index], log.kinds[index], log.numbers[index] = link, kind, number
    log.duals[index] = log.tallies[DUALS] - 1
    log.tallies[RECORDS] += 1
    return index


@helper
def _write_dual(packed: PackedProgram, basis: Array, statuses: Array, log: Log) -> None:
    """Append the changes that turn the last α written into this one."""
    rows, values, written, count = log.rows, log.values, log.written, log.tallies[CHANGES]
    for first in range(0, len(statuses), STRIDE):
        change = load_bytes(statuses, first) - load_bytes(written, first)
        for row in range(first + first_at_least(change * change, 0.5), first + STRIDE):
            if statuses[row] != written[row] and statuses[row] != IN_BASIS:
                rows[count] = row
                values[count] = packed.caps[row] if statuses[row] == AT_CAP else 0.0
                count += 1
            written[row] = statuses[row]
    for slot in range(packed.shape.size):
        row = int(basis[OWNER, slot])
        if row >= 0:
            rows[count] = row
            values[count] = min(max(basis[MULTIPLIER, slot], 0.0), packed.caps[row])
            count += 1
    row = int(basis[TOTALS, RAY_OWNER])
    if basis[TOTALS, RAY_LENGTH] > 0 and row >= 0:
        rows[count], values[count], written[row] = row, basis[TOTALS, RAY_LENGTH], IN_BASIS
        count += 1
    log.ends[log.tallies[DUALS]] = log.tallies[CHANGES] = count
    log.tallies[DUALS] += 1


@helper
def _secant_multiplier(packed: PackedProgram, basis: Array) -> float:
    """μ. An ancestor's secant is weaker on this box, so its multiplier can be counted in."""
    total = basis[TOTALS, RAY_LENGTH] if basis[TOTALS, RAY_OWNER] == CUT else 0.0
    for slot in range(packed.shape.size):
        total += max(basis[MULTIPLIER, slot], 0.0) if basis[OWNER, slot] == CUT else 0.0
    return total / packed.t_unit


@helper
def _copy_rows(target: Array, source: Array) -> None:
    for row in range(len(source)):
        assign(target, row, 1.0, source, row)


@kernel
def dive(
    packed: PackedProgram,
    stack: Stack,
    work: Workspace,
    log: Log,
    squared: bool,
    cutoff: float,
    first_record: int,
    flops: int,
) -> None:
    """Close boxes until none is left, `flops` is spent, a buffer is full or a point is found.

    `squared` picks the sphere of the 2-norm over that of the 1-norm.
    """
    shape = packed.shape
    tallies, marks, limit = log.tallies, log.marks, work.counters[FLOPS] + flops
    while 0 < tallies[HEIGHT] < len(stack.links) and work.counters[FLOPS] < limit:
        room = len(log.rows) - tallies[CHANGES]
        if tallies[RECORDS] + 4 > len(log.links) or room < len(log.written) + shape.size:
            return
        top = tallies[HEIGHT] - 1
        basis, statuses, region = stack.bases[top], stack.statuses[top], stack.regions[top]
        if not _set_secant(shape, region, squared):
            _record(log, stack.links[top], EMPTY, 0.0)
            tallies[HEIGHT] = top
            continue
        outcome = solve_node(packed, basis, statuses, region, work, cutoff)
        if outcome == STOPPED:
            return
        tallies[NODES] += 1
        work.counters[FLOPS] += 2000 + len(statuses)

        axis, value = -1, 0.0
        if outcome != CLOSED:
            shortfall = 0.0
            multiply(work.scratch, POINT, basis, X, packed.units)
            if basis[X, shape.t] > 1e-9 * packed.least_x:
                axis, value, shortfall = _choose_split(shape, work.scratch, region, squared)
            if axis < 0 or outcome == GAVE_UP or stack.depths[top] >= _MAX_DEPTH:
                axis, shortfall = -1, -1.0
            if shortfall <= marks[NEAREST]:
                marks[NEAREST] = shortfall
                for j in range(shape.size):
                    log.point[j] = work.scratch[POINT, j] * packed.t_unit
        if axis < 0:
            _write_dual(packed, basis, statuses, log)
            _record(log, stack.links[top], LEAF, _secant_multiplier(packed, basis))
            marks[WORST_LEAF] = min(marks[WORST_LEAF], basis[TOTALS, VALUE])
            tallies[HEIGHT] = top
            if outcome == SOLVED and basis[TOTALS, VALUE] < cutoff - 1e-6 * packed.least_value:
                return
            continue

        link = 2 * (first_record + _record(log, stack.links[top], axis, value))
        _copy_rows(stack.bases[top + 1], basis)
        _copy_rows(stack.regions[top + 1], region)
        copied = stack.statuses[top + 1]
        for row in range(len(statuses)):
            copied[row] = statuses[row]
        stack.regions[top, LOWER, axis] = stack.regions[top + 1, UPPER, axis] = value
        stack.links[top], stack.links[top + 1] = link + 1, link
        stack.depths[top + 1] = stack.depths[top] = stack.depths[top] + 1
        tallies[HEIGHT] = top + 2
