"""Whether the rows of Dask collections are sure to belong together. It does not import Dask.

A shuffle, which a merge or a sort also makes, leaves rows in no fixed order. Two collections then
agree row by row only if they come out of one run of it. `persist` hides what came before it, so a
persisted frame is sure to agree only with what is computed from it.
"""

import itertools
import math
import re
import sys
from typing import Any

import numpy as np

from gsc_cvx.errors import InvalidInput

# The names of the tasks with which a data frame's shuffles and joins end.
_SHUFFLE = re.compile(r"([a-z0-9]+shuffle|hashjoinp2p|broadcastjoin)-")


def is_chunked(values: Any) -> bool:
    """Whether `values` is a Dask collection."""
    return hasattr(type(values), "__dask_graph__")


def is_frame(values: Any) -> bool:
    """Whether `values` is a Dask data frame or series."""
    return hasattr(type(values), "to_dask_array")


def length(values: Any) -> float:
    """The number of rows of a Dask collection, or NaN if it would have to be computed."""
    return math.nan if is_frame(values) else values.shape[0]


def steps(values: Any) -> set[str]:
    """The steps that compute `values`. Collections have one in common if they share a source."""
    graph = values.__dask_graph__() if is_chunked(values) else ()
    return {str(key[0] if isinstance(key, tuple) else key) for key in graph}


def shuffles(steps: set[str]) -> set[str]:
    """Those of some steps whose rows may come in another order each time."""
    return set(filter(_SHUFFLE.match, steps))


def is_shuffled(values: Any) -> bool:
    """Whether the order of the rows may differ from one computation to the next."""
    return bool(shuffles(steps(values)))


def require_fixed_order(**tables: Any) -> None:
    """Refuse tables whose rows could part, where each is going to be computed on its own."""
    for name, table in tables.items():
        if is_shuffled(table):
            raise InvalidInput(
                f"{name} comes out of a Dask shuffle, merge or sort, so its rows have no fixed "
                "order. Compute the whole data frame first, and take every argument from that"
            )
    require_one_source(**tables)


def require_one_source(**tables: Any) -> None:
    """Refuse a Dask data frame beside a table that shares no source with it, if that is unsafe.

    An array of known length is matched by position, as NumPy's are. Single numbers are passed over.
    """
    if not any(map(_is_frame_like, tables.values())):
        return
    per_row = {name: table for name, table in tables.items() if _has_rows(table)}
    sources = {name: steps(table) for name, table in per_row.items()}
    for first, second in itertools.combinations(per_row, 2):
        if sources[first] & sources[second]:
            continue
        frames = list(filter(_is_frame_like, (per_row[first], per_row[second])))
        is_labelled = all(getattr(frame, "known_divisions", False) for frame in frames)
        if any(map(_is_persisted, frames)) or (len(frames) == 2 and not is_labelled):
            raise InvalidInput(
                f"{first} and {second} share no source, so their rows cannot be matched: a Dask "
                "merge, shuffle or sort may have left each in an order of its own. Take both from "
                "one data frame, and call persist() on that whole frame, not on its parts"
            )


def _has_rows(values: Any) -> bool:
    return isinstance(values, list | tuple) or bool(getattr(values, "ndim", 0))


def _is_frame_like(values: Any) -> bool:
    """A data frame, or an array that was made from one without counting its rows."""
    return is_chunked(values) and _has_rows(values) and math.isnan(length(values))


def _is_persisted(values: Any) -> bool:
    """Whether its graph starts from computed partitions, here or on a cluster."""
    distributed = sys.modules.get("distributed")
    if distributed is not None and distributed.futures_of(values):
        return True
    tasks = dict(values.__dask_graph__()).values()
    return any(isinstance(task, np.ndarray) or hasattr(type(task), "iloc") for task in tasks)
