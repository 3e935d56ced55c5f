import json
from pathlib import Path

import pytest


def write_model(coef, intercept=0.0):
    Path("model.json").write_text(json.dumps({"coef": coef, "intercept": intercept}))


@pytest.mark.parametrize("coef", [[2 / 9], {"x": 2 / 9}])
def test_an_optimal_model(run, base, coef):
    write_model(coef, -5 / 9)
    assert run(f"certify model.json {base} --lam 0.1 --json").json["verdict"] == "optimal"


def test_a_local_minimum_is_refuted_and_the_better_model_saved(run):
    Path("d").write_text("x,y\n-1,-1\n1,1\n")
    write_model([-1])
    line = "certify model.json svm d --label y --users aligned --budget 2 --lam 0.1"
    audit = run(f"{line} --out r --json", 1).json
    assert (audit["verdict"], audit["coef"]) == ("suboptimal", {"x": -1})
    assert (audit["objective"], audit["best"]["objective"]) == pytest.approx(
        (0.1, 1 / 90), rel=1e-4
    )
    assert run("verify r d --json").json["coef"] == audit["best"]["coef"]
    assert "The model is suboptimal" in run(f"{line} --stop-early", 1).stdout


@pytest.mark.parametrize(
    "line",
    [
        "svm DATA/german_processed.csv --label GoodCustomer --users gaming --budget 2 "
        "--positive 1 --standardize",
        "svm base.csv --label y --positive grant --side z --budget 2 --hard --standardize",
        "regress DATA/wine_red.csv --label quality --gamma 0.1 --target alcohol --standardize",
    ],
)
def test_the_json_of_a_fit_is_a_model(run, line):
    fitted = run(f"{line} --json")
    Path("model.json").write_text(fitted.stdout)
    audit = run(f"certify model.json {line} --json").json
    assert audit["verdict"] == "optimal"
    assert audit["coef"] == pytest.approx(fitted.json["coef"])


def test_no_verdict_ends_with_3(run):
    line = (
        "svm DATA/wine_red.csv --label quality --threshold 6 --users aligned "
        "--budget 2 --standardize"
    )
    Path("model.json").write_text(run(f"{line} --json").stdout)
    assert run(f"certify model.json {line} --time-limit 0 --json", 3).json["verdict"] == "undecided"


@pytest.mark.parametrize(
    ("coef", "message"),
    [([1, 2], "has 2 entries but needs 1"), ([float("nan")], "NaN"), ({"q": 1}, "'q'")],
)
def test_a_model_that_does_not_fit(run, base, coef, message):
    write_model(coef)
    assert message in run(f"certify model.json {base} --standardize", 2).stderr


def test_a_missing_model_and_one_that_would_be_overwritten(run, base):
    assert "cannot read the model none.json" in run(f"certify none.json {base}", 2).stderr
    write_model([1])
    assert "overwrite" in run(f"certify model.json {base} --out model.json", 2).stderr
