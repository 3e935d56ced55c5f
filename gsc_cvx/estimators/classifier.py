"""The strategic SVM as a scikit-learn classifier."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.model_selection import check_cv
from sklearn.utils import Tags

from gsc_cvx.data.validation import Array
from gsc_cvx.driver.cross_validation import as_grid, best_value, cross_validate
from gsc_cvx.driver.margin_path import along_lams
from gsc_cvx.driver.result import Result
from gsc_cvx.errors import InvalidInput
from gsc_cvx.estimators.base import report, warn_of_folds
from gsc_cvx.estimators.classifier_base import ROUTED
from gsc_cvx.estimators.linear_classifier import LinearClassifier
from gsc_cvx.evaluation.cutoff import Cutoff
from gsc_cvx.problem import (
    Budgets,
    Constraints,
    Cost,
    HardMarginProblem,
    Penalty,
    SoftMarginProblem,
)
from gsc_cvx.problem.rows import Rows


class StrategicSVC(LinearClassifier):
    """A linear classifier for users who move their features, fitted to a proven optimum.

    `fit` and `score` take users' features before they move, and allow for their moves.
    `predict(X)` is the deployed rule, for features as users report them.

    Args:
        lam: λ, the weight of the regulariser. A hard margin has none.
        hard: Maximise the s-margin, in place of minimising the s-hinge.
        wants: The label that every user wants. Gaming users need it, unless `fit` gets z or the
            budget is 0.
        users: `"gaming"` users want the label `wants`, `"aligned"` ones want their true label,
            and `"adversarial"` ones want the other.
        budget: The most that a user spends on moving, or `Budgets`. It must be given, here or to
            `fit`, which takes one per row.
        cost: What moving costs, in the units of X; Euclidean distance by default. It may name a
            data frame's columns.
        standardize: Put the penalty on the weights of standardised columns. The cost, the
            constraints and `coef_` stay in the units of X.
        fit_intercept: Whether b is free or zero.
        loss, penalty, constraints: As in `SoftMarginProblem`. A hard margin takes only the last.
        class_weight: `"balanced"`, or a mapping from labels to weights, as in scikit-learn.
        cutoff: A `Cutoff`, or a score, at which to decide in place of the proven model's own 0.
            It is chosen on the training rows, for users who respond to it.
        method, tol, time_limit, max_memory, threads: As in `gsc_cvx.solve`.

    Attributes:
        classes_: The two labels, sorted.
        coef_: The weights, of shape (1, features).
        intercept_: The deployed rule's intercept, of shape (1,): the proven one less `cutoff_`.
        result_: The checked `Result`, with its status, bound and gap.
        certificate_: Its certificate.
    """

    def __init__(
        self,
        *,
        lam: float = 0.01,
        hard: bool = False,
        wants: Any = None,
        users: str = "gaming",
        budget: float | Budgets | None = None,
        cost: Cost | None = None,
        standardize: bool = False,
        fit_intercept: bool = True,
        loss: str = "hinge",
        penalty: Penalty | None = None,
        constraints: Constraints | None = None,
        class_weight: Any = None,
        cutoff: Cutoff | float | None = None,
        method: str = "auto",
        tol: float = 1e-4,
        time_limit: float = 60.0,
        max_memory: float = 2.0**31,
        threads: int | None = None,
    ) -> None:
        self.lam = lam
        self.hard = hard
        self.wants = wants
        self.users = users
        self.budget = budget
        self.cost = cost
        self.standardize = standardize
        self.fit_intercept = fit_intercept
        self.loss = loss
        self.penalty = penalty
        self.constraints = constraints
        self.class_weight = class_weight
        self.cutoff = cutoff
        self.method = method
        self.tol = tol
        self.time_limit = time_limit
        self.max_memory = max_memory
        self.threads = threads

    def fit(
        self, X: Any, y: Any, z: Any = None, *, sample_weight: Any = None, budget: Any = None
    ) -> Self:
        """Fit for users who will respond. Warns with `ConvergenceWarning` if there is no proof.

        Args:
            X: The features before users move.
            y: The true labels: any two values.
            z: The label that each user wants, in y's values, or one for all. It replaces
                `wants` and `users`.
            sample_weight: The rows' weights. A hard margin only leaves out those of weight 0.
            budget: One budget per row, in place of the estimator's.
        """
        report(*self._fit_to(self._prepare(X, y, z, sample_weight, budget), self.method))
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = bool(self.hard)  # where the classes overlap
        return tags

    def _problem(self, rows: Rows) -> HardMarginProblem | SoftMarginProblem:
        if not self.hard:
            return self._soft_problem(rows, self.lam)
        if self.loss != "hinge" or self.penalty is not None:
            raise InvalidInput(
                "a hard margin has no loss or penalty; leave them out, or hard=False"
            )
        counted = rows if rows.sample_weight.all() else rows.take(rows.sample_weight > 0)
        return self._make(HardMarginProblem, counted)


class StrategicSVCCV(LinearClassifier):
    """A soft `StrategicSVC` whose λ has the best strategic accuracy on held-out rows.

    Each fold solves one warm-started path. z and budgets reach the folds without metadata routing.

    Args:
        lams: The values of λ to try. A tie goes to the largest.
        cv: A number of stratified folds, a splitter, or pairs of training and test rows.
        wants, users, budget, cost, standardize, fit_intercept: As in `StrategicSVC`.
        loss, penalty, constraints: As in `StrategicSVC`.
        class_weight: As in `StrategicSVC`. It weights the held-out accuracy too.
        cutoff: As in `StrategicSVC`. It is chosen after λ, on all the rows.
        tol, time_limit, max_memory, threads: As in `gsc_cvx.solve`, for each λ of each fold.

    Attributes:
        lam_: The λ chosen. The attributes of `StrategicSVC` are those of its fit to all rows.
        lams_: The values tried, the largest first.
        scores_: The held-out accuracy: a row for each fold, and a column for each of `lams_`.
    """

    __metadata_request__fit: ClassVar = ROUTED | {"groups": True}

    def __init__(
        self,
        *,
        lams: Any = (1.0, 0.1, 0.01, 0.001),
        cv: Any = 5,
        wants: Any = None,
        users: str = "gaming",
        budget: float | Budgets | None = None,
        cost: Cost | None = None,
        standardize: bool = False,
        fit_intercept: bool = True,
        loss: str = "hinge",
        penalty: Penalty | None = None,
        constraints: Constraints | None = None,
        class_weight: Any = None,
        cutoff: Cutoff | float | None = None,
        tol: float = 1e-4,
        time_limit: float = 60.0,
        max_memory: float = 2.0**31,
        threads: int | None = None,
    ) -> None:
        self.lams = lams
        self.cv = cv
        self.wants = wants
        self.users = users
        self.budget = budget
        self.cost = cost
        self.standardize = standardize
        self.fit_intercept = fit_intercept
        self.loss = loss
        self.penalty = penalty
        self.constraints = constraints
        self.class_weight = class_weight
        self.cutoff = cutoff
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
        """Choose λ, and fit to all the rows with it.

        Args:
            X: The features before users move.
            y: The true labels: any two values.
            z: The label that each user wants, in y's values, or one for all. It replaces
                `wants` and `users`.
            sample_weight: The rows' weights.
            budget: One budget per row, in place of the estimator's.
            groups: The rows' groups, for a splitter that needs them.
        """
        given = self._prepare(X, y, z, sample_weight, budget)
        data = self._weighted(given)
        self.lams_ = as_grid("lams", self.lams)

        def solve_path(rows: Array) -> list[Result]:
            problem = self._soft_problem(data.take(rows), lam=1.0)
            return along_lams(problem, self.lams_, self._options())

        def error_rates(rows: Array, path: list[Result]) -> Array:
            test = data.take(rows)
            samples = (self._sample_under(self._in_own_units(fit), test) for fit in path)
            return np.array([1 - sample.accuracy() for sample in samples])

        splits = check_cv(self.cv, data.y, classifier=True).split(data.X, data.y, groups)
        losses, unproven = cross_validate(splits, data.sample_weight, solve_path, error_rates)
        warn_of_folds(unproven)
        self.scores_, self.lam_ = 1 - losses, best_value(self.lams_, losses)
        report(*self._fit_to(given, "auto"))
        return self

    def _problem(self, rows: Rows) -> SoftMarginProblem:
        return self._soft_problem(rows, self.lam_)
