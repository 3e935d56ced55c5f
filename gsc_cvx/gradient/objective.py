"""A soft-margin problem as a function of θ, the plain weights and the intercept."""

import math
from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data.matrix import Matrix, Sparse
from gsc_cvx.data.validation import Array
from gsc_cvx.gradient import kernels
from gsc_cvx.problem import StandardForm
from gsc_cvx.problem.projection import nearest_feasible

_WORK_PER_CALL = 10**7  # operations between two looks at the clock
_WORK_OF_A_PYTHON_STEP = 10**5
_NO_ROWS = np.empty(0, int)


class MarginObjective:
    """Values, subgradients and Adam's steps, for any loss and cost, through their own methods.

    Args:
        form: The problem.
        response: The users' response that the loss anticipates, as `kernels` numbers them.
    """

    def __init__(self, form: StandardForm, response: int = kernels.EXACT) -> None:
        if response == kernels.SMOOTH and not form.cost.users_seek_label:
            response = kernels.EXACT  # their response is smooth as it is
        self.form, self.response, rows = form, response, len(form.labels)
        form.cost.require_rows_fit(rows)  # as the kernels need the shifts written out
        self.everyone, self._features = np.arange(rows), form.cost.plain_features(form.X)
        self.arrays = kernels.Objective(
            X=_csr(self._features),
            labels=np.array(form.labels),
            shifts=np.array(form.shift_matrix, order="C"),
            weights=form.weights * rows,
            loss=kernels.LOSSES.get(form.loss, kernels.NOT_COMPILED),
            cost=kernels.COSTS.get(type(form.cost), kernels.NOT_COMPILED),
            level=float(form.loss.level),
            lam=form.lam,
            q=float(form.cost.q),
            movable=len(form.cost.movable),
            has_intercept=form.has_intercept,
            penalty=_stack_terms(form, constraints=False),
            constraints=_stack_terms(form, constraints=True),
        )
        self.multipliers = np.empty(len(self.arrays.constraints.levels))

    def __call__(self, theta: Array, response: int | None = None) -> tuple[float, Array]:
        """The value and a subgradient, under its own response unless another is given."""
        response = self.response if response is None else response
        groups = np.split(self.everyone, self.form.repeats if self.form.is_worst else 1)
        return max((self._on(rows, theta, response) for rows in groups), key=lambda each: each[0])

    def penalties(self, theta: Array) -> tuple[float, Array]:
        """The value and a subgradient of all but the users' losses."""
        gradient = np.empty(len(theta))
        return kernels.evaluate(self.arrays, kernels.EXACT, _NO_ROWS, theta, gradient), gradient

    def budget_losses(self, theta: Array) -> Array:
        """The value if everyone has the same of the problem's budgets, for each of them."""
        groups = np.split(self.everyone, self.form.repeats)
        return np.array([self._on(rows, theta, self.response)[0] for rows in groups])

    def adam_steps(self, adam: kernels.Adam, order: Array, step: int) -> int:
        """One step for each batch of `order`. Gives the number of steps made so far."""
        for first in range(0, len(order), adam.batch):
            rows, step = order[first : first + adam.batch], step + 1
            adam.gradient[:] = self._on(rows, adam.theta, self.response)[1]
            decays = kernels.BETA_1 ** float(step), kernels.BETA_2 ** float(step)
            kernels.adam_step(self.arrays.constraints, adam, *decays)
        return step

    def adam_epochs(self, adam: kernels.Adam, orders: Array, step: int) -> tuple[int, Array]:
        """An epoch for each row of `orders`, and the problem's objective after each."""
        trace = np.empty(len(orders))
        for epoch, order in enumerate(orders):
            step = self.adam_steps(adam, order, step)
            trace[epoch] = self(adam.theta, kernels.EXACT)[0]
        return step, trace

    def rows_per_call(self, batch: int) -> int:
        """The whole batches that fit between two looks at the clock."""
        return batch * math.ceil(_WORK_PER_CALL / (self._work(batch) + _WORK_OF_A_PYTHON_STEP))

    def projected(self, theta: Array) -> Array:
        """θ, moved in place to the nearest point that meets the constraints."""
        if len(self.multipliers):
            kernels.project(self.arrays.constraints, np.ones(len(theta)), self.multipliers, theta)
        return theta

    def point(self, coef: Array, intercept: float) -> Array:
        """The θ of a model, made feasible."""
        form = self.form
        coef, intercept = nearest_feasible(form.constraints, coef, intercept, form.has_intercept)
        return np.append(form.cost.plain_coef(coef), intercept)

    def model(self, theta: Array) -> tuple[Array, float]:
        """θ as coef and intercept, with what rounding left of a violation removed."""
        form, coef = self.form, self.form.cost.user_coef(theta[:-1])
        return nearest_feasible(form.constraints, coef, theta[-1], form.has_intercept)

    def _work(self, batch: int) -> float:
        arrays, (users, columns) = self.arrays, self.form.X.shape
        terms = len(arrays.penalty.matrix.data) + 10 * len(arrays.constraints.matrix.data)
        row_work = len(arrays.X.data) / users + 2 * arrays.shifts.shape[1] + 10
        return float(row_work * batch + 4 * (columns + terms))

    def _on(self, rows: Array, theta: Array, response: int) -> tuple[float, Array]:
        """The penalties plus the mean loss over some rows, as `kernels.evaluate` has them."""
        form, v = self.form, theta[: self.arrays.movable]
        coef, features = form.cost.user_coef(theta[:-1]), self._features[rows % form.X.shape[0]]
        y, shifts, t = form.labels[rows], form.shift_matrix[rows], form.cost.dual_norm(coef)
        radii = y * (shifts @ form.cost.phi(coef)) / (t or 1)
        scores = features @ theta[:-1] + theta[-1]
        moved, by_score, by_t, by_radius = _moved_scores(response, scores, t, radii)
        residuals, shares = form.loss.level - y * moved, self.arrays.weights[rows] / len(rows)
        by_moved = -y * shares * form.loss.slope(residuals)

        value, gradient = self.penalties(theta)
        gradient[:-1] += (by_moved * by_score) @ features
        gradient[-1] += np.sum(by_moved * by_score) * form.has_intercept
        if t:
            by_gain = by_moved * by_radius * y / t
            gradient[: len(v)] += form.cost.phi_gradient(coef, by_gain @ shifts)
            factor = by_moved @ (by_t - by_radius * radii / t)
            kernels.add_norm_gradient(v, form.cost.q, t, factor, gradient)
        return value + float(shares @ form.loss.value(residuals)), gradient


class CompiledObjective(MarginObjective):
    """The same numbers, a hundred times sooner, for the losses and costs that `kernels` has."""

    def adam_steps(self, adam: kernels.Adam, order: Array, step: int) -> int:
        return kernels.adam_steps(self.arrays, adam, order, step)

    def adam_epochs(self, adam: kernels.Adam, orders: Array, step: int) -> tuple[int, Array]:
        if self.form.is_worst:
            return super().adam_epochs(adam, orders, step)
        trace = np.empty(len(orders))
        return kernels.adam_epochs(self.arrays, adam, orders, self.everyone, step, trace), trace

    def rows_per_call(self, batch: int) -> int:
        return batch * math.ceil(_WORK_PER_CALL / self._work(batch))

    def _on(self, rows: Array, theta: Array, response: int) -> tuple[float, Array]:
        gradient = np.empty(len(theta))
        return kernels.evaluate(self.arrays, response, rows, theta, gradient), gradient


def objective_of(form: StandardForm, response: int = kernels.EXACT) -> MarginObjective:
    """A problem's objective, compiled if its loss and its cost both have a kernel."""
    is_compiled = form.loss in kernels.LOSSES and type(form.cost) in kernels.COSTS
    return (CompiledObjective if is_compiled else MarginObjective)(form, response)


def _moved_scores(response: int, scores: Array, t: float, radii: Array) -> Iterator[Array]:
    """`kernels.moved_score` for each row: the scores after moving, and their three slopes."""
    pairs = zip(scores.tolist(), radii.tolist(), strict=True)
    return iter(np.transpose([kernels.moved_score(response, s, t, r) for s, r in pairs]))


def _csr(matrix: Matrix) -> kernels.Csr:
    """With the same types for all data, so that the kernels compile once."""
    rows: Sparse = sp.csr_array(matrix)
    data = np.require(rows.data, float, ["C", "W"])
    return kernels.Csr(data, rows.indices.astype(np.uint32), rows.indptr.astype(np.uint64))


def _stack_terms(form: StandardForm, *, constraints: bool) -> kernels.Terms:
    """The rows of the constraints, or else those of the penalty, in θ's coordinates."""
    chosen = [terms for terms in form.terms if (terms.weight == math.inf) == constraints]
    if not chosen:
        none = np.empty(0)
        return kernels.Terms(_csr(np.empty((0, 0))), none, none, none, np.empty(0, int))
    matrix, d = sp.vstack([terms.matrix for terms in chosen], format="csr"), form.features
    counts = [len(terms.levels) for terms in chosen]
    return kernels.Terms(
        _csr(sp.hstack([form.cost.plain_features(matrix[:, :d]), matrix[:, [d]]])),
        shifts=matrix[:, [d + 1]].toarray().ravel(),
        levels=np.concatenate([terms.levels for terms in chosen]),
        weights=np.repeat([terms.weight for terms in chosen], counts),
        losses=np.repeat([kernels.LOSSES[terms.loss] for terms in chosen], counts),
    )
