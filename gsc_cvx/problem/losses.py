"""The losses ψ of a row's residual r = level − margin, with their Fenchel conjugates."""

import math
from abc import ABC, abstractmethod

import numpy as np

from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem.validation import Array


class Loss(ABC):
    """A convex, rising ψ ≥ 0. Its conjugate has one sign, is 0 at 0, and ends at `limit`."""

    name: str
    level: float  # of the data's rows
    limit: float
    is_smooth = True

    @abstractmethod
    def value(self, r: Array) -> Array:
        """ψ(r)."""

    @abstractmethod
    def slope(self, r: Array) -> Array:
        """ψ′(r)."""

    @abstractmethod
    def conjugate(self, s: Array) -> Array:
        """ψ*(s), to a few roundings."""

    @abstractmethod
    def conjugate_derivatives(self, s: Array, rest: Array) -> tuple[Array, Array]:
        """ψ*′(s) and ψ*″(s), where `rest` is `limit` − s. Only solvers use them."""

    def curvature(self, r: Array) -> Array:
        """ψ″(r). Only solvers use it."""
        return np.zeros_like(r)


class _Hinge(Loss):
    name, level, limit, is_smooth = "hinge", 1.0, 1.0, False

    def value(self, r: Array) -> Array:
        return np.maximum(r, 0)

    def slope(self, r: Array) -> Array:
        return r > 0

    def conjugate(self, s: Array) -> Array:
        return np.zeros_like(s)

    def conjugate_derivatives(self, s: Array, rest: Array) -> tuple[Array, Array]:
        return np.zeros_like(s), np.zeros_like(s)


class _SquaredHinge(Loss):
    name, level, limit = "squared_hinge", 1.0, math.inf

    def value(self, r: Array) -> Array:
        return np.maximum(r, 0) ** 2

    def slope(self, r: Array) -> Array:
        return 2 * np.maximum(r, 0)

    def conjugate(self, s: Array) -> Array:
        return s * s / 4

    def conjugate_derivatives(self, s: Array, rest: Array) -> tuple[Array, Array]:
        return s / 2, np.full_like(s, 0.5)

    def curvature(self, r: Array) -> Array:
        return 2.0 * (r > 0)


class _Logistic(Loss):
    name, level, limit = "logistic", 0.0, 1.0

    def value(self, r: Array) -> Array:
        return np.maximum(r, 0) + np.log1p(np.exp(-np.abs(r)))

    def slope(self, r: Array) -> Array:
        return 1 / (1 + np.exp(-np.maximum(r, -700)))

    def conjugate(self, s: Array) -> Array:
        # Both limits only raise the result, towards 0.
        return s * np.log(np.maximum(s, 1e-300)) + (1 - s) * np.log1p(-np.minimum(s, 1 - 2.0**-53))

    def conjugate_derivatives(self, s: Array, rest: Array) -> tuple[Array, Array]:
        return np.log(s / rest), 1 / (s * rest)

    def curvature(self, r: Array) -> Array:
        tail = np.exp(-np.abs(r))
        return tail / (1 + tail) ** 2


LOSSES = HINGE, SQUARED_HINGE, LOGISTIC = _Hinge(), _SquaredHinge(), _Logistic()


def loss_named(name: str) -> Loss:
    """The loss that users call `name`."""
    for loss in LOSSES:
        if isinstance(name, str) and loss.name == name:
            return loss
    raise InvalidInput(f"loss must be {', '.join(repr(one.name) for one in LOSSES)}, not {name!r}")
