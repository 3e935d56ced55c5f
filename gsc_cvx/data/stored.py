"""Designs whose X is in memory: a dense array, a sparse matrix or a `LinearOperator`."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data.blocks import row_slices, shifted
from gsc_cvx.data.design import ROUNDING, Design, Moments, distinct
from gsc_cvx.data.operator import CheckedOperator, is_operator
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.validation import Array, Matrix

_GRAM_ROWS = 4096
_CACHED_ENTRIES = 2**19
_SAMPLE_ROWS = 101
# Data whose centre is within this many standard deviations of zero is used as it stands.
_HARMLESS_OFFSET = 2.0


def as_data(name: str, values: Any) -> Matrix:
    """An array, sparse matrix or operator.

    Each call checks the entries as they then stand, so a large array is not read here as well.
    """
    given, values = values, values.matrix if isinstance(values, check.NamedMatrix) else values
    if is_operator(values):
        return CheckedOperator(name, values)
    if not sp.issparse(values) and (array := check.as_floats(name, values)).size > _CACHED_ENTRIES:
        check.as_matrix(name, array[:1] if array.ndim == 2 else array)
        return check.read_only(array)
    return check.as_matrix(name, given)


class StoredDesign(Design):
    """What the three have in common: the extra columns, the weights and the shift."""

    def __init__(
        self,
        X: Matrix,
        extras: Sequence[Array],
        weights: Array | None,
        intercept: bool,
        shift: Array | None = None,
    ) -> None:
        self.X = X
        self.rows, self.features = X.shape
        self.width = self.features + len(extras) + intercept
        self._weights = None if weights is None or (weights == 1).all() else weights
        self._given = (X, *extras, np.broadcast_to(1.0, self.rows) if weights is None else weights)
        positive = np.ones(1) if self._weights is None else self._weights[self._weights > 0]
        self.weight_range = float(positive.min()), float(positive.max())
        self._extras = np.array([*extras, np.ones(self.rows)] if intercept else extras)
        self.shift = self._choose_shift(intercept) if shift is None else shift
        self._extras -= self.shift[self.features :, None]
        self.depth = self.rows
        self.is_tall = False
        self._prepare()

    def map_rows(self, function: Callable[..., Any]) -> list[Any]:
        return [function(*self._given)]

    def per_row(self, function: Callable[..., Array]) -> Array:
        return function(*self._given)

    def extra_squares(self, v: Array) -> tuple[float, float, float]:
        values = np.einsum("i,ij", v[self.features :], self._extras)
        weighted = self._weigh(values)
        total = float(self.rows if self._weights is None else self._weights.sum())
        square = float(np.einsum("i,i", weighted, values))
        return total, square, max(square - weighted.sum() ** 2 / total, 0.0)

    def _prepare(self) -> None:
        """Whatever depends on the kind of X."""

    def _feature_shift(self, sample: Array) -> Array:
        return np.zeros(self.features)

    def _choose_shift(self, intercept: bool) -> Array:
        """Medians of rows sampled by weight: cheap, and exact for a constant column."""
        if not intercept:
            return np.zeros(self.width)
        if self._weights is None:
            count = min(self.rows, _SAMPLE_ROWS)
            sample = np.arange(count) * (self.rows - 1) // max(count - 1, 1)
        else:
            totals = np.cumsum(self._weights / self.weight_range[1])
            sample = totals.searchsorted(np.linspace(0, totals[-1], _SAMPLE_ROWS + 2)[1:-1])
        extras = _medians(self._extras[:-1, sample].T)
        return np.concatenate([self._feature_shift(sample), extras, [0.0]])

    def _live_blocks(self) -> list[Array]:
        live = np.flatnonzero(self._given[-1])
        return np.array_split(live, math.ceil(len(live) / _GRAM_ROWS))

    def _weigh(self, values: Array, rows: slice = slice(None)) -> Array:
        """`values` times the weights, along the last axis."""
        return values if self._weights is None else values * self._weights[rows]

    def _normal(self, X: Matrix, Xt: Matrix, v: Array, rows: slice) -> tuple[float, Array]:
        """The part of `normal` that comes from some rows, given those rows of the shifted X."""
        extras = self._extras[:, rows]
        coef, rest = v[: self.features], v[self.features :]
        residual = np.dot(rest, extras)
        if coef.any():
            residual += X @ coef
        weighted = self._weigh(residual, rows)
        return float(residual @ weighted), np.concatenate([Xt @ weighted, extras @ weighted])

    def _block(self, X: Array, rows: slice) -> Array:
        block = np.hstack([X, self._extras[:, rows].T])
        return block if self._weights is None else block * np.sqrt(self._weights[rows, None])

    def _norms(self, feature_squares: Array) -> Array:
        return np.sqrt(np.concatenate([feature_squares, self._weigh(self._extras**2).sum(axis=1)]))


def _medians(rows: Array) -> Array:
    return np.partition(rows, len(rows) // 2, axis=0)[len(rows) // 2]


def _as_moments(gram: Array, depth: int) -> Moments:
    return Moments(gram, np.sqrt(np.diag(gram)), (depth + 8) * ROUNDING)


class DenseDesign(StoredDesign):
    """X is read in blocks that fit the cache, and never copied whole."""

    def _prepare(self) -> None:
        self._height = min(max(16, _CACHED_ENTRIES // self.width), _GRAM_ROWS)
        self.depth = self._depth(self._height)
        self.is_tall = self.width <= max(64, min(self.rows // 4, 1024))

    @property
    def is_in_range(self) -> bool:
        """Whether the columns' norms rule out a bad entry, which saves a pass to look for one."""
        sizes = self.norms / math.sqrt(self.weight_range[0]) + np.abs(self.shift)
        return bool(sizes.max() <= check.LARGEST_ENTRY)

    def _depth(self, height: int) -> int:
        return min(height, self.rows) + math.ceil(self.rows / height)

    def _feature_shift(self, sample: Array) -> Array:
        rows = self.X[sample]
        centre = _medians(rows)
        return centre * (
            self.is_cheap or (np.abs(centre) > _HARMLESS_OFFSET * rows.std(axis=0)).any()
        )

    def _shifted(self, height: int) -> Iterator[tuple[Array, slice]]:
        centre = self.shift[: self.features]
        return ((shifted(self.X[rows], centre), rows) for rows in row_slices(self.rows, height))

    def normal(self, v: Array) -> tuple[float, Array]:
        value, gradient = 0.0, np.zeros(self.width)
        for X, rows in self._shifted(self._height):
            part = self._normal(X, X.T, v, rows)
            value += part[0]
            gradient += part[1]
        return value, gradient

    def precompute(self, vectors: Array) -> None:
        coefs, rest = np.split(vectors, [self.features], axis=1)
        values, gradients = np.zeros(len(vectors)), np.zeros(vectors.shape)
        for X, rows in self._shifted(self._height):
            extras = self._extras[:, rows]
            residuals = coefs @ X.T + rest @ extras
            weighted = self._weigh(residuals, rows)
            values += np.einsum("ij,ij->i", residuals, weighted)
            gradients += np.hstack([weighted @ X, weighted @ extras.T])
        found = map(self._bracket, vectors, values.tolist(), gradients)
        self._known = dict(zip(map(np.ndarray.tobytes, vectors), found, strict=True))

    def blocks(self) -> Iterator[Array]:
        return itertools.starmap(self._block, self._shifted(max(_GRAM_ROWS, self.width)))

    def distinct_rows(self, columns: Array) -> Array:
        return distinct(self.X[np.ix_(rows, columns)] for rows in self._live_blocks())

    def _column_norms(self) -> Array:
        squares = np.zeros(self.features)
        for X, rows in self._shifted(self._height):
            squares += np.einsum("ji,ij->j", self._weigh(X.T, rows), X)
        return self._norms(squares)

    def _moments(self) -> Moments:
        height = max(_GRAM_ROWS, 4 * self.width)
        gram, split = np.empty((self.width, self.width)), self.features
        for X, rows in self._shifted(height):
            extras = self._extras[:, rows]
            if self._weights is not None:
                roots = np.sqrt(self._weights[rows])
                X, extras = X * roots[:, None], extras * roots
            part = np.empty_like(gram) if rows.start else gram
            np.matmul(X.T, X, out=part[:split, :split])
            part[split:] = np.hstack([extras @ X, extras @ extras.T])
            part[:split, split:] = part[split:, :split].T
            if rows.start:
                gram += part
        return _as_moments(gram, self._depth(height))


class SparseDesign(StoredDesign):
    """Only columns without zeros are shifted, so X stays as sparse as it came."""

    def _prepare(self) -> None:
        self._shifted = X = shifted(self.X, self.shift[: self.features])
        # With so few entries a row, a loop over rows spends its time on mispredicted branches.
        # A COO product of one entry comes back as a scalar.
        is_scattered = X.nnz < 8 * self.rows and min(X.shape) > 1
        self._forward = X.tocoo(copy=False) if is_scattered else X
        self._backward = self._forward.T
        self.is_tall = self.width <= 256

    @property
    def entries(self) -> int:
        return self.X.nnz + self._extras.size + self.width

    def _feature_shift(self, sample: Array) -> Array:
        full = np.flatnonzero(np.bincount(self.X.indices, minlength=self.features) == self.rows)
        shift = np.zeros(self.features)
        shift[full] = _medians(self.X[sample][:, full].toarray())
        return shift

    def normal(self, v: Array) -> tuple[float, Array]:
        return self._normal(self._forward, self._backward, v, slice(None))

    def blocks(self) -> Iterator[Array]:
        for rows in row_slices(self.rows, max(_GRAM_ROWS, self.width)):
            yield self._block(self._shifted[rows].toarray(), rows)

    def distinct_rows(self, columns: Array) -> Array:
        X = self.X[:, columns]
        return distinct(X[rows].toarray() for rows in self._live_blocks())

    def _column_norms(self) -> Array:
        X = self._shifted
        squares = X.data**2
        if self._weights is not None:
            squares *= np.repeat(self._weights, np.diff(X.indptr))
        return self._norms(np.bincount(X.indices, squares, minlength=self.features))

    def _moments(self) -> Moments:
        X, extras = self._shifted, self._weigh(self._extras)
        features = (self._weigh(X.T) @ X).toarray()
        cross, corner = extras @ X, extras @ self._extras.T
        return _as_moments(np.block([[features, cross.T], [cross, corner]]), self.depth)


class OperatorDesign(StoredDesign):
    """X is known by its products alone, which are taken to be as accurate as a matrix's."""

    _PROBES = 8
    _LARGEST_COPY = 2**26  # entries

    @property
    def has_gram(self) -> bool:
        return super().has_gram and self.rows * self.features <= self._LARGEST_COPY

    @property
    def entries(self) -> int:
        return min(super().entries, 64 * (self.rows + self.width))  # a guess

    def normal(self, v: Array) -> tuple[float, Array]:
        return self._normal(self.X, self.X.T, v, slice(None))

    def blocks(self) -> Iterator[Array]:
        yield self._block(self._columns(np.arange(self.features)), slice(None))

    def distinct_rows(self, columns: Array) -> Array:
        X = self._columns(columns)
        return distinct(X[rows] for rows in self._live_blocks())

    def _columns(self, columns: Array) -> Array:
        products = [self.X @ np.eye(1, self.features, column)[0] for column in columns]
        return np.reshape(products, (len(columns), self.rows)).T

    def _column_norms(self) -> Array:
        """Exact for a narrow operator. Otherwise a generous estimate from random products."""
        if self.features <= 256 and self.has_gram:
            return self.moments.norms
        probes = np.random.default_rng(0).standard_normal((self._PROBES, self.rows))
        probes *= np.sqrt(self._weigh(np.ones(self.rows)))
        return self._norms(9 * np.mean([(self.X.T @ probe) ** 2 for probe in probes], axis=0))

    def _moments(self) -> Moments:
        X = self._columns(np.arange(self.features))
        return DenseDesign(X, list(self._extras), self._weights, intercept=False).moments
