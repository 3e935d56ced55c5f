"""One convex program that stands for both the hard and the soft problem."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from gsc_cvx.problem.validation import Array, Matrix

_BLOCK_ENTRIES = 2**16
_BALANCED = 1e-6  # a larger imbalance in α costs more than an estimate can tell


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise ½·curvature·(t² + ‖w_I‖²) + linear·x + Σ capsᵢ max(0, levelsᵢ − nᵢ·x).

    x holds the movable weights, the immutable ones w_I, then t, then any intercept, then for a
    hard margin the margin itself. Row nᵢ is (signsᵢ·featuresᵢ, tail[:, i]), so that the data
    is not copied. The link between t and the movable weights is left to each solver.

    With a `mixing`, featuresᵢ @ mixing stands for featuresᵢ, which keeps sparse rows sparse.
    """

    features: Matrix
    signs: Array
    tail: Array
    caps: Array
    levels: Array
    curvature: float
    linear: Array
    movable: int
    mixing: Array | None = None
    is_hard: bool = False

    @property
    def level(self) -> float:
        """The level of the data's hinges."""
        return float(not self.is_hard)

    @property
    def has_intercept(self) -> bool:
        """Whether x has an entry for b."""
        return self.size - self.is_hard > self.t + 1

    @property
    def count(self) -> int:
        """The number of rows."""
        return len(self.caps)

    @property
    def size(self) -> int:
        """The length of x."""
        return len(self.linear)

    @property
    def t(self) -> int:
        """The position of t in x, which is also the number of features."""
        return int(self.features.shape[1])

    @cached_property
    def quadratic(self) -> Array:
        """The diagonal of the objective's Hessian."""
        diagonal = np.zeros(self.size)
        diagonal[self.movable : self.t + 1] = self.curvature
        return diagonal

    @cached_property
    def _whole(self) -> Array | None:
        """The rows as one matrix if that is small, which saves calls."""
        return self.dense() if self.count * self.size <= _BLOCK_ENTRIES else None

    def times(self, x: Array) -> Array:
        """nᵢ·x for every row."""
        if self._whole is not None:
            return self._whole @ x
        return self.signs * self.scores(x[: self.t]) + x[self.t :] @ self.tail

    def scores(self, weights: Array) -> Array:
        """featuresᵢ·w for every row, and for one w or a matrix of them."""
        return self.features @ (weights if self.mixing is None else self.mixing @ weights)

    def residuals(self, x: Array) -> Array:
        """levelsᵢ − nᵢ·x: positive where a row has a loss."""
        return self.levels - self.times(x)

    def value(self, x: Array, residuals: Array) -> float:
        """The objective at x."""
        hinge = self.caps @ np.maximum(residuals, 0)
        return float((self.quadratic * x / 2 + self.linear) @ x + hinge)

    def bound(self, alpha: Array, aggregate: Array) -> float:
        """The relaxation's dual value at a balanced α, given Σαᵢnᵢ − linear."""
        movable, fixed = aggregate[: self.movable], aggregate[self.movable : self.t]
        sigma = max(aggregate[self.t] + math.sqrt(movable @ movable), 0.0)
        return float(self.levels @ alpha - (sigma**2 + fixed @ fixed) / (2 * self.curvature))

    def likely_bound(self, alpha: Array, aggregate: Array, x: Array) -> float:
        """The same for an α that is nearly balanced, less what that is likely to cost near x."""
        imbalance = np.abs(aggregate[self.t + 1 :])
        if not imbalance.sum() <= _BALANCED * alpha.sum():
            return -math.inf
        return self.bound(alpha, aggregate) - float(imbalance @ (1 + np.abs(x[self.t + 1 :])))

    def combine(self, weights: Array) -> Array:
        """Σ weightsᵢ nᵢ."""
        if self._whole is not None:
            return weights @ self._whole
        aggregate = self._mixed((weights * self.signs) @ self.features)
        return np.concatenate([aggregate, self.tail @ weights])

    def gram(self, weights: Array) -> Array:
        """Σ weightsᵢ nᵢnᵢᵀ, for weights that are not negative."""
        if self._whole is not None:
            block = self._whole * np.sqrt(weights)[:, None]
            return block.T @ block
        total = np.zeros((self.size, self.size))
        height = max(256, _BLOCK_ENTRIES // self.size)
        for first in range(0, self.count, height):
            rows = slice(first, first + height)
            block = self.dense(rows, np.sqrt(weights[rows]))
            total += block.T @ block
        return total

    def dense(
        self,
        rows: Array | slice = slice(None),
        factors: Array | float = 1.0,
        out: Array | None = None,
    ) -> Array:
        """Some rows nᵢ as a matrix, each times its factor."""
        features, signs = self._mixed(self.features[rows]), self.signs[rows] * factors
        features = features.toarray() if sp.issparse(features) else features
        out = np.empty((len(signs), self.size)) if out is None else out
        np.multiply(features, signs[:, None], out=out[:, : self.t])
        out[:, self.t :] = (self.tail[:, rows] * factors).T
        return out

    def factored(self) -> tuple[Matrix, Array]:
        """The rows nᵢ of sparse features, as a sparse matrix times a square one."""
        signed = sp.csr_array(self.features * self.signs[:, None])
        square = np.eye(self.size)
        square[: self.t, : self.t] = self._mixed(square[: self.t, : self.t])
        return sp.hstack([signed, sp.csr_array(self.tail.T)], format="csr"), square

    def subset(self, rows: Array | slice, folded: Array | None = None) -> "Program":
        """The program on some rows, plus one last row for the mean of those marked `folded`.

        The hinge of a mean is at most the mean of the hinges, so this is a relaxation.
        """
        features, signs = self.features[rows], self.signs[rows]
        tail, caps, levels = self.tail[:, rows], self.caps[rows], self.levels[rows]
        if folded is not None and folded.any():
            weights = self.caps * folded
            mass = weights.sum()
            parts = [features, (weights * self.signs)[None] @ self.features / mass]
            features = sp.vstack(parts, format="csr") if sp.issparse(features) else np.vstack(parts)
            tail = np.column_stack([tail, self.tail @ weights / mass])
            signs, caps = np.append(signs, 1.0), np.append(caps, mass)
            levels = np.append(levels, self.levels @ weights / mass)
        return replace(self, features=features, signs=signs, tail=tail, caps=caps, levels=levels)

    def sample(self, count: int) -> "Program":
        """About `count` rows from all over the data, weighted to stand for the whole."""
        # Steps of the golden ratio fall in with no period that the rows may have.
        places = np.arange(count) * (5**0.5 - 1) / 2 % 1
        sample = self.subset(np.sort(places * self.count).astype(np.intp))
        return replace(sample, caps=sample.caps * (self.caps.sum() / sample.caps.sum()))

    def _mixed(self, features: Matrix) -> Matrix:
        return features if self.mixing is None else features @ self.mixing


def smallest_program() -> Program:
    """Two rows, on which kernels run once so that they are compiled before the clock starts."""
    ones = np.ones(2)
    return Program(ones[:, None], ones, ones[None], ones, ones, 1.0, np.zeros(2), 1)
