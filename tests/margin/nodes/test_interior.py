"""The plain node solver, against brute force and the compiled one."""

import subprocess
import sys

import numpy as np
import pytest

import gsc_cvx as gsc
from gsc_cvx import catalogue
from gsc_cvx.margin import global_search
from gsc_cvx.margin.nodes.interior import InteriorSolver
from tests.margin.brute import Case, random_case
from tests.margin.test_against_brute_force import assert_solved


@pytest.fixture
def solve_plainly(monkeypatch):
    def solve(problem, **options):
        with monkeypatch.context() as patch:
            patch.setattr(global_search, "quickest_solver", lambda state: InteriorSolver)
            return gsc.solve(problem, **options)

    return solve


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("cost", ["", "p1", "pinf", "metric budgets", "pinf scale immutable"])
def test_two_features(solve_plainly, cost, hard, seed):
    features = 2 + ("immutable" in cost)
    case = random_case(seed, hard, users="aligned", features=features, cost=cost.split())
    assert_solved(case, solve_plainly(case.problem()))


@pytest.mark.parametrize("p", [1, 2, np.inf])
def test_a_grid_full_of_ties(solve_plainly, p, hard):
    X, y = np.random.default_rng(1).normal(size=(16, 2)).round(), np.tile([1.0, -1], 8)
    case = Case(X, y, y, budget=4.0, lam=None if hard else 0.1, p=p)
    result = solve_plainly(case.problem())
    assert_solved(case, result)
    assert len(result.certificate.leaf_dual) > 1


@pytest.mark.parametrize("name", [name for name in catalogue.names() if "banknote" in name])
def test_both_searches_prove_the_same_on_banknote(solve_plainly, name):
    problem = catalogue.load(name).problem
    plain, compiled = solve_plainly(problem), gsc.solve(problem)
    assert plain.status == compiled.status
    assert plain.status.is_proven
    assert plain.objective == pytest.approx(compiled.objective, rel=1e-6)
    assert gsc.verify(problem, plain.certificate) == plain.bound


def test_an_unfinished_tree_is_a_certificate(solve_plainly):
    instance, bounds = catalogue.load("banknote-budget2-noise0"), []
    for nodes in (0, 30, 50):
        with pytest.warns(gsc.UnprovenWarning):
            result = solve_plainly(instance.problem, callback=lambda now, n=nodes: now.nodes >= n)
        bounds.append(result.bound)
    assert bounds[0] < bounds[1] < bounds[2] < instance.best_known


def test_it_needs_no_numba():
    code = "import sys, gsc_cvx.margin.global_search; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
