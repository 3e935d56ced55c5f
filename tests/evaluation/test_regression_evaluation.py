import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import minimize
from sklearn.linear_model import Ridge

import gsc_cvx as gsc
from gsc_cvx.evaluation.entry import evaluate_in

random = np.random.default_rng(0)
X = random.normal(size=(40, 2))
Y = X @ [1, -2] + 3 + random.normal(size=40)
Z, WEIGHTS = np.maximum(Y, 4), random.uniform(size=40)


@pytest.mark.parametrize("container", [np.array, sp.csr_array])
def test_errors_are_those_of_providers_who_optimise(container):
    def error(coef, intercept):
        def reported(x, z):
            return minimize(lambda v: (v @ coef + intercept - z) ** 2 + 2 * (v - x) @ (v - x), x).x

        points = np.array([reported(x, z) for x, z in zip(X[30:], Z[30:], strict=True)])
        return np.average((points @ coef + intercept - Y[30:]) ** 2, weights=WEIGHTS[30:])

    model, rows = (np.array([0.5, -1]), 3), (container(X[30:]), Y[30:], Z[30:])
    train = container(X[:30]), Y[:30]
    found = gsc.evaluate(model, *rows, gamma=[2, np.inf], sample_weight=WEIGHTS[30:], train=train)
    fit = np.linalg.lstsq(np.c_[X[:30], np.ones(30)], Y[:30])[0]
    constant = error(np.zeros(2), Y[:30].mean())
    expected = error(*model), error(fit[:2], fit[2]), constant
    assert found.to_frame().loc[2].tolist() == pytest.approx(expected, rel=1e-4)
    still = np.average((X[30:] @ model[0] + 3 - Y[30:]) ** 2, weights=WEIGHTS[30:])
    assert found.errors[1] == pytest.approx(still)


def test_a_regression_is_known_by_its_model():
    problem = gsc.StackelbergProblem(X, Y, Z, gamma=0.1)
    result = gsc.solve(problem)
    for found in gsc.evaluate(result, X, Y, Z, gamma=0.1), evaluate_in(problem, result):
        assert found.to_frame().model[0.1] == pytest.approx(result.objective / 40)
    assert "these very rows" in str(gsc.evaluate(Ridge().fit(X, Y), X, Y, Z, gamma=1))


def test_a_ruinous_price_is_named():
    assert "do not move" in gsc.evaluate(([9, 9], 0), X, Y, Y, gamma=[0.1, np.inf]).warnings[0]
    assert not gsc.evaluate(([1, -2], 3), X, Y, Y, gamma=[0.1, np.inf]).warnings
    with pytest.raises(gsc.InvalidInput, match="gamma must be"):
        gsc.evaluate([1, 1], X, Y, Z, gamma=[0])


def test_a_mixtures_objective_is_the_mean_of_its_errors():
    prices = gsc.Prices([0.1, 1, np.inf])
    problem = gsc.StackelbergProblem(X, Y, Z, gamma=prices)
    result = gsc.solve(problem)
    errors = gsc.evaluate(result, X, Y, Z, gamma=prices).errors
    assert errors.mean() == pytest.approx(result.objective / 40)
    assert gsc.certify(problem, result, proof=result).verdict == "optimal"
