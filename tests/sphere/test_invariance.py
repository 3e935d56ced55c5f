"""Changes of the data that change a regression's answer only as the mathematics says."""

import numpy as np
import pytest
from scipy.stats import special_ortho_group

import gsc_cvx as gsc

pytestmark = [
    pytest.mark.parametrize("method", ["eigen", "krylov"]),
    pytest.mark.parametrize("seed", range(3)),
]


def solved(problem, method):
    result = gsc.solve(problem, method)
    assert result.status == "optimal"
    return result


def test_providers_may_be_shifted_turned_and_shuffled(providers, seed, method):
    X, y, z = providers(seed=seed)
    rng = np.random.default_rng(seed)
    turn, order = special_ortho_group.rvs(4, random_state=seed), rng.permutation(len(y))
    moved = X @ turn + 1e3 * rng.normal(size=4)
    first = solved(gsc.StackelbergProblem(X, y, z), method)
    second = solved(gsc.StackelbergProblem(moved[order], y[order] + 50, z[order] + 50), method)
    assert second.objective == pytest.approx(first.objective, rel=1e-8)
    assert turn @ second.coef == pytest.approx(first.coef, abs=1e-6)
    scores = moved @ second.coef + second.intercept
    assert scores == pytest.approx(X @ first.coef + first.intercept + 50, abs=1e-5)


@pytest.mark.parametrize("labels", [1e-8, 1, 1e8])
@pytest.mark.parametrize("features", [1e-8, 1, 1e8])
def test_units_of_features_and_labels_rescale_the_model(providers, seed, method, features, labels):
    X, y, z = providers(seed=seed)
    first = solved(gsc.StackelbergProblem(X, y, z, gamma=0.1), method)
    gamma = 0.1 * (labels / features) ** 2
    scaled = gsc.StackelbergProblem(X * features, y * labels, z * labels, gamma=gamma)
    second = solved(scaled, method)
    assert second.objective / labels**2 == pytest.approx(first.objective, rel=1e-8)
    assert second.coef * features / labels == pytest.approx(first.coef, abs=1e-6)
    assert second.intercept / labels == pytest.approx(first.intercept, abs=1e-6)


@pytest.mark.parametrize("length", [0.1, 10])
@pytest.mark.parametrize("factor", [1e-8, 1, 1e8])
def test_a_sphere_problem_may_be_turned_and_rescaled(seed, method, factor, length):
    rng = np.random.default_rng(seed)
    L, b = rng.normal(size=(12, 5)), length * rng.normal(size=12)
    left, right = (special_ortho_group.rvs(size, random_state=seed) for size in L.shape)
    first = solved(gsc.SphereProblem(L, b), method)
    second = solved(gsc.SphereProblem(factor * left @ L @ right, factor * left @ b), method)
    assert second.objective / factor**2 == pytest.approx(first.objective, rel=1e-8)
    assert right @ second.coef == pytest.approx(first.coef, abs=1e-6)
