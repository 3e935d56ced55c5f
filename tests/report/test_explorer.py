import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import gsc_cvx as gsc
from gsc_cvx import plot

pytest.importorskip("ipywidgets")

Y = np.tile([-1, 1], 15)
X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)) + Y[:, None] / 2, columns=["a", "b"])


def test_each_control_changes_the_problem_and_the_answer_stays_optimal():
    rules = gsc.Constraints(nonnegative="a")
    explorer = plot.explore(gsc.SoftMarginProblem(X, Y, Y, budget=3, constraints=rules))
    assert "relaxation claims" in repr(explorer)
    pictures = set()
    for name, value, is_stated in [
        ("lam", 0.1, lambda shown: shown.lam == 0.1),
        ("cost", "box, upwards only", lambda shown: isinstance(shown.cost, gsc.BoxCost)),
        ("loss", "logistic", lambda shown: shown.loss == "logistic"),
        ("users", "adversarial", lambda shown: (shown.z == -Y).all()),
        ("budget", 0.15, lambda shown: (shown.budget == 0.15).all()),
    ]:
        explorer.controls[name].value = value
        assert is_stated(explorer.shown)
        assert gsc.certify(explorer.shown, explorer.model, tol=1e-3).verdict == "optimal"
        pictures.add(explorer._repr_mimebundle_()["image/png"])
    assert len(pictures) == 5
    assert "relaxation is exact" in repr(explorer)


def test_a_flat_curve_is_drawn_flat_and_w_0_is_named():
    explorer = plot.explore(gsc.SoftMarginProblem(X, Y, -Y, budget=3))
    assert "w = 0 is best" in repr(explorer)
    assert np.ptp(explorer._axes[1].get_ylim()) > 0.09  # the objective is 1 in every direction


def test_settings_that_do_not_go_together_are_explained():
    explorer = plot.explore(gsc.SoftMarginProblem(X, Y, 1, penalty=gsc.Penalty(norm=0.1)))
    explorer.controls["cost"].value = "1-norm"
    assert "needs the plain Euclidean cost" in repr(explorer)
    with pytest.raises(gsc.InvalidInput, match="two features"):
        plot.explore(gsc.SoftMarginProblem(X[["a"]], Y, 1))


def test_it_never_loads_the_compiler():
    script = """
import sys
import gsc_cvx as gsc, gsc_cvx.plot
gsc.plot.explore(gsc.SoftMarginProblem([[0, 1], [1, 0], [3, 1]], [1, -1, 1], [1, -1, 1]))
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
