"""The proven card against an enumeration of the options."""

import numpy as np
import pytest

import gsc_cvx as gsc
from gsc_cvx import conic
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


def test_the_cvxpy_form_is_a_bound_and_is_exact_under_the_best_options():
    problem = enumeration.case(3, loss="hinge", lasso=0.002, price=0.5).problem()
    result = gsc.solve(problem)
    card = problem.scorecard(result)
    assert conic.scorecard_form(problem).program.solve("CLARABEL") <= result.objective + 1e-7
    shapes = zip(card.edges.items(), card.bin_scores, strict=False)
    directions = {name: 1 if scores[len(edges)] > 0 else -1 for (name, edges), scores in shapes}
    best = {"purpose": card.bins[3].labels()[card.bin_scores[3].argmax()]}
    form = conic.scorecard_form(problem.replace(directions=directions), best)
    assert form.program.solve("CLARABEL") == pytest.approx(result.objective, rel=1e-4)
    assert form.coef.value == pytest.approx(result.coef, abs=0.05)


def test_cross_validation_scores_each_fold_with_a_card_that_never_saw_it():
    case = enumeration.case(1, price=0.5, rows=120)
    problem, rows = case.problem().replace(bins=4), np.arange(120)
    train, test = rows[:80], rows[80:]
    chosen = gsc.cross_validate_lam(problem, [1e-5, 1e-2, 10], folds=[(train, test)])
    assert chosen.lam == chosen.problem.lam == [10, 1e-2, 1e-5][chosen.losses.argmin()]
    assert chosen.result.objective == pytest.approx(gsc.solve(chosen.problem).objective)

    def on(some, **changes):
        data = {"X": case.X.iloc[some], "y": case.y[some], "sample_weight": case.weights[some]}
        return problem.replace(**data, z=1, lam=1e-2, **changes)

    card = on(train).scorecard(gsc.solve(on(train)))
    held_out = on(test, bins=card.edges)
    coef, _ = held_out.weights(card)
    expected = held_out.objective(card) - 1e-2 * coef @ coef
    assert chosen.losses[0, 1] == pytest.approx(expected, rel=2e-3)


def test_a_choice_at_the_edge_of_the_grid_is_named():
    with pytest.warns(gsc.ModelWarning, match="1 is the smallest value tried"):
        assert gsc.cross_validate_lam(enumeration.case(1, rows=200).problem(), [1, 10]).at_edge
