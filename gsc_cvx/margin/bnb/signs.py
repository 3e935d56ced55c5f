"""Branch and bound under a box cost, where only the signs of the movable weights are not convex."""

import itertools
from functools import cached_property, partial

import numpy as np

from gsc_cvx.branching.tree import Node, Tree, tree_arrays
from gsc_cvx.certificate import MarginCertificate
from gsc_cvx.control.executor import Executor
from gsc_cvx.jit.background import Family, is_ready
from gsc_cvx.margin.program import Program, Solution
from gsc_cvx.margin.relaxation.dual_polish import sharper_duals
from gsc_cvx.margin.relaxation.polyhedral import with_signs
from gsc_cvx.margin.relaxation.solvers import relax
from gsc_cvx.margin.smooth.nodes import LOWER, UPPER, NodeSolver
from gsc_cvx.margin.state import SolverState
from gsc_cvx.problem.validation import Array

_NEARLY_ZERO = -1e-5  # a hard program's value
_ROUNDING_PERIOD = 24  # nodes
_NEWTON_STEPS = 12
_SETTLED = 1e-6  # a smaller part of a weight, relative to the largest, counts as 0


class SignSearch:
    """A box of the tree leaves each weight one sign, or both."""

    def __init__(self, state: SolverState, executor: Executor, relaxed: Solution) -> None:
        self._state, self._executor, self._root = state, executor, relaxed
        self._program, self._visits = state.scaling.program, itertools.count()

    def run(self, prove: bool) -> None:
        """Find the best classifier and, if asked, prove it."""
        state, program, ones = self._state, self._program, np.ones(self._program.movable)
        tree = Tree([(-ones, ones)], self._relax, self._branch)
        while prove:
            seconds = state.checking_time_for(tree.nodes * program.count // 4, tree.nodes // 2 + 1)
            # A tree that has grown since proves no less.
            state.take_tree(partial(_certificate, state, tree), tree.bound, seconds)
            state.report()
            state.control.reserve = seconds
            state.control.require_memory(20 * tree.nodes * program.count)
            if state.is_closed or not tree.step(state.cutoff):
                return

    def _relax(self, node: Node) -> tuple[float, Solution]:
        state, parent = self._state, node.solution
        found = parent or self._root
        if parent or self._program.is_hard:
            found = self._solve(node.lower, node.upper, found)
        if found.value < state.cutoff and next(self._visits) % _ROUNDING_PERIOD == 0:
            rises = found.x[: self._program.movable] >= 0
            state.offer(self._solve(rises - 1.0, rises + 0.0, found).x)
        # A point with one sign in each weight is a classifier. If it is the best so far, the box
        # must be solved more closely than the last cutoff asked.
        while found.value < state.cutoff and not self._parts(found.x).all(axis=0).any():
            if not state.offer(found.x):
                break
            found = self._solve(node.lower, node.upper, found)
        if found.value < node.bound:  # the solve was cut short
            found = Solution(found.x, parent.alpha, node.bound)
        return found.value, found

    def _solve(self, lower: Array, upper: Array, start: Solution) -> Solution:
        """The relaxation with the signs that a box fixes."""
        state, program = self._state, self._program
        state.control.check()
        state.nodes += 1
        is_smooth = state.scaling.form.loss.is_smooth
        is_smooth = is_smooth and is_ready(Family.SMOOTH, state.control)
        if is_smooth and (found := self._solve_warm(lower, upper, start.x)):
            return found
        signs = lower + upper
        node = with_signs(program, signs)
        found = self._executor.run_anytime(partial(relax, node, None))
        fixed = np.flatnonzero(signs)
        found.x[fixed] = signs[fixed] * found.x[program.t + fixed]
        state.offer(found.x)
        if not program.is_hard:
            return Solution(found.x, found.alpha[: program.count], found.value)
        alphas = [found.alpha]
        if found.value > _NEARLY_ZERO:
            alphas += sharper_duals(node, found.x, found.alpha, 0.0)
        values = [_hard_value(program, alpha[: program.count], lower, upper) for alpha in alphas]
        return Solution(found.x, alphas[np.argmax(values)][: program.count], max(values))

    def _solve_warm(self, lower: Array, upper: Array, start: Array) -> Solution | None:
        """By Newton steps from the parent's point; None if they do not settle."""
        program, cutoff = self._program, self._state.cutoff
        region = np.zeros((1, 3, program.movable + 1))
        region[0, LOWER, :-1], region[0, UPPER, :-1] = 2 * lower + 1, 2 * upper - 1
        with np.errstate(over="ignore", invalid="ignore"):
            nodes = self._solver.start(region, start[None].copy())
            self._solver.solve(nodes, cutoff, _NEWTON_STEPS, 0.02)
        value, bound = nodes.values[0], nodes.bounds[0]
        if not (bound >= cutoff or value - bound <= 0.02 * (cutoff - value)):
            return None
        alpha = program.slopes(program.residuals(nodes.points[0]))
        alpha[program.users :] = nodes.multipliers[0, : program.terms]
        return Solution(nodes.latest[0] if value < np.inf else start, alpha, float(bound))

    def _branch(self, node: Node) -> tuple[int, float] | None:
        """The sign whose two children a quadratic model raises most, by the product rule."""
        program, x = self._program, node.solution.x
        is_open = (node.lower < 0) & (node.upper > 0)
        if not is_open.any():
            return None
        parts = self._parts(x)
        free = np.append(np.flatnonzero(parts), np.arange(parts.size, program.size))
        compliances = np.ones(program.size)
        compliances[free] = np.diag(np.linalg.inv(self._hessian[np.ix_(free, free)]))
        gains = parts**2 / compliances[: parts.size].reshape(parts.shape)
        scores = gains.prod(axis=0) + 1e-30 * parts.sum(axis=0)
        return int(np.argmax(np.where(is_open, scores, -1))), 0.0

    def _parts(self, x: Array) -> Array:
        """w⁺ above w⁻."""
        weights, norms = x[: self._program.movable], x[self._program.t : self._program.b]
        parts = np.array([norms + weights, norms - weights]) / 2
        return np.where(parts > _SETTLED * parts.max(), parts, 0.0)

    @cached_property
    def _solver(self) -> NodeSolver:
        return NodeSolver(self._program, None, np.eye(self._program.movable))

    @cached_property
    def _hessian(self) -> Array:
        """At the root, in (w⁺, w⁻) and then the other variables, with hinges rounded off."""
        program, units = self._program, np.eye(self._program.size)
        residuals, users = program.residuals(self._root.x), program.users
        curvatures = program.curvatures(residuals)
        if not self._state.scaling.form.loss.is_smooth:
            distances = np.abs(residuals[:users])
            width = np.quantile(distances, min(3 * program.size / users, 1)) + 1e-9
            caps = np.minimum(program.caps[:users], 1 / program.size)
            curvatures[:users] = (distances <= width) * caps / width
        weights, norms = units[: program.movable], units[program.t : program.b]
        others = np.vstack([units[program.movable : program.t], units[program.b :]])
        change = np.vstack([norms + weights, norms - weights, others])
        hessian = change @ (program.gram(curvatures) + np.diag(program.quadratic)) @ change.T
        return hessian + np.diag(1e-9 * np.diag(hessian) + 1e-30)


def _hard_value(program: Program, alpha: Array, lower: Array, upper: Array) -> float:
    """The bound of an α over a box, which near a margin of zero needs all of its digits."""
    aggregate = program.combine(alpha / (alpha[: program.users].sum() or np.nan))
    weights, norms = aggregate[: program.movable], aggregate[program.t : program.b]
    sigma = np.maximum((norms + weights) * (upper > 0), (norms - weights) * (lower < 0)).clip(0)
    rest = np.append(aggregate[program.movable : program.t], aggregate[program.b : -1])
    return float(np.nan_to_num(-(sigma @ sigma + rest @ rest) / 2, nan=-np.inf))


def _certificate(state: SolverState, tree: Tree) -> MarginCertificate:
    splits, leaves = tree.splits_and_leaves()
    alphas, every = np.array([leaf.solution.alpha for leaf in leaves]), np.ones(len(leaves), bool)
    fields = tree_arrays(splits, leaves) | {"leaf_mu": np.zeros(len(leaves))}
    return state.scaling.tree_certificate(alphas, every, **fields)
