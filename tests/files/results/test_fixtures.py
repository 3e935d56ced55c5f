"""Result files of every format version must verify for ever. Never write these files again."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_svmlight_file

import gsc_cvx as gsc
from gsc_cvx.files import load_result
from gsc_cvx.files.readers.table import Reading
from gsc_cvx.files.results.recheck import rebuild_problem

FIXTURES = Path(__file__).parents[1] / "fixtures"
PEOPLE = pd.read_csv(FIXTURES / "people.csv").dropna()
FEATURES = PEOPLE[["income", "debt", "savings"]].assign(
    east=PEOPLE["region"] == "east", west=PEOPLE["region"] == "west"
)


def verified(name, data):
    saved = load_result(FIXTURES / name)
    result = saved.verify(rebuild_problem(saved, FIXTURES / data, Reading())[0])
    assert result.status == "optimal"
    assert result.bound == pytest.approx(result.objective, rel=1e-4)
    return result


def test_version_1_with_a_search_tree():
    result = verified("v1-tree.gsc", "people.csv")
    X = FEATURES.to_numpy(float)
    scores = (X - X.mean(axis=0)) / X.std(axis=0) @ result.coef + result.intercept
    reach = np.linalg.norm(result.coef[:3] / [1, 2, 1])
    y, z = (np.where(PEOPLE[name] == "grant", 1, -1) for name in ("outcome", "wish"))
    hinge = np.maximum(1 - y * (scores + z * PEOPLE["budget"] * reach), 0)
    penalty = 0.01 * (reach**2 + result.coef[3:] @ result.coef[3:])
    assert result.objective == pytest.approx(penalty + np.average(hinge, weights=PEOPLE["weight"]))
    assert len(result.certificate.split_axis) > 5


def test_version_1_regression():
    result = verified("v1-regression.gsc", "people.csv")
    alpha = result.coef[:3] @ result.coef[:3] / 0.5
    scores = FEATURES.to_numpy(float) @ result.coef + result.intercept
    errors = (alpha * PEOPLE["asked"] + scores) / (1 + alpha) - PEOPLE["limit"]
    assert result.objective == pytest.approx(PEOPLE["weight"] @ errors**2)


def test_version_1_hard_margin_on_libsvm():
    result = verified("v1-hard.gsc", "points.libsvm")
    X, labels = load_svmlight_file(FIXTURES / "points.libsvm")
    margins = np.where(labels >= 2, 1, -1) * (X @ result.coef + result.intercept)
    assert result.objective == pytest.approx(margins.min() / np.abs(result.coef).sum() + 2)


def test_version_1_from_python():
    saved = load_result(FIXTURES / "v1-metric.gsc")
    cost = gsc.NormCost(metric=[[4.0]])  # so the budget of 4 is a distance of 2
    X, y, z = [[-7], [-4], [6], [9]], [-1, -1, 1, 1], [-1, 1, 1, -1]
    result = saved.verify(gsc.HardMarginProblem(X, y, z, budget=4, cost=cost))
    assert (result.status, result.bound) == ("optimal", pytest.approx(2 * 4.5))


def test_version_2_audit_with_sparse_data():
    audit = load_result(FIXTURES / "v2-audit.gsc").verify_audit()
    assert audit.verdict == "suboptimal"
    assert (audit.objective, audit.bound) == pytest.approx((0.1 * 0.3**2, 0.4 / 81), rel=1e-4)
