"""The global search: find the best classifier, and prove it or as much as time allows."""

import math
from contextlib import closing

import numpy as np

from gsc_cvx.certificate.margin.validation import well_formed
from gsc_cvx.control.executor import Executor
from gsc_cvx.margin.bnb.bound_tightening import Slab, find_slabs, log_volume, tree_of_slabs
from gsc_cvx.margin.bnb.certificate_builder import disassemble
from gsc_cvx.margin.bnb.grower import Grower
from gsc_cvx.margin.bnb.schedule import Forecast, Passes
from gsc_cvx.margin.bnb.tree import Tree
from gsc_cvx.margin.heuristics.multistart import LocalSearch
from gsc_cvx.margin.heuristics.spectral_starts import hinge_axes, principal_axes
from gsc_cvx.margin.qp.arrays import pack_program
from gsc_cvx.margin.qp.node import Node
from gsc_cvx.margin.state import SolverState
from gsc_cvx.problem.validation import Array

FEW_FEATURES = 4  # with which the tree closes slabs sooner than bound tightening would
_NEAR_KINK = 0.1
_HEAD_START, _UNLIMITED = 3e9, 1e13  # flops; a core does a few billion a second
# Multiples of the flops that there is time for:
_LARGEST_TRIAL, _ALL_TRIALS, _FIRST_PASS, _LAST_PASS = 0.04, 0.25, 0.15, 0.8
_LONG = 2.5e10  # flops, of a proof that is worth another basis and thick slabs
_CORE = 0.73  # of the box's widths, left between the thick slabs
_PEELING = 0.2  # the cost of tightening one thick slab, beside that of the root
_PEELING_SHARE = 0.7  # at most, of the flops that there is time for
_MORE_SLABS = 0.1  # of the time left
_MOST_HALVINGS = 3.0  # that a forecast counts on


def root_node(state: SolverState, rotation: Array | None = None) -> Node:
    """The program over the box that holds every direction, in the basis `rotation`."""
    scaling, margin = state.scaling, 0.0
    if scaling.is_hard and math.isfinite(state.lower):
        margin = scaling.objective(state.lower) / scaling.scale
    packed = pack_program(scaling.program, rotation, scaling.offset, margin)
    return Node(packed, state.control.stop_flag)


class Search:
    """Branch and bound, on the tree of an earlier search if there is one."""

    def __init__(self, state: SolverState, executor: Executor, local: LocalSearch) -> None:
        self._state, self._executor = state, executor
        self._slabs: list[Slab] = []
        earlier, self._resumed = state.control.settings.resume, None
        if earlier is not None and len(state.resumed_values) > 1:
            certificate = well_formed(state.scaling.form, earlier.certificate)
            rotation = certificate.basis if certificate.basis.size else None
            root = root_node(state, rotation)
            self._resumed = disassemble(state.scaling, root, certificate, state.resumed_values)
        if self._resumed is None:
            rotation = self._choose_basis()
            root = root_node(state, rotation)
        self._root, self._grower = root, Grower(state, executor, local, root, rotation)

    def run(self) -> None:
        """Return with the proof, or raise `Stop`."""
        with closing(self._grower):
            resumed, self._resumed = self._resumed, None
            self._raise_bound(Tree(resumed, self._root.packed.caps) if resumed else self._begin())

    def _begin(self) -> Tree:
        """Try for the full proof, while small trials show what there is time for.

        A long search is peeled, if there is time for that.
        """
        state, grower, control = self._state, self._grower, self._state.control
        began, forecast = control.elapsed, Forecast()
        self._slabs = self._find_slabs(self._root, state.cutoff)
        base, slab_seconds = max(state.lower, self._root.value), control.elapsed - began
        began, may_turn = control.elapsed, bool(self._slabs) and state.scaling.q == 2

        def bound_at(share: float) -> float:
            return base + min(share, 1.0) * (state.cutoff - base)

        def affordable() -> float:
            pace = grower.flops / (control.elapsed - began)
            return min(pace * max(control.remaining, 0), _UNLIMITED) if pace else _UNLIMITED

        def has_time_for_slabs() -> bool:
            return slab_seconds < _MORE_SLABS * control.remaining

        full = self._plant(state.cutoff)
        grower.grow(full, math.inf, math.inf, _HEAD_START * min(control.remaining / 10, 1))
        trials = 0.0
        while full.least_open < state.cutoff and not state.is_closed:
            (share, allowance), flops = forecast.next_trial(), affordable()
            is_too_long = forecast.flops > _LARGEST_TRIAL * flops or trials > _ALL_TRIALS * flops
            if forecast.is_near or is_too_long:
                break
            before, trial = grower.flops, self._plant(target := bound_at(share))
            grower.grow(trial, target, target, allowance)
            spent = max(grower.flops - before, allowance / 100)
            forecast.learn(share, spent, trial.least_open >= min(target, state.cutoff))
            trials += spent
            peeling = _PEELING * len(self._slabs) * sum(slab.flops for slab in self._slabs)
            is_long = forecast.is_telling and forecast.reach(max(4 * peeling, _LONG)) < 1
            if is_long and may_turn and has_time_for_slabs():
                may_turn = False
                if halvings := self._turn_basis():
                    full = self._plant(state.cutoff)
                    forecast.flops /= math.sqrt(2) ** halvings
            if is_long and 0 < peeling < _PEELING_SHARE * flops:
                return self._peel(bound_at(forecast.share))
            if forecast.reach(flops / 2) >= 1:
                grower.grow(full, math.inf, math.inf, 8 * spent)
        else:
            return full

        # A tree is far smaller if its box is tightened for the bound that it is to reach. So it
        # gets two rings of slabs: for the full proof, and for the bound in reach.
        flops = affordable()
        if forecast.reach(flops / 2) >= 1:
            grower.grow(full, math.inf, math.inf, 0.7 * flops)
            return full
        tree, goal = full, bound_at(forecast.reach(_LAST_PASS * flops))
        if goal < state.cutoff and self._slabs:
            self._slabs += self._find_slabs(self._root, goal) if has_time_for_slabs() else []
            tree = self._plant(state.cutoff, goal)
        target = bound_at(forecast.reach(_FIRST_PASS * flops))
        grower.grow(tree, target, goal, 5 * _FIRST_PASS * flops)
        return tree

    def _find_slabs(self, root: Node, cutoff: float) -> list[Slab]:
        self._executor.map(root.solve, [self._state.warm_start_value], root.cold_flops)
        has_few = root.shape.movable <= FEW_FEATURES
        return [] if has_few else find_slabs(root, cutoff, self._executor)

    def _plant(self, *cutoffs: float, core: float = 1.0) -> Tree:
        return Tree(tree_of_slabs(self._root, self._slabs, cutoffs, core), self._root.packed.caps)

    def _peel(self, target: float) -> Tree:
        """A small core, and a thick slab on each of its sides, all searched as far as `target`.

        Good directions are extreme on few axes at once, so each slab tightens to a small box.
        """
        tree = self._plant(self._state.cutoff, core=_CORE)
        self._mark_slabs(tree)
        self._grower.grow(tree, target, self._state.cutoff)
        return tree

    def _turn_basis(self) -> float:
        """Take the axes of the slabs' rows if they halve the box's volume, and say how often.

        The first basis suits the directions near the best point, where a full proof does most of
        its work. A lower bound spreads its work over all directions.
        """
        state, program = self._state, self._state.scaling.program
        alpha = np.zeros(program.count)
        for rows, values in (slab.alpha for slab in self._slabs):
            alpha[rows] += values
        if not alpha[: program.users].any():
            return 0.0
        root = root_node(state, rotation := hinge_axes(program, alpha))
        slabs = self._find_slabs(root, state.cutoff)
        old, new = (log_volume(s, state.cutoff, program.movable) for s in (self._slabs, slabs))
        if old - new < 1:
            return 0.0
        self._root, self._slabs = root, slabs
        self._grower.change_basis(root, rotation)
        return min(old - new, _MOST_HALVINGS)

    def _raise_bound(self, tree: Tree) -> None:
        state, control, grower = self._state, self._state.control, self._grower
        if state.is_closed or tree.least_open >= state.cutoff:
            return
        self._mark_slabs(tree)
        passes, began, nodes = Passes(tree), control.elapsed, tree.nodes
        while not state.is_closed and tree.least_open < state.cutoff:
            pace = (tree.nodes - nodes) / (control.elapsed - began)
            in_time = pace * control.remaining / tree.nodes if pace else 0.0
            in_memory = control.max_memory / grower.memory(tree) - 1
            target, horizon, most_nodes = passes.next(state.cutoff, min(in_time, in_memory))
            grower.grow(tree, target, horizon, nodes=most_nodes)

    def _mark_slabs(self, tree: Tree) -> None:
        """Little of a slab's wide box counts, so it is tightened before it is searched."""
        state, root = self._state, self._root
        if root.shape.movable > FEW_FEATURES:
            tree.mark_slabs(4 * root.shape.movable)
        if any(tree.subtrees[path].bounds[0] < state.cutoff for path in tree.loose):
            self._executor.map(root.solve, [state.warm_start_value], root.cold_flops)

    def _choose_basis(self) -> Array | None:
        """The axes of the rows near the kink, along which the objective's level sets lie."""
        state = self._state
        scaling, program = state.scaling, state.scaling.program
        if scaling.q != 2:
            return None
        residuals = program.residuals(scaling.point(state.best.coef, state.best.intercept))
        residuals = residuals[: program.users]
        distances = residuals.max() - residuals if scaling.is_hard else np.abs(residuals)
        count = max(20 * program.size, int(_NEAR_KINK * program.count))
        return principal_axes(program, np.argsort(distances)[:count])
