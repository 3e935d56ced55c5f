"""Compiled losses, gradients and steps on a soft-margin standard form, in plain coordinates.

θ holds the movable features' weights, the immutable ones', and the intercept last.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.jit.decorators import constants, helper, kernel
from gsc_cvx.problem import Box, Geometry, Loss, Quadratic, losses

# Any other loss or cost, a subclass included, is computed by its own methods.
HINGE, SQUARED_HINGE, LOGISTIC = range(3)
NORM, BOX, QUADRATIC = range(3)
NOT_COMPILED = -1
LOSSES: dict[Loss, int] = {
    losses.HINGE: HINGE,
    losses.SQUARED_HINGE: SQUARED_HINGE,
    losses.LOGISTIC: LOGISTIC,
}
COSTS: dict[type, int] = {Geometry: NORM, Box: BOX, Quadratic: QUADRATIC}
EXACT, SMOOTH, UNMOVED = constants(range(3))  # the response that a loss anticipates

_SHARPNESS = 10.0  # of the smooth response's sigmoid, as in the authors' experiments
BETA_1, BETA_2, _EPSILON = 0.9, 0.999, 1e-8
_MOST_SWEEPS = 100

# Sums keep their order, so that a seed gives the same run on every processor.
_kernel = partial(kernel, fastmath=False)
_helper = partial(helper, fastmath=False, forceinline=True)


class Csr(NamedTuple):
    """A sparse matrix by rows."""

    data: Array
    indices: Array
    indptr: Array


class Terms(NamedTuple):
    """Row i adds weightsᵢ·ψ(levelsᵢ − matrixᵢ·θ − shiftsᵢ·t), with the ψ that `losses` names."""

    matrix: Csr
    shifts: Array
    levels: Array
    weights: Array
    losses: Array


class Objective(NamedTuple):
    """A standard form, with weights of mean 1."""

    X: Csr
    labels: Array
    shifts: Array
    weights: Array
    loss: int
    cost: int
    level: float
    lam: float
    q: float
    movable: int
    has_intercept: bool
    penalty: Terms
    constraints: Terms


@_helper
def _dot(matrix: Csr, i: int, theta: Array, total: float) -> float:
    for k in range(matrix.indptr[i], matrix.indptr[i + 1]):
        total += matrix.data[k] * theta[matrix.indices[k]]
    return total


@_helper
def _subtract_row(matrix: Csr, i: int, factor: float, vector: Array) -> None:
    for k in range(matrix.indptr[i], matrix.indptr[i + 1]):
        vector[matrix.indices[k]] -= factor * matrix.data[k]


@_helper
def _loss(kind: int, r: float) -> tuple[float, float]:
    """ψ(r) and ψ′(r)."""
    if kind == LOGISTIC:
        tail = math.exp(-abs(r))
        return max(r, 0.0) + math.log1p(tail), (1.0 if r > 0 else tail) / (1 + tail)
    if r <= 0:
        return 0.0, 0.0
    return (r, 1.0) if kind == HINGE else (r * r, 2 * r)


@_helper
def _dual_norm(v: Array, q: float) -> float:
    t = 0.0
    for entry in v:
        if q == math.inf:
            t = max(t, abs(entry))
        else:
            t += entry**2 if q == 2 else abs(entry) if q == 1 else abs(entry) ** q
    return math.sqrt(t) if q == 2 else t if q in (1.0, math.inf) else t ** (1 / q)


@_helper
def add_norm_gradient(v: Array, q: float, t: float, factor: float, gradient: Array) -> None:
    """Add `factor` times a subgradient of t = ‖v‖_q."""
    for j in range(len(v) if t > 0 else 0):
        if q in (1.0, 2.0):
            gradient[j] += factor * (v[j] / t if q == 2 else np.sign(v[j]))
        elif q < math.inf:
            gradient[j] += factor * np.sign(v[j]) * (abs(v[j]) / t) ** (q - 1)
        elif abs(v[j]) == t:
            gradient[j] += factor * np.sign(v[j])
            return


@_helper
def moved_score(
    response: int, score: float, t: float, radius: float
) -> tuple[float, float, float, float]:
    """The score after a move that can add radius·t, and its slopes in all three arguments."""
    if response == EXACT:
        return score + radius * t, 1.0, radius, t
    if response == UNMOVED or t == 0 or radius == 0:
        return score, 1.0, 0.0, 0.0
    s = score / t
    stays = 1 / (1 + math.exp(min(-_SHARPNESS * s * (s + radius), 700.0)))
    rate = s * stays * (1 - stays) * _SHARPNESS
    change = rate * (2 * s + radius)
    return score * stays, stays + change, -s * change, rate * score


@_helper
def _shift(form: Objective, i: int, v: Array, t: float) -> float:
    """What row i's move adds to its margin, per unit of t."""
    if form.cost == NORM:
        return form.shifts[i, 0]
    if form.cost == QUADRATIC:
        return form.shifts[i, 0] * t
    shift = 0.0
    for j in range(len(v) if t > 0 else 0):
        shift += form.shifts[i, j + len(v) * (v[j] < 0)] * abs(v[j]) / t
    return shift


@_helper
def _add_shift_gradient(
    form: Objective, i: int, v: Array, t: float, shift: float, factor: float, gradient: Array
) -> float:
    """Add `factor` times the slopes of `_shift` in v, and return that times its slope in t."""
    if form.cost == NORM or t == 0:
        return 0.0
    if form.cost == QUADRATIC:
        return factor * form.shifts[i, 0]
    for j in range(len(v)):
        gradient[j] += factor * form.shifts[i, j + len(v) * (v[j] < 0)] * np.sign(v[j]) / t
    return -factor * shift / t


@_kernel
def evaluate(form: Objective, response: int, rows: Array, theta: Array, gradient: Array) -> float:
    """The penalties plus the mean loss over `rows`. Writes a subgradient to `gradient`."""
    v, users = theta[: form.movable], len(form.X.indptr) - 1
    t = _dual_norm(v, form.q)
    value, by_t = form.lam * t * t, 2 * form.lam * t
    gradient[:] = 0.0
    for j in range(form.movable, len(theta) - 1):
        value += form.lam * theta[j] ** 2
        gradient[j] = 2 * form.lam * theta[j]
    for i in rows:
        user, y = i if i < users else i % users, form.labels[i]
        shift = _shift(form, i, v, t)
        score = _dot(form.X, user, theta, theta[-1])
        moved, by_score, moved_by_t, by_radius = moved_score(response, score, t, y * shift)
        loss, slope = _loss(form.loss, form.level - y * moved)
        if slope > 0:
            share = form.weights[i] / len(rows)
            value, alpha = value + share * loss, share * slope
            by_t -= alpha * y * moved_by_t
            gradient[-1] -= alpha * y * by_score * form.has_intercept
            _subtract_row(form.X, user, alpha * y * by_score, gradient)
            by_t += _add_shift_gradient(form, i, v, t, shift, -alpha * by_radius, gradient)
    terms = form.penalty
    for i in range(len(terms.levels)):
        margin = _dot(terms.matrix, i, theta, terms.shifts[i] * t)
        loss, slope = _loss(terms.losses[i], terms.levels[i] - margin)
        value += terms.weights[i] * loss
        by_t -= terms.weights[i] * slope * terms.shifts[i]
        _subtract_row(terms.matrix, i, terms.weights[i] * slope, gradient)
    add_norm_gradient(v, form.q, t, by_t, gradient)
    return value


@_kernel
def project(constraints: Terms, rates: Array, multipliers: Array, theta: Array) -> None:
    """Move θ to the feasible point that is nearest in Σδⱼ²/ratesⱼ, by Hildreth's method."""
    matrix, first = constraints.matrix, 0.0
    multipliers[:] = 0.0
    for _ in range(_MOST_SWEEPS):
        largest = 0.0
        for i in range(len(multipliers)):
            excess, curvature = constraints.levels[i] - _dot(matrix, i, theta, 0.0), 0.0
            if excess <= 0 and multipliers[i] == 0:
                continue
            for k in range(matrix.indptr[i], matrix.indptr[i + 1]):
                curvature += matrix.data[k] ** 2 * rates[matrix.indices[k]]
            step = max(excess / curvature, -multipliers[i])
            multipliers[i] += step
            largest = max(largest, step * step * curvature)
            for k in range(matrix.indptr[i], matrix.indptr[i + 1]):
                theta[matrix.indices[k]] += step * matrix.data[k] * rates[matrix.indices[k]]
        first = max(first, largest)
        if largest <= 1e-20 * first:
            return


class Adam(NamedTuple):
    """The settings and the state of Kingma and Ba's method, with room for its work."""

    response: int
    batch: int
    learning_rate: float
    theta: Array
    multipliers: Array
    mean: Array
    square: Array
    gradient: Array
    rates: Array


@_kernel
def adam_step(constraints: Terms, adam: Adam, decay_1: float, decay_2: float) -> None:
    """A step along `adam.gradient`, projected in the metric that scales it. A decay is β^step."""
    theta, mean, square, gradient = adam.theta, adam.mean, adam.square, adam.gradient
    length, unbias = adam.learning_rate / (1 - decay_1), 1 / (1 - decay_2)
    for j in range(len(theta)):
        mean[j] += (1 - BETA_1) * (gradient[j] - mean[j])
        square[j] += (1 - BETA_2) * (gradient[j] ** 2 - square[j])
        theta[j] -= length * mean[j] / (math.sqrt(square[j] * unbias) + _EPSILON)
    if len(adam.multipliers):
        for j in range(len(theta)):
            adam.rates[j] = 1 / (math.sqrt(square[j] * unbias) + _EPSILON)
        project(constraints, adam.rates, adam.multipliers, theta)


@_kernel
def adam_steps(form: Objective, adam: Adam, order: Array, step: int) -> int:
    """One step for each batch of `order`. Gives the number of steps made so far."""
    decay_1, decay_2 = BETA_1 ** float(step), BETA_2 ** float(step)
    for first in range(0, len(order), adam.batch):
        evaluate(form, adam.response, order[first : first + adam.batch], adam.theta, adam.gradient)
        step += 1
        # The floor keeps the decays from going subnormal, which is slow and changes nothing.
        decay_1, decay_2 = max(decay_1 * BETA_1, 1e-30), max(decay_2 * BETA_2, 1e-30)
        adam_step(form.constraints, adam, decay_1, decay_2)
    return step


@_kernel
def adam_epochs(
    form: Objective, adam: Adam, orders: Array, everyone: Array, step: int, trace: Array
) -> int:
    """An epoch for each row of `orders`. Writes the problem's objective after each to `trace`."""
    for epoch in range(len(orders)):
        step = adam_steps(form, adam, orders[epoch], step)
        trace[epoch] = evaluate(form, EXACT, everyone, adam.theta, adam.gradient)
    return step
