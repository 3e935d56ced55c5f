"""The strategic SVM as a scikit-learn classifier."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.model_selection import check_cv
from sklearn.utils import Tags

from gsc_cvx.driver.cross_validation import best_value, cross_validate
from gsc_cvx.driver.margin_path import along_lams
from gsc_cvx.driver.result import Result
from gsc_cvx.errors import InvalidInput
from gsc_cvx.estimators.base import as_grid, report, warn_of_folds
from gsc_cvx.estimators.classifier_base import ROUTED, StrategicClassifier
from gsc_cvx.evaluation.sample import Sample
from gsc_cvx.problem import (
    BoxCost,
    Budgets,
    Constraints,
    HardMarginProblem,
    NormCost,
    Penalty,
    SoftMarginProblem,
)
from gsc_cvx.problem.rows import Rows
from gsc_cvx.problem.validation import Array


class StrategicSVC(StrategicClassifier):
    """A linear classifier for users who move their features, fitted to a proven optimum.

    `fit`, `predict`, `decision_function`, `respond` and `score` take **unmoved** features and
    allow for users' moves. `predict_reported` and `decision_function_reported` take features as
    users **reported** them, and so do `coef_` and `intercept_`.

    Args:
        lam: λ, the weight of the regulariser. A hard margin has none.
        hard: Maximise the s-margin, in place of minimising the s-hinge.
        users: What users want where `fit` gets no z: `"gaming"` (`classes_[1]`), `"aligned"`
            (their true label) or `"adversarial"` (the other one).
        budget: The most that a user spends on moving, or `Budgets`. `fit` takes one per row.
        cost: A `NormCost` or a `BoxCost`, which may name a data frame's columns.
        fit_intercept: Whether b is free or zero.
        loss, penalty, constraints: As in `SoftMarginProblem`. A hard margin takes only the last.
        class_weight: `"balanced"`, or a mapping from labels to weights, as in scikit-learn.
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
        budget: float | Budgets = 2.0,
        cost: NormCost | BoxCost | None = None,
        fit_intercept: bool = True,
        loss: str = "hinge",
        penalty: Penalty | None = None,
        constraints: Constraints | None = None,
        class_weight: Any = None,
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
        self.loss = loss
        self.penalty = penalty
        self.constraints = constraints
        self.class_weight = class_weight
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


class StrategicSVCCV(StrategicClassifier):
    """A soft `StrategicSVC` whose λ has the best strategic accuracy on held-out rows.

    Each fold solves one warm-started path. z and budgets reach the folds without metadata routing.

    Args:
        lams: The values of λ to try. A tie goes to the largest.
        cv: A number of stratified folds, a splitter, or pairs of training and test rows.
        users, budget, cost, fit_intercept, loss, penalty, constraints: As in `StrategicSVC`.
        class_weight: Likewise. It weights the held-out accuracy too.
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
        users: str = "gaming",
        budget: float | Budgets = 2.0,
        cost: NormCost | BoxCost | None = None,
        fit_intercept: bool = True,
        loss: str = "hinge",
        penalty: Penalty | None = None,
        constraints: Constraints | None = None,
        class_weight: Any = None,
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
        self.loss = loss
        self.penalty = penalty
        self.constraints = constraints
        self.class_weight = class_weight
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
        data = self._prepare(X, y, z, sample_weight, budget)
        self.lams_ = as_grid("lams", self.lams)

        def solve_path(rows: Array) -> list[Result]:
            problem = self._soft_problem(data.take(rows), lam=1.0)
            return along_lams(problem, self.lams_, self._options())

        def error_rates(rows: Array, path: list[Result]) -> Array:
            test = data.take(rows)
            scenes = (self._scene(test.X, fit, test.budget) for fit in path)
            errors = [Sample(scene, test.y, test.z, None).errors for scene in scenes]
            return np.average(errors, axis=1, weights=test.sample_weight)

        splits = check_cv(self.cv, data.y, classifier=True).split(data.X, data.y, groups)
        losses, unproven = cross_validate(splits, data.sample_weight, solve_path, error_rates)
        warn_of_folds(unproven)
        self.scores_, self.lam_ = 1 - losses, best_value(self.lams_, losses)
        report(*self._fit_to(data, "auto"))
        return self

    def _problem(self, rows: Rows) -> SoftMarginProblem:
        return self._soft_problem(rows, self.lam_)
