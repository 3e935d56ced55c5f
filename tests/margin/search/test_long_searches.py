"""A long search changes its basis and cuts off thick slabs. Neither may change the answer."""

import numpy as np
import pytest
import scipy.sparse as sp

import gsc_cvx as gsc
from gsc_cvx.margin.nodes.sqp import solver as sqp
from gsc_cvx.search import pools, strategy
from gsc_cvx.search.schedule import Passes
from tests.margin.search.problems import KINDS, leaves, round_problem


def assert_same_optimum(result, plain):
    assert (result.status, result.objective) == ("optimal", pytest.approx(plain.objective, 1e-4))


@pytest.mark.parametrize("turns", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_a_search_with_thick_slabs_ends_at_the_same_optimum(kind, turns, as_if_long, monkeypatch):
    problem, volumes = round_problem(kind), [2.0 * turns, 0.0]
    plain, trees = gsc.solve(problem), as_if_long()
    monkeypatch.setattr(strategy, "log_volume", lambda *_: volumes.pop(0))
    result = gsc.solve(problem, time_limit=None)
    assert not volumes
    assert len(trees) == 1
    assert np.allclose(result.certificate.basis, plain.certificate.basis) != turns
    assert_same_optimum(result, plain)


def test_only_the_thick_slabs_that_turn_out_hard_are_tightened(as_if_long, monkeypatch):
    problem, boxes, tightened = round_problem(), [], pools.tightened
    plain, trees = gsc.solve(problem), as_if_long()

    def watch(solver, worker, tree, *others):
        boxes.append(tree.box.tobytes())
        return tightened(solver, worker, tree, *others)

    monkeypatch.setattr(pools, "tightened", watch)
    assert_same_optimum(gsc.solve(problem, time_limit=None), plain)
    (tree,) = trees
    assert len(boxes) == len(set(boxes)) > 0
    assert tree.untightened


def test_sparse_rows_get_thick_slabs_too(as_if_long):
    dense = round_problem()
    problem = gsc.SoftMarginProblem(sp.csr_array(dense.X), dense.y, dense.y)
    plain, trees = gsc.solve(problem), as_if_long()
    assert_same_optimum(gsc.solve(problem, time_limit=None), plain)
    assert len(trees) == 1


def test_thick_slabs_give_one_tree_on_any_number_of_threads(as_if_long):
    as_if_long()
    one, three = (gsc.solve(round_problem(), threads=n, time_limit=None) for n in (1, 3))
    assert np.array_equal(one.certificate.split_value, three.certificate.split_value)


def test_a_tree_with_thick_slabs_is_resumed(as_if_long, stopped):
    problem = round_problem()
    plain, trees = gsc.solve(problem), as_if_long()
    nodes = gsc.solve(problem, time_limit=None).details["nodes"]
    first = stopped(problem, 0.7 * nodes, time_limit=None)
    last = gsc.solve(problem, resume=first)
    assert len(trees) == 2
    assert_same_optimum(last, plain)
    assert leaves(last) - leaves(first) == last.details["nodes"] / 2


def test_the_last_open_leaves_take_one_pass(as_if_long, monkeypatch):
    sizes, next_pass = [], Passes.next
    as_if_long()

    def watch(self, *given):
        sizes.append(self._tree.nodes)
        return next_pass(self, *given)

    monkeypatch.setattr(Passes, "next", watch)
    result = gsc.solve(round_problem(), time_limit=None)
    assert 2 * leaves(result) > 1.2 * sizes[-1]


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_a_ridge_under_an_even_scale_is_searched_like_the_same_lam(loss):
    """With the scale 2 and the budget 4, t = ‖w‖/2, and users move as under the plain budget 2."""
    plain = round_problem()
    X, y, ridge = plain.X[:, :6], plain.y, gsc.Penalty(ridge=0.01)
    cost = gsc.NormCost(scale=np.full(6, 2.0))
    expected = gsc.solve(gsc.SoftMarginProblem(X, y, y, lam=0.01, loss=loss))
    result = gsc.solve(
        gsc.SoftMarginProblem(X, y, y, lam=0, budget=4, cost=cost, penalty=ridge, loss=loss)
    )
    assert_same_optimum(result, expected)
    assert result.details["nodes"] < 1.5 * expected.details["nodes"]


def test_a_smooth_search_gets_thick_slabs_too(as_if_long, monkeypatch):
    X, y = round_problem().X[:, :6], round_problem().y
    problem = gsc.SoftMarginProblem(X, y, y, loss="logistic")
    plain, trees = gsc.solve(problem), as_if_long()
    monkeypatch.setattr(strategy, "_MOSTLY_OPEN", 0.0)
    monkeypatch.setattr(sqp.SqpSolver, "least_flops", 1e4)
    result = gsc.solve(problem)
    assert_same_optimum(result, plain)
    assert len(trees) == 1
