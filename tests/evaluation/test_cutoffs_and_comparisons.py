import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import sem

import gsc_cvx as gsc
from gsc_cvx.evaluation import thresholds
from gsc_cvx.evaluation.calibration import calibration
from gsc_cvx.evaluation.proxies import find_proxies
from gsc_cvx.evaluation.samples import sample_of

random = np.random.default_rng(0)
X = random.normal(size=(400, 2))
Y = np.where(random.random(400) < expit(2 * X[:, 0]), 1, -1)
WEIGHTS, GRID = random.integers(0, 4, 400), np.linspace(-4, 5, 2000)
GOOD, POOR = ([2.0, 0.0], 0.0), ([0.3, 1.0], 5.0)


def approved(cutoffs, budget, z=1):
    """Who gets what they want from GOOD, for each cut-off."""
    return z * (2 * X[:, 0] + 2 * z * budget - np.reshape(cutoffs, (-1, 1))) >= 0


@pytest.mark.parametrize("z", [1, -1])
@pytest.mark.parametrize("buckets", [16, 4096])
@pytest.mark.parametrize("kind", [gsc.Budgets, gsc.Budgets.worst_of])
def test_no_cutoff_on_a_grid_costs_less(z, buckets, kind, monkeypatch):
    def cost(cutoffs):
        each = [approved(cutoffs, budget, z) for budget in (0, 0.3, 1)]
        costs = [np.where(z == Y, 1 * ~through, 4 * through) @ WEIGHTS for through in each]
        return np.mean(costs, axis=0) if kind is gsc.Budgets else np.max(costs, axis=0)

    monkeypatch.setattr(thresholds, "_BUCKETS", buckets)
    users = {"budget": kind([0, 0.3, 1]), "sample_weight": WEIGHTS}
    cutoff = gsc.choose_cutoff(GOOD, X, Y, z, gsc.Cutoff(error_costs=(4, 1)), **users)
    assert cost(cutoff)[0] <= cost(GRID).min()


@pytest.mark.parametrize("z", [1, -1])
@pytest.mark.parametrize("buckets", [16, 4096])
def test_a_share_is_approved_once_users_respond(z, buckets, monkeypatch):
    monkeypatch.setattr(thresholds, "_BUCKETS", buckets)
    cutoff = gsc.choose_cutoff(GOOD, X, Y, z, gsc.Cutoff(approve=0.35), budget=gsc.Budgets([0, 1]))
    assert np.mean([approved(cutoff, budget, z) for budget in (0, 1)]) == pytest.approx(0.35)


def test_many_budgets_take_the_memory_of_a_few():
    rows, peaks = np.tile(X, (100, 1)) + random.normal(size=(40_000, 2)) / 9, []
    for count in 4, 40:
        tracemalloc.start()
        gsc.tune_threshold(
            GOOD, rows, np.tile(Y, 100), 1, budget=gsc.Budgets(np.linspace(0, 1, count))
        )
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 3 * peaks[0]  # holding every budget's scores takes ten times as much


@pytest.mark.parametrize(
    "settings", [{}, {"approve": 0.5, "score": 1}, {"approve": 70}, {"error_costs": (1, 0)}]
)
def test_a_bad_rule_is_refused(settings):
    with pytest.raises(gsc.InvalidInput, match=r"exactly one|between 0 and 1|positive"):
        gsc.Cutoff(**settings)


def test_a_comparison_tunes_every_cutoff_and_pairs_its_intervals():
    test, train = (X[200:], Y[200:]), (X[:200], Y[:200])
    models = {"ours": GOOD, "old": POOR}
    found = gsc.compare(models, *test, 1, train=train, budget=0.5)
    reach, right = [], []
    for name, (coef, intercept) in models.items():
        tuned = gsc.tune_threshold((coef, intercept), *train, 1, budget=0.5)
        assert found.cutoffs[name] == pytest.approx(intercept - tuned)
        reach.append(test[0] @ coef + tuned)
        right.append((reach[-1] + 0.5 * np.linalg.norm(coef) >= 0) == (test[1] > 0))
    gaps = right[0] * 1.0 - right[1]
    difference = found.differences["old"]["accuracy"]
    assert difference.value == pytest.approx(gaps.mean())
    assert difference.high - difference.value == pytest.approx(1.96 * sem(gaps, ddof=0), rel=1e-4)
    assert (found.measure, found.outcome) == ("accuracy", "better")
    assert "“ours” beats the best alternative, “old”" in str(pickle.loads(pickle.dumps(found)))

    rule, models = gsc.Cutoff(error_costs=(3, 1)), {"old": POOR, "ours": GOOD, "twin": GOOD}
    assert gsc.compare(models, *test, 1, train=train, budget=0.5, cutoff=rule).outcome == "worse"
    del models["old"]
    assert "could be chance" in gsc.compare(models, *test, 1, train=train, budget=0.5).verdict


def test_the_interval_of_an_auc_is_delongs():
    found = gsc.compare({"a": GOOD, "b": POOR}, X, Y, 1, train=(X, Y), budget=0)
    wins = [np.subtract.outer(X[Y > 0] @ w, X[Y < 0] @ w) > 0 for w, _ in (GOOD, POOR)]
    gaps = wins[0] * 1.0 - wins[1]
    error = np.hypot(sem(gaps.mean(axis=0), ddof=0), sem(gaps.mean(axis=1), ddof=0))
    difference = found.differences["b"]["AUC"]
    assert (difference.value, difference.high) == pytest.approx(
        (gaps.mean(), gaps.mean() + 1.96 * error), rel=1e-4
    )


def test_calibration_sets_probabilities_against_outcomes():
    bins = calibration(sample_of(([2.0, 0.0], 1.5), X, Y, 1, budget=0), shift=1.5, bins=4)
    quarters = np.argsort(X[:, 0]).reshape(4, -1)
    assert [each.rows for each in bins] == [100] * 4
    assert [each.predicted for each in bins] == pytest.approx(
        expit(2 * X[quarters, 0]).mean(axis=1)
    )
    assert [each.observed for each in bins] == pytest.approx((Y[quarters] > 0).mean(axis=1))
    few = calibration(sample_of(GOOD, X[:25], Y[:25], 1, budget=0))
    assert [each.rows for each in few] == [10, 15]


def test_a_feature_that_stands_in_for_a_group_is_found():
    sex = np.where(np.arange(400) < 240, "M", "F")
    single = (np.arange(400) < 180).astype(int)  # three quarters of the men, and no woman
    table = pd.DataFrame({"income": X[:, 0], "single": single, "code": np.arange(400).astype(str)})
    table["title"] = np.where(sex == "M", "Mr", "Ms")
    found = find_proxies(table, {"sex": sex})
    assert [(each.feature, each.auc) for each in found] == [("title", 1), ("single", 0.875)]
