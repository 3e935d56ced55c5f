"""A table of raw cells: columns of numbers or of text, any of whose cells may be empty."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem.names import column_title

EMPTY = -1  # the code of an empty cell in a column of text


@dataclass(frozen=True, eq=False)
class Text:
    """A column of text: its distinct values in order, and each cell's place among them."""

    values: tuple[str, ...]
    codes: Array


@dataclass(frozen=True, eq=False)
class Table:
    """Each column is a `Text`, or an array of doubles with NaN for an empty cell."""

    columns: tuple[Array | Text, ...]
    names: tuple[str, ...] | None
    rows: int


def as_frame(X: Any) -> Any:
    """A pandas frame of X's cells. An array of numbers is not copied."""
    import pandas as pd

    if isinstance(X, pd.DataFrame):
        return X
    if sp.issparse(X) or hasattr(X, "dask"):
        kind = "sparse" if sp.issparse(X) else "a Dask collection"
        raise InvalidInput(f"X is {kind}, but a scorecard needs a data frame or an array")
    if hasattr(X, "to_pandas"):
        return X.to_pandas()
    check.require_unmasked("X", X)
    cells = np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asarray(X)
    if cells.ndim != 2:
        raise InvalidInput(f"X must have two dimensions (rows, columns), not shape {cells.shape}")
    return pd.DataFrame(cells, copy=False)


def read_table(X: Any) -> Table:
    """X's columns, each as numbers or as text according to its type."""
    frame = as_frame(X)
    if not frame.size:
        raise InvalidInput(f"X has no {'columns' if len(frame) else 'rows'}")
    names = check.column_names(frame)
    if names and len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InvalidInput(f"X has several columns named {twice!r}")
    columns = [
        _read_column(column, column_title(place, names))
        for place, (_, column) in enumerate(frame.items())
    ]
    return Table(tuple(columns), names, len(frame))


def select_columns(X: Any, names: Sequence[str] | None, count: int) -> list[Any]:
    """The columns that a card was made from, as Series: by name, or else by position."""
    frame = as_frame(X)
    given = check.column_names(frame)
    if names is None or given is None:
        if frame.shape[1] != count:
            raise InvalidInput(f"X has {frame.shape[1]} columns, but the card has {count}")
        return [column for _, column in frame.items()]
    for name in names:
        if given.count(name) != 1:
            how_many = "several columns" if name in given else "no column"
            raise InvalidInput(f"X has {how_many} named {name!r}, which the card needs")
    return [frame.iloc[:, given.index(name)] for name in names]


def as_numbers(column: Any, title: str) -> Array:
    """A Series as doubles, with NaN for an empty cell."""
    if column.dtype.kind in "cmM":
        raise InvalidInput(
            f"the column {title} holds {column.dtype}; turn it into numbers, such as days"
        )
    try:
        values = column.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"the column {title} must hold numbers: {error}") from None
    check.require_whole_numbers_fit(f"the column {title}", column, values)
    too_large = np.abs(values) > check.LARGEST_ENTRY
    if too_large.any():
        row = too_large.argmax()
        raise InvalidInput(
            f"the column {title} is {values[row]:g} in row {row}; a cell must be empty, or at "
            f"most {check.LARGEST_ENTRY:g} in size"
        )
    return values


def as_text(column: Any) -> Text:
    """A Series as text. A blank cell is empty, and 10.0 is the same category as 10."""
    codes, found = column.factorize()
    texts = [_as_category(value) for value in found]
    values = sorted(set(texts) - {""})
    place = {text: number for number, text in enumerate(values)}
    # pandas gives an empty cell the code −1, which picks the last entry.
    renumbered = np.array([*(place.get(text, EMPTY) for text in texts), EMPTY], np.int32)
    return Text(tuple(values), renumbered[codes])


def _as_category(value: Any) -> str:
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value).strip()


def _read_column(column: Any, title: str) -> Array | Text:
    from pandas.api.types import infer_dtype

    kind = infer_dtype(column, skipna=True)
    if kind in ("string", "categorical"):
        return as_text(column)
    if kind in ("mixed", "mixed-integer"):
        raise InvalidInput(
            f"the column {title} mixes text and numbers; make it all numbers, with special codes "
            "for the rest, or all text"
        )
    return as_numbers(column, title)
