"""Threads and processes change nothing in a finished solve."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest

import gsc_cvx as gsc
from gsc_cvx import catalogue
from tests.margin.brute import random_case


def fingerprint(result):
    certificate = [np.asarray(array).tolist() for array in vars(result.certificate).values()]
    return result.status, result.coef.tolist(), result.intercept, result.bound, certificate


@pytest.fixture
def problems():
    return [
        random_case(7000, hard, users="aligned", features=3, cost=[cost]).problem()
        for hard in (False, True)
        for cost in ("", "p1", "pinf", "metric")
    ]


@pytest.mark.parametrize("name", ["wine_red-budget2-noise10", "wine_red-hard5"])
def test_the_number_of_threads_does_not_matter(name):
    problem = catalogue.load(name).problem
    one, two = (gsc.solve(problem, threads=threads, time_limit=None) for threads in (1, 2))
    assert one.status == "optimal"
    assert fingerprint(one) == fingerprint(two)


def test_solves_in_several_threads_do_not_disturb_each_other(problems, wine):
    shared = [wine.problem, wine.problem, *problems, *problems]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(gsc.solve, shared))
    alone = {problem: fingerprint(gsc.solve(problem)) for problem in set(shared)}
    assert [fingerprint(result) for result in together] == [alone[problem] for problem in shared]


def test_joblib_workers_give_the_same_answers(problems):
    here = [gsc.solve(problem) for problem in problems]
    there = joblib.Parallel(n_jobs=2)(joblib.delayed(gsc.solve)(problem) for problem in problems)
    for problem, mine, theirs in zip(problems, here, there, strict=True):
        assert theirs.status == mine.status
        assert theirs.objective == pytest.approx(mine.objective, rel=1e-9)
        assert gsc.verify(problem, theirs.certificate) == pytest.approx(theirs.bound, rel=1e-12)


def test_a_solved_problem_can_be_pickled_and_not_changed(problems):
    problem = problems[0]
    result = gsc.solve(problem)
    assert fingerprint(gsc.solve(pickle.loads(pickle.dumps(problem)))) == fingerprint(result)
    with pytest.raises(AttributeError):
        problem.lam = 1.0
    with pytest.raises(ValueError, match="read-only"):
        problem.X[0, 0] = 1.0
