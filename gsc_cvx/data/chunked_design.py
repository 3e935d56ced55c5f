"""The design of a regression whose X is a Dask array or data frame."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gsc_cvx.certificate.sphere.design import (
    LARGEST_GRAM,
    ROUNDING,
    Design,
    Moments,
    add_in_pairs,
)
from gsc_cvx.certificate.sphere.memory import InMemory
from gsc_cvx.data import validation as check
from gsc_cvx.data.chunks import FAN_IN, Chunks, compute
from gsc_cvx.data.matrix import Array
from gsc_cvx.data.stored import checked_design
from gsc_cvx.errors import InvalidInput


@dataclass(frozen=True, eq=False)
class _Summary:
    """Some chunks, reduced. Each chunk picks its own shift, so that one pass is enough."""

    shift: Array
    moments: Moments
    weight_range: tuple[float, float]
    weight: float  # in all
    depth: int  # the largest of any chunk's design


class ChunkedDesign(Design):
    """The constructor checks the data and reduces it to AᵀA, in one pass.

    The data is read again only where AᵀA is too coarse, as for a fit that is all but exact. Within
    a chunk, the arithmetic is the checker's own.
    """

    precision = 1e-6
    is_tall = True

    def __init__(
        self, name: str, X: Any, extras: Mapping[str, Any], weights: Any, intercept: bool
    ) -> None:
        vectors = {**extras, "sample_weight": 1.0 if weights is None else weights}
        self._name, self._intercept = name, intercept
        self._chunks = Chunks(X, vectors, name, in_order=False)
        self.features = X.shape[1]
        self.width = self.features + len(extras) + intercept
        if not self.has_gram:
            raise InvalidInput(
                f"{name} has {self.features} columns, and Dask input may have "
                f"{LARGEST_GRAM - self.width + self.features}; pass it as a LinearOperator"
            )
        summary = _merge(*self._chunks.read(partial(_summarise, name, intercept), _merge))
        if summary is None:
            raise InvalidInput(f"{name} has no rows of positive weight")
        self._heights = [each.rows for each in self._chunks.fingerprints]
        self.rows, self._moments = sum(self._heights), summary.moments
        self.entries = self.rows * self.width
        self.depth = summary.depth + math.ceil(math.log2(len(self._heights)))
        self.shift, self.weight_range = summary.shift, summary.weight_range
        self.weight = summary.weight
        if self._chunks.may_part:  # a task that was run twice may have paired other rows
            self.map_rows(lambda *chunk: None)

    @property
    def is_cheap(self) -> bool:
        return False

    def form_moments(self) -> Moments:
        return self._moments

    def normal(self, v: Array) -> tuple[float, Array]:
        parts = self.map_rows(self._on_design(lambda chunk: chunk.normal(v)))
        total = add_in_pairs(np.append(gradient, value) for value, gradient in parts)
        return total[-1], total[:-1]

    def blocks(self) -> Iterator[Array]:
        blocks = partial(_if_counted, self._on_design(lambda chunk: list(chunk.blocks())))
        for task in self._tasks(blocks):
            yield from compute([task])[0] or ()

    def map_rows(self, function: Callable[..., Any]) -> list[Any]:
        parts = compute(self._tasks(partial(_if_counted, function)))
        return [part for part in parts if part is not None]

    def per_row(self, function: Callable[..., Array]) -> Any:
        """`map_rows` for a function that gives a number for each row, as a lazy vector."""
        import dask.array

        if self._chunks.is_shuffled:
            raise InvalidInput(
                f"{self._name} comes out of a Dask shuffle, merge or sort, so its rows have no "
                "fixed order for predictions to follow. Call persist() on the whole data frame, "
                "and make the problem from its columns"
            )
        pairs = zip(self._tasks(function), self._heights, strict=True)
        return dask.array.concatenate([dask.array.from_delayed(x, (n,), float) for x, n in pairs])

    def _tasks(self, function: Callable[..., Any]) -> list[Any]:
        return [self._chunks.task(index, function) for index in range(len(self._heights))]

    def _on_design(self, function: Callable[[InMemory], Any]) -> Callable[..., Any]:
        intercept, shift = self._intercept, self.shift  # so that workers are not sent `self`
        return lambda X, *rest: function(InMemory(X, rest[:-1], rest[-1], intercept, shift))


def _if_counted(function: Callable[..., Any], *chunk: Array) -> Any:
    """`function` of a chunk's arrays, or None if the last of them, its weights, are all 0."""
    return function(*chunk) if chunk[-1].any() else None


def _summarise(
    name: str, intercept: bool, X: check.NamedMatrix, *vectors: Array
) -> _Summary | None:
    *extras, weights = vectors
    check.require_rows("sample_weight", weights, weights >= 0, "must not be negative")
    if not weights.any():
        if len(weights):
            check.as_matrix(name, X)
        return None
    design = checked_design(name, X, extras, weights, intercept)
    total = float(weights.sum())
    return _Summary(design.shift, design.moments, design.weight_range, total, design.depth)


def _merge(*summaries: _Summary | None) -> _Summary | None:
    """Up to `FAN_IN` summaries as one, at the shift of the heaviest."""
    parts = [summary for summary in summaries if summary is not None]
    if len(parts) < 2:
        return parts[0] if parts else None
    shift = max(parts, key=lambda part: part.weight).shift
    moved = [_move(part.moments, part.shift - shift) for part in parts]
    gram = np.sum([part.gram for part in moved], axis=0)
    norms = np.sqrt(np.sum([part.norms**2 for part in moved], axis=0))
    moments = Moments(gram, norms, max(part.error for part in moved) + FAN_IN * ROUNDING)
    least, most = zip(*(part.weight_range for part in parts), strict=True)
    weight, depth = sum(part.weight for part in parts), max(part.depth for part in parts)
    return _Summary(shift, moments, (min(least), max(most)), weight, depth)


def _move(moments: Moments, step: Array) -> Moments:
    """The moments once column j has gained step[j] times the last, which is the column of ones."""
    gram = moments.gram + np.outer(step, moments.gram[-1])
    gram += np.outer(gram[:, -1], step)
    norms = moments.norms + np.abs(step) * moments.norms[-1]
    return Moments(gram, norms, moments.error + 8 * ROUNDING)
