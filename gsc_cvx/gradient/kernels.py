"""Compiled losses, gradients and steps of the soft-margin problem, in plain coordinates.

θ holds the movable features' weights, the immutable ones', and the intercept last. `users` is
(data, indices, indptr, y, z, budget, weights): X in CSR form, and weights of mean 1. `form` is
(loss, λ, q, the number of movable features, whether there is an intercept).
"""

import math
from functools import partial
from typing import TypeAlias

import numpy as np

from gsc_cvx.jit.decorators import constants, helper, kernel
from gsc_cvx.problem.validation import Array

Users: TypeAlias = tuple[Array, Array, Array, Array, Array, Array, Array]
Form: TypeAlias = tuple[int, float, float, int, bool]

S_HINGE, NAIVE_HINGE, STANDARD_HINGE = constants(range(3))

_SHARPNESS = 10.0  # of the smooth response's sigmoid, as in the authors' experiments
_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-8
# Sums keep their order, so that a seed gives one model on any processor.
_kernel, _helper = partial(kernel, fastmath=False), partial(helper, fastmath=False)


@_helper
def _dual_norm(theta: Array, q: float, movable: int) -> float:
    """t = ‖θ[:movable]‖_q."""
    t = 0.0
    for j in range(movable):
        size = abs(theta[j])
        t = t + size * size if q == 2 else t + size if q == 1 else max(t, size)
    return math.sqrt(t) if q == 2 else t


@_helper
def _add_norm_slope(
    theta: Array, q: float, movable: int, t: float, factor: float, gradient: Array
) -> None:
    """Add `factor` times a subgradient of t."""
    for j in range(movable if t > 0 else 0):
        if q == 2:
            gradient[j] += factor * (theta[j] / t)
        elif q == 1 or abs(theta[j]) == t:
            gradient[j] += factor * np.sign(theta[j])
            if q > 2:
                return


@_helper
def _moved_score(
    loss: int, score: float, t: float, z: float, budget: float
) -> tuple[float, float, float]:
    """The score that this loss puts in the hinge, and its slopes in the score and in t."""
    if loss == S_HINGE:
        return score + z * budget * t, 1.0, z * budget
    if loss == STANDARD_HINGE or t == 0 or budget == 0:
        return score, 1.0, 0.0
    s = score / t
    stays = 1 / (1 + math.exp(-_SHARPNESS * s * (s + z * budget)))
    change = s * stays * (1 - stays) * _SHARPNESS * (2 * s + z * budget)
    return score * stays, stays + change, -s * change


@_kernel
def evaluate(users: Users, form: Form, rows: Array, theta: Array, gradient: Array) -> float:
    """The regulariser plus the mean loss over `rows`. Writes its gradient to `gradient`."""
    data, indices, indptr, y, z, budget, weights = users
    loss, lam, q, movable, fit_intercept = form
    t = _dual_norm(theta, q, movable)
    value, by_t = lam * t * t, 2 * lam * t
    for j in range(len(gradient)):
        gradient[j] = 0.0
    for j in range(movable, len(theta) - 1):
        value += lam * (theta[j] * theta[j])
        gradient[j] = 2 * lam * theta[j]
    for i in rows:
        score = theta[-1]
        for k in range(indptr[i], indptr[i + 1]):
            score += data[k] * theta[indices[k]]
        moved, by_score, moved_by_t = _moved_score(loss, score, t, z[i], budget[i])
        if y[i] * moved < 1:
            share = weights[i] / len(rows)
            value += share * (1 - y[i] * moved)
            by_t -= share * y[i] * moved_by_t
            pull = share * y[i] * by_score
            gradient[-1] -= pull * fit_intercept
            for k in range(indptr[i], indptr[i + 1]):
                gradient[indices[k]] -= pull * data[k]
    _add_norm_slope(theta, q, movable, t, by_t, gradient)
    return value


@_kernel
def adam_steps(
    users: Users, form: Form, order: Array, batch: int, rate: float, state: Array, step: int
) -> int:
    """One Adam step for each batch of `order`. `state` stacks θ, its moments and its gradient."""
    theta, mean, square, gradient = state[0], state[1], state[2], state[3]
    decay_1, decay_2 = _BETA_1 ** float(step), _BETA_2 ** float(step)
    for first in range(0, len(order), batch):
        evaluate(users, form, order[first : first + batch], theta, gradient)
        step += 1
        # The floor keeps the decays from going subnormal, which is slow and changes nothing.
        decay_1, decay_2 = max(decay_1 * _BETA_1, 1e-30), max(decay_2 * _BETA_2, 1e-30)
        length, unbias = rate / (1 - decay_1), 1 / (1 - decay_2)
        for j in range(len(theta)):
            mean[j] += (1 - _BETA_1) * (gradient[j] - mean[j])
            square[j] += (1 - _BETA_2) * (gradient[j] * gradient[j] - square[j])
            theta[j] -= length * mean[j] / (math.sqrt(square[j] * unbias) + _EPSILON)
    return step


@_kernel
def adam_epochs(
    users: Users,
    form: Form,
    everyone: Array,
    orders: Array,
    batch: int,
    rate: float,
    state: Array,
    step: int,
    trace: Array,
) -> int:
    """An epoch for each row of `orders`. Writes the s-hinge objective after each to `trace`."""
    target = (S_HINGE, form[1], form[2], form[3], form[4])
    for epoch in range(len(orders)):
        step = adam_steps(users, form, orders[epoch], batch, rate, state, step)
        trace[epoch] = evaluate(users, target, everyone, state[0], state[3])
    return step
