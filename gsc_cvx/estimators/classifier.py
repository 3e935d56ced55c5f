"""The strategic SVM as a scikit-learn classifier."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.model_selection import check_cv
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets

from gsc_cvx.driver.margin_path import at_lams, follow
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.solve import make_control, solve_quietly
from gsc_cvx.errors import InvalidInput
from gsc_cvx.estimators.base import ProvenEstimator, report, warn_unless_routed
from gsc_cvx.estimators.selection import as_grid, best_value, held_out_losses
from gsc_cvx.problem import HardMarginProblem, NormCost, SoftMarginProblem, standard_form
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.cost import fit_cost
from gsc_cvx.problem.labels import as_signs
from gsc_cvx.problem.names import require_same_rows
from gsc_cvx.problem.validation import Array, Matrix
from gsc_cvx.responses import Response, respond
from gsc_cvx.responses.preferences import respond_to
from gsc_cvx.responses.scene import Scene

_Z_PER_Y = {"gaming": None, "adversarial": -1, "aligned": 1}
_ROUTED = {"z": True, "budget": True}


class _StrategicClassifier(ClassifierMixin, ProvenEstimator):
    """Everything but the choice of λ. The intercept never has users' moves folded into it."""

    __metadata_request__fit: ClassVar = _ROUTED
    __metadata_request__predict: ClassVar = _ROUTED
    __metadata_request__decision_function: ClassVar = _ROUTED
    __metadata_request__score: ClassVar = _ROUTED

    users: str
    budget: float
    fit_intercept: bool
    threads: int | None
    _given_to_fit: tuple[str, ...] = ()  # of z and budget; older pickles do not say

    def predict(self, X: Any, z: Any = None, *, budget: Any = None) -> Array:
        """The labels that users at the **unmoved** features X get once they have responded.

        `z` and `budget` default to the fit's, where that had one value for all rows.
        """
        return self._labels(self.respond(X, z, budget=budget).label_after)

    def predict_reported(self, X: Any) -> Array:
        """The labels of **reported** features, which move no further: the deployed rule."""
        return self._labels(self.decision_function_reported(X))

    def decision_function(self, X: Any, z: Any = None, *, budget: Any = None) -> Array:
        """w·x + b + zρ‖w‖ for **unmoved** features: positive if they end up with `classes_[1]`."""
        require_same_rows(X=X, z=z, budget=budget)
        X = self._features(X)
        reach = fit_cost(self._cost, X.shape[1], None).dual_norm(self.coef_[0])
        shift = self._wishes(z, X.shape[0]) * self._budgets(budget, X.shape[0]) * reach
        return X @ self.coef_[0] + self.intercept_[0] + shift

    def decision_function_reported(self, X: Any) -> Array:
        """w·x + b for **reported** features."""
        return self._features(X) @ self.coef_[0] + self.intercept_[0]

    def respond(self, X: Any, z: Any = None, *, budget: Any = None) -> Response:
        """Who moves from the **unmoved** features X, where to and at what cost.

        The response's labels are −1 for `classes_[0]` and +1 for `classes_[1]`.
        """
        require_same_rows(X=X, z=z, budget=budget)
        X = self._features(X)
        z, budget = self._wishes(z, X.shape[0]), self._budgets(budget, X.shape[0])
        return respond_to(Scene.read(X, self, 0.0, budget, self._cost), z)

    def score(
        self, X: Any, y: Any, z: Any = None, *, sample_weight: Any = None, budget: Any = None
    ) -> float:
        """The strategic accuracy: that of `predict`, on **unmoved** features."""
        require_same_rows(X=X, y=y, z=z, sample_weight=sample_weight)
        if z is None and getattr(self, "_z_per_y", None):
            z = self._labels(self._z_per_y * self._signs("y", y, len(y)))
        labels = self.predict(X, z, budget=budget)
        for name, value in ("z", z), ("budget", budget):
            if value is None and name in self._given_to_fit:
                warn_unless_routed(name)
        return float(accuracy_score(y, labels, sample_weight=sample_weight))

    def make_problem(
        self, X: Any, y: Any, z: Any = None, *, sample_weight: Any = None, budget: Any = None
    ) -> HardMarginProblem | SoftMarginProblem:
        """The fitted model's problem on the arguments of `fit`, for `verify` and `certify`."""
        require_same_rows(X=X, y=y, z=z, sample_weight=sample_weight, budget=budget)
        X = self._features(X)
        return self._problem(X, *self._rows(X.shape[0], y, z, sample_weight, budget))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _prepare(
        self, X: Any, y: Any, z: Any, sample_weight: Any, budget: Any
    ) -> tuple[Matrix, Array, Array, Array, Array]:
        """Learn the labels, and which of z and the budget later calls may leave out."""
        require_same_rows(X=X, y=y, z=z, sample_weight=sample_weight, budget=budget)
        X, y = self._start_fit(X, y)
        if not isinstance(self.users, str) or self.users not in _Z_PER_Y:
            raise InvalidInput(f"users must be one of {', '.join(_Z_PER_Y)}, not {self.users!r}")
        if np.ndim(self.budget):
            raise InvalidInput("budget must be one number; pass one per row as fit(..., budget=)")
        self.classes_ = _two_classes(y)
        self._given_to_fit = ("z",) * (z is not None) + ("budget",) * (budget is not None)
        self._z_per_y = _Z_PER_Y[self.users] if z is None else None
        if z is None:
            self._common_z = None if self._z_per_y else self.classes_[1]
        else:
            self._common_z = None if np.ndim(z) else z
        budget = self.budget if budget is None else budget
        self._common_budget = None if np.ndim(budget) else budget
        return X, *self._rows(X.shape[0], y, z, sample_weight, budget)

    def _rows(
        self, rows: int, y: Any, z: Any, sample_weight: Any, budget: Any
    ) -> tuple[Array, Array, Array, Array]:
        y = self._signs("y", y, rows)
        z = self._z_per_y * y if z is None and self._z_per_y else self._wishes(z, rows)
        return y, z, check.as_weights(sample_weight, rows), self._budgets(budget, rows)

    def _problem(
        self, X: Matrix, y: Array, z: Array, weights: Array, budget: Array
    ) -> HardMarginProblem | SoftMarginProblem:
        raise NotImplementedError

    def _soft_problem(
        self, X: Matrix, y: Array, z: Array, weights: Array, budget: Array, *, lam: float
    ) -> SoftMarginProblem:
        shared: dict[str, Any] = {"cost": self._cost, "fit_intercept": self.fit_intercept}
        return SoftMarginProblem(X, y, z, lam=lam, budget=budget, sample_weight=weights, **shared)

    def _options(self) -> dict[str, Any]:
        return super()._options() | {"threads": self.threads}

    def _fit_to(self, problem: HardMarginProblem | SoftMarginProblem, method: str) -> Result:
        control = make_control(problem, **self._options())
        # scikit-learn expects equivalent data to give the same weights to seven digits.
        result = solve_quietly(standard_form(problem), method, control, polish=method == "auto")
        self.coef_, self.intercept_ = np.array([result.coef]), np.array([result.intercept])
        self.result_ = result
        return result

    def _wishes(self, z: Any, rows: int) -> Array:
        if z is None and self._z_per_y:
            raise InvalidInput(
                f"what {self.users} users want depends on their true labels, so this call needs "
                "z. Use score (scoring=None in a search), which works z out from y; for features "
                "that have already moved, use predict_reported."
            )
        if z is None and self._common_z is None:
            raise self._missing("z")
        return self._signs("z", self._common_z if z is None else z, rows)

    def _budgets(self, budget: Any, rows: int) -> Array:
        if budget is None and self._common_budget is None:
            raise self._missing("budget")
        return check.as_budgets(self._common_budget if budget is None else budget, rows)

    def _signs(self, name: str, labels: Any, rows: int) -> Array:
        return as_signs(name, labels, rows, tuple(self.classes_.tolist()))

    def _labels(self, scores: Array) -> Array:
        return self.classes_[(scores >= 0).astype(np.intp)]


class StrategicSVC(_StrategicClassifier):
    """A linear classifier for users who move their features, fitted to a proven optimum.

    `fit`, `predict`, `decision_function`, `respond` and `score` take **unmoved** features and
    allow for users' moves. `predict_reported` and `decision_function_reported` take features as
    users **reported** them, and so do `coef_` and `intercept_`.

    Args:
        lam: λ, the weight of the regulariser. A hard margin has none.
        hard: Maximise the s-margin, in place of minimising the s-hinge.
        users: What users want where `fit` gets no z: `"gaming"` (`classes_[1]`), `"aligned"`
            (their true label) or `"adversarial"` (the other one).
        budget: The most that a user spends on moving. `fit` takes one per row.
        cost: The cost of moving, which may name a data frame's columns. Euclidean by default.
        fit_intercept: Whether b is free or zero.
        method, tol, time_limit, max_memory, threads: As in `gsc_cvx.solve`.

    Attributes:
        classes_: The two labels, sorted.
        coef_: The weights, of shape (1, features).
        intercept_: The intercept, of shape (1,).
        result_: The checked `Result`, with its status, bound and gap.
        certificate_: Its certificate.
    """

    def __init__(
        self,
        *,
        lam: float = 0.01,
        hard: bool = False,
        users: str = "gaming",
        budget: float = 2.0,
        cost: NormCost | None = None,
        fit_intercept: bool = True,
        method: str = "auto",
        tol: float = 1e-4,
        time_limit: float = 60.0,
        max_memory: float = 2.0**31,
        threads: int | None = None,
    ) -> None:
        self.lam = lam
        self.hard = hard
        self.users = users
        self.budget = budget
        self.cost = cost
        self.fit_intercept = fit_intercept
        self.method = method
        self.tol = tol
        self.time_limit = time_limit
        self.max_memory = max_memory
        self.threads = threads

    def fit(
        self, X: Any, y: Any, z: Any = None, *, sample_weight: Any = None, budget: Any = None
    ) -> Self:
        """Fit to **unmoved** features. Warns with `ConvergenceWarning` if there is no proof.

        Args:
            X: The features before users move.
            y: The true labels: any two values.
            z: The label that each user wants, in y's values, or one for all. Overrides `users`.
            sample_weight: The rows' weights. A hard margin only leaves out those of weight 0.
            budget: One budget per row, in place of the estimator's.
        """
        problem = self._problem(*self._prepare(X, y, z, sample_weight, budget))
        report(self._fit_to(problem, self.method))
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = bool(self.hard)  # where the classes overlap
        return tags

    def _problem(
        self, X: Matrix, y: Array, z: Array, weights: Array, budget: Array
    ) -> HardMarginProblem | SoftMarginProblem:
        if not self.hard:
            return self._soft_problem(X, y, z, weights, budget, lam=self.lam)
        if not weights.all():
            X, y, z, budget = (values[weights > 0] for values in (X, y, z, budget))
        return HardMarginProblem(
            X, y, z, budget=budget, cost=self._cost, fit_intercept=self.fit_intercept
        )


class StrategicSVCCV(_StrategicClassifier):
    """A soft `StrategicSVC` whose λ has the best strategic accuracy on held-out rows.

    Each fold solves one warm-started path. z and budgets reach the folds without metadata routing.

    Args:
        lams: The values of λ to try. A tie goes to the largest.
        cv: A number of stratified folds, a splitter, or pairs of training and test rows.
        users, budget, cost, fit_intercept: As in `StrategicSVC`.
        tol, time_limit, max_memory, threads: As in `gsc_cvx.solve`, for each λ of each fold.

    Attributes:
        lam_: The λ chosen. The attributes of `StrategicSVC` are those of its fit to all rows.
        lams_: The values tried, the largest first.
        scores_: The held-out accuracy: a row for each fold, and a column for each of `lams_`.
    """

    __metadata_request__fit: ClassVar = _ROUTED | {"groups": True}

    def __init__(
        self,
        *,
        lams: Any = (1.0, 0.1, 0.01, 0.001),
        cv: Any = 5,
        users: str = "gaming",
        budget: float = 2.0,
        cost: NormCost | None = None,
        fit_intercept: bool = True,
        tol: float = 1e-4,
        time_limit: float = 60.0,
        max_memory: float = 2.0**31,
        threads: int | None = None,
    ) -> None:
        self.lams = lams
        self.cv = cv
        self.users = users
        self.budget = budget
        self.cost = cost
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.time_limit = time_limit
        self.max_memory = max_memory
        self.threads = threads

    def fit(
        self,
        X: Any,
        y: Any,
        z: Any = None,
        *,
        sample_weight: Any = None,
        budget: Any = None,
        groups: Any = None,
    ) -> Self:
        """As `StrategicSVC.fit`. `groups` goes to the splitter."""
        X, y, z, weights, budget = data = self._prepare(X, y, z, sample_weight, budget)
        self.lams_ = as_grid("lams", self.lams)

        def solve_path(rows: Array) -> list[Result]:
            problem = self._soft_problem(*(values[rows] for values in data), lam=1.0)
            return follow(problem, at_lams(standard_form(problem), self.lams_), self._options())

        def mistakes(rows: Array, path: list[Result]) -> list[Array]:
            held_out, means = X[rows], {"budget": budget[rows], "cost": self._cost}
            return [
                respond(held_out, fit.coef, fit.intercept, z[rows], **means).label_after != y[rows]
                for fit in path
            ]

        splits = check_cv(self.cv, y, classifier=True).split(X, y, groups)
        losses = held_out_losses(splits, weights, solve_path, mistakes)
        self.scores_, self.lam_ = 1 - losses, best_value(self.lams_, losses)
        report(self._fit_to(self._problem(*data), "auto"))
        return self

    def _problem(
        self, X: Matrix, y: Array, z: Array, weights: Array, budget: Array
    ) -> SoftMarginProblem:
        return self._soft_problem(X, y, z, weights, budget, lam=self.lam_)


def _two_classes(y: Array) -> Array:
    """The two labels in y, sorted, or the refusals that scikit-learn expects."""
    check_classification_targets(y)
    classes = np.unique(y)
    if len(classes) > 2:
        raise InvalidInput(
            f"Only binary classification is supported, but y has {len(classes)} classes"
        )
    if len(classes) < 2:
        raise InvalidInput(f"y has one class: every row is {classes.tolist()[0]!r}; it needs two")
    return classes
