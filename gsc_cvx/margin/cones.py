"""The cones t ≥ φ(w), for the solver that forms no matrix and so cannot take them as rows.

That solver keeps a multiplier (s, g) in the *dual cone*, where s·t + g·w ≥ 0 all over the cone.
A vector here holds the entries of t or s first, and then those of w or g.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gsc_cvx.data.validation import Array


class Jacobian(NamedTuple):
    """The derivative of a projection."""

    times: Callable[[Array], Array]
    diagonal: Array  # roughly


class Cone(ABC):
    """The points (t, w) with t ≥ φ(w)."""

    @abstractmethod
    def phi(self, w: Array) -> Array:
        """The least t, along the last axis."""

    @abstractmethod
    def support(self, g: Array) -> Array:
        """The most that g·w gains per unit of each entry of t."""

    @abstractmethod
    def project(self, point: Array) -> Array:
        """The nearest point of the dual cone."""

    @abstractmethod
    def jacobian(self, point: Array) -> Jacobian:
        """The derivative of `project`."""


class _TwoNorm(Cone):
    """It is its own dual."""

    def phi(self, w: Array) -> Array:
        return np.sqrt(np.vecdot(w, w))[..., None]

    def support(self, g: Array) -> Array:
        return self.phi(g)

    def project(self, point: Array) -> Array:
        length = math.sqrt(point[1:] @ point[1:])
        if length <= abs(point[0]):
            return point * (point[0] > 0)
        height = (point[0] + length) / 2
        return np.append(height, point[1:] * (height / length))

    def jacobian(self, point: Array) -> Jacobian:
        length = math.sqrt(point[1:] @ point[1:])
        if length <= abs(point[0]):
            return _diagonal(np.full(len(point), float(point[0] > 0)))
        axis, across = point[1:] / length, (1 + point[0] / length) / 2

        def times(v: Array) -> Array:
            along = axis @ v[1:]
            radial = (v[0] + along) / 2
            return np.append(radial, across * v[1:] + (radial - across * along) * axis)

        return Jacobian(times, np.append(0.5, np.full(len(axis), across)))


class _MaxNorm(Cone):
    """Its dual is the cone of the 1-norm, and projecting onto that is soft thresholding."""

    def phi(self, w: Array) -> Array:
        return np.abs(w).max(axis=-1, keepdims=True, initial=0.0)

    def support(self, g: Array) -> Array:
        return np.abs(g).sum(axis=-1, keepdims=True)

    def project(self, point: Array) -> Array:
        threshold = self._threshold(point)
        rest = np.sign(point[1:]) * np.maximum(np.abs(point[1:]) - threshold, 0)
        return np.append(max(point[0] + threshold, 0.0), rest)

    def jacobian(self, point: Array) -> Jacobian:
        if not (threshold := self._threshold(point)):
            return _diagonal(np.full(len(point), float(point[0] > 0)))
        normal = np.append(-1.0, np.sign(point[1:]) * (np.abs(point[1:]) > threshold))
        kept, count = np.abs(normal), normal @ normal
        return Jacobian(lambda v: kept * v - normal * (normal @ v / count), kept * (1 - 1 / count))

    @staticmethod
    def _threshold(point: Array) -> float:
        """The τ ≥ 0 with Σ max(|gⱼ| − τ, 0) = s + τ, or 0 inside the dual cone."""
        sums = np.cumsum(np.append(-point[0], np.sort(np.abs(point[1:]))[::-1]))
        return max(float((sums / np.arange(1, len(sums) + 1)).max()), 0.0)


class _OneNorm(Cone):
    """By Moreau's decomposition, from the projection onto this cone itself."""

    def phi(self, w: Array) -> Array:
        return MAX_NORM.support(w)

    def support(self, g: Array) -> Array:
        return MAX_NORM.phi(g)

    def project(self, point: Array) -> Array:
        return point + MAX_NORM.project(-point)

    def jacobian(self, point: Array) -> Jacobian:
        other = MAX_NORM.jacobian(-point)
        return Jacobian(lambda v: v - other.times(v), 1 - other.diagonal)


class _Absolute(Cone):
    """tⱼ ≥ |wⱼ| for each weight. In tⱼ ± wⱼ that is an orthant, which is its own dual."""

    def phi(self, w: Array) -> Array:
        return np.abs(w)

    def support(self, g: Array) -> Array:
        return np.abs(g)

    def project(self, point: Array) -> Array:
        return self._turned(np.maximum(self._turned(point), 0))

    def jacobian(self, point: Array) -> Jacobian:
        first, second = (self._turned(point) > 0).reshape(2, -1) / 2
        own, other = first + second, first - second

        def times(v: Array) -> Array:
            pairs = v.reshape(2, -1)
            return (own * pairs + other * pairs[::-1]).ravel()

        return Jacobian(times, np.tile(own, 2))

    @staticmethod
    def _turned(v: Array) -> Array:
        t, w = v.reshape(2, -1)
        return np.append(t + w, t - w) / math.sqrt(2)


def _diagonal(entries: Array) -> Jacobian:
    return Jacobian(lambda v: entries * v, entries)


TWO_NORM, MAX_NORM, ONE_NORM, ABSOLUTE = _TwoNorm(), _MaxNorm(), _OneNorm(), _Absolute()
