"""PyTorch modules and checkpoints that hold one linear layer. PyTorch itself is not imported."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy  # loads scipy.special on first use

from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput

_CHECKPOINT_KEYS = ("state_dict", "model_state_dict", "model")  # where training loops put it
_MOST_LISTED = 12
_TEST_ROWS = 32
_TOLERANCES = {2: 5e-2, 4: 1e-4, 8: 1e-9}  # by the bytes in one of the module's numbers


def is_module(model: Any) -> bool:
    """Whether this is a PyTorch module."""
    return hasattr(model, "state_dict") and hasattr(model, "forward")


def as_numbers(name: str, values: Any) -> Array:
    """An array of doubles, also from a tensor of any type and on any device."""
    return check.as_floats(name, values.tolist() if hasattr(values, "detach") else values)


def read_state(state: Mapping[Any, Any]) -> tuple[Array, Array | None]:
    """The weights and any bias in a `state_dict`, or in a checkpoint that holds one."""
    for key in _CHECKPOINT_KEYS:
        if isinstance(state.get(key), Mapping):
            return read_state(state[key])
    keys = _layer_keys(state)
    if keys is None or state.keys() - set(keys):
        raise InvalidInput(
            'a model given as a mapping needs the key "coef", or the weight and the bias of one '
            f"linear layer and nothing else, but its keys are {_listed(state)}"
        )
    return _as_one_score(*_layer(state, keys))


def read_module(module: Any) -> tuple[Array, Array | None]:
    """The weights and any bias of a module whose output is that of its one linear layer."""
    state, kind = module.state_dict(), type(module).__name__
    keys = _layer_keys(state)
    if keys is None:
        raise InvalidInput(
            f"the {kind} must have exactly one linear layer, but its keys are {_listed(state)}"
        )
    weight, bias = _layer(state, keys)
    score = _as_one_score(weight, bias)
    if not _computes(module, state[keys[0]], np.atleast_2d(weight), 0.0 if bias is None else bias):
        raise InvalidInput(
            f"the output of the {kind} is not that of its linear layer, even after a sigmoid, a "
            f"tanh or a softmax. Its keys are {_listed(state)}. To judge the layer alone, pass it"
        )
    return score


def _layer_keys(state: Mapping[Any, Any]) -> tuple[str, str] | None:
    """The keys of the weight and the bias, if there is exactly one weight."""
    weights = [key for key in state if str(key).rpartition(".")[2] == "weight"]
    return (weights[0], weights[0].removesuffix("weight") + "bias") if len(weights) == 1 else None


def _layer(state: Mapping[Any, Any], keys: tuple[str, str]) -> tuple[Array, Array | None]:
    weight, bias = state[keys[0]], state.get(keys[1])
    return as_numbers(keys[0], weight), None if bias is None else as_numbers(keys[1], bias)


def _as_one_score(weight: Array, bias: Array | None) -> tuple[Array, Array | None]:
    """Of two outputs the larger wins, so the score is the second less the first."""
    if weight.ndim > 2 or (weight.ndim == 2 and len(weight) > 2):
        raise InvalidInput(
            f"the layer's weight has shape {weight.shape}, but the model must have a single "
            "output, or one for each of two classes"
        )
    if weight.ndim < 2 or len(weight) == 1:
        return weight, bias
    if bias is not None and bias.shape != (2,):
        raise InvalidInput(f"the layer has two outputs, but its bias has shape {bias.shape}")
    return weight[1] - weight[0], None if bias is None else bias[1] - bias[0]


def _computes(module: Any, tensor: Any, weight: Array, bias: Any) -> bool:
    """Whether the module gives the layer's output on some made-up rows, or a usual squashing."""
    size = float(np.linalg.norm(weight)) or 1.0
    rows = np.random.default_rng(0).normal(size=(_TEST_ROWS, weight.shape[1])) * 2 / size
    linear = rows @ weight.T + bias
    found = _output(module, tensor.new_tensor(rows))
    if found.size != linear.size:
        return False
    special = scipy.special
    usual = [linear, special.expit(linear), special.log_expit(linear), np.tanh(linear)]
    if len(weight) == 2:
        usual += [special.softmax(linear, axis=1), special.log_softmax(linear, axis=1)]
    tolerance = _TOLERANCES.get(tensor.element_size(), _TOLERANCES[2]) * (1 + np.abs(linear).max())
    return any(np.abs(found.reshape(linear.shape) - each).max() <= tolerance for each in usual)


def _output(module: Any, rows: Any) -> Array:
    """The module's output without dropout. A training loop finds the module as it left it."""
    modes = [(part, part.training) for part in module.modules()]
    try:
        return as_numbers("the output", module.eval()(rows))
    except Exception as error:
        raise InvalidInput(
            f"the {type(module).__name__} cannot be run on rows of features ({error}). If it is "
            "only its linear layer, pass that layer or the state_dict()"
        ) from error
    finally:
        for part, was_training in modes:
            part.training = was_training


def _listed(state: Mapping[Any, Any]) -> str:
    keys = [repr(key) for key in state]
    more = f" and {len(keys) - _MOST_LISTED:,} more" if len(keys) > _MOST_LISTED else ""
    return (", ".join(keys[:_MOST_LISTED]) or "none") + more
