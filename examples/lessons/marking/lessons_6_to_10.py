"""The exercises on regression, costs, the search, changed forms and limits."""

import numpy as np

import gsc_cvx as gsc
from gsc_cvx import catalogue
from gsc_cvx.margin.stepwise import StepwiseSearch
from marking.answers import call, clouds, compare, model, numbers, require


def _regression():
    X, _ = clouds(20)
    y = X @ [1.0, 0.5] + np.random.default_rng(1).normal(size=20)
    return gsc.StackelbergProblem(X, y, np.maximum(y, 2), gamma=0.5, fit_intercept=False)


def mark_6a(report):
    x, z, w, b, gamma = np.array([1.5, -2.0]), 3.5, np.array([0.6, -0.3]), 0.8, 0.7
    shortfall = z - x @ w - b
    slips = {
        "the provider does move.": x,
        "the prediction includes the intercept.": x + (shortfall + b) / (w @ w + gamma) * w,
        "that reaches z exactly, as if moving were free.": x + shortfall / (w @ w) * w,
        "the move itself changes the prediction, which puts ‖w‖² beside γ.": (
            x + shortfall / gamma * w
        ),
    }
    # Where the gradient of (w·x′ + b − z)² + γ‖x′ − x‖² is zero.
    best = np.linalg.solve(np.outer(w, w) + gamma * np.eye(2), (z - b) * w + gamma * x)
    hint = "the gradient is not zero there. The move is along w: solve for its length."
    compare(call(report, x, z, w, b, gamma), best, slips, hint)
    return "That is the provider's best response."


def mark_6b(bisect):
    problem = _regression()
    value = numbers(call(bisect, problem.X, problem.y, problem.z, problem.gamma))
    result = gsc.solve(problem)
    fault = f"{value:.6g} is no lower bound: a model has the objective {result.objective:.6g}."
    require(value <= 1.001 * result.objective, fault)
    fault = f"{value:.6g} is a lower bound, but the checker proves {result.bound:.6g}. Is μ free?"
    require(value >= 0.999 * result.bound, fault)
    return f"The checker proves the same optimum, {result.bound:.6g}."


def mark_7a(increase):
    w, scale, movable = (
        np.array([-4.5, 8, 5]),
        np.array([1.5, 2, 0.8]),
        np.array([True, True, False]),
    )
    slips = {
        "an immutable feature adds nothing to a move.": 1.4 * np.linalg.norm(w / scale),
        "a dear feature buys less score, not more.": 1.4 * np.linalg.norm((w * scale)[movable]),
        "the features' costs differ.": 1.4 * np.linalg.norm(w[movable]),
        "that is the score that a budget of 1 buys.": 5.0,
    }
    compare(call(increase, w, scale, movable, 1.4), 7.0, slips, "that is not ρ‖v/s‖.")
    return "With that threshold, the same applicants get the loan as before anyone moved."


def mark_7b(cheapest_move):
    w, scale = np.array([-4.5, 8]), np.array([1.5, 2])
    move = numbers(call(cheapest_move, w, scale, 7.0), 2)
    require(np.isclose(move @ w, 7), f"your move gains {move @ w:.3g}, where 7 is needed.")
    cost = np.linalg.norm(scale * move)
    require(cost <= 1.4 + 1e-6, f"your move costs {cost:.4g}, and a cost of 1.4 is enough.")
    return "A feature that is twice as dear is used a quarter as much."


def mark_8a(still_open):
    bounds = np.array([5, 9.8, 9.95, 10.5, np.inf])
    slips = {
        "a box within the tolerance of the incumbent is pruned too.": bounds < 10,
        "the tolerance is relative to the incumbent's objective.": bounds < 9.99,
        "those are the boxes that are pruned.": bounds >= 9.9,
    }
    hint = "a box is open only if it may hold a model that beats the incumbent by more than tol."
    compare(call(still_open, bounds, 10.0, 0.01), bounds < 9.9, slips, hint)
    return "Every other box is a leaf of the certificate."


def mark_8b(answer):
    rule, problem = answer

    def branch(lower, upper):
        axis, value = numbers(call(rule, lower.copy(), upper.copy()), 2)
        require(axis in (0, 1), f"the axis must be 0 or 1, not {axis:g}.")
        low, high = lower[int(axis)], upper[int(axis)]
        require(low < value < high, f"a cut at {value:g} is not inside {low:g} to {high:g}.")
        return int(axis), value

    search = StepwiseSearch(problem, branch)
    steps = sum(search.step() for _ in range(60))
    bound, optimum = gsc.verify(problem, search.certificate()), gsc.solve(problem).objective
    fault = f"your tree proves only {bound:.4g} of {optimum:.4g}. Does every side get shorter?"
    require(bound >= (1 - 2e-4) * optimum, fault)
    return f"After {steps} steps, the checker accepts the bound {bound:.5g}."


def mark_9a(with_rule):
    X, y = clouds()
    problem = gsc.SoftMarginProblem(X, y, z=y, lam=0.1, budget=4)
    w, b = model(call(with_rule, problem), 2)
    require(w[0] <= 1e-6, f"the first weight is {w[0]:.3g}.")
    require(np.abs(w).max() > 1e-4, "w is 0, which is the relaxation's answer.")
    rule = gsc.Constraints(nonpositive=[0])
    ruled = gsc.SoftMarginProblem(X, y, z=y, lam=0.1, budget=4, constraints=rule)
    audit = gsc.certify(ruled, [min(w[0], 0), w[1]], b, tol=1e-3)
    require(audit.verdict == "optimal", audit.message)
    return audit.message


def mark_9b(robust_normal):
    X, _ = clouds(12)
    u = numbers(call(robust_normal, X), 2)
    require(abs(np.linalg.norm(u) - 1) < 1e-4, f"‖u‖ is {np.linalg.norm(u):.3g}, not 1.")
    # Between two kinks the objective is concave in the angle, so the best u is normal to a row.
    normals = X[:, ::-1] * [1, -1] / np.linalg.norm(X, axis=1, keepdims=True)
    given, least = np.abs(X @ u).sum(), np.abs(X @ normals.T).sum(axis=0).min()
    require(given <= 1.001 * least, f"‖Xu‖₁ is {given:.4g}, and {least:.4g} is possible.")
    return "That is the global minimum."


def mark_10a(best_score):
    x, w, lower, upper = np.array(
        [[0.5, 1, 4, 3], [2, -1.5, 3, -0.5], [0, 0.5, -1, 0.2], [1, 5, 9, 7]]
    )
    b, room = 2.3, 1.7

    def score(moves):
        return np.clip(x + moves, lower, upper) @ w + b

    best = score(room * np.sign(w))
    slips = {
        "the user must stay within the limits.": x @ w + b + room * np.abs(w).sum(),
        "a feature of negative weight should fall.": score(room),
        "each feature moves by `room`, not by 1.": score(np.sign(w)),
        "no feature can move further than `room`.": score(np.inf * w),
        "the score includes the intercept.": best - b,
    }
    hint = "move all the features at once, each as far as it can go in the way that helps."
    compare(call(best_score, x, w, b, room, lower, upper), best, slips, hint)
    return "Users who are near a limit gain less than others."


def mark_10b(budget):
    wine = catalogue.load("wine_red-budget2-noise0").problem
    held_out = np.arange(len(wine.y)) % 3 == 0
    X, y = wine.X[~held_out], wine.y[~held_out]
    box = gsc.BoxCost(up=1, down=1, lower=X.min(axis=0), upper=X.max(axis=0))
    weights = np.where(y > 0, 1 / np.mean(y > 0), 1 / np.mean(y < 0))
    settings = {"loss": "logistic", "lam": 1e-3, "sample_weight": weights}
    result = gsc.solve(gsc.SoftMarginProblem(X, y, 1, budget=budget, cost=box, **settings))
    rows = wine.X[held_out], wine.y[held_out], 1
    worst, real = min(
        (gsc.evaluate(result, *rows, budget=real, cost=box).after.balanced_accuracy, real)
        for real in np.linspace(0, 1, 6)
    )
    require(worst >= 0.64, f"at a real budget of {real:g}, the balanced accuracy is {worst:.1%}.")
    return f"The balanced accuracy never falls below {worst:.1%}."
