"""The relaxations of many boxes at once, by Newton steps that each solve a small QP.

Every iterate gives a valid α, the slope of the losses there, so a box is solved only as far as its
fate needs.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gsc_cvx.control.executor import Executor
from gsc_cvx.data.validation import Array
from gsc_cvx.jit.background import Family
from gsc_cvx.margin.multipliers import Multipliers
from gsc_cvx.margin.nodes.base import MarginSolver, Root
from gsc_cvx.margin.nodes.interior import solve_flops, solve_region
from gsc_cvx.margin.nodes.sqp.objective import SmoothObjective
from gsc_cvx.margin.regions import box_regions, rotated, unrotated
from gsc_cvx.search.nodes import NO_SPLIT, Boxes, DualRows, Found, NodeSolver, Table
from gsc_cvx.search.solver import DescentStep

_STEPS, _FURTHER_STEPS = 12, 30  # for a whole batch, and then for its few slow boxes
_FIRST_DESCENT_STEPS, _DESCENT_STEPS = 5, 2  # a tangent moves on before its problem is solved
# A box is left open once its duality gap is within this many times its distance from the cutoff.
_SLACK, _SLAB_SLACK = 3.0, 0.1
_SOLVED = 1e-9  # a relative duality gap
_RETREAT = 0.6  # of the way back to the best iterate, after a step that did not descend
_PYTHON_FLOPS = 6e5  # the overhead of one step, however many boxes take it


@dataclass
class _Iterates(Table):
    """Where the solves of some regions stand, in the solver's basis."""

    regions: Array
    bounds: Array  # the best so far,
    duals: Array  # from this point and these multipliers of the terms,
    mu: Array
    latest: Array  # the iterate of least value, or where to start
    multipliers: Array  # of the last QP's rows
    values: Array  # at `latest`; infinite until that is known to lie in the region

    @property
    def upper(self) -> Array:
        """`values`, but for regions with no feasible point, where the bound rises above them."""
        return np.maximum(self.values, self.bounds)

    @np.errstate(invalid="ignore")
    def is_clear(self, cutoff: float, slack: float) -> Array:
        """Whether each region is closed, solved, or below `cutoff` by its gap over `slack`."""
        allowed = np.fmax(_SOLVED * self.values, slack * (cutoff - self.values))
        is_near = (self.values < math.inf) & (self.values - self.bounds <= allowed)
        return (self.bounds >= cutoff) | is_near


class SqpSolver(MarginSolver, NodeSolver):
    """A dual is a point in the solver's basis, followed by the terms' α."""

    family = Family.SMOOTH

    def __init__(self, root: Root, basis: Array | None, executor: Executor) -> None:
        super().__init__(root, basis, executor)
        program = self._program = root.program
        self.nbytes = 8 * program.count * program.size * min(3 + program.size, 16)
        executor.control.require_memory(self.nbytes)
        self._objective = SmoothObjective(program, basis)
        self._root_dual = np.append(
            rotated(self.inside, basis), root.relaxed.alpha[program.users :]
        )
        self._step_flops = (program.count + 40 * program.size) * (program.size**2 // 8 + 60)
        self.batch = max(8, min(2**17 // program.count, 2**17 // program.size**2))
        self.solve_flops = _STEPS * self._step_flops

    def solve(self, boxes: Boxes, cutoff: float, should_stop: Callable[[], bool]) -> Found:
        regions, is_empty = self.cost.regions(boxes.lower, boxes.upper)
        boxes.bounds[is_empty] = np.inf
        now = self._iterates(boxes, regions)
        flops = self._iterate(now, cutoff, _STEPS, _SLACK)
        flops += self._finish(now, ~now.is_clear(cutoff, _SLACK), cutoff, _SLACK, should_stop)
        distances = self._split(boxes, now)
        is_final = (boxes.axes == NO_SPLIT) & ~now.is_clear(cutoff, 0.0)
        flops += self._finish(now, is_final, cutoff, 0.0, should_stop)
        points = unrotated(now.latest, self.basis)
        return self.nearest(points, now.upper, distances, cutoff, flops, self._program.t)

    def solve_slabs(
        self, boxes: Boxes, cutoff: float, should_stop: Callable[[], bool]
    ) -> tuple[float, Array, Array, float]:
        program, now = self._program, self._iterates(boxes, box_regions(boxes.lower, boxes.upper))
        flops = self._iterate(now, cutoff, _STEPS, _SLAB_SLACK)
        with np.errstate(over="ignore", invalid="ignore"):
            sigma, slopes = self._objective.sensitivity(now.duals, now.regions)
        return flops, sigma, slopes, program.curvature

    def starts_for(self, duals: Array) -> Array:
        """The last iterate, and the multipliers of the terms and of the region's rows."""
        program = self._program
        return np.pad(duals, ((0, 0), (0, 2 * program.movable + 1 + program.norms)))

    def descent(self, count: int, stop_flag: Array) -> DescentStep:
        program, cost = self._program, self.cost
        lower, duals = np.zeros((count, program.movable)), np.tile(self._root_dual, (count, 1))
        boxes, steps = self.boxes(lower, lower, duals), _FIRST_DESCENT_STEPS

        def step(which: Array, points: Array) -> tuple[Array, Array, int]:
            nonlocal steps
            some = boxes[which]
            now = self._iterates(some, cost.tangents(points[:, : program.movable]))
            now.latest[:] = points
            flops = self._iterate(now, np.inf, 0 if stop_flag[0] else steps, 0.0)
            boxes.starts[which], steps = some.starts, _DESCENT_STEPS
            ends = [cost.real_model(self.inside, x, program.t) for x in now.latest]
            return np.array(ends), now.upper, int(flops)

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

    def _iterates(self, boxes: Boxes, regions: Array) -> _Iterates:
        """Views of the boxes' own arrays, so that progress is written to them."""
        latest, multipliers = np.split(boxes.starts, [self._program.size], axis=1)
        values = np.full(len(boxes), np.inf)
        return _Iterates(regions, boxes.bounds, boxes.duals, boxes.mu, latest, multipliers, values)

    def _split(self, boxes: Boxes, now: _Iterates) -> Array:
        """Choose the splits of the open boxes, and return the solutions' distances."""
        program, distances = self._program, np.ones(len(boxes))
        weights, t = now.latest[:, : program.movable], now.latest[:, program.t : program.b]
        rows = np.flatnonzero(np.isfinite(now.latest).all(axis=1) & (now.bounds < np.inf))
        splits = self.cost.splits(
            boxes.lower[rows], boxes.upper[rows], weights[rows], t[rows], False
        )
        boxes.axes[rows], boxes.values[rows], distances[rows] = splits
        return distances

    def _finish(
        self,
        now: _Iterates,
        which: Array,
        cutoff: float,
        slack: float,
        should_stop: Callable[[], bool],
    ) -> float:
        """Go on with some boxes until their fate is clear, and return the flops.

        Newton's method stalls where a loss has no curvature. It then starts again from the optimum
        that the plain node solver finds.
        """
        if not which.any():
            return 0.0
        program, some = self._program, now[which]
        flops = self._iterate(some, cutoff, _FURTHER_STEPS, slack)
        for i in np.flatnonzero(~some.is_clear(cutoff, slack)):
            found = solve_region(program, some.regions[i], self.basis, np.inf, should_stop)
            some.latest[i] = rotated(found.x, self.basis)
            some.multipliers[i, : program.terms] = found.alpha[program.users :]
            flops += solve_flops(program) + self._iterate(some[i : i + 1], cutoff, _STEPS, slack)
        now[which] = some
        return flops

    @np.errstate(over="ignore", invalid="ignore")
    def _iterate(self, now: _Iterates, cutoff: float, steps: int, slack: float) -> float:
        """Take Newton steps until each region's fate is clear, and return the flops."""
        objective, terms = self._objective, self._program.terms
        active, flops = np.flatnonzero(now.bounds < cutoff), 0.0
        x, multipliers = now.latest[active], now.multipliers[active]
        now.values[:] = np.inf
        for step in range(steps + 1 if len(active) else 0):
            flops += _PYTHON_FLOPS + self._step_flops * len(active)
            # The two halves of a box start from the same point, which is evaluated only once.
            is_new = np.append(True, (x[1:] != x[:-1]).any(axis=1))
            losses, aggregates, residuals = objective.evaluate(x[is_new])
            sources = np.cumsum(is_new) - 1
            losses, aggregates = losses[:, sources], aggregates[:, sources]
            regions, alphas = now.regions[active], multipliers[:, :terms]
            bounds, mu = objective.bounds(x, losses, aggregates, alphas, regions)
            better = bounds > now.bounds[active]
            rows = active[better]
            now.bounds[rows], now.mu[rows] = bounds[better], mu[better]
            now.duals[rows] = np.hstack([x[better], alphas[better]])
            now.multipliers[rows] = multipliers[better]
            falls = np.ones(len(x), bool)
            if step:  # the first point is the parent's, and may lie outside the region
                values = objective.values(x, losses)
                falls = values <= now.values[active] * (1 + 1e-13)
                now.latest[active[falls]], now.values[active[falls]] = x[falls], values[falls]
            goes_on = ~now.is_clear(cutoff, slack)[active]
            if step == steps or not goes_on.any():
                break
            back, on = goes_on & ~falls, goes_on & falls
            x[back] += _RETREAT * (now.latest[active[back]] - x[back])
            needed, places = np.unique(sources[on], return_inverse=True)
            hessians = objective.hessians(residuals[needed])[places]
            x[on], multipliers[on] = objective.newton_points(
                x[on], aggregates[:, on], hessians, regions[on], multipliers[on]
            )
            active, x, multipliers = active[goes_on], x[goes_on], multipliers[goes_on]
        return flops
