"""Ask a fitted model of any library for its own scores and labels."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.models.table import Table
from gsc_cvx.problem.labels import SIGNS, Classes

_METHODS = ("decision_function", "predict_proba", "predict")
_LEAST_PROBABILITY = 1e-300  # keeps the log-odds of a certain label finite


def is_predictor(model: Any) -> bool:
    """Whether a model makes its own predictions. Our results, which have a `coef`, do not."""
    if check.is_pandas(model) or isinstance(model, Mapping) or hasattr(model, "coef"):
        return False
    return any(hasattr(model, method) for method in (*_METHODS, "fit"))


def input_for(model: Any, table: Table) -> Any:
    """The rows in the form that a fitted model or transformer expects, with its own columns."""
    cells, fitted_on = table.cells, getattr(model, "feature_names_in_", None)
    if fitted_on is None and hasattr(model, "n_features_in_"):  # it was fitted without names
        return cells.to_numpy() if check.is_pandas(cells) else cells
    if sp.issparse(cells) and fitted_on is None:
        return cells
    if fitted_on is None and (check.is_pandas(cells) or not table.names):
        return cells
    import pandas as pd

    frame = cells if check.is_pandas(cells) else pd.DataFrame(check.dense(cells), copy=False)
    if fitted_on is None:
        return frame.set_axis(list(table.names or ()), axis=1)
    return frame.iloc[:, places_of(model, table)].set_axis(list(fitted_on), axis=1)


def places_of(model: Any, table: Table) -> list[int]:
    """The columns of the table that a model takes: by name if both have names, or else all."""
    kind, fitted_on = type(model).__name__, getattr(model, "feature_names_in_", None)
    if fitted_on is None or not table.names:
        if (count := getattr(model, "n_features_in_", table.columns)) != table.columns:
            raise InvalidInput(f"the {kind} takes {count} columns, but X has {table.columns}")
        return list(range(table.columns))
    if list(fitted_on) == list(table.names):
        return list(range(table.columns))
    place = {name: index for index, name in enumerate(table.names)}
    if len(place) < table.columns:
        raise InvalidInput(f"X has several columns of one name, so the {kind} cannot find its own")
    if missing := [name for name in fitted_on if name not in place]:
        raise InvalidInput(f"the {kind} takes {missing[0]!r}, which is not a column of X")
    return [place[name] for name in fitted_on]


class Predictor:
    """A classifier or a regressor, known only by what it predicts.

    Attributes:
        model: The model itself.
        kind: The name of its class, for messages.
        is_classifier: Whether it has a `decision_function` or a `predict_proba`.
        classes: A classifier's labels for a low and for a high score, if it tells them.
    """

    def __init__(self, model: Any) -> None:
        self.model, self.kind = model, type(model).__name__
        self._method = next((name for name in _METHODS if hasattr(model, name)), "")
        if not self._method:
            raise InvalidInput(f"the {self.kind} has no predict; pass a fitted model")
        self.is_classifier = self._method != "predict"
        self.classes = self._own_classes()
        if self.classes and not self.is_classifier:
            raise InvalidInput(f"the {self.kind} needs a decision_function or a predict_proba")

    def scores(self, table: Table) -> Array:
        """Its decision function, or else its log-odds, or else a regressor's prediction."""
        if self._method == "predict_proba":
            return self.log_odds(table)
        return self._one_for_each_row(self._call(self._method, table), table)

    def log_odds(self, table: Table) -> Array:
        """The log-odds of its second class, from `predict_proba`."""
        found = check.as_floats("predict_proba", self._call("predict_proba", table))
        if found.shape != (table.rows, 2):
            second = self._one_for_each_row(found, table)
            found = np.column_stack([1 - second, second])
        logs = np.log(np.maximum(found, _LEAST_PROBABILITY))
        return self._one_for_each_row(logs[:, 1] - logs[:, 0], table)

    def _one_for_each_row(self, scores: Any, table: Table) -> Array:
        found = check.as_floats("the model's output", scores)
        if found.size != table.rows:
            raise InvalidInput(
                f"the {self.kind} gives {found.size // table.rows} numbers for each row, but the "
                "model must have a single output"
            )
        if not np.isfinite(found).all():
            raise InvalidInput(f"the {self.kind} gives a score that is not a finite number")
        return found.ravel()

    def labels(self, table: Table, classes: Classes = SIGNS) -> Array:
        """−1 or +1 for each of its predictions. `classes` serves a model that tells none."""
        if not hasattr(self.model, "predict"):
            return np.where(self.scores(table) >= 0, 1, -1)
        found = np.asarray(self._call("predict", table)).ravel()
        for low, high in [self.classes] if self.classes else [classes, (0, 1), SIGNS]:
            if ((found == low) | (found == high)).all():
                return np.where(found == high, 1, -1)
        raise InvalidInput(f"the {self.kind} predicts labels other than its two classes")

    def _call(self, method: str, table: Table) -> Any:
        rows = input_for(self.model, table)
        try:
            return getattr(self.model, method)(rows)
        except MemoryError:
            raise
        except Exception as error:
            raise InvalidInput(f"the {self.kind} cannot score these rows: {error}") from error

    def _own_classes(self) -> Classes | None:
        classes = getattr(self.model, "classes_", getattr(self.model, "classes", None))
        if classes is None:
            return None
        labels = classes.tolist() if isinstance(classes, np.ndarray) else list(classes)
        if len(labels) != 2:
            raise InvalidInput(
                f"the {self.kind} has {len(labels)} classes, but the model must have two, and so "
                "a single output"
            )
        return labels[0], labels[1]
