"""Adam, the subgradient method and repeated gradient descent on the soft-margin problem."""

import math
from collections.abc import Iterator

import numpy as np

from gsc_cvx.control.limits import Control
from gsc_cvx.control.stopping import Stop
from gsc_cvx.data.matrix import Matrix, in_memory
from gsc_cvx.data.validation import Array
from gsc_cvx.gradient import kernels
from gsc_cvx.gradient.objective import MarginObjective, objective_of
from gsc_cvx.gradient.training import Step, Training, run_steps
from gsc_cvx.jit.background import Family, wait_for
from gsc_cvx.problem import SoftMarginProblem, StandardForm, standard_form
from gsc_cvx.responses.deployed import rows_after

RESPONSES = {
    "adam": kernels.EXACT,
    "naive-hinge": kernels.SMOOTH,
    "standard-hinge": kernels.UNMOVED,
}
_SETTLED = 1e-12  # a step this much shorter than θ ends repeated gradient descent
_DIVERGED = 1e30  # and so does a θ this large, before anything overflows
_LEAST_SHARE = 1e-3  # so that a budget that was easy for long can still come back


def adam(
    form: StandardForm,
    method: str,
    control: Control,
    *,
    learning_rate: float = 0.05,
    epochs: int = 200,
    batch_size: int = 16,
) -> Training:
    """Adam with the paper's settings. As in the paper, the model is the last iterate."""
    objective = objective_of(form, RESPONSES[method])
    rng = np.random.default_rng(control.settings.seed)
    rows, batch = len(form.labels), min(batch_size, len(form.labels))
    theta = _start(objective, control, rng)
    state = _adam_state(objective, theta, batch, learning_rate)
    rows_per_call = objective.rows_per_call(batch)

    def steps() -> Iterator[Step]:
        yield theta, (objective(theta, kernels.EXACT)[0],)
        step, group = 0, 1 if form.is_worst else max(1, rows_per_call // rows)
        shares = np.full(form.repeats, 1 / form.repeats)
        for done in range(0, epochs, group):
            if form.is_worst:
                orders = _draw_rows(shares, rows, rng)
            else:
                orders = np.tile(objective.everyone, (min(group, epochs - done), 1))
                rng.permuted(orders, axis=1, out=orders)
            while orders.shape[1] > rows_per_call:
                part, orders = orders[0, :rows_per_call], orders[:, rows_per_call:]
                step = objective.adam_steps(state, part, step)
                yield theta, ()
            step, trace = objective.adam_epochs(state, orders, step)
            if form.is_worst:
                shares = _towards_worst(shares, objective.budget_losses(theta))
            yield theta, trace

    return _train(steps(), theta, objective, control)


def subgradient(
    form: StandardForm, control: Control, *, learning_rate: float = 0.5, epochs: int = 2000
) -> Training:
    """Projected subgradient steps of length learning_rate/√k. The best iterate is kept."""
    objective = objective_of(form)

    def steps(theta: Array) -> Iterator[Step]:
        value, gradient = objective(theta)
        best, least = theta, value
        yield best, (value,)
        for k in range(1, epochs + 1):
            if not (length := math.sqrt(gradient.dot(gradient))):
                return
            theta = objective.projected(theta - learning_rate / math.sqrt(k) * gradient / length)
            value, gradient = objective(theta)
            if value < least:
                best, least = theta, value
            yield best, (value,)

    start = _start(objective, control, np.random.default_rng(control.settings.seed))
    return _train(steps(start), start, objective, control)


def repeated_gradient(
    form: StandardForm, control: Control, *, learning_rate: float | None = None, epochs: int = 2000
) -> Training:
    """Deploy, let users respond, and take one step on their data as if it would stay put.

    It looks for a stable model, not for the best one. By default a step is the gradient divided
    by a bound on the curvature.
    """
    objective, loss = objective_of(form), form.loss

    def steps(theta: Array) -> Iterator[Step]:
        yield theta, (objective(theta)[0],)
        for _ in range(epochs):
            seen = rows_after(form.problem, form.cost.user_coef(theta[:-1]), theta[-1])
            features = form.cost.plain_features(seen.X)
            residuals = loss.level - seen.y * (features @ theta[:-1] + theta[-1])
            by_score = -seen.y * seen.sample_weight * loss.slope(residuals)
            gradient = objective.penalties(theta)[1]
            gradient += np.append(by_score @ features, by_score.sum() * form.has_intercept)
            rate = learning_rate or 1 / _largest_curvature(form, features, seen.sample_weight)
            last, theta = theta, objective.projected(theta - rate * gradient)
            if not np.abs(theta).max() < _DIVERGED:
                return
            yield theta, (objective(theta)[0],)
            if np.linalg.norm(theta - last) <= _SETTLED * np.linalg.norm(theta):
                return

    start = _start(objective, control, np.random.default_rng(control.settings.seed))
    return _train(steps(start), start, objective, control)


def compile_kernels() -> None:
    """Run each once, the innermost first."""
    objective = objective_of(standard_form(SoftMarginProblem([[0], [1]], [-1, 1], 1)))
    constraints, rows, vector = objective.arrays.constraints, objective.everyone, np.zeros(2)
    state = _adam_state(objective, vector, 1, 0.0)
    objective(vector)
    kernels.project(constraints, vector, objective.multipliers, vector)
    kernels.adam_step(constraints, state, 0.5, 0.5)
    objective.adam_steps(state, rows, 0)
    objective.adam_epochs(state, rows[None], 0)


def _start(objective: MarginObjective, control: Control, rng: np.random.Generator) -> Array:
    """The caller's model, or one drawn uniformly from ±1/√d, made feasible."""
    form, model = objective.form, control.settings.start
    if model is None:
        theta = rng.uniform(-1, 1, form.features + 1) / math.sqrt(form.features)
        model = form.cost.user_coef(theta[:-1]), theta[-1] if form.has_intercept else 0.0
    return objective.point(*model)


def _adam_state(objective: MarginObjective, theta: Array, batch: int, rate: float) -> kernels.Adam:
    """Adam's state at the start. Its steps change θ in place."""
    vectors = np.zeros((4, len(theta)))
    return kernels.Adam(objective.response, batch, rate, theta, objective.multipliers, *vectors)


def _draw_rows(shares: Array, rows: int, rng: np.random.Generator) -> Array:
    """One epoch's rows, in which each user comes once per budget, with one drawn by `shares`."""
    users = rows // len(shares)
    return (rng.permutation(rows) % users + users * rng.choice(len(shares), rows, p=shares))[None]


def _towards_worst(shares: Array, values: Array) -> Array:
    """Multiplicative weights: the budgets under which the model does worst come more often."""
    shares = np.maximum(shares * np.exp(values / (values.max() or 1) - 1), _LEAST_SHARE)
    return shares / shares.sum()


def _largest_curvature(form: StandardForm, features: Matrix, weights: Array) -> float:
    """A bound on the Hessian's largest eigenvalue on fixed data. The hinge's ψ″ counts as 1."""
    of_loss = form.loss.curvature(np.linspace(-4, 4, 81)).max() or 1.0
    spread = weights @ (in_memory(features) ** 2).sum(axis=1) + form.has_intercept
    ridge = form.penalty.ridge * np.sum(form.cost.factor**2, initial=1.0)
    return float(of_loss * spread + 2 * (form.lam + ridge + form.penalty.intercept_ridge))


def _train(
    steps: Iterator[Step], start: Array, objective: MarginObjective, control: Control
) -> Training:
    try:
        wait_for(Family.GRADIENT, control)
    except Stop as stop:
        return Training(*objective.model(start), np.empty(0), stop.status)
    return run_steps(steps, objective.model, control)
