"""Beyond the relaxation: choose a node solver and a basis, descend, and start the search."""

import itertools
import math
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from typing import TypeAlias

import numpy as np
from threadpoolctl import threadpool_limits

from gsc_cvx.control.executor import Executor
from gsc_cvx.control.settings import EarlierSearch
from gsc_cvx.data.validation import Array
from gsc_cvx.jit.background import Family, is_ready, is_worth_waiting_for, wait_for
from gsc_cvx.margin.axes import axes_near, axes_of_rows, turned_towards
from gsc_cvx.margin.nodes.active_set.solver import ActiveSetSolver
from gsc_cvx.margin.nodes.base import MarginSolver, Root
from gsc_cvx.margin.nodes.interior import InteriorSolver
from gsc_cvx.margin.nodes.sqp.solver import SqpSolver
from gsc_cvx.margin.program import MOST_DENSE_FEATURES, Solution
from gsc_cvx.margin.state import MarginState
from gsc_cvx.search.descent import LocalSearch
from gsc_cvx.search.solver import Slab
from gsc_cvx.search.strategy import search
from gsc_cvx.search.subtree import Subtree

SolverKind: TypeAlias = type[ActiveSetSolver | SqpSolver | InteriorSolver]

# The plain solver often ends a small problem in less time than importing numba takes. So a process
# gives it about that long in all, counted in reports so that a script's results do not vary.
_FEW_FEATURES, _FEW_ROWS, _FREE_REPORTS = 3, 2000, 24
_reports = itertools.count()
# With such a gap after so long, the plain solver would only keep a core from the compiler.
_FAR_GAP, _PLAIN_SECONDS = 0.3, 1.0


class _KernelsReady(Exception):
    """The compiled solver is to take over from the plain one."""


def go_beyond(state: MarginState, executor: Executor, relaxed: Solution, prove: bool) -> None:
    """Find a good classifier where the relaxation gave none and, if asked, prove it the best."""
    scaling, control = state.scaling, state.control
    if math.isfinite(state.best.objective):
        scaling.regularise(state.best.objective, control.settings.tol / 50)
    root, kind = root_of(state, relaxed), quickest_solver(state)
    if kind.family is not None:
        # The plain solver's duals are too large for a tree that the compiled one wrote.
        if not state.earlier_tree and _search_while_compiling(state, executor, root, prove):
            return
        wait_for(kind.family, control)
    _Search(state, executor, root, kind).run(prove)
    if scaling.is_hard and state.best.objective < 0 and not scaling.offset:
        # If the best margin is exactly 0, its models tie with x = 0. An active-set method stops
        # there, and an interior one ends among them.
        plain = InteriorSolver(root, None, executor)
        LocalSearch(state, executor, plain, iter([])).descend_from([relaxed.x])


def relax_by_active_set(
    state: MarginState, executor: Executor, must_wait: bool = False
) -> Solution | None:
    """The relaxation's optimum, if the compiled solver takes it and is ready or waited for."""
    program, control = state.scaling.program, state.control
    if quickest_solver(state) is not ActiveSetSolver:
        return None
    if must_wait:
        wait_for(Family.SEARCH, control)
    elif not is_compiled(state, Family.SEARCH):
        return None
    unsolved = Solution(np.zeros(program.size), np.zeros(program.count), -math.inf)
    solver = ActiveSetSolver(root_of(state, unsolved), None, executor)
    return executor.map(solver.relaxation, [control.stop_flag], solver.solve_flops)[0]


def quickest_solver(state: MarginState) -> SolverKind:
    """The first node solver that takes the problem."""
    program, cost = state.scaling.program, state.scaling.cost
    if program.t > MOST_DENSE_FEATURES:
        return InteriorSolver
    if program.users_loss.is_smooth:
        return SqpSolver
    return InteriorSolver if cost.rule is None else ActiveSetSolver


def is_compiled(state: MarginState, family: Family) -> bool:
    """Whether to use a family of kernels from now on."""
    program = state.scaling.program
    is_small = program.movable <= _FEW_FEATURES and program.count <= _FEW_ROWS
    return is_ready(family, state.control, load=not (is_small and next(_reports) < _FREE_REPORTS))


def root_of(state: MarginState, relaxed: Solution) -> Root:
    """What the node solvers start from."""
    scaling, margin = state.scaling, 0.0
    if scaling.is_hard and math.isfinite(state.lower):
        margin = scaling.objective(state.lower) / scaling.scale
    cost = scaling.cost.prepared(scaling.program, relaxed.x)
    return Root(scaling.program, cost, relaxed, state.warm_start_value, scaling.offset, margin)


def _search_while_compiling(
    state: MarginState, executor: Executor, root: Root, prove: bool
) -> bool:
    """Use the plain solver until the kernels are ready, or it is of no use. True if it is done."""
    family, control, began = quickest_solver(state).family, state.control, state.control.elapsed
    assert family is not None

    def is_hopeless() -> bool:
        is_far = state.upper - state.lower > _FAR_GAP * abs(state.upper)
        return is_far and control.elapsed > began + _PLAIN_SECONDS

    def leave_if_ready() -> None:
        if state.is_closed:
            return
        if is_compiled(state, family) or (is_hopeless() and is_worth_waiting_for(family, control)):
            raise _KernelsReady

    state.after_report = leave_if_ready
    try:
        with suppress(_KernelsReady):
            leave_if_ready()
            _Search(state, executor, root, InteriorSolver).run(prove)
            return state.is_closed or not prove
        return False
    finally:
        state.after_report = None


class _Search:
    """Local descents and then the global search, with one kind of node solver."""

    def __init__(
        self, state: MarginState, executor: Executor, root: Root, kind: SolverKind
    ) -> None:
        self._state, self._executor, self._root, self._kind = state, executor, root, kind
        self._program, self._cost = root.program, root.cost
        self._unrotated = self._solver = kind(root, None, executor)

    def run(self, prove: bool) -> None:
        state, earlier = self._state, self._state.earlier_tree
        # Jobs run side by side, and BLAS's own threads would only get in their way.
        with nullcontext() if self._kind is ActiveSetSolver else threadpool_limits(1):
            local = LocalSearch(
                state, self._executor, self._unrotated, self._starts(), self._neighbours
            )
            if start := state.control.settings.start:
                local.descend_from([state.scaling.point(*start)] if start[0].any() else [])
            least = 2 * (self._cost.movable // 4)  # both ways along the flattest axes
            local.explore(least, 0 if earlier else self._cost.starts(prove))
            if not prove:
                local.try_neighbours()
            elif not state.is_closed:
                self._use_basis(self._basis_of(earlier) if earlier else self._best_basis())
                rotate = self._rotate if self._cost.rotates else None
                # A box that is never split is convex, so no descent can improve on its solution.
                near = local if self._cost.branches else None
                search(state, self._executor, self._solver, self._tree(earlier), near, rotate)

    def _starts(self) -> Iterator[Array]:
        """Points of the relaxation's size, in each of the cost's directions."""
        program, cost, inside = self._program, self._cost, self._root.relaxed.x
        size = inside[program.t : program.b].sum() or 1.0
        for direction in cost.directions(program, inside, self._state.control.settings.seed):
            x = inside.copy()
            x[: cost.movable] = direction * (size / (cost.phi(direction).sum() or 1.0))
            yield x

    def _neighbours(self) -> list[Array]:
        x, movable = self._state.best_point(), self._cost.movable
        return [np.append(weights, x[movable:]) for weights in self._cost.neighbours(x[:movable])]

    def _best_basis(self) -> Array | None:
        return axes_near(self._program, self._state.best_point()) if self._cost.rotates else None

    @staticmethod
    def _basis_of(earlier: EarlierSearch) -> Array | None:
        basis = np.asarray(earlier.certificate.basis, float)
        return basis if basis.size else None

    def _use_basis(self, basis: Array | None) -> None:
        if basis is not None:
            self._solver = self._kind(self._root, basis, self._executor)

    def _tree(self, earlier: EarlierSearch | None) -> Subtree:
        """A new tree, or the earlier one. If the solver cannot hold its duals, its splits stay."""
        solver, scaling = self._solver, self._state.scaling
        if earlier is None:
            return first_tree(solver, self._cost.first_splits())
        outline = scaling.outline(earlier.certificate, earlier.bounds)
        duals = solver.read(scaling.multipliers(earlier.certificate), outline.duals)
        if duals is None:
            return first_tree(solver, (outline.kinds, outline.numbers))
        return Subtree(_cube(solver), outline.kinds, outline.numbers, outline.bounds, duals)

    def _rotate(self, slabs: list[Slab]) -> tuple[MarginSolver, Subtree] | None:
        """A solver in the axes of the rows that close the root's slabs."""
        alpha = sum(
            (self._solver.alpha(slab.dual) for slab in slabs), np.zeros(self._program.count)
        )
        if not alpha[: self._program.users].any():
            return None
        axes = axes_of_rows(self._program, alpha)
        best = self._state.best_point()[: self._cost.movable]
        solver = self._kind(self._root, turned_towards(axes, best), self._executor)
        return solver, first_tree(solver, self._cost.first_splits())


def first_tree(solver: MarginSolver, splits: tuple[Array, Array]) -> Subtree:
    """A tree with these kinds and numbers, whose leaves all have the root's dual."""
    return solver.first_tree(_cube(solver), *solver.root_dual(), splits)


def _cube(solver: MarginSolver) -> Array:
    return np.outer([-1.0, 1.0], np.ones(solver.cost.movable))
