"""What the linear estimators share: features that are numbers, perhaps standardised."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from gsc_cvx.data import validation as check
from gsc_cvx.data.matrix import Matrix
from gsc_cvx.data.validation import Array
from gsc_cvx.driver.result import Result
from gsc_cvx.estimators.base import ProvenEstimator
from gsc_cvx.models.source import Source
from gsc_cvx.models.table import Table
from gsc_cvx.models.units import Rescaling, require_units


class LinearEstimator(ProvenEstimator):
    """`coef_` and `intercept_` are always for X as the caller gives it."""

    fit_intercept: bool
    # Older pickles have neither of these.
    standardize: bool = False
    _rescaling: Rescaling | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _validated(self, X: Any, *y: Any, **checks: Any) -> Any:
        found = validate_data(self, X, *y, accept_sparse="csr", dtype=float, **checks)
        if not sp.issparse(features := found[0] if y else found):
            check.require_whole_numbers_fit("X", X, features)
        return found

    def _learn_units(self, X: Matrix, weights: Any, anyone_moves: bool) -> None:
        """Find the columns' means and standard deviations, if they are to be standardised."""
        self._rescaling = None
        if not self.standardize:
            return
        if anyone_moves:
            require_units(self.cost, "standardize=True")
        centres = self.fit_intercept and not sp.issparse(X)
        scaler = StandardScaler(with_mean=centres)
        scaler.fit(X, sample_weight=np.array(check.as_weights(weights, X.shape[0])))
        self._rescaling = Rescaling(scaler.mean_ * centres, scaler.scale_)

    def _stated(self, kind: type, X: Matrix, *arguments: Any, **settings: Any) -> Any:
        """A problem of this kind on the rows X, standardised along with its cost and rules."""
        by, names = self._rescaling, self._names
        settings = {"cost": self._cost, "fit_intercept": self.fit_intercept} | settings
        if by is None:
            return kind(check.NamedMatrix(X, names), *arguments, **settings)
        if settings["cost"] is not None:
            settings["cost"] = by.cost(settings["cost"], names)
        if "constraints" in settings:
            settings["constraints"] = by.constraints(settings["constraints"], names)
        problem = kind(check.NamedMatrix(by.rows(X), names), *arguments, **settings)
        return Source(Table(X, names), by).attached_to(problem)

    def _in_own_units(self, result: Result) -> tuple[Array, float]:
        """A result's weights and intercept, for X as the caller gives it."""
        if self._rescaling is None:
            return result.coef.copy(), result.intercept
        return self._rescaling.inverse().weights(result.coef, result.intercept)

    def _as_fitted(self, plain: Any, **attributes: Any) -> Any:
        """A scikit-learn estimator, with these fitted attributes and this one's columns."""
        for name in "n_features_in_", "feature_names_in_":
            if hasattr(self, name):
                attributes[name] = getattr(self, name)
        vars(plain).update(attributes)
        return plain
