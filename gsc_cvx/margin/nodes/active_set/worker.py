"""The memory in which one thread runs the compiled search, one job at a time."""

from collections.abc import Sequence

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.jit.aligned import aligned_copy, aligned_zeros
from gsc_cvx.margin.costs.base import Rule
from gsc_cvx.margin.nodes.active_set import arrays, depth_first
from gsc_cvx.margin.nodes.active_set.arrays import FLOPS, PackedProgram
from gsc_cvx.margin.nodes.active_set.basis_updates import AT_CAP, AT_ZERO
from gsc_cvx.margin.nodes.active_set.changes import DualChanges
from gsc_cvx.margin.nodes.active_set.depth_first import (
    CHANGES,
    FLOP_LIMIT,
    HEIGHT,
    WRITTEN,
    Cursor,
    Stack,
)
from gsc_cvx.margin.nodes.active_set.dual_stream import Duals, TreeArrays
from gsc_cvx.margin.nodes.active_set.method import CLOSED, SOLVED
from gsc_cvx.margin.nodes.active_set.node import Node, WarmStart
from gsc_cvx.margin.nodes.active_set.node import compile_kernels as compile_node_kernels
from gsc_cvx.margin.program import smallest_program
from gsc_cvx.margin.regions import unrotated
from gsc_cvx.search.solver import Expansion, Goal, Probe, Relaxation, Slab
from gsc_cvx.search.subtree import LEAF, Subtree

_FIRST_HEIGHT, _FIRST_LENGTH = 8, 2**12  # of the stack and of the output, which both grow
_NODE_FIELDS = 4  # of the output, which are followed by those with an entry for each change


class DepthFirstWorker:
    """Its candidate rows carry over from job to job."""

    def __init__(
        self, packed: PackedProgram, rule: Rule, basis: Array | None, root: WarmStart, stop: Array
    ) -> None:
        self._packed, self._rule, self._basis, self._root = packed, int(rule), basis, root
        self._work = arrays.make_workspace(packed, stop)
        self._stack: Stack | None = None
        self._out: list[Array] = []

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (*(self._stack or ()), *self._out))

    @property
    def flops(self) -> int:
        return int(self._work.counters[FLOPS])

    def expand(self, tree: Subtree, goal: Goal) -> Expansion:
        packed, began, given = self._packed, self.flops, _as_arrays(tree)
        stack, duals = self._stack_with(tree.box, given), self._first_duals(given.capped)
        counts = np.zeros(depth_first.COUNTS, np.int64)
        counts[HEIGHT], counts[FLOP_LIMIT] = 1, began + goal.flops
        cursor = Cursor(counts, np.full(depth_first.MINIMA, np.inf), np.zeros(packed.shape.size))
        limits = self._rule, float(goal.target), float(goal.horizon)
        while counts[HEIGHT]:
            stack = self._make_room(stack, counts, len(given.rows) + 2 * len(duals.statuses))
            out = TreeArrays(given.capped, *self._out)
            depth_first.expand(packed, given, out, stack, duals, self._work, cursor, *limits)
        kinds, numbers, bounds, ends = (
            a[: counts[WRITTEN]].copy() for a in self._out[:_NODE_FIELDS]
        )
        rows, values = (array[: counts[CHANGES]].copy() for array in self._out[_NODE_FIELDS:])
        changes = DualChanges(given.capped, np.append(0, ends[kinds == LEAF]), rows, values)
        distance, final_bound = cursor.minima.tolist()
        point = unrotated(arrays.program_point(packed.shape, cursor.point), self._basis)
        grown = Subtree(tree.box, kinds, numbers, bounds, changes)
        return Expansion(grown, self.flops - began, final_bound, point, distance)

    def relax(self, leaf: Subtree, cutoff: float) -> Relaxation:
        node = self.node(self._root, *leaf.box)
        is_open = node.solve(cutoff) == SOLVED
        return Relaxation(leaf.box, node.value, node.sparse_alpha(), is_open, node.warm_start())

    def probe(self, relaxation: Relaxation, sides: Sequence[tuple[int, int]]) -> Probe:
        nodes = [self.node(relaxation.warm_start, *relaxation.box) for _ in sides]
        began, shape = self.flops, self._packed.shape

        def solve_one(place: int, level: float, cutoff: float) -> Slab | None:
            node, (axis, sign) = nodes[place], sides[place]
            outcome = node.solve_beyond(sign * np.eye(1, shape.movable, axis)[0], level, cutoff)
            if outcome not in (SOLVED, CLOSED):
                return None
            t = max(node.x[shape.t], 0)
            # At t = 0, as where a hard margin cannot be positive, α says nothing of lower levels.
            is_optimal = outcome == SOLVED and t > 1e-9 * self._packed.least_x
            proof = node.value, node.sparse_alpha(), self.flops - began
            tangent = shape.curvature * t, node.cut_multiplier, shape.curvature
            return Slab(axis, sign, level, *proof, *tangent, is_optimal)

        return lambda which, levels, cutoff: [
            solve_one(place, level, cutoff) for place, level in zip(which, levels, strict=True)
        ]

    def node(self, start: WarmStart, lower: Array | float, upper: Array | float) -> Node:
        """A box in this worker's memory, to be solved from the solution of one that holds it."""
        node = Node(self._packed, self._work.stop, self._work)
        node.basis[:], node.statuses[:] = start
        node.region = arrays.make_region(self._packed, lower, upper)
        return node

    def _stack_with(self, box: Array, given: TreeArrays) -> Stack:
        packed, region = self._packed, arrays.make_region(self._packed, *box)
        if self._stack is None:
            bases, regions = (aligned_zeros(_FIRST_HEIGHT, *a.shape) for a in (packed.cold, region))
            statuses = np.zeros((_FIRST_HEIGHT, arrays.padded_rows(packed)), np.int8)
            self._stack = Stack(bases, statuses, regions)
            self._out = [np.empty(_FIRST_LENGTH, array.dtype) for array in given[1:]]
        self._stack.regions[0] = region
        return self._stack

    def _first_duals(self, capped: Array) -> Duals:
        read, written = np.zeros((2, arrays.padded_rows(self._packed)), np.int8)
        read[: len(capped)], written[: len(capped)] = AT_ZERO, np.where(capped, AT_CAP, AT_ZERO)
        return Duals(np.zeros(len(capped)), read, aligned_copy(self._packed.cold), written)

    def _make_room(self, stack: Stack, counts: Array, changes: int) -> Stack:
        if counts[HEIGHT] == len(stack.bases):
            bases, regions = (aligned_copy(part, room=len(part)) for part in stack[::2])
            self._stack = stack = Stack(bases, np.tile(stack.statuses, (2, 1)), regions)
        for i, array in enumerate(self._out):
            is_by_node = i < _NODE_FIELDS
            needed = (
                counts[WRITTEN] + 1
                if is_by_node
                else counts[CHANGES] + changes + stack.bases.shape[2]
            )
            if len(array) < needed:
                self._out[i] = np.empty(2 * needed, array.dtype)
                self._out[i][: len(array)] = array
        return stack


def compile_kernels() -> None:
    """Run each once. Those of a single node come last, as another process may be compiling them."""
    node = Node(arrays.pack_program(smallest_program()), np.zeros(1, np.int8))
    duals = DualChanges(
        np.zeros(2, bool), np.zeros(2, np.int64), np.zeros(0, np.int32), np.zeros(0)
    )
    leaf = Subtree(np.array([[-1.0], [1.0]]), np.full(1, LEAF), np.zeros(1), np.zeros(1), duals)
    worker = DepthFirstWorker(node.packed, Rule.TWO_NORM, None, node.warm_start(), node.work.stop)
    worker.expand(leaf, Goal(0.0, 0.0, 0.0, 0))
    compile_node_kernels()


def _as_arrays(tree: Subtree) -> TreeArrays:
    """Of the types that the kernel was compiled for, and writable even after crossing a network."""
    duals: DualChanges = tree.duals
    ends = duals.starts[np.cumsum(tree.kinds == LEAF)]
    fields = duals.capped, tree.kinds, tree.numbers, tree.bounds, ends, duals.rows, duals.values
    types = bool, np.int32, float, float, np.int64, np.int32, float
    pairs = zip(fields, types, strict=True)
    return TreeArrays(*(np.require(array, kind, ["C", "A", "W"]) for array, kind in pairs))
