"""Compiled: a smooth program's value at a point, and its quadratic model there."""

import math

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.jit.decorators import helper
from gsc_cvx.jit.simd import STRIDE, assign, dot, load, spread, store
from gsc_cvx.margin.nodes.sqp.arrays import (
    ACTIVE,
    CAP,
    COMPLIANCE,
    DAMPED,
    IS_FACTORED,
    LEVEL,
    LOSSES,
    POINT,
    QUADRATIC,
    SUMS,
    TRIAL,
    Model,
    SmoothProgram,
    Workspace,
)
from gsc_cvx.margin.nodes.sqp.loss_table import look_up

_SLOPE, _CURVATURE = 0, 1
_BLOCK_ROWS = 128  # which stay in the processor's cache while all of the Hessian is summed
_LEAST_PIVOT = 1e-13  # of its diagonal entry


@helper
def evaluate(program: SmoothProgram, model: Model, work: Workspace) -> None:
    """Move the model to the point TRIAL, unless it is there already."""
    normals, vectors, is_there = program.normals, model.vectors, True
    for j in range(normals.shape[1]):
        is_there &= vectors[POINT, j] == work.vectors[TRIAL, j]
        vectors[POINT, j] = work.vectors[TRIAL, j]
    if is_there:
        return
    count, first = 0, 0
    for side in range(2):
        end, began, losses = len(normals) if side else program.negatives, count, 0.0
        for row in range(first, end):
            residual, place = program.level - dot(normals, row, vectors, POINT), np.uintp(count)
            model.active[place], model.derivatives[_SLOPE, place] = row, residual
            count += not residual <= program.loss.start
        for k in range(np.uintp(began), np.uintp(count)):
            cap = program.caps[model.active[k]]
            value, slope, curvature = look_up(program.loss, model.derivatives[_SLOPE, k])
            model.derivatives[_SLOPE, k], losses = cap * max(slope, 0.0), losses + cap * value
            model.derivatives[_CURVATURE, k] = cap * max(curvature, 0.0)
        for column in range(0, normals.shape[1], STRIDE):
            sums = spread(0.0)
            for k in range(np.uintp(began), np.uintp(count)):
                sums = sums + load(normals, model.active[k], column) * model.derivatives[_SLOPE, k]
            store(vectors, SUMS + side, column, sums)
        vectors[LOSSES, side], first = losses, end
    model.counts[ACTIVE], model.counts[IS_FACTORED] = count, 0
    work.flops[0] += (len(normals) + count) * normals.shape[1] // 4 + 10 * len(normals)


@helper
def value_at(program: SmoothProgram, model: Model) -> float:
    """The objective at the model's point, if that meets the constraints."""
    vectors, (normals, table) = model.vectors, program.terms
    value = vectors[LOSSES, 0] + vectors[LOSSES, 1]
    for j in range(program.movable, program.t + program.norms):
        value += program.diagonals[QUADRATIC, j] * vectors[POINT, j] ** 2 / 2
    for i in range(len(normals)):
        excess = max(table[LEVEL, i] - dot(normals, i, vectors, POINT), 0.0)
        if table[COMPLIANCE, i] > 0:
            value += excess * excess / (2 * table[COMPLIANCE, i])
        elif table[CAP, i] < np.inf:
            value += table[CAP, i] * excess
    return value


@helper
def factorise(program: SmoothProgram, model: Model, work: Workspace) -> None:
    """Bring the model's `inverse` up to date, by elimination on the Hessian beside the identity."""
    if model.counts[IS_FACTORED]:
        return
    size, hessian, lower = program.size, work.squares[0], work.squares[1]
    for i in range(size):
        assign(hessian, i, 0.0, program.diagonals, DAMPED)
        assign(lower, i, 0.0, program.diagonals, DAMPED)
        hessian[i, i], lower[i, i] = program.diagonals[DAMPED, i], 1.0
    for first in range(0, model.counts[ACTIVE], _BLOCK_ROWS):
        _add_rows(program, model, hessian, first, min(first + _BLOCK_ROWS, model.counts[ACTIVE]))
    for j in range(size):
        model.inverse[j, 0] = hessian[j, j]  # until the elimination is done
    for j in range(size):
        pivot = max(hessian[j, j], _LEAST_PIVOT * model.inverse[j, 0])
        for below in range(j + 1, size):
            factor = hessian[j, below] * (-1 / pivot)
            _add_part(hessian, below, factor, j, below - below % STRIDE, size)
            _add_part(lower, below, factor, j, 0, j + 1)
        assign(lower, j, 1 / math.sqrt(pivot), lower, j)
    for i in range(size):
        for j in range(size):
            model.inverse[i, j] = lower[j, i]
    model.counts[IS_FACTORED] = 1
    work.flops[0] += (model.counts[ACTIVE] + 4 * size) * len(hessian) ** 2 // 8


@helper
def _add_part(matrix: Array, i: int, factor: float, j: int, first: int, end: int) -> None:
    """matrix[i] += factor·matrix[j], in the columns from `first` to at least `end`."""
    for column in range(first, end, STRIDE):
        store(matrix, i, column, load(matrix, i, column) + load(matrix, j, column) * factor)


@helper
def _add_rows(program: SmoothProgram, model: Model, hessian: Array, first: int, end: int) -> None:
    """Add some active rows to the upper half of the Hessian, four of its lines at a time."""
    normals = program.normals
    for i in range(0, program.size, 4):
        for column in range(i - i % STRIDE, program.size, STRIDE):
            a, b = load(hessian, i, column), load(hessian, i + 1, column)
            c, d = load(hessian, i + 2, column), load(hessian, i + 3, column)
            for k in range(first, end):
                row, line = model.active[np.uintp(k)], np.uintp(i)
                scaled = load(normals, row, column) * model.derivatives[_CURVATURE, np.uintp(k)]
                entries = normals[row, line:]
                a, b = a + scaled * entries[0], b + scaled * entries[1]
                c, d = c + scaled * entries[2], d + scaled * entries[3]
            store(hessian, i, column, a)
            store(hessian, i + 1, column, b)
            store(hessian, i + 2, column, c)
            store(hessian, i + 3, column, d)
