"""Compiled: the step of sequential quadratic programming, a small dense QP solved in its dual.

The step d minimises the quadratic model under a few rows aᵢ·(x + d) ≥ hᵢ, whose multipliers have
upper limits. With the Hessian LLᵀ and bᵢ = L⁻¹aᵢ, the dual is a bounded least-squares problem,
which Lawson and Hanson's active-set method solves from the last multipliers.
"""

import math

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.jit.decorators import constants, helper
from gsc_cvx.jit.simd import add, assign, dot
from gsc_cvx.margin.nodes.sqp.arrays import (
    CAP,
    COMPLIANCE,
    CORRECTION,
    DAMPED,
    FREE_STEP,
    LEVEL,
    POINT,
    QP_COLUMNS,
    QUADRATIC,
    SUMS,
    TRIAL,
    Model,
    SmoothProgram,
    Workspace,
)
from gsc_cvx.margin.regions import CUT, LOWER, UPPER

# By row. Rows are scaled to length 1, and SLOPE is the dual's slope at multipliers of 0.
_LENGTH, _SLOPE, _CAP, _COMPLIANCE, _MULTIPLIER, _STEP = constants(range(QP_COLUMNS))
(_NONE,) = constants([0])
_LARGEST_MULTIPLIER = 1e6  # reached only where the rows have no common point
_DAMPING = 1e-13  # keeps dependent rows from breaking the factorisation
_TOLERANCE = 1e-11


@helper
def newton_step(program: SmoothProgram, model: Model, work: Workspace, region: Array) -> None:
    """Set TRIAL to the model's minimiser over the region, and update the multipliers."""
    vectors, table, x, square = work.vectors, work.table, model.vectors[POINT], 0.0
    assign(vectors, FREE_STEP, 0.0, program.diagonals, DAMPED)
    for j in range(program.size):
        descent = model.vectors[SUMS, j] + model.vectors[SUMS + 1, j]
        add(vectors, FREE_STEP, descent - program.diagonals[QUADRATIC, j] * x[j], model.inverse, j)
        square += (x[j] / model.inverse[j, j]) ** 2
    _write_terms(program, model, work)
    _write_region(program, model, work, region)
    for i in range(len(work.rows)):
        _scale_row(work, i)
    _ascend(work, math.sqrt(square + dot(vectors, FREE_STEP, vectors, FREE_STEP)))
    for i in range(len(work.rows)):
        work.multipliers[i] = table[_MULTIPLIER, i] / table[_LENGTH, i]
    add(vectors, CORRECTION, 1.0, vectors, FREE_STEP)
    for j in range(program.size):
        vectors[TRIAL, j] = x[j] + dot(model.inverse, j, vectors, CORRECTION)


@helper
def _write_terms(program: SmoothProgram, model: Model, work: Workspace) -> None:
    (normals, given), table = program.terms, work.table
    for i in range(len(normals)):
        assign(work.rows, i, 0.0, normals, i)
        for j in range(program.size):
            if normals[i, j]:
                add(work.rows, i, normals[i, j], model.inverse, j)
        table[_SLOPE, i] = given[LEVEL, i] - dot(normals, i, model.vectors, POINT)
        table[_CAP, i], table[_COMPLIANCE, i] = given[CAP, i], given[COMPLIANCE, i]


@helper
def _write_region(program: SmoothProgram, model: Model, work: Workspace, region: Array) -> None:
    first, movable, t = len(program.terms.normals), program.movable, program.t
    cut = first + 2 * movable
    for i in range(first, len(work.rows)):
        assign(work.rows, i, 0.0, program.diagonals, DAMPED)
        work.table[_SLOPE, i], work.table[_CAP, i], work.table[_COMPLIANCE, i] = 0.0, np.inf, 0.0
    for j in range(movable):
        own = t + j if program.norms > 1 else t
        _add_entry(model, work, first + j, j, 1.0)
        _add_entry(model, work, first + j, own, -region[LOWER, j])
        _add_entry(model, work, first + movable + j, j, -1.0)
        _add_entry(model, work, first + movable + j, own, region[UPPER, j])
        _add_entry(model, work, cut, j, region[CUT, j])
    _add_entry(model, work, cut, t, -region[CUT, -1])
    for j in range(program.norms):
        _add_entry(model, work, cut + 1 + j, t + j, 1.0)


@helper
def _add_entry(model: Model, work: Workspace, i: int, j: int, entry: float) -> None:
    """Let row aᵢ have `entry` more in column j."""
    add(work.rows, i, entry, model.inverse, j)
    work.table[_SLOPE, i] -= entry * model.vectors[POINT, j]


@helper
def _scale_row(work: Workspace, i: int) -> None:
    rows, table = work.rows, work.table
    length = math.sqrt(dot(rows, i, rows, i) + table[_COMPLIANCE, i]) + 1e-150
    inverse = 1 / length
    table[_SLOPE, i] = (table[_SLOPE, i] - dot(rows, i, work.vectors, FREE_STEP)) * inverse
    assign(rows, i, inverse, rows, i)
    table[_LENGTH, i], table[_CAP, i] = length, min(table[_CAP, i] * length, _LARGEST_MULTIPLIER)
    table[_COMPLIANCE, i] *= inverse * inverse
    table[_MULTIPLIER, i] = min(work.multipliers[i] * length, table[_CAP, i])


@helper
def _ascend(work: Workspace, unit: float) -> None:
    """Maximise the dual. CORRECTION is left as Σ multiplierᵢ·bᵢ."""
    table, free, count = work.table, work.free, _NONE
    for j in range(work.vectors.shape[1]):
        work.vectors[CORRECTION, j] = 0.0
    for i in range(len(free)):
        if table[_MULTIPLIER, i] > 0:
            add(work.vectors, CORRECTION, table[_MULTIPLIER, i], work.rows, i)
        if 0 < table[_MULTIPLIER, i] < table[_CAP, i]:
            free[count], count = i, count + 1
    for _ in range(6 * len(free)):
        work.flops[0] += work.rows.size + count**3 + 500
        blocked = _step(work, count)
        if blocked >= 0:
            free[blocked], count = free[count - 1], count - 1
            continue
        entering, steepest = -1, _TOLERANCE * (unit + 1e-3)
        for i in range(len(free)):
            if not 0 < table[_MULTIPLIER, i] < table[_CAP, i]:
                slope = _slope(work, i) * (-1 if table[_MULTIPLIER, i] > 0 else 1)
                entering, steepest = (i, slope) if slope > steepest else (entering, steepest)
        for place in range(count):
            entering = -1 if free[place] == entering else entering
        if entering < 0:
            return
        free[count], count = entering, count + 1


@helper
def _step(work: Workspace, count: int) -> int:
    """A Newton step in the free multipliers. Returns the place of one that met a limit, or −1."""
    rows, table, gram, free = work.rows, work.table, work.gram, work.free
    step = table[_STEP]
    for a in range(count):
        step[a] = _slope(work, free[a])
        for b in range(a):
            gram[a, b] = dot(rows, free[a], rows, free[b])
    _solve(gram, step, count)
    blocked, length = -1, 1.0
    for a in range(count):
        now = table[_MULTIPLIER, free[a]]
        room = table[_CAP, free[a]] - now if step[a] > 0 else now
        if room < length * abs(step[a]):
            blocked, length = a, room / abs(step[a])
    for a in range(count):
        add(work.vectors, CORRECTION, length * step[a], rows, free[a])
        moved = min(max(table[_MULTIPLIER, free[a]] + length * step[a], 0.0), table[_CAP, free[a]])
        at_limit = table[_CAP, free[a]] if step[a] > 0 else 0.0
        table[_MULTIPLIER, free[a]] = at_limit if a == blocked else moved
    return blocked


@helper
def _slope(work: Workspace, i: int) -> float:
    table = work.table
    own = table[_SLOPE, i] - table[_COMPLIANCE, i] * table[_MULTIPLIER, i]
    return own - dot(work.rows, i, work.vectors, CORRECTION)


@helper
def _solve(gram: Array, vector: Array, size: int) -> None:
    """In place by Cholesky's method, given the lower half of a matrix with a diagonal of 1."""
    for i in range(size):
        rest, right = 1 + _DAMPING, vector[i]
        for j in range(i):
            entry = gram[i, j]
            for k in range(np.uintp(j)):
                entry -= gram[i, k] * gram[j, k]
            gram[i, j] = entry = entry * gram[j, j]
            rest, right = rest - entry * entry, right - entry * vector[j]
        gram[i, i] = 1 / math.sqrt(max(rest, _DAMPING))  # inverted, to spare divisions
        vector[i] = right * gram[i, i]
    for i in range(size - 1, -1, -1):
        vector[i] *= gram[i, i]
        for j in range(np.uintp(i)):
            vector[j] -= gram[i, j] * vector[i]
