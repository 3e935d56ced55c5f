"""A design whose X is a Dask array or data frame. Dask is imported only when one is given."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gsc_cvx.data.blocks import row_slices
from gsc_cvx.data.design import LARGEST_GRAM, ROUNDING, Design, Moments, distinct
from gsc_cvx.data.partitions import aligned_chunks, unpacked
from gsc_cvx.data.stored import DenseDesign, as_data
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.names import require_same_rows
from gsc_cvx.problem.validation import Array

_FAN_IN = 8
_SWAPPED = np.dtype(np.uint64).newbyteorder()


@dataclass(frozen=True, eq=False)
class _Summary:
    """Some chunks, reduced. Each chunk picks its own shift, so that one pass is enough."""

    fingerprints: list[tuple[int, int]]  # each chunk's height, and the hash of its rows
    shift: Any = None
    moments: Any = None  # None if no row counts
    weight_range: tuple[float, float] = (1.0, 1.0)
    weight: float = 0.0  # in all


class ChunkedDesign(Design):
    """The constructor checks the data and reduces it to AᵀA, in one pass.

    The data is read again only where AᵀA is too coarse, as for a fit that is all but exact. Each
    chunk must then hold the same rows as before, in any order.
    """

    precision = 1e-6
    is_tall = True
    is_cheap = False

    def __init__(
        self, name: str, X: Any, extras: Mapping[str, Any], weights: Any, intercept: bool
    ) -> None:
        import dask

        vectors = {**extras, "sample_weight": 1.0 if weights is None else weights}
        self._chunks, may_part = aligned_chunks(name, X, vectors)
        self.features = X.shape[1]
        self.width = self.features + len(extras) + intercept
        if not self.has_gram:
            raise InvalidInput(
                f"{name} has {self.features} columns, and Dask input may have "
                f"{LARGEST_GRAM - self.width + self.features}; pass it as a LinearOperator"
            )
        self._reader = _Reader(name, tuple(extras), intercept)
        summarise, merge = dask.delayed(self._reader.summarise), dask.delayed(_merge)
        parts = [summarise(index, *chunk) for index, chunk in enumerate(self._chunks)]
        while len(parts) > 1:
            parts = [merge(*parts[some]) for some in row_slices(len(parts), _FAN_IN)]
        self._summary = summary = parts[0].compute()
        if summary.moments is None:
            raise InvalidInput(f"{name} has no rows of positive weight")
        self._heights = [height for height, _ in summary.fingerprints]
        self.rows, self.depth = sum(self._heights), max(self._heights) + len(self._heights) + 2
        self.shift, self.weight_range = summary.shift, summary.weight_range
        if may_part:
            self.map_rows(lambda *chunk: None)

    def map_rows(self, function: Callable[..., Any]) -> list[Any]:
        import dask

        return [part for part in dask.compute(*self._map_counted(function)) if part is not None]

    def per_row(self, function: Callable[..., Array]) -> Any:
        import dask.array

        pairs = zip(self._map(function), self._heights, strict=True)
        return dask.array.concatenate([dask.array.from_delayed(x, (n,), float) for x, n in pairs])

    def _map(self, function: Callable[..., Any]) -> list[Any]:
        import dask

        apply, chunks = dask.delayed(self._reader.apply), enumerate(self._chunks)
        return [apply(function, k, self._summary.fingerprints[k], *chunk) for k, chunk in chunks]

    def _map_counted(self, function: Callable[..., Any]) -> list[Any]:
        return self._map(lambda *chunk: function(*chunk) if chunk[-1].any() else None)

    def _on_design(self, function: Callable[[DenseDesign], Any]) -> Callable[..., Any]:
        intercept, shift = self._reader.intercept, self.shift  # so that workers are not sent `self`
        return lambda X, *rest: function(DenseDesign(X, rest[:-1], rest[-1], intercept, shift))

    def normal(self, v: Array) -> tuple[float, Array]:
        parts = self.map_rows(self._on_design(lambda chunk: chunk.normal(v)))
        values, gradients = zip(*parts, strict=True)
        return sum(values), np.sum(gradients, axis=0)

    def blocks(self) -> Iterator[Array]:
        for part in self._map_counted(self._on_design(lambda chunk: list(chunk.blocks()))):
            yield from part.compute() or ()

    def distinct_rows(self, columns: Array) -> Array:
        return distinct(self.map_rows(self._on_design(lambda chunk: chunk.distinct_rows(columns))))

    def extra_squares(self, v: Array) -> tuple[float, float, float]:
        gram = self.moments.gram
        square = float(v @ gram @ v)
        if not self._reader.intercept:  # then the sums are not known, and 0 stands for the mean
            return self._summary.weight, square, square
        return self._summary.weight, square, max(square - (gram[-1] @ v) ** 2 / gram[-1, -1], 0.0)

    def _moments(self) -> Moments:
        return self._summary.moments


@dataclass(frozen=True)
class _Reader:
    """Checks one chunk, on the worker that holds it."""

    name: str
    extras: tuple[str, ...]
    intercept: bool

    def summarise(self, index: int, *chunk: Any) -> _Summary:
        """The first pass. The columns' norms show a bad entry, in the rows that have weight."""
        X, *extras, weights = arrays = self._checked(index, chunk, as_data)
        if not weights.all():
            self._checked(index, chunk, check.as_matrix)
        if not weights.any():
            return _Summary([_fingerprint(arrays)])
        with np.errstate(over="ignore", invalid="ignore"):
            design = DenseDesign(X, extras, weights, self.intercept)
            if not design.is_in_range:
                self._checked(index, chunk, check.as_matrix)
        facts = design.shift, design.moments, design.weight_range, float(weights.sum())
        return _Summary([_fingerprint(arrays)], *facts)

    def apply(self, function: Callable[..., Any], index: int, fingerprint: Any, *chunk: Any) -> Any:
        """`function` of the chunk's arrays, on a later pass."""
        arrays = self._checked(index, chunk, check.as_matrix)
        if _fingerprint(arrays) != tuple(fingerprint):
            raise InvalidInput(
                f"chunk {index} of {self.name} has other rows than when the problem was made. If "
                "its files have changed, make a new problem; if it is random, call persist() first"
            )
        return function(*arrays)

    def _checked(self, index: int, chunk: tuple[Any, ...], read: Callable[..., Any]) -> list[Array]:
        X, *vectors = unpacked(chunk)
        try:
            named = list(zip((*self.extras, "sample_weight"), vectors, strict=True))
            require_same_rows(**{self.name: X}, **dict(named))
            X = read(self.name, X) if len(X) else np.empty(X.shape)
            *extras, weights = (check.as_row_values(key, vector, len(X)) for key, vector in named)
            check.require_rows("sample_weight", weights, weights >= 0, "must not be negative")
        except InvalidInput as error:
            raise InvalidInput(f"in chunk {index}, {error}") from None
        return [X, *extras, weights]


def _fingerprint(arrays: Sequence[Array]) -> tuple[int, int]:
    """The number of rows, and a sum of their hashes, which no reordering of the rows changes."""
    X, random = arrays[0], np.random.default_rng(0)
    hashes = np.zeros(len(X), np.uint64)
    for part in X, np.array(arrays[1:]).T:
        odd = random.integers(2**64, size=part.shape[1], dtype=np.uint64) | 1
        # A product carries bits only upwards, so the sign and the exponent are read as the lowest.
        hashes += np.einsum("ij,j", part.view(_SWAPPED), odd)
    hashes ^= hashes >> 32
    return len(X), int(hashes @ hashes)


def _merge(*summaries: _Summary) -> _Summary:
    fingerprints = [each for summary in summaries for each in summary.fingerprints]
    parts = [summary for summary in summaries if summary.moments is not None]
    if not parts:
        return _Summary(fingerprints)
    shift = max(parts, key=lambda part: part.moments.gram[-1, -1]).shift
    moved = [_move(part.moments, part.shift - shift) for part in parts]
    gram = np.sum([part.gram for part in moved], axis=0)
    norms = np.sqrt(np.sum([part.norms**2 for part in moved], axis=0))
    error = max(part.error for part in moved) + _FAN_IN * ROUNDING
    least, most = zip(*(part.weight_range for part in parts), strict=True)
    weights = (min(least), max(most)), sum(part.weight for part in parts)
    return _Summary(fingerprints, shift, Moments(gram, norms, error), *weights)


def _move(moments: Moments, step: Array) -> Moments:
    """The moments once column j has gained step[j] times the last, which is the column of ones."""
    gram = moments.gram + np.outer(step, moments.gram[-1])
    gram += np.outer(gram[:, -1], step)
    norms = moments.norms + np.abs(step) * moments.norms[-1]
    return Moments(gram, norms, moments.error + 8 * ROUNDING)
