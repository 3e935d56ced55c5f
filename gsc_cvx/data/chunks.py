"""Passes over the rows of a Dask collection. Dask is imported only when one is given.

The first pass checks each chunk and takes its fingerprint, and every later pass refuses a chunk
whose fingerprint has changed. The classifiers' `ChunkedRows` and the regressions' `ChunkedDesign`
both read their rows in this way.
"""

import hashlib
import secrets
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gsc_cvx.data import validation as check
from gsc_cvx.data.blocks import row_slices
from gsc_cvx.data.lineage import is_shuffled
from gsc_cvx.data.matrix import Array, Matrix
from gsc_cvx.data.partitions import aligned_chunks, unpacked
from gsc_cvx.errors import InvalidInput

FAN_IN = 8  # how many chunks' results one task merges

T = TypeVar("T")


class Fingerprint(NamedTuple):
    """What a later pass must find again."""

    rows: int
    digest: bytes


class Chunks:
    """X, and vectors with an entry for each of its rows, as lazy chunks of rows.

    With `in_order`, the caller keeps the vectors, so later passes read X alone and need its rows in
    one order. The chunks of a shuffle are then sorted. Otherwise the vectors are numbers that stay
    with their rows, and the order within a chunk is free.
    """

    fingerprints: list[Fingerprint]  # after `read`

    def __init__(
        self, X: Any, vectors: Mapping[str, Any], name: str = "X", in_order: bool = True
    ) -> None:
        # An assignment changes a collection in place.
        own = {key: v.copy() if hasattr(v, "copy") else v for key, v in vectors.items()}
        self._given = X.copy(), own, name, in_order
        self._parts, self.may_part = aligned_chunks(name, X, vectors)
        self.is_shuffled = is_shuffled(X)
        must_sort = in_order and self.is_shuffled
        self._reader = _Reader(name, tuple(vectors), in_order, must_sort, secrets.randbits(128))

    def __reduce__(self) -> tuple[Any, ...]:
        return Chunks, self._given, {"_reader": self._reader, "fingerprints": self.fingerprints}

    def read(self, summarise: Callable[..., T], merge: Callable[..., T] | None = None) -> list[T]:
        """The first pass: `summarise(X, *vectors)` of each chunk, or what `merge` makes of those.

        X comes as a `NamedMatrix` of doubles, whose entries `summarise` must check.
        """
        import dask

        first = dask.delayed(partial(self._reader.first, summarise), pure=False)
        tasks = [first(index, *chunk) for index, chunk in enumerate(self._parts)]
        found = compute(tasks if merge is None else merged(tasks, partial(_merge_firsts, merge)))
        self.fingerprints = [each for fingerprints, _ in found for each in fingerprints]
        return [summary for _, summary in found]

    def task(self, index: int, function: Callable[..., Any], *arguments: Any) -> Any:
        """A later pass over one chunk, lazily: `function(X, *its vectors if any, *arguments)`."""
        import dask

        chunk = self._parts[index][:1] if self._reader.in_order else self._parts[index]
        again = partial(self._reader.again, index, self.fingerprints[index], function, arguments)
        return dask.delayed(again, pure=False)(*chunk)


def compute(tasks: Sequence[Any]) -> Sequence[Any]:
    """The results of some lazy tasks, which run together."""
    import dask

    # Vectors travel in the graph, since scattered data would be lost with its worker.
    # Setting the key before `distributed` is imported would later delete that package's defaults.
    key = "distributed.admin.large-graph-warning-threshold"
    with dask.config.set({key: 2**62} if "distributed" in sys.modules else {}):
        return dask.compute(*tasks)


def merged(tasks: Sequence[Any], merge: Callable[..., Any]) -> Sequence[Any]:
    """At most `FAN_IN` tasks, into which the workers merge the results of these."""
    import dask

    lazy = dask.delayed(merge, pure=False)
    while len(tasks) > FAN_IN:
        tasks = [lazy(*tasks[some]) for some in row_slices(len(tasks), FAN_IN)]
    return tasks


def _merge_firsts(merge: Callable[..., T], *found: tuple[list[Fingerprint], T]) -> Any:
    fingerprints, summaries = zip(*found, strict=True)
    return [each for some in fingerprints for each in some], merge(*summaries)


@dataclass(frozen=True)
class _Reader:
    """Reads one chunk, on the worker that holds it."""

    name: str
    vector_names: tuple[str, ...]
    in_order: bool
    must_sort: bool
    seed: int

    def first(self, summarise: Callable[..., T], index: int, *chunk: Any) -> Any:
        try:
            X, vectors = self._arrays(unpacked(chunk))
            summary = summarise(X, *vectors)
        except InvalidInput as error:
            raise InvalidInput(f"in chunk {index}, {error}") from None
        return [self._fingerprint(X.matrix, [] if self.in_order else vectors)], summary

    def again(
        self,
        index: int,
        fingerprint: Fingerprint,
        function: Callable[..., T],
        arguments: tuple[Any, ...],
        *chunk: Any,
    ) -> T:
        parts = unpacked(chunk)
        X, vectors = self._arrays(parts[:1] if self.in_order else parts)
        if self._fingerprint(X.matrix, vectors) != fingerprint:
            change = "other rows, or another order," if self.in_order else "other rows"
            raise InvalidInput(
                f"chunk {index} of {self.name} has {change} than when the problem was made. If "
                "its files have changed, make a new problem; if it is random, call persist() first"
            )
        return function(X.matrix, *vectors, *arguments)

    def _arrays(self, parts: tuple[Any, ...]) -> tuple[check.NamedMatrix, list[Array]]:
        X, named = parts[0], dict(zip(self.vector_names, parts[1:], strict=False))
        check.require_same_rows(**{self.name: X}, **named)
        block = check.as_floats(self.name, X)
        as_vector = _as_given if self.in_order else check.as_row_values
        vectors = [as_vector(key, vector, len(block)) for key, vector in named.items()]
        if self.must_sort:  # equal rows go by their vectors, so a certificate fits any reading
            as_bytes = np.ascontiguousarray(block).view(f"S{8 * block.shape[1]}").ravel()
            order = np.lexsort([*map(sortable, vectors), as_bytes])
            block, vectors = block[order], [vector[order] for vector in vectors]
        return check.NamedMatrix(block, check.column_names(X)), vectors

    def _fingerprint(self, block: Matrix, vectors: Sequence[Array]) -> Fingerprint:
        """SHA-256 of a hash of each row, which is three times as quick as that of the whole.

        A row's hash is the sum of its 32-bit words times random 64-bit keys, modulo 2⁶⁴. However a
        row changes, the chance that it keeps its hash is at most 2⁻³³.
        """
        X = np.asarray(block)
        random, hashes = np.random.default_rng(self.seed), np.zeros(len(X), np.uint64)
        for part in X, *(vector[:, None] for vector in vectors):
            words = np.ascontiguousarray(part).view(np.uint32)
            keys = random.integers(2**64, size=words.shape[1], dtype=np.uint64)
            hashes += np.einsum("ij,j", words, keys)
        if not self.in_order:
            hashes.sort()
        return Fingerprint(len(X), hashlib.sha256(hashes.data).digest())


def _as_given(name: str, vector: Any, rows: int) -> Array:
    """A vector of any type, such as labels."""
    check.require_unmasked(name, vector)
    if len(vector) != rows:
        raise InvalidInput(f"{name} has {len(vector)} entries but X has {rows} rows")
    return np.asarray(vector).ravel()


def sortable(vector: Array) -> Array:
    """A vector whose entries can be compared, though they may be text with some missing."""
    return vector.astype(str) if vector.dtype == object else vector
