"""What the classifiers share: labels, what users want, the cut-off, and predictions."""

from typing import Any, ClassVar

import numpy as np
from scipy.special import expit
from sklearn.base import ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.svm import LinearSVC
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array, require_same_rows
from gsc_cvx.errors import InvalidInput
from gsc_cvx.estimators.base import (
    ProvenEstimator,
    class_weights,
    require_nothing_dropped,
    require_search_scored,
)
from gsc_cvx.evaluation.calibration import class_weight_shift
from gsc_cvx.evaluation.cutoff import as_cutoff
from gsc_cvx.evaluation.sample import Sample, Users, approval_sign
from gsc_cvx.evaluation.samples import can_move
from gsc_cvx.problem import Budgets, Penalty
from gsc_cvx.problem.budgets import as_budget, median_budget, scenarios
from gsc_cvx.problem.labels import as_signs
from gsc_cvx.problem.rows import Rows

_Z_PER_Y = {"gaming": None, "adversarial": -1, "aligned": 1}
ROUTED = {"z": True, "budget": True}

_if_logistic = available_if(lambda model: getattr(model.loss, "name", model.loss) == "logistic")


class StrategicClassifier(ClassifierMixin, ProvenEstimator):
    """Everything but the form of the score, which subclasses fit and compute."""

    __metadata_request__fit: ClassVar = ROUTED
    __metadata_request__predict: ClassVar = ROUTED
    __metadata_request__decision_function: ClassVar = ROUTED
    __metadata_request__predict_proba: ClassVar = ROUTED
    __metadata_request__score: ClassVar = ROUTED

    users: str
    wants: Any
    budget: Any
    threads: int | None
    # Older pickles have none of these.
    loss: Any = "hinge"
    penalty: Penalty | None = None
    class_weight: Any = None
    cutoff: Any = None
    _cutoff: float = 0.0
    _weights_shift: float = 0.0  # what the classes' weights added to the log-odds
    _given_to_fit: tuple[str, ...] = ()  # of z and budget

    def predict(self, X: Any, z: Any = None, *, budget: Any = None) -> Array:
        """The label of each row: the deployed rule. With z, the label once users have responded.

        Args:
            X: The features as users report them. With z, their features before they move.
            z: The label that each user wants, or one for all.
            budget: With z, the users' budgets; by default the fit's. Under a mixture, each user
                gets their likelier label.
        """
        return self._labels(self.decision_function(X, z, budget=budget))

    def decision_function(self, X: Any, z: Any = None, *, budget: Any = None) -> Array:
        """The score of each row, less the cut-off. From 0 up it means `classes_[1]`.

        Args:
            X: The features as users report them. With z, their features before they move.
            z: The label that each user wants, or one for all. The score is then the furthest
                that the user can push it towards that label.
            budget: With z, the users' budgets; by default the fit's.
        """
        require_same_rows(X=X, z=z, budget=budget)
        X = self._features(X)
        if z is None:
            if budget is not None:
                raise InvalidInput("nobody moves without z, so budget has no effect; give z too")
            return self._scores(X)
        rows = X.shape[0]
        z, budget = self._signs("z", z, rows), self._budgets(budget, rows)
        if isinstance(budget, Budgets) and (budget.is_range or budget.is_worst):
            raise InvalidInput(
                "the worst budget depends on each user's true label, which this call does not "
                "take; give it a budget, or use score"
            )
        sample = self._sample(Rows(X, z, z, None, budget))
        return sample.reach(median_budget(scenarios(budget, z)))

    @_if_logistic
    def predict_proba(self, X: Any, z: Any = None, *, budget: Any = None) -> Array:
        """Each class's probability, from the curve that the logistic loss fits.

        It is corrected for `class_weight`, and does not depend on the cut-off.

        Args:
            X: The features as users report them. With z, their features before they move.
            z: The label that each user wants, or one for all, as in `decision_function`.
            budget: With z, the users' budgets; by default the fit's.
        """
        log_odds = self.decision_function(X, z, budget=budget) + self._log_odds_at_cutoff()
        return expit(np.column_stack([-log_odds, log_odds]))

    def score(
        self, X: Any, y: Any, z: Any = None, *, sample_weight: Any = None, budget: Any = None
    ) -> float:
        """The accuracy once users have responded, or its expectation under a mixture of budgets.

        Args:
            X: The features before users move.
            y: The true labels.
            z: The label that each user wants, or one for all; by default as in the fit.
            sample_weight: The rows' weights.
            budget: The users' budgets; by default the fit's.
        """
        require_same_rows(X=X, y=y, z=z, sample_weight=sample_weight, budget=budget)
        require_nothing_dropped()
        rows = self._rows(self._features(X), y, z, sample_weight, budget)
        return self._sample(rows).accuracy()

    def make_problem(
        self, X: Any, y: Any, z: Any = None, *, sample_weight: Any = None, budget: Any = None
    ) -> Any:
        """The problem that the fit solved, for `verify` and `certify`.

        Args:
            X: The features that `fit` got.
            y: The true labels that it got.
            z: What users want, if it got that for each row.
            sample_weight: The rows' weights that it got.
            budget: The budgets, if it got one for each row.
        """
        require_same_rows(X=X, y=y, z=z, sample_weight=sample_weight, budget=budget)
        rows = self._rows(self._features(X), y, z, sample_weight, budget)
        return self._problem(self._weighted(rows))

    def assumptions(self) -> dict[str, Any]:
        """The `budget`, `cost` and `z` of the fit, which `evaluate` and `scorer` fall back on.

        One that differed by row is None. `z_per_y` is +1 for aligned users, who want their true
        label, and −1 for adversaries.
        """
        check_is_fitted(self)
        wishes = {"z": self._common_z, "z_per_y": self._z_per_y}
        return {"budget": self._common_budget, "cost": self._cost, **wishes}

    @property
    def cutoff_(self) -> float:
        """The score of the proven model from which the label is `classes_[1]`."""
        check_is_fitted(self)
        return self._cutoff

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A classifier from before `wants` existed keeps the wish that it was fitted for."""
        took_default = "z" not in state.get("_given_to_fit", ())
        super().__setstate__({"wants": state.get("_common_z") if took_default else None} | state)

    def _scores(self, X: Any) -> Array:
        """The deployed scores of validated features."""
        raise NotImplementedError

    def _sample(self, rows: Rows) -> Sample:
        """Some users in front of the deployed rule."""
        raise NotImplementedError

    def _problem(self, rows: Rows) -> Any:
        raise NotImplementedError

    def _prepare(self, X: Any, y: Any, z: Any, sample_weight: Any, budget: Any) -> Rows:
        """Learn the labels, and which of z and the budget later calls may leave out."""
        require_same_rows(X=X, y=y, z=z, sample_weight=sample_weight, budget=budget)
        X, y = self._start_fit(X, y)
        if not isinstance(self.users, str) or self.users not in _Z_PER_Y:
            raise InvalidInput(f"users must be one of {', '.join(_Z_PER_Y)}, not {self.users!r}")
        if _differs_by_row(self.budget):
            raise InvalidInput(
                "budget must be one number or Budgets; pass one per row as fit(..., budget=)"
            )
        self.classes_, self._cutoff = _two_classes(y), 0.0
        arguments = {"z": z, "budget": budget}
        self._given_to_fit = tuple(name for name, value in arguments.items() if value is not None)
        budget = self.budget if budget is None else budget
        self._require_users(z, budget)
        self._z_per_y = _Z_PER_Y[self.users] if z is None else None
        wish = self.wants if z is None else z
        self._common_z = None if np.ndim(wish) else wish
        self._common_budget = None if _differs_by_row(budget) else budget
        require_search_scored(self, z=bool(np.ndim(wish)), budget=_differs_by_row(budget))
        return self._rows(X, y, z, sample_weight, budget)

    def _require_users(self, z: Any, budget: Any) -> None:
        """Refuse to guess how far users move, or what they want. One error names both."""
        low, high = map(repr, self.classes_.tolist())
        if self.wants is not None:
            if self.users != "gaming":
                raise InvalidInput(f"wants is for gaming users; leave it out for {self.users} ones")
            if np.ndim(self.wants) or self.wants not in self.classes_.tolist():
                raise InvalidInput(f"wants must be the label {low} or {high}, not {self.wants!r}")
        missing = []
        if budget is None:
            missing.append("budget, the most that a user spends on moving (0 if nobody moves)")
        has_wish = z is not None or self.wants is not None or self.users != "gaming"
        if not has_wish and (budget is None or can_move(budget)):
            missing.append(f"wants, the label that users want: {low} or {high} (or give z to fit)")
        if missing:
            raise InvalidInput(f"{type(self).__name__} needs {', and '.join(missing)}")

    def _rows(self, X: Any, y: Any, z: Any, sample_weight: Any, budget: Any) -> Rows:
        """A call's arguments as signs and arrays, with the fit's in place of those left out."""
        rows = X.shape[0]
        y, budget = self._signs("y", y, rows), self._budgets(budget, rows)
        z = self._z_per_y * y if z is None and self._z_per_y else self._wishes(z, budget, rows)
        return Rows(X, y, z, check.as_weights(sample_weight, rows), budget)

    def _weighted(self, rows: Rows) -> Rows:
        """The rows with the classes' weights applied."""
        if self.class_weight is None:
            return rows
        weights = rows.sample_weight * class_weights(self, rows.y, rows.sample_weight)
        return Rows(rows.X, rows.y, rows.z, weights, rows.budget)

    def _users(self, rows: Rows) -> Users:
        weights = check.as_weights(rows.sample_weight, len(rows.y))
        return Users(rows.y, rows.z, weights, tuple(self.classes_.tolist()), approval_sign(rows.z))

    def _choose_cutoff(self, rows: Rows) -> None:
        """Once a score has been fitted, on rows that the classes' weights have not changed."""
        weighted = self._weighted(rows).sample_weight
        self._weights_shift = class_weight_shift(rows.y, weighted, rows.sample_weight)
        if self.cutoff is None:
            return
        rule = as_cutoff(self.cutoff)
        if rule.score is None and not self._knows_approval(rows):
            low, high = map(repr, self.classes_.tolist())
            raise InvalidInput(
                f"the cutoff needs to know which label is approval: give wants={low} or {high}"
            )
        self._cutoff = rule.choose(self._sample(rows))

    def _as_judged(self, rows: Rows) -> Rows:
        """The rows, weighted as the caller weighs errors: by their costs, or else by class."""
        if self.cutoff is None or not (rule := as_cutoff(self.cutoff)).error_costs:
            return self._weighted(rows)
        weights = rows.sample_weight * rule.costs_of_errors(self._users(rows))
        return Rows(rows.X, rows.y, rows.z, weights, rows.budget)

    def _knows_approval(self, rows: Rows) -> bool:
        is_stated = self._common_z is not None or "z" in self._given_to_fit
        return is_stated and not np.ptp(rows.z)

    def _log_odds_at_cutoff(self) -> float:
        return self._cutoff - self._weights_shift

    def _plain_classifier(self, intercept: float) -> Any:
        """A linear classifier of scikit-learn that has this intercept, and no weights yet.

        A logistic one scores the log-odds, and so may need `_with_own_threshold`.
        """
        plain = LogisticRegression() if hasattr(self, "predict_proba") else LinearSVC()
        offset = self._plain_threshold()
        # A score of 0 means the second label here and the first in scikit-learn.
        intercept = intercept + offset if offset else np.nextafter(intercept, np.inf)
        plain.intercept_ = np.array([intercept])
        plain.classes_ = self.classes_.copy()
        return plain

    def _with_own_threshold(self, plain: Any) -> Any:
        """A model that ends in the `_plain_classifier`, made to decide as this one does."""
        if not (at := self._plain_threshold()):
            return plain
        return FixedThresholdClassifier(plain, threshold=at, response_method="decision_function")

    def _plain_threshold(self) -> float:
        return self._log_odds_at_cutoff() if hasattr(self, "predict_proba") else 0.0

    def _options(self) -> dict[str, Any]:
        return super()._options() | {"threads": self.threads}

    def _wishes(self, z: Any, budget: Array | Budgets, rows: int) -> Array:
        z = self._common_z if z is None else z
        if z is not None:
            return self._signs("z", z, rows)
        if not can_move(budget):
            return np.ones(rows)
        if "z" in self._given_to_fit:
            raise self._missing("z")
        reason = f"what {self.users} users want depends on their true labels"
        raise InvalidInput(
            f"{reason if self._z_per_y else 'the fit had no wants'}, so this needs z"
        )

    def _budgets(self, budget: Any, rows: int) -> Array | Budgets:
        if budget is None and self._common_budget is None:
            raise self._missing("budget")
        return as_budget(self._common_budget if budget is None else budget, rows)

    def _signs(self, name: str, labels: Any, rows: int) -> Array:
        return as_signs(name, labels, rows, tuple(self.classes_.tolist()))

    def _labels(self, scores: Array) -> Array:
        return self.classes_[(scores >= 0).astype(np.intp)]


def _differs_by_row(budget: Any) -> bool:
    return budget.values.ndim > 1 if isinstance(budget, Budgets) else bool(np.ndim(budget))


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
