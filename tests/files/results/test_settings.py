"""Each setting survives a file, and a file never verifies without it."""

import inspect
import math

import numpy as np
import pandas as pd
import pytest

import gsc_cvx as gsc
from gsc_cvx.files import load_result, save_result
from gsc_cvx.files.results.statement import KINDS

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(12, 2)), columns=["a", "b"])
Y = np.tile([-1, 1], 6)
RULE = gsc.Constraints(matrix={"a": 1, "intercept": -2}, upper=0)
MARGIN = [
    {"budget": 1},
    {"budget": gsc.Budgets([0, 1, 2], [0.1, 0.7, 0.3])},
    {"budget": gsc.Budgets([0, 2])},
    {"budget": gsc.Budgets.between(0, 2)},
    {"cost": gsc.NormCost(1)},
    {"cost": gsc.BoxCost({"a": math.inf}, 0.5, upper={"a": 1}, integer={"b": 0.25})},
    {"cost": gsc.BoxCost({"a": math.inf}, 0.5, upper={"a": 1})},
    {"fit_intercept": False},
    {"constraints": gsc.Constraints(nonnegative=["b"])},
    {"constraints": gsc.Constraints(nonpositive=["b"])},
    {"constraints": RULE},
]
VARIANTS = {
    "hard_margin": MARGIN,
    "soft_margin": [
        *MARGIN,
        {"lam": 1},
        {"budget": gsc.Budgets.worst_of([0, 2])},
        {"budget": gsc.Budgets.worst_of([0, np.arange(12) % 3])},
        {"cost": gsc.QuadraticCost()},
        {"cost": gsc.QuadraticCost(scale={"a": 2}, immutable=["b"])},
        {"budget": gsc.Budgets([0, np.arange(12) % 3])},
        {"budget": gsc.Budgets([0, np.arange(12) % 3], [1, 2])},
        {"penalty": gsc.Penalty(dual_norm=0.1)},
        {"loss": "logistic"},
        {"loss": "squared_hinge"},
        {"penalty": gsc.Penalty(ridge=0.1)},
        {"penalty": gsc.Penalty(lasso=0.1, norm=0.1, intercept_ridge=0.2, intercept_lasso=0.3)},
    ],
    "stackelberg": [
        {"gamma": 1},
        {"gamma": math.inf},
        {"gamma": gsc.Prices([0.1, 1, math.inf], [0.1, 0.7, 0.3])},
        {"ridge": 0.5},
        {"cost": gsc.NormCost(immutable="a")},
        {"fit_intercept": False},
    ],
}


@pytest.mark.parametrize("kind", VARIANTS)
def test_every_argument_has_a_variant(kind):
    arguments = set(inspect.signature(KINDS[kind]).parameters) - {"X", "y", "z", "sample_weight"}
    assert arguments == {name for variant in VARIANTS[kind] for name in variant}


@pytest.mark.filterwarnings("ignore::gsc_cvx.UnprovenWarning")
@pytest.mark.parametrize("kind", VARIANTS)
def test_a_file_verifies_against_its_own_problem_only(tmp_path, kind):
    problems = [KINDS[kind](X, Y, 1, **variant) for variant in [{}, *VARIANTS[kind]]]
    for problem in problems:
        result = gsc.solve(problem, tol=0.01)
        save_result(tmp_path / "result", problem, result, include_data=True)
        saved = load_result(tmp_path / "result")
        assert saved.verify().bound == pytest.approx(result.bound)
        assert saved.verify(problem).bound == pytest.approx(result.bound, rel=1e-8)
        for other in set(problems) - {problem}:
            with pytest.raises(gsc.InvalidCertificate, match="other data or settings"):
                saved.verify(other)


def test_defaults_that_are_spelt_out_are_the_same_problem(tmp_path):
    spelt = {"loss": "hinge", "penalty": gsc.Penalty(), "constraints": gsc.Constraints()}
    problem = gsc.SoftMarginProblem(X, Y, 1, cost=gsc.NormCost(scale=[1, 1]), **spelt)
    save_result(tmp_path / "result", problem, gsc.solve(problem))
    saved = load_result(tmp_path / "result")
    assert saved.verify(gsc.SoftMarginProblem(X, Y, 1)).status == "optimal"


class OwnCost(gsc.NormCost):
    def fit(self, columns, names):
        fitted = super().fit(columns, names)
        vars(fitted)["statement"] = lambda: {"kind": "OwnCost"}
        return fitted


def test_a_cost_that_is_code_is_not_saved(tmp_path):
    result = gsc.solve(gsc.SoftMarginProblem(X, Y, 1))
    with pytest.raises(gsc.InvalidInput, match="cannot hold the cost OwnCost"):
        save_result(tmp_path / "result", gsc.SoftMarginProblem(X, Y, 1, cost=OwnCost()), result)
