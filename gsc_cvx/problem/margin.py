"""The strategic SVM, hard and soft."""

from dataclasses import replace
from typing import Any

import numpy as np

from gsc_cvx.data.centred import CentredRows
from gsc_cvx.data.chunked_rows import ChunkedRows, read_rows
from gsc_cvx.data.partitions import is_chunked
from gsc_cvx.errors import InvalidInput
from gsc_cvx.models.readers import checked_model
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.box_cost import Box, BoxCost, fit_any_cost
from gsc_cvx.problem.budgets import Budgets, as_budget, scenarios
from gsc_cvx.problem.constraints import Constraints, Polyhedron, fit_constraints
from gsc_cvx.problem.cost import Geometry, NormCost
from gsc_cvx.problem.feasibility import feasible_model
from gsc_cvx.problem.form import StandardForm, folds_ridge
from gsc_cvx.problem.immutable import ImmutableProblem
from gsc_cvx.problem.labels import SIGNS, Classes, as_signs, two_classes
from gsc_cvx.problem.losses import HINGE, loss_named
from gsc_cvx.problem.names import require_same_rows
from gsc_cvx.problem.penalty import Penalty, penalty_terms
from gsc_cvx.problem.validation import Array, Matrix


class MarginProblem(ImmutableProblem):
    """What the hard and soft problems share: users, their wishes and how far they can move."""

    X: Matrix
    y: Array
    z: Array
    classes: Classes = SIGNS  # the caller's labels for −1 and +1
    budget: Array | Budgets
    cost: NormCost | BoxCost
    constraints: Constraints | None = None
    fit_intercept: bool
    feature_names: tuple[str, ...] | None
    _geometry: Geometry
    _box: Box | None
    _polyhedron: Polyhedron

    def __init__(
        self,
        X: Any,
        y: Any,
        z: Any,
        *,
        budget: Any = 2.0,
        cost: NormCost | BoxCost | None = None,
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
        if constraints is not None:
            is_hard = isinstance(self, HardMarginProblem)
            feasible_model(self._polyhedron, self.fit_intercept, is_hard)

    def _derive(self) -> None:
        columns = self.X.shape[1], self.feature_names
        geometry, box = fit_any_cost(self.cost, *columns)
        if isinstance(self.X, ChunkedRows) and (box or (self.X.fits_memory and self._may_search())):
            self._set(X=self.X.fetched("a BoxCost"))
        self._set(_geometry=geometry, _box=box)
        self._set(_polyhedron=fit_constraints(self.constraints, *columns))

    def _may_search(self) -> bool:
        """False for the users whose relaxation is always exact: adversaries, and plain gaming."""
        is_uniform = not isinstance(self.budget, Budgets) and np.ptp(self.z * self.budget) == 0
        return bool((self.z == self.y).any()) and not (is_uniform and self.fit_intercept)

    def objective(self, coef: Any, intercept: Any = 0.0) -> float:
        """A classifier's s-margin, whatever its scale, or its penalised mean loss.

        The constraints play no part in it.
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
        cost: A `NormCost` or a `BoxCost`; Euclidean distance by default.
        fit_intercept: Whether b is free or zero.
        sample_weight: The weights of the mean; only their ratios matter.
        loss: `"hinge"`, `"squared_hinge"` or `"logistic"`.
        penalty: A `Penalty` to add. With a ridge, lasso or norm in it, `lam` may be 0.
        constraints: `Constraints` on the weights and the intercept.
    """

    lam: float
    sample_weight: Array
    loss: str = "hinge"
    penalty: Penalty = Penalty()

    def __init__(
        self,
        X: Any,
        y: Any,
        z: Any,
        *,
        lam: float = 0.01,
        budget: Any = 2.0,
        cost: NormCost | BoxCost | None = None,
        fit_intercept: bool = True,
        sample_weight: Any = None,
        loss: str = "hinge",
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
        geometry = self._geometry
        if penalty.norm and (self._box or not geometry.is_plain or geometry.p != 2):
            raise InvalidInput(
                "the penalty norm needs the plain Euclidean cost: p = 2, with no scale, metric or "
                "immutable columns"
            )
        self._set(sample_weight=weights, loss=loss_named(loss).name, penalty=penalty)
        self._set(lam=_as_lam(lam, penalty))


def standard_form(problem: MarginProblem) -> StandardForm:
    """The problem as rows, on its data as that stands now."""
    soft = problem if isinstance(problem, SoftMarginProblem) else None
    geometry, penalty = problem._geometry, soft.penalty if soft else Penalty()
    folded = penalty.ridge * folds_ridge(geometry)
    unfolded = replace(penalty, ridge=0.0) if folded else penalty
    features = problem.X.shape[1]
    terms = list(penalty_terms(unfolded, features, problem.fit_intercept))
    if problem.constraints is not None:
        rules = problem._polyhedron.terms(problem.fit_intercept)
        terms += [rules] * bool(len(rules.levels))
    # Centring would round the rows that involve the intercept.
    may_shift = problem.fit_intercept and not any(features in one.matrix.indices for one in terms)
    counted = soft.sample_weight > 0 if soft else None
    return StandardForm(
        X=problem.X,
        centred=CentredRows(problem.X, may_shift=may_shift, counted=counted),
        **_user_rows(problem, problem.budget),
        loss=loss_named(soft.loss) if soft else HINGE,
        lam=soft.lam + folded if soft else 0.0,
        penalty=penalty,
        constraints=problem._polyhedron,
        terms=tuple(terms),
        geometry=geometry,
        has_intercept=problem.fit_intercept,
        is_hard=soft is None,
        feature_names=problem.feature_names,
        classes=problem.classes,
    )


def at_lam(form: StandardForm, lam: Any) -> StandardForm:
    """A soft problem's form with another λ."""
    folded = form.penalty.ridge * folds_ridge(form.geometry)
    return replace(form, lam=_as_lam(lam, form.penalty) + folded)


def at_budget(problem: MarginProblem, form: StandardForm, budget: Any) -> StandardForm:
    """A problem's form with another budget."""
    return replace(form, **_user_rows(problem, as_budget(budget, len(problem.y))))


def box_of(problem: MarginProblem) -> Box | None:
    """A problem's `BoxCost`, fitted to its columns."""
    return problem._box


def constraints_of(problem: MarginProblem) -> Polyhedron:
    """A problem's constraints, fitted to its columns."""
    return problem._polyhedron


def _user_rows(problem: MarginProblem, budget: Array | Budgets) -> dict[str, Any]:
    """The fields of the form that have an entry for each user and budget."""
    agreement, box = problem.y * problem.z, problem._box
    mixture = scenarios(budget, agreement, worst=not isinstance(problem, SoftMarginProblem))
    shares, budgets = zip(*mixture, strict=True)
    if isinstance(problem, SoftMarginProblem):
        weights = np.outer(shares, problem.sample_weight / problem.sample_weight.sum()).ravel()
    else:
        weights = np.broadcast_to(np.inf, len(problem.y))
    can_move, box_shifts = len(problem._geometry.movable) > 0, None
    if box and can_move:
        box.require_fits(len(weights))
        box_shifts = np.vstack([_box_shifts(problem, *box.room(problem.X, one)) for one in budgets])
    return {
        "labels": np.tile(problem.y, len(shares)) if len(shares) > 1 else problem.y,
        "shifts": check.read_only((agreement * np.array(budgets)).ravel() * (can_move and not box)),
        "box_shifts": box_shifts,
        "weights": check.read_only(weights),
    }


def _box_shifts(problem: MarginProblem, up: Array, down: Array) -> Array:
    """A user who wants +1 raises the features of positive weight, and lowers the others."""
    wants_positive = problem.z[:, None] > 0
    rooms = np.where(wants_positive, np.hstack([up, down]), np.hstack([down, up]))
    return (problem.y * problem.z)[:, None] * rooms


def _as_lam(lam: Any, penalty: Penalty) -> float:
    if penalty.ridge or penalty.lasso or penalty.norm:
        return check.as_nonnegative("lam", lam)
    return check.as_positive("lam", lam)
