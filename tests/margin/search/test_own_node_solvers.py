"""The searches that bring node solvers of their own checkpoint, resume and use a cluster too."""

from functools import cache

import numpy as np
import pytest

import gsc_cvx as gsc
from tests.margin.search.problems import leaves, local_client
from tests.scorecard import enumeration

pytestmark = pytest.mark.parametrize("kind", ["quadratic", "worst budget", "scorecard"])
TOLERANCES = {"quadratic": 0.02, "worst budget": 0.005, "scorecard": 1e-4}


def problem_of(kind):
    if kind == "scorecard":
        return enumeration.case(3, "aligned", "hinge").problem()
    X, y = np.random.default_rng(0).normal(size=(20, 2)), np.tile([-1.0, 1.0], 10)
    if kind == "quadratic":
        return gsc.SoftMarginProblem(X, y, y, cost=gsc.QuadraticCost(), budget=0.5)
    z = np.where(np.arange(20) % 5, y, -y)
    return gsc.SoftMarginProblem(X, y, z, budget=gsc.Budgets.worst_of([1, 4]))


@cache
def checkpoints(kind):
    saved = []
    options = {"tol": TOLERANCES[kind], "checkpoint": saved.append, "checkpoint_interval": 0}
    return saved, gsc.solve(problem_of(kind), **options)


def assert_finished(kind, result):
    whole = checkpoints(kind)[1]
    assert result.status == "optimal"
    assert leaves(result) > 1
    assert result.objective == pytest.approx(whole.objective, rel=TOLERANCES[kind])


def test_the_last_checkpoint_is_resumed(kind):
    last = checkpoints(kind)[0][-1]
    assert last.status == "interrupted"
    assert_finished(kind, gsc.solve(problem_of(kind), resume=last, tol=TOLERANCES[kind]))


def test_a_cluster_does_the_work(kind):
    distributed = pytest.importorskip("distributed")
    with local_client(processes=False) as client, distributed.get_task_stream(client) as stream:
        result = gsc.solve(problem_of(kind), client=client, tol=TOLERANCES[kind])
    assert_finished(kind, result)
    assert "cluster" not in result.message
    assert any("run_remotely" in str(task["key"]) for task in stream.data)
