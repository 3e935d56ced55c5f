"""Reading a student's answer."""

from copy import deepcopy

import numpy as np


class Wrong(Exception):
    """The message says what is wrong with the answer."""


class Unanswered(Exception):
    """The exercise is as it was handed out."""


def require(condition, fault):
    """Reject the answer unless the condition holds."""
    if not condition:
        raise Wrong(fault)


def call(function, *arguments):
    """What the student's function returns. It gets copies, which it is free to change."""
    require(callable(function), "pass the function itself, without calling it.")
    value = function(*deepcopy(arguments))
    if value is ...:
        raise Unanswered
    require(value is not None, "the function returns nothing.")
    return value


def numbers(value, *shape):
    """The answer as finite numbers of this shape. A row or a column will do for a vector."""
    wanted = f"an array of shape {shape}" if shape else "one number"
    try:
        array = np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        raise Wrong(f"the answer must be {wanted}, not a {type(value).__name__}.") from None
    fits = array.squeeze().shape == np.empty(shape).squeeze().shape
    require(fits, f"the answer must be {wanted}, but has shape {array.shape}.")
    require(np.isfinite(array).all(), "the answer holds None, NaN or infinity.")
    return array.reshape(shape) if shape else array.item()


def model(value, features):
    """The answer as weights and an intercept."""
    if hasattr(value, "coef"):
        value = value.coef, value.intercept
    require(
        isinstance(value, tuple | list) and len(value) == 2, "the answer must be a pair (w, b)."
    )
    return numbers(value[0], features), numbers(value[1])


def compare(given, expected, slips, otherwise):
    """Accept `expected`. `slips` maps what to say of a common slip to what it gives."""
    given = numbers(given, *np.shape(expected))
    if not np.allclose(given, expected, rtol=1e-6, atol=1e-9):
        faults = (fault for fault, value in slips.items() if np.allclose(given, value))
        raise Wrong(next(faults, otherwise))


def clouds(rows=40, features=2):
    """Two overlapping classes that the student has not seen."""
    y = np.tile([-1, 1], rows // 2)
    return np.random.default_rng(7).normal(size=(rows, features)) + 1.5 * y[:, None] + 1, y
