"""Match whatever carries labels to the columns and the rows of X."""

import copy
import difflib
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from gsc_cvx.data.validation import Array, NumberedNames, as_floats, is_pandas, read_only
from gsc_cvx.errors import InvalidInput

Names: TypeAlias = Sequence[str] | None


def by_column(
    option: str, values: Any, columns: int, names: Names, *, default: float | None = None
) -> Array:
    """A new array whose last axis follows the columns of X. Its numbers are not checked.

    A mapping, a Series and the columns of a frame are matched by label; anything else is taken
    by position. With a `default`, columns may be left out, `None` leaves out all, and one number
    serves for all.
    """
    if values is None and default is not None:
        values = default
    if isinstance(values, Mapping):
        places = [column_index(option, key, columns, names) for key in values]
        given = as_floats(option, list(values.values())).T
    elif is_pandas(values):
        places = _places(option, list(values.keys()), columns, names)
        given = as_floats(option, values)
    else:
        given = as_floats(option, values)
        if given.ndim == 0 and default is not None:
            return np.full(columns, given)
        places = list(range(given.shape[-1] if given.ndim else 1))
        if len(places) != columns:
            raise _wrong_count(option, len(places), columns)
    counts = np.bincount(np.array(places, dtype=int), minlength=columns)
    if (counts > 1).any():
        twice = column_title(counts.argmax(), names)
        raise InvalidInput(f"{option} gives the column {twice} twice")
    if default is None and not counts.all():
        missing = column_title(counts.argmin(), names)
        raise InvalidInput(f"{option} has no entry for the column {missing}")
    ordered = np.full((*given.shape[:-1], columns), default, dtype=float)
    ordered[..., places] = given
    return ordered


def column_index(option: str, key: Any, columns: int, names: Names) -> int:
    """The column that a name or an index means."""
    if isinstance(key, str):
        if names is None:
            raise InvalidInput(f"{option} names {key!r}, but X has no column names; use indices")
        if key not in names:
            nearest = difflib.get_close_matches(key, names)
            hint = f"; did you mean {' or '.join(map(repr, nearest))}?" if nearest else ""
            raise InvalidInput(f"{option} names {key!r}, which is not a column of X{hint}")
        if names.count(key) > 1:
            raise InvalidInput(f"{option} names {key!r}, but X has several columns of that name")
        return names.index(key)
    if isinstance(key, bool) or not isinstance(key, int | np.integer) or not 0 <= key < columns:
        raise InvalidInput(f"{option} has {key!r}; it takes names or indices 0 to {columns - 1}")
    key = int(key)
    if isinstance(names, NumberedNames) and names[key] != str(key) and str(key) in names:
        warnings.warn(
            f"{option} has {key}, which is read as an index: the column {names[key]!r}. "
            f"For the column that is labelled {key}, write '{key}'.",
            stacklevel=2,
        )
    return key


def column_title(column: Any, names: Names) -> str:
    """A column as a message names it."""
    return repr(names[column]) if names else str(column)


def as_flat(values: Any) -> Any:
    """A single row or column of an array or a frame as a vector, with its labels."""
    shape: tuple[int, ...] = getattr(values, "shape", ())
    if len(shape) != 2 or 1 not in shape:
        return values
    if not is_pandas(values):
        return values.ravel()
    is_row = shape[0] == 1 and (shape[1] > 1 or not isinstance(values.index[0], str))
    return values.iloc[0] if is_row else values.iloc[:, 0]


def as_keys(keys: Any) -> tuple[Any, ...]:
    """One column's name or index, or several, as a tuple. A mapping gives its true keys."""
    if isinstance(keys, Mapping) or (is_pandas(keys) and getattr(keys, "dtype", None) == np.bool_):
        return tuple(key for key, is_chosen in keys.items() if is_chosen)
    if keys is None:
        return ()
    if isinstance(keys, np.ndarray):
        keys = keys.tolist()
    return tuple(keys) if isinstance(keys, Iterable) and not isinstance(keys, str) else (keys,)


def snapshot(option: str, values: Any) -> Any:
    """A copy, with its labels, of what `by_column` will read once X is known."""
    if isinstance(values, Mapping):
        return copy.deepcopy(dict(values))
    if values is None or is_pandas(values):
        return copy.deepcopy(values)
    return read_only(as_floats(option, values).copy())


def _places(option: str, labels: list[Any], columns: int, names: Names) -> list[int]:
    """The columns that pandas' labels mean. Whole numbers that name no column are indices."""
    texts, in_order = [str(label) for label in labels], list(range(columns))
    if names and texts == list(names):
        return in_order
    if names and set(texts) <= set(names):
        place = {name: column for column, name in enumerate(names)}
        if len(place) == columns:
            return [place[text] for text in texts]
        return [column_index(option, text, columns, names) for text in texts]
    if len(labels) == columns and set(labels) == set(in_order):
        return labels
    if names is None and len(labels) == columns:
        return in_order
    if labels == list(range(len(labels))):  # pandas' default, which labels nothing
        raise _wrong_count(option, len(labels), columns)
    return [column_index(option, key, columns, names) for key in (texts if names else labels)]


def _wrong_count(option: str, count: int, columns: int) -> InvalidInput:
    return InvalidInput(f"{option} has {count} entries but needs {columns}, one per column of X")
