"""What the classifiers share: labels, what users want, and predictions that allow for moves."""

from typing import Any, ClassVar

import numpy as np
from scipy.special import expit
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from gsc_cvx.driver.result import Result
from gsc_cvx.driver.solve import make_control, solve_quietly
from gsc_cvx.errors import InvalidInput
from gsc_cvx.estimators.base import ProvenEstimator, class_weights, warn_unless_routed
from gsc_cvx.evaluation.sample import Sample
from gsc_cvx.evaluation.warnings import model_warnings
from gsc_cvx.problem import (
    Budgets,
    Constraints,
    HardMarginProblem,
    Penalty,
    SoftMarginProblem,
    standard_form,
)
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.budgets import as_budget
from gsc_cvx.problem.labels import as_signs
from gsc_cvx.problem.names import require_same_rows
from gsc_cvx.problem.rows import Rows
from gsc_cvx.problem.validation import Array, Matrix
from gsc_cvx.responses import Response
from gsc_cvx.responses.moves import moves_of
from gsc_cvx.responses.preferences import respond_to
from gsc_cvx.responses.response import label
from gsc_cvx.responses.scene import Scene

_Z_PER_Y = {"gaming": None, "adversarial": -1, "aligned": 1}
ROUTED = {"z": True, "budget": True}


_if_logistic = available_if(lambda model: model.loss == "logistic")


class StrategicClassifier(ClassifierMixin, ProvenEstimator):
    """Everything but the choice of λ. The intercept never has users' moves folded into it."""

    __metadata_request__fit: ClassVar = ROUTED
    __metadata_request__predict: ClassVar = ROUTED
    __metadata_request__decision_function: ClassVar = ROUTED
    __metadata_request__predict_proba: ClassVar = ROUTED
    __metadata_request__score: ClassVar = ROUTED

    users: str
    budget: Any
    fit_intercept: bool
    threads: int | None
    # Older pickles have none of these.
    loss: str = "hinge"
    penalty: Penalty | None = None
    constraints: Constraints | None = None
    class_weight: Any = None
    _given_to_fit: tuple[str, ...] = ()  # of z and budget

    def predict(self, X: Any, z: Any = None, *, budget: Any = None) -> Array:
        """The labels that users at the **unmoved** features X get once they have responded.

        `z` and `budget` default to the fit's, where that had one value for all rows. Under a
        mixture of budgets, each user gets their likelier label.
        """
        scene, z = self._users(X, z, budget)
        moved = moves_of(scene, z).moved(scene.median_budget(None))
        return self._labels(np.where(moved, z, label(scene.scores)))

    def predict_reported(self, X: Any) -> Array:
        """The labels of **reported** features, which move no further: the deployed rule."""
        return self._labels(self.decision_function_reported(X))

    def decision_function(self, X: Any, z: Any = None, *, budget: Any = None) -> Array:
        """w·x + b + zρ‖w‖ for **unmoved** features: positive if they end up with `classes_[1]`."""
        scene, z = self._users(X, z, budget)
        return scene.scores + z * moves_of(scene, z).gains(scene.median_budget(None))

    @_if_logistic
    def predict_proba(self, X: Any, z: Any = None, *, budget: Any = None) -> Array:
        """Each class's probability at **unmoved** features, from `decision_function`.

        This is the curve that the logistic loss fits.
        """
        return _probabilities(self.decision_function(X, z, budget=budget))

    @_if_logistic
    def predict_proba_reported(self, X: Any) -> Array:
        """The same curve at **reported** features. Movers stop at the boundary, and so get ½."""
        return _probabilities(self.decision_function_reported(X))

    def decision_function_reported(self, X: Any) -> Array:
        """w·x + b for **reported** features."""
        return self._features(X) @ self.coef_[0] + self.intercept_[0]

    def respond(self, X: Any, z: Any = None, *, budget: Any = None) -> Response:
        """Who moves from the **unmoved** features X, where to and at what cost.

        The response's labels are −1 for `classes_[0]` and +1 for `classes_[1]`.
        """
        return respond_to(*self._users(X, z, budget))

    def score(
        self, X: Any, y: Any, z: Any = None, *, sample_weight: Any = None, budget: Any = None
    ) -> float:
        """The strategic accuracy: that of `predict` on **unmoved** features, or its expectation."""
        require_same_rows(X=X, y=y, z=z, sample_weight=sample_weight)
        if z is None and getattr(self, "_z_per_y", None):
            z = self._labels(self._z_per_y * self._signs("y", y, len(y)))
        scene, wishes = self._users(X, z, budget)
        for name, value in ("z", z), ("budget", budget):
            if value is None and name in self._given_to_fit:
                warn_unless_routed(name)
        sample = Sample(scene, self._signs("y", y, scene.users), wishes, sample_weight)
        return float(np.average(1 - sample.errors, weights=sample.weights))

    def make_problem(
        self, X: Any, y: Any, z: Any = None, *, sample_weight: Any = None, budget: Any = None
    ) -> HardMarginProblem | SoftMarginProblem:
        """The fitted model's problem on the arguments of `fit`, for `verify` and `certify`."""
        require_same_rows(X=X, y=y, z=z, sample_weight=sample_weight, budget=budget)
        return self._problem(self._rows(self._features(X), y, z, sample_weight, budget))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _prepare(self, X: Any, y: Any, z: Any, sample_weight: Any, budget: Any) -> Rows:
        """Learn the labels, and which of z and the budget later calls may leave out."""
        require_same_rows(X=X, y=y, z=z, sample_weight=sample_weight, budget=budget)
        X, y = self._start_fit(X, y)
        if not isinstance(self.users, str) or self.users not in _Z_PER_Y:
            raise InvalidInput(f"users must be one of {', '.join(_Z_PER_Y)}, not {self.users!r}")
        if np.ndim(self.budget):
            raise InvalidInput(
                "budget must be one number or Budgets; pass one per row as fit(..., budget=)"
            )
        self.classes_ = _two_classes(y)
        self._given_to_fit = ("z",) * (z is not None) + ("budget",) * (budget is not None)
        self._z_per_y = _Z_PER_Y[self.users] if z is None else None
        if z is None:
            self._common_z = None if self._z_per_y else self.classes_[1]
        else:
            self._common_z = None if np.ndim(z) else z
        budget = self.budget if budget is None else budget
        self._common_budget = None if np.ndim(budget) else budget
        return self._rows(X, y, z, sample_weight, budget)

    def _rows(self, X: Matrix, y: Any, z: Any, sample_weight: Any, budget: Any) -> Rows:
        """The arguments of a fit, with the classes' weights applied."""
        rows = X.shape[0]
        y, weights = self._signs("y", y, rows), check.as_weights(sample_weight, rows)
        z = self._z_per_y * y if z is None and self._z_per_y else self._wishes(z, rows)
        if self.class_weight is not None:
            weights = weights * class_weights(self, y, weights)
        return Rows(X, y, z, weights, self._budgets(budget, rows))

    def _users(self, X: Any, z: Any, budget: Any) -> tuple[Scene, Array]:
        """Users at the unmoved features X, and the signs that they want."""
        require_same_rows(X=X, z=z, budget=budget)
        X = self._features(X)
        z, budget = self._wishes(z, X.shape[0]), self._budgets(budget, X.shape[0])
        return self._scene(X, self, budget), z

    def _scene(self, X: Matrix, model: Any, budget: Any) -> Scene:
        return Scene.read(check.NamedMatrix(X, self._names), model, 0.0, budget, self._cost)

    def _problem(self, rows: Rows) -> HardMarginProblem | SoftMarginProblem:
        raise NotImplementedError

    def _soft_problem(self, rows: Rows, lam: float) -> SoftMarginProblem:
        objective = {"lam": lam, "loss": self.loss, "penalty": self.penalty}
        return self._make(SoftMarginProblem, rows, sample_weight=rows.sample_weight, **objective)

    def _make(self, kind: type, rows: Rows, **settings: Any) -> Any:
        """A hard or soft problem, with the arguments that both take."""
        X, y, z = check.NamedMatrix(rows.X, self._names), self._labels(rows.y), self._labels(rows.z)
        settings |= {"fit_intercept": self.fit_intercept, "constraints": self.constraints}
        return kind(X, y, z, budget=rows.budget, cost=self._cost, **settings)

    def _options(self) -> dict[str, Any]:
        return super()._options() | {"threads": self.threads}

    def _fit_to(self, rows: Rows, method: str) -> tuple[Result, tuple[str, ...]]:
        """Keep the best model. Returns its result, and what is suspect about it."""
        problem = self._problem(rows)
        control = make_control(problem, **self._options())
        # scikit-learn expects equivalent data to give the same weights to seven digits.
        result = solve_quietly(standard_form(problem), method, control, polish=method == "auto")
        self.coef_, self.intercept_ = np.array([result.coef]), np.array([result.intercept])
        self.result_ = result
        return result, model_warnings(problem, result)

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

    def _budgets(self, budget: Any, rows: int) -> Array | Budgets:
        if budget is None and self._common_budget is None:
            raise self._missing("budget")
        return as_budget(self._common_budget if budget is None else budget, rows)

    def _signs(self, name: str, labels: Any, rows: int) -> Array:
        return as_signs(name, labels, rows, tuple(self.classes_.tolist()))

    def _labels(self, scores: Array) -> Array:
        return self.classes_[(scores >= 0).astype(np.intp)]


def _probabilities(scores: Array) -> Array:
    return expit(np.column_stack([-scores, scores]))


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
