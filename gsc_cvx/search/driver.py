"""Grow a tree towards a target: hand out jobs, and tell the solve what they found."""

import math

import numpy as np

from gsc_cvx.control.executor import Executor
from gsc_cvx.control.stopping import Reason, Stop
from gsc_cvx.search.descent import LocalSearch
from gsc_cvx.search.pools import (
    RECOUNT_SECONDS,
    ClusterError,
    ClusterPool,
    Job,
    NoWorkers,
    ThreadPool,
)
from gsc_cvx.search.solver import Goal, SubtreeSolver
from gsc_cvx.search.state import State
from gsc_cvx.search.tree import Tree

_FIRST_LEVEL = 0.3  # the guess for a slab's level until one has been found
_JOBS_PER_SLOT = 50  # of the smallest size, since a small search is not worth dividing far
_TIME_FOR_CHECK = 1.5  # times the estimate
_NO_WORKERS_NOTE = "While the cluster had no workers, the search ran on this machine."


class Driver:
    """Runs the jobs of one search, within its limits of time, memory and size."""

    def __init__(self, state: State, executor: Executor, local: LocalSearch | None) -> None:
        self._state, self._executor, self._local = state, executor, local
        self._client = state.control.settings.client
        self._try_cluster_at = -math.inf
        self._pool: ThreadPool | ClusterPool | None = None
        self._solver: SubtreeSolver | None = None  # the pool's
        self._levels = np.empty((0, 2))  # of the last slabs that a job found
        self.flops = 0

    def grow(
        self,
        tree: Tree,
        target: float = math.inf,
        horizon: float = math.inf,
        flops: float = math.inf,
        nodes: float = math.inf,
    ) -> None:
        """Go on until every leaf is at `target`, about `flops` are spent, or the tree has `nodes`.

        Boxes are solved as far as `horizon`, so that a later, higher target finds them done.
        """
        limit = self.flops + flops
        while not self._state.is_closed:
            try:
                pool = self._pool_for(tree)
                if self.flops < limit and tree.nodes < nodes:
                    self._submit(pool, tree, target, horizon, limit - self.flops)
                if not pool.running:
                    return
                self._collect(pool, tree)
            except ClusterError as error:
                self._leave_cluster(tree, error)

    def close(self) -> None:
        """Leave nothing running, here or on a cluster."""
        if self._pool is not None:
            self._pool.close()
        self._pool = None

    def memory(self, tree: Tree) -> float:
        """Writing a certificate copies the tree, and checking it takes a few rows a leaf."""
        later = 12 * tree.entries + tree.nodes * (64 + 16 * self._state.variables)
        return tree.solver.nbytes + tree.nbytes + (self._pool.nbytes if self._pool else 0) + later

    def time_for_check(self, tree: Tree) -> float:
        """The seconds to keep for the check, whether of this tree or of the best certificate."""
        state = self._state
        seconds = max(state.checking_seconds, state.checking_time(tree.leaves, tree.entries))
        return _TIME_FOR_CHECK * seconds

    def _pool_for(self, tree: Tree) -> ThreadPool | ClusterPool:
        solver = tree.solver
        if solver is not self._solver:
            self.close()
            self._solver = solver
        may_use_cluster = self._client is not None and solver.is_shareable
        is_due = self._state.control.elapsed >= self._try_cluster_at
        if may_use_cluster and is_due and not isinstance(self._pool, ClusterPool):
            cluster = ClusterPool(solver, self._executor, self._client)
            self.close()
            tree.cancel_jobs()
            self._pool = cluster
        if self._pool is None:
            self._pool = ThreadPool(solver, self._executor)
        return self._pool

    def _leave_cluster(self, tree: Tree, error: ClusterError) -> None:
        state = self._state
        if isinstance(error, NoWorkers):
            note, self._try_cluster_at = _NO_WORKERS_NOTE, state.control.elapsed + RECOUNT_SECONDS
        else:
            note, self._client = f"The search left the cluster, which failed ({error}).", None
        if note not in state.notes:
            state.notes.append(note)
        if isinstance(self._pool, ClusterPool):
            self.close()
            tree.cancel_jobs()

    def _submit(
        self,
        pool: ThreadPool | ClusterPool,
        tree: Tree,
        target: float,
        horizon: float,
        allowance: float,
    ) -> None:
        """Jobs grow in size and number with the search, so that a short one wastes little."""
        solver, cutoff = tree.solver, self._state.cutoff
        slots = min(pool.slots, 2 + int(self.flops / (_JOBS_PER_SLOT * solver.least_flops)))
        flops = min(self.flops / (2 * slots), allowance / slots, pool.most_flops)
        flops = max(flops, pool.least_flops, solver.least_flops)
        goal = Goal(min(target, cutoff), min(horizon, cutoff), cutoff, int(flops))
        while (free := slots - len(pool.running)) > 0 and tree.least_idle < goal.target:
            path = tree.check_out(goal.target, solver.largest_job(flops), leave_work=free > 1)
            subtree, guesses = tree.subtrees[path], None
            if path in tree.untightened:
                first_guesses = np.full((subtree.box.shape[1], 2), _FIRST_LEVEL)
                guesses = self._levels if len(self._levels) else first_guesses
            pool.submit(path, Job(subtree, goal, guesses))

    def _collect(self, pool: ThreadPool | ClusterPool, tree: Tree) -> None:
        state, nodes = self._state, tree.nodes
        path, done = pool.collect()
        tree.check_in(path, done.tree, done.final_bound)
        if done.levels is not None:
            self._levels = done.levels
            tree.untightened.remove(path)
        self.flops += done.flops
        tree.flops += done.flops
        state.nodes += tree.nodes - nodes
        if done.distance <= 0:  # before the bound, which counts on this model
            state.offer(done.point)
        state.take_tree(tree)
        if self._local is not None and math.isfinite(done.distance):
            self._local.descend_near(done.point, done.distance, self.flops)
        self._keep_within_limits(tree)
        state.report()

    def _keep_within_limits(self, tree: Tree) -> None:
        state = self._state
        state.control.reserve = self.time_for_check(tree)
        if state.is_closed:
            return
        state.control.require_memory(self.memory(tree))
        # The jobs under way must fit too, or the tree that is handed over could not be checked.
        if tree.leaves > 0.9 * state.most_leaves:
            raise Stop(Reason.CERTIFICATE_LIMIT)
