"""Hard margins that are zero, or tiny beside the largest feature."""

from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest

import gsc_cvx as gsc
from tests.margin.brute import Case
from tests.margin.cones import optimum_by_cones

BUILDING = Path(__file__).parents[2] / "problems" / "data" / "residential_building.csv"


def test_raw_columns_with_some_immutable():
    table = np.loadtxt(BUILDING, delimiter=",", skiprows=1)
    X, y = table[:, :107], np.where(table[:, 107] > np.median(table[:, 107]), 1.0, -1.0)
    result = gsc.solve(gsc.HardMarginProblem(X, y, -y, cost=gsc.NormCost(immutable=range(4))))
    w = cp.Variable(107)
    margins = cp.multiply(y, (X - X.mean(axis=0)) @ w + cp.Variable()) - 2 * cp.norm(w[4:])
    widest = 1 / cp.Problem(cp.Minimize(cp.norm(w)), [margins >= 1]).solve(solver="CLARABEL")
    assert (result.status, result.objective) == ("optimal", pytest.approx(widest, rel=1e-4))


@pytest.mark.parametrize("p", [1, 2, np.inf])
@pytest.mark.parametrize(("budget", "status"), [(0.2, "not_separable"), (2.0, "optimal")])
def test_counts_beside_sums_of_money(budget, status, p):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(2, size=400), rng.normal(size=(400, 4)) * [9, 1e3, 1e5, 1e6]])
    y = rng.choice([-1.0, 1.0], 400)
    result = gsc.solve(gsc.HardMarginProblem(X, y, y, budget=budget, cost=gsc.NormCost(p)))
    assert result.status == status
    # The 0/1 column is the flattest, and a threshold in its middle gives up half a unit.
    assert result.objective == pytest.approx(budget - 0.5, rel=1e-3)


@pytest.mark.parametrize("spread", [1.0, 1e6])
@pytest.mark.parametrize("immutable", [range(8), range(4), range(2)])
def test_noise_is_not_separable_with_immutable_features(immutable, spread):
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(600, 8)) * np.geomspace(1, spread, 8), rng.choice([-1.0, 1.0], 600)
    problem = gsc.HardMarginProblem(X, y, y, budget=0.05, cost=gsc.NormCost(immutable=immutable))
    assert gsc.solve(problem).status == "not_separable"


@pytest.mark.parametrize("seed", range(4))
def test_a_sign_constraint_on_the_flattest_of_uneven_columns(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(40, 5)) * [0.01, 1, 1, 1e3, 0.3], np.tile([-1.0, 1.0], 20)
    case = Case(X, y, y, budget=0.5, p=np.inf, constraints={"nonnegative": [0, 2]})
    result, widest = gsc.solve(case.problem()), optimum_by_cones(case)
    assert (result.status, result.objective) == ("optimal", pytest.approx(widest, rel=1e-4))


@pytest.mark.parametrize("seed", range(12))
def test_noise_is_not_separable_with_a_sign_constraint_on_an_immutable_feature(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(70, 7)), np.tile([-1.0, 1.0], 35)
    options = {"cost": gsc.NormCost(immutable=[0]), "constraints": gsc.Constraints(nonnegative=[0])}
    assert (
        gsc.solve(gsc.HardMarginProblem(X, y, y, budget=0.5, **options)).status == "not_separable"
    )
