"""The optimum of a `brute.Case` with any loss, penalty, constraint, cost and budgets, by cvxpy.

The movable weights are Gβ, for β ≥ 0 and a few unit vectors G. Over such a cone, a user's gain is
linear in β: exactly for a box cost or p ≠ 2, whose signs or faces are enumerated, and nearly so for
a narrow Euclidean cone, so those are halved, best first. Nothing here uses the package.
"""

import heapq
import itertools
import warnings

import cvxpy as cp
import numpy as np

_MOST_HALVINGS = 60
_LOSSES = {
    "hinge": lambda margins: cp.pos(1 - margins),
    "squared_hinge": lambda margins: cp.square(cp.pos(1 - margins)),
    "logistic": lambda margins: cp.logistic(-margins),
}


def optimum_by_cones(case):
    """The objective of the best model found, feasible to 1e-8. A negative margin counts as 0."""
    k, cones = len(case.movable), _first_cones(case)
    solve, heap, ties = _program(case, cones[0].shape[1]), [], itertools.count()
    best = 0.0 if case.is_hard else np.inf
    for _ in range(1 + _MOST_HALVINGS * (case.p == 2 and k > 1 and not case.box)):
        for cone in cones:
            lower, upper = solve(cone)
            best = min(best, upper)
            heapq.heappush(heap, (lower, next(ties), cone))
        lower, _, cone = heapq.heappop(heap)
        if lower > best - 2e-5 * abs(best) - 1e-8:
            break
        cones = _halves(cone)
    return case.loss(best)


def _first_cones(case):
    k = len(case.movable)
    corners = np.array(list(itertools.product([-1.0, 1.0], repeat=k)))
    if case.p == 1 and k:
        return [corners[corners[:, j] == sign].T for j in range(k) for sign in (-1, 1)]
    return [np.diag(signs) for signs in corners] if k else [np.zeros((1, 1))]


def _halves(cone):
    i, j = np.unravel_index((cone.T @ cone).argmin(), (cone.shape[1],) * 2)
    middle, halves = cone[:, i] + cone[:, j], [cone.copy(), cone.copy()]
    halves[0][:, i] = halves[1][:, j] = middle / np.linalg.norm(middle)
    return halves


def _program(case, rays):
    """A function from a cone to a lower bound on its least loss, and the loss of a model in it."""
    d, free = case.X.shape[1], case.movable
    fixed = [j for j in range(d) if j not in free]
    w, b, t = cp.Variable(d), cp.Variable(), cp.Variable()
    cone, beta = cp.Parameter((max(len(free), 1), rays)), cp.Variable(rays, nonneg=True)
    v, rules = cp.Variable(cone.shape[0]), [] if case.fit_intercept else [b == 0]
    factor = np.diag(np.ones(d) if case.scale is None else case.scale)[np.ix_(free, free)]
    if case.metric is not None and free:
        factor = np.linalg.cholesky(case.metric[np.ix_(free, free)])
    rules += [v == cone @ beta, w[free] == factor @ v] if free else [beta == 0, v == cone @ beta]
    if case.box:
        rules.append(cp.norm(v) <= t)
    else:
        rules += [cp.norm(v) <= t, t <= cp.sum(beta)] if case.p == 2 else [t == cp.sum(beta)]
    parts = []
    for share, budget in case.scenarios():
        scores = case.X @ w + case.z * budget * np.ones(len(case.y)) * t
        if case.box:  # β is |w|, and a user goes to the end of each range that suits them
            least, most = case.corners(budget)
            spread = np.reshape(case.z, (-1, 1)) * (most - least)[:, free] / 2
            scores = (least + most) / 2 @ w + (spread @ beta if free else 0)
        parts.append((share, cp.multiply(case.y, scores + b)))
    size = cp.hstack([t, *(w[j] for j in fixed)])
    if case.is_hard:
        cost = -cp.min(cp.hstack([margins for _, margins in parts]))
        rules.append(cp.norm(size) <= 1)
    else:
        cost = case.lam * cp.sum_squares(size) + _loss_and_penalty(case, parts, w, b, t)
    program = cp.Problem(cp.Minimize(cost), rules + _constraints(case.constraints, w, b))

    def solve(rays):
        cone.value = rays
        try:
            with warnings.catch_warnings(action="ignore"):  # an inaccurate model is still a model
                program.solve(solver="CLARABEL")
        except cp.SolverError:
            program.solve(solver="SCS", eps=1e-9)
        if w.value is None or (case.is_hard and program.value > -1e-7):
            return np.inf, np.inf
        if case.is_hard and np.linalg.norm(w.value) < 1e-3:  # its direction is the solver's noise
            return program.value, np.inf
        return program.value, case.loss(case.objective(w.value, b.value * case.fit_intercept))

    return solve


def _loss_and_penalty(case, parts, w, b, t):
    weights = np.ones(len(case.y)) if case.weights is None else case.weights
    losses = sum(share * _LOSSES[case.loss_name](margins) for share, margins in parts)
    sizes = {"ridge": cp.sum_squares(w), "lasso": cp.norm1(w), "norm": t}
    sizes |= {"intercept_ridge": cp.square(b), "intercept_lasso": cp.abs(b)}
    penalty = sum(weight * sizes[name] for name, weight in case.penalty.items())
    return weights / weights.sum() @ losses + penalty


def _constraints(given, w, b):
    rules = [w[j] >= 0 for j in given.get("nonnegative", ())]
    rules += [w[j] <= 0 for j in given.get("nonpositive", ())]
    for i, row in enumerate(given.get("matrix", ())):
        value, lower, upper = row[:-1] @ w + row[-1] * b, given["lower"][i], given["upper"][i]
        if lower == upper:
            rules.append(value == lower)
        else:
            rules += [value >= lower] if np.isfinite(lower) else []
            rules += [value <= upper] if np.isfinite(upper) else []
    return rules
