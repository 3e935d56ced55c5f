"""Turn what users pass into checked, read-only arrays."""

import math
import sys
from collections.abc import Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any, NamedTuple, TypeGuard

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data.lineage import require_fixed_order
from gsc_cvx.data.matrix import Array, InMemory, Matrix, Sparse, is_sparse
from gsc_cvx.errors import InvalidInput

if TYPE_CHECKING:
    import pandas as pd

# Squares, and sums of squares, of entries up to this size stay finite.
LARGEST_ENTRY = 1e100
_EXACT_UP_TO = 2.0**53  # doubles hold every whole number up to this
_MOST_ROUNDING = 1e-9  # of a column's range; times in nanoseconds over an hour are within it


class NamedMatrix(NamedTuple):
    """A matrix with the names of its columns, which a sparse one has no other way to carry."""

    matrix: Matrix
    columns: Sequence[str] | None


class NumberedNames(tuple[str, ...]):
    """Names of columns whose labels were not text, and so might be mistaken for indices."""


def read_only(array: Array) -> Array:
    """A view that cannot be written through; the caller's array stays writable."""
    view = array.view()
    view.flags.writeable = False
    return view


def dense(matrix: Matrix) -> Array:
    """A sparse matrix in full, or a dense one as it is."""
    return matrix.toarray() if is_sparse(matrix) else np.asarray(matrix)


def as_floats(name: str, values: Any) -> Array:
    """`values` in double precision, without a copy if they already are."""
    if type(values) is np.ndarray and values.dtype == np.float64:
        return values
    require_unmasked(name, values)
    try:
        values = untracked(values)
        array = np.asarray(values)
        floats = None if array.dtype.kind in "cmM" else array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError, RuntimeError) as error:
        raise InvalidInput(f"{name} must be a rectangular array of numbers: {error}") from None
    if floats is None:
        raise InvalidInput(f"{name} must hold real numbers, not {array.dtype}")
    require_whole_numbers_fit(name, values, floats)
    return floats


def untracked(values: Any) -> Any:
    """A tensor on any device as one that NumPy can read, without its gradient; others as given."""
    if not hasattr(type(values), "detach"):
        return values
    tensor = values.detach().cpu()
    return tensor.double() if tensor.is_floating_point() else tensor


def require_whole_numbers_fit(name: str, values: Any, floats: Array) -> None:
    """Refuse a column of whole numbers so large that doubles lose the differences between them."""
    if floats.ndim not in (1, 2) or not floats.size or _surely_within(floats, _EXACT_UP_TO - 1):
        return
    table = floats.reshape(len(floats), -1)
    for column in np.flatnonzero(np.maximum(table.max(axis=0), -table.min(axis=0)) >= _EXACT_UP_TO):
        cells = _cells(values, int(column)).tolist()
        whole = (cell for cell in cells if isinstance(cell, int | np.integer | Decimal))
        exact = {int(cell) for cell in whole if math.isfinite(cell)}
        if not exact:
            continue
        error = max(abs(int(float(cell)) - cell) for cell in exact)
        are_merged = len(set(map(float, exact))) < len(exact)
        if are_merged or (len(exact) > 1 and error > _MOST_ROUNDING * np.ptp(table[:, column])):
            names = column_names(values)
            title = repr(names[column]) if names else column
            place = f" in column {title}" if floats.ndim == 2 else ""
            raise InvalidInput(
                f"{name} has whole numbers{place}, such as {max(exact, key=abs)}, that are too "
                f"large for double precision to keep apart: it would change them by up to {error}. "
                "Subtract a common offset from them first"
            )


def _cells(values: Any, column: int) -> Array:
    """A column as it was given, before any conversion to a type that all columns share."""
    if np.ndim(values) == 1:
        return np.asarray(values, dtype=object)
    if is_pandas(values):
        return values.iloc[:, column].to_numpy(dtype=object)
    if names := column_names(values):  # Arrow and Polars
        return np.asarray(values[names[column]])
    return np.asarray(values, dtype=None if hasattr(values, "dtype") else object)[:, column]


def require_unmasked(name: str, values: Any) -> None:
    """Refuse a masked cell, whose hidden value NumPy would pass on as data."""
    kinds = set(map(type, values)) if isinstance(values, list | tuple) else ()
    if np.ma.MaskedArray in kinds and any(map(np.ma.is_masked, values)):
        row = next(row for row, each in enumerate(values) if np.ma.is_masked(each))
        cell = (row, *np.argwhere(np.ma.getmaskarray(values[row]))[0])
    elif np.ma.isMaskedArray(values) and np.ma.is_masked(values):
        cell = tuple(np.argwhere(np.ma.getmaskarray(values))[0])
    else:
        return
    place = "".join(f"{axis} {at}" for axis, at in zip((" in row", ", column"), cell, strict=False))
    raise InvalidInput(f"{name} is masked{place}; fill that cell in, or leave its row out")


def as_matrix(name: str, values: Any) -> InMemory:
    """A finite, non-empty matrix. Sparse input stays sparse; doubles are not copied."""
    given, values = values, values.matrix if isinstance(values, NamedMatrix) else values
    if _is_sparse_frame(values):
        values = values.sparse.to_coo()
    sparse = sp.issparse(values)
    matrix = values if sparse else as_floats(name, values)
    if matrix.ndim and matrix.shape[0] == 0:
        raise InvalidInput(f"{name} has no rows")
    if matrix.ndim != 2:
        raise InvalidInput(
            f"{name} must have two dimensions (rows, columns), not shape {matrix.shape}; "
            f"for a single feature, pass np.reshape({name}, (-1, 1))"
        )
    if matrix.shape[1] == 0:
        raise InvalidInput(f"{name} has no columns")
    if sparse:
        return _as_csr(name, matrix, column_names(given))
    if not _surely_within(matrix, LARGEST_ENTRY):
        is_wrong = _out_of_range(matrix)
        if is_wrong.any():
            row, column = np.unravel_index(is_wrong.argmax(), matrix.shape)
            title = repr(names[column]) if (names := column_names(given)) else column
            raise _bad_entry(name, matrix[row, column], f" in row {row}, column {title}")
    return read_only(matrix)


def as_vector(name: str, values: Any, length: int, *, per: str = "row of X") -> Array:
    """A finite vector of the given length, copied."""
    vector = as_floats(name, values)
    if vector.ndim == 2 and 1 in vector.shape:
        vector = vector.ravel()
    if vector.ndim != 1:
        raise InvalidInput(f"{name} must have one number per {per}, not shape {vector.shape}")
    if len(vector) != length:
        raise InvalidInput(f"{name} has {len(vector)} entries but needs {length}, one per {per}")
    is_wrong = _out_of_range(vector)
    if is_wrong.any():
        index = is_wrong.argmax()
        raise _bad_entry(name, vector[index], f" in {per.split()[0]} {index}")
    return read_only(vector.copy())


def as_row_values(name: str, values: Any, rows: int) -> Array:
    """One number per row, from a vector or from one number for all."""
    array = as_floats(name, values)
    if array.ndim == 0:
        return np.broadcast_to(as_number(name, values), rows)
    return as_vector(name, array, rows)


def as_number(name: str, value: Any) -> float:
    """One finite number."""
    if type(value) is float and abs(value) <= LARGEST_ENTRY:
        return value
    array = as_floats(name, value)
    if array.size != 1:
        raise InvalidInput(f"{name} must be one number, not shape {array.shape}")
    if _out_of_range(array).any():
        raise _bad_entry(name, array.item(), "")
    return float(array.item())


def as_positive(name: str, value: Any) -> float:
    """One finite number above zero."""
    number = as_number(name, value)
    if number <= 0:
        raise InvalidInput(f"{name} must be positive, not {number:g}")
    return number


def as_nonnegative(name: str, value: Any) -> float:
    """One finite number from zero up."""
    number = as_number(name, value)
    if number < 0:
        raise InvalidInput(f"{name} must not be negative, but is {number:g}")
    return number


def as_count(name: str, value: Any, *, least: int) -> int:
    """A whole number, no smaller than `least`."""
    if not isinstance(value, int | np.integer) or value < least:
        raise InvalidInput(f"{name} must be a whole number from {least} up, not {value!r}")
    return int(value)


def as_model(coef: Any, intercept: Any, features: int, has_intercept: bool) -> tuple[Array, float]:
    """Finite weights, one for each feature, and an intercept."""
    coef = as_vector("coef", coef, features, per="column of X")
    intercept = as_number("intercept", intercept)
    if intercept and not has_intercept:
        raise InvalidInput(f"intercept is {intercept:g}, but the problem has no intercept")
    return coef, intercept


def as_weights(values: Any, rows: int) -> Array:
    """Sample weights: none negative, and not all zero. `None` is a weight of 1 for each row."""
    if values is None:
        return np.broadcast_to(1.0, rows)
    weights = as_row_values("sample_weight", values, rows)
    require_rows("sample_weight", weights, weights >= 0, "must not be negative")
    if not weights.any():
        raise InvalidInput("sample_weight is zero in every row")
    return weights


def as_shares(values: Any, count: int, *, per: str) -> Array:
    """The shares of a mixture, scaled to a sum of 1. `None` makes them equal."""
    shares = as_vector("shares", np.ones(count) if values is None else values, count, per=per)
    if (shares < 0).any():
        raise InvalidInput(f"shares must not be negative, but has {shares.min():g}")
    if not shares.any():
        raise InvalidInput(f"shares is zero for every {per}")
    return read_only(shares / shares.sum())


def as_budgets(values: Any, rows: int) -> Array:
    """A budget for each row."""
    budgets = as_row_values("budget", values, rows)
    require_rows("budget", budgets, budgets >= 0, "must not be negative")
    return budgets


def require_rows(name: str, values: Array, valid: Array, rule: str) -> None:
    """Refuse `values`, naming the first row that is not `valid`."""
    if not valid.all():
        row = int(np.argmin(valid))
        raise InvalidInput(f"{name} {rule}, but row {row} is {values[row]:g}")


def require_kind(name: str, value: Any, *kinds: type) -> Any:
    """`value`, if it is of one of these classes."""
    if not isinstance(value, kinds):
        wanted = " or ".join(kind.__name__ for kind in kinds)
        raise InvalidInput(f"{name} must be a {wanted}, not {type(value).__name__}")
    return value


def is_pandas(values: Any) -> "TypeGuard[pd.DataFrame | pd.Series]":
    """Whether this is a Series or a data frame of pandas, which need not have been imported."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(values, pandas.Series | pandas.DataFrame)


def require_same_rows(**tables: Any) -> None:
    """Refuse pandas objects that have the same row labels in different orders.

    Rows are matched by position, and either the labels or the positions could be the mistake.
    """
    require_fixed_order(**tables)
    # Budgets keep the row labels of the values that they were given.
    tables = {name: getattr(table, "_labelled", table) for name, table in tables.items()}
    labelled = [(name, table.index) for name, table in tables.items() if is_pandas(table)]
    for place, (name, index) in enumerate(labelled):
        for first, rows in labelled[:place]:
            if len(index) == len(rows) and not index.equals(rows) and set(index) == set(rows):
                raise InvalidInput(
                    f"{name} has the row labels of {first} in another order. Pass "
                    f"{name}.loc[{first}.index] to match rows by label, or {name}.to_numpy() to "
                    "match them by position"
                )


def column_names(table: Any) -> tuple[str, ...] | None:
    """The labels of a data frame's columns as text, unless they are pandas' default 0, 1, 2, …"""
    if isinstance(table, NamedMatrix) and isinstance(table.columns, tuple):
        return table.columns
    is_arrow = hasattr(type(table), "column_names")
    labels = table.column_names if is_arrow else getattr(table, "columns", None)
    labels = [] if labels is None else list(labels)
    if labels == list(range(len(labels))):
        return None
    is_text = all(isinstance(label, str) for label in labels)
    return (tuple if is_text else NumberedNames)(map(str, labels))


def _is_sparse_frame(values: Any) -> bool:
    """Whether this is a data frame whose columns are all sparse, with zeros left out."""
    if not (is_pandas(values) and values.ndim == 2 and hasattr(values, "sparse")):
        return False
    return values.size > 0 and all(kind.fill_value == 0 for kind in values.dtypes)


def _as_csr(name: str, values: Any, names: Sequence[str] | None) -> Sparse:
    matrix = sp.csr_array(values)
    data = as_floats(name, matrix.data)
    matrix = sp.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    if not _surely_within(matrix.data, LARGEST_ENTRY):
        is_wrong = _out_of_range(matrix.data)
        if is_wrong.any():
            entry = is_wrong.argmax()
            row = np.searchsorted(matrix.indptr, entry, side="right") - 1
            column = matrix.indices[entry]
            place = f" in row {row}, column {repr(names[column]) if names else column}"
            raise _bad_entry(name, matrix.data[entry], place)
    return matrix


def _surely_within(array: Array, size: float) -> bool:
    """True only if no entry exceeds `size`: one pass, with no temporary as large as the array."""
    with np.errstate(over="ignore", invalid="ignore"):
        if array.flags.forc:
            flat = array.ravel(order="K")
            return bool(flat @ flat <= size**2)
        return bool(max(array.max(), -array.min()) <= size)


def _out_of_range(array: Array) -> Array:
    return ~(np.abs(array) <= LARGEST_ENTRY)


def _bad_entry(name: str, value: float, place: str) -> InvalidInput:
    if math.isfinite(value):
        return InvalidInput(f"{name} is {value:g}{place}; the limit is {LARGEST_ENTRY:g} in size")
    shown = "NaN" if math.isnan(value) else value
    return InvalidInput(f"{name} is {shown}{place}; it must be finite")
