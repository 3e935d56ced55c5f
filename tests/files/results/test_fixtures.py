"""Result files of every format version must verify for ever. Never write these files again."""

import hashlib
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_svmlight_file

import gsc_cvx as gsc
from gsc_cvx.files import load_result
from gsc_cvx.files.deploy import load_model
from gsc_cvx.files.readers.table import Reading
from gsc_cvx.files.results.recheck import rebuild_problem, sampling_of

FIXTURES = Path(__file__).parents[1] / "fixtures"
PEOPLE = pd.read_csv(FIXTURES / "people.csv").dropna()
FEATURES = PEOPLE[["income", "debt", "savings"]].assign(
    east=PEOPLE["region"] == "east", west=PEOPLE["region"] == "west"
)


def verified(name, data):
    saved = load_result(FIXTURES / name)
    result = saved.verify(rebuild_problem(saved, FIXTURES / data, Reading()).problem)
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


def test_version_2_logistic_loss_with_a_rule_and_a_range_of_budgets():
    result = load_result(FIXTURES / "v2-logistic.gsc").verify()
    X, y = np.array([[0, 1], [1, -1], [3, 0.5], [2, 2]]), np.array([1, -1, 1, -1])
    w, b = result.coef, result.intercept
    losses = np.logaddexp(0, -y * (X @ w + b) - 2 * np.linalg.norm(w))
    assert result.objective == pytest.approx(losses.mean() + 0.1 * w @ w + 0.05 * b**2)
    assert (result.status, len(result.certificate.points)) == ("optimal", 12)


def test_version_2_room_budgets_filled_cells_and_held_out_rows():
    result = verified("v2-room.gsc", "people.csv")
    held_out = sampling_of(load_result(FIXTURES / "v2-room.gsc"), None).held_out
    people = pd.read_csv(FIXTURES / "people.csv")[~held_out]
    debt, east = people["debt"], people["region"] == "east"
    columns = people["income"], debt.fillna(debt.median()), debt.isna(), people["savings"]
    X = np.column_stack([*columns, east, ~east]).astype(float)
    y, z = (np.where(people[name] == "grant", 1, -1) for name in ("outcome", "wish"))
    weights = people["weight"] / people.groupby("outcome")["weight"].transform("sum") / 2
    w, spread = result.coef, np.where(X.std(axis=0), X.std(axis=0), 1)
    directions = np.outer(z, np.sign(w))
    distances = np.where(directions > 0, X.max(axis=0) - X, X - X.min(axis=0))
    expected = 0.03 * w @ w + 0.01 * np.abs(w).sum()
    for budget, share in (0, 1 / 7), (1, 2 / 7), (2, 4 / 7):
        room = np.minimum(budget * spread * [0.5, 0.5, 0, 0.5, 0, 0], distances)
        room[:, 1] = np.floor(room[:, 1] + 1e-9)
        scores = (X + directions * room - X.mean(axis=0)) / spread @ w + result.intercept
        expected += share * weights @ np.maximum(1 - y * scores, 0) ** 2
    assert result.objective == pytest.approx(expected)


def test_version_2_prices_and_a_ridge():
    result = verified("v2-prices.gsc", "people.csv")
    w = result.coef
    scores, expected = FEATURES.to_numpy(float) @ w + result.intercept, 2 * w @ w
    for alpha in w[:3] @ w[:3] / np.array([0.1, 1, np.inf]):
        errors = (alpha * PEOPLE["asked"] + scores) / (1 + alpha) - PEOPLE["limit"]
        expected += errors @ errors / 3
    assert result.objective == pytest.approx(expected)


def test_version_2_hinge_with_weights_that_its_scales_ignored():
    result = verified("v2-hinge.gsc", "people.csv")
    assert result.objective == pytest.approx(0.039128136)  # as that release printed it


def test_version_2_search_goes_on():
    saved = load_result(FIXTURES / "v2-loose.gsc")
    assert (saved.verify().status, saved.verify(tol=0.05).status) == ("unproven", "optimal")
    result = gsc.solve(saved.problem, resume=saved)
    assert (result.status, result.objective) == ("optimal", pytest.approx(0.4470509, rel=1e-4))


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("v1-hard", "points.libsvm"),
        ("v2-room", "people.csv"),
        ("v2-prices", "people.csv"),
        ("v2-logistic", None),
        ("v2-audit", None),
    ],
)
def test_a_pickle_of_a_loaded_file_is_as_good_as_the_file(name, data):
    old = pickle.loads((FIXTURES / "v2-saved.pickle").read_bytes())[name]
    saved = load_result(FIXTURES / f"{name}.gsc")
    problem = data and rebuild_problem(old, FIXTURES / data, Reading()).problem
    assert old.verify(problem).bound == saved.verify(problem).bound
    assert old.verify(problem).status == "optimal"


def test_version_3_sealed_with_a_seed_and_a_cutoff():
    result, saved = verified("v3-hinge.gsc", "people.csv"), load_result(FIXTURES / "v3-hinge.gsc")
    problem, _, _, sampling = rebuild_problem(saved, FIXTURES / "people.csv", Reading())
    stream = hashlib.shake_256(b"holdout 3").digest(8 * 40)
    people = pd.read_csv(FIXTURES / "people.csv").assign(lot=np.frombuffer(stream, "<u8"))
    lots = people.groupby("outcome")["lot"]
    assert (sampling.held_out == (lots.rank() <= (lots.transform("size") / 4).round())).all()
    w, weights = result.coef, problem.sample_weight
    reached = problem.X @ w + result.intercept + problem.z * 0.5 * np.linalg.norm(w[:2])
    hinge = np.average(np.maximum(1 - problem.y * reached, 0), weights=weights)
    assert result.objective == pytest.approx(0.01 * w @ w + hinge)
    own = people["weight"][~sampling.held_out] * np.where(problem.y > 0, 1, 3)
    costs = [own @ ((reached >= cutoff) != (problem.y > 0)) for cutoff in (saved.cutoff, *reached)]
    assert costs[0] == min(costs)


def test_version_3_scorecard():
    verified("v3-card.gsc", "people.csv")
    card = load_result(FIXTURES / "v3-card.gsc").scorecard
    assert (card.feature_names, card.base_score) == (("income", "debt", "region"), 500)


@pytest.mark.parametrize("name", ["v3-hinge", "v3-card"])
def test_an_export_scores_as_its_result_does(name):
    people = pd.read_csv(FIXTURES / "people.csv")
    result, export = (load_model(FIXTURES / f"{name}.{suffix}") for suffix in ("gsc", "json"))
    assert export.decision_function(people) == pytest.approx(result.decision_function(people))
    assert (export.cutoff, export.classes) == (result.cutoff, ("deny", "grant"))


def test_version_3_regression_with_one_hash():
    result = verified("v3-regression.gsc", "people.csv")
    people, alpha = pd.read_csv(FIXTURES / "people.csv"), result.coef @ result.coef / 0.5
    scores = people[["income", "savings"]].to_numpy() @ result.coef + result.intercept
    errors = (alpha * people["asked"] + scores) / (1 + alpha) - people["limit"]
    assert (result.objective, result.details["differing"]) == (pytest.approx(errors @ errors), [])


def test_version_3_performative_users_with_one_unknown_budget():
    saved = load_result(FIXTURES / "v3-performative.gsc")
    X, y = np.array([[0, 1], [1, -1], [3, 0.5], [2, 2]]), np.array([1, -1, 1, -1])
    budgets = [0, np.array([0.1, 0, 0.2, 0])]
    worst = gsc.Budgets.worst_of(budgets)
    result = saved.verify(gsc.SoftMarginProblem(X, y, -y, budget=worst, **saved.settings))
    margins, square = y * (X @ result.coef + result.intercept), sum((result.coef / [1, 2]) ** 2)
    loss = max(np.logaddexp(0, each * square - margins).mean() for each in budgets)
    assert (result.status, result.objective) == ("optimal", pytest.approx(0.1 * square + loss))
