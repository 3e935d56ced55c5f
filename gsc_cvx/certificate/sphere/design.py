"""The data of a regression as one matrix A, known by products whose rounding is bounded.

A has the columns of X, then a few extra ones such as y, then a column of ones if there is an
intercept. With an intercept, each other column is less a `shift` near its centre, which changes no
fit and keeps a large mean from costing digits. Each row is multiplied by the root of its weight.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import Refusal
from ..rounding import Array

# The error of one rounding, and a tenth more for the terms of higher order in every error bound.
ROUNDING = 1.1 * 2.0**-53
LARGEST_GRAM = 8000  # columns


@dataclass(frozen=True, eq=False)
class Moments:
    """A Gram matrix, such as AᵀA. Entry (i, j) is off by at most error · norms[i] · norms[j]."""

    gram: Array
    norms: Array  # at least the norms of the columns
    error: float


@dataclass(frozen=True, eq=False)
class Residual:
    """‖ρ‖² and Aᵀρ for some ρ within `drift` of Av: like `Moments`, with ρ as one more column."""

    value: float
    gradient: Array
    norm: float
    error: float
    drift: float

    def value_error(self, drift: float = 0.0) -> float:
        """The most that `value` differs from ‖Av‖², if an error in v moves Av by `drift`."""
        drift += self.drift
        rounding = self.error * self.norm**2
        return rounding + drift * (2 * math.sqrt(self.value + rounding) + drift)


class Design(ABC):
    """A, however X is stored. Data that is not in memory supplies the four abstract methods."""

    rows: int
    features: int  # the columns of X
    width: int  # the columns of A
    shift: Array
    weight_range: tuple[float, float]  # the least positive weight, and the largest
    depth: int  # the most roundings that a term of a sum over the rows goes through

    # These choose among ways to a bound, each of which is valid.
    entries: int  # how many numbers a product with A reads
    is_tall: bool  # whether AᵀA is the cheapest way to know A
    precision = 3e-9  # the relative error in an objective that is worth a pass over the data

    @abstractmethod
    def normal(self, v: Array) -> tuple[Any, Array]:
        """‖Av‖² and AᵀAv, from the data."""

    @abstractmethod
    def form_moments(self) -> Moments:
        """AᵀA."""

    @abstractmethod
    def blocks(self) -> Iterator[Array]:
        """The rows of A, a few at a time, dense."""

    @abstractmethod
    def map_rows(self, function: Callable[..., Any]) -> list[Any]:
        """`function(X, *extras, weights)` of the data as given, or of each chunk with weight."""

    @cached_property
    def moments(self) -> Moments:
        """AᵀA, formed once. It is read-only, as solvers share it."""
        moments = self.form_moments()
        moments.gram.flags.writeable = moments.norms.flags.writeable = False
        return moments

    @cached_property
    def norms(self) -> Array:
        """The norms of A's columns."""
        return self.moments.norms

    @property
    def error(self) -> float:
        """The `error` of a sum over the rows. Shifting and weighing a term take up to 8 more."""
        return (self.depth + 8) * ROUNDING

    @property
    def underflow_gain(self) -> float:
        """How much the weights can magnify the root of an error that underflow causes.

        A large weight multiplies a square that has vanished. A tiny one makes a residual vanish,
        which an entry of up to 1e100 then multiplies.
        """
        least, most = self.weight_range
        return math.sqrt(max(most, 1.0)) * (1e30 if least < 1e-100 else 1.0)

    @property
    def has_gram(self) -> bool:
        """Whether AᵀA is small enough to form and factorise."""
        return self.width <= LARGEST_GRAM

    @property
    def gram_flops(self) -> float:
        """What it would still cost to form AᵀA."""
        return 0.0 if self.is_tall or "moments" in vars(self) else self.entries * self.width

    @property
    def is_cheap(self) -> bool:
        """Whether a pass over the data costs next to nothing."""
        return self.entries <= 2**17

    def residual(self, v: Array, precision: float = 0.0) -> Residual:
        """The residual Av: from AᵀA if that gives ‖Av‖² to `precision`, else from the data."""
        if precision and not self.is_cheap:
            gradient, magnitude = self.moments.gram @ v, float(np.abs(v) @ self.norms)
            value, error = float(v @ gradient), self.moments.error + 2 * self.width * ROUNDING
            if error * magnitude**2 <= precision * value:
                return Residual(value, gradient, magnitude, error, 0.0)
        return self.with_errors(v, *self.normal(v))

    def with_errors(self, v: Array, value: float, gradient: Array) -> Residual:
        """What `normal(v)` gave, as a `Residual`."""
        return Residual(float(value), gradient, math.sqrt(value), self.error, self.drift(v))

    def drift(self, v: Array) -> float:
        """How far rounding can move Av, each of whose entries is a sum of `width` terms."""
        return (self.width + 8) * ROUNDING * float(np.abs(v) @ self.norms)


def require_doubles(**arrays: Any) -> None:
    """NumPy computes in an array's own type, and every allowance here is for doubles."""
    for name, array in arrays.items():
        kind = getattr(array, "dtype", np.float64)
        if kind != np.float64:  # the name of a type is slow to find
            raise Refusal(f"{name} must hold doubles, not {kind}")


def add_in_pairs(terms: Iterable[Array]) -> Array:
    """The sum of n arrays, which it overwrites. None goes through more than ⌈log₂ n⌉ additions."""
    sums: list[Array] = []  # of 2ᵏ terms each, for the binary digits k of the count so far
    for count, term in enumerate(terms, start=1):
        while count % 2 == 0:
            term += sums.pop()
            count //= 2
        sums.append(term)
    return sum(reversed(sums[:-1]), sums[-1])


def sum_depth(rows: int, height: int) -> int:
    """The depth of a sum over blocks of up to `height` rows, whose sums are added in pairs."""
    return min(rows, height) + (math.ceil(rows / height) - 1).bit_length()
