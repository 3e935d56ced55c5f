"""Compiled pricing: which rows are on the wrong side of their kinks.

Most rows never come near their kink within one part of the search, so those that have done so
lately are kept on a shortlist, and the others are looked at only when it has no violation left.
"""

from typing import Any

import numpy as np

from gsc_cvx.jit.decorators import helper
from gsc_cvx.jit.simd import (
    STRIDE,
    add,
    assign,
    dot,
    find,
    first_at_least,
    larger,
    largest,
    load,
    load_bytes,
    spread,
    store,
)
from gsc_cvx.margin.qp.arrays import (
    BLOCK,
    CLOCK,
    CURSOR,
    LAST_USED,
    LISTED,
    PLACE,
    ROW,
    SWEPT,
    WORK,
    PackedProgram,
    Workspace,
)
from gsc_cvx.margin.qp.basis_updates import CHANGE, EARLIER, NORMAL, OWNER, Shape, X
from gsc_cvx.problem.validation import Array

_WINDOW = 8  # blocks of the shortlist that compete for one step
_MEMORY = 96  # ticks after which an idle row leaves the shortlist


@helper
def load_row(packed: PackedProgram, row: int, scratch: Array) -> None:
    """Put a data row's normal in `scratch[NORMAL]`."""
    if not len(packed.starts):
        assign(scratch, NORMAL, 1.0, packed.normals, row)
        return
    assign(scratch, NORMAL, 0.0, packed.normals, 0)
    for entry in range(packed.starts[row], packed.starts[row + 1]):
        add(scratch, NORMAL, packed.entries[entry], packed.normals, packed.columns[entry])


@helper
def _price(blocks: Array, first: int, shape: Shape, basis: Array) -> tuple[Any, ...]:
    """level − n·x for the rows of the block that starts at line `first`."""
    levels = first + shape.size
    a, b = load(blocks, levels, 0), load(blocks, levels, STRIDE)
    c, d = load(blocks, levels, 2 * STRIDE), load(blocks, levels, 3 * STRIDE)
    for j in range(shape.size):
        x = spread(basis[X, j])
        a, b = a - x * load(blocks, first + j, 0), b - x * load(blocks, first + j, STRIDE)
        c = c - x * load(blocks, first + j, 2 * STRIDE)
        d = d - x * load(blocks, first + j, 3 * STRIDE)
    return a, b, c, d


@helper
def worst_listed(
    shape: Shape, basis: Array, shortlist: Array, violations: Array, counters: Array, worst: float
) -> int:
    """The place of the most violated row in the next stretch of the shortlist that has one."""
    blocks = (counters[LISTED] + BLOCK - 1) // BLOCK
    block, found, seen = counters[CURSOR], -1, 0
    while seen < blocks and (found < 0 or seen < _WINDOW):
        block, seen = block + 1 if block + 1 < blocks else 0, seen + 1
        first, peak = block * (shape.size + 2), spread(0.0)
        for part, residuals in enumerate(_price(shortlist, first, shape, basis)):
            signed = residuals * load(shortlist, first + shape.size + 1, part * STRIDE)
            store(violations, block, part * STRIDE, signed)
            peak = larger(peak, signed)
        violation = largest(peak)
        found, worst = block if violation > worst else found, max(violation, worst)
    counters[CURSOR] = block
    counters[WORK] += seen * BLOCK * shape.size
    return -1 if found < 0 else found * BLOCK + find(violations, found, worst)


@helper
def extend_list(
    packed: PackedProgram, basis: Array, sides: Array, work: Workspace, tolerance: float
) -> bool:
    """Put violated rows on a shortlist that has none, and say whether there was one."""
    if len(packed.starts):
        return _extend_from_sparse(packed, basis, sides, work, tolerance)
    shape, violations, counters = packed.shape, work.violations, work.counters
    before = counters[LISTED]
    for first in range(0, len(sides), BLOCK):
        peak, line = spread(0.0), first // BLOCK * (shape.size + 1)
        for part, residuals in enumerate(_price(packed.blocks, line, shape, basis)):
            signed = residuals * load_bytes(sides, first + part * STRIDE)
            store(violations, 0, part * STRIDE, signed)
            peak = larger(peak, signed)
        for i in range(BLOCK if first_at_least(peak, tolerance) < STRIDE else 0):
            if violations[0, i] > tolerance and work.ledger[PLACE, first + i] < 0:
                _append(packed, work, sides, first + i)
    counters[WORK] += packed.blocks.size
    return counters[LISTED] > before


@helper
def _extend_from_sparse(
    packed: PackedProgram, basis: Array, sides: Array, work: Workspace, tolerance: float
) -> bool:
    """Go on round the rows from where the last call stopped, until the shortlist is full."""
    size, scratch, counters = packed.shape.size, work.scratch, work.counters
    room = work.violations.size
    if room < len(sides) and counters[LISTED] > room - 4 * BLOCK:
        _drop_idle(size, work, 0)
        while counters[LISTED] > room - BLOCK:
            _drop(size, work, counters[LISTED] - 1)
    for column in range(size):
        scratch[CHANGE, column] = dot(packed.normals, column, basis, X)
    before, row = counters[LISTED], counters[SWEPT]
    for _ in range(len(packed.caps)):
        row = row + 1 if row + 1 < len(packed.caps) else 0
        residual = packed.levels[row]
        for entry in range(packed.starts[row], packed.starts[row + 1]):
            residual -= packed.entries[entry] * scratch[CHANGE, packed.columns[entry]]
        if residual * sides[row] > tolerance and work.ledger[PLACE, row] < 0:
            _append(packed, work, sides, row)
            if counters[LISTED] == room:
                break
    counters[SWEPT] = row
    counters[WORK] += 4 * len(packed.entries) + size * size
    return counters[LISTED] > before


@helper
def _set_side(size: int, shortlist: Array, place: int, side: float) -> None:
    shortlist[place // BLOCK * (size + 2) + size + 1, place % BLOCK] = side


@helper
def _append(packed: PackedProgram, work: Workspace, sides: Array, row: int) -> None:
    size, ledger, place = packed.shape.size, work.ledger, work.counters[LISTED]
    load_row(packed, row, work.scratch)
    first, column = place // BLOCK * (size + 2), place % BLOCK
    for j in range(size):
        work.shortlist[first + j, column] = work.scratch[NORMAL, j]
    work.shortlist[first + size, column] = packed.levels[row]
    _set_side(size, work.shortlist, place, float(sides[row]))
    ledger[ROW, place], ledger[PLACE, row] = row, place
    ledger[LAST_USED, place] = work.counters[CLOCK] - _MEMORY // 2
    work.counters[LISTED] += 1


@helper
def _drop(size: int, work: Workspace, place: int) -> None:
    """Take a row off the shortlist; the last one fills its place."""
    shortlist, ledger, last = work.shortlist, work.ledger, work.counters[LISTED] - 1
    for j in range(size + 2):
        entry = shortlist[last // BLOCK * (size + 2) + j, last % BLOCK]
        shortlist[place // BLOCK * (size + 2) + j, place % BLOCK] = entry
    _set_side(size, shortlist, last, 0.0)
    dropped, moved = ledger[ROW, place], ledger[ROW, last]
    ledger[ROW, place], ledger[LAST_USED, place] = moved, ledger[LAST_USED, last]
    ledger[PLACE, moved] = place
    ledger[PLACE, dropped] = -1
    work.counters[LISTED] = last


@helper
def _drop_idle(size: int, work: Workspace, ticks: int) -> None:
    for place in range(work.counters[LISTED] - 1, -1, -1):
        if work.counters[CLOCK] - work.ledger[LAST_USED, place] > ticks:
            _drop(size, work, place)


@helper
def review_list(size: int, work: Workspace, sides: Array) -> None:
    """Copy the sides to the shortlist, and now and then drop its idle rows."""
    counters = work.counters
    counters[CLOCK] += 1
    if counters[CLOCK] % 8 == 0 and counters[LISTED] > _WINDOW * BLOCK:
        _drop_idle(size, work, _MEMORY)
    for first in range(0, counters[LISTED], BLOCK):
        line = work.shortlist[first // BLOCK * (size + 2) + size + 1]
        rows = work.ledger[ROW, first : min(first + BLOCK, counters[LISTED])]
        for i in range(len(rows)):
            line[i] = sides[np.uintp(rows[i])]


@helper
def _note_side(size: int, work: Workspace, sides: Array, row: int) -> None:
    place = work.ledger[PLACE, row]
    if place >= 0:
        _set_side(size, work.shortlist, place, float(sides[row]))
        work.ledger[LAST_USED, place] = work.counters[CLOCK]


@helper
def note_changes(size: int, work: Workspace, basis: Array, sides: Array, entered: int) -> None:
    """Update the shortlist for the row that entered, and those that left since `EARLIER`."""
    scratch = work.scratch
    if entered >= 0:
        _note_side(size, work, sides, entered)
    for column in range(0, size, STRIDE):
        while True:
            change = load(scratch, EARLIER, column) - load(basis, OWNER, column)
            slot = column + first_at_least(change * change, 0.5)
            if slot == column + STRIDE:
                break
            if scratch[EARLIER, slot] >= 0:
                _note_side(size, work, sides, int(scratch[EARLIER, slot]))
            scratch[EARLIER, slot] = basis[OWNER, slot]
