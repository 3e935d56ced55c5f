"""The plain node solver, which hands each region to the convex solvers and needs no compiler.

It takes any loss and any cost. The others are its quick twins for the cases that they know.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from gsc_cvx.control.executor import Executor
from gsc_cvx.data.validation import Array, dense
from gsc_cvx.margin.multipliers import Multipliers
from gsc_cvx.margin.nodes.base import MarginSolver, Root
from gsc_cvx.margin.program import Program, ShouldStop, Solution
from gsc_cvx.margin.regions import CUT, LOWER, UPPER, region_rows, rotated, support, whole_regions
from gsc_cvx.margin.relaxation.interior_point import accuracy_for, solve_interior
from gsc_cvx.margin.relaxation.solvers import relax
from gsc_cvx.margin.row_stack import written_out
from gsc_cvx.search.nodes import Boxes, DualRows, Found, NodeSolver
from gsc_cvx.search.solver import DescentStep

_MANY_ROWS = 4000  # from here on, a working set saves more than stopping at the cutoff
_NEARLY_ZERO = -1e-5  # a hard program's value
_ITERATIONS, _PYTHON_FLOPS = 15, 6e5  # of a typical solve, and the overhead of each
_WIDE_PASSES = 2000  # over the data, in a typical solve that forms no matrix


class InteriorSolver(MarginSolver, NodeSolver):
    """A dual is α in full."""

    least_flops = 2e7

    def __init__(self, root: Root, basis: Array | None, executor: Executor | None) -> None:
        super().__init__(root, basis, executor)
        self._program, self._relaxed, self.tightens = root.program, root.relaxed, False
        self.solve_flops = solve_flops(root.program)

    def starts_for(self, duals: Array) -> Array:
        """Room for each box's relaxed point, which a solver that wraps this one reads."""
        return np.zeros((len(duals), self._program.size))

    def solve(self, boxes: Boxes, cutoff: float, should_stop: Callable[[], bool]) -> Found:
        program, cost = self._program, self.cost
        regions, is_empty = cost.regions(boxes.lower, boxes.upper)
        points, values = np.tile(self.inside, (len(boxes), 1)), np.full(len(boxes), np.inf)
        boxes.bounds[is_empty] = np.inf
        for i in np.flatnonzero(~is_empty):
            found = solve_region(program, regions[i], self.basis, cutoff, should_stop)
            points[i], values[i] = found.x, found.value
            if found.value > boxes.bounds[i]:
                boxes.bounds[i], boxes.duals[i] = found.value, found.alpha
            boxes.mu[i] = _priced(program, regions[i], self.basis, boxes.duals[i])[1]
        boxes.starts[:] = points
        weights = rotated(points, self.basis)[:, : program.movable]
        splits = cost.splits(
            boxes.lower, boxes.upper, weights, points[:, program.t : program.b], True
        )
        boxes.axes[:], boxes.values[:], distances = splits
        flops = self.solve_flops * np.count_nonzero(~is_empty)
        return self.nearest(points, values, distances, cutoff, flops, program.t)

    def descent(self, count: int, stop_flag: Array) -> DescentStep:
        program, cost = self._program, self.cost

        def step(which: Array, points: Array) -> tuple[Array, Array, int]:
            ends, values = np.empty(points.shape), np.empty(len(points))
            for i, region in enumerate(cost.tangents(points[:, : program.movable])):
                found = solve_region(program, region, None, np.inf, lambda: bool(stop_flag[0]))
                ends[i] = cost.real_model(self.inside, found.x, program.t)
                values[i] = found.value if found.value > -np.inf else np.inf
            return ends, values, int(self.solve_flops * len(points))

        return step

    def root_dual(self) -> tuple[Array, float]:
        program, alpha, value = self._program, self._relaxed.alpha, self._relaxed.value
        if program.is_hard and not self.cost.has_cone:
            value = min(
                value, _priced(program, whole_regions(1, program.movable)[0], None, alpha)[0]
            )
        return alpha, value

    def alpha(self, dual: Array) -> Array:
        return dual

    def write(self, duals: DualRows) -> Multipliers:
        return Multipliers.of_dense(duals.duals)

    def read(self, multipliers: Multipliers, order: Array) -> DualRows | None:
        if multipliers.points.size:
            return None
        return self.pack(multipliers.dense(0, self._program.count)[order])


def solve_flops(program: Program) -> float:
    """About those of `solve_region`."""
    if program.is_very_wide:
        return _WIDE_PASSES * (_PYTHON_FLOPS + program.count * min(program.size, 100))
    return _ITERATIONS * (_PYTHON_FLOPS + program.count * (program.size**2 // 4 + 100))


def solve_region(
    program: Program, region: Array, basis: Array | None, cutoff: float, should_stop: ShouldStop
) -> Solution:
    """The optimum over a region, or a solution whose bound reaches `cutoff`."""
    is_fixed = (region[LOWER, :-1] == region[UPPER, :-1]) & (basis is None)
    is_fixed &= program.mixing is None
    ratios, rest = region[LOWER, :-1] * is_fixed, region.copy()
    own = program.t + np.arange(program.movable) % program.norms
    # An equation wⱼ = ratio·t would leave the program no interior, so wⱼ's column joins that of t.
    merged = _merged(program, is_fixed, ratios) if is_fixed.any() else program
    rest[CUT, -1] -= region[CUT, :-1] @ ratios
    rest[:, :-1][:, is_fixed] = [[-1], [1], [0]]
    boxed = merged.constrained(region_rows(program, rest, basis))
    if program.count > _MANY_ROWS or program.is_very_wide:
        found = relax(boxed, None, should_stop)
    else:
        found = solve_interior(boxed, accuracy_for(program), should_stop, cutoff=cutoff)
    x, alphas = found.x.copy(), [found.alpha]
    x[: program.movable][is_fixed] = (ratios * x[own])[is_fixed]
    if not program.is_hard:
        return Solution(x, found.alpha[: program.count], found.value)
    # Near a margin of zero, the bound needs all of α's digits.
    if found.value > _NEARLY_ZERO and not program.is_very_wide:
        from gsc_cvx.margin.relaxation.dual_polish import sharper_duals

        alphas += sharper_duals(boxed, found.x, found.alpha, 0.0)
    alphas = [alpha[: program.count] for alpha in alphas]
    values = [_priced(program, region, basis, alpha)[0] for alpha in alphas]
    return Solution(x, alphas[np.argmax(values)], max(values))


def _merged(program: Program, is_fixed: Array, ratios: Array) -> Program:
    features, tail, fixed = (
        written_out(program.features),
        dense(program.tail).copy(),
        np.flatnonzero(is_fixed),
    )
    columns = (dense(features[:, fixed]) * ratios[fixed]).T * program.signs
    np.add.at(tail, fixed % program.norms, columns)
    features = features * np.append(~is_fixed, np.ones(program.t - program.movable))
    features = sp.csr_array(features) if program.is_sparse else features
    return replace(program, features=features, tail=tail)


def _priced(
    program: Program, region: Array, basis: Array | None, alpha: Array
) -> tuple[float, float]:
    """A hard program's bound over a region from an α, and for any program the best μ."""
    if program.is_hard:
        alpha = alpha / (alpha[: program.users].sum() or np.nan)
    aggregate = rotated(program.combine(alpha), basis)[None]
    sigma, mu = support(
        region[None], aggregate[:, : program.movable], aggregate[:, program.t : program.b]
    )
    parts = sigma.clip(0), aggregate[:, program.movable : program.t], aggregate[:, program.b : -1]
    value = -sum(float(np.sum(part**2)) for part in parts) / 2
    return float(np.nan_to_num(value, nan=-np.inf)), float(np.nan_to_num(mu[0]))
