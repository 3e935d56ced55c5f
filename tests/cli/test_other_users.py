"""Performative users, one unknown budget, budgets by row, and retraining."""

import numpy as np
import pandas as pd
import pytest

FIT = "d --label y --positive 1 --users gaming --loss logistic --features a,b --json"


@pytest.fixture
def rows(run):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(60, 2)), columns=["a", "b"])
    rows["y"] = np.where(rows["a"] + rows["b"] + rng.normal(size=60) > 0, 1, -1)
    rows["spam"] = (rows["y"] < 0) * 1.0
    rows.to_csv("d", index=False)
    return rows


@pytest.mark.parametrize(
    ("flags", "by_hand"),
    [
        ("--quadratic --budget 0.5", lambda loss, t, spam: loss(0.5 * t**2)),
        ("--worst-budget 0,1", lambda loss, t, spam: max(loss(0), loss(t))),
        (
            "--budget-column spam --budget 0,2",
            lambda loss, t, spam: (loss(0) + loss(2 * spam * t)) / 2,
        ),
        ("--budget 0 --dual-norm 0.1", lambda loss, t, spam: loss(0) + 0.1 * t),
    ],
)
def test_each_flag_states_its_objective_and_is_saved(run, rows, flags, by_hand):
    fit = run(f"svm {FIT} {flags} --out r").json
    w = pd.Series(fit["coef"])
    scores, t = rows[w.index] @ w + fit["intercept"], np.linalg.norm(w)

    def loss(gain):
        return np.logaddexp(0, -rows["y"] * (scores + gain)).mean()

    assert fit["objective"] == pytest.approx(0.01 * t**2 + by_hand(loss, t, rows["spam"]))
    assert run("verify r d --json").json["objective"] == pytest.approx(fit["objective"])
    assert run("evaluate r d --json").json["after"] == pytest.approx(fit["evaluation"]["after"])


def test_multiples_of_a_column_reach_the_held_out_rows(run, rows):
    fit = run(f"svm {FIT} --budget-column spam --budget 0,2 --holdout 0.5 --out r").json
    for again in run("evaluate r d --json").json, run("verify r d --json").json["evaluation"]:
        assert again["after"] == pytest.approx(fit["evaluation"]["after"])


def test_retraining_settles_where_the_intercept_absorbs_everyones_move(run, rows):
    course = run(f"retrain {FIT} --quadratic --budget 0.5").json
    plain = run(f"svm {FIT} --budget 0").json
    assert course["outcome"] == "settled"
    assert course["rounds"][-1]["coef"] == pytest.approx(plain["coef"], rel=1e-3)
    assert course["optimum"]["objective"] == pytest.approx(plain["objective"], rel=1e-4)
    assert "Retraining settled" in run(f"retrain {FIT[:-7]} --quadratic --budget 0.5").stdout


@pytest.mark.parametrize(
    ("flags", "approved"),
    [("--approve 0.25", 0.25), ("--cutoff 1e9", 0), ("--error-costs 1e-9 1", None)],
)
def test_a_cutoff_is_for_users_who_respond(run, rows, flags, approved):
    found = run(f"svm {FIT} --budget 0.5 {flags} --out r").json["evaluation"]
    if approved is None:
        assert found["false_refusal_rate"] == 0
    else:
        assert found["after"]["approval_rate"] == pytest.approx(approved)
    assert run("evaluate r d --json").json["after"] == found["after"]
