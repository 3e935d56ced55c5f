"""The global search from its first tree to its proof, or to the best bound that time allows."""

import math
from collections.abc import Callable
from contextlib import closing
from typing import TypeAlias

import numpy as np

from gsc_cvx.control.executor import Executor
from gsc_cvx.search.descent import LocalSearch
from gsc_cvx.search.driver import Driver
from gsc_cvx.search.schedule import Forecast, Passes
from gsc_cvx.search.solver import Relaxation, Slab, SubtreeSolver
from gsc_cvx.search.state import State
from gsc_cvx.search.subtree import Subtree
from gsc_cvx.search.tightening import find_slabs, log_volume, tree_of_slabs
from gsc_cvx.search.tree import Tree

# From the root's slabs, a solver in axes that may suit the problem better, and its first tree.
Rotate: TypeAlias = Callable[[list[Slab]], tuple[SubtreeSolver, Subtree] | None]

# Amounts of work in flops, of which a core does a few billion a second:
_HEAD_START = 3e9  # spent on the full proof before any planning, as most need no more
_LONG = 2.5e10  # a proof of this size is worth another basis and thick slabs
_UNLIMITED = 1e13  # stands for no time limit
# Shares of the flops that there is time for:
_LARGEST_TRIAL, _ALL_TRIALS = 0.04, 0.25
_THICK_SLABS = 0.35  # at most, for tightening them, which can take twice the estimate
_FULL_PROOF = 0.7  # for a proof that is forecast to need half

_SAMPLE, _MOSTLY_OPEN = 2000, 0.5  # leaves, and the share of them that marks a young search
_CORE = 0.73  # of the box's widths, left between the thick slabs
_THICK_SLAB_COST = 0.2  # of tightening one, beside that of the root
_BEFORE_THICK_SLABS = 1.5  # times their cost, which a best-first search first spends without them
_MORE_SLABS = 0.25  # of the time left, which tightening the root again may take
_LEAST_HALVINGS = 0.3  # of the box's volume, for which a new basis is taken
_MOST_HALVINGS = 3.0  # that a forecast counts on


def search(
    state: State,
    executor: Executor,
    solver: SubtreeSolver,
    first: Subtree,
    local: LocalSearch | None = None,
    rotate: Rotate | None = None,
) -> None:
    """Improve the model and the certificate of `state` until no leaf is open, or raise `Stop`.

    Args:
        state: Holds the best model and certificate, and the limits.
        executor: The threads to run on.
        solver: Bounds and splits boxes.
        first: The tree to grow: `solver.first_tree(…)`, or that of an earlier search.
        local: Descends from promising points that the search meets.
        rotate: Offers other axes, once the search is known to be long.
    """
    with closing(Driver(state, executor, local)) as driver:
        tree, open_bounds = Tree(solver, first), first.bounds[first.bounds < state.cutoff]
        if not solver.branches:
            state.nodes += len(open_bounds)
            driver.grow(tree)
        elif solver.tightens and len(first.kinds) == 1:
            tree = _Opening(state, executor, driver, solver, first, rotate).run()
        elif len(np.unique(open_bounds)) == 1:  # no leaf is known to be more urgent than another
            driver.grow(tree, flops=_head_start(state))
        elif solver.tightens:
            tree.mark_slabs()
        del first  # a resumed tree is large, and is about to be replaced piece by piece
        _raise_bound(state, driver, tree)


def _head_start(state: State) -> float:
    return _HEAD_START * min(state.control.remaining / 10, 1)


def _raise_bound(state: State, driver: Driver, tree: Tree) -> None:
    """Grow the tree in passes, each as large as the time and the memory left allow."""
    if state.is_closed or tree.least_open >= state.cutoff:
        return
    control = state.control
    passes, pace = Passes(tree), 0.0  # the last pass's nodes a second
    while not state.is_closed and tree.least_open < state.cutoff:
        began, nodes = control.elapsed, tree.nodes
        in_time = pace * control.remaining / tree.nodes if pace else 0.0
        in_memory = control.max_memory / driver.memory(tree) - 1
        target, horizon, most_nodes = passes.next(state.cutoff, min(in_time, in_memory))
        driver.grow(tree, target, horizon, nodes=most_nodes)
        pace = max(tree.nodes - nodes, 0) / (control.elapsed - began)


class _Opening:
    """Chooses the first splits of a search, which decide how large its tree will be.

    It tightens the root's box and tries for the full proof. Meanwhile *trials*, which are small
    searches for lower bounds, forecast how long that would take.
    """

    def __init__(
        self,
        state: State,
        executor: Executor,
        driver: Driver,
        solver: SubtreeSolver,
        first: Subtree,
        rotate: Rotate | None,
    ) -> None:
        self._state, self._executor, self._driver = state, executor, driver
        self._solver, self._rotate, self._forecast = solver, rotate, Forecast()
        began = state.control.elapsed
        self._root, self._slabs = self._tighten(solver, first)
        self._root_bound = max(state.lower, self._root.value)
        self._began = state.control.elapsed
        self._slab_seconds = self._began - began
        self._trial_flops = 0.0
        self._full = self._new_tree(state.cutoff)

    def run(self) -> Tree:
        """The tree to go on with."""
        state, driver, forecast = self._state, self._driver, self._forecast
        if self._solver.is_best_first:  # then the share of open leaves tells what a trial would
            head_start = min(_head_start(state), _BEFORE_THICK_SLABS * self._thick_flops())
            driver.grow(self._full, flops=head_start)
            if not self._is_far_from_done():
                driver.grow(self._full, flops=_head_start(state))
                return self._full
            if 0 < self._thick_flops() < _THICK_SLABS * self._affordable():
                return self._with_thick_slabs()
        driver.grow(self._full, flops=_head_start(state))
        while self._full.least_open < state.cutoff and not state.is_closed:
            affordable = self._affordable()
            forecast.learn_of_full_proof(self._full.flops)
            if not self._is_trial_worthwhile(affordable):
                return self._best_in_reach(affordable)
            spent = self._run_trial()
            is_long = forecast.reach(max(4 * self._thick_flops(), _LONG)) < 1
            if is_long and forecast.is_telling:
                self._try_other_axes()
                return self._with_thick_slabs()
            if not is_long and forecast.reach(affordable / 2) >= 1:
                driver.grow(self._full, flops=8 * spent)  # two trials' worth of the next size
        return self._full

    def _affordable(self) -> float:
        """The flops that there is time for, at the pace so far and with time for the check."""
        control = self._state.control
        seconds = control.elapsed - self._began + self._driver.time_for_check(self._full)
        pace = self._driver.flops / seconds
        return min(pace * max(control.remaining, 0), _UNLIMITED) if pace else _UNLIMITED

    def _is_far_from_done(self) -> bool:
        if self._state.is_closed:
            return False
        return bool(np.mean(self._full.sample_bounds(_SAMPLE) < self._state.cutoff) > _MOSTLY_OPEN)

    def _thick_flops(self) -> float:
        """About what it takes to tighten a thick slab on each side."""
        return _THICK_SLAB_COST * len(self._slabs) * sum(slab.flops for slab in self._slabs)

    def _has_time_for_slabs(self) -> bool:
        return self._slab_seconds < _MORE_SLABS * self._state.control.remaining

    def _bound_at(self, share: float) -> float:
        """The bound that closes a share of the root's gap."""
        return self._root_bound + min(share, 1.0) * (self._state.cutoff - self._root_bound)

    def _is_trial_worthwhile(self, affordable: float) -> bool:
        is_too_large = self._forecast.flops > _LARGEST_TRIAL * affordable
        are_too_many = self._trial_flops > _ALL_TRIALS * affordable
        return not (self._forecast.is_near or is_too_large or are_too_many)

    def _run_trial(self) -> float:
        """Prove a lower bound on a tree of its own, and return the flops that it took."""
        share, allowance = self._forecast.next_trial()
        target = self._bound_at(share)
        trial = self._new_tree(target)
        self._driver.grow(trial, target, target, allowance)
        spent = max(trial.flops, allowance / 100)
        self._forecast.learn(share, spent, trial.least_open >= min(target, self._state.cutoff))
        self._trial_flops += spent
        return spent

    def _try_other_axes(self) -> None:
        """Once, take the axes that `rotate` offers, if they leave a clearly smaller box.

        The first axes suit the directions near the best model, where a full proof does most of
        its work. A lower bound spreads its work over all directions.
        """
        if self._rotate is None or not self._has_time_for_slabs():
            return
        offered, self._rotate = self._rotate(self._slabs), None
        if offered is None:
            return
        cutoff, dimension = self._state.cutoff, self._full.dimension
        root, slabs = self._tighten(*offered)
        halvings = log_volume(self._slabs, cutoff, dimension) - log_volume(slabs, cutoff, dimension)
        if halvings >= _LEAST_HALVINGS:
            self._solver, self._root, self._slabs = offered[0], root, slabs
            self._full = self._new_tree(cutoff)
            self._forecast.flops /= math.sqrt(2) ** min(halvings, _MOST_HALVINGS)

    def _with_thick_slabs(self) -> Tree:
        """A small core with a thick slab on each side, all searched as far as the last trial.

        Good directions are extreme on few axes at once, so each slab tightens to a small box.
        """
        cutoff = self._state.cutoff
        tree = self._new_tree(cutoff, core=_CORE)
        tree.mark_slabs()
        self._driver.grow(tree, self._bound_at(self._forecast.share), cutoff)
        return tree

    def _best_in_reach(self, affordable: float) -> Tree:
        """The tree of the full proof if there is time for it, or else one with thick slabs."""
        if self._forecast.reach(affordable / 2) >= 1:
            self._driver.grow(self._full, flops=_FULL_PROOF * affordable)
            return self._full
        self._try_other_axes()
        return self._with_thick_slabs()

    def _tighten(self, solver: SubtreeSolver, leaf: Subtree) -> tuple[Relaxation, list[Slab]]:
        state = self._state
        worker = solver.worker(state.control.stop_flag)
        (root,) = self._executor.map(
            lambda value: worker.relax(leaf, value), [state.warm_start_value], solver.solve_flops
        )
        return root, find_slabs(solver, root, state.cutoff, self._executor)

    def _new_tree(self, cutoff: float, core: float = 1.0) -> Tree:
        solver = self._solver
        return Tree(solver, tree_of_slabs(solver, self._root, self._slabs, cutoff, core))
