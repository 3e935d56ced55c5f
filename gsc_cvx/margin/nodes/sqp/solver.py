"""The compiled Newton steps as a node solver for the driver: any smooth loss, and any terms."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gsc_cvx.control.executor import Executor
from gsc_cvx.data.validation import Array
from gsc_cvx.jit.aligned import own_copy
from gsc_cvx.jit.background import Family
from gsc_cvx.margin.multipliers import Multipliers
from gsc_cvx.margin.nodes.base import MarginSolver, Root
from gsc_cvx.margin.nodes.interior import solve_flops, solve_region
from gsc_cvx.margin.nodes.sqp.arrays import pack_program, qp_rows
from gsc_cvx.margin.nodes.sqp.newton import Solves, iterate, new_solves
from gsc_cvx.margin.regions import box_regions, rotated, unrotated
from gsc_cvx.search.nodes import NO_SPLIT, Boxes, DualRows, Found, NodeSolver
from gsc_cvx.search.solver import DescentStep

_STEPS = 40  # after which Newton's method counts as stalled
_SLAB_STEPS = 12
_FIRST_DESCENT_STEPS, _DESCENT_STEPS = 5, 2  # a tangent moves on before its problem is solved
_SLACK, _SLAB_SLACK = 3.0, 0.1  # see `newton.iterate`
_PYTHON_FLOPS, _PYTHON_FLOPS_PER_BOX = 1e6, 1e4  # what the Python around a batch costs
_BATCH_FLOPS, _LARGEST_BATCH = 2e7, 512  # of one step of each box


class SqpSolver(MarginSolver, NodeSolver):
    """A dual is a point in the solver's basis, followed by the terms' α."""

    family = Family.SMOOTH

    def __init__(self, root: Root, basis: Array | None, executor: Executor) -> None:
        super().__init__(root, basis, executor)
        program = self._program = root.program
        self.nbytes = 8 * 3 * program.count * program.size
        executor.control.require_memory(self.nbytes)
        self._packed = pack_program(program, basis)
        self._root_dual = np.append(
            rotated(self.inside, basis), root.relaxed.alpha[program.users :]
        )
        step_flops = (program.count + 10 * program.size) * (program.size**2 // 8 + 20)
        self.batch = int(np.clip(_BATCH_FLOPS / step_flops, 2, _LARGEST_BATCH))
        self.solve_flops = _PYTHON_FLOPS + _SLAB_STEPS * step_flops

    def solve(self, boxes: Boxes, cutoff: float, should_stop: Callable[[], bool]) -> Found:
        regions, is_empty = self.cost.regions(boxes.lower, boxes.upper)
        boxes.bounds[is_empty] = np.inf
        now, flops = _solves_of(boxes, regions), _PYTHON_FLOPS + _PYTHON_FLOPS_PER_BOX * len(boxes)
        flops += self._settle(now, np.arange(len(boxes)), cutoff, _SLACK, should_stop)
        distances = self._split(boxes)
        is_final = (boxes.axes == NO_SPLIT) & (boxes.bounds < cutoff)
        flops += self._settle(now, np.flatnonzero(is_final), cutoff, 0.0, should_stop)
        points = unrotated(now.starts[:, : self._program.size], self.basis)
        return self.nearest(points, _upper(now), distances, cutoff, flops, self._program.t)

    def solve_slabs(
        self, boxes: Boxes, cutoff: float, should_stop: Callable[[], bool]
    ) -> tuple[float, Array, Array, float]:
        now = _solves_of(boxes, box_regions(boxes.lower, boxes.upper))
        flops = iterate(self._packed, now, np.arange(len(boxes)), cutoff, _SLAB_STEPS, _SLAB_SLACK)
        sigma, slopes = now.tangents[:, -1], now.tangents[:, :-1]
        return flops + _PYTHON_FLOPS, sigma, slopes, self._program.curvature

    def starts_for(self, duals: Array) -> Array:
        """The last iterate, and the multipliers of the terms and of the region's rows."""
        starts = np.zeros((len(duals), self._program.size + qp_rows(self._packed)))
        starts[:, : duals.shape[1]] = duals
        return starts

    def descent(self, count: int, stop_flag: Array) -> DescentStep:
        program, cost = self._program, self.cost
        lower, duals = np.zeros((count, program.movable)), np.tile(self._root_dual, (count, 1))
        boxes, steps = self.boxes(lower, lower, duals), _FIRST_DESCENT_STEPS

        def step(which: Array, points: Array) -> tuple[Array, Array, int]:
            nonlocal steps
            now = _solves_of(boxes[which], cost.tangents(points[:, : program.movable]))
            now.starts[:, : program.size] = points
            allowed = 0 if stop_flag[0] else steps
            flops = iterate(self._packed, now, np.arange(len(which)), np.inf, allowed, 0.0)
            boxes.starts[which], steps = now.starts, _DESCENT_STEPS
            ends = [cost.real_model(self.inside, x[: program.size], program.t) for x in now.starts]
            return np.array(ends), _upper(now), int(flops + _PYTHON_FLOPS)

        return step

    def root_dual(self) -> tuple[Array, float]:
        return self._root_dual, 0.0  # no objective is negative

    def alpha(self, dual: Array) -> Array:
        program = self._program
        alpha = program.slopes(program.residuals(unrotated(dual[: program.size], self.basis)))
        alpha[program.users :] = dual[program.size :]
        return alpha

    def write(self, duals: DualRows) -> Multipliers:
        points, alphas = np.split(duals.duals, [self._program.size], axis=1)
        of_terms = Multipliers.of_dense(alphas, self._program.users)
        return replace(of_terms, points=unrotated(points, self.basis))

    def read(self, multipliers: Multipliers, order: Array) -> DualRows | None:
        if not multipliers.points.size:
            return None
        alphas = multipliers.dense(self._program.users, self._program.count)
        return self.pack(np.hstack([rotated(multipliers.points, self.basis), alphas])[order])

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._packed = own_copy(self._packed)

    def _split(self, boxes: Boxes) -> Array:
        """Choose the splits of the open boxes, and return the solutions' distances."""
        program, distances = self._program, np.ones(len(boxes))
        x = boxes.starts[:, : program.size]
        rows = np.flatnonzero(np.isfinite(x).all(axis=1) & (boxes.bounds < np.inf))
        weights, t = x[rows, : program.movable], x[rows, program.t : program.b]
        splits = self.cost.splits(boxes.lower[rows], boxes.upper[rows], weights, t, False)
        boxes.axes[rows], boxes.values[rows], distances[rows] = splits
        return distances

    def _settle(
        self,
        now: Solves,
        which: Array,
        cutoff: float,
        slack: float,
        should_stop: Callable[[], bool],
    ) -> float:
        """Go on with some boxes until their fate is clear, and return the flops.

        Newton's method stalls where a loss has no curvature. It then starts again from the optimum
        that the plain node solver finds.
        """
        if not len(which):
            return 0.0
        program = self._program
        flops: float = iterate(self._packed, now, which, cutoff, _STEPS, slack)
        for i in which[~now.is_clear[which]]:
            found = solve_region(program, now.regions[i], self.basis, np.inf, should_stop)
            start = np.append(rotated(found.x, self.basis), found.alpha[program.users :])
            now.starts[i, : len(start)] = start
            flops += solve_flops(program)
            flops += iterate(self._packed, now, np.array([i]), cutoff, _STEPS, slack)
        return flops


def _solves_of(boxes: Boxes, regions: Array) -> Solves:
    return new_solves(regions, boxes.bounds, boxes.duals, boxes.mu, boxes.starts)


def _upper(now: Solves) -> Array:
    """The values, but for regions with no feasible point, where the bound rises above them."""
    return np.maximum(now.values, now.bounds)
