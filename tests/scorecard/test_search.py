"""The proven card against an enumeration of the options."""

import numpy as np
import pytest

import gsc_cvx as gsc
from tests.scorecard import enumeration

CASES = [
    (1, "gaming", "logistic", 0.0, None),
    (3, "aligned", "hinge", 0.0, None),
    (2, "mixed", "squared_hinge", 0.01, None),
    (5, "mixed", "logistic", 0.005, None),
    (4, "gaming", "hinge", 0.005, 0.9),
    (6, "hiding", "logistic", 0.0, 0.9),
    (7, "gaming", "squared_hinge", 0.0, 0.5),
]


@pytest.mark.parametrize("arguments", CASES, ids=str)
def test_the_optimum_is_the_best_of_all_options(arguments):
    case = enumeration.case(*arguments)
    problem, optimum = case.problem(), case.optimum()
    result = gsc.solve(problem)
    assert result.status == "optimal"
    assert result.objective == pytest.approx(optimum, rel=1e-4)
    assert gsc.verify(problem, result.certificate) <= optimum * (1 + 1e-7)
    assert gsc.verify(problem, result.certificate, exact=True) == pytest.approx(result.bound)
    assert problem.objective(problem.scorecard(result)) == pytest.approx(result.objective)


def test_a_lasso_merges_bins():
    tables = []
    for lasso in 0.0, 0.02:
        problem = enumeration.case(1, lasso=lasso, rows=200).problem()
        tables.append(problem.scorecard(gsc.solve(problem)).to_frame())
    assert len(tables[1]) < len(tables[0])


def test_a_search_that_is_out_of_time_returns_a_card_and_a_valid_bound():
    problem = enumeration.case(3, "aligned").problem()
    with pytest.warns(gsc.UnprovenWarning):
        early = gsc.solve(problem, time_limit=0)
    best = gsc.solve(problem, resume=early)
    assert (early.status, best.status) == ("time_limit", "optimal")
    assert early.bound <= best.objective <= early.objective < np.inf


def test_an_audit_says_what_whole_points_cost():
    problem = enumeration.case(1, price=0.5, rows=200).problem()
    result = gsc.solve(problem)
    coarse = problem.scorecard(result).on_scale(points_to_double=2).rounded()
    audit = gsc.certify(problem, coarse, proof=result)
    assert audit.verdict == "suboptimal"
    assert audit.excess == pytest.approx(problem.objective(coarse) / result.objective - 1, rel=1e-6)
