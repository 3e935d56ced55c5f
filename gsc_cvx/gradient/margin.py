"""Adam and the subgradient method on the soft-margin problem."""

import math
from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from gsc_cvx.control.limits import Control
from gsc_cvx.control.stopping import Stop
from gsc_cvx.gradient import kernels
from gsc_cvx.gradient.training import Step, Training, run_steps
from gsc_cvx.jit.background import Family, wait_for
from gsc_cvx.problem import SoftMarginProblem, StandardForm, standard_form
from gsc_cvx.problem.losses import LOSSES
from gsc_cvx.problem.projection import nearest_feasible
from gsc_cvx.problem.validation import Array, Matrix

RESPONSES = {
    "adam": kernels.EXACT,
    "naive-hinge": kernels.SMOOTH,
    "standard-hinge": kernels.UNMOVED,
}

_WORK_PER_CALL = 10**7  # operations between two looks at the clock


class MarginObjective:
    """A soft-margin problem as a function of θ, the plain weights and the intercept."""

    def __init__(self, form: StandardForm, response: int = kernels.EXACT) -> None:
        self.form, self.response, rows = form, response, len(form.labels)
        self.everyone = np.arange(rows)
        box_shifts = np.empty((rows, 0)) if form.box_shifts is None else form.box_shifts
        self.arrays = kernels.Objective(
            X=_csr(form.geometry.plain_features(form.X)),
            labels=np.array(form.labels),
            shifts=np.array(form.shifts),
            box_shifts=np.ascontiguousarray(box_shifts),
            weights=form.weights * rows,
            loss=LOSSES.index(form.loss),
            level=form.loss.level,
            lam=form.lam,
            q=form.geometry.q,
            movable=len(form.geometry.movable),
            has_intercept=form.has_intercept,
            penalty=_stack_terms(form, constraints=False),
            constraints=_stack_terms(form, constraints=True),
        )
        self.multipliers = np.empty(len(self.arrays.constraints.levels))

    def __call__(self, theta: Array) -> tuple[float, Array]:
        """The value and a subgradient."""
        gradient = np.empty(len(theta))
        value = kernels.evaluate(self.arrays, self.response, self.everyone, theta, gradient)
        return value, gradient

    def projected(self, theta: Array) -> Array:
        """θ, moved in place to the nearest point that meets the constraints."""
        if len(self.multipliers):
            kernels.project(self.arrays.constraints, np.ones(len(theta)), self.multipliers, theta)
        return theta

    def adam(self, theta: Array, batch: int, learning_rate: float) -> kernels.Adam:
        """Adam's state at the start. Its steps change θ in place."""
        vectors = np.zeros((4, len(theta)))
        return kernels.Adam(self.response, batch, learning_rate, theta, self.multipliers, *vectors)

    def start(self, control: Control, rng: np.random.Generator) -> Array:
        """The caller's model, or one drawn uniformly from ±1/√d, made feasible."""
        form, model = self.form, control.settings.start
        if model is None:
            theta = rng.uniform(-1, 1, form.features + 1) / math.sqrt(form.features)
            model = form.geometry.user_coef(theta[:-1]), theta[-1] if form.has_intercept else 0.0
        coef, intercept = nearest_feasible(form.constraints, *model, form.has_intercept)
        return np.append(form.geometry.plain_coef(coef), intercept)

    def model(self, theta: Array) -> tuple[Array, float]:
        """θ as coef and intercept, with what rounding left of a violation removed."""
        form, coef = self.form, self.form.geometry.user_coef(theta[:-1])
        return nearest_feasible(form.constraints, coef, theta[-1], form.has_intercept)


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
    objective = MarginObjective(form, RESPONSES[method])
    rng = np.random.default_rng(control.settings.seed)
    rows, batch = len(form.labels), min(batch_size, len(form.labels))
    theta = objective.start(control, rng)
    state = objective.adam(theta, batch, learning_rate)
    rows_per_call = _rows_per_call(objective, batch)

    def run_epochs(orders: Array, step: int) -> tuple[int, Array]:
        trace = np.empty(len(orders))
        step = kernels.adam_epochs(objective.arrays, state, orders, objective.everyone, step, trace)
        return step, trace

    def steps() -> Iterator[Step]:
        yield theta, run_epochs(np.empty((1, 0), int), 0)[1]
        step, group = 0, max(1, rows_per_call // rows)
        for done in range(0, epochs, group):
            orders = np.tile(objective.everyone, (min(group, epochs - done), 1))
            rng.permuted(orders, axis=1, out=orders)
            while orders.shape[1] > rows_per_call:
                part, orders = orders[0, :rows_per_call], orders[:, rows_per_call:]
                step = kernels.adam_steps(objective.arrays, state, part, step)
                yield theta, ()
            step, trace = run_epochs(orders, step)
            yield theta, trace

    return _train(steps(), theta, objective, control)


def subgradient(
    form: StandardForm, control: Control, *, learning_rate: float = 0.5, epochs: int = 2000
) -> Training:
    """Projected subgradient steps of length learning_rate/√k. The best iterate is kept."""
    objective = MarginObjective(form)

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

    start = objective.start(control, np.random.default_rng(control.settings.seed))
    return _train(steps(start), start, objective, control)


def compile_kernels() -> None:
    """Run each once, the innermost first."""
    objective = MarginObjective(standard_form(SoftMarginProblem([[0], [1]], [-1, 1], 1)))
    arrays, rows, vector = objective.arrays, objective.everyone, np.zeros(2)
    state = objective.adam(vector, 1, 0.0)
    objective(vector)
    kernels.project(arrays.constraints, vector, objective.multipliers, vector)
    kernels.adam_steps(arrays, state, rows, 0)
    kernels.adam_epochs(arrays, state, rows[None], rows, 0, np.empty(1))


def _train(
    steps: Iterator[Step], start: Array, objective: MarginObjective, control: Control
) -> Training:
    try:
        wait_for(Family.GRADIENT, control)
    except Stop as stop:
        return Training(*objective.model(start), np.empty(0), stop.status)
    return run_steps(steps, objective.model, control)


def _rows_per_call(objective: MarginObjective, batch: int) -> int:
    """The whole batches that fit between two looks at the clock."""
    arrays, (users, columns) = objective.arrays, objective.form.X.shape
    terms = len(arrays.penalty.matrix.data) + 10 * len(arrays.constraints.matrix.data)
    row_work = len(arrays.X.data) / users + 2 * arrays.box_shifts.shape[1] + 10
    return batch * math.ceil(_WORK_PER_CALL / (row_work * batch + 4 * (columns + terms)))


def _csr(matrix: Matrix) -> kernels.Csr:
    """With the same types for all data, so that the kernels compile once."""
    matrix = sp.csr_array(matrix)
    data = np.require(matrix.data, float, ["C", "W"])
    return kernels.Csr(data, matrix.indices.astype(np.uint32), matrix.indptr.astype(np.uint64))


def _stack_terms(form: StandardForm, *, constraints: bool) -> kernels.Terms:
    """The rows of the constraints, or else those of the penalty, in θ's coordinates."""
    chosen = [terms for terms in form.terms if (terms.weight == math.inf) == constraints]
    if not chosen:
        none = np.empty(0)
        return kernels.Terms(_csr(np.empty((0, 0))), none, none, none, np.empty(0, int))
    matrix, d = sp.vstack([terms.matrix for terms in chosen], format="csr"), form.features
    counts = [len(terms.levels) for terms in chosen]
    return kernels.Terms(
        _csr(sp.hstack([form.geometry.plain_features(matrix[:, :d]), matrix[:, [d]]])),
        shifts=matrix[:, [d + 1]].toarray().ravel(),
        levels=np.concatenate([terms.levels for terms in chosen]),
        weights=np.repeat([terms.weight for terms in chosen], counts),
        losses=np.repeat([LOSSES.index(terms.loss) for terms in chosen], counts),
    )
