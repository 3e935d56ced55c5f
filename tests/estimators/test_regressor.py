import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold

import gsc_cvx as gsc
from gsc_cvx import StackelbergRegressor, StackelbergRegressorCV


def after_responding(X, z, coef, intercept, gamma):
    alpha = coef @ coef / gamma
    return (alpha * z + X @ coef + intercept) / (1 + alpha)


def test_the_fit_agrees_with_a_general_minimiser(providers):
    X, y, z = providers
    weights = np.arange(60) % 4

    def loss(v):
        return weights @ (after_responding(X, z, v[:3], v[3], 0.5) - y) ** 2

    best = minimize(loss, [0.4, -0.2, 0.1, 0.0], tol=1e-10).x
    for features in (X, sp.csr_array(X)):
        model = StackelbergRegressor(gamma=0.5).fit(features, y, z, sample_weight=weights)
        assert [*model.coef_, model.intercept_] == pytest.approx(best, abs=1e-5)


@pytest.mark.parametrize(("provider_gamma", "price"), [(None, 0.5), (2.0, 2.0)])
def test_providers_respond_once_at_their_own_price(provider_gamma, price, providers):
    X, y, z = providers
    model = StackelbergRegressor(gamma=0.5, provider_gamma=provider_gamma).fit(X, y, z)
    expected = after_responding(X, z, model.coef_, model.intercept_, price)
    assert model.predict(X, z) == pytest.approx(expected)
    assert model.predict(model.respond(X, z)) == pytest.approx(expected)
    assert model.score(X, y, z) == pytest.approx(1 - np.mean((expected - y) ** 2) / y.var())


def test_one_z_for_all_is_remembered(providers):
    X, y, _ = providers
    model = StackelbergRegressor(gamma=0.1).fit(X, y, 2.0)
    assert model.predict(model.respond(X)) == pytest.approx(
        after_responding(X, 2.0, model.coef_, model.intercept_, 0.1)
    )


@pytest.mark.parametrize("shape", [(40, 3), (8, 20)])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_at_an_infinite_price_it_is_least_squares(shape, fit_intercept):
    rng = np.random.default_rng(2)
    X, y = rng.normal(size=shape) + 1, rng.normal(size=shape[0])
    model = StackelbergRegressor(gamma=np.inf, fit_intercept=fit_intercept).fit(X, y)
    plain = LinearRegression(fit_intercept=fit_intercept).fit(X, y)
    assert model.result_.status == "optimal"
    assert model.predict(X + 1) == pytest.approx(plain.predict(X + 1))


def test_costs_by_column_name(providers):
    X, y, z = providers
    frame = pd.DataFrame(X, columns=["age", "debt", "income"])
    named = StackelbergRegressor(gamma=0.1, cost=gsc.NormCost(scale={"debt": 3}, immutable="age"))
    indexed = StackelbergRegressor(gamma=0.1, cost=gsc.NormCost(scale=[1, 3, 1], immutable=[0]))
    assert named.fit(frame, y, z).coef_ == pytest.approx(indexed.fit(X, y, z).coef_)
    assert (named.respond(frame, z)[:, 0] == X[:, 0]).all()


def test_an_optimum_that_is_not_attained_warns(providers):
    X, y, _ = providers
    with pytest.warns(UserWarning, match="No model is optimal"):
        assert StackelbergRegressor(gamma=0.1).fit(X, y, y).result_.status == "unattained"


def test_a_fit_without_a_proof_warns(providers):
    with pytest.warns(ConvergenceWarning):
        StackelbergRegressor(gamma=0.1, method="krylov", time_limit=0, tol=1e-17).fit(*providers)


def test_cross_validation_agrees_with_separate_fits(providers):
    X, y, z = providers
    gammas = [10.0, 1.0, 0.3, 0.01]

    def error(gamma, train, test):
        fit = StackelbergRegressor(gamma=gamma).fit(X[train], y[train], z[train])
        predicted = after_responding(X[test], z[test], fit.coef_, fit.intercept_, 0.3)
        return np.mean((predicted - y[test]) ** 2)

    expected = [[error(gamma, *fold) for gamma in gammas] for fold in KFold(3).split(X)]
    model = StackelbergRegressorCV(gammas=gammas, provider_gamma=0.3, cv=3).fit(X, y, z)
    assert model.errors_ == pytest.approx(np.array(expected), rel=1e-5)
    assert model.gamma_ == 0.3
    assert model.coef_ == pytest.approx(StackelbergRegressor(gamma=0.3).fit(X, y, z).coef_)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (StackelbergRegressor(provider_gamma=1), "needs gamma, the price"),
        (StackelbergRegressorCV(), "needs provider_gamma, the price"),
        (StackelbergRegressor(gamma=0), "^gamma must be positive"),
        (StackelbergRegressor(gamma=1, provider_gamma=-1), "provider_gamma must be positive"),
        (StackelbergRegressor(gamma=0.1, cost=gsc.NormCost(1)), "p = 2"),
        (StackelbergRegressorCV(provider_gamma=1, gammas=[]), "gammas must be a sequence"),
        (
            StackelbergRegressorCV(provider_gamma=1, gammas=[1, 0]),
            "each of gammas must be positive",
        ),
    ],
)
def test_bad_settings_are_named(model, message, providers):
    with pytest.raises(gsc.InvalidInput, match=message):
        model.fit(*providers)


def test_a_score_takes_the_one_z_of_its_fit(providers):
    X, y, _ = providers
    model = gsc.StackelbergRegressor(gamma=0.1).fit(X, y, 2.0)
    assert model.score(X, y) == model.score(X, y, 2.0) != model.score(X, y, 0.0)
