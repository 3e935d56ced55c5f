"""Solves whose kernels become ready late, or never."""

import itertools
import os
import subprocess
import sys

import numpy as np
import pytest

import gsc_cvx as gsc
from gsc_cvx import catalogue
from gsc_cvx.control.stopping import Reason, Stop
from gsc_cvx.gradient import margin
from gsc_cvx.margin import global_search
from gsc_cvx.margin.relaxation import continuation


@pytest.mark.parametrize("polls", [1, 3, 8])
@pytest.mark.parametrize("p", [2, np.inf])
def test_the_compiled_search_takes_over_at_any_point(monkeypatch, polls, p):
    whole = catalogue.load("banknote-budget2-noise0").problem
    problem = gsc.SoftMarginProblem(whole.X[::5], whole.y[::5], whole.y[::5], cost=gsc.NormCost(p))
    expected, count, seen = gsc.solve(problem), itertools.count(), []
    monkeypatch.setattr(global_search, "is_ready", lambda *_, **__: next(count) >= polls)
    result = gsc.solve(problem, callback=lambda now: seen.append((-now.objective, now.bound)))
    assert result.status == "optimal"
    assert result.objective == pytest.approx(expected.objective, rel=1e-6)
    assert (np.diff(seen, axis=0) >= -1e-12).all()


def test_a_path_does_without_its_kernel(monkeypatch):
    problem, lams = catalogue.load("banknote-budget2-noise30").problem, np.geomspace(0.1, 0.05, 5)
    monkeypatch.setattr(continuation, "is_ready", lambda *_: False)
    assert all(result.status == "optimal" for result in gsc.solve_lam_path(problem, lams))


def test_training_that_waits_past_its_limit_returns_its_start(monkeypatch):
    def wait_in_vain(*_):
        raise Stop(Reason.TIME_LIMIT)

    monkeypatch.setattr(margin, "wait_for", wait_in_vain)
    with pytest.warns(gsc.UnprovenWarning):
        result = gsc.solve(gsc.SoftMarginProblem([[0], [1]], [-1, 1], 1), "adam", start=[0.5])
    assert (result.status, result.coef[0]) == ("time_limit", 0.5)


def test_a_small_search_imports_no_numba():
    problem = "gsc.SoftMarginProblem([[0], [1], [3]], [1, -1, 1], [1, -1, 1], lam=0.1)"
    code = f"import sys, gsc_cvx as gsc; print(gsc.solve({problem}).status, 'numba' in sys.modules)"
    gsc.solve(eval(problem))  # so that no compiler is left running
    environment = os.environ | {"GSC_CVX_WAIT_FOR_COMPILER": "0"}
    output = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert output.split() == ["optimal", "False"]
