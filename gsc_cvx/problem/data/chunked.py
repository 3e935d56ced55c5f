"""A design whose X is a Dask array or data frame. Dask is imported only when one is given."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.data.design import LARGEST_GRAM, ROUNDING, Design, Moments
from gsc_cvx.problem.data.stored import DenseDesign
from gsc_cvx.problem.validation import Array

_FAN_IN = 8


def is_chunked(values: Any) -> bool:
    """Whether `values` is a Dask collection."""
    return hasattr(values, "__dask_graph__")


@dataclass(frozen=True, eq=False)
class _Summary:
    """Some rows, reduced. Each chunk picks its own shift, so that one pass is enough."""

    rows: int
    height: int  # of the tallest chunk
    shift: Array
    moments: Moments


class ChunkedDesign(Design):
    """The constructor checks the data and reduces it to AᵀA, in one pass.

    The data is read again only where AᵀA is too coarse, as for a fit that is all but exact.
    """

    precision = 1e-6
    is_tall = True
    is_cheap = False

    def __init__(
        self,
        name: str,
        X: Any,
        extras: Mapping[str, Any],
        weights: Any = None,
        *,
        intercept: bool = False,
    ) -> None:
        import dask

        X = _as_row_chunks(name, X)
        self.features = X.shape[1]
        self.width = self.features + len(extras) + intercept
        if not self.has_gram:
            raise InvalidInput(
                f"{name} has {self.features} columns, and Dask input may have "
                f"{LARGEST_GRAM - self.width + self.features}; pass it as a LinearOperator"
            )
        vectors = {**extras, "sample_weight": 1.0 if weights is None else weights}
        aligned = [_align(key, vector, X, name) for key, vector in vectors.items()]
        self._chunks = list(zip(_pieces(X), *aligned, strict=False))
        self._reader = _Reader(name, tuple(extras), intercept)
        parts = self._map(self._on_design(_summarise, None))
        while len(parts) > 1:
            groups = range(0, len(parts), _FAN_IN)
            parts = [dask.delayed(_merge)(parts[first : first + _FAN_IN]) for first in groups]
        self._summary = parts[0].compute()
        if self._summary is None:
            raise InvalidInput(f"{name} has no rows of positive weight")
        self.rows, self.shift = self._summary.rows, self._summary.shift
        self.depth = self._summary.height + len(self._chunks) + 2

    def map_chunks(self, function: Callable[..., Any]) -> list[Any]:
        """`function(X, *extras, weights)` of each chunk in which some row counts."""
        import dask

        return [part for part in dask.compute(*self._map(function)) if part is not None]

    def _map(self, function: Callable[..., Any]) -> list[Any]:
        import dask

        read = dask.delayed(self._reader.apply)
        return [read(function, index, *chunk) for index, chunk in enumerate(self._chunks)]

    def _on_design(
        self, function: Callable[[DenseDesign], Any], shift: Array | None
    ) -> Callable[..., Any]:
        intercept = self._reader.intercept  # so that workers are not sent `self`
        return lambda X, *rest: function(DenseDesign(X, rest[:-1], rest[-1], intercept, shift))

    def _gather(self, function: Callable[[DenseDesign], Any]) -> list[Any]:
        return self.map_chunks(self._on_design(function, self.shift))

    def normal(self, v: Array) -> tuple[float, Array]:
        values, gradients = zip(*self._gather(lambda chunk: chunk.normal(v)), strict=True)
        return sum(values), np.sum(gradients, axis=0)

    def blocks(self) -> Iterator[Array]:
        for part in self._map(self._on_design(lambda chunk: list(chunk.blocks()), self.shift)):
            yield from part.compute() or ()

    def distinct_rows(self, columns: Array) -> Array:
        parts = self._gather(lambda chunk: chunk.distinct_rows(columns))
        return np.unique(np.vstack(parts), axis=0)

    def _column_norms(self) -> Array:
        return self.moments.norms

    def _moments(self) -> Moments:
        return self._summary.moments


@dataclass(frozen=True)
class _Reader:
    """Checks one chunk, on the worker that holds it."""

    name: str
    extras: tuple[str, ...]
    intercept: bool

    def apply(self, function: Callable[..., Any], index: int, *chunk: Any) -> Any:
        """`function` of the chunk's arrays, or None if no row of the chunk counts."""
        X, *extras, weights = chunk
        if not len(X):
            return None
        try:
            X = check.as_matrix(self.name, X)
            named = zip(self.extras, extras, strict=True)
            extras = [check.as_row_values(key, vector, len(X)) for key, vector in named]
            weights = check.as_row_values("sample_weight", weights, len(X))
            check.require_rows("sample_weight", weights, weights >= 0, "must not be negative")
        except InvalidInput as error:
            raise InvalidInput(f"in chunk {index}, {error}") from None
        return function(X, *extras, weights) if weights.any() else None


def _summarise(chunk: DenseDesign) -> _Summary:
    return _Summary(chunk.rows, chunk.rows, chunk.shift, chunk.moments)


def _merge(summaries: list[_Summary | None]) -> _Summary | None:
    parts = [summary for summary in summaries if summary is not None]
    if not parts:
        return None
    shift = max(parts, key=lambda part: part.moments.gram[-1, -1]).shift
    moved = [_move(part.moments, part.shift - shift) for part in parts]
    gram = np.sum([part.gram for part in moved], axis=0)
    norms = np.sqrt(np.sum([part.norms**2 for part in moved], axis=0))
    error = max(part.error for part in moved) + _FAN_IN * ROUNDING
    rows, height = sum(part.rows for part in parts), max(part.height for part in parts)
    return _Summary(rows, height, shift, Moments(gram, norms, error))


def _move(moments: Moments, step: Array) -> Moments:
    """The moments once column j has gained step[j] times the last, which is the column of ones."""
    gram = moments.gram + np.outer(step, moments.gram[-1])
    gram += np.outer(gram[:, -1], step)
    norms = moments.norms + np.abs(step) * moments.norms[-1]
    return Moments(gram, norms, moments.error + 8 * ROUNDING)


def as_array(values: Any) -> Any:
    """A Dask data frame or series as a Dask array, and anything else as it is."""
    return values.to_dask_array() if hasattr(values, "to_dask_array") else values


def _as_row_chunks(name: str, X: Any) -> Any:
    X = as_array(X)
    if X.ndim != 2 or not X.shape[1] > 0:
        raise InvalidInput(f"{name} must have two dimensions (rows, columns), not shape {X.shape}")
    return X if X.numblocks[1] == 1 else X.rechunk({1: -1})


def _pieces(array: Any) -> Any:
    # Optimising X and y apart would hide the tasks that they share, and read those twice.
    return array.to_delayed(optimize_graph=False).ravel()


def _align(name: str, vector: Any, X: Any, matrix_name: str) -> Any:
    """The pieces of `vector` that go with the chunks of X."""
    import dask.array

    vector = as_array(vector) if is_chunked(vector) else check.as_floats(name, vector)
    if vector.ndim == 0:
        return itertools.repeat(check.as_number(name, vector))
    vector = dask.array.asarray(vector)
    if vector.shape[1:] not in ((), (1,)):
        raise InvalidInput(f"{name} must have one number per row, not shape {vector.shape}")
    if math.isnan(X.shape[0] + vector.shape[0]):
        if vector.numblocks[0] != X.numblocks[0]:
            raise InvalidInput(
                f"{name} must have the same partitions as {matrix_name}, as their lengths are "
                "not known; take both from one data frame, or use to_dask_array(lengths=True)"
            )
        return _pieces(vector)
    if len(vector) != len(X):
        raise InvalidInput(
            f"{name} has {len(vector)} entries but needs {len(X)}, one per row of {matrix_name}"
        )
    return _pieces(vector.rechunk({0: X.chunks[0]}))
