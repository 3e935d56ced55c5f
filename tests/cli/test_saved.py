import csv
import dataclasses
import io
import math
import shutil
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

import gsc_cvx as gsc
import gsc_cvx.cli.job
from gsc_cvx.files import save_result
from gsc_cvx.files.results import container

FIXTURES = Path(__file__).parents[1] / "files" / "fixtures"


@pytest.fixture
def fitted(run, base):
    run(f"{base} --lam 0.1 --out r")


def columns_of(text):
    names, *rows = csv.reader(io.StringIO(text))
    return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))


def forge(change):
    """Let `change` edit the header of the file r, as JSON has it, and its arrays."""
    content, arrays = container.read(Path("r"), dict)
    change(content, arrays)
    container.write(Path("r"), content, arrays)


def test_verify_takes_the_same_data_in_any_form(run, fitted):
    frame = pd.read_csv("base.csv")[["z", "y", "x"]].rename(columns=str.upper).assign(other="a")
    frame.to_excel("base.xlsx", index=False)
    frame.to_parquet("base.parquet")
    for name in ("base.csv", "base.xlsx", "base.parquet"):
        result = run(f"verify r {name} --json").json
        assert (result["verified"], result["status"]) == (True, "optimal")
        assert result["bound"] == pytest.approx(0.4 / 81, rel=1e-4)


def test_verify_at_a_stricter_tolerance(run, fitted):
    assert run("verify r base.csv --tol 1e-300 --json", 3).json["status"] == "unproven"


@pytest.mark.parametrize("options", ["", "--standardize"])
@pytest.mark.parametrize("cell", ["-4", "-7"])
def test_changed_data_is_refuted(run, base, options, cell):
    run(f"{base} {options} --out r")
    Path("other.csv").write_text(Path("base.csv").read_text().replace(cell, f"{cell}.001"))
    outcome = run("verify r other.csv --json", 1)
    assert outcome.json["verified"] is False
    assert "Refuted: the result is for other data" in outcome.stderr


def test_a_forged_setting_is_refuted(run, fitted):
    forge(lambda content, _: content["problem"].update(lam=0.2))
    assert "Refuted: the file claims" in run("verify r base.csv", 1).stderr


def test_verify_does_not_repeat_the_files_own_words(run):
    problem = gsc.SphereProblem([[1.0]], [2.0], radius=1.5)
    result = dataclasses.replace(gsc.solve(problem), message="Trust me.")
    save_result("r", problem, result, include_data=True)
    output = run("verify r").output
    assert ("Trust me" in output, "Radius        1.5" in output) == (False, True)


def test_verify_in_exact_arithmetic(run, fitted):
    checked = run("verify r base.csv --exact --json").json
    assert (checked["exact"], checked["status"]) == (True, "optimal")
    assert checked["bound"] == pytest.approx(0.4 / 81, rel=1e-4)
    assert "exact arithmetic" in checked["message"]
    run("regress exact.csv --label y --target z --gamma 1 --out r")
    assert "Refuted" not in run("verify r exact.csv --exact", 2).stderr


def test_an_infinite_price_does_not_excuse_a_bad_model(run):
    frame = pd.read_csv("exact.csv")
    prices = gsc.Prices([1, math.inf])
    problem = gsc.StackelbergProblem(frame[["x"]], frame["y"], frame["y"], gamma=prices)
    result, coef = gsc.solve(problem), np.array([100.0])
    objective = problem.objective(coef, 0.0)
    lie = {"coef": coef, "intercept": 0.0, "objective": objective, "status": gsc.Status.UNATTAINED}
    save_result("r", problem, dataclasses.replace(result, gap=1.0, **lie), include_data=True)
    assert "claims the status unattained" in run("verify r", 1).stderr


def test_a_loose_fit_is_unproven_until_its_tolerance_is_asked_for(run):
    line = f"verify {FIXTURES / 'v2-loose.gsc'} --json"
    assert run(line, 3).json["status"] == "unproven"
    assert run(f"{line} --tol 0.05").json["status"] == "optimal"


@pytest.fixture
def people(run):
    shutil.copy(FIXTURES / "people.csv", ".")
    return (
        "svm people.csv --label outcome --positive grant --users gaming --budget 0.5 "
        "--features income,debt,region --fill-missing --out r"
    )


def test_a_median_of_the_authors_choice_is_refuted(run, people, monkeypatch):
    # The author's own copy fills with 1e9, so that the proof and the hashes agree with the median.
    fit = gsc_cvx.cli.job.prepare

    def dishonest(path, choices):
        preparation, _, table = fit(path, choices)
        columns = preparation.features.columns
        columns[1] = msgspec.structs.replace(columns[1], median=1e9)
        return preparation, preparation.dataset(table, preparation.features.matrix(table)), table

    monkeypatch.setattr("gsc_cvx.cli.job.prepare", dishonest)
    run(f"{people} --budget 0")
    assert "the median of 'debt'" in run("verify r people.csv", 1).stderr


def test_held_out_rows_are_drawn_again_from_the_seed(run, people):
    fit = run(f"{people} --holdout 0.25 --seed 7 --json").json
    checked = run("verify r people.csv --json").json
    assert checked["evaluation"] == fit["evaluation"]
    assert checked["settings"]["Held out"] == "10 of the file's 40 rows, drawn with the seed 7"
    assert "held_out" not in container.read(Path("r"), dict)[1]
    forge(lambda content, _: content["holdout"].update(seed=8))
    run("verify r people.csv", 1)


def test_an_older_files_held_out_rows_are_called_its_authors_choice(run, people):
    checked = run(f"verify {FIXTURES / 'v2-hinge.gsc'} people.csv --json").json
    assert "the author's choice" in checked["settings"]["Held out"]


def test_verify_shows_how_the_author_had_the_file_read(run, people):
    run(f"{people.replace('--fill-missing', '--drop-incomplete')} --missing income=60.4")
    shown = run("verify r people.csv --json").json["settings"]
    assert shown["Read with"] == "--missing=income=60.4"
    assert shown["Left out"] == "rows with a missing cell"
    assert "savings" in shown["Not used"]


def test_verify_shows_among_which_cards_one_is_the_best(run, people):
    line = people.replace("svm", "scorecard").replace("--fill-missing", "--down debt=1")
    run(f"{line} --edges income=40 --bins debt=3 --falling income --special debt=3.9")
    shown = run("verify r people.csv --json").json["settings"]
    assert shown["Bins"] == ["the author's own edges: income", "up to 3 at quantiles: debt"]
    assert shown["Shape"] == ["falling: income", "rising or falling: debt"]
    assert shown["Codes"] == ["3.9: debt"]


def test_files_that_verify_cannot_use(run, fitted):
    Path("cut").write_bytes(Path("r").read_bytes()[:-20])
    Path("narrow.csv").write_text("y,z\ndeny,deny\n")
    assert "cut is damaged" in run("verify cut base.csv", 2).stderr
    assert "not a gsc-cvx result file" in run("verify base.csv r", 2).stderr
    assert "no column 'x'" in run("verify r narrow.csv", 2).stderr
    assert "name the data FILE" in run("verify r", 2).stderr
    assert "--standardize does not apply" in run("verify r base.csv --standardize", 2).stderr


def test_predict_with_wishes(run, fitted):
    # The boundary is at x = 2.5, and users move up to 2.
    Path("new.csv").write_text("Z,x\ngrant,0\ngrant,1\ndeny,1\ndeny,3\n")
    columns = columns_of(run("predict r new.csv").stdout)
    assert columns["row"] == ["2", "3", "4", "5"]
    assert columns["label"] == ["deny", "deny", "deny", "grant"]
    assert columns["label_after"] == ["deny", "grant", "deny", "deny"]
    assert columns["moves"] == ["false", "true", "false", "true"]
    assert list(map(float, columns["cost"])) == pytest.approx([0, 1.5, 0, 0.5], abs=1e-3)


def test_predict_without_wishes(run, fitted):
    Path("new.csv").write_text("x\n0\n3\n")
    outcome = run("predict r new.csv")
    assert list(columns_of(outcome.stdout)) == ["row", "score", "label"]
    assert "Without values of 'z'" in outcome.stderr
    gaming = columns_of(run("predict r new.csv --users gaming --positive grant --budget 3").stdout)
    assert gaming["label_after"] == ["grant", "grant"]


def test_predict_matches_columns_by_name_and_reuses_the_encoding(run):
    Path("d").write_text("a,town,b,y\n0,p,5,0\n1,q,3,0\n8,p,1,1\n9,r,4,1\n")
    model = run(
        "svm d --label y --positive 1 --users gaming --budget 0.1 --standardize --out r --json"
    ).json
    Path("new").write_text("B,Town,A\n2,Q,7\n,p,1\n")
    assert "row 3, column 'B': the cell is empty" in run("predict r new", 2).stderr
    (score,) = columns_of(run("predict r new --drop-incomplete").stdout)["score"]
    w = model["coef"]
    assert float(score) == pytest.approx(7 * w["a"] + 2 * w["b"] + w["town=q"] + model["intercept"])
    Path("new").write_text("a,b,town\n1,1,s\n")
    assert "row 2, column 'town': 's' is not a value" in run("predict r new", 2).stderr


def test_predictions_hold_no_formula(run):
    Path("d").write_text("x,y,=id\n0,@no,=1+1\n9,+yes,-5\n8,+yes,-2+3\n")
    run("svm d --label y --positive +yes --users aligned --budget 1 --features x --out r")
    assert run("predict r d --keep =id --out out.csv").stdout == ""
    columns = columns_of(Path("out.csv").read_text())
    assert columns["'=id"] == ["'=1+1", "-5", "'-2+3"]
    assert columns["label"] == columns["label_after"] == ["'@no", "'+yes", "'+yes"]


def test_predict_a_regression(run):
    run("regress exact.csv --label y --target z --gamma 1 --out r")
    Path("new.csv").write_text("x,wish\n4,10\n")
    columns = columns_of(run("predict r new.csv --target wish").stdout)
    figures = [float(columns[name][0]) for name in ("prediction", "prediction_after", "cost")]
    assert figures == pytest.approx([4, 7, 3], abs=1e-5)


def test_residues_rank_no_rows(run):
    # Only `flag` tells the classes apart, so the weight of `noise` is a solver's residue.
    rows = [f"{i % 2},{i * 37 % 101},{i % 2 if i % 7 else 1 - i % 2}\n" for i in range(200)]
    Path("d").write_text("flag,noise,y\n" + "".join(rows))
    model = run("svm d --label y --positive 1 --users gaming --budget 0.1 --out r --json").json
    assert model["coef"] == {"flag": pytest.approx(2), "noise": 0}
    scores = set(columns_of(run("predict r d").stdout)["score"])
    assert sorted(map(float, scores)) == pytest.approx([-1.2, 0.8])


def test_a_regression_for_several_prices_with_a_ridge(run):
    line = "regress exact.csv --label y --target z --gamma 1,inf --shares 3,1 --ridge 0.5"
    model = run(f"{line} --out r --json").json
    x, y, z = pd.read_csv("exact.csv").to_numpy().T

    def outcomes(w, b):
        return (w * x + b + w**2 * z) / (1 + w**2), w * x + b

    def objective(point):
        moved, unmoved = outcomes(*point)
        return sum(0.75 * (moved - y) ** 2 + 0.25 * (unmoved - y) ** 2) + 0.5 * point[0] ** 2

    least = min(minimize(objective, [w, 0]).fun for w in (-2, 0.1, 2))
    assert run("verify r exact.csv --json").json["bound"] == pytest.approx(least, rel=1e-4)
    moved, unmoved = outcomes(model["coef"]["x"], model["intercept"])
    after = columns_of(run("predict r exact.csv").stdout)["prediction_after"]
    assert list(map(float, after)) == pytest.approx(0.75 * moved + 0.25 * unmoved)


def test_verify_names_the_columns_in_its_warnings(run):
    rows = "".join(f"{row % 10},{int(row % 10 > 4)}\n" for row in range(100))
    Path("savings.csv").write_text(f"savings,repaid\n{rows}")
    fit = run(
        "svm savings.csv --label repaid --positive 1 --users gaming --budget 8 --out r --json"
    )
    verified = run("verify r savings.csv --json")
    assert any("take 'savings' beyond" in warning for warning in fit.json["warnings"])
    assert verified.json["warnings"] == fit.json["warnings"]
