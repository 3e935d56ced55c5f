"""Products with a data matrix less its centre, accurate however far the centre is from zero."""

import copy
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from gsc_cvx.certificate.rounding import exact_dot
from gsc_cvx.data.blocks import row_slices
from gsc_cvx.data.chunked_rows import ChunkedRows
from gsc_cvx.data.matrix import Array, Matrix, is_sparse, shifted
from gsc_cvx.data.ranges import column_range
from gsc_cvx.data.validation import LARGEST_ENTRY, as_matrix

_BLOCK_ENTRIES = 2**16
_NARROW = 128  # BLAS combines rows of up to this many columns twice as fast in blocks
# An offset up to this many times a column's half-range costs too few digits to be worth removing.
_HARMLESS_OFFSET = 8.0


class CentredRows:
    """The rows xᵢ − centre, without a dense copy.

    The centre is the middle of a column's range where that is far from zero, and zero elsewhere.
    A column that holds a zero is never shifted, so sparse data stays sparse.
    """

    def __init__(self, X: Matrix, *, may_shift: bool, counted: Array | None = None) -> None:
        low, high = column_range(X, counted)
        if not np.abs([low, high]).max() <= LARGEST_ENTRY:  # X has changed since it was checked
            as_matrix("X", X)
        middle = (low + high) / 2
        far = np.abs(middle) > _HARMLESS_OFFSET * (high - low) / 2
        self.centre = np.where(far & may_shift, middle, 0.0)
        self.radius = np.maximum(high - self.centre, self.centre - low)  # of the counted rows
        self.X, self.in_blocks = X, bool(self.centre.any())
        if self.in_blocks and is_sparse(X):
            self.X, self.in_blocks = shifted(X, self.centre), False
        elif self.in_blocks and isinstance(X, ChunkedRows):
            self.X, self.in_blocks = X.mapped(partial(np.add, -self.centre)), False

    def of(self, X: Array) -> "CentredRows":
        """The same centring, for the same rows in memory."""
        other = copy.copy(self)
        other.X, other.in_blocks = X, bool(self.centre.any())
        return other

    def times(self, coef: Array) -> Array:
        """(xᵢ − centre)·coef for every row."""
        if not self.in_blocks:
            return self.X @ coef
        return np.concatenate([block @ coef for _, block in self._blocks()])

    def combine(self, weights: Array) -> Array:
        """Σᵢ weights[i] (xᵢ − centre), for one vector of weights or for each row of them."""
        is_narrow = isinstance(self.X, np.ndarray) and self.X.shape[1] <= _NARROW
        if not (self.in_blocks or is_narrow):
            return weights @ self.X
        return np.sum([weights[..., rows] @ block for rows, block in self._blocks()], axis=0)

    def whole(self) -> Any:
        """The centred rows as one matrix, which is a copy if any column is shifted."""
        return shifted(self.X, self.centre) if self.in_blocks else self.X

    def rows(self, some: slice) -> Any:
        """Some of the centred rows."""
        return self.X[some] - self.centre if self.in_blocks else self.X[some]

    def score_at_centre(self, coef: Array, intercept: float) -> float:
        """centre·coef + intercept, rounded once, since its terms may cancel."""
        if not self.centre.any():
            return intercept
        return exact_dot(np.append(self.centre, 1.0), np.append(coef, intercept))

    def intercept_for(self, coef: Array, score: float) -> float:
        """The intercept that gives the centre this score."""
        return float(-self.score_at_centre(coef, -score) + 0.0)

    def _blocks(self) -> Iterator[tuple[slice, Array]]:
        height = max(16, _BLOCK_ENTRIES // self.X.shape[1])
        return ((rows, self.rows(rows)) for rows in row_slices(self.X.shape[0], height))
