"""Dependent immutable columns are proven to be so, or named."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import gsc_cvx as gsc
from gsc_cvx import catalogue
from gsc_cvx.certificate.sphere.deadline import Deadline
from gsc_cvx.problem import prepare


def with_immutable(columns, store=np.asarray, **options):
    random = np.random.default_rng(0)
    x, noise = random.normal(size=(2, len(columns)))
    X, y = np.column_stack([x, columns]), x + columns[:, 0] + noise
    cost = gsc.NormCost(immutable=range(1, X.shape[1]))
    return gsc.StackelbergProblem(store(X), y, np.maximum(y, 0), cost=cost, **options)


def assert_proven_as_without_the_last(columns, **options):
    full, less = (gsc.solve(with_immutable(part, **options)) for part in (columns, columns[:, :-1]))
    assert full.status == "optimal"
    assert full.objective == pytest.approx(less.objective)


def test_a_large_one_hot_group_is_proven():
    assert_proven_as_without_the_last(np.eye(420)[np.arange(1300) % 420], store=sp.csr_array)


def test_crossed_groups_are_proven_without_an_intercept():
    levels = np.random.default_rng(1).integers([40, 5], size=(600, 2)).T
    columns = np.hstack([np.eye(40)[levels[0]], np.eye(5)[levels[1]]])
    assert_proven_as_without_the_last(columns, fit_intercept=False)


def test_a_sum_is_proven_only_if_it_is_exact_in_every_row():
    parts = np.random.default_rng(1).integers(-999, 999, size=(200, 6)) / 8
    columns = np.column_stack([parts, parts @ [1, 2, -3, 0.5, 0, 7]])
    assert_proven_as_without_the_last(columns)
    columns[-1, -1] = np.nextafter(columns[-1, -1], np.inf)
    assert prepare(with_immutable(columns)).free.doubtful is not None


def test_the_economic_columns_of_the_buildings_are_proven_dependent():
    name = next(name for name in catalogue.names("stackelberg") if "building" in name)
    given = catalogue.load(name).problem
    cost = gsc.NormCost(immutable=range(12, 107))
    z = np.maximum(given.y, np.median(given.y))
    problem = gsc.StackelbergProblem(given.X[:, :107], given.y, z, cost=cost)
    assert len(prepare(problem).free.dropped) == 96 - len(np.unique(problem.X[:, 12:], axis=0))
    assert gsc.solve(problem).status == "optimal"


@pytest.mark.filterwarnings("ignore::gsc_cvx.UnprovenWarning")
def test_work_that_the_deadline_leaves_out_costs_the_proof_only(monkeypatch):
    random = np.random.default_rng(0)
    inside = gsc.SphereProblem(random.normal(size=(99, 70)), random.normal(size=99) / 100)
    problems = {"auto": with_immutable(np.eye(3)[np.arange(30) % 3]), "krylov": inside}
    best = {method: gsc.solve(problem) for method, problem in problems.items()}
    monkeypatch.setattr("gsc_cvx.certificate.sphere.deadline._GRACE_SECONDS", -100)
    assert Deadline().allows(1e30)
    for method, problem in problems.items():
        result = gsc.solve(problem, method)
        assert result.status == "time_limit"
        assert result.bound < best[method].bound <= result.objective


def test_an_estimator_names_a_column_that_is_nearly_dependent():
    x, other, y = np.random.default_rng(0).normal(size=(3, 40))
    table = pd.DataFrame({"x": x, "age": other, "months": 12 * other + 1e-10 * y})
    model = gsc.StackelbergRegressor(gamma=0.1, cost=gsc.NormCost(immutable=["age", "months"]))
    with pytest.warns(UserWarning, match="immutable column '(age|months)'"):
        model.fit(table, y, z=1)
