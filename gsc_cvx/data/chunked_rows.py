"""A Dask array or data frame as a matrix whose rows stay with the workers.

Vectors with an entry for each row are held by the caller, so every pass must find the same rows in
the same order. A shuffled chunk is therefore sorted, and every chunk is held to its first checksum.
"""

import math
import sys
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from gsc_cvx.data.blocks import row_slices
from gsc_cvx.data.partitions import aligned_chunks, is_chunked, is_shuffled, unpacked
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.names import require_same_rows
from gsc_cvx.problem.validation import Array

_SMALL_ENTRIES = 2**20  # an X of up to this size is better off in memory
_WHOLE_ENTRIES = 2**28  # and one of up to this size is fetched for work that needs it there
_FETCHED_ENTRIES = 2**24  # at a time, unless a Hessian's sample needs more
_FETCHED_PER_COLUMN = 50
_MOST_COLUMNS = 1500
_FAN_IN = 8


class _Chunks:
    """For each chunk, its lazy parts of X and of each vector."""

    def __init__(self, X: Any, vectors: dict[str, Any]) -> None:
        self._given = X.copy(), {name: vector.copy() for name, vector in vectors.items()}
        self.parts, self.may_part = aligned_chunks("X", X, vectors)
        self.is_shuffled = is_shuffled(X)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Chunks, self._given


@dataclass(frozen=True, eq=False, repr=False)
class ChunkedRows:
    """Each product, and each choice of rows, is one pass over the chunks that it needs."""

    chunks: _Chunks
    checksums: Sequence[int]
    edges: Array  # the first row of each chunk, and then the number of rows
    extremes: Array  # the least and the greatest entry of each column, before `steps`
    steps: tuple[Callable[[Array], Array], ...] = ()

    __array_ufunc__ = None  # so that NumPy leaves `weights @ X` to this class

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return int(self.edges[-1]), self.extremes.shape[1]

    @property
    def most_rows(self) -> int:
        """How many rows may be fetched at once."""
        return max(_FETCHED_ENTRIES // self.shape[1], _FETCHED_PER_COLUMN * (self.shape[1] + 3))

    @property
    def fits_memory(self) -> bool:
        """Whether all rows may be fetched."""
        return math.prod(self.shape) <= max(_WHOLE_ENTRIES, _SMALL_ENTRIES)

    def fetched(self, purpose: str) -> Array:
        """All rows in memory. They come a few chunks at a time, as no worker can hold them."""
        if not self.fits_memory:
            raise InvalidInput(
                f"{purpose} needs X in memory, but X is a large Dask collection; make the problem "
                "from X.compute(), or from a sample of its rows"
            )
        whole = np.empty(self.shape)
        for rows in row_slices(self.shape[0], self.most_rows):
            whole[rows] = self[rows]
        return whole

    def copy(self) -> "ChunkedRows":
        """Itself, as it cannot change."""
        return self

    def mapped(self, step: Callable[[Array], Array]) -> "ChunkedRows":
        """The matrix after a function that maps each row to one of the same length."""
        return replace(self, steps=(*self.steps, step))

    def column_range(self, counted: Array | None) -> Array:
        """`extremes`, over the rows of a mask."""
        if counted is None or counted.all():
            return self.extremes
        return _extremes(np.vstack(self._on_rows(_extremes, np.flatnonzero(counted))))

    def total(self, function: Callable[[Array, Array], Array], weights: Array) -> Array:
        """The sum over the chunks of `function(rows, their part of weights' last axis)`."""
        import dask

        shares = np.split(weights, self.edges[1:-1], axis=-1)
        parts = [self._task(k, function, share) for k, share in enumerate(shares)]
        add = dask.delayed(lambda *terms: sum(terms))
        while len(parts) > _FAN_IN:
            parts = [add(*parts[some]) for some in row_slices(len(parts), _FAN_IN)]
        return np.sum(_compute(parts), axis=0)

    def __matmul__(self, v: Array) -> Array:
        tasks = [self._task(k, np.matmul, v) for k in range(len(self.checksums))]
        return np.concatenate(_compute(tasks))

    def __rmatmul__(self, weights: Array) -> Array:
        return self.total(lambda rows, share: share @ rows, weights)

    def __getitem__(self, key: Any) -> Array:
        """Some rows or some columns, in memory."""
        rows, columns = key if isinstance(key, tuple) else (key, slice(None))
        rows, places = np.unique(np.arange(self.shape[0])[rows], return_inverse=True)
        width = len(np.arange(self.shape[1])[columns])
        if width > 1 and len(rows) * width > self.most_rows * self.shape[1]:
            return self.fetched("this")[:, columns][rows[places]]
        blocks = self._on_rows(lambda block: block[:, columns], rows)
        return np.vstack([np.empty((0, width)), *blocks])[places]

    def __array__(self, *_: Any, **__: Any) -> Array:
        return self.fetched("this")

    def __repr__(self) -> str:
        return f"<{self.shape[0]} rows and {self.shape[1]} columns in Dask chunks>"

    def _on_rows(self, function: Callable[[Array], Array], rows: Array) -> Sequence[Array]:
        """`function` of each chunk's share of some sorted rows, if it has any."""
        shares = enumerate(np.split(rows, np.searchsorted(rows, self.edges[1:-1])))
        places = {k: own - self.edges[k] for k, own in shares if len(own)}
        return _compute([self._task(k, lambda X, own: function(X[own]), places[k]) for k in places])

    def _task(self, k: int, function: Callable[[Array, Array], Array], argument: Array) -> Any:
        import dask

        read = partial(_read_again, k, self.chunks.is_shuffled, self.checksums[k], self.steps)
        return dask.delayed(read, pure=False)(self.chunks.parts[k][0], function, argument)


def read_rows(X: Any, **vectors: Any) -> tuple[check.NamedMatrix, list[Any]]:
    """Check a Dask X in one pass, which also brings those of `vectors` that are lazy to memory."""
    import dask

    lazy = {name: each for name, each in vectors.items() if is_chunked(each) and np.ndim(each)}
    chunks = _Chunks(X, lazy)
    for name, each in vectors.items():
        if chunks.is_shuffled and name not in lazy and np.ndim(each):
            raise InvalidInput(
                f"the rows of {name} cannot be matched to those of X, as a Dask shuffle, merge or "
                "sort leaves rows in no fixed order. Take both from one Dask data frame"
            )
    read = dask.delayed(partial(_read_first, chunks.is_shuffled, tuple(lazy)), pure=False)

    def first_pass() -> list[Any]:
        tasks = [read(k, *chunk) for k, chunk in enumerate(chunks.parts)]
        return list(zip(*_compute(tasks), strict=True))

    heights, checksums, extremes, *columns = first_pass()
    if chunks.may_part:  # then a task that was run twice may have given X and y different orders
        for name, first, second in zip(lazy, columns, first_pass()[3:], strict=True):
            if not all(map(np.array_equal, map(_sortable, first), map(_sortable, second))):
                raise InvalidInput(f"{name} lines up with X in another way each time it is read")
    if not sum(heights):
        raise InvalidInput("X has no rows")
    rows = ChunkedRows(chunks, checksums, np.cumsum([0, *heights]), _extremes(np.vstack(extremes)))
    vectors |= {name: np.concatenate(parts) for name, parts in zip(lazy, columns, strict=True)}
    must_fetch = math.prod(rows.shape) <= _SMALL_ENTRIES or rows.shape[1] > _MOST_COLUMNS
    purpose = f"a classifier of more than {_MOST_COLUMNS:,} columns"
    named = check.NamedMatrix(rows.fetched(purpose) if must_fetch else rows, check.column_names(X))
    return named, list(vectors.values())


def _compute(tasks: Sequence[Any]) -> Sequence[Any]:
    import dask

    # Vectors travel in the graph, since scattered data would be lost with its worker.
    # Setting the key before `distributed` is imported would later delete that package's defaults.
    key = "distributed.admin.large-graph-warning-threshold"
    with dask.config.set({key: 2**62} if "distributed" in sys.modules else {}):
        return dask.compute(*tasks)


def _read_first(must_sort: bool, names: Sequence[str], k: int, *chunk: Any) -> Any:
    """A chunk's height, checksum and extremes, and its part of each vector."""
    X, *vectors = unpacked(chunk)
    try:
        require_same_rows(X=X, **dict(zip(names, vectors, strict=True)))
        block = np.ascontiguousarray(check.as_matrix("X", X) if X.shape[0] else X, float)
        for name, vector in zip(names, vectors, strict=True):
            check.require_unmasked(name, vector)
            if len(vector) != len(block):
                raise InvalidInput(f"{name} has {len(vector)} entries but X has {len(block)} rows")
    except InvalidInput as error:
        raise InvalidInput(f"in chunk {k}, {error}") from None
    vectors = [np.asarray(vector).ravel() for vector in vectors]
    if must_sort:  # equal rows go by their vectors, so that a certificate fits any later reading
        order = np.lexsort([*map(_sortable, vectors), _row_bytes(block)])
        block, vectors = block[order], [vector[order] for vector in vectors]
    return len(block), zlib.crc32(block.data), _extremes(block), *vectors


def _read_again(
    k: int, must_sort: bool, checksum: int, steps: Any, part: Any, function: Any, argument: Array
) -> Array:
    block = np.ascontiguousarray(check.as_floats("X", unpacked((part,))[0]))
    block = block[np.argsort(_row_bytes(block))] if must_sort else block
    if zlib.crc32(block.data) != checksum:
        raise InvalidInput(
            f"chunk {k} of X has other rows, or another order, than when the problem was made. If "
            "its files have changed, make a new problem; if it is random, call persist() first"
        )
    for step in steps:
        block = step(block)
    return function(block, argument)


def _row_bytes(block: Array) -> Array:
    return block.view(f"S{8 * block.shape[1]}").ravel()


def _sortable(vector: Array) -> Array:
    return vector.astype(str) if vector.dtype == object else vector


def _extremes(block: Array) -> Array:
    return np.array([block.min(axis=0), block.max(axis=0)]) if len(block) else block
