import dataclasses
import math
import re
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gsc_cvx as gsc
from gsc_cvx import catalogue
from gsc_cvx.cli import fit
from gsc_cvx.cli.invocation import Invocation

WINE = "--label quality --threshold 6 --standardize"


def test_soft_margin(run, base):
    result = run(f"{base} --lam 0.1 --json").json
    assert result["status"] == "optimal"
    assert result["coef"] == pytest.approx({"x": 2 / 9}, rel=1e-4)
    assert (result["intercept"], result["bound"]) == pytest.approx((-5 / 9, 0.4 / 81), rel=1e-4)


def test_hard_margin(run, base):
    assert run(f"{base} --hard --json").json["objective"] == pytest.approx(4.5)


def test_not_separable_is_a_proof(run):
    line = "svm base.csv --label y --positive grant --users adversarial --hard --budget 6 --drop z"
    assert run(f"{line} --out r --json").json["status"] == "not_separable"
    assert run("verify r base.csv --json").json["status"] == "not_separable"


def test_regression(run):
    result = run("regress exact.csv --label y --target z --gamma 1 --json").json
    assert result["status"] == "optimal"
    assert (result["coef"]["x"], result["intercept"]) == pytest.approx((1, 0), abs=1e-6)


def test_weights_are_in_the_files_units(run, base):
    deviation = math.sqrt(44.5)
    settings = f"--standardize --budget {2 / deviation} --lam {0.1 / deviation**2}"
    result = run(f"{base} {settings} --json").json
    assert (result["coef"]["x"], result["intercept"]) == pytest.approx((2 / 9, -5 / 9), rel=1e-4)
    assert result["standardized"]["coef"]["x"] == pytest.approx(2 / 9 * deviation, rel=1e-4)
    assert re.search(r"x +0\.2222\d* +1\.482", run(f"{base} {settings}").stdout)


def test_both_wine_files_give_the_known_answer(run):
    known = catalogue.load("wine_red-budget0.5-noise30").best_known
    for name in ("wine_red.csv", "winequality-red.original.csv"):
        frame = pd.read_csv(
            catalogue.data_path("wine_red").with_name(name), sep=None, engine="python"
        )
        good = (frame["quality"] >= 6) != (frame.index % 10 < 3)
        frame.assign(wish=np.where(good, 9, 0)).to_csv(name, index=False)
        result = run(f"svm {name} {WINE} --side wish --budget 0.5 --json").json
        assert result["objective"] == pytest.approx(known, rel=1e-4)


def test_the_semicolon_file_gives_the_same_result(run):
    plain, original = (
        run(f"svm DATA/{name}.csv {WINE} --users gaming --budget 2 --json").json
        for name in ("wine_red", "winequality-red.original")
    )
    assert original["objective"] == pytest.approx(plain["objective"], rel=1e-9)
    assert original["coef"]["fixed acidity"] == pytest.approx(plain["coef"]["fixed_acidity"])


def test_german_credit_works_as_it_is(run):
    line = (
        "svm DATA/german_processed.csv --label GoodCustomer --users gaming --budget 2 "
        "--positive 1 --out r"
    )
    summary = run(line).stdout
    assert re.search(r"Gender=Female \(immutable\)", summary)
    assert not re.search(r"LoanAmount \(immutable", summary)
    assert run("verify r DATA/german_processed.csv --json").json["status"] == "optimal"


def test_libsvm(run):
    result = run("svm DATA/heart_scale --users adversarial --budget 0.1 --out r --json").json
    assert list(result["coef"]) == [str(index) for index in range(1, 14)]
    assert run("verify r DATA/heart_scale --json").json["objective"] == result["objective"]


@pytest.mark.parametrize("norm", ["1", "2", "inf"])
def test_options_describe_the_same_problem_as_python(run, norm):
    rng = np.random.default_rng(0)
    X, weights, budgets = rng.normal(size=(30, 3)), rng.random(30), rng.random(30)
    y = np.sign(X.sum(axis=1) + rng.normal(size=30))
    pd.DataFrame(X, columns=list("abc")).assign(y=y, w=weights, r=budgets).to_csv("d", index=False)
    cost = gsc.NormCost(float(norm), scale=[1, 3, 0.5], immutable=[0])
    problem = gsc.SoftMarginProblem(
        X, y, y, lam=0.05, budget=budgets, cost=cost, sample_weight=weights, fit_intercept=False
    )
    result = run(
        f"svm d --label y --users aligned --lam 0.05 --budget-column r --weight w --norm {norm} "
        "--scale b=3,c=0.5 --immutable a --no-intercept --out r --json"
    ).json
    assert result["objective"] == pytest.approx(problem.objective(list(result["coef"].values())))
    assert run("verify r d --json").json["bound"] == result["bound"]
    assert gsc.files.load_result("r").verify(problem).status == "optimal"


def test_a_time_limit_ends_with_3_and_a_saved_result(run):
    fitted = run(
        f"svm DATA/wine_red.csv {WINE} --users aligned --budget 2 --time-limit 0 --out r --json", 3
    )
    assert fitted.json["status"] == "time_limit"
    assert "Warning: The time limit" in fitted.stderr
    assert run("verify r DATA/wine_red.csv --json", 3).json["bound"] == fitted.json["bound"]


def test_the_search_gets_what_reading_leaves_of_the_time_limit(run, base, monkeypatch):
    limits = []

    def solve(*arguments, **options):
        limits.append(options["time_limit"])
        return gsc.solve(*arguments)

    monkeypatch.setattr(fit, "solve", solve)
    monkeypatch.setattr("gsc_cvx.cli.exits.Invocation", partial(Invocation, began=-1e9))
    run(f"{base} --time-limit 1000")
    assert limits == [0]


def test_an_infinite_gap_is_valid_json(run, base, monkeypatch):
    def solve(*arguments, **options):
        result = gsc.solve(*arguments, **options)
        return dataclasses.replace(result, gap=math.inf, status=gsc.Status.UNPROVEN)

    monkeypatch.setattr(fit, "solve", solve)
    assert run(f"{base} --out r --json", 3).json["gap"] is None
    assert "beyond the bound" in run(base, 3).stdout


@pytest.mark.parametrize(
    ("users", "budget", "warns"),
    [("aligned", 5, True), ("aligned", 0.1, False), ("gaming", 5, False)],
)
def test_the_warning_about_leaning_on_moves(run, users, budget, warns):
    line = f"svm DATA/wine_red.csv {WINE} --features alcohol,pH --users {users} --budget {budget}"
    assert ("leans on users' moves" in run(line).stderr) == warns


def test_names_cannot_steer_the_terminal(run):
    Path("d").write_text("[red]\x1b[2Jx,y\n0,0\n9,1\n")
    assert "[red]\\x1b[2Jx" in run("svm d --label y --users gaming --budget 2 --positive 1").stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("svm base.csv --label yy --users gaming", "no column 'yy'; did you mean 'y'"),
        ("svm base.csv --users gaming", "--label; base.csv has 'x', 'y', 'z'"),
        ("svm base.csv --label y", "or --side COL"),
        ("svm none.csv --label y --users gaming", "'none.csv' does not exist"),
        (
            "regress base.csv --label y --gamma 0.1 --target z",
            "row 2, column 'y': 'deny' is not a number",
        ),
        ("regress exact.csv --label y --gamma 0.1 --target z --drop x", "no column left"),
        ("BASE --users gaming", "--side and --users exclude each other"),
        ("BASE --hard --lam 1", "--hard and --lam exclude each other"),
        ("BASE --lam 0", "--lam"),
        ("BASE --lam nan", "'nan' is not a number"),
        ("BASE --budget -1", "--budget"),
        ("BASE --scale x", "'x' is not COL=COST"),
        ("BASE --method magic", "choose from auto"),
        ("BASE --encoding magic", "not a known text encoding"),
    ],
)
def test_bad_input_leaves_an_old_result_alone(run, base, line, message):
    Path("r").write_text("old")
    outcome = run(f"{line.replace('BASE', base)} --out r --json", 2)
    assert message in outcome.stderr
    assert (outcome.stdout, outcome.stderr.count("Error:"), Path("r").read_text()) == ("", 1, "old")


@pytest.mark.parametrize(("out", "message"), [("base.csv", "overwrite"), ("no/r", "not a folder")])
def test_a_bad_destination_is_found_before_the_search(run, base, monkeypatch, out, message):
    monkeypatch.delattr(fit, "solve")
    assert message in run(f"{base} --out {out}", 2).stderr


@pytest.fixture
def spare(tmp_path, monkeypatch):
    """The folder for temporary files."""
    (tmp_path / "spare").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "spare"))
    return tmp_path / "spare"


@pytest.mark.usefixtures("no_pictures")
def test_files_whose_folder_goes_away_are_written_elsewhere(run, base, monkeypatch, spare):
    def solve(*arguments, **options):
        Path("gone").rmdir()
        return gsc.solve(*arguments, **options)

    Path("gone").mkdir()
    monkeypatch.setattr(fit, "solve", solve)
    outcome = run(f"{base} --out gone/r --report gone/page.html", 2)
    (result,), (page,) = spare.glob("*/r"), spare.glob("*/page.html")
    assert str(result) in outcome.stderr
    assert str(page) in outcome.stderr
    assert run(f"verify {result} base.csv --json").json["status"] == "optimal"


def test_a_report_that_fails_costs_nothing_else(run, base, monkeypatch):
    monkeypatch.setattr("gsc_cvx.cli.delivery.render", None)
    assert "Proven optimal" in run(f"{base} --out r --report page.html", 70).stdout
    run("verify r base.csv")


def test_a_full_disk_still_shows_the_model(run, base, monkeypatch, spare):
    def no_space(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", no_space)
    outcome = run(f"{base} --out r", 2)
    assert "Error: r: No space left on device" in outcome.stderr
    assert "Proven optimal" in outcome.stdout


@pytest.mark.parametrize(("failure", "status"), [(KeyboardInterrupt, 130), (ZeroDivisionError, 70)])
def test_no_failure_looks_like_a_refutation(run, base, monkeypatch, failure, status):
    def fail(*_, **__):
        raise failure

    monkeypatch.setattr(fit, "solve", fail)
    assert run(base, status).stdout == ""


@pytest.mark.parametrize(
    "command",
    ["", "svm", "scorecard", "retrain", "regress", "verify", "predict", "evaluate", "certify"],
)
def test_help_has_examples(run, command):
    assert f"Examples:\n    gsc-cvx {command}" in run(f"{command} --help").stdout
