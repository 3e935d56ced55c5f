"""Groups, and rows that are called held out."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from gsc_cvx.cli.overlap import copied_rows
from gsc_cvx.problem.rows import Rows

FIT = "--label y --positive 1 --users gaming --budget 0 --loss logistic --json"


@pytest.fixture
def people(run):
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"a": rng.normal(size=120), "y": np.arange(120) % 2})
    people["a"] += 2 * people["y"]
    people["sex"], people["race"] = np.tile(list("FFMM"), 30), np.repeat(list("pq"), 60)
    people.to_csv("d", index=False)
    return people


def test_a_group_is_a_feature_only_if_it_is_named(run, people):
    found = run(f"svm d {FIT} --group sex --group race").json
    assert list(found["coef"]) == ["a"]
    sizes = {name: group["rows"] for name, group in found["evaluation"]["groups"].items()}
    assert (len(sizes), sizes["sex = F"], sizes["race = q"]) == (8, 60, 60)
    assert sizes["sex = F, race = q"] == 30
    named = run(f"svm d {FIT} --group sex,race --features a,sex").json
    assert list(named["coef"]) == ["a", "sex=F", "sex=M"]


def test_labels_and_groups_cannot_steer_the_terminal(run, people):
    steering = people.replace({"sex": {"F": "\x1b[2JF"}, "y": {1: "\x1b]0;yes\x07"}})
    steering.rename(columns={"a": "\x9b2Ja"}).to_csv("d", index=False)
    people_want = "--label y --positive '\x1b]0;yes\x07' --users gaming --budget 0.5 --group sex"
    for line in f"svm d {people_want} --out r", "evaluate r d --group sex":
        printed = run(line).output
        assert "\\x1b[2JF" in printed
        assert printed.replace("\n", "").isprintable()


def test_a_long_file_is_compared_on_a_sample_of_the_fit(run, people, monkeypatch):
    monkeypatch.setattr("gsc_cvx.report.review._MOST_FITTED_ROWS", 50)
    line = f"svm d {FIT} --budget 0.5 --group sex"
    assert "for 50 rows of the fit" in run(line).json["comparison"]["verdict"]
    found = run(f"{line} --holdout 0.5 --approve 0.3").json
    assert "for 60 held-out rows" in found["comparison"]["verdict"]
    assert found["comparison"]["cutoffs"]["this model"] == found["cutoff"]


def test_a_test_file_loses_its_training_rows(run, people):
    people[:80].to_csv("train", index=False)
    people[:80].sort_values("a").to_csv("sorted", index=False, float_format="%.14g")
    people[60:].to_csv("overlapping", index=False)
    assert "none is held out" in run(f"svm train {FIT} --test sorted", 2).stderr
    for name in "d", "overlapping":
        assert run(f"svm train {FIT} --test {name}").json["evaluation"]["rows"] == 40


@pytest.mark.parametrize("store", [np.array, sp.csr_array])
@pytest.mark.parametrize("columns", [2, 9, 14])
def test_rows_that_are_alike_by_chance_are_no_copies(store, columns):
    X = store(np.random.default_rng(0).integers(2, size=(900, columns)).astype(float))
    everyone = Rows(X, np.ones(900), np.ones(900))
    training, others = everyone.take(np.arange(600)), everyone.take(np.arange(600, 900))
    assert not copied_rows(training, others).any()
    assert copied_rows(training, everyone).sum() == 600


def test_a_sorted_copy_of_the_fits_file_is_not_held_out(run, people):
    run(f"svm d {FIT} --holdout 0.25 --out r")
    people.sort_values("a").to_csv("sorted", index=False)
    assert "fitted on these very rows" in run("evaluate r sorted").stderr


@pytest.mark.parametrize("command", ["evaluate m d", "certify m svm d"])
def test_a_model_of_the_other_label_is_asked_about_and_then_turned_round(run, people, command):
    ours = run(f"svm d {FIT} --features a").json
    theirs = {"coef": [-ours["coef"]["a"]], "intercept": -ours["intercept"]}
    options = FIT if "certify" in command else FIT.replace("--loss logistic", "")
    Path("m").write_text(json.dumps(theirs))
    assert 'add "classes": ["1", "0"]' in run(f"{command} {options} --features a", 2).stderr
    Path("m").write_text(json.dumps(theirs | {"classes": [1, 0]}))
    found = run(f"{command} {options} --features a").json
    assert found.get("evaluation", found)["after"] == pytest.approx(ours["evaluation"]["after"])
