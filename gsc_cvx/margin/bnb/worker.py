"""The memory in which one thread runs the compiled search, one job at a time."""

from dataclasses import dataclass

import numpy as np

from gsc_cvx.margin.bnb import depth_first
from gsc_cvx.margin.bnb.bound_tightening import find_slabs_near, slab_levels, tree_of_slabs
from gsc_cvx.margin.bnb.depth_first import CHANGES, FLOP_LIMIT, HEIGHT, WRITTEN, Cursor, Stack
from gsc_cvx.margin.bnb.dual_stream import Duals
from gsc_cvx.margin.bnb.subtree import Subtree
from gsc_cvx.margin.qp.active_set import SOLVED
from gsc_cvx.margin.qp.arrays import (
    FLOPS,
    PackedProgram,
    aligned_copy,
    aligned_zeros,
    make_workspace,
    padded_rows,
)
from gsc_cvx.margin.qp.basis_updates import AT_CAP, AT_ZERO
from gsc_cvx.margin.qp.node import Node
from gsc_cvx.problem.validation import Array


@dataclass(frozen=True)
class Tightening:
    """Asks that a job's one box be tightened first, for `cutoff`."""

    basis: Array  # of the root, as are the statuses
    statuses: Array
    cutoff: float
    levels: Array  # guesses


@dataclass(frozen=True)
class Job:
    """A subtree whose leaves are to reach `target`; see `depth_first.expand`."""

    tree: Subtree
    squared: bool
    target: float
    cutoff: float
    flops: int
    tightening: Tightening | None = None


@dataclass(frozen=True)
class Expansion:
    """What a job has made of its subtree."""

    tree: Subtree
    flops: int
    distance: float  # of `point` from the sphere; negative if it is a classifier
    final_bound: float  # the least of the new leaves that cannot be split
    point: Array
    levels: Array | None  # of the slabs, if it was tightened


class Worker:
    """Its candidate rows carry over from job to job."""

    def __init__(self, packed: PackedProgram, stop: Array) -> None:
        self._packed, self._work = packed, make_workspace(packed, stop)
        self._stack: Stack | None = None
        self._out: list[Array] = []

    @property
    def nbytes(self) -> int:
        """The memory of the stack and of the output."""
        return sum(array.nbytes for array in (*(self._stack or ()), *self._out))

    def run(self, job: Job) -> Expansion:
        """Do a job."""
        packed, work, tree, levels = self._packed, self._work, job.tree, None
        began = int(work.counters[FLOPS])
        if job.tightening:
            tree, levels = self._tightened(tree.region, job.tightening)
        tree = Subtree(*(np.require(array, requirements=["C", "A", "W"]) for array in tree))
        if self._stack is None:
            statuses = np.zeros((8, padded_rows(packed)), np.int8)
            bases, regions = (aligned_zeros(8, *part.shape) for part in (packed.cold, tree.region))
            self._stack = Stack(bases, statuses, regions)
            self._out = [np.empty(2**12, array.dtype) for array in tree[2:]]
        self._stack.regions[0] = tree.region
        read, written = np.zeros((2, padded_rows(packed)), np.int8)
        read[: len(tree.capped)] = AT_ZERO
        written[: len(tree.capped)] = np.where(tree.capped, AT_CAP, AT_ZERO)
        duals = Duals(np.zeros(len(tree.capped)), read, aligned_copy(packed.cold), written)
        counts = np.zeros(depth_first.COUNTS, np.int64)
        counts[HEIGHT], counts[FLOP_LIMIT] = 1, work.counters[FLOPS] + job.flops
        cursor = Cursor(counts, np.full(depth_first.MINIMA, np.inf), np.zeros(packed.shape.size))
        while counts[HEIGHT]:
            stack = self._make_room(self._stack, counts, len(tree.rows) + 2 * len(read))
            arguments = (stack, duals, work, cursor, job.squared, job.target, job.cutoff)
            depth_first.expand(packed, tree, Subtree(*tree[:2], *self._out), *arguments)
        lengths = 4 * [counts[WRITTEN]] + 2 * [counts[CHANGES]]
        arrays = (array[:length].copy() for array, length in zip(self._out, lengths, strict=True))
        flops = int(work.counters[FLOPS]) - began
        distance, final_bound = cursor.minima.tolist()
        tree = Subtree(*tree[:2], *arrays)
        return Expansion(tree, flops, distance, final_bound, cursor.point, levels)

    def _tightened(self, region: Array, task: Tightening) -> tuple[Subtree, Array]:
        node, movable = Node(self._packed, self._work.stop, self._work), self._packed.shape.movable
        node.basis[:], node.statuses[:], node.region[:] = task.basis, task.statuses, region
        node.set_cut(np.zeros(movable), 0.0)
        is_open = node.solve(task.cutoff) == SOLVED
        slabs = find_slabs_near(node, task.cutoff, task.levels) if is_open else []
        levels = slab_levels(slabs, task.cutoff, movable)
        return tree_of_slabs(node, slabs, [task.cutoff]), np.where(levels < 1, levels, task.levels)

    def _make_room(self, stack: Stack, counts: Array, changes: int) -> Stack:
        if counts[HEIGHT] == len(stack.bases):
            bases, regions = (aligned_copy(part, room=len(part)) for part in stack[::2])
            self._stack = stack = Stack(bases, np.tile(stack.statuses, (2, 1)), regions)
        needed = 4 * [counts[WRITTEN] + 1] + 2 * [counts[CHANGES] + changes + stack.bases.shape[2]]
        for i, (array, length) in enumerate(zip(self._out, needed, strict=True)):
            if len(array) < length:
                self._out[i] = np.empty(2 * length, array.dtype)
                self._out[i][: len(array)] = array
        return stack
