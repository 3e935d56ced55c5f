"""The compiled search as a solver for the driver: hinges for the users, and any terms."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gsc_cvx.control.executor import Executor
from gsc_cvx.data.validation import Array
from gsc_cvx.jit.aligned import own_copy
from gsc_cvx.jit.background import Family
from gsc_cvx.margin.multipliers import Multipliers
from gsc_cvx.margin.nodes.active_set.arrays import pack_program, packed_bytes
from gsc_cvx.margin.nodes.active_set.changes import DualChanges
from gsc_cvx.margin.nodes.active_set.method import SOLVED
from gsc_cvx.margin.nodes.active_set.node import Node
from gsc_cvx.margin.nodes.active_set.worker import DepthFirstWorker
from gsc_cvx.margin.nodes.base import MarginSolver, Root
from gsc_cvx.margin.program import Solution
from gsc_cvx.margin.regions import CUT, LOWER, UPPER
from gsc_cvx.search.solver import DescentStep

_COLD_FLOPS = 30  # of a solve that starts far from its end, for each row and pair of variables
_FLOPS_PER_CHANGE = 20_000  # a job should do this much for each change that it copies


class ActiveSetSolver(MarginSolver):
    """A dual is the rows and values of α's nonzeros."""

    family = Family.SEARCH
    least_flops = 4e6

    def __init__(self, root: Root, basis: Array | None, executor: Executor) -> None:
        super().__init__(root, basis, executor)
        self.nbytes = 2 * packed_bytes(root.program)
        executor.control.require_memory(self.nbytes)
        self._packed = pack_program(root.program, basis, root.offset, root.margin)
        self.solve_flops = _COLD_FLOPS * root.program.count * self._packed.shape.size**2
        node = Node(self._packed, executor.control.stop_flag)
        executor.map(node.solve, [root.warm_start_value], self.solve_flops)
        self._root, self._root_dual = node.warm_start(), (node.sparse_alpha(), node.value)

    def worker(self, stop_flag: Array) -> DepthFirstWorker:
        assert self.cost.rule is not None
        return DepthFirstWorker(self._packed, self.cost.rule, self.basis, self._root, stop_flag)

    def relaxation(self, stop_flag: Array) -> Solution:
        """The optimum with φ(w) ≤ t, from the root's box and cuts along φ's tangent planes."""
        node, cost, t = (
            self.worker(stop_flag).node(self._root, -1, 1),
            self.cost,
            self._packed.shape.t,
        )
        node.solve()
        while cost.phi((x := node.x)[: cost.movable])[0] > x[t] * (1 + 1e-9) + 1e-12:
            tangent = cost.tangents(x[None, : cost.movable])[0, CUT]
            node.set_cut(-tangent[:-1], -tangent[-1])
            if node.solve() != SOLVED or np.array_equal(node.x, x):
                break
        return Solution(node.x, node.alpha(), node.value)

    def descent(self, count: int, stop_flag: Array) -> DescentStep:
        worker, cost, t = self.worker(stop_flag), self.cost, self._packed.shape.t
        nodes = [worker.node(self._root, -1, 1) for _ in range(count)]

        def step(which: Array, points: Array) -> tuple[Array, Array, int]:
            began, ends, values = worker.flops, points.copy(), np.full(len(points), np.inf)
            for i, region in enumerate(cost.tangents(points[:, : cost.movable])):
                if region[CUT, :-1].any():
                    node = nodes[which[i]]
                    outcome = node.solve_beyond(region[CUT, :-1], region[CUT, -1])
                else:  # a cut can be moved out of the way, but a box's limits cannot
                    node = worker.node(self._root, region[LOWER, :-1], region[UPPER, :-1])
                    outcome = node.solve()
                if outcome == SOLVED:
                    ends[i], values[i] = cost.real_model(self.inside, node.x, t), node.value
            return ends, values, worker.flops - began

        return step

    def root_dual(self) -> tuple[tuple[Array, Array], float]:
        dual, value = self._root_dual
        return dual, float(np.fmax(value, -np.inf))

    def alpha(self, dual: tuple[Array, Array]) -> Array:
        return np.bincount(*dual, len(self._packed.caps))

    def pack(self, duals: Sequence[tuple[Array, Array]]) -> DualChanges:
        return self._changes(Multipliers.of_sparse(duals, len(self._packed.caps)))

    def divide(self, duals: DualChanges, count: int) -> tuple[DualChanges, DualChanges]:
        return duals.divided(count, self._packed.caps)

    def join(self, parts: Sequence[DualChanges]) -> DualChanges:
        return DualChanges.joined(parts, self._packed.caps)

    def largest_job(self, flops: float) -> int:
        return int(max(2**15, 4 * len(self._packed.caps), flops // _FLOPS_PER_CHANGE))

    def write(self, duals: DualChanges) -> Multipliers:
        values, scales = duals.values, self._packed.row_scales
        # A basis that rounding broke may leave NaN. Zero is feasible, and the checker prices it.
        values[np.isnan(values)] = 0.0
        if (scales != 1).any():
            values = values * scales[duals.rows]
        return Multipliers(duals.starts, duals.rows, values)

    def read(self, multipliers: Multipliers, order: Array) -> DualChanges | None:
        if (np.diff(order) < 0).any():
            return None
        starts = np.append(0, multipliers.starts[order + 1])
        rows, values = multipliers.rows[: starts[-1]], multipliers.values[: starts[-1]]
        return self._changes(Multipliers(starts, rows, values))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._packed = own_copy(self._packed)

    def _changes(self, multipliers: Multipliers) -> DualChanges:
        packed, rows = self._packed, multipliers.rows
        values = multipliers.values / packed.row_scales[rows]
        return DualChanges(np.zeros(len(packed.caps), bool), multipliers.starts, rows, values)
