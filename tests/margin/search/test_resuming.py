"""An unfinished tree is a certificate, from which the search goes on."""

from dataclasses import replace

import numpy as np
import pytest

import gsc_cvx as gsc
from gsc_cvx import catalogue
from gsc_cvx.certificate.margin.check import MarginChecker
from gsc_cvx.files import load_result, save_result
from gsc_cvx.search import strategy
from tests.margin.search.problems import KINDS, leaves, round_problem


@pytest.mark.parametrize("kind", KINDS)
def test_a_search_in_pieces_does_the_work_of_one(kind, stopped):
    problem = round_problem(kind)
    whole = gsc.solve(problem)
    first = stopped(problem, 0.3 * whole.details["nodes"])
    second = stopped(problem, 0.2 * whole.details["nodes"], resume=first)
    last = gsc.solve(problem, resume=second)
    assert (last.status, last.objective) == ("optimal", pytest.approx(whole.objective, rel=1e-4))
    assert first.gap >= second.gap > last.gap
    assert leaves(last) - leaves(second) == last.details["nodes"] / 2
    assert leaves(last) < 1.5 * leaves(whole)


def test_a_file_resumes_and_a_finer_tolerance_extends_the_tree(tmp_path):
    problem = round_problem()
    rough = gsc.solve(problem, tol=0.1)
    save_result(tmp_path / "rough.gsc", problem, rough)
    fine = gsc.solve(problem, resume=load_result(tmp_path / "rough.gsc"))
    assert fine.status == "optimal"
    assert leaves(fine) == leaves(rough) + fine.details["nodes"] / 2 > leaves(rough)
    assert gsc.solve(problem, resume=fine).details["nodes"] == 0


@pytest.mark.parametrize("saved", [False, True])
def test_a_tree_is_checked_only_once_before_it_is_resumed(saved, stopped, monkeypatch, tmp_path):
    problem, sizes, leaf_bounds = round_problem(), [], MarginChecker.leaf_bounds

    def counted(checker, certificate):
        sizes.append(len(certificate.leaf_dual))
        return leaf_bounds(checker, certificate)

    first = earlier = stopped(problem, 300)
    if saved:
        save_result(tmp_path / "first.gsc", problem, first)
        earlier = load_result(tmp_path / "first.gsc")
    monkeypatch.setattr(MarginChecker, "leaf_bounds", counted)
    assert gsc.solve(problem, resume=earlier).status == "optimal"
    assert sizes.count(leaves(first)) == saved


def test_data_that_has_changed_in_place_is_refused(stopped):
    X, y = round_problem().X.copy(), round_problem().y
    problem = gsc.SoftMarginProblem(X, y, y)
    first = stopped(problem, 300)
    X *= 3
    with pytest.raises(gsc.InvalidInput, match="resume: the result is for other data"):
        gsc.solve(problem, resume=first)


def test_no_time_keeps_what_there_was(stopped):
    problem = round_problem()
    first = stopped(problem, 300)
    with pytest.warns(gsc.UnprovenWarning):
        again = gsc.solve(problem, resume=first, time_limit=0)
    assert (again.objective, again.bound) == pytest.approx((first.objective, first.bound))


def test_a_tree_in_another_order_is_resumed_too(stopped):
    problem = round_problem()
    first = gsc.solve(problem, tol=0.2)
    tree = first.certificate
    children = np.where(tree.children < 0, -1 - leaves(first) - tree.children, tree.children)
    tree = replace(
        tree, children=children, leaf_dual=tree.leaf_dual[::-1], leaf_mu=tree.leaf_mu[::-1]
    )
    seen = []
    result = gsc.solve(problem, resume=replace(first, certificate=tree), callback=seen.append)
    assert result.status == "optimal"
    assert min(now.bound for now in seen) >= first.bound > 0.0026


@pytest.mark.parametrize("saved", [False, True])
def test_a_result_for_another_problem_is_refused(saved, stopped, tmp_path):
    problem = round_problem()
    result = stopped(problem, 300)
    if saved:
        save_result(tmp_path / "result.gsc", problem, result)
        result = load_result(tmp_path / "result.gsc")
    X, y = problem.X, problem.y
    for other in (
        round_problem(seed=1),
        round_problem("hard"),
        gsc.SoftMarginProblem(X, y, y, lam=0.02),
        gsc.SoftMarginProblem(X[:-2], y[:-2], y[:-2]),
        gsc.SoftMarginProblem(X[:, 1:], y, y),
    ):
        with pytest.raises(gsc.InvalidInput, match="resume: the result is for other data"):
            gsc.solve(other, resume=result)


def test_options_that_cannot_work_are_named(stopped):
    problem = round_problem()
    result = stopped(problem, 1)
    for options, message in (
        ({"resume": "result.gsc"}, "load_result"),
        ({"resume": result, "start": result}, "leave out start"),
        ({"resume": result, "method": "scs"}, "needs method"),
        ({"checkpoint": "result.gsc"}, "checkpoint must be a function"),
        ({"checkpoint_interval": -1}, "checkpoint_interval"),
        ({"client": "localhost"}, "distributed.Client"),
    ):
        with pytest.raises(gsc.InvalidInput, match=message):
            gsc.solve(problem, **options)
    with pytest.raises(gsc.InvalidInput, match="needs no search"):
        gsc.solve(gsc.SphereProblem(np.eye(2), [1.0, 1.0]), resume=result)


def test_each_checkpoint_is_proven_and_can_be_resumed():
    problem, saved = round_problem(), []
    final = gsc.solve(problem, checkpoint=saved.append, checkpoint_interval=0)
    saved = [result for result in saved if leaves(result) > 1]
    middle = saved[len(saved) // 2]
    assert leaves(saved[0]) < leaves(middle) < leaves(final)
    assert (middle.status, middle.bound) == ("interrupted", gsc.verify(problem, middle.certificate))
    assert gsc.solve(problem, resume=middle).status == "optimal"


def test_a_tree_made_for_a_lower_bound_rises_in_many_steps_to_the_proof(monkeypatch):
    problem, seen = round_problem(), []
    whole = gsc.solve(problem)
    # With so few flops in sight, the search settles for a tree whose slabs prove less.
    monkeypatch.setattr(strategy, "_HEAD_START", 1)
    monkeypatch.setattr(strategy, "_UNLIMITED", 1e7)
    result = gsc.solve(problem, callback=lambda now: seen.append(now.bound), time_limit=None)
    assert (result.status, result.objective) == (
        "optimal",
        pytest.approx(whole.objective, rel=1e-4),
    )
    assert seen[-1] * (1 - 1e-9) <= result.bound <= result.objective
    assert (np.diff(seen) >= 0).all()
    assert len(set(np.round(seen, 6))) > 5


def test_trials_give_a_bound_long_before_the_proof(stopped, monkeypatch):
    monkeypatch.setattr(strategy, "_HEAD_START", 1)
    problem = catalogue.load("heart-budget2-noise0").problem
    relaxed, early = stopped(problem, 0), stopped(problem, 30_000, time_limit=None)
    assert early.gap < 0.8 * relaxed.gap
