"""Partial pricing with a candidate list: which rows are on the wrong side of their kinks.

Most rows never come near their kink within one part of the search, so those that have done so
lately are the candidates, and the others are looked at only when no candidate is violated.
"""

from typing import Any

import numpy as np

from gsc_cvx.data.validation import Array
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
from gsc_cvx.margin.nodes.active_set.arrays import (
    BLOCK,
    CANDIDATES,
    CLOCK,
    CURSOR,
    FLOPS,
    LAST_USED,
    PLACE,
    ROW,
    SWEPT,
    PackedProgram,
    Workspace,
)
from gsc_cvx.margin.nodes.active_set.basis_updates import CHANGE, EARLIER, NORMAL, OWNER, Shape, X

_WINDOW = 4  # blocks of candidates that compete for one step
_MAX_IDLE = 96  # ticks after which an idle row leaves the list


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
def price_candidates(
    shape: Shape, basis: Array, candidates: Array, violations: Array, counters: Array, worst: float
) -> int:
    """The place of the most violated row in the next stretch of the list that has one."""
    blocks = (counters[CANDIDATES] + BLOCK - 1) // BLOCK
    block, found, seen = counters[CURSOR], -1, 0
    while seen < blocks and (found < 0 or seen < _WINDOW):
        block, seen = block + 1 if block + 1 < blocks else 0, seen + 1
        first, peak = block * (shape.size + 2), spread(0.0)
        for part, residuals in enumerate(_price(candidates, first, shape, basis)):
            signed = residuals * load(candidates, first + shape.size + 1, part * STRIDE)
            store(violations, block, part * STRIDE, signed)
            peak = larger(peak, signed)
        violation = largest(peak)
        found, worst = block if violation > worst else found, max(violation, worst)
    counters[CURSOR] = block
    counters[FLOPS] += seen * BLOCK * shape.size
    return -1 if found < 0 else found * BLOCK + find(violations, found, worst)


@helper
def add_candidates(
    packed: PackedProgram, basis: Array, statuses: Array, work: Workspace, tolerance: float
) -> bool:
    """Put violated rows on a candidate list that has none, and say whether there was one."""
    if len(packed.starts):
        return _add_sparse_candidates(packed, basis, statuses, work, tolerance)
    shape, violations, counters = packed.shape, work.violations, work.counters
    before = counters[CANDIDATES]
    for first in range(0, len(statuses), BLOCK):
        peak, line = spread(0.0), first // BLOCK * (shape.size + 1)
        for part, residuals in enumerate(_price(packed.blocks, line, shape, basis)):
            signed = residuals * load_bytes(statuses, first + part * STRIDE)
            store(violations, 0, part * STRIDE, signed)
            peak = larger(peak, signed)
        for i in range(BLOCK if first_at_least(peak, tolerance) < STRIDE else 0):
            if violations[0, i] > tolerance and work.places[PLACE, first + i] < 0:
                _append(packed, work, statuses, first + i)
    counters[FLOPS] += packed.blocks.size
    return counters[CANDIDATES] > before


@helper
def _add_sparse_candidates(
    packed: PackedProgram, basis: Array, statuses: Array, work: Workspace, tolerance: float
) -> bool:
    """Go on round the rows from where the last call stopped, until the list is full."""
    size, scratch, counters = packed.shape.size, work.scratch, work.counters
    room = work.violations.size
    if room < len(statuses) and counters[CANDIDATES] > room - 4 * BLOCK:
        _drop_idle(size, work, 0)
        while counters[CANDIDATES] > room - BLOCK:
            _drop(size, work, counters[CANDIDATES] - 1)
    for column in range(size):
        scratch[CHANGE, column] = dot(packed.normals, column, basis, X)
    before, row = counters[CANDIDATES], counters[SWEPT]
    for _ in range(len(packed.caps)):
        row = row + 1 if row + 1 < len(packed.caps) else 0
        residual = packed.levels[row]
        for entry in range(packed.starts[row], packed.starts[row + 1]):
            residual -= packed.entries[entry] * scratch[CHANGE, packed.columns[entry]]
        if residual * statuses[row] > tolerance and work.places[PLACE, row] < 0:
            _append(packed, work, statuses, row)
            if counters[CANDIDATES] == room:
                break
    counters[SWEPT] = row
    counters[FLOPS] += 4 * len(packed.entries) + size * size
    return counters[CANDIDATES] > before


@helper
def _set_status(size: int, candidates: Array, place: int, status: float) -> None:
    candidates[place // BLOCK * (size + 2) + size + 1, place % BLOCK] = status


@helper
def _append(packed: PackedProgram, work: Workspace, statuses: Array, row: int) -> None:
    size, places, place = packed.shape.size, work.places, work.counters[CANDIDATES]
    load_row(packed, row, work.scratch)
    first, column = place // BLOCK * (size + 2), place % BLOCK
    for j in range(size):
        work.candidates[first + j, column] = work.scratch[NORMAL, j]
    work.candidates[first + size, column] = packed.levels[row]
    _set_status(size, work.candidates, place, float(statuses[row]))
    places[ROW, place], places[PLACE, row] = row, place
    places[LAST_USED, place] = work.counters[CLOCK] - _MAX_IDLE // 2
    work.counters[CANDIDATES] += 1


@helper
def _drop(size: int, work: Workspace, place: int) -> None:
    """Take a row off the list; the last one fills its place."""
    candidates, places, last = work.candidates, work.places, work.counters[CANDIDATES] - 1
    for j in range(size + 2):
        entry = candidates[last // BLOCK * (size + 2) + j, last % BLOCK]
        candidates[place // BLOCK * (size + 2) + j, place % BLOCK] = entry
    _set_status(size, candidates, last, 0.0)
    dropped, moved = places[ROW, place], places[ROW, last]
    places[ROW, place], places[LAST_USED, place] = moved, places[LAST_USED, last]
    places[PLACE, moved] = place
    places[PLACE, dropped] = -1
    work.counters[CANDIDATES] = last


@helper
def _drop_idle(size: int, work: Workspace, ticks: int) -> None:
    for place in range(work.counters[CANDIDATES] - 1, -1, -1):
        if work.counters[CLOCK] - work.places[LAST_USED, place] > ticks:
            _drop(size, work, place)


@helper
def update_candidates(size: int, work: Workspace, statuses: Array) -> None:
    """Copy the statuses to the candidate list, and now and then drop its idle rows."""
    counters = work.counters
    counters[CLOCK] += 1
    if counters[CLOCK] % 8 == 0 and counters[CANDIDATES] > 2 * _WINDOW * BLOCK:
        _drop_idle(size, work, _MAX_IDLE)
    for first in range(0, counters[CANDIDATES], BLOCK):
        line = work.candidates[first // BLOCK * (size + 2) + size + 1]
        rows = work.places[ROW, first : min(first + BLOCK, counters[CANDIDATES])]
        for i in range(len(rows)):
            line[i] = statuses[np.uintp(rows[i])]


@helper
def _note_status(size: int, work: Workspace, statuses: Array, row: int) -> None:
    place = work.places[PLACE, row]
    if place >= 0:
        _set_status(size, work.candidates, place, float(statuses[row]))
        work.places[LAST_USED, place] = work.counters[CLOCK]


@helper
def note_changes(size: int, work: Workspace, basis: Array, statuses: Array, entered: int) -> None:
    """Update the list for the row that entered, and those that left since `EARLIER`."""
    scratch = work.scratch
    if entered >= 0:
        _note_status(size, work, statuses, entered)
    for column in range(0, size, STRIDE):
        while True:
            change = load(scratch, EARLIER, column) - load(basis, OWNER, column)
            slot = column + first_at_least(change * change, 0.5)
            if slot == column + STRIDE:
                break
            if scratch[EARLIER, slot] >= 0:
                _note_status(size, work, statuses, int(scratch[EARLIER, slot]))
            scratch[EARLIER, slot] = basis[OWNER, slot]
