"""Adam and the subgradient method on the soft-margin problem."""

import math
from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from gsc_cvx.control.limits import Control
from gsc_cvx.control.stopping import Stop
from gsc_cvx.gradient import kernels
from gsc_cvx.gradient.training import Step, Training, follow
from gsc_cvx.jit.background import Family, wait_for
from gsc_cvx.problem import SoftMarginProblem, StandardForm, standard_form
from gsc_cvx.problem.validation import Array

ADAM_LOSSES = {
    "adam": kernels.S_HINGE,
    "naive-hinge": kernels.NAIVE_HINGE,
    "standard-hinge": kernels.STANDARD_HINGE,
}

_WORK_PER_CALL = 10**7  # operations between two looks at the clock


class HingeObjective:
    """A soft-margin problem as a function of θ, the plain weights and the intercept."""

    def __init__(self, form: StandardForm, loss: int = kernels.S_HINGE) -> None:
        self.form, geometry = form, form.geometry
        X = sp.csr_array(geometry.plain_features(form.X))
        self.everyone = np.arange(X.shape[0])
        moves = form.labels * form.shifts
        columns = (form.labels, np.sign(moves), np.abs(moves), form.weights * X.shape[0])
        y, z, budget, weights = (np.array(column) for column in columns)
        matrix = (
            np.require(X.data, None, ["C", "W"]),
            X.indices.astype(np.uint32),
            X.indptr.astype(int),
        )
        self.users: kernels.Users = (*matrix, y, z, budget, weights)
        self.terms = (loss, form.lam, geometry.q, len(geometry.movable), form.has_intercept)

    def __call__(self, theta: Array) -> tuple[float, Array]:
        """The value and a subgradient."""
        gradient = np.empty(len(theta))
        return kernels.evaluate(self.users, self.terms, self.everyone, theta, gradient), gradient

    def start(self, control: Control, rng: np.random.Generator) -> Array:
        """The caller's model, or one drawn uniformly from ±1/√d."""
        if control.settings.start is not None:
            coef, intercept = control.settings.start
            return np.append(self.form.geometry.plain_coef(coef), intercept)
        columns = self.form.features
        theta = rng.uniform(-1, 1, columns + 1) / math.sqrt(columns)
        return theta if self.form.has_intercept else np.append(theta[:-1], 0.0)

    def model(self, theta: Array) -> tuple[Array, float]:
        """θ as coef and intercept."""
        return self.form.geometry.user_coef(theta[:-1]), float(theta[-1])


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
    objective = HingeObjective(form, ADAM_LOSSES[method])
    rng = np.random.default_rng(control.settings.seed)
    state = np.zeros((4, form.features + 1))
    state[0] = objective.start(control, rng)
    rows, batch = len(form.labels), min(batch_size, len(form.labels))
    rows_per_call = _rows_per_call(objective, batch)
    arguments = objective.users, objective.terms

    def run_epochs(orders: Array, step: int) -> tuple[int, Array]:
        trace = np.empty(len(orders))
        schedule = objective.everyone, orders, batch, learning_rate
        return kernels.adam_epochs(*arguments, *schedule, state, step, trace), trace

    def steps() -> Iterator[Step]:
        yield state[0], run_epochs(np.empty((1, 0), int), 0)[1]
        step, group = 0, max(1, rows_per_call // rows)
        for done in range(0, epochs, group):
            orders = np.tile(objective.everyone, (min(group, epochs - done), 1))
            rng.permuted(orders, axis=1, out=orders)
            while orders.shape[1] > rows_per_call:
                part, orders = orders[0, :rows_per_call], orders[:, rows_per_call:]
                step = kernels.adam_steps(*arguments, part, batch, learning_rate, state, step)
                yield state[0], ()
            step, trace = run_epochs(orders, step)
            yield state[0], trace

    return _train(steps(), state[0], objective, control)


def subgradient(
    form: StandardForm,
    control: Control,
    *,
    learning_rate: float = 0.5,
    epochs: int = 2000,
) -> Training:
    """Steps of length learning_rate/√k against the full subgradient. The best iterate is kept."""
    objective = HingeObjective(form)

    def steps(theta: Array) -> Iterator[Step]:
        value, gradient = objective(theta)
        best, least = theta, value
        yield best, (value,)
        for k in range(1, epochs + 1):
            if not gradient.any():
                return
            theta = theta - learning_rate / math.sqrt(k) * gradient / np.linalg.norm(gradient)
            value, gradient = objective(theta)
            if value < least:
                best, least = theta, value
            yield best, (value,)

    start = objective.start(control, np.random.default_rng(control.settings.seed))
    return _train(steps(start), start, objective, control)


def compile_kernels() -> None:
    """Run each once, the innermost first."""
    objective = HingeObjective(standard_form(SoftMarginProblem([[0], [1]], [-1, 1], 1)))
    state, rows, shared = np.zeros((4, 2)), objective.everyone, (objective.users, objective.terms)
    objective(state[0])
    kernels.adam_steps(*shared, rows, 1, 0.0, state, 0)
    kernels.adam_epochs(*shared, rows, rows[None], 1, 0.0, state, 0, np.empty(1))


def _train(
    steps: Iterator[Step], start: Array, objective: HingeObjective, control: Control
) -> Training:
    try:
        wait_for(Family.GRADIENT, control)
    except Stop as stop:
        return Training(*objective.model(start), np.empty(0), stop.status)
    return follow(steps, objective.model, control)


def _rows_per_call(objective: HingeObjective, batch: int) -> int:
    """The whole batches that fit between two looks at the clock."""
    (rows, columns), nonzeros = objective.form.X.shape, len(objective.users[0])
    row_work = (nonzeros + 4 * (columns + 1) * math.ceil(rows / batch)) / rows + 10
    return batch * math.ceil(_WORK_PER_CALL / (row_work * batch))
