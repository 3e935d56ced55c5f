"""`predict` and `export`: cut-offs, probabilities, reasons, and the same model in other forms."""

import io
import json
import shlex
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gsc_cvx as gsc
from gsc_cvx import Scorecard
from gsc_cvx.files import load_result, read_data, save_result
from gsc_cvx.files.deploy.card import Card
from tests.cli.test_saved import columns_of, forge

INCOME, TOWN = 'in"come', "town'); DROP TABLE t; --"
FIT = (
    "loans.csv --label outcome --positive repaid --users gaming --down debt=1 --loss logistic "
    "--categorical grade --missing debt=-9 --out r"
)
LINEAR = f"svm {FIT} --fill-missing --standardize"


@pytest.fixture
def loans(run):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({INCOME: random.normal(5e4, 1e4, 200).round()})
    frame["debt"] = random.uniform(0, 10, 200).round(1)
    frame[TOWN] = random.choice(["O'Fallon", 'Le "Mans"', "Évry", "a\nb"], 200)
    frame["grade"] = random.integers(1, 4, 200).astype(float)
    merit = (frame[INCOME] - 5e4) / 5e3 - frame["debt"] / 2 + frame["grade"] + 2
    frame["outcome"] = np.where(merit + random.logistic(size=200) > 0, "repaid", "lost")
    frame["weight"] = random.integers(1, 4, 200)
    frame.loc[::15, "debt"], frame.loc[1::40, "debt"] = np.nan, -9
    frame.loc[2::25, TOWN], frame.loc[3::30, "grade"] = None, np.nan
    frame.to_csv("loans.csv", index=False)
    return frame


def table(outcome):
    return pd.read_csv(io.StringIO(outcome.stdout))


def in_sqlite(sql, frame):
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("t", database)
        return pd.read_sql(f"SELECT {sql} AS score FROM t", database)["score"].astype(float)


@pytest.mark.parametrize(
    "fit", [LINEAR, f"scorecard {FIT} --bins 4 --special debt=0.5"], ids=["linear", "card"]
)
def test_every_form_of_a_model_decides_alike(run, loans, fit):
    run(f"{fit} --error-costs 3 1")
    new = loans.copy()
    new.loc[5, INCOME], new.loc[6, TOWN] = np.nan, " o'FALLON "
    new.to_csv("new.csv", index=False)
    decided = table(run("predict r new.csv --reasons 2"))
    assert set(decided["label"]) == {"repaid", "lost"}
    sql = run("export r --to sql").stdout
    for stored in (new, pd.read_csv("new.csv", dtype=str, keep_default_na=False)):
        scores = in_sqlite(sql, stored)
        assert scores.to_numpy() == pytest.approx(decided["above_cutoff"].to_numpy(), abs=1e-7)
        assert ((scores >= 0) == (decided["label"] == "repaid")).all()
    run("export r --to json --out model.json")
    again = table(run("predict model.json new.csv --reasons 2"))
    assert [name for name in again if name != "points"] == [
        "row",
        "score",
        "label",
        "probability",
        "above_cutoff",
        *decided.columns[-2:],
    ]
    pd.testing.assert_frame_equal(again, decided[again.columns])


def test_sql_gives_no_score_where_predict_gives_none(run):
    Path("d").write_text("a,town,y\n0,p,0\n1,q,0\n8,p,1\n9,q,1\n")
    run("svm d --label y --users aligned --budget 0.1 --out r")
    rows = pd.DataFrame({"a": ["8", None, "NA", "$8", "8", "8"], "town": [*"pppps", None]})
    scores = in_sqlite(run("export r --to sql").stdout, rows)
    assert scores.isna().tolist() == [False, True, True, True, True, True]


def test_sql_of_more_columns_than_an_expression_may_be_deep(run):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(6, 1200))).add_prefix("c")
    problem = gsc.SphereProblem(X, np.arange(6))
    result = gsc.solve(problem)
    save_result("r", problem, result)
    scores = in_sqlite(run("export r --to sql").stdout, X)
    assert scores.to_numpy() == pytest.approx(X.to_numpy() @ result.coef)


def test_the_table_of_points_can_be_applied_by_hand(run, loans):
    run(f"{LINEAR} --cutoff 0.5 --drop weight")
    points = table(run("export r --to csv")).fillna("").set_index(["column", "bin"])["points"]
    row = loans.loc[0]  # whose debt is empty
    total = points["(base)", ""] + points[INCOME, "(per unit)"] * row[INCOME]
    total += (
        points["debt", "(empty)"] + points[TOWN, row[TOWN]] + points["grade", f"{row['grade']:g}"]
    )
    assert total == pytest.approx(table(run("predict r loans.csv"))["score"][0])
    assert points["(cut-off)", "label repaid from here up"] == 0.5


def test_the_cutoff_is_used_and_chosen_again(run, loans):
    run(f"{LINEAR} --budget 1 --approve 0.4")
    assert (table(run("predict r loans.csv"))["label_after"] == "repaid").mean() == 0.4
    assert "which approves 40.0%" in " ".join(run("verify r loans.csv").stdout.split())
    forge(lambda content, _: content["decision"].update(approve=0.5))
    assert "but its rule gives" in run("verify r loans.csv", 1).stderr


@pytest.mark.parametrize("weights", ["--drop weight", "--weight weight"])
def test_probabilities_are_for_the_files_own_mix_of_classes(run, loans, weights):
    run(f"{LINEAR} --budget 0 --balanced --error-costs 3 1 {weights}")
    own = loans["weight"] if "--weight" in weights else None
    predicted = np.average(table(run("predict r loans.csv"))["probability"], weights=own)
    assert predicted == pytest.approx(
        np.average(loans["outcome"] == "repaid", weights=own), abs=0.02
    )
    run("verify r loans.csv")
    forge(lambda content, _: content["decision"].update(log_odds_shift=0.0))
    assert "to its log-odds" in run("verify r loans.csv", 1).stderr


def test_reasons_name_what_falls_short(run, loans):
    run(f"{LINEAR} --features {shlex.quote(INCOME)},debt,grade")
    rows = {INCOME: [1e4, 6e4, 2e4, 9e4], "debt": [0, 40, 11, 0], "grade": 3}
    pd.DataFrame(rows).to_csv("new.csv", index=False)
    decided = columns_of(run("predict r new.csv --reasons 9").stdout)
    assert decided["label"] == ["lost", "lost", "lost", "repaid"]
    assert decided["reason_1"] == [INCOME, "debt", INCOME, ""]
    assert decided["reason_2"] == ["", "", "debt", ""]
    assert "reason_4" not in decided
    forge(lambda _, arrays: arrays.update(typical=arrays["typical"] + 1))
    assert "typical approved row" in run("verify r loans.csv", 1).stderr


def test_kept_cells_and_signs_are_as_in_the_file(run):
    frame = pd.DataFrame({"x": [0, 1.5, 8, 9], "y": [*"--++"], "phone": 447700900000})
    frame.assign(code=["007", "-1,5", "1.50", "-"]).to_excel("d.xlsx", index=False)
    run("svm d.xlsx --label y --positive + --users gaming --budget 1 --features x --out r")
    decided = columns_of(run("predict r d.xlsx --keep phone,code,x").stdout)
    assert (decided["phone"][0], decided["label"]) == ("447700900000", [*"--++"])
    assert (decided["code"], decided["x"]) == (["007", "-1,5", "1.50", "-"], ["0", "1.5", "8", "9"])


def test_escape_sequences_stay_text(run):
    Path("d").write_text(
        'x,y,note,k\n0,no,"a\rb",p\n9,\x1b[2Jyes,\x9b1m,q\x1b\n8,\x1b[2Jyes,\u202ec,p\n'
    )
    run("svm d --label y --positive \x1b[2Jyes --users gaming --budget 1 --drop note --out r")
    output = run("predict r d --keep note").stdout_bytes.decode()
    assert columns_of(output)["note"][1:] == [r"\x9b1m", r"\u202ec"]
    assert columns_of(output)["label"][1] == r"\x1b[2Jyes"
    for text in (output, *(run(f"export r --to {form}").stdout for form in ("csv", "json"))):
        assert text.replace("\n", "").isprintable()
    assert "control character" in run("export r --to sql", 2).stderr


@pytest.mark.parametrize(
    ("name", "data"),
    [("v1-tree", "people.csv"), ("v1-hard", "points.libsvm"), ("v2-room", "people.csv")],
)
def test_older_files_predict_and_export(run, name, data):
    folder = Path(__file__).parents[1] / "files" / "fixtures"
    rows = f"{folder / data} --drop-incomplete"
    run(f"export {folder / name}.gsc --to json --out model.json")
    old, new = (
        table(run(f"predict {path} {rows}")) for path in (f"{folder / name}.gsc", "model.json")
    )
    pd.testing.assert_frame_equal(new, old[new.columns])
    assert "fit it again" in run(f"predict model.json {rows} --reasons 1", 2).stderr


def test_json_that_predict_cannot_use(run, base):
    run(f"{base} --out r")
    run("export r --to json --out model.json")
    assert "how they can move" in run("predict model.json base.csv --side z", 2).stderr
    model = json.loads(Path("model.json").read_text())
    Path("model.json").write_text(json.dumps(model | {"coef": {"other": 1}}))
    assert "one number for each" in run("predict model.json base.csv", 2).stderr
    assert "nor JSON from" in run("predict base.csv base.csv", 2).stderr


@pytest.mark.parametrize("named", [True, False])
def test_a_result_from_python_predicts_and_is_evaluated(run, named):
    X = pd.DataFrame({"x": [-7, -4, 6, 9]})
    y = ["deny", "deny", "grant", "grant"]
    problem = gsc.SoftMarginProblem(X if named else X.to_numpy(), y, "grant", lam=0.1)
    save_result("r", problem, gsc.solve(problem))
    # Everyone gains 2, so the boundary is at 3, halfway between −2 and 8.
    Path("new.csv").write_text("y,x\ndeny,0\ndeny,2\ngrant,4\n")
    decided = columns_of(run("predict r new.csv --keep y").stdout)
    assert (decided["label"], decided["label_after"]) == (y[:3], y[1:])
    accuracy = run("evaluate r new.csv --label y --json").json["after"]["accuracy"]
    assert accuracy == pytest.approx(2 / 3)


def test_a_model_of_standardised_features_never_meets_raw_ones(run, loans):
    data = read_data("loans.csv", "outcome", positive="repaid", features=[INCOME], standardize=True)
    problem = gsc.SoftMarginProblem(data.X, data.y, 1, budget=0.1)
    result = gsc.solve(problem)
    save_result("r", problem, result)
    assert "on rescaled features" in run("predict r loans.csv", 2).stderr
    save_result("r", problem, result, like=data, cutoff=0.25)
    decided, scores = table(run("predict r loans.csv")), data.X.to_numpy() @ result.coef
    assert decided["above_cutoff"].to_numpy() == pytest.approx(scores + result.intercept - 0.25)
    assert (load_result("r").cutoff, run("verify r loans.csv --json").json["status"]) == (
        0.25,
        "optimal",
    )


def test_a_cards_table_of_points_is_on_the_fits_scale(run):
    Path("d").write_text("x,y\n" + "0,no\n" * 3 + "0,yes\n1,no\n" + "1,yes\n" * 3)
    line = "scorecard d --label y --positive yes --users gaming --budget 0 --lam 1e-9"
    run(f"{line} --base-score 500 --base-odds 1 --points-to-double 10 --out r")
    step = 10 * np.log2(3)  # the odds are 1 to 3, and 3 to 1
    points = table(run("export r --to csv"))["points"].tolist()
    assert points == pytest.approx([500 - step, 0, 2 * step, 500], abs=0.1)
    points = table(run("export r --to csv --base-score 100"))["points"].tolist()
    assert points == pytest.approx([100 - step, 0, 2 * step, 100], abs=0.1)
    points = table(run("predict r d"))["points"].tolist()
    assert points == pytest.approx([500 - step] * 4 + [500 + step] * 4, abs=0.1)


@pytest.mark.parametrize(("cutoff", "approved"), [(516, [False, True]), (516.1, [False, False])])
def test_a_card_is_exported_in_whole_points(run, cutoff, approved):
    Path("d").write_text("x,y\n" + "0,no\n" * 3 + "0,yes\n1,no\n" + "1,yes\n" * 3)
    line = "scorecard d --label y --positive yes --users gaming --budget 0 --lam 1e-9"
    scale = "--base-score 500 --base-odds 1 --points-to-double 10"
    run(f"{line} {scale} --cutoff-points {cutoff} --out r")
    # The exact card has 484.15 + 31.70 = 515.85 points at most, and the whole one 484 + 32.
    points = table(run("export r --to csv --whole-points"))["points"].tolist()
    assert points == [484, 0, 32, np.ceil(cutoff)]
    scores = in_sqlite(run("export r --to sql --whole-points").stdout, pd.DataFrame({"x": [0, 1]}))
    assert (np.array(scores) >= 0).tolist() == approved
    run("export r --to json --whole-points --out m.json")
    decided = table(run("predict m.json d"))
    assert decided["points"].tolist() == [484] * 4 + [516] * 4
    assert (decided["above_cutoff"][[0, 4]] >= 0).tolist() == approved


@pytest.mark.parametrize("wanted", [1, -1])
@pytest.mark.parametrize("points", [599.0, 599.5, 600.0])
def test_whole_points_keep_the_rule_for_ties(wanted, points):
    content = {"intercept": 0, "wanted": wanted, "base_odds": 1}
    card = Scorecard.from_dict(content | {"columns": [{"name": "x", "edges": [], "scores": [0]}]})
    totals = np.arange(597, 603)
    scores, cutoff = (wanted * (each - 600) * np.log(2) / 20 for each in (totals, points))
    _, halfway = Card(card).in_whole_points(cutoff)
    assert ((scores >= halfway) == (scores >= cutoff)).all()
    assert np.abs(scores - halfway).min() == pytest.approx(0.5 * np.log(2) / 20)


def test_only_a_card_has_whole_points(run, base):
    run(f"{base} --out r")
    assert "not a scorecard" in run("export r --to csv --whole-points", 2).stderr


def test_multiples_of_a_column_of_budgets_are_kept(run):
    Path("d").write_text("x,y,own\n-7,no,1\n-4,no,2\n6,yes,1\n9,yes,1\n")
    line = "svm d --label y --positive yes --users gaming --budget-column own --budget 0,1"
    run(f"{line} --lam 0.1 --out r")
    run("verify r d")
    # The boundary is at 2, halfway between −4 + 2 and 6.
    Path("new").write_text("x,own\n0,3\n0,1\n")
    assert table(run("predict r new"))["move_probability"].tolist() == [0.5, 0]
