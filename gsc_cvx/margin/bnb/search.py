"""The global search: find the best classifier, and prove it or as much as time allows."""

import math

import numpy as np

from gsc_cvx.certificate.margin.format import MAX_DUAL_ENTRIES
from gsc_cvx.control.executor import Executor
from gsc_cvx.control.stopping import Reason, Stop
from gsc_cvx.margin.bnb.bound_tightening import shave_all
from gsc_cvx.margin.bnb.cutoff_schedule import Ladder
from gsc_cvx.margin.bnb.tree import Proof
from gsc_cvx.margin.heuristics.multistart import LocalSearch
from gsc_cvx.margin.heuristics.spectral_starts import principal_axes
from gsc_cvx.margin.qp.arrays import pack_program, packed_bytes
from gsc_cvx.margin.qp.node import Node
from gsc_cvx.margin.state import SolverState
from gsc_cvx.problem.validation import Array

# Effort is counted in multiplications; a core does a few billion a second.
_HEAD_START = 1e8  # the full proof runs alone for this long,
_FULL_PROOF_FIRST = 1.2e10  # and has most of the time for this long, given half a minute
_LADDER_SHARE = 0.15
_LOCAL_SHARE = 0.02
_NEAR_KINK = 0.1
FEW_FEATURES = 4


def root_node(state: SolverState, rotation: Array | None = None) -> Node:
    """The program over the box that holds every direction, in the basis `rotation`."""
    scaling, margin = state.scaling, 0.0
    if scaling.is_hard and math.isfinite(state.lower):
        margin = scaling.objective(state.lower) / scaling.scale
    packed = pack_program(scaling.program, rotation, scaling.offset, margin)
    return Node(packed, state.control.stop_flag)


class Search:
    """Works on the full proof first. If that takes long, it proves ever better weaker bounds."""

    def __init__(self, state: SolverState, executor: Executor, local: LocalSearch) -> None:
        self._state, self._executor, self._local = state, executor, local
        self._flops = 0
        self._nearest = 1.0
        self._proofs: list[Proof] = []
        self._rotation = self._choose_basis()
        self._root = root_node(state, self._rotation)
        self._base = state.lower
        executor.map(self._root.solve, [state.warm_start_value], self._root.cold_flops)
        # With few features, the tree closes those parts sooner than shaving would.
        has_few = self._root.shape.movable <= FEW_FEATURES
        self._shavings = [] if has_few else shave_all(self._root, state.cutoff, executor)
        self._began = state.control.elapsed

    def run(self) -> None:
        """Return with the proof, or raise `Stop`."""
        ladder, full = Ladder(), self._begin(self._state.cutoff)
        self._work_on_full(full)
        while not self._is_over(full):
            share, allowance = ladder.next_rung(self._affordable())
            if share < 1:
                rung = self._begin(self._base + share * (self._state.cutoff - self._base))
                self._climb(rung, allowance, full)
                self._proofs.remove(rung)
            else:
                rung = full
                self._climb(full, full.flops + allowance, full)
            if not self._is_over(full):
                (ladder.climbed if rung.is_done else ladder.fell_short)(share, rung.flops)
            self._work_on_full(full)

    def _is_over(self, full: Proof) -> bool:
        return full.is_done or self._state.is_closed

    def _work_on_full(self, full: Proof) -> None:
        """Give the full proof its due share of the effort so far."""
        due = _HEAD_START + (self._flops - full.flops) / _LADDER_SHARE
        most = _FULL_PROOF_FIRST * min(self._state.control.settings.time_limit / 30, 1)
        while not self._is_over(full) and full.flops < min(due, most):
            self._advance(full)

    def _climb(self, rung: Proof, allowance: float, full: Proof) -> None:
        while not (rung.is_done or self._is_over(full)) and rung.flops < allowance:
            self._advance(rung)
            self._work_on_full(full)

    def _affordable(self) -> float:
        """The effort that fits in the time left, at the pace so far."""
        spent = self._state.control.elapsed - self._began
        return self._executor.control.remaining * self._flops / spent if self._flops else math.inf

    def _begin(self, cutoff: float) -> Proof:
        squared = self._state.scaling.q == 2
        self._proofs.append(Proof(self._root, self._shavings, cutoff, squared))
        return self._proofs[-1]

    def _advance(self, proof: Proof) -> None:
        state, flops, nodes = self._state, proof.flops, proof.nodes
        proof.cutoff = min(proof.cutoff, state.cutoff)
        leads = proof.advance(self._executor)
        self._flops += proof.flops - flops
        state.nodes += proof.nodes - nodes
        for distance, x in leads:
            if np.isfinite(distance):
                self._follow_lead(distance, x)
        self._keep_within_limits(proof)
        if proof.is_done:
            state.take(proof.certificate(state.scaling, self._rotation), proof.value)
        state.report()

    def _follow_lead(self, distance: float, x: Array) -> None:
        """Descend from a box's solution that lies near the sphere, as a better point may too."""
        movable = self._root.shape.movable
        if self._rotation is not None:
            x[:movable] = self._rotation @ x[:movable]
        if distance <= 0:
            self._state.offer(x)
        if distance < self._nearest / 4 or distance <= 0:
            self._nearest = max(distance, 1e-4) if distance > 1e-4 else 0.0
            self._local.descend_from([x[:movable]])
        elif self._local.flops < _LOCAL_SHARE * self._flops:
            self._local.descend_from([x[:movable], self._local.next_start()])

    def _keep_within_limits(self, proof: Proof) -> None:
        state, size = self._state, self._root.shape.size
        held, leaves = state.certificate, proof.records // 2
        self._executor.control.reserve = 1.5 * max(
            state.checking_time(held), state.checking_time_for(proof.changes, leaves)
        )
        # Assembling a certificate copies it, and checking it takes a few rows for each leaf.
        trees = sum(12 * one.changes + 32 * one.records + one.open_bytes for one in self._proofs)
        later = 12 * (proof.changes + len(held.rows)) + leaves * (128 + 32 * size)
        state.control.require_memory(2 * packed_bytes(state.scaling.program) + trees + later)
        if leaves * size > MAX_DUAL_ENTRIES:
            raise Stop(Reason.CERTIFICATE_LIMIT)

    def _choose_basis(self) -> Array | None:
        """The axes of the rows near the kink, along which the objective's level sets lie."""
        state = self._state
        scaling, program = state.scaling, state.scaling.program
        if scaling.q != 2:
            return None
        residuals = program.residuals(scaling.point(state.best.coef, state.best.intercept))
        distances = residuals.max() - residuals if scaling.is_hard else np.abs(residuals)
        count = max(20 * program.size, int(_NEAR_KINK * program.count))
        return principal_axes(program, np.argsort(distances)[:count])
