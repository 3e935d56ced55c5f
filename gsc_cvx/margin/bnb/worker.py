"""One depth-first stack of the search. Threads take turns at lanes, and lanes share out boxes."""

from dataclasses import dataclass

import numpy as np

from gsc_cvx.margin.bnb import depth_first as dive
from gsc_cvx.margin.bnb.depth_first import CHANGES, DUALS, HEIGHT, RECORDS, Log, Stack
from gsc_cvx.margin.qp.arrays import FLOPS, aligned_copy, make_workspace
from gsc_cvx.margin.qp.basis_updates import AT_ZERO
from gsc_cvx.margin.qp.node import Node
from gsc_cvx.problem.validation import Array

RECORDS_PER_PIECE = 2**13
_CHANGES_PER_PIECE = 2**17


@dataclass(frozen=True)
class Piece:
    """A part of a tree and of its duals, in the form of `dive.Log`.

    Its records are numbered from `number` × RECORDS_PER_PIECE.
    """

    number: int
    links: Array
    kinds: Array
    numbers: Array
    duals: Array
    ends: Array
    rows: Array
    values: Array


class Lane:
    """A stack of open boxes, and the pieces of certificate written from it."""

    def __init__(self, root: Node) -> None:
        self.packed = packed = root.packed
        self.work = make_workspace(packed, root.work.stop)
        entry = (root.basis, root.statuses, root.region, np.int64(0), np.int64(0))
        self.stack = Stack(*(np.zeros((4, *part.shape), part.dtype) for part in entry))
        changes = _CHANGES_PER_PIECE + 2 * (len(root.statuses) + packed.shape.size)
        self.log = Log(
            links=np.empty(RECORDS_PER_PIECE, np.int64),
            kinds=np.empty(RECORDS_PER_PIECE, np.int32),
            numbers=np.empty(RECORDS_PER_PIECE),
            duals=np.empty(RECORDS_PER_PIECE, np.int32),
            ends=np.empty(RECORDS_PER_PIECE, np.int64),
            rows=np.empty(changes, np.int32),
            values=np.empty(changes),
            written=np.where(np.arange(len(root.statuses)) < len(packed.caps), AT_ZERO, 0).astype(
                "i1"
            ),
            tallies=np.zeros(dive.TALLIES, np.int64),
            marks=np.full(dive.MARKS, np.inf),
            point=np.zeros(packed.shape.size),
        )
        self.pieces: list[Piece] = []

    @property
    def height(self) -> int:
        """The number of open boxes."""
        return int(self.log.tallies[HEIGHT])

    @property
    def flops(self) -> int:
        """Work done so far."""
        return int(self.work.counters[FLOPS])

    def push(self, entry: tuple[Array | int, ...]) -> None:
        """Give this idle lane a box: one entry of each of `Stack`'s fields."""
        for array, part in zip(self.stack, entry, strict=True):
            array[0] = part
        self.log.tallies[HEIGHT] = 1

    def give_away(self) -> tuple[Array, ...]:
        """Remove the oldest open box, which is likely to be the largest job."""
        entry = tuple(array[0].copy() for array in self.stack)
        for array in self.stack:
            array[: self.height - 1] = array[1 : self.height]
        self.log.tallies[HEIGHT] -= 1
        return entry

    def advance(self, squared: bool, cutoff: float, number: int, flops: int) -> None:
        """Search on for about `flops`, and keep what was proven as piece `number`."""
        if 2 * self.height >= len(self.stack.links):
            bases, *others = self.stack
            grown = (np.concatenate([array, np.empty_like(array)]) for array in others)
            self.stack = Stack(aligned_copy(bases, room=len(bases)), *grown)
        log = self.log
        log.tallies[[RECORDS, DUALS, CHANGES]] = 0
        log.marks[dive.NEAREST] = np.inf
        first_record = number * RECORDS_PER_PIECE
        dive.dive(self.packed, self.stack, self.work, log, squared, cutoff, first_record, flops)
        records, duals, changes = log.tallies[[RECORDS, DUALS, CHANGES]]
        parts = [array[:records] for array in (log.links, log.kinds, log.numbers, log.duals)]
        parts += [log.ends[:duals], log.rows[:changes], log.values[:changes]]
        self.pieces.append(Piece(number, *(part.copy() for part in parts)))
