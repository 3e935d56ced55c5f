import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.model_selection import KFold

import gsc_cvx as gsc

GAMMAS = np.geomspace(1e-3, 1e3, 9)


@pytest.mark.parametrize("kind", ["plain", "small", "repeated", "costs", "wide", "sparse", "large"])
def test_each_value_matches_its_own_solve(providers, kind):
    X, y, z = providers(*{"wide": (10, 30), "large": (5000, 40)}.get(kind, (60, 5)))
    options = {}
    if kind in ("small", "repeated", "large"):  # so that the multiplier is negative or zero
        y, z = y / 100, np.random.default_rng(0).normal(size=len(y)) / 100 + z / 100
    if kind == "repeated":
        X[:, -1] = X[:, 0]
    if kind == "costs":
        options = {"cost": gsc.NormCost(metric=np.eye(5) + 1, immutable=[2]), "sample_weight": y**2}
    X = sp.csr_array(X) if kind == "sparse" else X
    results = gsc.solve_gamma_path(gsc.StackelbergProblem(X, y, z, **options), GAMMAS)
    for gamma, result in zip(GAMMAS, results, strict=True):
        problem = gsc.StackelbergProblem(X, y, z, gamma=gamma, **options)
        expected = pytest.approx(gsc.solve(problem).objective, rel=1e-6, abs=1e-18)
        assert result.status == "optimal"
        assert problem.objective(result.coef, result.intercept) == expected
        assert gsc.verify(problem, result.certificate) == expected


def test_a_path_decomposes_once(providers, monkeypatch):
    X, y, _ = providers(rows=5000, columns=40)
    calls, eigh = [], np.linalg.eigh
    monkeypatch.setattr(np.linalg, "eigh", lambda matrix: calls.append(None) or eigh(matrix))
    z = y + np.random.default_rng(0).normal(size=5000)
    results = gsc.solve_gamma_path(gsc.StackelbergProblem(X, y, z), GAMMAS)
    assert {result.certificate.multiplier > 0 for result in results} == {True, False}
    assert len(calls) == 1


def test_a_path_can_be_unattained(providers):
    X, y, _ = providers()
    results = gsc.solve_gamma_path(gsc.StackelbergProblem(X, y, y + 1), GAMMAS)
    assert {result.status for result in results} == {"unattained"}


def test_cross_validation_scores_every_model_against_the_same_providers(providers):
    X, y, z = providers()
    splits = list(KFold(3).split(X))
    chosen = gsc.cross_validate_gamma(
        gsc.StackelbergProblem(X, y, z, gamma=2), GAMMAS, folds=splits
    )
    train, test = splits[1]
    fit = gsc.solve(gsc.StackelbergProblem(X[train], y[train], z[train], gamma=GAMMAS[3]))
    alpha = fit.coef @ fit.coef / 2
    predictions = (alpha * z[test] + X[test] @ fit.coef + fit.intercept) / (1 + alpha)
    assert chosen.errors[1, 3] == pytest.approx(np.mean((predictions - y[test]) ** 2))
    assert chosen.gamma == GAMMAS[chosen.mean_errors.argmin()]
    refit = gsc.solve(gsc.StackelbergProblem(X, y, z, gamma=chosen.gamma))
    assert chosen.result.coef == pytest.approx(refit.coef)


def test_an_interrupted_solve_ends_a_path_and_a_cross_validation(providers):
    problem = gsc.StackelbergProblem(*providers(columns=20))
    options = {"max_memory": 1000, "callback": lambda progress: True}  # Krylov steps, stopped
    with pytest.warns(gsc.UnprovenWarning):
        results = gsc.solve_gamma_path(problem, [1000, 100], **options)
    assert [result.status for result in results] == ["interrupted"]
    with pytest.raises(KeyboardInterrupt):
        gsc.cross_validate_gamma(problem, [1000, 100], **options)


def test_a_fold_that_holds_out_no_weight_is_passed_over(providers):
    problem = gsc.StackelbergProblem(*providers(), sample_weight=np.arange(60) >= 20)
    splits = list(KFold(3).split(problem.X))
    every, others = (gsc.cross_validate_gamma(problem, GAMMAS, folds=splits[k:]) for k in (0, 1))
    assert every.errors == pytest.approx(others.errors)
    with pytest.raises(gsc.InvalidInput, match="no fold holds out a row of positive weight"):
        gsc.cross_validate_gamma(problem, GAMMAS, folds=splits[:1])


def test_with_plenty_of_data_cross_validation_finds_the_true_price(providers):
    problem = gsc.StackelbergProblem(*providers(rows=4000))
    assert gsc.cross_validate_gamma(problem, [0.03, 1, 30], provider_gamma=1).gamma == 1


@pytest.mark.parametrize(
    ("gammas", "folds", "message"),
    [
        ([], 5, "gammas is empty"),
        ([1, 0], 5, "entry 1 is 0"),
        ([1, np.nan], 5, "gammas is NaN"),
        ([1], 1, "folds must be a whole number from 2"),
        ([1], 61, "only 60 rows"),
        ([1], [([0, 1], [99])], "pairs of training and test rows"),
        ([1], [], "a pair or more"),
    ],
)
def test_bad_input_is_named(providers, gammas, folds, message):
    with pytest.raises(gsc.InvalidInput, match=message):
        gsc.cross_validate_gamma(gsc.StackelbergProblem(*providers()), gammas, folds=folds)
