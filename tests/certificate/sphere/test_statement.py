"""A statement that is written by hand must hold doubles, for which the allowances are derived."""

import numpy as np
import pytest
import scipy.sparse as sp

import gsc_cvx as gsc
from gsc_cvx.certificate import Refusal
from gsc_cvx.certificate.mixture.form import reduce
from gsc_cvx.certificate.sphere.reduction import UnitSphere
from gsc_cvx.certificate.sphere.statement import SphereStatement, StackelbergStatement


@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("kind", [np.float32, np.int8])
def test_a_matrix_of_another_type_is_refused(store, kind):
    with pytest.raises(Refusal, match=f"must hold doubles, not {np.dtype(kind)}"):
        UnitSphere(SphereStatement(store(np.eye(2, dtype=kind)), np.ones(2)))


@pytest.mark.parametrize("name", ["X", "prices", "shares", "scale", "metric", "sample_weight"])
def test_each_array_of_single_precision_is_refused(name):
    arrays = {"X": np.eye(2), "prices": np.ones(1), "shares": np.ones(1)}
    given = (arrays | {"metric": np.eye(2)}).get(name, np.ones(2))
    labels = {"y": np.ones(2), "z": np.zeros(2)}
    reduce(StackelbergStatement(**labels, **arrays | {name: given}))
    with pytest.raises(Refusal, match=f"{name} must hold doubles"):
        reduce(StackelbergStatement(**labels, **arrays | {name: given.astype(np.float32)}))


def test_a_problem_converts_single_precision_itself():
    random = np.random.default_rng(2)
    X, weights = random.normal(size=(40_000, 3)).astype("f4"), random.random(40_000).astype("f4")
    y = X @ [1.0, 2, 3] + 0.05 * random.normal(size=len(X))
    settings = {"gamma": np.float32(1e4), "fit_intercept": False, "sample_weight": weights}
    cost = gsc.NormCost(scale=np.float32([1, 2, 3]))
    result = gsc.solve(gsc.StackelbergProblem(X, y, 0, cost=cost, **settings))
    alpha = np.sum((result.coef / [1, 2, 3]) ** 2) / 1e4
    objective = weights @ (X @ result.coef / (1 + alpha) - y) ** 2
    assert result.status == "optimal"
    assert (1 - 1e-4) * objective <= result.bound <= objective
