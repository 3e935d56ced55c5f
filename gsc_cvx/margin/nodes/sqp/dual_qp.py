"""The compiled step of sequential quadratic programming: small dense QPs, solved in their duals.

Each minimises ½xᵀKx − right·x plus a few rows aᵢ·x ≥ hᵢ, whose multipliers have upper limits. With
K = LLᵀ and bᵢ = L⁻¹aᵢ, the dual is a bounded least-squares problem, which Lawson and Hanson's
active-set method solves from the last multipliers.
"""

import math
from typing import NamedTuple

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.jit.decorators import constants, helper, kernel

# By row. Rows are scaled to length 1, and SLOPE is the dual's slope at multipliers of 0.
_LENGTH, _SLOPE, _CAP, _COMPLIANCE, _MULTIPLIER, _STEP, _COLUMNS = constants(range(7))
(_NONE,) = constants([0])
_LARGEST_MULTIPLIER = 1e6  # reached only where the rows have no common point
_DAMPING = 1e-13  # keeps dependent rows from breaking the factorisation
_TOLERANCE = 1e-11


class Rows(NamedTuple):
    """The rows that all QPs share. A squared hinge has a compliance: dr/dα."""

    normals: Array
    levels: Array
    caps: Array
    compliances: Array


class _Scratch(NamedTuple):
    rows: Array  # the bᵢ
    table: Array
    gram: Array
    free: Array  # the rows whose multipliers are between their limits
    point: Array  # Lᵀx


def solve_subproblems(
    shared: Rows, hessians: Array, rights: Array, regions: Array, t: int, multipliers: Array
) -> Array:
    """The minimisers. `multipliers` is updated, and `hessians` overwritten.

    A region has the rows lower, upper and cut, for lower·t ≤ w ≤ upper·t and cut·w ≥ cut[-1]·t.
    The multipliers are those of `shared`, the lower sides, the upper sides, the cut and t ≥ 0.
    Under a box cost t has an entry for each weight.
    """
    count, size = multipliers.shape[1], rights.shape[1]
    shapes = (count, size), (_COLUMNS, count), (count, count)
    rows, table, gram = map(np.zeros, shapes)
    scratch = _Scratch(rows, table, gram, np.zeros(count, np.int64), np.zeros(size))
    points = np.array(rights, order="C")
    _solve_all(shared, hessians, points, np.ascontiguousarray(regions), t, multipliers, scratch)
    return points


def compile_kernels() -> None:
    """Solve one QP."""
    shared = Rows(np.zeros((0, 2)), np.zeros(0), np.zeros(0), np.zeros(0))
    hessians, regions = np.eye(2)[None], np.ones((1, 3, 2))
    solve_subproblems(shared, hessians, np.ones((1, 2)), regions, 1, np.zeros((1, 4)))


@kernel
def _solve_all(
    shared: Rows,
    hessians: Array,
    points: Array,
    regions: Array,
    t: int,
    multipliers: Array,
    scratch: _Scratch,
) -> None:
    table, size = scratch.table, points.shape[1]
    for problem in range(len(points)):
        factor, x = hessians[problem], points[problem]
        _cholesky(factor, size)
        _forward(factor, x, size)
        _write_rows(shared, regions[problem], t, scratch)
        for i in range(len(scratch.rows)):
            _scale_row(factor, x, scratch, i)
            table[_MULTIPLIER, i] = min(multipliers[problem, i] * table[_LENGTH, i], table[_CAP, i])
        _ascend(scratch, math.sqrt(_dot(x, x, size)))
        for i in range(len(scratch.rows)):
            multipliers[problem, i] = table[_MULTIPLIER, i] / table[_LENGTH, i]
        for j in range(size):
            x[j] += scratch.point[j]
        _backward(factor, x, size)


@helper
def _write_rows(shared: Rows, region: Array, t: int, scratch: _Scratch) -> None:
    rows, table = scratch.rows, scratch.table
    first, movable = len(shared.levels), len(region[0]) - 1
    for i in range(len(rows)):
        is_shared = i < first
        for j in range(rows.shape[1]):
            rows[i, j] = shared.normals[i, j] if is_shared else 0.0
        table[_SLOPE, i] = shared.levels[i] if is_shared else 0.0
        table[_CAP, i] = shared.caps[i] if is_shared else np.inf
        table[_COMPLIANCE, i] = shared.compliances[i] if is_shared else 0.0
    cut = first + 2 * movable
    norms = len(rows) - cut - 1
    for j in range(movable):
        own = t + j % norms
        rows[first + j, j], rows[first + j, own] = 1.0, -region[0, j]
        rows[first + movable + j, j], rows[first + movable + j, own] = -1.0, region[1, j]
        rows[cut, j], rows[cut + 1 + j % norms, own] = region[2, j], 1.0
    rows[cut, t] = -region[2, movable]


@helper
def _scale_row(factor: Array, x: Array, scratch: _Scratch, i: int) -> None:
    row, table, size = scratch.rows[i], scratch.table, len(x)
    _forward(factor, row, size)
    length = math.sqrt(_dot(row, row, size) + table[_COMPLIANCE, i]) + 1e-150
    for j in range(size):
        row[j] *= 1 / length
    table[_LENGTH, i] = length
    table[_SLOPE, i] = table[_SLOPE, i] / length - _dot(row, x, size)
    table[_CAP, i] = min(table[_CAP, i] * length, _LARGEST_MULTIPLIER)
    table[_COMPLIANCE, i] /= length * length


@helper
def _ascend(scratch: _Scratch, unit: float) -> None:
    """Maximise the dual. `scratch.point` is left as Σ multiplierᵢ·bᵢ."""
    table, free, count = scratch.table, scratch.free, _NONE
    for j in range(len(scratch.point)):
        scratch.point[j] = 0.0
    for i in range(len(free)):
        _move_point(scratch, i, table[_MULTIPLIER, i])
        if 0 < table[_MULTIPLIER, i] < table[_CAP, i]:
            free[count], count = i, count + 1
    for _ in range(6 * len(free)):
        blocked = _step(scratch, count)
        if blocked >= 0:
            free[blocked], count = free[count - 1], count - 1
            continue
        entering, steepest = -1, _TOLERANCE * (unit + 1e-3)
        for i in range(len(free)):
            if not 0 < table[_MULTIPLIER, i] < table[_CAP, i]:
                slope = _slope(scratch, i) * (-1 if table[_MULTIPLIER, i] > 0 else 1)
                entering, steepest = (i, slope) if slope > steepest else (entering, steepest)
        for place in range(count):
            entering = -1 if free[place] == entering else entering
        if entering < 0:
            return
        free[count], count = entering, count + 1


@helper
def _step(scratch: _Scratch, count: int) -> int:
    """A Newton step in the free multipliers. Returns the place of one that met a limit, or −1."""
    rows, table, gram, free, _ = scratch
    step = table[_STEP]
    for a in range(count):
        step[a] = _slope(scratch, free[a])
        for b in range(a):
            gram[a, b] = _dot(rows[free[a]], rows[free[b]], rows.shape[1])
        gram[a, a] = 1 + _DAMPING
    _cholesky(gram, count)
    _forward(gram, step, count)
    _backward(gram, step, count)
    blocked, length = -1, 1.0
    for a in range(count):
        now = table[_MULTIPLIER, free[a]]
        room = table[_CAP, free[a]] - now if step[a] > 0 else now
        if room < length * abs(step[a]):
            blocked, length = a, room / abs(step[a])
    for a in range(count):
        _move_point(scratch, free[a], length * step[a])
        moved = min(max(table[_MULTIPLIER, free[a]] + length * step[a], 0.0), table[_CAP, free[a]])
        at_limit = table[_CAP, free[a]] if step[a] > 0 else 0.0
        table[_MULTIPLIER, free[a]] = at_limit if a == blocked else moved
    return blocked


@helper
def _slope(scratch: _Scratch, i: int) -> float:
    table = scratch.table
    own = table[_SLOPE, i] - table[_COMPLIANCE, i] * table[_MULTIPLIER, i]
    return own - _dot(scratch.rows[i], scratch.point, len(scratch.point))


@helper
def _move_point(scratch: _Scratch, i: int, change: float) -> None:
    for j in range(len(scratch.point) if change else 0):
        scratch.point[j] += change * scratch.rows[i, j]


@helper
def _dot(left: Array, right: Array, size: int) -> float:
    total = 0.0
    for j in range(size):
        total += left[np.uintp(j)] * right[np.uintp(j)]
    return total


@helper
def _cholesky(matrix: Array, size: int) -> None:
    """In place, in the lower half. The diagonal is left inverted, to spare divisions."""
    for i in range(size):
        row = matrix[i]
        _forward(matrix, row, i)
        row[i] = 1 / math.sqrt(max(row[i] - _dot(row, row, i), _DAMPING * row[i]))


@helper
def _forward(factor: Array, vector: Array, size: int) -> None:
    for i in range(size):
        vector[i] = (vector[i] - _dot(factor[i], vector, i)) * factor[i, i]


@helper
def _backward(factor: Array, vector: Array, size: int) -> None:
    for i in range(size - 1, -1, -1):
        vector[i] *= factor[i, i]
        for j in range(i):
            vector[j] -= factor[i, j] * vector[i]
