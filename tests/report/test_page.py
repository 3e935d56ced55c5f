import html
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import StandardScaler

import gsc_cvx as gsc
from gsc_cvx.report import write_report

# With a budget of 2, the best threshold is 2 above the plain one, which is 0.
TRAINING = pd.DataFrame({"income": [-4.0, -3, 3, 4], "age": 0.0})
LABELS = ["deny", "deny", "grant", "grant"]
HELD_OUT = pd.DataFrame({"age": 0.0, "income": [-3.0, -1, 1, 1.5, 5]})
TRUTH = ["deny", "deny", "grant", "grant", "grant"]
PROBLEM = gsc.SoftMarginProblem(TRAINING, LABELS, "grant", cost=gsc.NormCost(immutable="age"))


def text_of(page, element):
    inside = re.search(rf'<(\w+)[^>]* id="{element}">(.*?)</\1>', page, re.DOTALL)[2]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", inside)).split())


@pytest.fixture
def written(tmp_path):
    def written(*arguments, **options):
        write_report(tmp_path / "report.html", *arguments, **options)
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return written


def test_the_page_opens_with_held_out_rows_and_ends_with_the_proof(written):
    groups, rows = ["<b>", "b", "<b>", "b", "b"] * 5, pd.concat([HELD_OUT.assign(id=0)] * 5)
    page = written(PROBLEM, gsc.solve(PROBLEM), rows, TRUTH * 5, "grant", groups=groups)
    assert "for 25 held-out rows" in text_of(page, "lead")
    # Those at 1 and 1.5 must move to 2. With its cut-off tuned, the plain model is the same.
    assert "This model 20.0% 60.0% 40.0% A plain model 20.0% 60.0% 40.0%" in text_of(
        page, "exposure"
    )
    assert text_of(page, "headline") == "No clear gain over a plain model"
    assert text_of(page, "changes").endswith("income 100% by +0.75")
    by_group = "<b> 10 50.0% 0.75 n/a n/a n/a b 15 66.7% 1.00 n/a 0.0% 0.25"  # n/a: of under 10
    assert text_of(page, "groups").endswith(by_group)
    assert "Users everyone wants grant Budget 2" in text_of(page, "assumptions")
    assert text_of(page, "data").endswith("Columns left out id")
    assert page.index('id="lead"') < page.index('id="assumptions"') < page.index('id="verdict"')
    assert "<b>" not in page


def test_no_figure_is_about_a_few_people(written):
    groups = ["Ada", "b", "b", "b", "b"]
    page = written(PROBLEM, gsc.solve(PROBLEM), HELD_OUT, TRUTH, "grant", groups=groups)
    assert ">Ada<" not in page
    assert 'id="changes"' not in page


def test_an_audit_and_the_model_in_production_are_in_the_original_units(written):
    own, other = (
        each[["income", "age"]] * 10 + 100 for each in (TRAINING, pd.concat([HELD_OUT] * 5))
    )
    scaler = StandardScaler().set_output(transform="pandas").fit(own)
    X, held_out, unit = scaler.transform(own), scaler.transform(other), scaler.scale_[0]
    problem = gsc.SoftMarginProblem(X, LABELS, "grant", budget=20 / unit, cost=PROBLEM.cost)
    production = {"against": ({"income": 1, "age": 0}, -100), "against_X": (own, other)}
    audit = gsc.certify(problem, [1, 0])
    page = written(problem, audit, held_out, TRUTH * 5, "grant", scaler=scaler, **production)
    assert text_of(page, "changes").endswith("income 100% by +7.5")
    # Both approve from 100 up as they stand, and the 15 users at 110 and above need not move.
    unmoved = "60.0% 80.0% 20.0%"
    assert f"audited model {unmoved} The model in production {unmoved}" in text_of(page, "exposure")


def test_a_card_has_calibration_proxies_and_shapes(written):
    rng = np.random.default_rng(1)
    sex = rng.choice(["F", "M"], 3000)
    X = pd.DataFrame({"debt": rng.integers(4, size=3000), "single": np.where(sex == "M", "y", "n")})
    y = 1 * (rng.random(3000) < 0.9 - 0.1 * X["debt"] + 0.08 * (sex == "M"))
    weights = 1 / np.bincount(y)[y]
    cost = gsc.BoxCost(down={"debt": 0.1})
    settings = {"bins": {"debt": [0.5, 1.5, 2.5]}, "sample_weight": weights}
    problem = gsc.ScorecardProblem(X, y, 1, budget=1, cost=cost, **settings)
    rule = gsc.Cutoff(approve=0.5)
    page = written(problem, gsc.solve(problem), groups={"sex": sex}, cutoff=rule)
    shares = np.array(re.findall(r"([\d.]+)% ([\d.]+)%", text_of(page, "calibration")), float)
    assert np.abs(np.diff(shares)).max() < 5 < shares.min() - 50  # balanced odds would be near 50%
    assert "single stands in for the group sex = " in page
    assert "debt, which users can change." in page


@pytest.mark.parametrize(
    ("cause", "changes"),
    [
        ("not of this problem", {"problem": gsc.SoftMarginProblem(TRAINING, LABELS, "deny")}),
        ("outcome must be a Result or Audit", {"outcome": ([1, 0], 0)}),
        ("all of X, y and z", {"X": HELD_OUT}),
        ("has 1 columns", {"X": np.ones((5, 1)), "y": TRUTH, "z": "grant"}),
        ("maybe", {"X": HELD_OUT, "y": TRUTH, "z": "maybe"}),
        ("one label per row", {"groups": ["a"]}),
        ("fitted StandardScaler", {"scaler": StandardScaler()}),
    ],
)
def test_a_page_that_would_mislead_is_refused(written, cause, changes):
    with pytest.raises(gsc.InvalidInput, match=cause):
        written(**{"problem": PROBLEM, "outcome": gsc.solve(PROBLEM)} | changes)


def test_a_regression_is_judged_on_held_out_rows_at_other_prices(written):
    # w = 1 and b = 0 are exact: with γ = 1 the prediction is midway between x and z.
    x, z = np.array([0.0, 1, 2, 3, 5]), np.array([2.0, 0, 6, 1, 1])
    problem = gsc.StackelbergProblem(x[:, None], (x + z) / 2, z, gamma=1)
    page = written(problem, gsc.solve(problem), [[0], [4]], [2, 3], [2, 2])
    assert "error of 0.5 if providers respond as assumed, and 2.5 if" in text_of(page, "lead")
    assert re.search(
        r"This model 0.5 \S+ 2.5 A constant 0.41", text_of(page, "rates")
    )  # the mean is 2.1


def test_a_mixture_of_prices_has_a_page_without_the_sphere(written):
    x, prices = np.array([0.0, 1, 2, 3, 5]), gsc.Prices([1, np.inf])
    problem = gsc.StackelbergProblem(x[:, None], x**2, 30, gamma=prices, ridge=0.5)
    result = gsc.solve(problem)
    page = written(problem, result)
    error = (result.objective - 0.5 * result.coef[0] ** 2) / 5
    assert f"error of {error:.4g} if providers respond as assumed" in text_of(page, "lead")
    assert re.search("gamma 1, inf, in equal shares.*ridge 0.5", text_of(page, "assumptions"))
    assert page.count("<img") == 1
