"""The relaxations of many boxes at once, by sequential quadratic programming.

The users' losses are evaluated for all boxes together, in matrix products. Every iterate gives
a valid α, the slope of the losses there, so a box is solved only as far as its fate needs.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from gsc_cvx.branching.secant import chords
from gsc_cvx.data.blocks import row_slices
from gsc_cvx.margin.program import Program
from gsc_cvx.margin.smooth.dual_qp import Rows, solve_subproblems
from gsc_cvx.problem.losses import LOSSES
from gsc_cvx.problem.validation import Array

LOWER, UPPER, CUT = range(3)
_BLOCK_ENTRIES = 2**15  # of residuals, which stay in the processor's cache
_MOST_PRODUCTS = 2**24  # entries of the rows' outer products that are worth holding
_PROXIMAL = 1e-9  # of the Hessian's largest possible diagonal, as it may have none


@dataclass
class Nodes:
    """Boxes, a row of each array for each, with the iterate that gave each its best bound."""

    regions: Array  # as in `solve_subproblems`
    points: Array
    multipliers: Array
    mu: Array
    bounds: Array
    latest: Array  # the iterate of least value, in the region
    values: Array
    links: Array  # 2·(the parent's split) + (1 above it, 0 below); −1 for the root

    def __len__(self) -> int:
        return len(self.bounds)

    def __getitem__(self, rows: Array | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """All of the boxes."""
        by_field = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, by_field))


class NodeSolver:
    """A program with the movable weights in the basis `rotation`, and its users sorted by class.

    `q` is the order of the norm, or None under a box cost, where a region only fixes signs.
    """

    def __init__(self, program: Program, q: float | None, rotation: Array) -> None:
        self.program, self.q, users = program, q, program.users
        assert program.losses is not None
        self._loss, rows = LOSSES[program.losses[0]], program.dense()
        rows[:, : program.movable] = rows[:, : program.movable] @ rotation
        order = np.argsort(program.signs[:users], kind="stable")
        self._rows, self._caps = rows[order], program.caps[order]
        first = np.sum(program.signs[:users] < 0)
        self._classes = slice(first), slice(first, None)
        self._weighted = self._rows * self._caps[:, None]
        self._diagonal = program.quadratic + _PROXIMAL * (self._weighted * self._rows).sum(axis=0)
        self._diagonal[self._diagonal == 0] = _PROXIMAL
        i, j = self._lower_half = np.tril_indices(program.size)
        fits = users * program.size**2 <= 2 * _MOST_PRODUCTS
        self._products = self._weighted[:, i] * self._rows[:, j] if fits else None
        is_squared, caps = program.losses[users:] > 0, program.caps[users:]
        compliances = np.where(is_squared, 1 / (2 * caps), 0.0)
        limits = np.where(is_squared, np.inf, caps)
        self._terms = Rows(rows[users:].copy(), program.levels[users:].copy(), limits, compliances)

    @property
    def flops(self) -> int:
        """About those of one iteration on one box."""
        return (len(self._rows) + 40 * self.program.size) * (self.program.size**2 // 4 + 100)

    def start(self, regions: Array, points: Array) -> Nodes:
        """Boxes of which nothing is known."""
        count, program = len(points), self.program
        multipliers = np.zeros((count, program.terms + 2 * program.movable + 1 + program.norms))
        mu, bounds, links = np.zeros(count), np.full(count, -np.inf), np.full(count, -1)
        return Nodes(regions, points, multipliers, mu, bounds, points.copy(), -bounds, links)

    def solve(self, nodes: Nodes, cutoff: float, steps: int, slack: float) -> Nodes:
        """Iterate until each box closes, or is below `cutoff` by more than its gap over `slack`."""
        program, active = self.program, np.arange(len(nodes))
        x, multipliers = nodes.latest.copy(), nodes.multipliers.copy()
        nodes.values[:] = np.inf
        for step in range(steps + 1):
            losses, aggregates, residuals = self._evaluate(x)
            bounds, mu = self._bounds(x, losses, aggregates, multipliers, nodes.regions[active])
            better = bounds > nodes.bounds[active]
            rows = active[better]
            nodes.bounds[rows], nodes.mu[rows] = bounds[better], mu[better]
            nodes.points[rows], nodes.multipliers[rows] = x[better], multipliers[better]
            falls = np.ones(len(x), bool)
            if step:  # the first point is the parent's, and may lie outside
                values = self._values(x, losses)
                falls = values <= nodes.values[active] * (1 + 1e-13)
                nodes.latest[active[falls]], nodes.values[active[falls]] = x[falls], values[falls]
            upper, lower = nodes.values[active], nodes.bounds[active]
            goes_on = (lower < cutoff) & ~(upper - lower <= slack * (cutoff - upper))
            if step == steps or not goes_on.any():
                break
            newton, halves = goes_on & falls, goes_on & ~falls
            x[halves] += 0.6 * (nodes.latest[active[halves]] - x[halves])
            hessians = self.hessians(residuals[newton])
            rights = aggregates[:, newton].sum(axis=0) + self._times(hessians, x[newton])
            rights -= program.quadratic * x[newton]
            updated, regions = multipliers[newton], nodes.regions[active[newton]]
            points = solve_subproblems(self._terms, hessians, rights, regions, program.t, updated)
            x[newton], multipliers[newton] = points, updated
            active, x, multipliers = active[goes_on], x[goes_on], multipliers[goes_on]
        return nodes

    def block(self) -> int:
        """How many boxes to solve together."""
        return max(16, min(8 * _BLOCK_ENTRIES // len(self._rows), 2**18 // self.program.size**2))

    def hessians(self, residuals: Array) -> Array:
        """The lower halves of the objective's Hessians, made definite."""
        size, curvatures = self.program.size, self._loss.curvature(residuals)
        hessians = np.zeros((len(residuals), size, size))
        if self._products is not None:
            hessians[:, *self._lower_half] = curvatures @ self._products
        else:
            for hessian, weights in zip(hessians, curvatures, strict=True):
                hessian += np.tril((self._weighted.T * weights) @ self._rows)
        hessians.reshape(-1, size * size)[:, :: size + 1] += self._diagonal
        return hessians

    def _times(self, halves: Array, x: Array) -> Array:
        lower, upper = np.einsum("bij,bj->bi", halves, x), np.einsum("bij,bi->bj", halves, x)
        return lower + upper - np.einsum("bii->bi", halves) * x

    def _evaluate(self, x: Array) -> tuple[Array, Array, Array]:
        """By class and box, ΣCᵢψ(rᵢ) and Σαᵢnᵢ; and the residuals."""
        losses, aggregates = np.empty((2, len(x))), np.empty((2, *x.shape))
        residuals = -x @ self._rows.T
        residuals += self._loss.level
        for boxes in row_slices(len(x), max(1, _BLOCK_ENTRIES // len(self._rows))):
            values, slopes = self._loss.value(residuals[boxes]), self._loss.slope(residuals[boxes])
            for side, rows in enumerate(self._classes):
                losses[side, boxes] = values[:, rows] @ self._caps[rows]
                aggregates[side, boxes] = slopes[:, rows] @ self._weighted[rows]
        return losses, aggregates, residuals

    def _values(self, x: Array, losses: Array) -> Array:
        """The objective at points that meet the constraints."""
        normals, levels, caps, compliances = self._terms
        excess = np.maximum(levels - x @ normals.T, 0)
        squares = np.divide(0.5, compliances, out=np.zeros(len(caps)), where=compliances > 0)
        terms = excess @ np.where(caps < np.inf, caps, 0) + excess**2 @ squares
        return losses.sum(axis=0) + x**2 @ self.program.quadratic / 2 + terms

    def _bounds(
        self, x: Array, losses: Array, aggregates: Array, multipliers: Array, regions: Array
    ) -> tuple[Array, Array]:
        """What the checker will make of these α, and the best μ for each."""
        program, (normals, levels, _, compliances) = self.program, self._terms
        alpha, scales = multipliers[:, : program.terms], np.ones(losses.shape)
        gains = alpha * (levels - compliances * alpha / 2)
        if program.has_intercept:
            labels = normals[:, program.b]
            mass = np.abs(aggregates[:, :, program.b]) + np.maximum([-labels, labels], 0) @ alpha.T
            scales = mass.min(axis=0) / np.maximum(mass, 1e-300)
            factors = np.where(labels, scales[(labels > 0).astype(int)].T, 1)
            alpha, gains = alpha * factors, gains * factors
        # Fenchel's equality gives the dual value with no conjugate.
        value = (scales * (losses + np.einsum("cbj,bj->cb", aggregates, x))).sum(axis=0)
        aggregate = np.einsum("cb,cbj->bj", scales, aggregates) + alpha @ normals
        weights, fixed, norms = np.split(aggregate[:, : program.b], [program.movable, program.t], 1)
        if self.q is None:
            ends = weights * regions[:, LOWER, :-1], weights * regions[:, UPPER, :-1]
            support, mu = np.maximum(*ends), np.zeros(len(x))
        else:
            support, mu = _support(weights, regions, self.q)
        sigma = np.maximum(norms + support.reshape(len(x), -1), 0)
        squares = np.vecdot(sigma, sigma) + np.vecdot(fixed, fixed)
        return value + gains.sum(axis=1) - squares / (2 * program.curvature), mu


def _support(aggregate: Array, regions: Array, q: float) -> tuple[Array, Array]:
    """The most of g·u over each box beyond its secant, a continuous knapsack, and its μ."""
    lower, widths = regions[:, LOWER, :-1], regions[:, UPPER, :-1] - regions[:, LOWER, :-1]
    slopes, heights = chords(lower, regions[:, UPPER, :-1], q)
    shortage = 1 - heights.sum(axis=1) - np.vecdot(slopes * widths, aggregate > 0)
    # As μ passes each of these, one coordinate changes to the end at which its chord is higher.
    changes = (aggregate > 0) != (slopes > 0)
    kinks = np.abs(aggregate) / np.maximum(np.abs(slopes), 1e-100) * changes
    order = np.argsort(kinks, axis=1)
    gained = np.take_along_axis(np.abs(slopes) * widths * changes, order, 1).cumsum(axis=1)
    last = np.minimum((gained < shortage[:, None]).sum(axis=1), aggregate.shape[1] - 1)
    boxes = np.arange(len(lower))
    mu = np.minimum(kinks[boxes, order[boxes, last]] * (shortage > 0), 1e30)
    rises = np.maximum(aggregate + mu[:, None] * slopes, 0)
    at_lower = np.vecdot(aggregate, lower) + mu * (heights.sum(axis=1) - 1)
    return at_lower + np.vecdot(rises, widths), mu
