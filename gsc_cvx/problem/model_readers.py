"""Find the weights and the intercept in whatever holds someone's linear model."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import scipy.sparse as sp

from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.validation import Array

LARGEST_FILE = 2**27  # bytes: several million named weights

# Ours, scikit-learn's and PyTorch's.
_COEF_NAMES = ("coef", "coef_", "weight")
_INTERCEPT_NAMES = ("intercept", "intercept_", "bias")


def checked_model(problem: Any, coef: Any, intercept: Any) -> tuple[Array, float]:
    """Weights and an intercept that fit the problem."""
    return problem._model(coef, intercept)


def read_model(
    model: Any, intercept: Any = 0.0, feature_names: Sequence[str] | None = None
) -> tuple[Array, Array]:
    """The weights and the intercept of anything that `certify` takes, with shapes unchecked.

    Weights that carry names are put in the order of `feature_names`.
    """
    if isinstance(model, str | os.PathLike):
        model = _read_json(Path(model))
    elif hasattr(model, "index") and hasattr(model, "to_dict") and model.ndim == 1:  # a Series
        is_named = feature_names and all(isinstance(name, str) for name in model.index)
        model = {"coef": model.to_dict() if is_named else model.to_numpy()}
    coef, own_intercept = _field(model, _COEF_NAMES), _field(model, _INTERCEPT_NAMES)
    if coef is None:
        _require_plain_weights(model)
        coef = model
    intercept = _numbers("intercept", intercept)
    if own_intercept is not None:
        if intercept.any():
            raise InvalidInput("intercept is given twice: the model has its own")
        intercept = _numbers("intercept", own_intercept)
    if isinstance(coef, Mapping):
        coef = _in_order(coef, feature_names)
    coef = _numbers("coef", coef)
    if coef.ndim == 2 and min(coef.shape) > 1:
        raise InvalidInput(f"coef has shape {coef.shape}, but the model must have a single output")
    if feature_names and hasattr(model, "feature_names_in_"):
        named = dict(zip(model.feature_names_in_, coef.ravel(), strict=True))
        coef = _numbers("coef", _in_order(named, feature_names))
    return coef, intercept


def _read_json(path: Path) -> Mapping[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise InvalidInput(f"cannot read the model {path}: {error.strerror}") from None
    if len(content) > LARGEST_FILE:
        raise InvalidInput(f"{path} is larger than {LARGEST_FILE >> 20} MiB, the limit for a model")
    try:
        model = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"the model {path} is not a JSON file: {error}") from None
    if not isinstance(model, dict) or _field(model, _COEF_NAMES) is None:
        raise InvalidInput(f'the model {path} must hold {{"coef": [...], "intercept": ...}}')
    if _field(model, _INTERCEPT_NAMES) is None:
        # Taking a misspelt intercept for zero would audit some other model.
        for key in sorted(model.keys() - {*_COEF_NAMES, *_INTERCEPT_NAMES}):
            raise InvalidInput(f'the model {path} has no "intercept", but has {key!r}; add one')
    return model


def _field(model: Any, names: Sequence[str]) -> Any:
    for name in names:
        value = model.get(name) if isinstance(model, Mapping) else getattr(model, name, None)
        if value is not None:
            return value
    return None


def _require_plain_weights(model: Any) -> None:
    kind = type(model).__name__
    if isinstance(model, Mapping):
        raise InvalidInput('a model given as a mapping needs the key "coef"')
    if hasattr(model, "fit"):
        raise InvalidInput(
            f"the {kind} has no coef_; pass a fitted linear model. For a pipeline or a search, "
            "pass its final estimator, and build the problem from the features that it sees"
        )
    if hasattr(model, "forward"):
        raise InvalidInput(f"the {kind} has no weight of its own; pass its Linear layer")


def _in_order(weights: Mapping[str, Any], names: Sequence[str] | None) -> list[Any]:
    if names is None:
        raise InvalidInput("coef has names, but X has no column names; give the weights as a list")
    for name in weights.keys() - set(names):
        raise InvalidInput(f"coef has a weight for {name!r}, which is not a column of X")
    for name in names:
        if name not in weights:
            raise InvalidInput(f"coef has no weight for the column {name!r}")
    return [weights[name] for name in names]


def _numbers(name: str, values: Any) -> Array:
    if sp.issparse(values):
        values = values.toarray()
    elif hasattr(values, "detach"):  # a tensor, of any type and on any device
        values = values.tolist()
    return check.as_floats(name, values)
