"""A matrix whose rows come from the data, perhaps several times, and from a few more."""

import sys
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data.chunked_rows import ChunkedRows
from gsc_cvx.data.factored import ArrayOrFactored, stacked
from gsc_cvx.data.matrix import InMemory, Matrix, Sparse, in_memory, vstack
from gsc_cvx.data.validation import Array


@dataclass(frozen=True, eq=False)
class RowStack:
    """Row i is row `index[i]` of `data` above `extra`, plus `leading[i]` in its first columns."""

    data: Matrix
    extra: Sparse
    index: Array
    leading: ArrayOrFactored

    __array_ufunc__ = None  # so that NumPy leaves `weights @ stack` to this class

    @classmethod
    def of(cls, matrix: Matrix) -> "RowStack":
        """Any matrix as a stack."""
        if isinstance(matrix, RowStack):
            return matrix
        rows, columns = matrix.shape
        return cls(matrix, sp.csr_array((0, columns)), np.arange(rows), np.empty((rows, 0)))

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return len(self.index), self.data.shape[1]

    @property
    def is_chunked(self) -> bool:
        """Whether the data is with Dask's workers."""
        return isinstance(self.data, ChunkedRows)

    def gram(self, weights: Array, others: Array) -> Array:
        """For chunked data, in one pass: Σ weightsᵢ fᵢfᵢᵀ above `others` @ the stack."""
        assert isinstance(self.data, ChunkedRows)
        first, count = self.data.shape[0], self.data.shape[0] + self.extra.shape[0]
        totals = np.array([np.bincount(self.index, each, count) for each in (weights, *others)])
        own = self.data.total(_gram, totals[:, :first])
        return own + _gram(self.extra.toarray(), totals[:, first:])

    def above(self, rows: Matrix) -> "RowStack":
        """The stack with more rows at its end."""
        first, count = self.data.shape[0] + self.extra.shape[0], rows.shape[0]
        return replace(
            self,
            extra=sp.vstack([self.extra, sp.csr_array(rows)], format="csr"),
            index=np.append(self.index, first + np.arange(count)),
            leading=stacked([self.leading, sp.csr_array((count, self.leading.shape[1]))]),
        )

    def __matmul__(self, v: Array) -> Array:
        products = np.concatenate([self.data @ v, self.extra @ v])[self.index]
        width = self.leading.shape[1]
        return products + self.leading @ v[:width] if width else products

    def __rmatmul__(self, weights: Array) -> Array:
        first = self.data.shape[0]
        totals = np.bincount(self.index, weights, first + self.extra.shape[0])
        combination = totals[:first] @ self.data + totals[first:] @ self.extra
        combination[: self.leading.shape[1]] += weights @ self.leading
        return combination

    def __getitem__(self, rows: Any) -> "RowStack":
        index, first = self.index[rows], self.data.shape[0]
        is_extra = index >= first
        if np.count_nonzero(~is_extra) > most_rows(self.data):
            return replace(self, index=index, leading=self.leading[rows])
        parts = self.data[index[~is_extra]], self.extra[index[is_extra] - first]
        places = np.where(is_extra, parts[0].shape[0] + np.cumsum(is_extra), np.cumsum(~is_extra))
        return RowStack(*parts, places - 1, self.leading[rows])


def _gram(rows: Array, totals: Array) -> Array:
    weighted = rows * np.sqrt(totals[0])[:, None]
    return np.vstack([weighted.T @ weighted, totals[1:] @ rows])


def is_sparse(matrix: Matrix) -> bool:
    """Whether a matrix, or the data of a stack, is sparse."""
    return bool(sp.issparse(matrix.data if isinstance(matrix, RowStack) else matrix))


def most_rows(matrix: Matrix) -> int:
    """How many rows of a matrix or a stack may be in memory at once."""
    data = matrix.data if isinstance(matrix, RowStack) else matrix
    return data.most_rows if isinstance(data, ChunkedRows) else sys.maxsize


def squared(matrix: Matrix) -> Matrix:
    """The square of each entry, but only roughly where a stack's `leading` adds to an entry."""
    if isinstance(matrix, RowStack):
        return RowStack(squared(matrix.data), matrix.extra**2, matrix.index, matrix.leading**2)
    return in_memory(matrix) ** 2


def with_row(matrix: Matrix, row: Array) -> Matrix:
    """A matrix or a stack with one more row, written out unless it is chunked."""
    if isinstance(matrix, RowStack) and matrix.is_chunked:
        return matrix.above(row[None])
    return vstack([written_out(matrix), row[None]])


def written_out(matrix: Matrix) -> InMemory:
    """A stack as one matrix of its data's kind; any other matrix as it is."""
    if not isinstance(matrix, RowStack):
        return in_memory(matrix)
    if is_sparse(matrix):
        leading = sp.csr_array(matrix.leading)
        leading.resize(matrix.shape)
        return sp.vstack([matrix.data, matrix.extra], format="csr")[matrix.index] + leading
    data, extra = matrix.data, matrix.extra
    rows = (vstack([data, extra.toarray()]) if extra.shape[0] else data)[matrix.index]
    rows[:, : matrix.leading.shape[1]] += matrix.leading
    return rows
