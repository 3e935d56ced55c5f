"""Line up the chunks of Dask collections. Dask is imported only when one is given.

Dask's optimiser, given one collection at a time, makes a shuffle for each, and so parts their rows.
"""

import itertools
import math
from collections.abc import Mapping
from typing import Any

from gsc_cvx.data import validation as check
from gsc_cvx.data.lineage import (
    is_chunked,
    is_frame,
    length,
    require_fixed_order,
    require_one_source,
    shuffles,
    steps,
)
from gsc_cvx.errors import InvalidInput


def computed(**tables: Any) -> list[Any]:
    """Each in memory, with any row labels that it has."""
    require_fixed_order(**tables)
    return [table.compute() if is_chunked(table) else table for table in tables.values()]


def aligned_chunks(name: str, X: Any, vectors: Mapping[str, Any]) -> tuple[list[Any], bool]:
    """For each chunk of rows, the lazy arguments from which `unpacked` gets its X and vectors.

    Pass them one by one: for lazy values inside an argument, Dask builds the whole graph anew.
    Also returns whether a task that is run again, as after the loss of a worker, could part them.
    """
    if X.ndim != 2 or not X.shape[1] > 0:
        raise InvalidInput(f"{name} must have two dimensions (rows, columns), not {X.ndim}")
    vectors = {key: _as_lazy_or_number(key, vector) for key, vector in vectors.items()}
    per_row = {key: vector for key, vector in vectors.items() if not isinstance(vector, float)}
    tasks, is_one_frame = steps(X), is_frame(X)
    for key, vector in per_row.items():
        own = steps(vector)
        if shuffles(own) != shuffles(tasks):
            raise InvalidInput(
                f"the rows of {key} cannot be matched to those of {name}, as a Dask shuffle, merge "
                "or sort leaves rows in no fixed order. Take both from one data frame, without "
                "converting them to arrays"
            )
        is_one_frame &= is_frame(vector) and bool(own & tasks)
    require_one_source(**{name: X}, **per_row)
    for key, vector in per_row.items():
        _require_same_partitions(key, vector, name, X)
    if is_one_frame and (joined := _joined(X, *vectors.values())) is not None:
        return [(piece,) for piece in _pieces(joined)], False
    X = X if is_frame(X) or X.numblocks[1] == 1 else X.rechunk({1: -1})
    columns = [_pieces_beside(vector, X) for vector in vectors.values()]
    return list(zip(_pieces(X), *columns, strict=False)), bool(shuffles(tasks))


def unpacked(chunk: tuple[Any, ...]) -> tuple[Any, ...]:
    """A computed chunk's X and vectors. The parts of one frame come as one argument."""
    return chunk[0] if isinstance(chunk[0], tuple) else chunk


def _as_lazy_or_number(name: str, vector: Any) -> Any:
    import dask.array

    vector = vector if is_chunked(vector) else check.as_floats(name, vector)
    if not getattr(vector, "ndim", 0):
        return check.as_number(name, vector.compute() if is_chunked(vector) else vector)
    if vector.shape[1:] not in ((), (1,)):
        raise InvalidInput(f"{name} must have one number per row, not {vector.shape[1:]}")
    return vector if is_chunked(vector) else dask.array.from_array(vector, chunks=-1)


def _require_same_partitions(name: str, vector: Any, matrix_name: str, X: Any) -> None:
    if math.isnan(length(vector) + length(X)):
        counts = {each.npartitions if is_frame(each) else each.numblocks[0] for each in (X, vector)}
        if len(counts) > 1:
            raise InvalidInput(
                f"{name} must have the same partitions as {matrix_name}, as their lengths are "
                "not known; take both from one data frame, or use to_dask_array(lengths=True)"
            )
    elif len(vector) != len(X):
        raise InvalidInput(
            f"{name} has {len(vector)} entries but needs {len(X)}, one per row of {matrix_name}"
        )


def _joined(X: Any, *vectors: Any) -> Any:
    """Parts of one frame, optimised as one so that only their columns are read; None if unsafe."""
    options = {"meta": (None, object), "enforce_metadata": False, "clear_divisions": True}
    joined = X.map_partitions(lambda *parts: parts, *vectors, **options)
    optimised = joined.optimize()
    before, after = (len(shuffles(steps(each))) for each in (joined, optimised))
    return optimised if after <= before else None


def _pieces(values: Any) -> list[Any]:
    # Without optimisation, the tasks that X and y share keep their names, and so run once.
    pieces = values.to_delayed(optimize_graph=False)
    return pieces if is_frame(values) else pieces.ravel().tolist()


def _pieces_beside(vector: Any, X: Any) -> Any:
    if isinstance(vector, float):
        return itertools.repeat(vector)
    is_known = not math.isnan(length(vector) + length(X))
    return _pieces(vector.rechunk({0: X.chunks[0]}) if is_known else vector)
