"""Grow a tree towards a target: hand out jobs, and tell the solve what they found."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from gsc_cvx.certificate.margin.format import MAX_DUAL_ENTRIES
from gsc_cvx.control.executor import Executor
from gsc_cvx.control.stopping import Reason, Stop
from gsc_cvx.margin.bnb.certificate_builder import assemble
from gsc_cvx.margin.bnb.pools import ClusterError, ClusterPool, ThreadPool
from gsc_cvx.margin.bnb.tree import Tree
from gsc_cvx.margin.bnb.worker import Job, Tightening
from gsc_cvx.margin.heuristics.multistart import LocalSearch
from gsc_cvx.margin.qp.arrays import packed_bytes
from gsc_cvx.margin.qp.node import Node
from gsc_cvx.margin.state import SolverState
from gsc_cvx.problem.validation import Array

# Descents get this share of the first flops, and ever less after them, as they seldom gain then.
_LOCAL_SHARE, _FIRST_FLOPS = 0.02, 5e10
_FIRST_LEVEL = 0.3
_FLOPS_PER_SLOT = 200_000_000  # a small search is not worth dividing far
_FLOPS_PER_CHANGE = 20_000  # a job should do this much for each change that it copies


class Grower:
    """Works on trees under `root`, whose movable weights are in the basis `rotation`."""

    def __init__(
        self,
        state: SolverState,
        executor: Executor,
        local: LocalSearch,
        root: Node,
        rotation: Array | None,
    ) -> None:
        self._state, self._executor, self._local = state, executor, local
        self._root, self._packed, self._rotation = root, root.packed, rotation
        self._levels = np.full((root.shape.movable, 2), _FIRST_LEVEL)  # of the last slabs found
        self._client = state.control.settings.client
        self._pool: ThreadPool | ClusterPool = ThreadPool(root.packed, executor)
        self.flops, self._nearest = 0, 1.0

    def grow(
        self,
        tree: Tree,
        target: float,
        horizon: float,
        flops: float = math.inf,
        nodes: float = math.inf,
    ) -> None:
        """Until every leaf is at `target`, about `flops` are spent, or the tree has `nodes`."""
        limit = self.flops + flops
        while not self._state.is_closed:
            try:
                if self._client is not None and isinstance(self._pool, ThreadPool):
                    self._pool = ClusterPool(self._packed, self._executor, self._client)
                if self.flops < limit and tree.nodes < nodes:
                    self._submit(tree, target, horizon, limit - self.flops)
                if not self._pool.running:
                    return
                self._collect(tree)
            except ClusterError as error:
                self._state.notes.append(f"The search left the cluster, which failed ({error}).")
                self.close()
                self._client, self._pool = None, ThreadPool(self._packed, self._executor)
                tree.recall()

    def change_basis(self, root: Node, rotation: Array) -> None:
        """From now on, work on trees under another root."""
        self.close()
        self._root, self._packed, self._rotation = root, root.packed, rotation
        self._pool = ThreadPool(root.packed, self._executor)

    def close(self) -> None:
        """Leave nothing on a cluster."""
        if isinstance(self._pool, ClusterPool):
            self._pool.close()

    def _submit(self, tree: Tree, target: float, horizon: float, allowance: float) -> None:
        pool, cutoff = self._pool, self._state.cutoff
        slots = min(pool.slots, 2 + self.flops // _FLOPS_PER_SLOT)
        flops = min(self.flops / (2 * slots), allowance / slots, pool.most_flops)
        flops, target = int(max(flops, pool.least_flops)), min(target, cutoff)
        squared, horizon = self._state.scaling.q == 2, min(horizon, cutoff)
        most_changes = max(2**15, 4 * len(self._packed.caps), flops // _FLOPS_PER_CHANGE)
        while (free := slots - len(pool.running)) > 0 and tree.least_idle < target:
            path = tree.lend(target, most_changes, leave_work=free > 1)
            tightening = Tightening(self._root.basis, self._root.statuses, cutoff, self._levels)
            job = Job(tree.subtrees[path], squared, target, horizon, flops)
            pool.submit(path, replace(job, tightening=tightening) if path in tree.loose else job)

    def _collect(self, tree: Tree) -> None:
        state, nodes = self._state, tree.nodes
        path, done = self._pool.collect()
        tree.give_back(path, done.tree, done.final_bound)
        if done.levels is not None:
            self._levels = done.levels
            tree.loose.remove(path)
        self.flops += done.flops
        state.nodes += tree.nodes - nodes
        if done.distance <= 0:  # before the bound, which counts on this point
            state.offer(self._unrotated(done.point))
        self.offer(tree)
        if math.isfinite(done.distance):
            self._descend_near(self._unrotated(done.point), done.distance)
        self._keep_within_limits(tree)
        state.report()

    def offer(self, tree: Tree) -> None:
        """Offer the tree as it stands for a certificate."""
        state = self._state
        parts = (dict(tree.splits), dict(tree.subtrees), self._rotation)
        state.take_tree(
            partial(assemble, state.scaling, self._packed, *parts),
            min(tree.bound, state.cutoff),
            state.checking_time_for(tree.changes, tree.nodes // 2),
        )

    def _unrotated(self, x: Array) -> Array:
        if self._rotation is None:
            return x
        return np.append(self._rotation @ x[: len(self._rotation)], x[len(self._rotation) :])

    def _descend_near(self, x: Array, distance: float) -> None:
        """Descend from a box's solution that lies near the sphere, as a better point may too."""
        movable = self._packed.shape.movable
        if distance < self._nearest / 4 or distance <= 0:
            self._nearest = distance if distance > 1e-4 else 0.0
            self._local.descend_from([x[:movable]])
        elif self._local.flops < _LOCAL_SHARE * math.sqrt(
            self.flops * min(self.flops, _FIRST_FLOPS)
        ):
            self._local.descend_from([x[:movable], self._local.next_start()])

    def memory(self, tree: Tree) -> float:
        """Assembling a certificate copies the tree, and checking it takes a few rows a leaf."""
        program = self._state.scaling.program
        later = 12 * tree.changes + tree.nodes * (64 + 16 * program.size)
        return 2 * packed_bytes(program) + tree.nbytes + self._pool.nbytes + later

    def _keep_within_limits(self, tree: Tree) -> None:
        state, leaves = self._state, tree.nodes // 2
        seconds = max(state.checking_seconds, state.checking_time_for(tree.changes, leaves))
        state.control.reserve = 1.5 * seconds
        if state.is_closed:
            return
        state.control.require_memory(self.memory(tree))
        # The jobs under way must fit too, or the tree that is handed over could not be checked.
        if leaves * self._packed.shape.size > 0.9 * MAX_DUAL_ENTRIES:
            raise Stop(Reason.CERTIFICATE_LIMIT)
