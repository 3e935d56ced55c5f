"""From any two labels to the −1 and +1 of the margin problems."""

from typing import Any, TypeAlias

import numpy as np

from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput

Classes: TypeAlias = tuple[Any, Any]  # the labels that stand for −1 and for +1
SIGNS: Classes = (-1, 1)


def two_classes(name: str, labels: Any) -> Classes:
    """The two labels that occur, sorted as scikit-learn sorts them. Signs may be all the same."""
    values = _as_array(name, labels).ravel()
    if values.dtype.kind in "fiu" and (np.abs(values) == 1).all():
        return SIGNS
    if values.dtype == object:
        for row, value in enumerate(values):
            if not isinstance(value, str | bytes | int | float | np.generic) or value != value:
                raise InvalidInput(f"{name} is {_shown(value)} in row {row}, which is not a label")
    elif values.dtype.kind in "fc":
        check.as_vector(name, values, len(values))
    try:
        found, first_rows, counts = np.unique(values, return_index=True, return_counts=True)
    except TypeError:
        raise InvalidInput(f"{name} mixes text and numbers; its labels must be one kind") from None
    classes = found.tolist()
    if set(classes) >= set(SIGNS) or (set(classes) <= set(SIGNS) and values.dtype != bool):
        return SIGNS  # `as_signs` refuses any other value among them
    if len(classes) == 1:
        raise InvalidInput(
            f"{name} has one class: every row is {_shown(classes[0])}; "
            f"{name} must be -1 or +1, or hold two labels"
        )
    if len(classes) > 2:
        odd = np.lexsort((-first_rows, counts))[0]
        raise InvalidInput(
            f"{name} must hold two labels, but row {first_rows[odd]} is "
            f"{_shown(classes[odd])}, one of {len(classes)}"
        )
    return classes[0], classes[1]


def as_signs(name: str, labels: Any, rows: int, classes: Classes) -> Array:
    """−1 and +1 for the two classes, from a label for each row or one for all."""
    values = _as_array(name, labels)
    if classes == SIGNS and values.dtype.kind in "fiu":
        signs = check.as_row_values(name, values, rows)
        check.require_rows(name, signs, np.abs(signs) == 1, "must be -1 or +1")
        return signs
    signs = _signs(values, classes)
    if not signs.all():
        row = int(np.argmin(signs != 0))
        raise InvalidInput(
            f"{name} must hold the labels {classes[0]!r} and {classes[1]!r}, "
            f"but row {row} is {_shown(values.ravel().tolist()[row])}"
        )
    return check.as_row_values(name, signs, rows)


def classes_for(name: str, labels: Any, known: Classes | None) -> Classes:
    """The classes in which to read labels for a model: its own if they fit, or else theirs."""
    values = _as_array(name, labels)
    if known is None or known == SIGNS:
        return two_classes(name, values)
    return SIGNS if _signs(values, SIGNS).all() and not _signs(values, known).all() else known


def as_labels(signs: Array, classes: Classes) -> Array:
    """The inverse of `as_signs`."""
    return np.array(classes)[(signs > 0).astype(np.intp)]


def _signs(values: Array, classes: Classes) -> Array:
    """0 for a value that is neither class."""
    if values.dtype == object:  # pandas' missing value has no answer to ==
        sign = dict(zip(classes, SIGNS, strict=True))
        found = [sign.get(value, 0) if np.isscalar(value) else 0 for value in values.flat]
        return np.reshape(found, values.shape)
    return np.asarray(values == classes[1], dtype=float) - (values == classes[0])


def _as_array(name: str, labels: Any) -> Array:
    if labels is None:
        raise InvalidInput(f"{name} is missing")
    check.require_unmasked(name, labels)
    try:
        values = np.asarray(check.untracked(labels))
    except (TypeError, ValueError, RuntimeError) as error:
        raise InvalidInput(f"{name} must hold one label per row: {error}") from None
    if values.dtype.kind == "U" and isinstance(labels, list | tuple):
        return np.array(labels, dtype=object)  # NumPy would turn a NaN among text into "nan"
    return values


def _shown(value: Any) -> str:
    return f"{value:g}".replace("nan", "NaN") if isinstance(value, float) else repr(value)
