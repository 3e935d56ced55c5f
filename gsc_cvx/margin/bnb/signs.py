"""Branch and bound under a box cost, where only the signs of the movable weights are not convex."""

from functools import partial

import numpy as np

from gsc_cvx.branching.tree import Node, Tree, tree_arrays
from gsc_cvx.certificate import MarginCertificate
from gsc_cvx.control.executor import Executor
from gsc_cvx.margin.program import Program, Solution
from gsc_cvx.margin.relaxation.dual_polish import sharper_duals
from gsc_cvx.margin.relaxation.polyhedral import sign_rows
from gsc_cvx.margin.relaxation.solvers import relax
from gsc_cvx.margin.state import SolverState
from gsc_cvx.problem.validation import Array

_NEARLY_ZERO = -1e-8  # a hard program's value


def search_signs(state: SolverState, executor: Executor, relaxed: Solution, prove: bool) -> None:
    """Find the best classifier and, if asked, prove it."""
    program = state.scaling.program
    solve, ones = partial(_solve, state, executor), np.ones(program.movable)

    def bound(node: Node) -> tuple[float, Solution]:
        is_known = node.solution is None and not program.is_hard
        found = relaxed if is_known else solve(node.lower, node.upper)
        if node.solution is None or found.value < state.cutoff:
            rises = found.x[: program.movable] >= 0
            if found.value < state.cutoff and tuple(rises) not in tried:
                tried.add(tuple(rises))
                solve(rises - 1.0, rises + 0.0)
        if found.value < node.bound:  # the solve was cut short
            found = Solution(found.x, node.solution.alpha, node.bound)
        return found.value, found

    tried: set[tuple[bool, ...]] = set()
    tree = Tree([(-ones, ones)], bound, partial(_least_settled, program))
    try:
        while prove and not state.is_closed and tree.step(state.cutoff):
            state.report(tree.bound)
            state.control.require_memory(20 * tree.nodes * program.count)
    finally:
        if prove:
            state.take(_certificate(state, tree), tree.bound)


def _solve(state: SolverState, executor: Executor, lower: Array, upper: Array) -> Solution:
    """The relaxation with the signs that a box fixes; its weights are offered as a classifier."""
    state.control.check()
    program = state.scaling.program
    node = program.constrained(sign_rows(program, lower, upper))
    found = executor.run_anytime(partial(relax, node, None))
    state.nodes += 1
    state.offer(found.x)
    alphas = [found.alpha]
    if program.is_hard and found.value > _NEARLY_ZERO:
        alphas += sharper_duals(node, found.x, found.alpha, 0.0)
    if not program.is_hard:
        return Solution(found.x, found.alpha[: program.count], found.value)
    values = [_hard_value(program, alpha[: program.count], lower, upper) for alpha in alphas]
    return Solution(found.x, alphas[np.argmax(values)][: program.count], max(values))


def _hard_value(program: Program, alpha: Array, lower: Array, upper: Array) -> float:
    """The bound of an α over a box, which near a margin of zero needs all of its digits."""
    aggregate = program.combine(alpha / (alpha[: program.count - program.terms].sum() or np.nan))
    weights, norms = aggregate[: program.movable], aggregate[program.t : program.b]
    sigma = np.maximum((norms + weights) * (upper > 0), (norms - weights) * (lower < 0)).clip(0)
    rest = np.append(aggregate[program.movable : program.t], aggregate[program.b : -1])
    return float(np.nan_to_num(-(sigma @ sigma + rest @ rest) / 2, nan=-np.inf))


def _least_settled(program: Program, node: Node) -> tuple[int, float] | None:
    """The weight whose tⱼ gains most from exceeding |wⱼ|."""
    x, alpha = node.solution.x, node.solution.alpha
    excess = x[program.t : program.b] - np.abs(x[: program.movable])
    gains = np.abs(excess) * (np.abs(program.tail[: program.norms]) @ alpha + 1e-12)
    gains[(node.lower >= 0) | (node.upper <= 0)] = -1
    return (int(gains.argmax()), 0.0) if gains.max() >= 0 else None


def _certificate(state: SolverState, tree: Tree) -> MarginCertificate:
    splits, leaves = tree.splits_and_leaves()
    changes = np.diff([leaf.solution.alpha for leaf in leaves], axis=0, prepend=0) != 0
    duals, rows = np.nonzero(changes)
    return MarginCertificate(
        starts=np.searchsorted(duals, np.arange(len(leaves) + 1)),
        rows=state.scaling.form_rows(rows.astype(np.int32)),
        values=np.concatenate(
            [leaf.solution.alpha[own] for leaf, own in zip(leaves, changes, strict=True)]
        ),
        leaf_dual=np.arange(len(leaves), dtype=np.int32),
        leaf_mu=np.zeros(len(leaves)),
        **tree_arrays(splits, leaves),
    )
