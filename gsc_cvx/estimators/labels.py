"""From any two labels to the −1 and +1 of the problems."""

from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets

from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.validation import Array


def two_classes(y: Array) -> Array:
    """The two labels in y, sorted."""
    check_classification_targets(y)
    classes = np.unique(y)
    if len(classes) > 2:
        raise InvalidInput(
            f"Only binary classification is supported, but y has {len(classes)} classes"
        )
    if len(classes) < 2:
        raise InvalidInput(f"y has one class: every row is {classes.tolist()[0]!r}; it needs two")
    return classes


def as_signs(name: str, labels: Any, classes: Array, rows: int) -> Array:
    """−1 and +1 for the two classes, from a label for each row or one for all."""
    labels = np.asarray(labels)
    matches = _matches(labels.ravel(), classes)
    for row in np.flatnonzero(~matches.any(axis=0))[:1]:
        first, second = classes.tolist()
        raise InvalidInput(
            f"{name} must hold the labels {first!r} and {second!r}, "
            f"but row {row} is {labels.ravel().tolist()[row]!r}"
        )
    return check.as_signs(name, np.where(matches[1], 1, -1).reshape(labels.shape), rows)


def _matches(labels: Array, classes: Array) -> Array:
    """Whether each label is each class: a row for each class."""
    if labels.dtype == object:  # pandas' missing value has no answer to ==
        index = {label: side for side, label in enumerate(classes.tolist())}
        labels, classes = np.array([index.get(label, -1) for label in labels]), np.arange(2)
    return np.array([labels == label for label in classes])
