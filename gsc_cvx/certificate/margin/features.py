"""Products with the features, a block of rows at a time.

The features are taken from a centre, so that an offset in the data costs no digits.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..rounding import Array, absolute, sums_and_magnitudes, total

_BLOCK_ENTRIES = 2**17  # of X at a time, which fit in a processor's cache
_FEWEST_BLOCKS = 12  # so that their copies reuse memory, since fresh pages cost more than the sums
_LEAST_BLOCK_ROWS = 256
_ALL = slice(None)
_HARMLESS_OFFSET = 8.0  # in half-ranges: a smaller one costs too few digits to be worth removing


@dataclass(frozen=True)
class Features:
    """The rows xᵢ − centre, of an array, a sparse array or a `ChunkedMatrix`."""

    X: Any
    centre: Array

    def rows(self, some: Array) -> Any:
        """Some of the rows, in memory."""
        return _centred(self.X[some], self.centre)

    def sums(self, weights: Array) -> Array:
        """For each row of weights, Σ weightᵢ·rowᵢ and its magnitude."""
        return total(np.array(_map_blocks(self.X, partial(_sums, self.centre), weights)))

    def scores(self, coefs: Array) -> Array:
        """rowᵢ·w, with a column for each row w of `coefs`."""
        return np.concatenate(_map_blocks(self.X, partial(_scores, self.centre, coefs)))

    def scores_and_magnitudes(self, coef: Array) -> Array:
        """Each rowᵢ·w, above its magnitude."""
        return np.hstack(_map_blocks(self.X, partial(_scores_and_magnitudes, self.centre, coef)))


def extremes(X: Any, counted: Array | None) -> Array:
    """The least and the greatest entry of each column.

    Given a mask, the first few of its rows may stand for all: any centre gives a true bound.
    """
    if not _is_in_memory(X):
        return X.column_range(counted)
    X = X if counted is None else X[np.flatnonzero(counted)[:_LEAST_BLOCK_ROWS]]
    blocks = np.array(_map_blocks(X, _extremes))
    return np.array([blocks[:, 0].min(axis=0), blocks[:, 1].max(axis=0)])


def centre_of(low: Array, high: Array) -> Array:
    """The middle of each column's range where that is far from zero, and zero elsewhere."""
    middle = (low + high) / 2
    return np.where(np.abs(middle) > _HARMLESS_OFFSET * (high - low) / 2, middle, 0.0)


def _map_blocks(X: Any, function: Callable[..., Any], weights: Array | None = None) -> list[Array]:
    """`function(rows)` for blocks of X's rows in order, or `function(rows, their weights)`.

    Rows whose weights are all 0, as most are under a hinge, may be left out.
    """
    if not _is_in_memory(X):
        given = np.empty((0, X.shape[0])) if weights is None else weights
        chunks = X.map_chunks(partial(_map_chunk, function), given)
        return [block for chunk in chunks for block in chunk]
    if weights is None:
        return [function(_rows_of(X, some)) for some in _blocks(X, X.shape[0])]
    kept = np.flatnonzero(weights.max(axis=0) != 0)
    if 0 < len(kept) < X.shape[0] // 2:
        parts = [kept[some] for some in _blocks(X, len(kept))]
        return [function(_rows_of(X, part), weights.take(part, axis=1)) for part in parts]
    return [function(_rows_of(X, some), weights[:, some]) for some in _blocks(X, X.shape[0])]


def _map_chunk(function: Callable[..., Array], rows: Array, weights: Array) -> list[Array]:
    return _map_blocks(rows, function, weights if len(weights) else None)


def _is_in_memory(X: Any) -> bool:
    return isinstance(X, np.ndarray) or sp.issparse(X)


def _blocks(X: Any, rows: int) -> list[slice]:
    """A sparse matrix is one block, as slicing it would cost more than the cache saves."""
    if sp.issparse(X):
        return [_ALL]
    most = min(_BLOCK_ENTRIES // X.shape[1], X.shape[0] // _FEWEST_BLOCKS)
    height = _LEAST_BLOCK_ROWS * max(1, most // _LEAST_BLOCK_ROWS)
    return [slice(first, first + height) for first in range(0, rows, height)]


def _rows_of(X: Any, some: Array | slice) -> Any:
    if isinstance(some, np.ndarray) and isinstance(X, np.ndarray) and X.flags.c_contiguous:
        return X.take(some, axis=0)  # which is several times quicker than indexing
    return X if some is _ALL else X[some]


def _centred(rows: Any, centre: Array) -> Any:
    """Sparse rows stay sparse, as few of their columns have a centre."""
    if not centre.any():
        return rows
    if not sp.issparse(rows):
        return rows - centre
    return rows - sp.csr_array(np.ones((rows.shape[0], 1))) @ sp.csr_array(centre[None])


def _sums(centre: Array, rows: Any, weights: Array) -> Array:
    return sums_and_magnitudes(weights, _centred(rows, centre))


def _scores(centre: Array, coefs: Array, rows: Any) -> Array:
    return _centred(rows, centre) @ coefs.T


def _scores_and_magnitudes(centre: Array, coef: Array, rows: Any) -> Array:
    rows = _centred(rows, centre)
    return np.array([rows @ coef, absolute(rows) @ np.abs(coef)])


def _extremes(rows: Any) -> Array:
    if sp.issparse(rows):
        has_zero = np.bincount(rows.indices, minlength=rows.shape[1]) < rows.shape[0]
        low, high = np.where(has_zero, 0.0, np.inf), np.where(has_zero, 0.0, -np.inf)
        np.minimum.at(low, rows.indices, rows.data)
        np.maximum.at(high, rows.indices, rows.data)
        return np.array([low, high])
    columns = np.ascontiguousarray(rows.T)  # NumPy reduces long rows several times faster
    return np.array([columns.min(axis=1), columns.max(axis=1)])
