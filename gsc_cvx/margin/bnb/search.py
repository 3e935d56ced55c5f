"""The global search: find the best classifier, and prove it or as much as time allows."""

import math

import numpy as np

from gsc_cvx.certificate import Status
from gsc_cvx.certificate.margin.format import MAX_DUAL_ENTRIES
from gsc_cvx.control.executor import Crew, Halt
from gsc_cvx.margin.bnb.bound_tightening import shave_all
from gsc_cvx.margin.bnb.cutoff_schedule import Ladder
from gsc_cvx.margin.bnb.tree import Proof
from gsc_cvx.margin.heuristics.multistart import LocalSearch
from gsc_cvx.margin.heuristics.spectral_starts import principal_axes
from gsc_cvx.margin.qp.arrays import make_program, program_bytes
from gsc_cvx.margin.qp.node import Node
from gsc_cvx.margin.state import Standing
from gsc_cvx.problem.validation import Array

# Effort is counted in multiplications; a core does a few billion a second.
_HEAD_START = 1e8  # the full proof runs alone for this long,
_FULL_PROOF_FIRST = 1.2e10  # and has most of the time for this long, given half a minute
_LADDER_SHARE = 0.15
_LOCAL_SHARE = 0.02
_NEAR_KINK = 0.1
FEW_FEATURES = 4


class Search:
    """Works on the full proof first. If that takes long, it proves ever better weaker bounds."""

    def __init__(self, standing: Standing, crew: Crew, local: LocalSearch) -> None:
        self._standing, self._crew, self._local = standing, crew, local
        self._effort = 0
        self._nearest = 1.0
        self._proofs: list[Proof] = []
        self._rotation = self._choose_basis()
        self._root = Node(make_program(standing.translation.hinges, self._rotation), crew.stop)
        self._base = standing.lower
        crew.map(self._root.solve, [standing.warm_start_value], self._root.cold_effort)
        # With few features, the tree closes those parts sooner than shaving would.
        has_few = self._root.shape.movable <= FEW_FEATURES
        self._shavings = [] if has_few else shave_all(self._root, standing.cutoff, crew)
        self._began = standing.settings.elapsed

    def run(self) -> None:
        """Return with the proof, or raise `Halt`."""
        ladder, full = Ladder(), self._begin(self._standing.cutoff)
        self._work_on_full(full)
        while not self._is_over(full):
            share, allowance = ladder.next_rung(self._affordable())
            if share < 1:
                rung = self._begin(self._base + share * (self._standing.cutoff - self._base))
                self._climb(rung, allowance, full)
                self._proofs.remove(rung)
            else:
                rung = full
                self._climb(full, full.effort + allowance, full)
            if not self._is_over(full):
                (ladder.climbed if rung.is_done else ladder.fell_short)(share, rung.effort)
            self._work_on_full(full)

    def _is_over(self, full: Proof) -> bool:
        return full.is_done or self._standing.is_closed

    def _work_on_full(self, full: Proof) -> None:
        """Give the full proof its due share of the effort so far."""
        due = _HEAD_START + (self._effort - full.effort) / _LADDER_SHARE
        most = _FULL_PROOF_FIRST * min(self._standing.settings.time_limit / 30, 1)
        while not self._is_over(full) and full.effort < min(due, most):
            self._advance(full)

    def _climb(self, rung: Proof, allowance: float, full: Proof) -> None:
        while not (rung.is_done or self._is_over(full)) and rung.effort < allowance:
            self._advance(rung)
            self._work_on_full(full)

    def _affordable(self) -> float:
        """The effort that fits in the time left, at the pace so far."""
        spent = self._standing.settings.elapsed - self._began
        return self._crew.remaining * self._effort / spent if self._effort else math.inf

    def _begin(self, cutoff: float) -> Proof:
        squared = self._standing.translation.q == 2
        self._proofs.append(Proof(self._root, self._shavings, cutoff, squared))
        return self._proofs[-1]

    def _advance(self, proof: Proof) -> None:
        standing, effort, nodes = self._standing, proof.effort, proof.nodes
        proof.cutoff = min(proof.cutoff, standing.cutoff)
        leads = proof.advance(self._crew)
        self._effort += proof.effort - effort
        standing.nodes += proof.nodes - nodes
        for distance, x in leads:
            if np.isfinite(distance):
                self._follow_lead(distance, x)
        self._keep_within_limits(proof)
        if proof.is_done:
            standing.take(proof.certificate(standing.translation, self._rotation), proof.value)
        standing.report()

    def _follow_lead(self, distance: float, x: Array) -> None:
        """Descend from a box's solution that lies near the sphere, as a better point may too."""
        movable = self._root.shape.movable
        if self._rotation is not None:
            x[:movable] = self._rotation @ x[:movable]
        if distance <= 0:
            self._standing.offer(x)
        if distance < self._nearest / 4 or distance <= 0:
            self._nearest = max(distance, 1e-4) if distance > 1e-4 else 0.0
            self._local.descend_from([x[:movable]])
        elif self._local.effort < _LOCAL_SHARE * self._effort:
            self._local.descend_from([x[:movable], self._local.next_start()])

    def _keep_within_limits(self, proof: Proof) -> None:
        standing, size = self._standing, self._root.shape.size
        held, leaves = standing.certificate, proof.records // 2
        self._crew.reserve = 1.5 * max(
            standing.checking_time(held), standing.checking_time_for(proof.changes, leaves)
        )
        # Assembling a certificate copies it, and checking it takes a few rows for each leaf.
        trees = sum(12 * one.changes + 32 * one.records + one.open_bytes for one in self._proofs)
        later = 12 * (proof.changes + len(held.rows)) + leaves * (128 + 32 * size)
        needed = 2 * program_bytes(standing.translation.hinges) + trees + later
        if needed > standing.settings.max_memory:
            raise Halt(Status.UNPROVEN, "The search reached max_memory; raise it to go on.")
        if leaves * size > MAX_DUAL_ENTRIES:
            raise Halt(Status.UNPROVEN, "The proof outgrew the checker's limit; raise tol.")

    def _choose_basis(self) -> Array | None:
        """The axes of the rows near the kink, along which the objective's level sets lie."""
        standing = self._standing
        translation, hinges = standing.translation, standing.translation.hinges
        if translation.q != 2:
            return None
        shortfalls = hinges.shortfalls(
            translation.point(standing.best.coef, standing.best.intercept)
        )
        distances = shortfalls.max() - shortfalls if translation.is_hard else np.abs(shortfalls)
        count = max(20 * hinges.size, int(_NEAR_KINK * hinges.count))
        return principal_axes(hinges, np.argsort(distances)[:count])
