"""Nothing about people is guessed."""

from pathlib import Path

import pytest

WINE = "DATA/wine_red.csv --features alcohol,pH"


@pytest.mark.parametrize(
    ("line", "missing"),
    [
        ("svm loans --label bad --users gaming", ["--positive VALUE; 'bad' has '0', '1'", "room"]),
        ("svm loans", ["--label", "--side COL", "--positive", "--budget"]),
        ("svm loans --label bad --users aligned", ["--budget"]),
        ("svm loans --label bad --users gaming --down debt=1", ["--positive"]),
        (f"svm {WINE} --label quality --users gaming --budget 0", ["--threshold T"]),
        ("svm DATA/heart_scale --users gaming --budget 0.1", ["--positive"]),
        ("regress exact.csv --label y --target z", ["--gamma"]),
        ("scorecard loans --label bad --users gaming --budget 1", ["--positive", "--switch"]),
        ("svm loans --label bad --users aligned --budget 0 --approve 0.5", ["as approval"]),
        ("regress exact.csv", ["--label", "--target", "--gamma"]),
        ("evaluate model loans --label bad --users gaming", ["--positive", "--budget"]),
    ],
)
def test_one_error_names_all_that_is_missing_and_a_line_that_runs(run, line, missing):
    Path("loans").write_text("bad,debt\n0,1\n0,2\n1,8\n1,9\n")
    Path("model").write_text('{"coef": [-1], "intercept": 5}')
    _, *questions, _, example = run(line, 2).stderr.splitlines()
    assert len(questions) == len(missing)
    for question, flag in zip(questions, missing, strict=True):
        assert flag in question
    run(example.strip().removeprefix("gsc-cvx"))


def test_a_result_does_not_lend_gaming_users_a_wish(run, base):
    run(f"{base} --out r")
    assert "--positive grant would work" in run("evaluate r base.csv --users gaming", 2).stderr
    assert "approves 'grant'" in run("evaluate r base.csv --users gaming --positive deny", 2).stderr
    run("evaluate r base.csv --users gaming --positive grant")


def test_a_budget_for_room_is_not_taken_for_a_norm(run, base):
    run(f"{base} --up x=1 --out r")
    assert "give --budget" in run("evaluate r base.csv --norm 1", 2).stderr
