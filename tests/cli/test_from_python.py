"""`verify` on files that were saved from Python."""

import io

import pandas as pd
import pytest

import gsc_cvx as gsc
from gsc_cvx import catalogue
from gsc_cvx.files import load_result, save_result
from tests.cli.test_saved import forge

COLUMNS = "base.csv --label y --positive grant --side z"


@pytest.fixture
def problem(run):
    frame = pd.read_csv("base.csv")
    return gsc.SoftMarginProblem(frame[["x"]], frame["y"], frame["z"], lam=0.1)


def test_a_result_with_and_without_its_data(run, problem):
    save_result("bare", problem, gsc.solve(problem))
    save_result("whole", problem, gsc.solve(problem), include_data=True)
    for line in (f"bare {COLUMNS}", f"whole {COLUMNS}", "whole"):
        checked = run(f"verify {line} --json").json
        assert (checked["same_data"], checked["coef"]) == (True, {"x": pytest.approx(2 / 9, 1e-4)})
    assert "name the data FILE" in run("verify bare", 2).stderr
    wrong = "verify bare base.csv --label y --positive grant --users aligned"
    assert "gives 3: 'x', 'z=deny'" in run(wrong, 2).stderr
    assert "a difference in z" in run(f"{wrong} --drop z", 1).stderr


def test_an_audit_that_holds_is_verified_whatever_its_verdict(run, problem):
    save_result("r", problem, gsc.certify(problem, [0.3], -0.75), include_data=True)
    audit = run("verify r --json").json
    assert (audit["verified"], audit["verdict"], audit["coef"]) == (True, "suboptimal", {"x": 0.3})
    assert (audit["objective"], audit["bound"]) == pytest.approx((0.009, 0.4 / 81), rel=1e-4)
    assert "The model is suboptimal" in run(f"verify r {COLUMNS}").stdout


def test_data_that_pandas_standardised(run):
    frame = pd.read_csv(catalogue.data_path("wine_red"))
    y, X = frame.pop("quality") >= 6, (frame - frame.mean()) / frame.std(ddof=0)
    problem = gsc.SoftMarginProblem(X, y, True)
    result = gsc.solve(problem)
    save_result("r", problem, result)
    line = "verify r DATA/wine_red.csv --label quality --threshold 6 --users gaming"
    checked = run(f"{line} --standardize --json").json
    assert (checked["same_data"], checked["bound"]) == (False, pytest.approx(result.bound))
    assert "The data differ" in checked["message"]
    assert "other data" in run(line, 1).stderr


def test_the_regressions(run):
    frame = pd.read_csv("exact.csv")
    problem = gsc.StackelbergProblem(frame[["x"]], frame["y"], frame["z"], gamma=1)
    save_result("r", problem, gsc.solve(problem))
    assert "--target COL" in run("verify r exact.csv --label y", 2).stderr
    assert run("verify r exact.csv --label y --target z --json").json["status"] == "optimal"
    sphere = gsc.SphereProblem(
        frame[["x"]], frame["y"]
    )  # x = 1 leaves the residuals 1, −½, 2, −1, −2
    save_result("r", sphere, gsc.solve(sphere), include_data=True)
    assert run("verify r --json").json["bound"] == pytest.approx(10.25)
    assert "Verified" in run("verify r exact.csv --label y --drop z").stdout


@pytest.mark.parametrize(
    "lie", [{"classes": ["grant", "deny"]}, {"feature_names": ["w", "x"]}, {"users": "gaming"}]
)
def test_names_that_would_make_predict_apply_another_model_are_refuted(run, lie):
    frame = pd.read_csv("base.csv").assign(w=[1, 0, 0, 1])
    frame.to_csv("base.csv", index=False)
    problem = gsc.SoftMarginProblem(frame[["x", "w"]], frame["y"], frame["z"], lam=0.1)
    save_result("r", problem, gsc.solve(problem))
    run(f"verify r {COLUMNS}")
    forge(lambda content, _: content.update(lie))
    run(f"verify r {COLUMNS}", 1)
    with pytest.raises(gsc.InvalidCertificate, match=r"order of|users want"):
        load_result("r").verify(problem)


def test_a_balanced_card_whose_users_want_the_first_label(run):
    frame = pd.DataFrame({"debt": [*range(20)], "job": [*"abb"] * 6 + [None, "a"]})
    bad = (frame["debt"] >= 14).astype(int)
    frame.assign(bad=bad).to_csv("d.csv", index=False)
    settings = {"budget": 1, "cost": gsc.BoxCost(down={"debt": 2}), "bins": {"debt": [12]}}
    problem = gsc.ScorecardProblem(frame, bad, 0, sample_weight=3 + 4 * bad, **settings)
    save_result("r", problem, gsc.solve(problem))
    checked = run("verify r d.csv --label bad --json").json
    assert (checked["status"], checked["settings"]["Users"]) == (
        "optimal",
        "everyone wants bad = 0",
    )
    decided = pd.read_csv(io.StringIO(run("predict r d.csv --reasons 1").stdout))
    assert decided["label"].tolist() == [0] * 12 + [1] * 8
    assert decided["label_after"].tolist() == bad.tolist()
    assert decided["reason_1"].fillna("").tolist() == [""] * 12 + ["debt"] * 8
    assert run("evaluate r d.csv --label bad --json").json["after"]["accuracy"] == 1


def test_budgets_that_differ_by_row_are_asked_for(run):
    frame = pd.read_csv("base.csv").assign(own=[1, 2, 1, 1])
    frame.to_csv("base.csv", index=False)
    problem = gsc.SoftMarginProblem(frame[["x"]], frame["y"], "grant", budget=frame["own"])
    save_result("r", problem, gsc.solve(problem))
    assert "--budget-column" in run("verify r base.csv --label y --features x", 2).stderr
    run("verify r base.csv --label y --features x --budget-column own")
    assert "Without --budget" in run("predict r base.csv").stderr
