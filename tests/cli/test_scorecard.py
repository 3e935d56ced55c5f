"""`scorecard`, and cards in `evaluate`, `certify` and `--against`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

PEOPLE = "--label y --positive good --users gaming"
FIT = f"scorecard d {PEOPLE} --down debt=2 --switch purpose=1 --edges debt=3,6"
# Its high scores are for the bad, so it approves a debt below 5, or below 8 for a car.
BY_HAND = {
    "classes": ["good", "bad"],
    "intercept": -1,
    "columns": [
        {"name": "debt", "edges": [5, 8], "scores": [0, 2, 4]},
        {"name": "purpose", "categories": ["car", "tv"], "scores": [-2, 0]},
    ],
}


@pytest.fixture
def loans(run):
    rng = np.random.default_rng(0)
    loans = pd.DataFrame({"debt": rng.integers(12, size=240) + 0.5})
    loans["purpose"], loans["age"] = rng.choice(["car", "tv"], 240), rng.integers(20, 60, 240)
    merit = 2 - loans["debt"] / 2 + (loans["purpose"] == "car") + (loans["age"] - 40) / 10
    loans["y"] = np.where(merit + rng.logistic(size=240) > 0, "good", "bad")
    loans.to_csv("d", index=False)
    return loans


def test_without_moves_a_card_is_a_logistic_regression_on_steps(run, loans):
    line = f"scorecard d {PEOPLE} --features debt --edges debt=3,6 --budget 0 --lam 0.01 --tol 1e-8"
    found = run(f"{line} --points-to-double 40 --json").json
    steps = loans[["debt"]].to_numpy() >= [3, 6]
    peer = LogisticRegression(C=1 / (2 * 0.01 * 240), tol=1e-10).fit(steps, loans["y"])
    scores = np.cumsum([0, *peer.coef_[0]])
    points = 40 / np.log(2) * (scores - scores.min())
    assert [row["points"] for row in found["points"][1:]] == pytest.approx(points, abs=0.05)
    assert f"3 to < 6 {points[1]:.1f}"[:-2] in " ".join(
        run(f"{line} --points-to-double 40").stdout.split()
    )


def test_a_card_is_saved_with_its_cutoff_and_audited_on_its_own_bins(run, loans):
    fitted = run(f"{FIT} --balanced --cutoff-points 490 --holdout 0.25 --out r --json")
    assert fitted.json["cutoff_points"] == pytest.approx(490)
    assert 0 <= fitted.json["rounding_excess"] < 0.01
    assert run("verify r d --json").json["verified"]
    assert run("evaluate r d --json").json["after"] == fitted.json["evaluation"]["after"]
    Path("m").write_text(fitted.stdout)
    audit = f"scorecard d {PEOPLE} --down debt=2 --switch purpose=1 --balanced --holdout 0.25"
    for model in "m", "r":
        assert run(f"certify {model} {audit} --json").json["verdict"] == "optimal"
    assert run(f"certify m {audit} --lam 0.1 --json", 1).json["verdict"] == "suboptimal"


@pytest.mark.parametrize("fit", ["scorecard", "svm --standardize --fill-missing"])
def test_an_export_is_evaluated_as_its_result_is(run, loans, fit):
    loans.assign(age=loans["age"].mask(loans.index % 8 == 0)).to_csv("d", index=False)
    run(f"{fit} d {PEOPLE} --down debt=2 --error-costs 3 1 --out r")
    Path("m").write_text(run("export r --to json").stdout)
    exported = run(f"evaluate m d {PEOPLE} --down debt=2 --json").json
    assert exported["after"] == pytest.approx(run("evaluate r d --json").json["after"], abs=1e-3)


def test_a_card_by_hand_is_gamed_as_by_hand(run, loans):
    Path("m").write_text(json.dumps(BY_HAND))
    found = run(f"evaluate m d {PEOPLE} --down debt=2 --switch purpose=1 --json").json
    debt, is_car = loans["debt"], loans["purpose"] == "car"
    assert found["before"]["approval_rate"] == pytest.approx(np.mean(debt < 5 + 3 * is_car))
    assert found["after"]["approval_rate"] == pytest.approx(np.mean(debt < 10))
    assert found["features"]["purpose"]["claimed"] == "car"


@pytest.mark.parametrize(
    "model",
    [BY_HAND, {"coef": {"debt": -1, "purpose=car": 3}, "intercept": 5}],
    ids=["card", "line"],
)
@pytest.mark.parametrize("fit", [FIT, f"svm d {PEOPLE} --down debt=2 --standardize --drop purpose"])
def test_the_model_in_production_meets_the_same_users(run, loans, fit, model):
    Path("m").write_text(json.dumps(model))
    found = run(f"{fit} --against m --error-costs 2 1 --json").json["comparison"]
    debt, is_car = loans["debt"] - 2, (loans["purpose"] == "car") | ("--switch" in fit)
    if model is BY_HAND:
        best = 2.0 * is_car - 2 * (debt >= 5) - 2 * (debt >= 8)
    else:
        best = 3.0 * is_car - debt
    costs = [
        np.mean(np.where(best >= c, 2 * (loans["y"] == "bad"), loans["y"] == "good"))
        for c in [*set(best), np.inf]
    ]
    assert found["values"]["the model in production"]["error cost"] == pytest.approx(min(costs))


def test_cross_validation_names_a_choice_at_the_edge(run, loans):
    outcome = run(f"{FIT} --lam 100,10 --folds 2 --out r --json")
    assert outcome.json["lam"] == 10
    assert "a smaller one may be better" in " ".join(outcome.stderr.split())
    run("verify r d")


def test_a_count_that_moves_by_fractions_gets_a_note(run, loans):
    loans.assign(debt=loans["debt"].astype(int)).to_csv("d", index=False)
    assert "'debt' by fractions" in run(FIT).stderr


def test_directions_bins_and_special_codes(run, loans):
    loans.assign(age=loans["age"].mask(loans.index % 8 == 0, -999)).to_csv("d", index=False)
    card = run(f"{FIT} --bins 3 --special age=-999 --falling age --json").json["scorecard"]
    age = card["columns"][2]
    assert (len(age["edges"]), age["special"]) == (2, [-999])
    assert np.diff(age["scores"][:3]).max() <= 0  # though age helps


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--switch age=1", "'age', which needs --categorical"),
        ("--up purpose=1", "--switch COL=BUDGET"),
        ("--rising age --falling age", "in two of"),
        ("--bins 2.5", "a whole number"),
        ("--edges age=x", "not a valid float"),
        ("--folds 3", "--folds does not apply"),
        ("--approve 0.5 --cutoff-points 500", "exclude each other"),
        ("--edges-of base.csv", "cannot read the model"),
    ],
)
def test_faults(run, loans, flags, message):
    assert message in run(f"{FIT} {flags}", 2).stderr
