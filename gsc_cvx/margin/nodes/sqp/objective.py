"""A smooth program's values, dual bounds and Newton steps, at many points in matrix products."""

import numpy as np

from gsc_cvx.data.blocks import row_slices
from gsc_cvx.data.validation import Array
from gsc_cvx.margin.nodes.sqp.dual_qp import Rows, solve_subproblems
from gsc_cvx.margin.program import Program
from gsc_cvx.margin.regions import rotated, support

_BLOCK_ENTRIES = 2**15  # of residuals, which stay in the processor's cache
_MOST_PRODUCTS = 2**24  # entries of the rows' outer products that are worth holding
_PROXIMAL = 1e-9  # of the Hessian's largest possible diagonal, as it may have none


class SmoothObjective:
    """A program with the movable weights in the axes `basis`, and its users sorted by class."""

    def __init__(self, program: Program, basis: Array | None) -> None:
        self._program, self._loss, users = program, program.users_loss, program.users
        rows, order = (
            rotated(program.dense(), basis),
            np.argsort(program.signs[:users], kind="stable"),
        )
        self._rows, self._caps = rows[order], program.caps[order]
        first = np.sum(program.signs[:users] < 0)
        self._classes = slice(first), slice(first, None)
        self._weighted = self._rows * self._caps[:, None]
        self._diagonal = program.quadratic + _PROXIMAL * (self._weighted * self._rows).sum(axis=0)
        self._diagonal[self._diagonal == 0] = _PROXIMAL
        i, j = self._lower_half = np.tril_indices(program.size)
        fits = users * program.size**2 <= 2 * _MOST_PRODUCTS
        self._products = self._weighted[:, i] * self._rows[:, j] if fits else None
        assert program.losses is not None
        is_squared, caps = program.losses[users:] > 0, program.caps[users:]
        compliances = np.where(is_squared, 1 / (2 * caps), 0.0)
        limits = np.where(is_squared, np.inf, caps)
        self._terms = Rows(rows[users:].copy(), program.levels[users:].copy(), limits, compliances)

    def evaluate(self, x: Array) -> tuple[Array, Array, Array]:
        """By class and point, the users' ΣCᵢψ(rᵢ) and Σαᵢnᵢ; and their residuals."""
        losses, aggregates = np.empty((2, len(x))), np.empty((2, *x.shape))
        residuals = -x @ self._rows.T
        residuals += self._loss.level
        for some in row_slices(len(x), max(1, _BLOCK_ENTRIES // len(self._rows))):
            values, slopes = self._loss.value(residuals[some]), self._loss.slope(residuals[some])
            for side, rows in enumerate(self._classes):
                losses[side, some] = values[:, rows] @ self._caps[rows]
                aggregates[side, some] = slopes[:, rows] @ self._weighted[rows]
        return losses, aggregates, residuals

    def values(self, x: Array, losses: Array) -> Array:
        """The objective at points that meet the constraints."""
        normals, levels, caps, compliances = self._terms
        excess = np.maximum(levels - x @ normals.T, 0)
        squares = np.divide(0.5, compliances, out=np.zeros(len(caps)), where=compliances > 0)
        terms = excess @ np.where(caps < np.inf, caps, 0) + excess**2 @ squares
        return losses.sum(axis=0) + x**2 @ self._program.quadratic / 2 + terms

    def bounds(
        self, x: Array, losses: Array, aggregates: Array, alphas: Array, regions: Array
    ) -> tuple[Array, Array]:
        """What the checker will make of these points and the terms' α, and the best μ for each."""
        program = self._program
        value, aggregate = self._balanced(x, losses, aggregates, alphas)
        weights, fixed, norms = np.split(aggregate[:, : program.b], [program.movable, program.t], 1)
        sigma, mu = support(regions, weights, norms)
        sigma = np.maximum(sigma, 0)
        squares = np.vecdot(sigma, sigma) + np.vecdot(fixed, fixed)
        return value - squares / (2 * program.curvature), mu

    def sensitivity(self, duals: Array, regions: Array) -> tuple[Array, Array]:
        """For duals over regions with no cut, their bounds' σ and its slopes in the limits."""
        program = self._program
        x, alphas = np.split(duals, [program.size], axis=1)
        aggregate = self._balanced(x, *self.evaluate(x)[:2], alphas)[1]
        weights, norms = aggregate[:, : program.movable], aggregate[:, program.t : program.b]
        return np.maximum(support(regions, weights, norms)[0][:, 0], 0), weights

    def newton_points(
        self, x: Array, aggregates: Array, hessians: Array, regions: Array, multipliers: Array
    ) -> tuple[Array, Array]:
        """The minimisers over the regions of the quadratic models at x, and their multipliers."""
        lower, upper = np.einsum("bij,bj->bi", hessians, x), np.einsum("bij,bi->bj", hessians, x)
        diagonals = np.einsum("bii->bi", hessians) + self._program.quadratic
        rights = aggregates.sum(axis=0) + lower + upper - diagonals * x
        points = solve_subproblems(
            self._terms, hessians, rights, regions, self._program.t, multipliers
        )
        return points, multipliers

    def __setstate__(self, state: dict[str, object]) -> None:
        """Arrays that have crossed a network may be read-only, which kernels do not take."""
        vars(self).update(state)
        self._terms = Rows(*map(np.array, self._terms))

    def hessians(self, residuals: Array) -> Array:
        """The lower halves of the objective's Hessians, made definite."""
        size, curvatures = self._program.size, self._loss.curvature(residuals)
        hessians = np.zeros((len(residuals), size, size))
        if self._products is not None:
            hessians[:, *self._lower_half] = curvatures @ self._products
        else:
            for hessian, weights in zip(hessians, curvatures, strict=True):
                hessian += np.tril((self._weighted.T * weights) @ self._rows)
        hessians.reshape(-1, size * size)[:, :: size + 1] += self._diagonal
        return hessians

    def _balanced(
        self, x: Array, losses: Array, aggregates: Array, alphas: Array
    ) -> tuple[Array, Array]:
        """The dual value and Σαᵢnᵢ, once the heavier class is scaled down as the checker does."""
        program, (normals, levels, _, compliances) = self._program, self._terms
        scales, gains = np.ones(losses.shape), alphas * (levels - compliances * alphas / 2)
        if program.has_intercept:
            labels = normals[:, program.b]
            mass = np.abs(aggregates[:, :, program.b]) + np.maximum([-labels, labels], 0) @ alphas.T
            scales = mass.min(axis=0) / np.maximum(mass, 1e-300)
            factors = np.where(labels, scales[(labels > 0).astype(int)].T, 1)
            alphas, gains = alphas * factors, gains * factors
        # Fenchel's equality gives the dual value with no conjugate.
        value = (scales * (losses + np.einsum("cbj,bj->cb", aggregates, x))).sum(axis=0)
        aggregate = np.einsum("cb,cbj->bj", scales, aggregates) + alphas @ normals
        return value + gains.sum(axis=1), aggregate
