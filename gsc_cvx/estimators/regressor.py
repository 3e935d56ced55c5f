"""Stackelberg regression as a scikit-learn regressor."""

import time
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse.linalg import LinearOperator, lsqr
from sklearn.base import RegressorMixin
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import check_cv
from sklearn.utils.validation import check_is_fitted

from gsc_cvx.control.attempt import Attempt
from gsc_cvx.control.stopping import Stop
from gsc_cvx.data import validation as check
from gsc_cvx.data.matrix import Matrix
from gsc_cvx.data.validation import Array, require_same_rows
from gsc_cvx.driver.cross_validation import as_grid, best_value
from gsc_cvx.driver.gamma_path import held_out_errors
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.solve import judge, make_control, solve_quietly
from gsc_cvx.errors import InvalidInput
from gsc_cvx.estimators.base import (
    report,
    require_nothing_dropped,
    require_search_scored,
    warn_of_folds,
)
from gsc_cvx.estimators.linear import LinearEstimator
from gsc_cvx.problem import Form, NormCost, StackelbergProblem, fit_norm
from gsc_cvx.problem.prices import Prices, as_gamma, as_prices
from gsc_cvx.problem.regression import reduced_form

_ROUTED = {"z": True}


class _StrategicRegressor(RegressorMixin, LinearEstimator):
    """Everything but the choice of γ."""

    __metadata_request__fit: ClassVar = _ROUTED
    __metadata_request__predict: ClassVar = _ROUTED
    __metadata_request__score: ClassVar = _ROUTED

    ridge: float = 0.0  # also for a pickle from before it was an argument
    _gamma: float | Prices  # the γ of the fit
    _price: float | Prices  # the γ that providers pay

    def predict(self, X: Any, z: Any = None) -> Array:
        """w·x + b for each row: the deployed rule. With z, what providers get by responding.

        Args:
            X: The features as providers report them. With z, their features before they move.
            z: The prediction that each provider wants, or one for all.
        """
        if z is None:
            return self._features(X) @ self.coef_ + self.intercept_
        return self._providers(X, z).predict(self.coef_, self.intercept_)

    def respond(self, X: Any, z: Any = None) -> Array:
        """The features that providers report, as a dense array.

        Args:
            X: The features before providers move.
            z: The prediction that each provider wants, or one for all; by default as in the fit.
        """
        return self._providers(X, z).respond(self.coef_, self.intercept_)

    def score(self, X: Any, y: Any, z: Any = None, *, sample_weight: Any = None) -> float:
        """The R² once providers have responded, or its expectation under `Prices`.

        Args:
            X: The features before providers move.
            y: The true labels.
            z: The prediction that each provider wants, or one for all; by default as in the fit.
            sample_weight: The rows' weights.
        """
        require_same_rows(X=X, y=y, z=z, sample_weight=sample_weight)
        require_nothing_dropped()
        providers, prices = self._providers(X, z), as_prices(self._price)
        each = (providers.predict(self.coef_, self.intercept_, gamma=g) for g in prices.values)
        return float(prices.shares @ [r2_score(y, p, sample_weight=sample_weight) for p in each])

    def make_problem(
        self, X: Any, y: Any, z: Any = None, *, sample_weight: Any = None
    ) -> StackelbergProblem:
        """The problem that the fit solved, for `verify` and `certify`.

        Args:
            X: The features that `fit` got.
            y: The true labels that it got.
            z: What providers want, if it got that for each row.
            sample_weight: The rows' weights that it got.
        """
        require_same_rows(X=X, y=y, z=z, sample_weight=sample_weight)
        return self._problem(self._features(X), y, z, sample_weight, self._gamma)

    def assumptions(self) -> dict[str, Any]:
        """The providers' `gamma`, `cost` and `z`, which `evaluate` and `scorer` fall back on.

        A z that differed by row is None.
        """
        check_is_fitted(self)
        return {"gamma": self._price, "cost": self._cost, "z": self._common_z}

    def to_sklearn(self) -> LinearRegression:
        """The deployed rule as a fitted `LinearRegression`, which loads without this package."""
        check_is_fitted(self)
        return self._as_fitted(
            LinearRegression(), coef_=self.coef_.copy(), intercept_=self.intercept_
        )

    def _prepare(self, X: Any, y: Any, z: Any, weights: Any, **prices: Any) -> tuple[Matrix, Array]:
        """Learn who the providers are. The first of `prices` is needed, and they pay the last."""
        require_same_rows(X=X, y=y, z=z, sample_weight=weights)
        X, y = self._start_fit(X, y, y_numeric=True)
        fit_norm(self._cost, X.shape[1], self._names)
        given = {name: as_gamma(name, price) for name, price in prices.items() if price is not None}
        anyone_moves = any(np.isfinite(as_prices(each).values).any() for each in given.values())
        missing = []
        if (needed := next(iter(prices))) not in given:
            missing.append(f"{needed}, the price that providers pay to move (inf if nobody moves)")
        if z is None and (missing or anyone_moves):
            missing.append("z in fit, the prediction that each provider wants")
        if missing:
            raise InvalidInput(f"{type(self).__name__} needs {', and '.join(missing)}")
        *_, self._price = given.values()
        self._needs_z = bool(np.ndim(z))
        self._common_z = None if self._needs_z else z
        require_search_scored(self, z=self._needs_z)
        self._learn_units(X, weights, anyone_moves)
        return X, y

    def _wishes(self, z: Any, columns: int) -> tuple[Any, NormCost | None]:
        """What providers want, and their cost. Those who want nothing stay where they are."""
        if z is None and self._needs_z:
            raise self._missing("z")
        z = self._common_z if z is None else z
        return (0.0, NormCost(immutable=range(columns))) if z is None else (z, self._cost)

    def _problem(self, X: Matrix, y: Any, z: Any, weights: Any, gamma: Any) -> StackelbergProblem:
        z, cost = self._wishes(z, X.shape[1])
        settings = {"gamma": gamma, "ridge": self.ridge, "sample_weight": weights, "cost": cost}
        return self._stated(StackelbergProblem, X, y, z, **settings)

    def _providers(self, X: Any, z: Any) -> StackelbergProblem:
        """Providers at the rows X, in X's own units."""
        require_same_rows(X=X, z=z)
        X = self._features(X)
        z, cost = self._wishes(z, X.shape[1])
        rows = check.NamedMatrix(X, self._names)
        return StackelbergProblem(rows, np.zeros(X.shape[0]), z, gamma=self._price, cost=cost)

    def _fit_to(self, problem: StackelbergProblem, method: str) -> Result:
        control, form = make_control(problem, **self._options()), reduced_form(problem)
        result = solve_quietly(form, method, control)
        if not (len(form.geometry.movable) or problem.ridge) and len(form.free.dropped):
            result = _least_norm(problem, form, result, self.tol)
        self.coef_, self.intercept_ = self._in_own_units(result)
        self.result_ = result
        return result


class StackelbergRegressor(_StrategicRegressor):
    """Least squares for data providers who move their features, fitted to a proven optimum.

    `fit` and `score` take providers' features before they move, and allow for their moves.
    `predict(X)` is the deployed rule, for features as providers report them.

    Args:
        gamma: γ, the price of moving that the fit assumes, or `Prices` if it is not known. It
            must be given. At `math.inf` nobody moves.
        provider_gamma: The price in `predict`, `respond` and `score`; by default `gamma`. Set it
            in a search over `gamma`, so that every candidate meets the same providers. For
            `Prices`, each of the three gives its expectation.
        ridge: Adds ridge·‖w‖² to the sum of squares, as the `alpha` of scikit-learn's `Ridge`.
        cost: The norm of a move, which may name a data frame's columns. It must have p = 2.
        standardize: Put the ridge on the weights of standardised columns. The cost and `coef_`
            stay in the units of X.
        fit_intercept: Whether b is free or zero.
        method, tol, time_limit, max_memory: As in `gsc_cvx.solve`.

    Attributes:
        coef_: The weights.
        intercept_: The intercept.
        result_: The checked `Result`, with its status, bound and gap.
        certificate_: Its certificate.
    """

    def __init__(
        self,
        *,
        gamma: float | Prices | None = None,
        provider_gamma: float | Prices | None = None,
        ridge: float = 0.0,
        cost: NormCost | None = None,
        standardize: bool = False,
        fit_intercept: bool = True,
        method: str = "auto",
        tol: float = 1e-4,
        time_limit: float = 60.0,
        max_memory: float = 2.0**31,
    ) -> None:
        self.gamma = gamma
        self.provider_gamma = provider_gamma
        self.ridge = ridge
        self.cost = cost
        self.standardize = standardize
        self.fit_intercept = fit_intercept
        self.method = method
        self.tol = tol
        self.time_limit = time_limit
        self.max_memory = max_memory

    def fit(self, X: Any, y: Any, z: Any = None, *, sample_weight: Any = None) -> Self:
        """Fit for providers who will respond. Warns with `ConvergenceWarning` if there is no proof.

        Args:
            X: The features before providers move.
            y: The true labels.
            z: The prediction that each provider wants, or one for all. It is needed unless γ
                is infinite, at which the fit is ordinary least squares.
            sample_weight: Multiplies each row's squared error.
        """
        prices = {"gamma": self.gamma, "provider_gamma": self.provider_gamma}
        X, y = self._prepare(X, y, z, sample_weight, **prices)
        self._gamma = gamma = as_gamma("gamma", self.gamma)
        report(self._fit_to(self._problem(X, y, z, sample_weight, gamma), self.method))
        return self


class StackelbergRegressorCV(_StrategicRegressor):
    """A `StackelbergRegressor` whose γ has the least squared error on held-out rows.

    Each fold solves one path from one decomposition. z reaches the folds without metadata routing.

    Args:
        gammas: The values of γ to fit with. A tie goes to the largest.
        provider_gamma: The price that held-out providers pay, whichever γ was fitted with. It
            must be given, and is also the price in `predict`, `respond` and `score`.
        cv: A number of folds, a splitter, or pairs of training and test rows.
        ridge, cost, standardize, fit_intercept: As in `StackelbergRegressor`.
        tol, time_limit, max_memory: As in `gsc_cvx.solve`, for each γ of each fold.

    Attributes:
        gamma_: The γ chosen. The attributes of `StackelbergRegressor` are those of its fit to
            all rows.
        gammas_: The values tried, the largest first.
        errors_: The held-out mean squared error: a row for each fold, and a column for each of
            `gammas_`.
    """

    __metadata_request__fit: ClassVar = _ROUTED | {"groups": True}

    def __init__(
        self,
        *,
        gammas: Any = (10.0, 1.0, 0.1, 0.01, 0.001),
        provider_gamma: float | Prices | None = None,
        ridge: float = 0.0,
        cv: Any = 5,
        cost: NormCost | None = None,
        standardize: bool = False,
        fit_intercept: bool = True,
        tol: float = 1e-4,
        time_limit: float = 60.0,
        max_memory: float = 2.0**31,
    ) -> None:
        self.gammas = gammas
        self.provider_gamma = provider_gamma
        self.ridge = ridge
        self.cv = cv
        self.cost = cost
        self.standardize = standardize
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.time_limit = time_limit
        self.max_memory = max_memory

    def fit(
        self, X: Any, y: Any, z: Any = None, *, sample_weight: Any = None, groups: Any = None
    ) -> Self:
        """Choose γ, and fit to all the rows with it.

        Args:
            X: The features before providers move.
            y: The true labels.
            z: The prediction that each provider wants, or one for all. It is needed unless
                `provider_gamma` is infinite.
            sample_weight: Multiplies each row's squared error.
            groups: The rows' groups, for a splitter that needs them.
        """
        X, y = self._prepare(X, y, z, sample_weight, provider_gamma=self.provider_gamma)
        self.gammas_ = as_grid("gammas", self.gammas)
        problem = self._problem(X, y, z, sample_weight, self._price)
        splits, options = check_cv(self.cv).split(X, y, groups), self._options()
        errors, unproven = held_out_errors(problem, self.gammas_, splits, self._price, options)
        warn_of_folds(unproven)
        self.errors_ = errors
        self.gamma_ = self._gamma = best_value(self.gammas_, errors)
        report(self._fit_to(self._problem(X, y, z, sample_weight, self.gamma_), "auto"))
        return self


def _least_norm(problem: StackelbergProblem, form: Form, result: Result, tol: float) -> Result:
    """Of the many least-squares fits to dependent columns, the one that scikit-learn picks."""
    began, X = time.perf_counter() - result.seconds, problem.X
    shares = problem.sample_weight / problem.sample_weight.sum()
    roots, mean = np.sqrt(shares), shares @ X * problem.fit_intercept
    centred = LinearOperator(
        X.shape,
        lambda coef: roots * (X @ coef - mean @ coef),
        lambda rows: (roots * rows) @ X - (roots @ rows) * mean,
        dtype=float,
    )
    fitted, steps = centred @ result.coef, 10 * min(X.shape)
    coef = lsqr(centred, fitted, atol=1e-14, btol=1e-14, iter_lim=steps)[0]
    intercept = result.intercept + mean @ (result.coef - coef)
    attempt = Attempt(coef, intercept, result.certificate, Stop.for_status(result.status))
    shortest = judge(form, attempt, result.method, tol, began)
    return shortest if shortest.gap <= result.gap + 1e-9 else result
