"""A path's compiled corrector: from a guess to the soft optimum, on the rows near their kinks.

This is the method of multipliers with t tied to ‖w‖. Each round rounds the hinges off about the
present α, over a narrower width than the last, and minimises by Newton's method.
"""

import math
from typing import NamedTuple

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.jit.aligned import aligned_zeros, padded
from gsc_cvx.jit.decorators import constants, helper, kernel
from gsc_cvx.jit.simd import STRIDE, add, assign, dot, load, store
from gsc_cvx.margin.program import Program, smallest_program

# Vectors as long as x. AGGREGATE is Σαᵢnᵢ, UNIT is w/‖w‖, and MIXED the hinges' Hessian's row t.
_X, _AGGREGATE, _UNIT, _MIXED, _GRADIENT, _STEP, _CURVATURE, _VECTORS = constants(range(8))
# Numbers for each row. CENTRE is α at the start of the round, and IN_GRAM the row's weight there.
_CAP, _ALPHA, _CENTRE, _RESIDUAL, _ALONG, _IN_GRAM, _COLUMNS = constants(range(7))

_ROUNDS, _NEWTON_STEPS, _TRIALS = 40, 40, 30
_NARROWING, _NARROWEST = 0.2, 1e-8
_QUICK = 0.01  # a round that leaves this share of the gap keeps its width
_SETTLED = 0.3  # a round ends with a step that gains this share of how far α has moved
_FLAT = 0.1  # a line search ends at this share of its first slope
_WATCHED = 3.0  # widths from the kink, within which a row's α may change during a round


class Correction(NamedTuple):
    """The optimum over some rows."""

    x: Array
    aggregate: Array  # Σαᵢnᵢ over all rows
    alpha: Array
    residuals: Array


class _Shape(NamedTuple):
    """The numbers of a `Program` that a step needs."""

    size: int
    movable: int
    t: int
    curvature: float
    level: float


class _State(NamedTuple):
    normals: Array
    table: Array
    watched: Array  # row indices
    vectors: Array
    gram: Array  # the upper half of Σ capᵢnᵢnᵢᵀ over the rows whose α is between its limits
    factor: Array


def correct(
    program: Program, rows: Array, x: Array, aggregate: Array, width: float, goal: float
) -> Correction | None:
    """Solve from x to a duality gap of about `goal`, or give up.

    `aggregate` is Σαᵢnᵢ over the other rows, whose α stays as it is.
    """
    size, padded_size = program.size, padded(program.size, STRIDE)
    normals, vectors = (aligned_zeros(count, padded_size) for count in (len(rows), _VECTORS))
    program.dense(rows, out=normals[:, :size])
    vectors[[_X, _AGGREGATE, _CURVATURE], :size] = x, aggregate, program.quadratic
    table = np.zeros((_COLUMNS, len(rows)))
    table[_CAP] = program.caps[rows]
    table[_ALPHA] = table[_CAP] / 2
    vectors[_AGGREGATE] += table[_ALPHA] @ normals
    squares = aligned_zeros(2, size, padded_size)
    state = _State(normals, table, np.empty(len(rows), np.uintp), vectors, *squares)
    shape = _Shape(size, program.movable, program.t, float(program.curvature), program.level)
    if not _run_rounds(shape, state, max(float(width), _NARROWEST), float(goal)):
        return None
    x, aggregate = vectors[[_X, _AGGREGATE], :size]
    return Correction(x, aggregate, table[_ALPHA], table[_RESIDUAL])


def compile_kernels() -> None:
    """Run once."""
    correct(smallest_program(), np.arange(2), np.ones(2), np.zeros(2), 1.0, 1.0)


@kernel
def _run_rounds(shape: _Shape, state: _State, width: float, goal: float) -> bool:
    gain, last_gap = np.inf, np.inf
    for _ in range(_ROUNDS):
        count, gap = _begin_round(shape, state, width)
        if gap + gain + _imbalance(shape, state.vectors) <= goal:
            return True
        # A narrower width gains more in a round, but is harder on Newton's method and on rounding.
        if gap > max(_QUICK * last_gap, goal / 2):
            width = max(_NARROWING * width, _NARROWEST)
        gain, last_gap = _minimise(shape, state, count, width, 1e-3 * goal), gap
        if not gain < np.inf:
            break
    return False


@helper
def _minimise(shape: _Shape, state: _State, count: int, width: float, enough: float) -> float:
    """One round of Newton steps. Returns the last one's gain, or infinity if they do not settle."""
    _update_duals(state, count, width)
    for _ in range(_NEWTON_STEPS):
        gain = -_newton_step(shape, state, width)
        if not gain > 0:
            return abs(gain)
        _line_search(shape, state, count, width, -gain)
        if gain <= max(_SETTLED * _update_duals(state, count, width), enough):
            return gain
    return np.inf


@helper
def _imbalance(shape: _Shape, vectors: Array) -> float:
    """About what y·α, which should be zero, costs the bound."""
    last = shape.size - 1
    return abs(vectors[_AGGREGATE, last]) * (1 + abs(vectors[_X, last])) if last > shape.t else 0.0


@helper
def _begin_round(shape: _Shape, state: _State, width: float) -> tuple[int, float]:
    """Centre α and pick the rows to watch. Returns their number, and the duality gap."""
    table, vectors, count, gap = state.table, state.vectors, 0, 0.0
    for row in range(len(state.normals)):
        residual = shape.level - dot(state.normals, row, vectors, _X)
        alpha = table[_ALPHA, row]
        excess = residual * (table[_CAP, row] - alpha if residual > 0 else -alpha)
        table[_CENTRE, row], table[_RESIDUAL, row], table[_IN_GRAM, row] = alpha, residual, 0.0
        state.watched[count] = row
        count, gap = count + (excess > 0 or abs(residual) < _WATCHED * width), gap + excess
    for j in range(shape.size):
        assign(state.gram, j, 0.0, vectors, _CURVATURE)
    return count, gap


@helper
def _add_upper(target: Array, i: int, factor: float, source: Array, j: int) -> None:
    """target[i] += factor·source[j], from the diagonal on."""
    for column in range(i - i % STRIDE, target.shape[1], STRIDE):
        store(target, i, column, load(target, i, column) + load(source, j, column) * factor)


@helper
def _alpha(table: Array, row: int, residual: float, steepness: float) -> float:
    cap = table[_CAP, row]
    return min(max(table[_CENTRE, row] + cap * steepness * residual, 0.0), cap)


@helper
def _update_duals(state: _State, count: int, width: float) -> float:
    """Bring α, its sum and the Gram matrix up to date. Returns how far this round has moved α."""
    normals, table, travel = state.normals, state.table, 0.0
    for row in state.watched[:count]:
        cap, alpha = table[_CAP, row], _alpha(table, row, table[_RESIDUAL, row], 1 / width)
        travel += (alpha - table[_CENTRE, row]) ** 2 / cap
        if alpha != table[_ALPHA, row]:
            add(state.vectors, _AGGREGATE, alpha - table[_ALPHA, row], normals, row)
            table[_ALPHA, row] = alpha
        change = cap * (0 < alpha < cap) - table[_IN_GRAM, row]
        for j in range(len(state.gram) if change else 0):
            _add_upper(state.gram, j, change * normals[row, j], normals, row)
        table[_IN_GRAM, row] += change
    return travel * width


@helper
def _newton_step(shape: _Shape, state: _State, width: float) -> float:
    """Set the step, in which t follows from w and so is left at zero, and return its slope."""
    vectors, hessian, t = state.vectors, state.factor, shape.t
    length = vectors[_X, t]
    for j in range(shape.size):
        vectors[_UNIT, j] = vectors[_X, j] / length if j < shape.movable else 0.0
        vectors[_GRADIENT, j] = vectors[_CURVATURE, j] * vectors[_X, j] - vectors[_AGGREGATE, j]
        vectors[_MIXED, j] = state.gram[min(j, t), max(j, t)] / width
    cone_multiplier = vectors[_GRADIENT, t]
    add(vectors, _GRADIENT, cone_multiplier, vectors, _UNIT)
    vectors[_GRADIENT, t] = 0.0
    turning = max(cone_multiplier / length, 0.01 * shape.curvature) if shape.movable else 0.0
    radial = vectors[_MIXED, t] + shape.curvature - turning
    for j in range(shape.size):
        unit = vectors[_UNIT, j]
        assign(hessian, j, 1 / width, state.gram, j)
        _add_upper(hessian, j, unit, vectors, _MIXED)
        _add_upper(hessian, j, vectors[_MIXED, j] + radial * unit, vectors, _UNIT)
        hessian[j, j] += turning if j < shape.movable else vectors[_CURVATURE, j]
        hessian[j, t] = 0.0
    assign(hessian, t, 0.0, vectors, _UNIT)
    for j in range(t, shape.size):
        hessian[j, j] += 1e-3 * shape.curvature
    _solve(hessian, vectors)
    return dot(vectors, _GRADIENT, vectors, _STEP)


@helper
def _solve(matrix: Array, vectors: Array) -> None:
    """Set STEP to −matrix⁻¹·GRADIENT, by elimination on a positive definite matrix."""
    size = len(matrix)
    assign(vectors, _STEP, -1.0, vectors, _GRADIENT)
    for j in range(size):
        inverse = 1 / matrix[j, j]
        for below in range(j + 1, size):
            factor = -matrix[j, below] * inverse
            vectors[_STEP, below] += factor * vectors[_STEP, j]
            _add_upper(matrix, below, factor, matrix, j)
    for j in range(size - 1, -1, -1):
        rest = vectors[_STEP, j]
        for later in range(j + 1, size):
            rest -= matrix[j, later] * vectors[_STEP, later]
        vectors[_STEP, j] = rest / matrix[j, j]


@helper
def _line_search(shape: _Shape, state: _State, count: int, width: float, first: float) -> None:
    """Take the step of slope `first`, shortened until the slope at its end is small."""
    normals, table, vectors = state.normals, state.table, state.vectors
    for row in state.watched[:count]:
        table[_ALONG, row] = dot(normals, row, vectors, _STEP)
    low, low_slope, high, high_slope, share = 0.0, first, 1.0, np.inf, 1.0
    for _ in range(_TRIALS):
        slope = _slope(shape, state, count, width, share)
        if slope <= -_FLAT * first and (share == 1 or slope >= _FLAT * first):
            break
        if slope > 0:
            high, high_slope = share, slope
        else:
            low, low_slope = share, slope
        share = low + (high - low) * min(max(low_slope / (low_slope - high_slope), 0.2), 0.8)
    growth = _growth(shape, vectors, share)[0]
    add(vectors, _X, share, vectors, _STEP)
    vectors[_X, shape.t] += growth
    for row in state.watched[:count]:
        table[_RESIDUAL, row] -= share * table[_ALONG, row] + growth * normals[row, shape.t]


@helper
def _slope(shape: _Shape, state: _State, count: int, width: float, share: float) -> float:
    """Of the rounded objective, after a share of the step."""
    table, vectors, t = state.table, state.vectors, shape.t
    growth, rate = _growth(shape, vectors, share)
    slope = (shape.curvature * (vectors[_X, t] + growth) - vectors[_AGGREGATE, t]) * rate
    slope -= dot(vectors, _AGGREGATE, vectors, _STEP)
    for j in range(shape.movable, t):
        slope += shape.curvature * (vectors[_X, j] + share * vectors[_STEP, j]) * vectors[_STEP, j]
    for row in state.watched[:count]:
        along, shift = table[_ALONG, row], state.normals[row, t]
        there = table[_RESIDUAL, row] - share * along - growth * shift
        change = _alpha(table, row, there, 1 / width) - table[_ALPHA, row]
        slope -= change * (along + rate * shift)
    return slope


@helper
def _growth(shape: _Shape, vectors: Array, share: float) -> tuple[float, float]:
    """How much ‖w‖ grows over a share of the step, and its rate of growth at the end."""
    outward, square, length = 0.0, 0.0, vectors[_X, shape.t]
    for j in range(shape.movable):
        outward += vectors[_X, j] * vectors[_STEP, j]
        square += vectors[_STEP, j] * vectors[_STEP, j]
    rise = share * (2 * outward + share * square)
    reach = math.sqrt(length * length + rise)
    return (rise / (reach + length), (outward + share * square) / reach) if reach else (0.0, 0.0)
