import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gsc_cvx as gsc
from gsc_cvx import responses
from gsc_cvx.evaluation.warnings import model_warnings

random = np.random.default_rng(0)
X = pd.DataFrame(random.normal(size=(600, 3)), columns=["age", "income", "debt"])
Y = np.where(X @ [1, 1, -1] + random.normal(size=600) > 0, 1, -1)
Z, WEIGHTS = random.choice([-1, 1], 600), random.integers(0, 4, 600)
MODEL = ([1.0, 2.0, -1.0], 0.3)
COSTS = [None, gsc.NormCost(1, immutable=[1]), gsc.NormCost(np.inf, scale=[1, 2, 3])]


def test_a_case_worked_by_hand():
    table = pd.DataFrame({"age": 0.0, "income": [-3, -1, -0.5, 1, 2]})
    y, groups = ["grant", "grant", "deny", "deny", "grant"], ["a", "b", "b", "a", "b"]
    found = gsc.evaluate(
        {"income": 2, "age": 0}, table, y, "grant", budget=2, groups=groups, smallest_group=1
    )
    assert (found.before.accuracy, found.after.accuracy) == (0.4, 0.4)
    assert (found.before.approval_rate, found.after.approval_rate) == (0.4, 0.8)
    assert found.before.auc == pytest.approx(2 / 6)
    assert found.after.auc == pytest.approx(2.5 / 6)  # the two who move are tied
    assert (found.moved, found.mean_cost, found.majority_accuracy) == (0.4, 0.75, 0.6)
    assert found.to_frame("features").loc["income"].tolist() == [1, 0.75]
    assert found.to_frame("features").loc["age"].tolist() == [0, 0]
    assert found.to_frame("groups").burden.to_dict() == {"a": 3, "b": 0.5}
    assert found.to_frame().loc["after", "balanced_accuracy"] == pytest.approx(1 / 3)
    assert "5 rows, unweighted" in str(pickle.loads(pickle.dumps(found)))


@pytest.mark.parametrize("cost", COSTS)
@pytest.mark.parametrize("container", [np.array, sp.csr_array])
def test_rates_are_scikit_learns_on_the_moved_points(cost, container):
    found = gsc.evaluate(MODEL, container(X), Y, Z, budget=0.4, cost=cost, sample_weight=WEIGHTS)
    response = responses.respond(X, MODEL, z=Z, budget=0.4, cost=cost)
    for rates, points in (found.before, X), (found.after, response.points):
        scores = points @ MODEL[0] + MODEL[1]
        labels, weighted = np.where(scores >= 0, 1, -1), {"sample_weight": WEIGHTS}
        assert rates.accuracy == pytest.approx(metrics.accuracy_score(Y, labels, **weighted))
        balanced = metrics.balanced_accuracy_score(Y, labels, **weighted)
        assert rates.balanced_accuracy == pytest.approx(balanced)
        auc = metrics.roc_auc_score(Y, scores.round(9) + labels, **weighted)
        assert rates.auc == pytest.approx(auc)
    changes = np.average(response.points - X, axis=0, weights=WEIGHTS * response.moved)
    assert [each.mean_change for each in found.features] == pytest.approx(changes)
    assert found.weighted


def test_residues_change_nothing():
    flags = np.c_[Y * Z, X.debt]
    found = gsc.evaluate([1, 9e-11], flags, Y, 1, budget=2)
    assert found.features[1].changed == 0
    assert any("only 2 values" in each for each in found.warnings)


def test_a_pipeline_is_given_raw_rows():
    raw, words = X * [1, 100, 5] + 7, np.where(Y > 0, "yes", "no")
    pipeline = make_pipeline(StandardScaler(), LogisticRegression()).fit(raw, words)
    cost = gsc.NormCost(scale=1 / raw.std(), immutable="age")
    found = gsc.evaluate(pipeline, raw, words, "yes", budget=2, cost=cost)
    assert found.before.accuracy == pipeline.score(raw, words)
    assert [each.name for each in found.features if each.changed] == ["income", "debt"]
    assert np.isnan(gsc.evaluate(pipeline, raw[Y > 0], words[Y > 0], "yes", budget=0).after.auc)


def test_users_who_cannot_move_are_counted():
    found = gsc.evaluate([1.0], [[-1], [1]], 1, 1, budget=2, cost=gsc.NormCost(immutable=0))
    assert (found.moved, found.burden, found.unreachable) == (0, 0, 0.5)


@pytest.mark.parametrize("cost", COSTS)
def test_no_intercept_on_a_grid_beats_the_tuned_one(cost):
    def accuracy(intercept):
        response = responses.respond(X, MODEL[0], intercept, Z, budget=0.4, cost=cost)
        return np.average(response.label_after == Y, weights=WEIGHTS)

    tuned = gsc.tune_threshold(MODEL, X, Y, Z, budget=0.4, cost=cost, sample_weight=WEIGHTS)
    assert accuracy(tuned) >= max(map(accuracy, np.linspace(-3, 3, 200)))


def test_an_audit_evaluates_both_models():
    problem = gsc.SoftMarginProblem(X, Y, 1, budget=0.5, sample_weight=WEIGHTS)
    audit = gsc.certify(problem, MODEL)
    for found, model in (audit.evaluation, MODEL), (audit.best_evaluation, audit.best):
        response = responses.respond_in(problem, model)
        assert found.moved == pytest.approx(np.average(response.moved, weights=WEIGHTS))
        assert f"{np.average(response.label_after == Y, weights=WEIGHTS):.1%}" in audit.message
    assert "weighted accuracy" in audit.message


@pytest.mark.parametrize(
    ("table", "model", "words"),
    [
        (X, MODEL, []),
        (X, ([1, 1, -1], -9), ["to none of the 600 rows"]),
        (X, ([0, 0, 0], 1), ["to 600 of the 600 rows", "one value"]),
        (X.assign(debt=X.debt.clip(lower=0)), ([0, 1, -2], -1), ["take 'debt' beyond"]),
        (X.assign(debt=1.0 * (X.debt > -1)), ([0, 1, -2], 0), ["leave 'debt' between"]),
    ],
)
def test_warnings(table, model, words):
    sentences = model_warnings(gsc.SoftMarginProblem(table, Y, 1, budget=1), model)
    assert len(sentences) == len(words)
    assert all(word in sentence for word, sentence in zip(words, sentences, strict=True))


def test_a_result_knows_its_labels():
    words = np.where(Y > 0, "grant", "deny")
    result = gsc.solve(gsc.SoftMarginProblem(X, words, "grant", budget=0.3))
    approved = responses.respond(X, result, z="grant", budget=0.3).label_after > 0
    found = gsc.evaluate(result, X[Y > 0], words[Y > 0], "grant", budget=0.3)
    assert found.after.accuracy == pytest.approx(approved[Y > 0].mean())


def test_our_estimator_brings_its_users_and_any_other_model_needs_them():
    model = gsc.StrategicSVC(budget=0.5, wants=1, cost=gsc.NormCost(immutable=[0])).fit(X, Y)
    for table in X, X[["debt", "age", "income"]]:
        assert gsc.evaluate(model, table, Y, 1).after.accuracy == pytest.approx(model.score(X, Y))
    for call in gsc.evaluate, gsc.tune_threshold:
        with pytest.raises(gsc.InvalidInput, match="give budget"):
            call(model.result_, X, Y, 1)


def test_tiny_scores_still_rank():
    rows = [[1e-10], [2e-10], [3e-10], [4e-10]]
    assert gsc.evaluate(([1.0], -0.5), rows, [-1, -1, 1, 1], 1, budget=0).before.auc == 1


def test_a_rule_that_is_good_only_after_moves_is_named_with_the_callers_budget():
    y = np.where(X.age > -0.5, 1, -1)
    (warning,) = gsc.evaluate(([1.0], -1), X[["age"]], y, 1, budget=1.5).warnings
    assert f"{np.mean((X.age >= 1) == (y > 0)):.1%}, below the {np.mean(y > 0):.1%}" in warning
    assert "Budgets([0, 0.75, 1.5])" in warning


def test_printing_an_evaluation_sends_the_terminal_no_commands():
    table, groups = X.add_prefix("\x1b[2J"), np.where(Z > 0, "\x1b]0;title\x07", "a\nb")
    text = str(gsc.evaluate(MODEL, table, Y, 1, budget=1, groups=groups))
    assert all(line.isprintable() for line in text.split("\n"))
    assert r"Group a\nb" in text


def test_performative_users_all_move_and_the_worst_budget_counts():
    found = gsc.evaluate(MODEL, X, Y, 1, budget=0.1, cost=gsc.QuadraticCost())
    scores = X @ MODEL[0] + MODEL[1] + 0.1 * 6  # each adds ε‖w‖²
    assert (found.moved, found.after.accuracy) == pytest.approx(
        (1, np.mean((scores >= 0) == (Y > 0)))
    )
    assert found.after.auc == pytest.approx(metrics.roc_auc_score(Y, scores))
    each = [gsc.evaluate(MODEL, X, Y, 1, budget=budget).after.accuracy for budget in (0, 1)]
    worst = gsc.evaluate(MODEL, X, Y, 1, budget=gsc.Budgets.worst_of([0, 1]))
    assert worst.after.accuracy == pytest.approx(min(each))


def test_a_range_of_budgets_that_ends_at_a_constant_points_to_worst_of():
    with pytest.warns(gsc.ModelWarning, match=r"same label.*Budgets.worst_of\(\[0, 9\]\)"):
        gsc.StrategicSVC(budget=gsc.Budgets.between(0, 9), wants=1).fit(X[:31], Y[:31])
