"""A matrix whose rows come from the data, perhaps several times, and from a few more."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data.chunked_rows import ChunkedRows
from gsc_cvx.data.factored import stacked
from gsc_cvx.data.validation import Array, Matrix


@dataclass(frozen=True, eq=False)
class RowStack:
    """Row i is row `index[i]` of `data` above `extra`, plus `leading[i]` in its first columns."""

    data: Matrix
    extra: Matrix  # sparse
    index: Array
    leading: Matrix  # an array, or `Factored`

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

    def __pow__(self, power: int) -> "RowStack":
        """Entry by entry, but only roughly where `leading` adds to an entry."""
        return RowStack(self.data**power, self.extra**power, self.index, self.leading**power)

    def __getitem__(self, rows: Any) -> "RowStack":
        index, first = self.index[rows], self.data.shape[0]
        is_extra = index >= first
        if self.is_chunked and np.count_nonzero(~is_extra) > self.data.most_rows:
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


def with_row(matrix: Matrix, row: Array) -> Matrix:
    """A matrix or a stack with one more row, written out unless it is chunked."""
    if isinstance(matrix, RowStack) and matrix.is_chunked:
        return matrix.above(row[None])
    parts = [written_out(matrix), row[None]]
    return sp.vstack(parts, format="csr") if is_sparse(matrix) else np.vstack(parts)


def written_out(matrix: Matrix) -> Matrix:
    """A stack as one matrix of its data's kind; any other matrix as it is."""
    if not isinstance(matrix, RowStack):
        return matrix
    if is_sparse(matrix):
        leading = sp.csr_array(matrix.leading)
        leading.resize(matrix.shape)
        return sp.vstack([matrix.data, matrix.extra], format="csr")[matrix.index] + leading
    data, extra = matrix.data, matrix.extra
    rows = (np.vstack([data, extra.toarray()]) if extra.shape[0] else data)[matrix.index]
    rows[:, : matrix.leading.shape[1]] += matrix.leading
    return rows
