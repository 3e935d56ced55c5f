"""`verify(…, exact=True)` as its user meets it: its answer, its progress and its limits."""

from fractions import Fraction

import numpy as np
import pytest

import gsc_cvx as gsc
from gsc_cvx.checking import examine
from tests.certificate.margin.samples import BASE, from_duals
from tests.margin.brute import WIDE, wide_case


def test_the_bound_gives_nothing_away_but_the_last_rounding():
    assert gsc.verify(gsc.HardMarginProblem(*BASE), from_duals([0, 1, 0, 1]), exact=True) == 4.5
    # D = ¼ and L = ¼, so the bound is ¼ − 1/48.
    problem = gsc.SoftMarginProblem([[-1], [1]], [-1, 1], 1, budget=0, lam=0.75)
    bound = gsc.verify(problem, from_duals([1 / 8, 1 / 8]), exact=True)
    assert bound < Fraction(11, 48) < np.nextafter(bound, 1)


def test_progress_rises_to_the_number_of_steps():
    rng, seen = np.random.default_rng(0), []
    problem = gsc.SoftMarginProblem(rng.normal(size=(2500, 2)), np.resize([-1, 1], 2500), 1)
    certificate = from_duals(np.full(2500, 1e-4))
    gsc.verify(problem, certificate, exact=True, progress=lambda *step: seen.append(step))
    assert len(seen) > 2
    assert seen == sorted(seen)
    assert seen[-1] == (2501, 2501)


def test_a_check_past_a_limit_is_refused_at_once():
    y = np.resize([-1, 1], 2**12 + 1)
    wide = gsc.SoftMarginProblem(np.zeros((len(y), 2**12)), y, 1)
    with pytest.raises(gsc.InvalidInput, match="takes 16,777,216 entries of X"):
        gsc.verify(wide, from_duals([0, 0]), exact=True)
    smooth = gsc.SoftMarginProblem(y[:, None], y, 1, loss="logistic")
    long = from_duals(*np.zeros((2**13, 2)), points=np.zeros((2**13, 3)))
    with pytest.raises(gsc.InvalidInput, match="up to 1,073,741,824 products"):
        gsc.verify(smooth, long, exact=True)


def test_a_regression_has_no_exact_check():
    problem = gsc.SphereProblem(np.eye(2), np.ones(2))
    with pytest.raises(gsc.InvalidInput, match="for classifiers"):
        gsc.verify(problem, gsc.SphereCertificate(np.ones(2), 0.0), exact=True)


def test_data_that_is_not_separable_is_found_so_again():
    problem = gsc.HardMarginProblem([[-1], [1]], [-1, 1], [1, -1])
    assert examine(problem, [1], 0, from_duals([1, 1]), exact=True).status(0) == "not_separable"


@pytest.mark.parametrize(("hard", "terms"), WIDE)
def test_the_exact_objective_is_within_the_first_checkers_error(hard, terms):
    case = wide_case(3, hard, terms.split(), features=2)
    model = np.array([0.7, -1.3, 0.2]) if case.feasible is None else case.feasible
    model = model[:2], model[2] * case.fit_intercept
    first, second = (
        examine(case.problem(), *model, from_duals([0]), exact=e) for e in (False, True)
    )
    if case.is_feasible(*model):
        assert second.objective == pytest.approx(case.objective(*model), rel=1e-12)
        assert abs(second.objective - first.objective) <= first.objective_error
    else:
        assert first.objective == second.objective == case.loss(np.inf)
