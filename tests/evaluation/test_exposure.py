"""Models that are not linear, against an enumeration of each user's moves."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder

import gsc_cvx as gsc
from gsc_cvx.evaluation.samples import sample_of

random = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "debt": np.where(random.random(150) < 0.1, np.nan, random.integers(0, 30, 150)),
        "years": random.integers(0, 9, 150),
        "purpose": random.choice(["car", "home", "trip", None], 150),
    }
)
TRUTH = np.sin(X.debt.fillna(0) / 3) + X.years / 4 + (X.purpose == "car") + random.normal(size=150)
Y = np.where(TRUTH > 1.8, "approve", "deny")
COST = gsc.BoxCost(
    {"years": 2}, {"debt": 6}, lower=0, integer=["debt", "years"], switch={"purpose": 1}
)


def best_by_enumeration(score, budget):
    """The best score for approval that each user can reach."""
    falls, rises = range(int(6 * budget) + 1), range(int(2 * budget) + 1)
    purposes = ["car", "home", "trip", None] if budget >= 1 else [X.purpose]
    tables = [
        X.assign(debt=(X.debt - fall).clip(lower=0), years=X.years + rise, purpose=purpose)
        for fall, rise, purpose in product(falls, rises, purposes)
    ]
    return score(pd.concat(tables).astype(X.dtypes)).reshape(len(tables), -1).max(axis=0)


@pytest.fixture(scope="module")
def binned():
    numbers = make_pipeline(SimpleImputer(), KBinsDiscretizer(6, strategy="uniform"))
    columns = make_column_transformer((numbers, ["debt", "years"]), (OneHotEncoder(), ["purpose"]))
    return make_pipeline(columns, LogisticRegression(C=3)).fit(X, Y)


def test_a_binned_pipeline_is_exact(binned):
    reach = [best_by_enumeration(lambda rows: -binned.decision_function(rows), b) for b in (0.5, 1)]
    found = gsc.evaluate(binned, X, Y, "approve", budget=gsc.Budgets([0.5, 1], [3, 1]), cost=COST)
    approved = np.average(np.array(reach) >= 0, axis=0, weights=[3, 1])
    assert found.exact
    assert found.before.accuracy == pytest.approx(binned.score(X, Y))
    assert found.after.approval_rate == pytest.approx(approved.mean())
    assert found.false_approval_rate == pytest.approx(approved[Y == "deny"].mean())
    assert found.to_frame("features").claimed["purpose"] == "car"
    assert "purpose to 'car'" in str(found)

    rule = gsc.Cutoff(approve=0.4)
    cutoff = gsc.choose_cutoff(binned, X, Y, "approve", rule, budget=0.5, cost=COST)
    share = np.mean(reach[0] > -cutoff)
    assert share <= 0.4 < np.mean(reach[0] >= reach[0][reach[0] < -cutoff].max() - 1e-9)
    found = gsc.evaluate(binned, X, Y, "approve", budget=0.5, cost=COST, cutoff=cutoff)
    assert found.after.approval_rate == pytest.approx(share)


class Rule:
    """A model with nothing but a score, which is high for "deny"."""

    def __init__(self, score):
        self.decision_function = lambda rows: -np.asarray(score(rows), dtype=float)


def test_a_model_with_interactions_gives_a_lower_bound():
    def score(rows):
        return np.sin(rows.debt.fillna(3) * rows.years / 9) + (rows.purpose == "car") / 4 - 1.1

    found = gsc.evaluate(
        Rule(score), X, np.where(score(X) > 0, "approve", "deny"), "approve", budget=1, cost=COST
    )
    truth = np.mean(best_by_enumeration(lambda rows: score(rows).to_numpy(), 1) > 0)
    assert not found.exact
    assert 0.8 * truth < found.after.approval_rate <= truth
    assert "At least" in str(found)


def test_a_mover_changes_only_what_is_needed_and_an_empty_cell_has_no_room():
    rows = pd.DataFrame({"debt": [13, 30, np.nan], "years": 0, "purpose": ["trip", "trip", "car"]})
    model = Rule(
        lambda rows: 2 * (rows.debt <= 10) + (rows.purpose == "car") / 2 + rows.years / 9 - 1
    )
    found = gsc.evaluate(model, rows, ["deny", "approve", "deny"], "approve", budget=1, cost=COST)
    assert (found.moved, found.mean_cost) == pytest.approx((1 / 3, 0.5))
    assert [(each.changed, each.mean_change) for each in found.features] == [
        (1, -3),
        (0, 0),
        (0, 0),
    ]


def test_a_card_is_searched_at_its_own_edges_and_categories():
    columns = [
        {"name": "debt", "edges": [4.4, 4.4001], "special": [0], "scores": [0, 5, 0, 9]},
        {"name": "purpose", "categories": ["1", "2"], "scores": [0, 5]},
    ]
    card = gsc.Scorecard.from_dict({"columns": columns, "intercept": -7, "classes": [0, 1]})
    rows = pd.DataFrame({"purpose": 1, "debt": [6, 3, 90, 0]})
    cost = gsc.BoxCost(down={"debt": 6}, lower=0, switch={"purpose": 1})
    found = gsc.evaluate(card, rows, [1, 0, 0, 1], 1, budget=1, cost=cost)
    assert (found.before.accuracy, found.after.accuracy, found.exact) == (0.75, 1, True)
    assert found.features[0].claimed == "2"


@pytest.mark.parametrize(
    "surprise",
    [
        lambda rows: np.abs(rows.a - 0.123456) < 1e-9,
        lambda rows: (np.abs(rows.a - 0.5) < 1e-4) & (np.abs(rows.b - 0.5) < 1e-4),
    ],
    ids=["narrow peak", "rare interaction"],
)
@pytest.mark.parametrize("trend", [np.positive, np.floor], ids=["linear", "steps"])
def test_scores_alone_never_make_an_exposure_exact(surprise, trend):
    rows = pd.DataFrame({"a": np.linspace(0, 1, 30), "b": np.linspace(0, 0.9, 30)})
    model = Rule(lambda rows: trend(3 * rows.b) - 5 + 9 * surprise(rows))
    labels = np.where(rows.b > 0.5, "approve", "deny")
    found = gsc.evaluate(model, rows, labels, "approve", budget=1, cost=gsc.BoxCost(0.7, 0.7))
    assert found.after.approval_rate < 0.5  # most can reach the surprise
    assert not found.exact
    assert "Others may exist" in str(found)


def test_a_pipeline_is_searched_at_its_own_edges_and_categories():
    train = pd.DataFrame({"a": np.repeat([0, 5, 5 + 1e-6, 9], 10), "kind": ["x", "y"] * 20})
    columns = make_column_transformer(
        (KBinsDiscretizer(4, strategy="uniform"), ["a"]), (OneHotEncoder(), ["kind"])
    )
    model = make_pipeline(columns, LogisticRegression()).fit(train, [0, 1] * 20)
    columns.named_transformers_["kbinsdiscretizer"].bin_edges_[0][1:4] = 5, 5 + 1e-6, 8
    model[-1].coef_, model[-1].intercept_ = np.array([[0, 1, 0, 0, 0, 1.0]]), np.array([-1.5])
    rows = pd.DataFrame({"a": [4.3, 6.1, 1.0, 4.9], "kind": "x"})
    cost = gsc.BoxCost({"a": 2}, {"a": 2}, switch={"kind": 0.1})
    found = gsc.evaluate(model, rows, [1, 1, 1, 0], 1, budget=1, cost=cost)
    assert (found.after.approval_rate, found.exact) == (0.75, True)
    assert found.burden == pytest.approx((0.7 + 1.1 + 4) / 2 / 3, abs=1e-6)


@pytest.mark.parametrize("budget", [0, 1])
def test_a_cards_burden_is_the_least_budget_that_an_enumeration_finds(budget):
    card = gsc.StrategicScorecard(wants="approve", budget=0, bins=5, cutoff=-0.5).fit(X, Y)
    budgets = np.arange(10) / 6 + 1e-9  # every price of a step
    scores = [best_by_enumeration(lambda rows: -card.decision_function(rows), b) for b in budgets]
    is_through = np.array(scores)[:, Y == "approve"] > 0
    known = is_through.any(axis=0)
    rows = X[Y == "approve"][known]
    found = gsc.evaluate(card, rows, ["approve"] * len(rows), "approve", budget=budget, cost=COST)
    assert found.unreachable == 0
    assert 0 < found.burden == pytest.approx(budgets[is_through.argmax(axis=0)][known].mean())


def test_rising_budgets_give_the_labels_of_an_enumeration(binned):
    sample = sample_of(binned, X, Y, "approve", budget=1, cost=COST)
    found = sample.labels_under([np.full(150, budget) for budget in (0, 0.5, 1)])
    for budget, labels in zip((0, 0.5, 1), found, strict=True):
        reach = best_by_enumeration(lambda rows: -binned.decision_function(rows), budget)
        assert ((labels < 0) == (reach >= 0)).all()
