"""The compiled Newton steps against Clarabel, and the table of a loss against the loss."""

import cvxpy as cp
import numpy as np
import pytest

import gsc_cvx as gsc
from gsc_cvx.margin.nodes.sqp.arrays import pack_program, qp_rows
from gsc_cvx.margin.nodes.sqp.loss_table import look_up, table_of
from gsc_cvx.margin.nodes.sqp.newton import iterate, new_solves
from gsc_cvx.margin.scaling import Scaling
from gsc_cvx.problem import standard_form
from gsc_cvx.problem.losses import LOGISTIC, SQUARED_HINGE
from tests.problem.outside import HuberHinge


class NarrowHuber(HuberHinge):
    """Its curvature jumps at 0.3, which is inside an interval of any table."""

    limit = 0.3

    def slope(self, r):
        return np.clip(r, 0, 0.3)

    def curvature(self, r):
        return 1.0 * ((r > 0) & (r < 0.3))


@pytest.mark.parametrize(
    "loss", [LOGISTIC, SQUARED_HINGE, HuberHinge()], ids=lambda each: each.name
)
def test_the_table_gives_the_loss_at_every_scale(loss):
    sizes = np.geomspace(1e-6, 1e11, 400)
    residuals = np.concatenate([sizes, -sizes, np.linspace(-30, 30, 401) + 0.01])
    values, slopes, curvatures = np.transpose([look_up(table_of(loss), r) for r in residuals])
    assert values == pytest.approx(loss.value(residuals), rel=1e-7, abs=1e-18)
    assert slopes == pytest.approx(loss.slope(residuals), rel=1e-7, abs=1e-15)
    assert curvatures == pytest.approx(loss.curvature(residuals), abs=1e-6)


def test_a_jump_within_an_interval_gets_a_finer_table():
    loss, residuals = NarrowHuber(), np.linspace(0.25, 0.35, 101)
    slopes = [look_up(table_of(loss), r)[1] for r in residuals]
    assert slopes == pytest.approx(loss.slope(residuals), abs=4e-4)


def test_a_loss_with_such_a_jump_is_proven():
    X, y = np.random.default_rng(0).normal(size=(60, 4)), np.tile([-1, 1], 30)
    result = gsc.solve(gsc.SoftMarginProblem(X, y, y, budget=1, loss=NarrowHuber()))
    assert (result.status, result.details["nodes"] > 50) == ("optimal", True)


@pytest.mark.parametrize("seed", range(12))
def test_a_regions_optimum_is_clarabels_from_any_start(seed):
    """Three movable weights and one more, with hinges, squared hinges and a repeated constraint."""
    rng, loss = np.random.default_rng(seed), (LOGISTIC, SQUARED_HINGE)[seed % 2]
    X, y = rng.normal(size=(30, 4)), np.tile([-1.0, 1.0], 15)
    rules = gsc.Constraints(matrix=[[0, 0, 0, 1, 0.5]] * 2, lower=[0.1, 0.1])
    options = {"cost": gsc.NormCost(immutable=[3]), "constraints": rules, "loss": loss.name}
    penalty = gsc.Penalty(lasso=0.01, intercept_ridge=0.1)
    problem = gsc.SoftMarginProblem(X, y, y, lam=0.05, budget=0.5, penalty=penalty, **options)
    lower, upper = np.sort(rng.uniform(-1, 1, (2, 3)), axis=0)
    upper[0] = lower[0] if seed % 3 == 0 else upper[0]  # a box of no width
    cut = rng.normal(size=3)
    region = np.array([[*lower, 0], [*upper, 0], [*cut, cut @ (lower + upper) / 2]])

    w, t, b = cp.Variable(4), cp.Variable(nonneg=True), cp.Variable()
    losses = loss.expression(loss.level - cp.multiply(y, X @ w + b) - 0.5 * t)
    penalties = 0.05 * (t**2 + w[3] ** 2) + 0.01 * cp.norm1(w) + 0.1 * b**2
    limits = [lower * t <= w[:3], w[:3] <= upper * t, cut @ w[:3] >= region[2, 3] * t]
    objective = cp.Minimize(cp.sum(losses) / 30 + penalties)
    optimum = cp.Problem(objective, [*limits, w[3] + b / 2 >= 0.1]).solve("CLARABEL")

    program = Scaling(standard_form(problem)).program
    packed = pack_program(program, None)
    starts = np.outer([0, 1], rng.uniform(0, 2, program.size + qp_rows(packed))).copy()
    duals = np.zeros((2, program.size + program.terms))
    solves = new_solves(np.array([region] * 2), np.full(2, -np.inf), duals, np.zeros(2), starts)
    iterate(packed, solves, np.arange(2), np.inf, 40, 0.0)
    assert solves.is_clear.all()
    assert [*solves.bounds, *solves.values] == pytest.approx([optimum] * 4, rel=1e-6)
