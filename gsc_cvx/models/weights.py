"""Models that are only numbers: arrays, pairs, mappings, results and JSON files."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gsc_cvx.data import validation as check
from gsc_cvx.data.matrix import is_sparse
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.models import networks
from gsc_cvx.problem.labels import Classes
from gsc_cvx.problem.names import Names, as_flat, by_column

LARGEST_FILE = 2**27  # bytes: several million named weights

# Ours, scikit-learn's and PyTorch's.
_COEF_NAMES = ("coef", "coef_", "weight")
_INTERCEPT_NAMES = ("intercept", "intercept_", "bias")
_CLASSES_NAMES = ("classes", "classes_")
_INTERCEPT_LABELS = ("intercept", "Intercept", "const")  # among named weights, as in statsmodels


class Weights(NamedTuple):
    """A model's numbers, with their sizes unchecked, and its two labels if it has any."""

    coef: Array
    intercept: Array
    classes: Classes | None


def read_weights(model: Any, intercept: Any, names: Names) -> Weights:
    """The numbers in a model. Weights that carry labels are put in the order of `names`."""
    if isinstance(model, str | os.PathLike):
        model = _weights_in(Path(model))
    coef, own_intercept = _split(model, names)
    if own_intercept is not None:
        require_no_intercept(intercept)
        intercept = own_intercept
    if not isinstance(coef, Mapping):
        coef = as_flat(coef if check.is_pandas(coef) else _numbers("coef", coef))
        if coef.ndim == 2:
            raise InvalidInput(
                f"coef has shape {coef.shape}, but the model must have a single output"
            )
        own_names = _trained_on(model, names)
        if names and own_names and own_names != list(names):
            if len(set(own_names)) < len(own_names):
                raise InvalidInput("the model has several columns of one name, in another order")
            coef = dict(zip(own_names, coef, strict=True))
    if not isinstance(coef, np.ndarray):
        coef = by_column("coef", coef, len(names or coef), names)
    return Weights(coef, _numbers("intercept", intercept), _classes(model, names))


def require_no_intercept(intercept: Any) -> None:
    """Refuse an `intercept` argument beside a model that has its own."""
    if _numbers("intercept", intercept).any():
        raise InvalidInput("intercept is given twice: the model has its own")


def _split(model: Any, names: Names) -> tuple[Any, Any]:
    """The weights, and the model's own intercept if it has one."""
    if isinstance(model, tuple | list) and len(model) == 2 and not _is_number(model[0]):
        is_pair = isinstance(model, tuple) or _is_number(model[1])
        return (model[0], model[1]) if is_pair else (model, None)
    if check.is_pandas(model) or _is_named_weights(model, names):
        return _split_named(as_flat(model), names)
    if networks.is_module(model):
        return networks.read_module(model)
    if isinstance(model, Mapping) and _field(model, ("coef", "coef_")) is None:
        return networks.read_state(model)
    coef = _field(model, _COEF_NAMES)
    return (model, None) if coef is None else (coef, _field(model, _INTERCEPT_NAMES))


def _split_named(weights: Any, names: Names) -> tuple[Any, Any]:
    """Weights by name, among which one may be the intercept."""
    for key in _INTERCEPT_LABELS:
        if key in weights and key not in (names or ()) and _is_number(weights[key]):
            if check.is_pandas(weights):
                return weights.drop(key), weights[key]
            return {name: weights[name] for name in weights if name != key}, weights[key]
    return weights, None


def _is_named_weights(model: Any, names: Names) -> bool:
    """Whether a mapping goes from columns to numbers. A column may well be called "weight"."""
    if not isinstance(model, Mapping) or not all(map(_is_number, model.values())):
        return False
    return all(key in (names or ()) for key in model.keys() & _COEF_NAMES)


def _is_number(value: Any) -> bool:
    return np.isscalar(value) or getattr(value, "ndim", None) == 0


def _trained_on(model: Any, names: Names) -> list[str]:
    """The names of the columns that a model was fitted to."""
    if check.is_pandas(model):
        return []
    if hasattr(model, "feature_names_in_"):
        return list(model.feature_names_in_)
    own = list(getattr(model, "feature_names", None) or ())
    return own if set(own) & set(names or ()) else []  # a result may serve renamed columns


def _classes(model: Any, names: Names) -> Classes | None:
    if check.is_pandas(model) or _is_named_weights(model, names):
        return None
    classes = _field(model, _CLASSES_NAMES)
    if classes is None:
        return None
    labels = np.asarray(classes, dtype=object)
    if labels.shape != (2,) or not all(map(np.isscalar, labels)) or labels[0] == labels[1]:
        raise InvalidInput(
            "the model's classes must be two labels: that of a negative score, then that of a "
            "positive one"
        )
    return labels[0], labels[1]


def read_json(path: Path) -> Mapping[str, Any]:
    """The mapping in a model's JSON file."""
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
    if not isinstance(model, dict):
        raise InvalidInput(f'the model {path} must hold {{"coef": [...], "intercept": ...}}')
    return model


def _weights_in(path: Path) -> Mapping[str, Any]:
    model = read_json(path)
    if _field(model, ("coef", "coef_")) is None:
        coef, intercept = networks.read_state(model)
        return {"coef": coef, "intercept": intercept}
    others = sorted(model.keys() - {*_COEF_NAMES, *_INTERCEPT_NAMES, *_CLASSES_NAMES})
    if others and _field(model, _INTERCEPT_NAMES) is None:
        # Taking a misspelt intercept for zero would audit some other model.
        raise InvalidInput(f'the model {path} has no "intercept", but has {others[0]!r}; add one')
    return model


def _field(model: Any, names: Sequence[str]) -> Any:
    """The first of these keys or attributes that the model has."""
    for name in names:
        value = model.get(name) if isinstance(model, Mapping) else getattr(model, name, None)
        if value is not None:
            return value
    return None


def _numbers(name: str, values: Any) -> Array:
    return networks.as_numbers(name, values.toarray() if is_sparse(values) else values)
