"""What a model's parts prove about its score, which no number of trial rows could.

A score may have a narrow peak, or an interaction in a corner, between any rows that are tried. So
a best move is known only if the model is built from parts whose formulas are known.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gsc_cvx.models.pipelines import last_step, transformers_of
from gsc_cvx.models.predictor import places_of
from gsc_cvx.models.table import Table

_SCALERS = {"StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler"}
_PROJECTIONS = {"PCA", "IncrementalPCA", "TruncatedSVD"}
_ENCODERS = {"OneHotEncoder", "OrdinalEncoder", "TargetEncoder"}
_THRESHOLDS = {"FixedThresholdClassifier", "TunedThresholdClassifierCV"}


@dataclass(frozen=True)
class Shape:
    """How one column's part of an additive score depends on it.

    Attributes:
        edges: The numbers at which it jumps. An edge belongs to the interval above it.
        special: Numbers that are codes, and not amounts.
        categories: The categories that the model knows, with None for the empty one.
        is_stepwise: Whether it is constant between the edges. If not, it is linear there.
    """

    edges: tuple[float, ...] = ()
    special: tuple[float, ...] = ()
    categories: tuple[Any, ...] = ()
    is_stepwise: bool = True

    def __add__(self, other: "Shape") -> "Shape":
        return Shape(
            self.edges + other.edges,
            self.special + other.special,
            self.categories + other.categories,
            self.is_stepwise and other.is_stepwise,
        )


def is_linear(model: Any) -> bool:
    """Whether a model has weights, and only affine steps before them."""
    model = _without_threshold(model)
    has_weights = getattr(last_step(model), "coef_", None) is not None
    return has_weights and all(map(_is_affine, transformers_of(model)))


def shapes_of(model: Any, table: Table) -> dict[int, Shape]:
    """The shape of each column that is known to add a part of its own to the model's score."""
    model = _without_threshold(model)
    last = last_step(model)
    if not (_kind(last) and getattr(last, "coef_", None) is not None):
        return {}
    places, steps = places_of(model, table), transformers_of(model)
    found: dict[int, Shape | None] = dict.fromkeys(range(table.columns), Shape())
    for position, place in enumerate(places):
        found[place] = _shape(steps, position, is_text=bool(table.is_text[place]))
    return {place: shape for place, shape in found.items() if shape is not None}


def _shape(steps: list[Any], position: int, *, is_text: bool) -> Shape | None:
    """The shape of the column at this position of the first step's input, or None if unknown."""
    if all(map(_is_affine, steps)):
        return None if is_text else Shape(is_stepwise=False)
    first, *rest = steps
    kind = _kind(first)
    if kind == "SimpleImputer" and _is_affine(first):
        is_dropped = _is_empty(first.statistics_)  # a column that had no values at the fit
        return None if is_dropped.any() else _shape(rest, position, is_text=is_text)
    if not all(map(_is_affine, rest)):
        return None
    if kind == "ColumnTransformer":
        return _through_branches(first, position, is_text=is_text)
    if kind == "KBinsDiscretizer" and first.dtype is None and not is_text:
        return Shape(edges=tuple(first.bin_edges_[position][1:-1].tolist()))
    if kind in _ENCODERS and is_text:
        known = first.categories_[position]
        return Shape(categories=tuple(None if _is_empty(each) else each for each in known.tolist()))
    return None


def _through_branches(transformer: Any, position: int, *, is_text: bool) -> Shape | None:
    """The sum of a column's shapes in the branches of a `ColumnTransformer` that take it."""
    import pandas as pd

    width = transformer.n_features_in_
    positions = pd.Series(range(width), getattr(transformer, "feature_names_in_", None))
    total = Shape()
    for _, branch, columns in transformer.transformers_:
        if isinstance(columns, slice) or np.ndim(columns) != 1:
            return None
        by_name = any(isinstance(each, str) for each in columns)
        taken = (positions.loc if by_name else positions.iloc)[list(columns)].to_numpy()
        for own in [] if branch == "drop" else np.flatnonzero(taken == position):
            steps = [*transformers_of(branch), last_step(branch)]
            if (shape := _shape(steps, int(own), is_text=is_text)) is None:
                return None
            total += shape
    return total


def _is_affine(step: Any) -> bool:
    """Whether a step's output is an affine function of the cells that are not empty."""
    kind = _kind(step)
    if isinstance(step, str):  # "drop" or "passthrough"
        return True
    if kind == "Pipeline":
        return all(map(_is_affine, [*transformers_of(step), last_step(step)]))
    if kind == "ColumnTransformer":
        return all(_is_affine(branch) for _, branch, _ in step.transformers_)
    if kind == "SimpleImputer":
        return bool(_is_empty(step.missing_values))
    if kind == "FunctionTransformer":
        return step.func is None
    if kind in _SCALERS:
        return not getattr(step, "clip", False)
    return kind in _PROJECTIONS or bool(kind and hasattr(step, "get_support"))


def _without_threshold(model: Any) -> Any:
    while _kind(model) in _THRESHOLDS:
        model = getattr(model, "estimator_", model.estimator)
    return model


def _kind(step: Any) -> str:
    """The name of one of scikit-learn's own classes. A subclass could compute anything."""
    return type(step).__name__ if type(step).__module__.startswith("sklearn.") else ""


def _is_empty(values: Any) -> Any:
    import pandas as pd

    return pd.isna(values)
