"""The strategic SVM, hard and soft."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from gsc_cvx.data import validation as check
from gsc_cvx.data.centred import CentredRows
from gsc_cvx.data.chunked_rows import ChunkedRows, read_rows
from gsc_cvx.data.factored import stacked
from gsc_cvx.data.lineage import is_chunked
from gsc_cvx.data.matrix import Matrix
from gsc_cvx.data.validation import Array, require_same_rows
from gsc_cvx.errors import InvalidInput
from gsc_cvx.models.readers import checked_model
from gsc_cvx.problem.budgets import Budgets, as_budget, scenarios
from gsc_cvx.problem.constraints import Constraints, Polyhedron, fit_constraints
from gsc_cvx.problem.costs import fit_cost
from gsc_cvx.problem.costs.base import Cost, FittedCost
from gsc_cvx.problem.costs.norm import NormCost
from gsc_cvx.problem.feasibility import feasible_model
from gsc_cvx.problem.form import StandardForm
from gsc_cvx.problem.immutable import ImmutableProblem
from gsc_cvx.problem.labels import SIGNS, Classes, as_signs, two_classes
from gsc_cvx.problem.losses import HINGE, LOSSES, Loss, as_loss
from gsc_cvx.problem.penalty import Penalty, penalty_terms
from gsc_cvx.problem.rows import Rows


class MarginProblem(ImmutableProblem):
    """What the hard and soft problems share: users, their wishes and how far they can move."""

    X: Matrix
    y: Array
    z: Array
    classes: Classes = SIGNS  # the caller's labels for −1 and +1
    budget: Array | Budgets
    cost: Cost
    constraints: Constraints | None = None
    fit_intercept: bool
    feature_names: tuple[str, ...] | None
    _cost: FittedCost
    _polyhedron: Polyhedron

    def __init__(
        self,
        X: Any,
        y: Any,
        z: Any,
        *,
        budget: Any = 2.0,
        cost: Cost | None = None,
        fit_intercept: bool = True,
        constraints: Constraints | None = None,
    ) -> None:
        if is_chunked(X):
            X, (y, z, budget) = read_rows(X, y=y, z=z, budget=budget)
        require_same_rows(X=X, y=y, z=z, budget=budget)
        names = check.column_names(X)
        bare = X.matrix if isinstance(X, check.NamedMatrix) else X
        X = bare if isinstance(bare, ChunkedRows) else check.as_matrix("X", X)
        rows = X.shape[0]
        classes = two_classes("y", y)
        y = as_signs("y", y, rows, classes)
        if (y == y[0]).all():
            raise InvalidInput(f"y has one class: every row is {y[0]:+g}; it needs -1 and +1")
        self._set(
            X=X,
            y=y,
            z=as_signs("z", z, rows, classes),
            classes=classes,
            budget=as_budget(budget, rows),
            constraints=constraints,
            cost=NormCost() if cost is None else cost,
            fit_intercept=bool(fit_intercept),
            feature_names=names,
        )
        self._derive()
        is_hard = isinstance(self, HardMarginProblem)
        if is_hard:
            self._cost.require_supports(None)
        if constraints is not None:
            feasible_model(self._polyhedron, self.fit_intercept, is_hard)

    def _derive(self) -> None:
        columns = self.X.shape[1], self.feature_names
        self._set(_cost=fit_cost(self.cost, *columns))
        self._set(_polyhedron=fit_constraints(self.constraints, *columns))
        if isinstance(self.X, ChunkedRows):
            is_small_search = self.X.fits_memory and self._may_search()
            if self._cost.needs_rows_in_memory or is_small_search:
                self._set(X=self.X.fetched(f"a {type(self.cost).__name__}"))
            elif isinstance(self.budget, Budgets) and self.budget.is_worst:
                self._set(X=self.X.fetched("Budgets.worst_of"))

    def _may_search(self) -> bool:
        """False for the users whose relaxation is always exact: adversaries, and plain gaming."""
        is_uniform = not isinstance(self.budget, Budgets) and np.ptp(self.z * self.budget) == 0
        return bool((self.z == self.y).any()) and not (is_uniform and self.fit_intercept)

    def objective(self, coef: Any, intercept: Any = 0.0) -> float:
        """A classifier's s-margin, whatever its scale, or its penalised mean loss.

        The constraints play no part in it.

        Args:
            coef: The weights, or a whole model as `certify` takes it.
            intercept: The intercept, unless the model has its own.
        """
        form, (coef, intercept) = standard_form(self), checked_model(self, coef, intercept)
        if form.is_hard and not coef.any():
            raise InvalidInput("coef is zero, and a classifier with no direction has no margin")
        return form.objective(coef, intercept, form.margins(coef, intercept))

    def _model(self, coef: Any, intercept: Any) -> tuple[Array, float]:
        return check.as_model(coef, intercept, self.X.shape[1], self.fit_intercept)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.X.shape[0]} rows, {self.X.shape[1]} features>"


class HardMarginProblem(MarginProblem):
    """Maximise the s-margin minᵢ yᵢ(w·xᵢ + b + zᵢρᵢ‖w‖) / ‖w‖.

    Args:
        X: The users' features before they move: an array, a data frame or a sparse matrix.
            An array of doubles is not copied: each call reads it as it then stands. A large Dask
            array or data frame stays with its workers.
        y: The true labels: any two values. The greater becomes +1, and `classes` keeps both.
        z: The label that each user wants, in y's values, or one value for all.
        budget: ρ, the most that a user spends on moving: one number, one per row, or `Budgets`.
        cost: A `NormCost` or a `BoxCost`; Euclidean distance by default.
        fit_intercept: Whether b is free or zero.
        constraints: `Constraints` whose limits are all 0 or infinite.
    """


class SoftMarginProblem(MarginProblem):
    """Minimise λ‖w‖² plus the mean loss of the margins yᵢ(w·xᵢ + b + zᵢρᵢ‖w‖).

    Args:
        X: The users' features before they move: an array, a data frame or a sparse matrix.
            An array of doubles is not copied: each call reads it as it then stands. A large Dask
            array or data frame stays with its workers.
        y: The true labels: any two values. The greater becomes +1, and `classes` keeps both.
        z: The label that each user wants, in y's values, or one value for all.
        lam: λ, the weight of the regulariser.
        budget: ρ, the most that a user spends on moving: one number, one per row, or `Budgets`.
        cost: A `NormCost`, a `BoxCost` or a `QuadraticCost`; Euclidean distance by default.
        fit_intercept: Whether b is free or zero.
        sample_weight: The weights of the mean; only their ratios matter.
        loss: `"hinge"`, `"squared_hinge"`, `"logistic"`, or a `Loss` of your own.
        penalty: A `Penalty` to add. If it weighs every weight, `lam` may be 0.
        constraints: `Constraints` on the weights and the intercept.
    """

    lam: float
    sample_weight: Array
    loss: str | Loss = "hinge"
    penalty: Penalty = Penalty()

    def __init__(
        self,
        X: Any,
        y: Any,
        z: Any,
        *,
        lam: float = 0.01,
        budget: Any = 2.0,
        cost: Cost | None = None,
        fit_intercept: bool = True,
        sample_weight: Any = None,
        loss: str | Loss = "hinge",
        penalty: Penalty | None = None,
        constraints: Constraints | None = None,
    ) -> None:
        if is_chunked(X):
            X, vectors = read_rows(X, y=y, z=z, budget=budget, sample_weight=sample_weight)
            y, z, budget, sample_weight = vectors
        require_same_rows(X=X, y=y, sample_weight=sample_weight)
        super().__init__(
            X, y, z, budget=budget, cost=cost, fit_intercept=fit_intercept, constraints=constraints
        )
        weights = check.as_weights(sample_weight, len(self.y))
        for label in (-1, 1):
            if not (weights * (self.y == label)).any():
                raise InvalidInput(
                    f"sample_weight leaves one class: it is zero in every row where y is {label:+}"
                )
        penalty = check.require_kind("penalty", Penalty() if penalty is None else penalty, Penalty)
        self._cost.require_supports(penalty)
        loss = as_loss(loss)
        self._set(sample_weight=weights, loss=loss.name if loss in LOSSES else loss)
        self._set(penalty=penalty, lam=_as_lam(lam, penalty, self._cost))


def standard_form(problem: MarginProblem) -> StandardForm:
    """The problem as rows, on its data as that stands now."""
    soft = problem if isinstance(problem, SoftMarginProblem) else None
    cost, penalty = _solvers_cost(problem), soft.penalty if soft else Penalty()
    folded = penalty.ridge if cost.has_ridge_regulariser else 0.0
    unfolded = replace(penalty, ridge=0.0) if folded else penalty
    features = problem.X.shape[1]
    terms = list(penalty_terms(unfolded, features, problem.fit_intercept))
    if problem.constraints is not None:
        rules = problem._polyhedron.terms(problem.fit_intercept)
        if len(rules.levels):
            terms.append(rules)
    # Centring would round the rows that involve the intercept.
    may_shift = problem.fit_intercept and not any(features in one.matrix.indices for one in terms)
    counted = soft.sample_weight > 0 if soft else None
    return StandardForm(
        problem=problem,
        X=problem.X,
        centred=CentredRows(problem.X, may_shift=may_shift, counted=counted),
        **_user_rows(problem, cost),
        loss=as_loss(soft.loss) if soft else HINGE,
        lam=soft.lam + folded if soft else 0.0,
        penalty=penalty,
        constraints=problem._polyhedron,
        terms=tuple(terms),
        cost=cost,
        has_intercept=problem.fit_intercept,
        is_hard=soft is None,
        feature_names=problem.feature_names,
        classes=problem.classes,
    )


def at_lam(form: StandardForm, lam: Any) -> StandardForm:
    """A soft problem's form with another λ."""
    problem = copy.copy(form.problem)
    problem._set(lam=_as_lam(lam, form.penalty, form.cost))
    folded = form.penalty.ridge if form.cost.has_ridge_regulariser else 0.0
    return replace(form, problem=problem, lam=problem.lam + folded)


def at_budget(problem: MarginProblem, form: StandardForm, budget: Any) -> StandardForm:
    """A problem's form with another budget."""
    problem = copy.copy(form.problem)
    problem._set(budget=as_budget(budget, len(problem.y)))
    return replace(form, problem=problem, **_user_rows(problem, form.cost))


def without_moves(problem: SoftMarginProblem, rows: Rows) -> SoftMarginProblem:
    """The same objective on other rows, whose users stay where they are."""
    plain, X = copy.copy(problem), check.as_matrix("the users' moved X", rows.X)
    plain._set(X=X, y=rows.y, z=rows.z, sample_weight=rows.sample_weight)
    plain._set(budget=np.zeros(len(rows.y)), cost=problem._cost.at_rest() or problem.cost)
    plain._derive()
    return plain


def cost_of(problem: MarginProblem) -> FittedCost:
    """A problem's cost, fitted to its columns."""
    return problem._cost


def constraints_of(problem: MarginProblem) -> Polyhedron:
    """A problem's constraints, fitted to its columns."""
    return problem._polyhedron


def _solvers_cost(problem: MarginProblem) -> FittedCost:
    """All costs are alike if no column can move, so solvers meet that case under a norm only."""
    if len(problem._cost.movable):
        return problem._cost
    columns = problem.X.shape[1]
    return NormCost(immutable=range(columns)).fit(columns, None)


def _user_rows(problem: MarginProblem, cost: FittedCost) -> dict[str, Any]:
    """The fields of the form that have an entry for each user and budget."""
    y, z, budget = problem.y, problem.z, problem.budget
    is_soft = isinstance(problem, SoftMarginProblem)
    shares, budgets = zip(*scenarios(budget, y * z, worst=not is_soft), strict=True)
    if isinstance(problem, SoftMarginProblem):
        weights = np.outer(shares, problem.sample_weight / problem.sample_weight.sum()).ravel()
    else:
        weights = np.broadcast_to(np.inf, len(y))
    if not cost.factors_shifts(problem.X):
        cost.require_rows_fit(len(weights))
    if len(cost.movable):
        shifts = stacked([cost.shifts(problem.X, y, z, b) for b in budgets])
    else:
        shifts = np.zeros((len(weights), 1))
    return {
        "labels": np.tile(y, len(shares)) if len(shares) > 1 else y,
        "shift_matrix": check.read_only(shifts) if isinstance(shifts, np.ndarray) else shifts,
        "weights": check.read_only(weights),
        "is_worst": isinstance(budget, Budgets) and budget.is_worst and len(shares) > 1,
    }


def _as_lam(lam: Any, penalty: Penalty, cost: FittedCost) -> float:
    """λ may be 0 only if the penalty keeps every weight bounded."""
    bounds_all = penalty.dual_norm and not len(cost.immutable)
    if penalty.ridge or penalty.lasso or penalty.norm or bounds_all:
        return check.as_nonnegative("lam", lam)
    return check.as_positive("lam", lam)
