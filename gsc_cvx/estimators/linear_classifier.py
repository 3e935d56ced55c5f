"""What the two linear classifiers share: their problem, their weights, and users' responses."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from gsc_cvx.data import validation as check
from gsc_cvx.data.matrix import Matrix
from gsc_cvx.data.validation import Array, require_same_rows
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.solve import make_control, solve_quietly
from gsc_cvx.estimators.classifier_base import StrategicClassifier
from gsc_cvx.estimators.linear import LinearEstimator
from gsc_cvx.evaluation.linear_sample import LinearSample
from gsc_cvx.evaluation.samples import can_move
from gsc_cvx.evaluation.warnings import sample_warnings
from gsc_cvx.problem import Constraints, SoftMarginProblem, standard_form
from gsc_cvx.problem.rows import Rows
from gsc_cvx.responses import Response
from gsc_cvx.responses.preferences import respond_to
from gsc_cvx.responses.scene import Scene


class LinearClassifier(StrategicClassifier, LinearEstimator):
    """Everything but the choice of λ. The intercept never has users' moves folded into it."""

    constraints: Constraints | None = None  # also for an older pickle

    def respond(self, X: Any, z: Any = None, *, budget: Any = None) -> Response:
        """Who moves, where to and at what cost.

        The response's labels are −1 for `classes_[0]` and +1 for `classes_[1]`.

        Args:
            X: The features before users move.
            z: The label that each user wants, or one for all; by default as in the fit.
            budget: The users' budgets; by default the fit's.
        """
        require_same_rows(X=X, z=z, budget=budget)
        X = self._features(X)
        budget = self._budgets(budget, X.shape[0])
        scene = self._scene(X, (self.coef_[0], self.intercept_[0]), budget)
        return respond_to(scene, self._wishes(z, budget, X.shape[0]))

    def to_sklearn(self) -> Any:
        """The deployed rule as plain scikit-learn objects, which load without this package.

        Returns:
            A fitted `LogisticRegression` under the logistic loss, and a `LinearSVC` otherwise. If
            the decision is not at a probability of ½, a `FixedThresholdClassifier` holds it.
        """
        check_is_fitted(self)
        plain = self._plain_classifier(self.intercept_[0])
        return self._with_own_threshold(self._as_fitted(plain, coef_=self.coef_.copy()))

    def _prepare(self, X: Any, y: Any, z: Any, sample_weight: Any, budget: Any) -> Rows:
        rows = super()._prepare(X, y, z, sample_weight, budget)
        self._learn_units(rows.X, rows.sample_weight, can_move(rows.budget))
        return rows

    def _scores(self, X: Matrix) -> Array:
        return X @ self.coef_[0] + self.intercept_[0]

    def _sample(self, rows: Rows) -> LinearSample:
        return self._sample_under((self.coef_[0], self.intercept_[0]), rows)

    def _sample_under(self, model: tuple[Array, float], rows: Rows) -> LinearSample:
        return LinearSample(self._scene(rows.X, model, rows.budget), self._users(rows))

    def _scene(self, X: Matrix, model: tuple[Array, float], budget: Any) -> Scene:
        scene = Scene.read(check.NamedMatrix(X, self._names), *model, budget, self._cost)
        scene.classes = tuple(self.classes_.tolist())
        return scene

    def _soft_problem(self, rows: Rows, lam: float) -> SoftMarginProblem:
        objective = {"lam": lam, "loss": self.loss, "penalty": self.penalty}
        return self._make(SoftMarginProblem, rows, sample_weight=rows.sample_weight, **objective)

    def _make(self, kind: type, rows: Rows, **settings: Any) -> Any:
        """A hard or soft problem, with the arguments that both take."""
        y, z = self._labels(rows.y), self._labels(rows.z)
        settings |= {"budget": rows.budget, "constraints": self.constraints}
        return self._stated(kind, rows.X, y, z, **settings)

    def _fit_to(self, rows: Rows, method: str) -> tuple[Result, tuple[str, ...]]:
        """Keep the best model. Returns its result, and what is suspect about it."""
        problem = self._problem(self._weighted(rows))
        control = make_control(problem, **self._options())
        # scikit-learn expects equivalent data to give the same weights to seven digits.
        result = solve_quietly(standard_form(problem), method, control, polish=method == "auto")
        coef, intercept = self._in_own_units(result)
        self.coef_, self.intercept_ = np.array([coef]), np.array([intercept])
        self._choose_cutoff(rows)
        self.intercept_ -= self._cutoff
        self.result_ = result
        return result, sample_warnings(self._sample(self._as_judged(rows)))
