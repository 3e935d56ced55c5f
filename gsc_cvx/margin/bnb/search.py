"""The global search: find the best classifier, and prove it or as much as time allows."""

import math
from contextlib import closing
from functools import partial

import numpy as np

from gsc_cvx.certificate.margin.format import MAX_DUAL_ENTRIES
from gsc_cvx.certificate.margin.validation import well_formed
from gsc_cvx.control.executor import Executor
from gsc_cvx.control.stopping import Reason, Stop
from gsc_cvx.margin.bnb.bound_tightening import find_slabs, first_tree
from gsc_cvx.margin.bnb.certificate_builder import assemble, disassemble
from gsc_cvx.margin.bnb.pools import ClusterError, ClusterPool, ThreadPool
from gsc_cvx.margin.bnb.schedule import Schedule
from gsc_cvx.margin.bnb.subtree import Subtree
from gsc_cvx.margin.bnb.tree import Tree
from gsc_cvx.margin.bnb.worker import Job
from gsc_cvx.margin.heuristics.multistart import LocalSearch
from gsc_cvx.margin.heuristics.spectral_starts import principal_axes
from gsc_cvx.margin.qp.arrays import pack_program, packed_bytes
from gsc_cvx.margin.qp.node import Node
from gsc_cvx.margin.state import SolverState
from gsc_cvx.problem.validation import Array

FEW_FEATURES = 4
_LOCAL_SHARE = 0.02  # of the flops, for descents
_NEAR_KINK = 0.1
_FLOPS_PER_SLOT = 200_000_000
_FLOPS_PER_CHANGE = 2000  # a job should do this much for each change that it copies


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
        self._state, self._executor, self._local = state, executor, local
        resumed = self._resume()
        first = resumed or self._begin()
        self._tree = Tree(first, self._root.packed.caps)
        self._schedule = Schedule(self._tree, is_new=resumed is None)
        self._flops, self._nearest = 0, 1.0
        self._began, self._first_nodes = state.control.elapsed, self._tree.nodes

    def run(self) -> None:
        """Return with the proof, or raise `Stop`."""
        packed, executor = self._root.packed, self._executor
        if (client := executor.control.settings.client) is not None:
            try:
                with closing(ClusterPool(packed, executor, client)) as pool:
                    return self._run_on(pool)
            except ClusterError as error:
                self._state.notes.append(f"The search left the cluster, which failed ({error}).")
                self._tree.recall()
        self._run_on(ThreadPool(packed, executor))

    def _run_on(self, pool: ThreadPool | ClusterPool) -> None:
        state, tree, self._pool = self._state, self._tree, pool
        while not state.is_closed:
            self._submit_jobs()
            if not pool.running:
                return
            (path, done), nodes = pool.collect(), tree.nodes
            tree.give_back(path, done.tree, done.final_bound)
            self._flops += done.flops
            state.nodes += tree.nodes - nodes
            if done.distance <= 0:  # before the bound, which counts on this point
                state.offer(self._unrotated(done.point))
            self._offer_certificate()
            if math.isfinite(done.distance):
                self._descend_near(self._unrotated(done.point), done.distance)
            self._keep_within_limits()
            state.report()

    def _begin(self) -> Subtree:
        state, executor = self._state, self._executor
        self._rotation = self._choose_basis()
        root = self._root = root_node(state, self._rotation)
        executor.map(root.solve, [state.warm_start_value], root.cold_flops)
        # With few features, the tree closes those parts sooner than bound tightening would.
        has_few = root.shape.movable <= FEW_FEATURES
        slabs = [] if has_few else find_slabs(root, state.cutoff, executor)
        return first_tree(root, slabs, state.cutoff)

    def _resume(self) -> Subtree | None:
        state, earlier = self._state, self._state.control.settings.resume
        if earlier is None or not np.size(earlier.certificate.split_axis):
            return None
        certificate = well_formed(state.scaling.form, earlier.certificate)
        self._rotation = certificate.basis if certificate.basis.size else None
        self._root = root_node(state, self._rotation)
        return disassemble(state.scaling, self._root, certificate, state.resumed_values)

    def _submit_jobs(self) -> None:
        tree, pool, cutoff = self._tree, self._pool, self._state.cutoff
        # A small search is not worth dividing far.
        slots = min(pool.slots, 2 + self._flops // _FLOPS_PER_SLOT)
        flops = int(min(max(self._flops / (2 * slots), pool.least_flops), pool.most_flops))
        most_changes = max(2**15, 4 * len(self._root.statuses), flops // _FLOPS_PER_CHANGE)
        while (free := slots - len(pool.running)) > 0 and tree.least_idle < cutoff:
            target = self._schedule.target(cutoff, self._flops, self._affordable_growth())
            if tree.least_idle >= target:
                return
            path = tree.lend(target, most_changes, leave_work=free > 1)
            job = Job(tree.subtrees[path], self._state.scaling.q == 2, target, cutoff, flops)
            pool.submit(path, job)

    def _affordable_growth(self) -> float:
        """By what share the tree can grow in the time and the memory that are left."""
        control, nodes = self._state.control, self._tree.nodes
        pace = (nodes - self._first_nodes) / (control.elapsed - self._began)
        in_time = pace * control.remaining / nodes if pace else math.inf
        return min(in_time, control.max_memory / self._memory() - 1)

    def _offer_certificate(self) -> None:
        state, tree = self._state, self._tree
        parts = (dict(tree.splits), dict(tree.subtrees), self._rotation)
        state.take_tree(
            partial(assemble, state.scaling, self._root.packed, *parts),
            min(tree.bound, state.cutoff),
            state.checking_time_for(tree.changes, tree.nodes // 2),
        )

    def _unrotated(self, x: Array) -> Array:
        if self._rotation is None:
            return x
        return np.append(self._rotation @ x[: len(self._rotation)], x[len(self._rotation) :])

    def _descend_near(self, x: Array, distance: float) -> None:
        """Descend from a box's solution that lies near the sphere, as a better point may too."""
        movable = self._root.shape.movable
        if distance < self._nearest / 4 or distance <= 0:
            self._nearest = distance if distance > 1e-4 else 0.0
            self._local.descend_from([x[:movable]])
        elif self._local.flops < _LOCAL_SHARE * self._flops:
            self._local.descend_from([x[:movable], self._local.next_start()])

    def _memory(self) -> float:
        """Assembling a certificate copies the tree, and checking it takes a few rows a leaf."""
        tree, program = self._tree, self._state.scaling.program
        later = 12 * tree.changes + tree.nodes * (64 + 16 * program.size)
        return 2 * packed_bytes(program) + tree.nbytes + self._pool.nbytes + later

    def _keep_within_limits(self) -> None:
        state, tree, leaves = self._state, self._tree, self._tree.nodes // 2
        state.control.reserve = 1.5 * state.checking_time_for(tree.changes, leaves)
        if state.is_closed:
            return
        state.control.require_memory(self._memory())
        # The jobs under way must fit too, or the tree that is handed over could not be checked.
        if leaves * self._root.shape.size > 0.9 * MAX_DUAL_ENTRIES:
            raise Stop(Reason.CERTIFICATE_LIMIT)

    def _choose_basis(self) -> Array | None:
        """The axes of the rows near the kink, along which the objective's level sets lie."""
        state = self._state
        scaling, program = state.scaling, state.scaling.program
        if scaling.q != 2:
            return None
        residuals = program.residuals(scaling.point(state.best.coef, state.best.intercept))
        residuals = residuals[: program.count - program.terms]
        distances = residuals.max() - residuals if scaling.is_hard else np.abs(residuals)
        count = max(20 * program.size, int(_NEAR_KINK * program.count))
        return principal_axes(program, np.argsort(distances)[:count])
