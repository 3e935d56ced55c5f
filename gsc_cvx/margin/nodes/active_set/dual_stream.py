"""Compiled reading and writing of a subtree's α, change by change."""

from typing import Any, NamedTuple

from gsc_cvx.data.validation import Array
from gsc_cvx.jit.decorators import helper
from gsc_cvx.jit.simd import STRIDE, add, first_at_least, load_bytes
from gsc_cvx.margin.nodes.active_set.arrays import PackedProgram
from gsc_cvx.margin.nodes.active_set.basis_updates import (
    AGGREGATE,
    AT_CAP,
    AT_ZERO,
    CAPPED_LEVELS,
    IN_BASIS,
    MULTIPLIER,
    NORMAL,
    OWNER,
    RAY_LENGTH,
    RAY_OWNER,
    TOTALS,
)
from gsc_cvx.margin.nodes.active_set.pricing import load_row


class TreeArrays(NamedTuple):
    """A `search.subtree.Subtree` with its `DualChanges`, as kernels read and write it."""

    capped: Array
    kinds: Array
    numbers: Array
    bounds: Array
    ends: Array  # where each node's changes end
    rows: Array
    values: Array


class Duals(NamedTuple):
    """The last α that was read, and the statuses of the last that was written."""

    alpha: Array
    statuses: Array
    basis: Array  # a cold one, but for its sums over α
    written: Array


@helper
def read_change(
    packed: PackedProgram, duals: Duals, scratch: Array, row: Any, value: float
) -> None:
    """Set a row's α."""
    cap = packed.caps[row]
    value = min(value, cap) if value > 0 else 0.0
    change, duals.alpha[row] = value - duals.alpha[row], value
    duals.statuses[row] = AT_ZERO if value == 0 else AT_CAP if value == cap else IN_BASIS
    load_row(packed, row, scratch)
    add(duals.basis, AGGREGATE, change, scratch, NORMAL)
    duals.basis[TOTALS, CAPPED_LEVELS] += change * packed.levels[row]


@helper
def write_read_dual(duals: Duals, out: TreeArrays, count: int) -> int:
    """Append to `count` changes those that lead to the last α read, and return their new count."""
    for row in range(len(duals.alpha)):
        status = duals.statuses[row]
        if status != duals.written[row] or status == IN_BASIS:
            out.rows[count], out.values[count], duals.written[row] = row, duals.alpha[row], status
            count += 1
    return count


@helper
def write_basis_dual(
    packed: PackedProgram,
    basis: Array,
    statuses: Array,
    written: Array,
    out: TreeArrays,
    count: int,
) -> int:
    """Append to `count` changes those that lead to a basis's α, and return their new count."""
    rows, values = out.rows, out.values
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
    return count
