"""The compiled node solver beside Clarabel, on ordinary and degenerate programs."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp

from gsc_cvx.margin.nodes.active_set.arrays import LOWER, UPPER, pack_program
from gsc_cvx.margin.nodes.active_set.method import CLOSED, SOLVED
from gsc_cvx.margin.nodes.active_set.node import Node
from gsc_cvx.margin.program import Program

MOVABLE = 3
KINDS = ["plain", "ties", "repeated column", "few rows", "sparse", "levels", "constraints"]


def random_program(rng, kind, is_hard):
    """Three movable features, an immutable one, t, an intercept and perhaps a margin."""
    count = 3 if kind == "few rows" else 70
    X = rng.integers(-1, 2, (count, 4)) / 2 if kind == "ties" else rng.normal(size=(count, 4)) / 4
    if kind == "repeated column":
        X[:, 1] = X[:, 0]
    if kind == "sparse":
        X = sp.csr_array(X * (rng.random(X.shape) < 0.4))
    y = np.resize([1.0, -1.0], count)
    tail = np.array([np.full(count, 0.9 if is_hard else 0.3), y, -np.ones(count)][: 2 + is_hard])
    caps, levels = np.full(count, 2.0 if is_hard else 1 / count), np.full(count, 1.0 - is_hard)
    if kind in ("levels", "constraints") and not is_hard:
        caps, levels = caps * rng.exponential(size=count), rng.normal(1, 1, count)
    if kind == "constraints":
        caps[-3:], tail[:, -3:], levels[-3:] = np.inf, 0.0, np.array([0, -0.1, 0.1]) * (not is_hard)
    linear = -np.eye(4 + len(tail))[-1] * is_hard
    return Program(
        X, y, tail, caps, levels, 1.0 if is_hard else 0.05, linear, MOVABLE, None, is_hard
    )


def by_clarabel(program, lower, upper, direction, level):
    x, is_constraint = cp.Variable(program.size), np.isinf(program.caps)
    w, t, residuals = x[:MOVABLE], x[program.t], program.levels - program.dense() @ x
    objective = program.quadratic @ cp.square(x) / 2 + program.linear @ x
    objective += np.where(is_constraint, 0, program.caps) @ cp.pos(residuals)
    region = [lower * t <= w, w <= upper * t, t >= 0, direction @ w >= level * t]
    region += [residuals[is_constraint] <= 0] if is_constraint.any() else []
    return cp.Problem(cp.Minimize(objective), region).solve(solver="CLARABEL")


def dual_value(program, node, lower, upper, direction, level):
    """The Lagrangian bound of the node's multipliers, which must be feasible."""
    alpha, mu = node.alpha(), node.cut_multiplier
    g = alpha @ program.dense() - program.linear
    assert np.abs(g[program.t + 1 :]).max() < 1e-9 * max(alpha.max(), 1)
    slopes = g[:MOVABLE] + mu * direction
    sigma = g[program.t] - mu * level + np.maximum(slopes * lower, slopes * upper).sum()
    return program.levels @ alpha - (max(sigma, 0) ** 2 + g[MOVABLE] ** 2) / (2 * program.curvature)


def root_of(program):
    return Node(pack_program(program), np.zeros(1, np.int8))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(2))
def test_warm_solves_of_ever_smaller_regions(seed, kind, hard):
    rng = np.random.default_rng(seed)
    program = random_program(rng, kind, hard)
    node, lower, upper = root_of(program), -np.ones(MOVABLE), np.ones(MOVABLE)
    node.solve()
    for axis in (0, 1, 2, 0):
        (lower if rng.random() < 0.5 else upper)[axis] = (lower[axis] + upper[axis]) / 2
        node.region[[LOWER, UPPER], :MOVABLE] = lower, upper
        region = (lower, upper, lower + upper, rng.uniform(0, 0.8))
        outcome, expected = node.solve_beyond(*region[2:], 10.0), by_clarabel(program, *region)
        if expected < 10:
            assert (outcome, node.value) == (SOLVED, pytest.approx(expected, abs=1e-7))
            assert dual_value(program, node, *region) == pytest.approx(expected, abs=1e-7)
        else:
            assert outcome == CLOSED
            assert 10 <= dual_value(program, node, *region) < 100


def test_a_cutoff_ends_the_solve_with_multipliers_that_prove_it():
    program = random_program(np.random.default_rng(0), "plain", is_hard=False)
    region = (-np.ones(MOVABLE), np.ones(MOVABLE), np.ones(MOVABLE), 2.5)
    node, optimum = root_of(program), by_clarabel(program, *region)
    node.solve()
    cutoff = (node.value + optimum) / 2
    assert node.solve_beyond(*region[2:], cutoff) == CLOSED
    assert cutoff <= dual_value(program, node, *region) <= optimum + 1e-9


@pytest.mark.parametrize("cutoff", [0.7, 1e3])
def test_an_infeasible_region_is_closed_by_finite_multipliers(cutoff):
    program = random_program(np.random.default_rng(0), "constraints", is_hard=False)
    program.features[-3:] = np.eye(3, 4) * program.signs[-3:, None]
    program = replace(program, levels=np.append(program.levels[:-3], [0.1, 0, 0]))  # w₀ ≥ 0.1
    node, box, first = root_of(program), (-np.ones(MOVABLE), np.ones(MOVABLE)), np.eye(MOVABLE)[0]
    assert node.solve_beyond(-first, 0.2, cutoff) == CLOSED
    assert cutoff <= dual_value(program, node, *box, -first, 0.2) < 5 * cutoff
    assert node.solve_beyond(first, 0.2) == SOLVED
    assert node.value == pytest.approx(by_clarabel(program, *box, first, 0.2), abs=1e-7)
