"""The design of a dense or sparse X in memory. A dense X is never copied whole."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..errors import require
from ..rounding import Array
from .design import ROUNDING, Design, Moments, add_in_pairs, require_doubles, sum_depth

_BLOCK_ROWS = 4096
_SPARSE_BLOCK_ROWS = 2**17  # each sparse product has a fixed cost as well
_CACHED_ENTRIES = 2**19  # a dense block of this size stays in the cache between two products
_SAMPLE = np.arange(1, 102) / 102  # the quantiles of the weights at which rows are sampled


class InMemory(Design):
    """Every sum over the rows is taken a block at a time, and the blocks are added in pairs."""

    def __init__(
        self,
        X: Any,
        extras: Sequence[Array],
        weights: Array | None,
        intercept: bool,
        shift: Array | None = None,
    ) -> None:
        require_doubles(X=X, sample_weight=weights)
        self.X, (self.rows, self.features) = X, X.shape
        self.width = self.features + len(extras) + intercept
        self._given = (X, *extras, np.broadcast_to(1.0, self.rows) if weights is None else weights)
        self.weights = None if weights is None or (weights == 1).all() else weights
        counted = np.ones(1) if self.weights is None else self.weights[self.weights != 0]
        require(len(counted) and counted.min() > 0, "weights must be 0 or more, and not all 0")
        self.weight_range = float(counted.min()), float(counted.max())
        if sp.issparse(X):
            require(X.format == "csr" and X.has_canonical_format, "X must be in canonical CSR form")
            self.entries = X.nnz + self.rows * (self.width - self.features) + self.width
            self.is_tall = self.width <= 256
            self._height = self._gram_height = max(_SPARSE_BLOCK_ROWS, self.width)
        else:
            self.entries = self.rows * self.width
            self.is_tall = self.width <= max(64, min(self.rows // 4, 1024))
            self._height = min(max(16, _CACHED_ENTRIES // self.width), _BLOCK_ROWS)
            self._gram_height = max(_BLOCK_ROWS, 4 * self.width)
        self.depth = sum_depth(self.rows, self._height)
        self.extras = np.array([*extras, np.ones(self.rows)] if intercept else extras, dtype=float)
        if shift is None:
            shift = self._centre() if intercept else np.zeros(self.width)
        self.shift = shift
        self.extras -= shift[self.features :, None]

    def _centre(self) -> Array:
        """Medians of rows sampled by weight: cheap, and exact for a constant column."""
        if self.weights is None:
            sample = (_SAMPLE * self.rows).astype(int)
        else:
            totals = np.cumsum(self.weights / self.weight_range[1])
            sample = totals.searchsorted(_SAMPLE * totals[-1])
        centre = np.zeros(self.features)
        if sp.issparse(self.X):  # only columns without zeros move, so that X stays sparse
            is_full = np.bincount(self.X.indices, minlength=self.features) == self.rows
            centre[is_full] = _medians(self.X[sample][:, is_full].toarray())
        elif isinstance(self.X, np.ndarray):  # a shift copies each block, so it must be worth it
            medians = _medians(rows := self.X[sample])
            if self.is_cheap or (np.abs(medians) > 2 * rows.std(axis=0)).any():
                centre = medians
        return np.concatenate([centre, _medians(self.extras[:-1, sample].T), [0.0]])

    def _parts(self, height: int) -> Iterable[tuple[Any, Any, slice]]:
        """For each block: its rows of the shifted X, their transpose, and which rows they are."""
        return self._sparse_parts if sp.issparse(self.X) else self._dense_parts(height)

    def _dense_parts(self, height: int) -> Iterator[tuple[Any, Any, slice]]:
        centre = self.shift[: self.features]
        for first in range(0, self.rows, height):
            rows = slice(first, first + height)
            block = self.X[rows] - centre if centre.any() else self.X[rows]
            yield block, block.T, rows

    @cached_property
    def _sparse_parts(self) -> list[tuple[Any, Any, slice]]:
        X, parts = self.X, []
        data = X.data - self.shift[X.indices] if self.shift[: self.features].any() else X.data
        for first in range(0, self.rows, self._height):
            rows, starts = slice(first, first + self._height), X.indptr[first:][: self._height + 1]
            own, shape = slice(starts[0], starts[-1]), (len(starts) - 1, self.features)
            block = sp.csr_array((data[own], X.indices[own], starts - starts[0]), shape=shape)
            block.has_canonical_format = True
            # Products with few entries a row are quicker in COO, where one entry is a scalar.
            if block.nnz < 8 * block.shape[0] and min(block.shape) > 1:
                block = block.tocoo(copy=False)
            parts.append((block, block.T, rows))
        return parts

    def _weigh(self, values: Any, rows: slice, power: float = 1) -> Any:
        """`values` times a power of the rows' weights, along the last axis."""
        return values if self.weights is None else values * self.weights[rows] ** power

    def normal(self, v: Array) -> tuple[Any, Array]:
        """Also for a matrix, column by column."""

        def of_block(X: Any, transpose: Any, rows: slice) -> Array:
            extras = self.extras[:, rows]
            # `dot` would copy several rows that lie apart, and `matmul` is slow for a single one.
            residual = (np.dot if len(extras) == 1 else np.matmul)(extras.T, v[self.features :])
            if v[: self.features].any():
                residual += X @ v[: self.features]
            weighted = self._weigh(residual.T, rows).T
            value = np.vecdot(residual.T, weighted.T)
            return np.concatenate([transpose @ weighted, extras @ weighted, [value]])

        total = add_in_pairs(of_block(*part) for part in self._parts(self._height))
        return total[-1], total[:-1]

    def form_moments(self) -> Moments:
        def of_block(transpose: Any, rows: slice) -> Array:
            left, extras = (self._weigh(x, rows, 0.5) for x in (transpose, self.extras[:, rows]))
            gram, split = np.empty((self.width, self.width)), self.features
            if sp.issparse(left):
                gram[:split, :split] = (left @ left.T).toarray()
            else:
                np.matmul(left, left.T, out=gram[:split, :split])
            gram[split:] = np.hstack([extras @ left.T, extras @ extras.T])
            gram[:split, split:] = gram[split:, :split].T
            return gram

        gram = add_in_pairs(of_block(*part[1:]) for part in self._parts(self._gram_height))
        error = (sum_depth(self.rows, self._gram_height) + 8) * ROUNDING
        return Moments(gram, np.sqrt(np.diag(gram)), error)

    @cached_property
    def norms(self) -> Array:
        if self.is_tall:
            return self.moments.norms
        squares = np.zeros(self.features)
        for X, transpose, rows in self._parts(self._height):
            if sp.issparse(X):
                entries = X.tocoo(copy=False)
                weights = 1 if self.weights is None else self.weights[rows][entries.row]
                squares += np.bincount(entries.col, weights * entries.data**2, self.features)
            else:
                squares += np.einsum("ji,ij->j", self._weigh(transpose, rows), X)
        return np.sqrt(np.append(squares, self._weigh(self.extras**2, slice(None)).sum(axis=1)))

    def blocks(self) -> Iterator[Array]:
        height = max(_BLOCK_ROWS, self.width)
        for first in range(0, self.rows, height):
            X = self.X[rows := slice(first, first + height)]
            block = np.hstack([X.toarray() if sp.issparse(X) else X, self.extras[:, rows].T])
            block[:, : self.features] -= self.shift[: self.features]
            yield self._weigh(block.T, rows, 0.5).T

    def map_rows(self, function: Callable[..., Any]) -> list[Any]:
        return [function(*self._given)]


def _medians(rows: Array) -> Array:
    return np.partition(rows, len(rows) // 2, axis=0)[len(rows) // 2]
