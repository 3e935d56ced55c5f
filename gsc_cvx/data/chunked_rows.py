"""A Dask array or data frame as a `Matrix` whose rows stay with the workers."""

import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from gsc_cvx.data import validation as check
from gsc_cvx.data.blocks import row_slices
from gsc_cvx.data.chunks import Chunks, compute, merged, sortable
from gsc_cvx.data.lineage import is_chunked, require_one_source
from gsc_cvx.data.matrix import Array, Matrix
from gsc_cvx.errors import InvalidInput

_SMALL_ENTRIES = 2**20  # an X of up to this size is better off in memory
_WHOLE_ENTRIES = 2**28  # and one of up to this size is fetched for work that needs it there
_FETCHED_ENTRIES = 2**24  # at a time, unless a Hessian's sample needs more
_FETCHED_PER_COLUMN = 50
_MOST_COLUMNS = 1500

_Chunks = Chunks  # its name in the pickles of e487264


@dataclass(frozen=True, eq=False, repr=False)
class ChunkedRows:
    """Each product, and each choice of rows, is one pass over the chunks that it needs."""

    chunks: Chunks
    edges: Array  # the first row of each chunk, and then the number of rows
    extremes: Array  # the least and the greatest entry of each column, before `steps`
    steps: tuple[Callable[[Array], Matrix], ...] = ()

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

    def mapped(self, step: Callable[[Array], Matrix]) -> "ChunkedRows":
        """The matrix after a function that maps each row to one of the same length."""
        return replace(self, steps=(*self.steps, step))

    def column_range(self, counted: Array | None) -> Array:
        """`extremes`, over the rows of a mask."""
        if counted is None or counted.all():
            return self.extremes
        return _extremes(np.vstack(self._on_rows(_extremes, np.flatnonzero(counted))))

    def map_chunks(self, function: Callable[[Array, Array], Any], weights: Array) -> Sequence[Any]:
        """`function(rows, their part of weights' last axis)` for each chunk, in order."""
        return compute(self._tasks(function, weights))

    def total(self, function: Callable[[Array, Array], Array], weights: Array) -> Array:
        """The sum of `map_chunks`, most of which the workers add up."""
        tasks = merged(self._tasks(function, weights), lambda *terms: sum(terms))
        return np.sum(compute(tasks), axis=0)

    def __matmul__(self, v: Array) -> Array:
        tasks = [self._task(k, np.matmul, v) for k in range(len(self.edges) - 1)]
        return np.concatenate(compute(tasks))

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
        return compute([self._task(k, lambda X, own: function(X[own]), places[k]) for k in places])

    def _tasks(self, function: Callable[[Array, Array], Any], weights: Array) -> list[Any]:
        shares = np.split(weights, self.edges[1:-1], axis=-1)
        return [self._task(k, function, share) for k, share in enumerate(shares)]

    def _task(self, k: int, function: Callable[[Array, Array], Any], argument: Array) -> Any:
        return self.chunks.task(k, partial(_after_steps, self.steps, function), argument)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle of e487264 has a CRC of each chunk, which vouches for new fingerprints."""
        if (checksums := state.pop("checksums", None)) is not None:
            found = state["chunks"].read(lambda X, *_: zlib.crc32(X.matrix.tobytes()))
            if found != list(checksums):
                raise InvalidInput("X has other rows than when the problem was made")
        vars(self).update(state)


def read_rows(X: Any, **vectors: Any) -> tuple[check.NamedMatrix, list[Any]]:
    """Check a Dask X in one pass, which also brings those of `vectors` that are lazy to memory."""
    lazy = {name: each for name, each in vectors.items() if is_chunked(each) and np.ndim(each)}
    chunks = Chunks(X, lazy)
    held = {name: each for name, each in vectors.items() if name not in lazy and np.ndim(each)}
    if held and chunks.is_shuffled:
        raise InvalidInput(
            f"the rows of {next(iter(held))} cannot be matched to those of X, as a Dask shuffle, "
            "merge or sort leaves rows in no fixed order. Take both from one Dask data frame"
        )
    require_one_source(X=X, **held)
    extremes, *columns = zip(*chunks.read(_summarise), strict=True)
    if chunks.may_part:  # then a task that was run twice may have given X and y different orders
        fingerprints, (_, *again) = chunks.fingerprints, zip(*chunks.read(_summarise), strict=True)
        for name, first, second in zip(lazy, columns, again, strict=True):
            if not all(map(np.array_equal, map(sortable, first), map(sortable, second))):
                raise InvalidInput(f"{name} lines up with X in another way each time it is read")
        chunks.fingerprints = fingerprints
    edges = np.cumsum([0, *(each.rows for each in chunks.fingerprints)])
    if not edges[-1]:
        raise InvalidInput("X has no rows")
    rows = ChunkedRows(chunks, edges, _extremes(np.vstack(extremes)))
    vectors |= {name: np.concatenate(parts) for name, parts in zip(lazy, columns, strict=True)}
    must_fetch = math.prod(rows.shape) <= _SMALL_ENTRIES or rows.shape[1] > _MOST_COLUMNS
    purpose = f"a classifier of more than {_MOST_COLUMNS:,} columns"
    named = check.NamedMatrix(rows.fetched(purpose) if must_fetch else rows, check.column_names(X))
    return named, list(vectors.values())


def _summarise(X: check.NamedMatrix, *vectors: Array) -> tuple[Array, ...]:
    block = check.as_matrix("X", X) if X.matrix.shape[0] else X.matrix
    return _extremes(np.asarray(block)), *vectors


def _after_steps(
    steps: Sequence[Callable[[Array], Matrix]],
    function: Callable[[Array, Array], Any],
    block: Array,
    argument: Array,
) -> Any:
    for step in steps:
        block = np.asarray(step(block))
    return function(block, argument)


def _extremes(block: Array) -> Array:
    return np.array([block.min(axis=0), block.max(axis=0)]) if len(block) else block
