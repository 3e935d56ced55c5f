"""Any of scikit-learn's metrics, measured once users have responded to the model."""

from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer
from sklearn.utils.metadata_routing import MetadataRequest

from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.evaluation.calibration import log_odds_line
from gsc_cvx.evaluation.entry import is_regression, require_gamma
from gsc_cvx.evaluation.regression import Providers, read_regression
from gsc_cvx.evaluation.sample import Sample
from gsc_cvx.evaluation.samples import sample_of
from gsc_cvx.evaluation.setting import is_ours, setting_of
from gsc_cvx.models.pipelines import last_step
from gsc_cvx.problem.labels import as_labels, as_signs
from gsc_cvx.problem.prices import as_gamma, as_prices


def scorer(
    metric: Any, *, wants: Any = None, budget: Any = None, cost: Any = None, gamma: Any = None
) -> "Scorer":
    """A scorer for scikit-learn's searches, which measures a metric after users respond.

    This package's estimators bring the users that they were fitted for, and what is given here
    replaces those. Any other model needs them stated. A z or a budget for each row reaches the
    scorer by metadata routing.

    Args:
        metric: The name of one of scikit-learn's scorers, such as `"roc_auc"`, or a scorer from
            its `make_scorer`. Under a mixture of budgets or prices, it must take `sample_weight`.
        wants: The label that every user wants, or the prediction that every provider wants.
        budget: The most that a user spends on moving: one number, or `Budgets`.
        cost: What moving costs, in the units of the X that the search gets.
        gamma: For a regressor, the price of moving, or `Prices`.
    """
    if not (isinstance(metric, str) or callable(metric)):
        raise InvalidInput(f"metric must be a scorer or its name, not {type(metric).__name__}")
    try:
        return Scorer(get_scorer(metric), wants, budget, cost, gamma)
    except ValueError as error:
        raise InvalidInput(str(error)) from None


class Scorer:
    """What `scorer` returns. It shows the metric a stand-in that recites users' outcomes."""

    def __init__(self, metric: Any, wants: Any, budget: Any, cost: Any, gamma: Any) -> None:
        self.metric, self.wants = metric, wants
        self.budget, self.cost, self.gamma = budget, cost, gamma

    def __call__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        z: Any = None,
        budget: Any = None,
        sample_weight: Any = None,
    ) -> float:
        """The metric of a fitted model on the users at the unmoved features X."""
        z = self._wishes(estimator, y, z)
        if is_regression(estimator):
            stand_in, truth, weights = self._providers(estimator, X, y, z, sample_weight)
        else:
            budget = self.budget if budget is None else budget
            settings = {"budget": budget, "cost": self.cost, "sample_weight": sample_weight}
            sample = sample_of(estimator, X, y, z, **settings)
            stand_in = _RecitedLabels(sample, estimator, X)
            truth = as_labels(sample.outcomes.y, sample.users.classes)
            weights = sample.outcomes.weights
        if not np.ptp(weights):
            return float(self.metric(stand_in, None, truth))
        return float(self.metric(stand_in, None, truth, sample_weight=weights))

    def get_metadata_routing(self) -> MetadataRequest:
        """Ask a search for z, the budgets and the weights of the rows that are held out."""
        request = MetadataRequest(owner=type(self).__name__)
        for name in "z", "budget", "sample_weight":
            request.score.add_request(param=name, alias=True)
        return request

    def __repr__(self) -> str:
        return f"gsc_cvx.scorer({self.metric!r})"

    def _wishes(self, estimator: Any, y: Any, z: Any) -> Any:
        own = last_step(estimator).assumptions() if is_ours(estimator) else {}
        for wish in z, self.wants, own.get("z"):
            if wish is not None:
                return wish
        if own.get("z_per_y"):
            classes = tuple(estimator.classes_.tolist())
            return as_labels(own["z_per_y"] * as_signs("y", y, len(y), classes), classes)
        raise InvalidInput(
            "the scorer needs to know what users want. Give it wants, or pass z to the search "
            "after sklearn.set_config(enable_metadata_routing=True)"
        )

    def _providers(self, model: Any, X: Any, y: Any, z: Any, weights: Any) -> tuple[Any, Any, Any]:
        """The stand-in for a regressor, with the true values and the weights of its entries."""
        model, X, cost, _, gamma = setting_of(model, X, self.cost, gamma=self.gamma)
        require_gamma(gamma)
        prices = as_prices(as_gamma("gamma", gamma))
        linear, geometry = read_regression(model, X, prices.values, cost)
        rows = Providers.read(X, y, z, weights)
        found = np.concatenate(list(rows.predictions(linear, geometry, prices.values)))
        weights = np.outer(prices.shares, rows.sample_weight).ravel()
        return _RecitedValues(found), np.tile(rows.y, len(prices.values)), weights


class _RecitedLabels(ClassifierMixin, BaseEstimator):
    """A classifier that ignores its X, and gives the outcomes of a sample's users."""

    def __init__(self, sample: Sample, model: Any, X: Any) -> None:
        self.sample, self.model, self.X = sample, model, X
        self.classes_ = np.array(sample.users.classes)

    def predict(self, X: None) -> Array:
        return as_labels(self.sample.outcomes.labels, self.sample.users.classes)

    def decision_function(self, X: None) -> Array:
        return self.sample.outcomes.scores

    def predict_proba(self, X: None) -> Array:
        slope, offset = log_odds_line(self.model, self.X, self.sample.scores)
        log_odds = slope * self.sample.outcomes.scores + offset
        return expit(np.column_stack([-log_odds, log_odds]))


class _RecitedValues(RegressorMixin, BaseEstimator):
    """A regressor that ignores its X, and gives these predictions."""

    def __init__(self, predictions: Array) -> None:
        self.predictions = predictions

    def predict(self, X: None) -> Array:
        return self.predictions
