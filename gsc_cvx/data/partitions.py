"""Line up the rows of Dask collections. Dask is imported only when one is given.

A shuffle, which a merge or a sort also makes, leaves rows in no fixed order. Two collections then
agree row by row only if they come out of one run of it, and Dask's optimiser, given one collection
at a time, makes a shuffle for each.
"""

import itertools
import math
import re
from collections.abc import Mapping
from typing import Any

from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import validation as check

# The names of the tasks with which a data frame's shuffles and joins end.
_SHUFFLE = re.compile(r"([a-z0-9]+shuffle|hashjoinp2p|broadcastjoin)-")


def is_chunked(values: Any) -> bool:
    """Whether `values` is a Dask collection."""
    return hasattr(type(values), "__dask_graph__")


def is_shuffled(values: Any) -> bool:
    """Whether the order of the rows may differ from one computation to the next."""
    return bool(_shuffles(_task_names(values)))


def require_fixed_order(**tables: Any) -> None:
    """Refuse shuffled Dask collections, where each is going to be computed on its own."""
    for name in tables:
        if is_shuffled(tables[name]):
            raise InvalidInput(
                f"{name} comes out of a Dask shuffle, merge or sort, so its rows have no fixed "
                "order. Compute the whole data frame first, and take every argument from that"
            )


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
    tasks, is_one_frame = _task_names(X), _is_frame(X)
    for key, vector in per_row.items():
        own = _task_names(vector)
        if _shuffles(own) != _shuffles(tasks):
            raise InvalidInput(
                f"the rows of {key} cannot be matched to those of {name}, as a Dask shuffle, merge "
                "or sort leaves rows in no fixed order. Take both from one data frame, without "
                "converting them to arrays"
            )
        is_one_frame &= _is_frame(vector) and bool(own & tasks)
        _require_same_partitions(key, vector, name, X)
    if is_one_frame and (joined := _joined(X, *vectors.values())) is not None:
        return [(piece,) for piece in _pieces(joined)], False
    X = X if _is_frame(X) or X.numblocks[1] == 1 else X.rechunk({1: -1})
    columns = [_pieces_beside(vector, X) for vector in vectors.values()]
    return list(zip(_pieces(X), *columns, strict=False)), bool(_shuffles(tasks))


def unpacked(chunk: tuple[Any, ...]) -> tuple[Any, ...]:
    """A computed chunk's X and vectors. The parts of one frame come as one argument."""
    return chunk[0] if isinstance(chunk[0], tuple) else chunk


def _is_frame(values: Any) -> bool:
    return hasattr(values, "to_dask_array")


def _task_names(values: Any) -> set[str]:
    graph = values.__dask_graph__() if is_chunked(values) else ()
    return {str(key[0] if isinstance(key, tuple) else key) for key in graph}


def _shuffles(task_names: set[str]) -> set[str]:
    return set(filter(_SHUFFLE.match, task_names))


def _as_lazy_or_number(name: str, vector: Any) -> Any:
    import dask.array

    vector = vector if is_chunked(vector) else check.as_floats(name, vector)
    if not getattr(vector, "ndim", 0):
        return check.as_number(name, vector.compute() if is_chunked(vector) else vector)
    if vector.shape[1:] not in ((), (1,)):
        raise InvalidInput(f"{name} must have one number per row, not {vector.shape[1:]}")
    return vector if is_chunked(vector) else dask.array.from_array(vector, chunks=-1)


def _length(values: Any) -> float:
    return math.nan if _is_frame(values) else values.shape[0]


def _require_same_partitions(name: str, vector: Any, matrix_name: str, X: Any) -> None:
    if math.isnan(_length(vector) + _length(X)):
        counts = {
            each.npartitions if _is_frame(each) else each.numblocks[0] for each in (X, vector)
        }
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
    before, after = (len(_shuffles(_task_names(each))) for each in (joined, optimised))
    return optimised if after <= before else None


def _pieces(values: Any) -> list[Any]:
    # Without optimisation, the tasks that X and y share keep their names, and so run once.
    pieces = values.to_delayed(optimize_graph=False)
    return pieces if _is_frame(values) else pieces.ravel().tolist()


def _pieces_beside(vector: Any, X: Any) -> Any:
    if isinstance(vector, float):
        return itertools.repeat(vector)
    is_known = not math.isnan(_length(vector) + _length(X))
    return _pieces(vector.rechunk({0: X.chunks[0]}) if is_known else vector)
