"""Match a model's two labels with those of the data, so that no model is read upside down."""

from numbers import Number
from typing import Any

import numpy as np

from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem.labels import SIGNS, Classes


def is_reversed(own: Classes | None, wanted: Classes, positive: Any = None) -> bool:
    """Whether a model's positive score stands for the data's negative label.

    Args:
        own: The model's labels for a negative and a positive score, if it knows them.
        wanted: The data's labels for −1 and +1.
        positive: Where the data has only −1 and +1, the model's label that +1 stands for.
    """
    if own is None or own == wanted:
        return False
    if own == wanted[::-1]:
        return True
    if own == SIGNS:
        return False
    if wanted != SIGNS:
        raise InvalidInput(
            f"the model's labels are {own[0]!r} and {own[1]!r}, but the data's are {wanted[0]!r} "
            f"and {wanted[1]!r}"
        )
    matches = [positive is not None and _is_same(label, positive) for label in own]
    if any(matches):
        return matches[0]
    if all(isinstance(label, Number | np.bool_) for label in own):
        return bool(own[0] > own[1])
    raise InvalidInput(
        f"the model's labels are {own[0]!r} and {own[1]!r}, but y holds −1 and +1, and either "
        "label could be +1. Give y and z in the model's own labels"
    )


def respelt(own: Classes | None, labels: Any) -> Classes | None:
    """A model's labels in the data's own type, where a file has kept numbers as text."""
    values = np.asarray(labels)
    if own is None or values.dtype.kind not in "fiub" or not isinstance(own[0], str):
        return own
    found = np.unique(values).tolist()
    matches = [[value for value in found if _is_same(value, text)] for text in own]
    return (matches[0][0], matches[1][0]) if all(matches) else own


def is_signs(labels: Any) -> bool:
    """Whether one label, or each of several, is the number −1 or +1."""
    values = np.asarray(labels)
    return values.dtype.kind in "fiu" and bool((np.abs(values) == 1).all())


def _is_same(label: Any, named: Any) -> bool:
    """A file's labels are text, so 0.0 is the label that a file calls "0"."""
    texts = {str(label), f"{label:g}"} if isinstance(label, int | float) else {str(label)}
    return bool(label == named) or str(named).casefold() in map(str.casefold, texts)
