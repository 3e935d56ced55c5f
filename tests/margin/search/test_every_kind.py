"""Every loss, penalty and cost checkpoints, resumes and runs on a cluster."""

import pickle
from functools import cache
from pathlib import Path

import pytest

import gsc_cvx as gsc
from gsc_cvx.margin import global_search
from gsc_cvx.margin.nodes.interior import InteriorSolver
from tests.margin.search.problems import leaves, local_client
from tests.margin.search.write_searches import KINDS, make_problem

pytestmark = pytest.mark.parametrize("kind", KINDS)


@cache
def whole(kind):
    return gsc.solve(make_problem(kind))


def assert_finished(kind, result):
    assert result.status == "optimal"
    assert result.objective == pytest.approx(whole(kind).objective, rel=1e-4)


@pytest.fixture(scope="module")
def client():
    with local_client(processes=False) as client:
        yield client


def test_a_checkpoint_is_resumed_with_its_tree(kind, monkeypatch):
    for solver in (global_search.ActiveSetSolver, global_search.SqpSolver):
        monkeypatch.setattr(solver, "least_flops", 1e4)  # or one job would end these searches
    problem, saved = make_problem(kind), []
    gsc.solve(problem, checkpoint=saved.append, checkpoint_interval=0)
    first = next(result for result in saved if leaves(result) > 1)
    last = gsc.solve(problem, resume=first)
    assert first.status == "interrupted"
    assert_finished(kind, last)
    assert kind == "p = 1" or leaves(last) == leaves(first) + last.details["nodes"] / 2


def test_a_search_that_the_last_release_saved_is_resumed(kind):
    saved = pickle.loads((Path(__file__).parent / "fixtures/e487264.pickle").read_bytes())
    problem, first = saved[kind]
    last = gsc.solve(problem, resume=first)
    assert_finished(kind, last)
    assert last.bound >= first.bound * (1 - 1e-9)
    assert kind == "p = 1" or leaves(last) == leaves(first) + last.details["nodes"] / 2


def test_a_cluster_does_the_work(kind, client):
    from distributed import get_task_stream

    with get_task_stream(client) as stream:
        result = gsc.solve(make_problem(kind), client=client)
    assert_finished(kind, result)
    assert "cluster" not in result.message
    assert any("run_remotely" in str(task["key"]) for task in stream.data)


def test_the_plain_solver_agrees(kind, monkeypatch):
    expected = whole(kind).objective
    monkeypatch.setattr(global_search, "quickest_solver", lambda state: InteriorSolver)
    result = gsc.solve(make_problem(kind), tol=0.3)
    assert result.status == "optimal"
    assert result.bound <= expected <= result.objective * (1 + 1e-4)
