"""Find the weights and the intercept in whatever holds someone's linear model."""

import json
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from weakref import WeakSet

import numpy as np

from gsc_cvx.errors import InvalidInput, ModelWarning
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.labels import Classes
from gsc_cvx.problem.names import Names, as_flat, by_column
from gsc_cvx.problem.validation import Array

LARGEST_FILE = 2**27  # bytes: several million named weights

# Ours, scikit-learn's and PyTorch's.
_COEF_NAMES = ("coef", "coef_", "weight")
_INTERCEPT_NAMES = ("intercept", "intercept_", "bias")
_INTERCEPT_LABELS = ("intercept", "Intercept", "const")  # among named weights, as in statsmodels

on_transformed_columns: WeakSet[Any] = WeakSet()  # the problems that are known to be


def checked_model(problem: Any, model: Any, intercept: Any = 0.0) -> tuple[Array, float]:
    """The weights and the intercept of anything that `read_model` takes, checked for a problem."""
    return problem._model(*model_for(problem, model, intercept))


def model_for(problem: Any, model: Any, intercept: Any) -> tuple[Array, Array]:
    """`read_model` in the order of a problem's columns."""
    is_pipeline = len(_steps(model)) > 1
    if is_pipeline and problem not in on_transformed_columns:
        warnings.warn(
            "Only the pipeline's last step is used, so the problem's X must be the columns that "
            "this step sees. problem_like makes such a problem; if yours is one, pass the step.",
            ModelWarning,
            stacklevel=4,
        )
    return read_model(model, intercept, problem.feature_names)


def read_model(model: Any, intercept: Any = 0.0, names: Names = None) -> tuple[Array, Array]:
    """The weights and the intercept of a model, with their sizes unchecked.

    A model is weights, a pair (weights, intercept), an object or a mapping that holds both, the
    path of a JSON file, or a search or pipeline that ends in a linear model. Weights that carry
    labels are put in the order of `names`.
    """
    model = last_step(_read_json(Path(model)) if isinstance(model, str | os.PathLike) else model)
    coef, own_intercept = _split(model, names)
    intercept = _numbers("intercept", intercept)
    if own_intercept is not None:
        if intercept.any():
            raise InvalidInput("intercept is given twice: the model has its own")
        intercept = _numbers("intercept", own_intercept)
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
    return coef, intercept


def last_step(model: Any) -> Any:
    """The estimator at the end of any searches and pipelines; other models as they are."""
    return _steps(model)[-1]


def model_inputs(model: Any, X: Any) -> tuple[Any, Names]:
    """X as a pipeline's last step sees it, and the names of its columns; else X as it is."""
    names: Any = check.column_names(X)
    for step in _steps(model)[:-1]:
        check.require_unmasked("X", X)
        fitted_on = list(getattr(step, "feature_names_in_", ()))
        if names and check.is_pandas(X) and sorted(fitted_on) == sorted(names):
            X, names = X[fitted_on], fitted_on
        X = step.transform(X)
        try:
            names = check.column_names(X) or (names and step.get_feature_names_out(names))
        except (AttributeError, ValueError):  # a step need not name what it makes
            names = None
        names = None if names is None else tuple(map(str, names))
    return X, names


def model_classes(model: Any) -> Classes | None:
    """The two labels that a fitted classifier or a result knows."""
    if check.is_pandas(model) or isinstance(model, Mapping):
        return None
    classes = _field(last_step(model), ("classes_", "classes"))
    return tuple(np.asarray(classes).tolist()) if np.size(classes) == 2 else None


def _steps(model: Any) -> list[Any]:
    if check.is_pandas(model):  # whose labels would pass for attributes
        return [model]
    if hasattr(model, "best_estimator_"):
        return _steps(model.best_estimator_)
    if hasattr(model, "named_steps"):
        steps = [step for _, step in model.steps if step not in (None, "passthrough")]
        # imbalanced-learn's samplers act only during a fit.
        return [s for step in steps for s in _steps(step) if not hasattr(s, "fit_resample")]
    return [model]


def _split(model: Any, names: Names) -> tuple[Any, Any]:
    """The weights, and the model's own intercept if it has one."""
    if isinstance(model, tuple | list) and len(model) == 2 and not _is_number(model[0]):
        is_pair = isinstance(model, tuple) or _is_number(model[1])
        return (model[0], model[1]) if is_pair else (model, None)
    if check.is_pandas(model) or _is_named_weights(model, names):
        weights = as_flat(model)
        for key in _INTERCEPT_LABELS:
            if key in weights and key not in (names or ()) and _is_number(weights[key]):
                if check.is_pandas(weights):
                    return weights.drop(key), weights[key]
                return {name: weights[name] for name in weights if name != key}, weights[key]
        return weights, None
    coef = _field(model, _COEF_NAMES)
    if coef is None:
        _require_plain_weights(model)
        return model, None
    return coef, _field(model, _INTERCEPT_NAMES)


def _is_named_weights(model: Any, names: Names) -> bool:
    """Whether a mapping goes from columns to numbers. A column may well be called "weight"."""
    if not isinstance(model, Mapping) or not all(map(_is_number, model.values())):
        return False
    return all(key in (names or ()) for key in model.keys() & _COEF_NAMES)


def _is_number(value: Any) -> bool:
    return np.isscalar(value) or getattr(value, "ndim", None) == 0


def _trained_on(model: Any, names: Names) -> list[str]:
    """The names of the columns that an estimator or a result was fitted to."""
    if check.is_pandas(model):
        return []
    if hasattr(model, "feature_names_in_"):
        return list(model.feature_names_in_)
    own = list(getattr(model, "feature_names", None) or ())
    return own if set(own) & set(names or ()) else []  # a result may serve renamed columns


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
        raise InvalidInput(f"the {kind} has no coef_; pass a fitted linear model")
    if hasattr(model, "forward"):
        raise InvalidInput(f"the {kind} has no weight of its own; pass its Linear layer")


def _numbers(name: str, values: Any) -> Array:
    if hasattr(values, "detach"):  # a tensor, of any type and on any device
        values = values.tolist()
    return check.as_floats(name, check.dense(values))
