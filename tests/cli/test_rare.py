"""No weight belongs to so few rows that it would tell their labels."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

FIT = "svm d.csv --label y --positive 1 --users gaming --budget 0 --loss logistic --fill-missing"


def write(rare):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.normal(size=120), "town": ["Ely", "Ely", "Hull"] * 40})
    table["y"] = (table.x + random.normal(size=120) > 0).astype(int)
    table.loc[: len(rare) - 1, "town"] = rare
    table.loc[119, "x"] = np.nan
    table.to_csv("d.csv", index=False)
    return table


@pytest.mark.parametrize(
    ("rare", "pool", "towns"),
    [
        (["Ayr", None], "Ely", ["Ely", "Hull"]),
        (["Ayr", "Ayr", "Rye", "Wem", None], "(rare)", ["Ely", "Hull", "(rare)"]),
    ],
)
def test_rare_values_share_a_weight_in_the_fit_and_in_every_export(run, rare, pool, towns):
    table = write(rare)
    fit = run(f"{FIT} --out r --json").json
    assert list(fit["coef"]) == ["x", *(f"town={town}" for town in towns)]
    assert "Rare values" in run("verify r d.csv").stdout

    town = table.town.where(table.town.isin(towns), pool).map(lambda t: fit["coef"][f"town={t}"])
    expected = fit["intercept"] + fit["coef"]["x"] * table.x.fillna(table.x.median()) + town
    run("export r --to json --out m.json")
    for model in "r", "m.json":
        run(f"predict {model} d.csv --out p.csv")
        assert np.allclose(pd.read_csv("p.csv").score, expected)
    run("export r --to sql --out m.sql")
    with closing(sqlite3.connect(":memory:")) as database:
        table.to_sql("d", database)
        found = database.execute(f"SELECT {Path('m.sql').read_text()} FROM d").fetchall()
    assert np.allclose(np.ravel(found), expected)


def test_keep_rare_gives_each_value_its_own_weight(run):
    write(["Ayr"])
    assert {"town=Ayr", "x was missing"} < set(
        run(f"{FIT} --keep-rare --out r --json").json["coef"]
    )
    run("verify r d.csv")


def test_a_model_that_weighs_a_rare_value_is_still_measured(run):
    write(["Ayr"])
    fit = run(f"{FIT} --keep-rare --json")
    Path("m.json").write_text(fit.stdout)
    run("evaluate m.json d.csv --label y --positive 1 --users gaming --budget 0 --fill-missing")
    assert "--keep-rare" in run(f"certify m.json {FIT}", 2).stderr
    run(f"certify m.json {FIT} --keep-rare")
    assert "model in production" in run(f"{FIT} --against m.json").stdout
