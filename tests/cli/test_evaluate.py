"""`evaluate`, and the held-out rows of a fit."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gsc_cvx.files import load_result
from gsc_cvx.files.results.recheck import sampling_of

# Against a boundary at x = 2.5, those at 2, 1, 0 and −1 need budgets of 0.5, 1.5, 2.5 and 3.5.
NEW = """x,y,z,team
3,grant,grant,p
2,grant,grant,p
1,deny,grant,q
0,grant,grant,q
-1,deny,grant,q
"""


@pytest.mark.parametrize(
    "model", ["r new.csv", "m new.csv --label y --positive grant --side z --budget 2 --drop team"]
)
def test_a_saved_result_and_a_json_model(run, base, model):
    Path("m").write_text(run(f"{base} --lam 0.1 --out r --json").stdout)
    Path("new.csv").write_text(NEW + NEW.partition("\n")[2] * 9)  # so that no figure is withheld
    found = run(f"evaluate {model} --group team --json").json
    curve = {point["budget"]: point["accuracy"] for point in found["budgets"]}
    del curve[0.5]  # a tie
    assert curve == pytest.approx({0: 0.6, 1: 0.8, 2: 0.6, 3: 0.8, 4: 0.6})
    assert (found["moved"], found["majority_accuracy"]) == pytest.approx((0.4, 0.6))
    burdens = {name: group["burden"] for name, group in found["groups"].items()}
    assert burdens == pytest.approx({"team = p": 0.25, "team = q": 2.5}, rel=1e-3)
    chosen = run(f"evaluate {model} --budget 0,1 --shares 1,3 --json").json
    assert [point["budget"] for point in chosen["budgets"]] == [0, 1]
    assert chosen["after"]["accuracy"] == pytest.approx(0.75)
    assert "80.0%" in run(f"evaluate {model} --group team").stdout


def test_options_replace_the_fits_users_in_the_files_units(run, base):
    run(f"{base} --hard --standardize --budget {2 / 44.5**0.5} --out r")
    Path("new.csv").write_text(NEW)
    found = run("evaluate r new.csv --users adversarial --up x=2 --json").json
    assert found["features"] == {"x": {"changed": 1, "mean_change": pytest.approx(1.5)}}
    assert "fitted on these very rows" in run("evaluate r base.csv").stderr
    assert "--standardize does not apply" in run("evaluate r new.csv --standardize", 2).stderr


@pytest.mark.parametrize("model", ["r exact.csv", "m exact.csv --label y --target z --gamma 1"])
def test_a_regression_over_prices(run, model):
    Path("m").write_text(
        run("regress exact.csv --label y --target z --gamma 1 --out r --json").stdout
    )
    found = run(f"evaluate {model} --gamma 1,3,inf --json").json
    # The model predicts x + (z − x)/(1 + γ), y is x + (z − x)/2, and the mean of (z − x)² is 8.2.
    assert found["gammas"] == [1, 3, None]
    assert found["errors"] == pytest.approx([0, 8.2 / 16, 8.2 / 4], abs=1e-5)
    assert "Least squares" in run(f"evaluate {model}").stdout
    assert "--budget does not apply" in run(f"evaluate {model} --budget 1", 2).stderr


@pytest.fixture
def frame(run):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(3, 2, size=(60, 2)), columns=["a", "b"])
    frame["y"], frame["team"] = np.arange(60) % 3 > 0, rng.choice(["p", "q"], 60)
    frame["a"] += 3 * frame["y"]
    frame.to_csv("d", index=False)
    return frame


def test_a_holdout_is_a_fit_on_the_rest_with_a_test_file(run, frame):
    line = (
        "--label y --users gaming --positive True --budget 0.5 --standardize "
        "--balanced --drop team --group team"
    )
    whole = run(f"svm d {line} --holdout 0.25 --out r --json").json
    held = sampling_of(load_result("r"), frame["y"].to_numpy()).held_out
    assert frame["y"][held].value_counts().to_dict() == {True: 10, False: 5}
    frame[~held].to_csv("rest", index=False)
    frame[held].to_csv("test", index=False)
    parts = run(f"svm rest {line} --test test --json").json
    assert (whole["rows"], whole["coef"]) == (45, pytest.approx(parts["coef"]))
    scores = frame.loc[held, ["a", "b"]] @ pd.Series(whole["coef"]) + whole["intercept"]
    shift = 0.5 * np.linalg.norm(list(whole["standardized"]["coef"].values()))
    accuracy = np.mean((scores + shift >= 0) == frame["y"][held])
    again = run("verify r d --json").json["evaluation"], run("evaluate r d --json").json
    for found in (whole["evaluation"], parts["evaluation"], *again):
        assert (found["rows"], found["after"]["accuracy"]) == (15, pytest.approx(accuracy))
    assert list(whole["evaluation"]["groups"]) == ["team: small groups"]
    assert run(f"svm d {line} --holdout 0.25 --seed 1 --json").json["coef"] != whole["coef"]
    assert "other data" in run("verify r rest", 1).stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--holdout 0.01", "leaves none to test on"),
        ("--holdout 0.5 --test d", "exclude each other"),
        ("--holdout nan", "'nan' is not a number"),
        ("--seed 1", "--seed does not apply"),
        ("--group teem", "did you mean 'team'"),
        ("--test base.csv", "base.csv has no column"),
        ("--test base.csv --out base.csv", "overwrite"),
    ],
)
def test_faults(run, frame, flags, message):
    assert (
        message
        in run(f"svm d --label y --users gaming --budget 2 --positive True {flags}", 2).stderr
    )
