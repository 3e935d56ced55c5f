"""A scorecard's result file."""

import numpy as np
import pandas as pd
import pytest

import gsc_cvx as gsc
from gsc_cvx.files import load_result, save_result

RNG = np.random.default_rng(0)
X = pd.DataFrame({"income": RNG.normal(50, 10, 80).round(1), "debt": RNG.integers(0, 9, 80) * 1.0})
X["purpose"] = RNG.choice(["car", "house", None], 80)
Y = np.where(X["income"] - 2 * X["debt"] + RNG.normal(0, 5, 80) > 42, "good", "bad")
X.loc[::9, "income"], X.loc[1::11, "debt"] = np.nan, -9
COST = gsc.BoxCost(up={"income": 4}, down={"debt": 1}, integer=["debt"], switch={"purpose": 0.5})
SETTINGS = {"budget": gsc.Budgets([0, 1]), "cost": COST, "special": {"debt": [-9]}, "lam": 0.01}
BINS = {"income": 4, "debt": [2, 5]}


@pytest.fixture
def saved(tmp_path):
    problem = gsc.ScorecardProblem(X, Y, "good", bins=BINS, directions={"debt": -1}, **SETTINGS)
    result = gsc.solve(problem)
    save_result(tmp_path / "r", problem, result)
    return problem, result, tmp_path / "r"


def test_the_file_gives_the_card_and_its_problem_back(saved):
    problem, result, path = saved
    loaded = load_result(path)
    assert loaded.scorecard.to_dict() == problem.scorecard(result).to_dict()
    again = gsc.ScorecardProblem(X.astype({"purpose": "category"}), Y, "good", **loaded.settings)
    assert (loaded.verify(again).status, loaded.verify(again).bound) == ("optimal", result.bound)


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_a_file_with_its_data(saved, loss):
    problem, path = saved[0].replace(loss=loss), saved[2]
    result = gsc.solve(problem)
    save_result(path, problem, result, include_data=True)
    assert load_result(path).verify().bound == pytest.approx(result.bound)


def test_the_bins_are_made_again(saved, take_apart):
    problem, _, path = saved
    parts = take_apart(path)
    parts.content["problem"]["columns"][0]["edges"][1] += 0.01
    path.write_bytes(parts.join())
    loaded = load_result(path)
    with pytest.raises(gsc.InvalidCertificate, match="a difference in bins"):
        loaded.verify(gsc.ScorecardProblem(X, Y, "good", **loaded.settings))
    with pytest.raises(gsc.InvalidCertificate, match="a difference in bins"):
        loaded.verify(problem)


@pytest.mark.parametrize(
    "change",
    [
        {"directions": None},
        {"cost": gsc.BoxCost(up={"income": 4}, down={"debt": 1}, integer=["debt"])},
        {"X": X.assign(purpose=X["purpose"].to_numpy()[::-1])},
        {"X": X.assign(debt=X["debt"].replace(0, np.nan))},
    ],
)
def test_another_problem_is_refused(saved, change):
    with pytest.raises(gsc.InvalidCertificate, match="other data"):
        load_result(saved[2]).verify(saved[0].replace(**change))
