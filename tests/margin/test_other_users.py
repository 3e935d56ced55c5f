"""Performative users, one unknown budget and the dual norm, against brute force and cvxpy."""

import math
import warnings
from dataclasses import dataclass, field

import cvxpy as cp
import numpy as np
import pytest

import gsc_cvx as gsc
from gsc_cvx.conic import soft_margin_form
from gsc_cvx.gradient import train
from tests.margin.brute import LOSSES

ORDERS = {1: math.inf, 2: 2, math.inf: 1}  # of each cost's dual norm


@dataclass
class Plane:
    """Users with two features. Only `problem` touches the package."""

    seed: int
    users: str
    loss: str
    cost: object  # "quadratic", "box" or a norm's p
    budgets: tuple  # of which the worst counts
    penalty: dict = field(default_factory=dict)
    lam: float = 0.05
    scale = np.array([1.0, 1.5])
    room = np.array([[1.0, 0.3], [0.5, 1.0]])  # up, and down

    def __post_init__(self):
        rng = np.random.default_rng(self.seed)
        self.y = np.tile([-1.0, 1.0], 8)
        self.X = rng.normal(size=(16, 2)) + 0.3 * self.y[:, None]
        noisy = np.where(np.arange(16) < 3, -self.y, self.y)
        self.z = {"aligned": self.y, "noisy": noisy, "gaming": 1.0, "adversarial": -self.y}
        self.z = np.broadcast_to(self.z[self.users], 16)

    def problem(self, **options):
        if self.cost == "quadratic":
            cost = gsc.QuadraticCost(scale=self.scale)
        elif self.cost == "box":
            cost = gsc.BoxCost(*self.room)
        else:
            cost = gsc.NormCost(self.cost, scale=self.scale)
        budget = gsc.Budgets.worst_of(list(self.budgets))
        options |= {"lam": self.lam, "loss": self.loss, "penalty": gsc.Penalty(**self.penalty)}
        return gsc.SoftMarginProblem(self.X, self.y, self.z, budget=budget, cost=cost, **options)

    def objectives(self, models):
        """For each row (w₁, w₂, b)."""
        w, b = models[:, :2], models[:, 2]
        if self.cost == "box":
            t, towards = np.linalg.norm(w, axis=1), w[:, None] * self.z[:, None]
            reach = np.maximum(towards * self.room[0], -towards * self.room[1]).sum(axis=2)
        else:
            t = np.linalg.norm(w / self.scale, ORDERS.get(self.cost, 2), axis=1)
            reach = (t**2 if self.cost == "quadratic" else t)[:, None]
        scores = w @ self.X.T + b[:, None]
        losses = [LOSSES[self.loss](self.y * (scores + self.z * p * reach)) for p in self.budgets]
        sizes = {"dual_norm": t, "lasso": abs(w).sum(axis=1), "intercept_ridge": b**2}
        sizes["ridge"] = (w**2).sum(axis=1)
        penalty = sum(weight * sizes[name] for name, weight in self.penalty.items())
        return self.lam * t**2 + penalty + np.mean(losses, axis=2).max(axis=0)

    def optimum(self):
        """The best of a grid of models, refined from its best few."""
        axes = np.linspace(-4, 4, 27), np.linspace(-4, 4, 27), np.linspace(-3, 3, 13)
        grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3)
        best, rng = grid[np.argsort(self.objectives(grid))[:6]], np.random.default_rng(0)
        for radius in 0.3 * 0.85 ** np.arange(50):
            near = best[:, None] + radius * rng.normal(size=(6, 40, 3))
            near[:, 0] = best
            values = self.objectives(near.reshape(-1, 3)).reshape(6, -1)
            best = near[np.arange(6), values.argmin(axis=1)]
        return values.min()


def solved_rightly(plane, tol=1e-4):
    problem = plane.problem()
    result, brute = gsc.solve(problem, tol=tol, threads=1), plane.optimum()
    assert result.status == "optimal"
    assert plane.objectives(np.append(result.coef, result.intercept)[None]) == pytest.approx(
        result.objective
    )
    assert result.bound <= brute
    assert result.objective == pytest.approx(brute, rel=2e-3)
    assert gsc.verify(problem, result.certificate, exact=True) >= result.bound * (1 - 1e-9)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of its last digits
        return result, soft_margin_form(problem).program.solve("CLARABEL")


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("penalty", [{}, {"lasso": 0.01, "intercept_ridge": 0.1}])
def test_performative_users_whose_relaxation_is_loose(loss, penalty):
    result, relaxed = solved_rightly(
        Plane(0, "aligned", loss, "quadratic", (1.5,), penalty), tol=1e-3
    )
    assert relaxed < 0.99 * result.bound


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("users", ["gaming", "adversarial"])
def test_performative_users_whose_relaxation_is_exact(loss, users):
    plane = Plane(1, users, loss, "quadratic", (3,), {"intercept_ridge": 0.02})
    result, relaxed = solved_rightly(plane)
    assert result.details["nodes"] == 0
    assert result.objective == pytest.approx(relaxed, rel=1e-6)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("cost", [2, "box", "quadratic"])
def test_the_worst_budget_of_gaming_users_is_a_convex_problem(loss, cost):
    result, relaxed = solved_rightly(Plane(1, "gaming", loss, cost, (0, 0.3, 0.6)))
    assert result.objective == pytest.approx(relaxed, rel=1e-4)


HALF = np.arange(16) // 2 % 2  # two budgets by row, each of which helps half of the users


@pytest.mark.parametrize(
    ("loss", "cost"),
    [*((loss, 2) for loss in LOSSES), *(("hinge", c) for c in (1, math.inf, "box", "quadratic"))],
)
def test_the_worst_budget_where_the_relaxation_is_loose(loss, cost):
    plane = Plane(0, "aligned", loss, cost, (1 + 2 * HALF, 3 - 2 * HALF))
    result, relaxed = solved_rightly(plane, tol=2e-3)
    assert relaxed < 0.99 * result.bound


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("p", ORDERS)
def test_the_dual_norm_where_the_relaxation_is_loose(loss, p):
    result, relaxed = solved_rightly(Plane(0, "aligned", loss, p, (3,), {"dual_norm": 0.1}, lam=0))
    assert relaxed < 0.999 * result.bound


@pytest.mark.parametrize("p", ORDERS)
@pytest.mark.parametrize("loss", LOSSES)
def test_the_wasserstein_robust_classifier_is_the_textbooks(loss, p):
    plane, w, b = (
        Plane(1, "gaming", loss, p, (0,), {"dual_norm": 0.05}, 0),
        cp.Variable(2),
        cp.Variable(),
    )
    margins = cp.multiply(plane.y, plane.X @ w + b)
    losses = cp.logistic(-margins) if loss == "logistic" else cp.pos(1 - margins)
    losses = cp.square(losses) if loss == "squared_hinge" else losses
    norm = cp.norm(w / plane.scale, "inf" if p == 1 else ORDERS[p])
    optimum = cp.Problem(cp.Minimize(cp.mean(losses) + 0.05 * norm)).solve("CLARABEL")
    result = gsc.solve(plane.problem())
    assert result.status == "optimal"
    assert result.objective == pytest.approx(optimum, rel=1e-5)


def test_where_no_one_mixture_is_enough_each_leaf_has_its_own_shares():
    plane = Plane(0, "aligned", "hinge", "box", (1 + 2 * HALF, 3 - 2 * HALF))
    result, cost = gsc.solve(plane.problem()), plane.problem().cost
    assert len(np.unique(result.certificate.shares, axis=0)) > 1
    for share in np.linspace(0, 1, 11):
        budget = gsc.Budgets(list(plane.budgets), [share, 1 - share])
        mixture = gsc.SoftMarginProblem(
            plane.X, plane.y, plane.z, lam=0.05, budget=budget, cost=cost
        )
        assert gsc.solve(mixture).objective < 0.999 * result.bound


@pytest.mark.filterwarnings("ignore::gsc_cvx.UnprovenWarning")
@pytest.mark.parametrize(
    ("cost", "budgets"),
    [("quadratic", (0.8,)), (2, (2, 3)), (2, (1 + 2 * HALF, 3 - 2 * HALF))],
    ids=["quadratic", "one mixture", "own shares"],
)
def test_a_search_goes_on_from_a_looser_proof(cost, budgets):
    problem = Plane(0, "aligned", "hinge", cost, budgets).problem()
    rough = gsc.solve(problem, tol=0.05)
    assert len(rough.certificate.leaf_dual) > 1
    finished = gsc.solve(problem, resume=rough, tol=5e-3)
    assert finished.status == "optimal"
    assert rough.bound <= finished.bound <= finished.objective <= rough.objective


@pytest.mark.parametrize(("cost", "budgets"), [("quadratic", (3,)), (2, (0, 0.3, 0.6))])
def test_a_cone_solver_proves_a_convex_case_and_gradient_methods_come_near(cost, budgets):
    problem = Plane(1, "gaming", "logistic", cost, budgets, {"intercept_ridge": 0.02}).problem()
    proven = gsc.solve(problem, "clarabel")
    assert proven.status == "optimal"
    for method in "adam", "subgradient":
        trained = train(problem, method)
        assert problem.objective(trained) == pytest.approx(proven.objective, rel=0.01)


def test_a_ridge_alone_bounds_the_weights_of_performative_users():
    solved_rightly(Plane(1, "gaming", "squared_hinge", "quadratic", (1,), {"ridge": 0.05}, lam=0))
