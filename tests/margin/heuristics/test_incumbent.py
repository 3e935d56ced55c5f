"""The intercept that finishes a weight vector."""

import pytest

import gsc_cvx as gsc
from gsc_cvx.margin.heuristics.incumbent import Incumbent
from gsc_cvx.problem import standard_form


@pytest.mark.parametrize("hint", [-5, -0.3004, -0.3001, -0.3, -0.2999, -0.2996, 0.5, float("nan")])
def test_a_hint_never_changes_the_intercept(hint):
    # With w = 1 the kinks y − x are −2, −0.3002, −0.2998 and 3; two of the four labels are +1.
    X, y = [[3], [1.3002], [-0.7002], [-4]], [1, 1, -1, -1]
    best = Incumbent(standard_form(gsc.SoftMarginProblem(X, y, 1, budget=0, lam=0.01)))
    assert best.offer(best.coef + 1, hint)
    assert best.intercept == pytest.approx(-0.3, abs=1e-12)
