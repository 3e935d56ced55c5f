"""The cvxpy forms of the strategic SVM, against an independent model and against the checker."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

import gsc_cvx as gsc
from gsc_cvx import catalogue
from tests.certificate.margin.samples import certificate_of, solved_form
from tests.margin.brute import WIDE, wide_case


@pytest.mark.parametrize(("hard", "terms"), WIDE)
def test_a_form_is_exact_for_adversarial_users_and_its_duals_prove_it(hard, terms):
    case = wide_case(len(terms), hard, terms.split(), users="adversarial", features=2)
    if hard:  # separable, by a model that meets the constraints
        case = replace(case, X=case.X + 20 * np.outer(case.y, case.feasible[:-1]))
    problem = replace(case, X=sp.csr_array(case.X) if "signs" in terms and not case.box else case.X)
    form = solved_form(problem.problem())
    optimum = pytest.approx(case.optimum(), rel=1e-4, abs=1e-7)
    assert form.program.value == optimum
    assert case.objective(form.coef.value, form.intercept.value) == optimum
    assert gsc.verify(case.problem(), certificate_of(form)) == optimum


def test_under_a_box_cost_t_is_a_vector():
    """w = 0 with t > 0 would give both users a gain that no classifier gives them."""
    cost = gsc.BoxCost(up=[1, 0, 1], down=[1, 0, 0])
    form = solved_form(gsc.SoftMarginProblem(np.zeros((2, 3)), [-1, 1], [-1, 1], cost=cost))
    assert form.reach.shape == (2,)
    assert form.reach.value[0] > abs(form.coef.value[0]) + 0.1


def test_duals_that_exceed_their_limits_by_a_solvers_tolerance_are_a_certificate():
    problem = catalogue.load("wine_red-budget2-noise30").problem
    bound = gsc.verify(problem, certificate_of(solved_form(problem)))
    assert bound == pytest.approx(0.55039, abs=1e-5)
