"""One branch and bound on directions, which proves that no value is below one cutoff."""

import numpy as np

from gsc_cvx.certificate import MarginCertificate
from gsc_cvx.control.executor import Executor
from gsc_cvx.margin.bnb import depth_first as dive
from gsc_cvx.margin.bnb.bound_tightening import Shaving
from gsc_cvx.margin.bnb.certificate_builder import assemble, dual_changes
from gsc_cvx.margin.bnb.worker import Lane, Piece
from gsc_cvx.margin.qp.arrays import LOWER, UPPER
from gsc_cvx.margin.qp.node import Node
from gsc_cvx.margin.scaling import Scaling
from gsc_cvx.problem.validation import Array

# Lanes and rounds are counted in work, not in threads or seconds, so the tree never depends on
# timing or on the machine.
_LANES = 8
_FIRST_ROUND, _LONGEST_ROUND = 2_000_000, 40_000_000


class Proof:
    """A tree that grows in rounds. The cutoff may be lowered between them."""

    def __init__(self, root: Node, shavings: list[Shaving], cutoff: float, squared: bool) -> None:
        self.cutoff, self._squared = cutoff, squared
        region = root.region.copy()
        self._trunk = _trunk(shavings, cutoff, region, len(root.packed.caps))
        self._root, self._lanes = root, [Lane(root)]
        splits = len(self._trunk.ends)
        link = self._trunk.links[-1] ^ 1 if splits else -1
        self._lanes[0].push((root.basis, root.statuses, region, link, 0))
        self._pieces, self._round = 1, _FIRST_ROUND
        self.changes, self.records = len(self._trunk.rows), 2 * splits

    @property
    def is_done(self) -> bool:
        """Whether every box is closed."""
        return not any(lane.height for lane in self._lanes)

    @property
    def flops(self) -> int:
        """Work done in the tree."""
        return sum(lane.flops for lane in self._lanes)

    @property
    def nodes(self) -> int:
        """Programs solved in the tree."""
        return sum(int(lane.log.tallies[dive.NODES]) for lane in self._lanes)

    @property
    def value(self) -> float:
        """What a finished tree proves."""
        worst = min(float(lane.log.marks[dive.WORST_LEAF]) for lane in self._lanes)
        return min(worst, self.cutoff)

    @property
    def open_bytes(self) -> int:
        """The memory of the open boxes."""
        return sum(array.nbytes for lane in self._lanes for array in lane.stack)

    def advance(self, executor: Executor) -> list[tuple[float, Array]]:
        """Run one round. Returns each solution on the sphere, or the nearest, and its distance."""
        self._share_boxes()
        busy = [lane for lane in self._lanes if lane.height]
        executor.map(
            lambda turn: turn[1].advance(self._squared, self.cutoff, turn[0], self._round),
            enumerate(busy, self._pieces),
            self._round,
        )
        self._pieces += len(busy)
        self.changes += sum(len(lane.pieces[-1].rows) for lane in busy)
        self.records += sum(len(lane.pieces[-1].links) for lane in busy)
        self._round = min(max(self.flops // 32, _FIRST_ROUND), _LONGEST_ROUND)
        leads = [(float(lane.log.marks[dive.NEAREST]), lane.log.point.copy()) for lane in busy]
        # A box whose solution is on the sphere is not visited again, so none may be passed over.
        return [lead for lead in leads if lead[0] <= 0] or [min(leads, key=lambda lead: lead[0])]

    def certificate(self, scaling: Scaling, rotation: Array | None) -> MarginCertificate:
        """The certificate of a finished tree."""
        chains = [[self._trunk], *(lane.pieces for lane in self._lanes)]
        return assemble(scaling, chains, rotation)

    def _share_boxes(self) -> None:
        spare = sum(max(lane.height - 1, 0) for lane in self._lanes)
        self._lanes += [Lane(self._root) for _ in range(min(_LANES - len(self._lanes), spare))]
        for idle in (lane for lane in self._lanes if not lane.height):
            donors = [lane for lane in self._lanes if lane.height > 1]
            if donors:
                idle.push(min(donors, key=lambda lane: lane.stack.depths[0]).give_away())


def _trunk(shavings: list[Shaving], cutoff: float, region: Array, count: int) -> Piece:
    """A split and a closed leaf for each shaving, which also narrows `region`."""
    links: list[int] = []
    kinds, numbers, alphas, link = [], [], [], -1
    for shaving in shavings:
        if (level := shaving.level_for(cutoff)) >= 1:
            continue
        lower, upper = region[[LOWER, UPPER], shaving.axis]
        value = min(max(shaving.sign * level, lower), upper)
        region[UPPER if shaving.sign > 0 else LOWER, shaving.axis] = value
        closed = 2 * len(links) + (shaving.sign > 0)
        links += [link, closed]
        kinds += [shaving.axis, dive.LEAF]
        numbers += [value, 0.0]
        alphas.append((shaving.rows, shaving.values))
        link = closed ^ 1
    records = (np.array(links, np.int64), np.array(kinds, np.int32), np.array(numbers, float))
    return Piece(0, *records, np.arange(len(links)) // 2, *dual_changes(alphas, count))
