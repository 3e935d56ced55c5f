"""The strategic scorecard as a scikit-learn classifier."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.model_selection import check_cv
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.scorecard_selection import cross_validate_lam
from gsc_cvx.driver.solve import make_control, solve_quietly
from gsc_cvx.errors import InvalidInput
from gsc_cvx.estimators.base import report
from gsc_cvx.estimators.classifier_base import ROUTED, StrategicClassifier
from gsc_cvx.estimators.plain_card import plain_pipeline
from gsc_cvx.evaluation.cutoff import Cutoff
from gsc_cvx.evaluation.sample import Sample
from gsc_cvx.evaluation.samples import can_move, card_sample
from gsc_cvx.evaluation.warnings import standing_warnings
from gsc_cvx.models.table import Table
from gsc_cvx.problem import BoxCost, Budgets, Penalty, Scorecard, ScorecardProblem, prepare
from gsc_cvx.problem.rows import Rows
from gsc_cvx.problem.scorecard.binning import DEFAULT_BINS


class StrategicScorecard(StrategicClassifier):
    """A scorecard for users who change their answers, fitted to a proven optimum.

    It takes raw columns: numbers, text and empty cells. `fit` and `score` take users' columns
    before they move, and allow for their moves. `predict(X)` is the deployed rule.

    Args:
        lam: λ, the weight of the regulariser, which smooths each column's shape. Of several
            values, the one with the least loss on held-out users is chosen, with a warning if
            that is the least or the greatest.
        cv: For several values of λ: a number of stratified folds, a splitter, or pairs of
            training and test rows.
        wants, users, budget, class_weight, cutoff: As in `StrategicSVC`.
        cost: A `BoxCost`, in the columns' own units. It is needed unless the budget is 0.
        bins, directions, special, loss, penalty: As in `ScorecardProblem`.
        tol, max_memory, threads: As in `gsc_cvx.solve`.
        time_limit: Seconds for the whole fit, any folds included.

    Attributes:
        classes_: The two labels, sorted.
        scorecard_: The deployed `Scorecard`, whose intercept is the proven one less `cutoff_`.
        result_: The checked `Result`, with its status, bound and gap.
        certificate_: Its certificate.
        lam_: The λ of the fit.
        lams_: The values tried, the largest first.
        losses_: The held-out loss: a row for each fold, and a column for each of `lams_`. It has
            no rows if there was only one value.
    """

    __metadata_request__fit: ClassVar = ROUTED | {"groups": True}

    def __init__(
        self,
        *,
        lam: Any = 1e-3,
        cv: Any = 5,
        wants: Any = None,
        users: str = "gaming",
        budget: float | Budgets | None = None,
        cost: BoxCost | None = None,
        bins: Any = DEFAULT_BINS,
        directions: Mapping[Any, Any] | None = None,
        special: Any = None,
        loss: str = "logistic",
        penalty: Penalty | None = None,
        class_weight: Any = None,
        cutoff: Cutoff | float | None = None,
        tol: float = 1e-4,
        time_limit: float = 300.0,
        max_memory: float = 2.0**31,
        threads: int | None = None,
    ) -> None:
        self.lam = lam
        self.cv = cv
        self.wants = wants
        self.users = users
        self.budget = budget
        self.cost = cost
        self.bins = bins
        self.directions = directions
        self.special = special
        self.loss = loss
        self.penalty = penalty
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
        """Fit for users who will respond. Warns with `ConvergenceWarning` if there is no proof.

        Args:
            X: The raw columns before users move.
            y: The true labels: any two values.
            z: The label that each user wants, in y's values, or one for all. It replaces
                `wants` and `users`.
            sample_weight: The rows' weights.
            budget: One budget per row, in place of the estimator's.
            groups: The rows' groups, for a splitter that needs them.
        """
        rows = self._prepare(X, y, z, sample_weight, budget)
        if self.cost is None and can_move(rows.budget):
            raise InvalidInput(
                "StrategicScorecard needs cost, users' room in each column, such as "
                'BoxCost(up={"income": 500}, switch={"purpose": 1})'
            )
        self._cost = BoxCost() if self.cost is None else self.cost
        problem, result = self._solve(self._weighted(rows), groups)
        self.scorecard_ = card = problem.scorecard(result)
        self._choose_cutoff(rows)
        self.scorecard_ = replace(
            card, intercept=card.intercept - self._cutoff, log_odds_shift=self._log_odds_at_cutoff()
        )
        self.result_ = result
        report(result, standing_warnings(self._scores(rows.X), self._users(self._as_judged(rows))))
        return self

    def reasons(self, X: Any, top: int = 4) -> list[list[str]]:
        """For each row, the columns in which it lost most against the best bin, worst first.

        Args:
            X: The raw columns, as users report them.
            top: The most reasons for one row.
        """
        X = self._features(X)
        return self.scorecard_.reasons(X, top)

    def to_sklearn(self) -> Any:
        """The deployed rule as a fitted pipeline of plain scikit-learn and NumPy objects.

        It loads without this package. Its text must be as the card lists it: unlike the card, it
        strips no spaces.
        """
        check_is_fitted(self)
        last = self._plain_classifier(self.scorecard_.intercept)
        return self._with_own_threshold(plain_pipeline(self.scorecard_, last))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def _validated(self, X: Any, *y: Any, **checks: Any) -> Any:
        """A frame keeps its columns' types, which scikit-learn's array of it would lose."""
        X = X.to_pandas() if hasattr(X, "to_pandas") else X
        if not check.is_pandas(X):
            X = np.array(X, dtype=object) if isinstance(X, list) else X
            return validate_data(self, X, *y, dtype=None, ensure_all_finite=False, **checks)
        validate_data(self, X, *y, skip_check_array=True, **checks)
        return (X, column_or_1d(y[0], warn=True)) if y else X

    def _solve(self, rows: Rows, groups: Any) -> tuple[ScorecardProblem, Result]:
        self.lams_ = np.unique(np.atleast_1d(check.as_floats("lam", self.lam)))[::-1]
        if not len(self.lams_):
            raise InvalidInput("lam must be a number, or a sequence of at least one")
        self.lam_, self.losses_ = float(self.lams_[0]), np.empty((0, len(self.lams_)))
        problem = self._problem(rows)
        if len(self.lams_) == 1:
            control = make_control(problem, **self._options())
            return problem, solve_quietly(prepare(problem), "auto", control)
        folds = list(check_cv(self.cv, rows.y, classifier=True).split(rows.X, rows.y, groups))
        chosen = cross_validate_lam(problem, self.lams_, folds=folds, **self._options())
        self.lam_, self.losses_ = chosen.lam, chosen.losses
        return chosen.problem, chosen.result

    def _problem(self, rows: Rows) -> ScorecardProblem:
        return ScorecardProblem(
            rows.X,
            self._labels(rows.y),
            self._labels(rows.z),
            budget=rows.budget,
            cost=self._cost,
            bins=self.bins,
            directions=self.directions,
            special=self.special,
            lam=self.lam_,
            loss=self.loss,
            penalty=self.penalty,
            sample_weight=rows.sample_weight,
        )

    def _scores(self, X: Any) -> Array:
        return self.scorecard_.decision_function(X)

    def _sample(self, rows: Rows) -> Sample:
        card: Scorecard = self.scorecard_
        table = Table(Table.read(rows.X).cells, self._names)
        return card_sample(card, table, self._cost, self._users(rows), rows.budget)
