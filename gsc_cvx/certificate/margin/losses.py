"""The losses ψ of a residual r = level − margin, with their conjugates ψ*(s) = sup (sr − ψ(r))."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..rounding import Array


@dataclass(frozen=True)
class Loss:
    """A convex, rising ψ whose infimum is 0. `value` and `conjugate` have a depth of at most 16."""

    level: float  # of the users' rows
    limit: float  # ψ* is finite from 0 to this
    is_smooth: bool
    value: Callable[[Array], Array]
    slope: Callable[[Array], Array]  # only chooses α, so no proof rests on its accuracy
    conjugate: Callable[[Array], Array]


def _logistic_conjugate(s: Array) -> Array:
    # Both terms are negative, so nothing cancels. Both limits only raise the result, towards 0.
    return s * np.log(np.maximum(s, 1e-300)) + (1 - s) * np.log1p(-np.minimum(s, 1 - 2.0**-53))


HINGE = Loss(
    level=1.0,
    limit=1.0,
    is_smooth=False,
    value=lambda r: np.maximum(r, 0),
    slope=lambda r: r > 0,
    conjugate=np.zeros_like,
)
SQUARED_HINGE = Loss(
    level=1.0,
    limit=math.inf,
    is_smooth=True,
    value=lambda r: np.maximum(r, 0) ** 2,
    slope=lambda r: 2 * np.maximum(r, 0),
    conjugate=lambda s: s * s / 4,
)
LOGISTIC = Loss(
    level=0.0,
    limit=1.0,
    is_smooth=True,
    value=lambda r: np.maximum(r, 0) + np.log1p(np.exp(-np.abs(r))),
    slope=lambda r: 1 / (1 + np.exp(-np.maximum(r, -700))),
    conjugate=_logistic_conjugate,
)
LOSSES = {"hinge": HINGE, "squared_hinge": SQUARED_HINGE, "logistic": LOGISTIC}
