import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gsc_cvx as gsc
from gsc_cvx.files import load_result

LOANS = "age,home town,debt,y\n30,p,5,1\n40,q,3,0\n50,p,1,1\n45,q,4,0\n"


@pytest.fixture
def loans(run):
    Path("d").write_text(LOANS)
    return "svm d --label y --users gaming --positive 1 --budget 1"


@pytest.mark.parametrize(
    ("flags", "p", "immutable", "scale"),
    [
        ("", 2, (1, 2), None),
        ("--immutable Age --norm inf", math.inf, (0, 1, 2), None),
        ("--movable debt", 2, (0, 1, 2), None),
        ("--scale age=5,debt=2", 2, (1, 2), [5, 1, 1, 2]),
    ],
)
def test_costs_follow_the_encoding(run, loans, flags, p, immutable, scale):
    run(f"{loans} {flags} --out r")
    cost = load_result("r").settings["cost"]
    assert (cost.p, cost.immutable) == (p, immutable)
    assert (cost.scale if scale is None else cost.scale.tolist()) == scale


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--immutable agee", "did you mean 'age'"),
        ("--immutable y", "not used as a feature"),
        ("--scale 'home town=2'", "several of its categories at once"),
        ("--movable 'home town'", "--movable on the text column 'home town'"),
        ("--movable 'age,home town' --norm 1", "several of its categories at once"),
        ("--movable 'home town' --quadratic", "several of its categories at once"),
        ("--scale debt=2 --movable age", "add it to --movable\n"),
        ("--scale debt=2 --immutable debt", "out of --immutable"),
        ("--binary debt", "'debt', which runs from 1 to 5"),
        ("--binary 'home town'", "several of its categories at once"),
        ("--room 1 --movable 'home town'", "several of its categories at once"),
        ("--quadratic --up age=1", "--quadratic does not apply"),
        ("--worst-budget 0,1", "--budget and --worst-budget exclude each other"),
        ("--scale 2", "'2' is not COL=COST"),
        ("--room debt=-1", "'debt=-1' is not [COL=]AMOUNT"),
        ("--room 1 --lower debt=1sd", "is not [COL=]VALUE"),
        ("--up age=1 --immutable age", "--up names 'age', which is immutable"),
        ("--within-range", "--within-range does not apply: limits need room"),
        ("--room 1 --norm 1", "--norm does not apply"),
        ("--down debt=inf", "'debt', down or lower must be finite"),
        ("--budget 1,2 --shares 1", "one number for each value of --budget"),
        ("--budget 1,x", "'x' is not a valid float"),
        ("--budget 1 --budget-between 0 1", "exclude each other"),
    ],
)
def test_faults_in_costs(run, loans, flags, message):
    assert message in run(f"{loans} {flags}", 2).stderr


INF = math.inf


@pytest.mark.parametrize("standardize", ["", "--standardize"])
@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--room 2 --immutable age", {"up": [0, 2], "down": [0, 2], "lower": [-INF, -INF]}),
        ("--room debt=1,age=3 --up 2", {"up": [3, 1], "down": [3, 1]}),
        ("--down debt=2sd --lower debt=0", {"down": [0, math.sqrt(35) / 2], "lower": [-INF, 0]}),
        ("--up inf --within-range --upper age=48", {"lower": [30, 1], "upper": [48, 5]}),
        ("--room 2 --integer debt", {"integer": [0, 1]}),
    ],
)
def test_room_is_in_the_files_units(run, loans, standardize, flags, expected):
    run(f"{loans} --features age,debt {flags} {standardize} --out r")
    settings = load_result("r").settings
    X = np.array([[30, 5], [40, 3], [50, 1], [45, 4]])
    centre, unit = (X.mean(axis=0), X.std(axis=0)) if standardize else (0, 1)
    box = vars(settings["cost"]) | {"integer": [settings["cost"].integer.get(j, 0) for j in (0, 1)]}
    for name, values in expected.items():
        shift = centre if name in ("lower", "upper") else 0
        np.testing.assert_allclose(np.multiply(box[name], unit) + shift, values, atol=1e-12)
    assert settings["budget"] == 1
    run("verify r d")


@pytest.mark.parametrize("standardize", ["", "--standardize"])
def test_predictions_keep_to_limits_and_whole_steps(run, standardize):
    # With room to fall by 2, debts 9 and 5 become 7 and 3: the boundary is at 5.
    Path("d").write_text("debt,y\n9,0\n12,0\n5,1\n4,1\n")
    line = (
        "svm d --label y --users gaming --positive 1 --hard --down debt=2.5 "
        "--integer debt --lower debt=3"
    )
    model = run(f"{line} {standardize} --out r --json").json
    assert -model["intercept"] / model["coef"]["debt"] == pytest.approx(5)
    Path("new").write_text("debt\n7.3\n6.5\n5.5\n")
    assert run("predict r new --out out").stdout == ""
    decisions = pd.read_csv("out")
    assert decisions["label_after"].tolist() == [0, 1, 1]
    assert decisions["cost"].tolist() == pytest.approx([0, 2 / 2.5, 1 / 2.5])


def test_a_mixture_of_budgets(run, base):
    line = f"{base} --lam 0.1 --budget 0,2 --shares 1,3 --out r --json"
    problem = gsc.SoftMarginProblem(
        [[-7], [-4], [6], [9]] * 2,
        [-1, -1, 1, 1] * 2,
        [-1, 1, 1, -1] * 2,
        lam=0.1,
        budget=np.repeat([0, 2], 4),
        sample_weight=np.repeat([1, 3], 4),
    )
    model = run(line).json
    assert model["objective"] == pytest.approx(gsc.solve(problem).objective, rel=1e-4)
    Path("new").write_text(f"x\n{-model['intercept'] / model['coef']['x'] - 1}\n")
    assert run("predict r new --users gaming --positive grant").stdout.endswith(",0.75\n")
    run("verify r base.csv")


def test_a_range_of_budgets(run, base):
    # The worst case leaves the rows at −4 + 2 and 6 + 0.
    assert run(
        f"{base.removesuffix(' --budget 2')} --hard --budget-between 0 2 --out r --json"
    ).json["bound"] == pytest.approx(4)
    assert "the budget 2" in run("predict r base.csv").stderr


def test_room_for_less_than_a_step_gets_a_note(run, loans):
    assert "whole step in 'debt'" in run(f"{loans} --room age=2,debt=0.9 --integer age,debt").stderr


@pytest.mark.parametrize("standardize", ["", "--standardize"])
def test_a_flag_is_switched_whole_or_not_at_all(run, standardize):
    Path("d").write_text("flag,y\n0,0\n0,0\n1,1\n")
    run(
        "svm d --label y --users gaming --positive 1 --hard --binary flag "
        f"--budget 0.9 {standardize} --out r"
    )
    found = run("evaluate r d --budget 0.9,1,5 --json").json
    assert [point["moved"] for point in found["budgets"]] == pytest.approx([0, 2 / 3, 2 / 3])
    assert found["features"]["flag"]["mean_change"] == pytest.approx(1)
