"""One pass of coordinate ascent on the relaxation's dual, compiled.

α gives g and t = max(c·α + ‖g‖, 0)/curvature, and so the weights t·g/‖g‖. A step changes ‖g‖ by
a formula in two numbers, so it costs one row however many features there are.
"""

import math
from typing import NamedTuple

import numpy as np

from gsc_cvx.data.matrix import is_sparse
from gsc_cvx.data.validation import Array, read_only
from gsc_cvx.jit.decorators import helper, kernel
from gsc_cvx.margin.program import Program

# What a step needs to know of its row sits side by side, so that it arrives in one piece.
ALPHA, CAP, SIGN, MOVABLE_SQUARE, FIXED_SQUARE, SHIFT, FREE = range(7)
_FIRST, _SPLIT, _END = range(3)
_RETREATS = 30


class Rows(NamedTuple):
    """The rows of a program, laid out for `sweep`."""

    data: Array
    columns: Array  # of each entry of `data`; empty where the rows are dense
    spans: Array  # where in `data` each row begins, reaches its immutable part, and ends
    table: Array


def lay_out(program: Program) -> Rows:
    """The rows, with α = 0. The features are shared, not copied, if they are stored by row."""
    features, spans = program.features, np.empty((program.count, 3), np.uint64)
    if is_sparse(features):
        stored = features if features.has_sorted_indices else features.sorted_indices()
        data, columns, edges = stored.data, stored.indices, stored.indptr
    else:
        data, columns = np.asarray(features).ravel(), np.empty(0)
        edges = np.arange(len(spans) + 1) * program.t
    spans[:, _FIRST], spans[:, _END] = edges[:-1], edges[1:]
    table = np.zeros((program.count, FREE + 2))
    table[:, CAP], table[:, SIGN] = program.caps, program.signs
    table[:, SHIFT : SHIFT + len(program.tail)] = program.tail.T
    # Unsigned indices spare the kernel a test for negative ones at every entry.
    columns = np.ascontiguousarray(columns, np.int32).view(np.uint32)
    rows = Rows(read_only(np.ascontiguousarray(data)), read_only(columns), spans, table)
    _measure(*rows, program.movable)
    return rows


@kernel
def _measure(data: Array, columns: Array, spans: Array, table: Array, movable: int) -> None:
    for row in range(len(spans)):
        first, end = spans[row, _FIRST], spans[row, _END]
        count = 0
        for entry in range(first, end):
            count += (columns[entry] if len(columns) else entry - first) < movable
        spans[row, _SPLIT] = first + np.uint64(count)
        for part in range(2):
            square = 0.0
            for entry in range(spans[row, part], spans[row, part + 1]):
                square += data[entry] * data[entry]
            table[row, MOVABLE_SQUARE + part] = square * table[row, SIGN] ** 2


@helper
def _dot(data: Array, columns: Array, first: int, end: int, origin: int, aggregate: Array) -> float:
    total = 0.0
    if len(columns):
        for entry in range(first, end):
            total += data[entry] * aggregate[columns[entry]]
    else:
        for entry in range(first, end):
            total += data[entry] * aggregate[entry - origin]
    return total


@helper
def _add(
    data: Array, columns: Array, first: int, end: int, factor: float, aggregate: Array
) -> None:
    if len(columns):
        for entry in range(first, end):
            aggregate[columns[entry]] += factor * data[entry]
    else:
        for entry in range(first, end):
            aggregate[entry - first] += factor * data[entry]


@helper
def reach_and_gain(square: float, shift: float, curvature: float) -> tuple[float, float]:
    """t, and the t/‖g‖ that turns g into the movable weights."""
    length = math.sqrt(max(square, 0.0))
    t = max(length + shift, 0.0) / curvature
    return t, t / length if length > 0 else 0.0


@kernel
def sweep(
    data: Array,
    columns: Array,
    spans: Array,
    table: Array,
    order: Array,
    aggregate: Array,
    free: Array,
    movable: int,
    level: float,
    curvature: float,
    stiffness: float,
    clearance: float,
) -> tuple[int, float, float]:
    """Take a step in the α of each row of `order`.

    `aggregate` is g followed by c·α. `free` is the intercept and a hard margin, which each move by
    `stiffness` times the change in their own constraint on α. A row held at a limit by more than
    `clearance` is dropped from `order`. Returns how many rows stay, their estimate of the duality
    gap, and the largest residual that called for a step.
    """
    square, shift = 0.0, aggregate[-1]
    for column in range(movable):
        square += aggregate[column] * aggregate[column]
    t, gain = reach_and_gain(square, shift, curvature)
    kept, gap, worst = 0, 0.0, 0.0
    for row in order:
        alpha, cap, sign = table[row, ALPHA], table[row, CAP], table[row, SIGN]
        own, c = table[row, MOVABLE_SQUARE], table[row, SHIFT]
        first, split, end = spans[row, _FIRST], spans[row, _SPLIT], spans[row, _END]
        along = sign * _dot(data, columns, first, split, first, aggregate)
        rest = level - sign * _dot(data, columns, split, end, first, aggregate) / curvature
        rest -= table[row, FREE] * free[0] + table[row, FREE + 1] * free[1]
        residual = rest - gain * along - c * t
        room = cap - alpha if residual > 0 else alpha
        if room == 0 and abs(residual) > clearance:
            continue
        order[kept] = row
        kept += 1
        if room == 0 or residual == 0:
            continue
        # A hard margin's cap never binds, so it says nothing of how far α has to go.
        gap += (room if level else alpha) * abs(residual)
        worst = max(worst, abs(residual))

        steady = table[row, FIXED_SQUARE] / curvature
        steady += stiffness * (table[row, FREE] ** 2 + table[row, FREE + 1] ** 2)
        radial = along / math.sqrt(square) if square > 0 else math.sqrt(own)
        slope = steady + gain * max(own - radial**2, 0.0) + (c + radial) ** 2 / curvature
        step = math.copysign(min(abs(residual) / slope, room), residual)
        # The slope holds only nearby, so retreat from a step that overshoots by much.
        for _ in range(_RETREATS):
            new_square = square + step * (2 * along + step * own)
            t, gain = reach_and_gain(new_square, shift + step * c, curvature)
            left = (rest - step * steady - gain * (along + step * own) - c * t) / residual
            if left > -0.5:
                break
            step /= min(1 - left, 4.0)
        else:
            t, gain = reach_and_gain(square, shift, curvature)
            continue
        square, shift = new_square, shift + step * c
        table[row, ALPHA] = cap if step == room else min(max(alpha + step, 0.0), cap)
        free[0] += stiffness * step * table[row, FREE]
        free[1] += stiffness * step * table[row, FREE + 1]
        _add(data, columns, first, end, step * sign, aggregate)
    aggregate[-1] = shift
    return kept, gap, worst
