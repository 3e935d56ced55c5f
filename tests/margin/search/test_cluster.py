"""The search on a Dask cluster, which the tests start on this machine."""

import os
import signal

import pytest

import gsc_cvx as gsc
from gsc_cvx import catalogue
from gsc_cvx.search import driver, pools
from tests.margin.search.problems import local_client, round_problem


@pytest.fixture
def heart():
    return catalogue.load("heart-budget2-noise0")


def assert_proven(instance, result):
    assert result.status == "optimal"
    assert result.objective == pytest.approx(instance.best_known, rel=1e-4)
    assert gsc.verify(instance.problem, result.certificate) == result.bound


def test_a_killed_worker_costs_only_time(heart):
    with local_client() as client:
        alive = list(client.run(os.getpid).values())

        def kill_one(now):
            if now.nodes > 20_000 and len(alive) == 2:
                os.kill(alive.pop(), signal.SIGTERM)

        result = gsc.solve(heart.problem, client=client, callback=kill_one, time_limit=None)
    assert len(alive) == 1
    assert "cluster" not in result.message
    assert_proven(heart, result)


def test_the_search_outlives_its_cluster(heart):
    with local_client(processes=False) as client:

        def close(now):
            if now.nodes:
                client.close()

        result = gsc.solve(heart.problem, client=client, callback=close, time_limit=None)
    assert "The search left the cluster" in result.message
    assert_proven(heart, result)


def test_without_workers_the_search_runs_here():
    with local_client(processes=False, n_workers=0) as client:
        result = gsc.solve(round_problem(), client=client)
    assert result.status == "optimal"
    assert "the cluster had no workers" in result.message


def test_workers_may_all_leave_and_others_arrive(heart, monkeypatch):
    monkeypatch.setattr(pools, "RECOUNT_SECONDS", 0.02)
    monkeypatch.setattr(driver, "RECOUNT_SECONDS", 0.02)
    with local_client(processes=False) as client:
        changes = [(60_000, client.nthreads), (10_000, dict)]

        def scale(now):
            if changes and now.nodes > changes[-1][0]:
                client.nthreads = changes.pop()[1]

        result = gsc.solve(heart.problem, client=client, callback=scale)
    assert not changes
    assert "the cluster had no workers" in result.message
    assert_proven(heart, result)


@pytest.mark.filterwarnings("error:Sending large graph")
def test_large_jobs_bring_no_advice_that_a_user_cannot_follow(heart):
    config = pytest.importorskip("dask.config")
    with (
        local_client(processes=False) as client,
        config.set({"distributed.admin.large-graph-warning-threshold": 1}),
    ):
        result = gsc.solve(heart.problem, client=client, tol=0.2)
    assert result.status == "optimal"
    assert "cluster" not in result.message


def test_workers_tighten_the_slabs_of_a_long_search(heart, as_if_long):
    trees = as_if_long()
    with local_client(processes=False) as client:
        result = gsc.solve(heart.problem, client=client, time_limit=None)
    assert len(trees) == 1
    assert "cluster" not in result.message
    assert_proven(heart, result)
