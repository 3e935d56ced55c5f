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
    groups = ["<b>", "b", "<b>", "b", "b"]
    page = written(PROBLEM, gsc.solve(PROBLEM), HELD_OUT, TRUTH, "grant", groups=groups)
    assert "On 5 held-out rows" in text_of(page, "lead")
    # The user at −1 fools the plain model. Those at 1 and 1.5 must move to 2 under ours.
    rates = text_of(page, "rates")
    assert "Commoner label Once users respond Accuracy 80.0% 100.0% 100.0% 60.0%" in rates
    assert "Move 20.0% 40.0% 40.0% 0.0% If nobody moved Accuracy 100.0% 60.0% 60.0% 60.0%" in rates
    assert 'id="changes"' not in page  # two movers are too few to tell of
    assert text_of(page, "burdens").endswith("<b> 2 50.0% 1 0.0% b 3 66.7% 0.25 0.0%")
    assert "Users everyone wants grant Budget 2" in text_of(page, "assumptions")
    assert page.index('id="rates"') < page.index('id="assumptions"') < page.index('id="verdict"')
    assert "<b>" not in page


def test_an_audit_gives_both_models_in_the_original_units(written):
    scaler = StandardScaler().set_output(transform="pandas").fit(TRAINING * 10 + 100)
    unit = scaler.scale_[0]
    X, held_out = (scaler.transform(X[["income", "age"]] * 10 + 100) for X in (TRAINING, HELD_OUT))
    problem = gsc.SoftMarginProblem(X, LABELS, "grant", budget=20 / unit, cost=PROBLEM.cost)
    page = written(problem, gsc.certify(problem, [1, 0]), held_out, TRUTH, "grant", scaler=scaler)
    assert re.search("audited model has an accuracy of 80.0%.* of 100.0%", text_of(page, "lead"))
    assert 'id="changes"' not in page  # two movers are too few to tell of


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
    assert re.search(r"If nobody moved \S+ 2.5 0.41$", text_of(page, "rates"))  # the mean is 2.1


def test_a_mixture_of_prices_has_a_page_without_the_sphere(written):
    x, prices = np.array([0.0, 1, 2, 3, 5]), gsc.Prices([1, np.inf])
    problem = gsc.StackelbergProblem(x[:, None], x**2, 30, gamma=prices, ridge=0.5)
    result = gsc.solve(problem)
    page = written(problem, result)
    error = (result.objective - 0.5 * result.coef[0] ** 2) / 5
    assert f"error of {error:.4g} if providers respond as assumed" in text_of(page, "lead")
    assert re.search("gamma 1, inf, in equal shares.*ridge 0.5", text_of(page, "assumptions"))
    assert page.count("<img") == 2
