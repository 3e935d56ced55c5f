"""The data of a regression as one matrix A, and products with it whose rounding is bounded.

A has the columns of X, then a few extra ones such as y, then a column of ones if there is an
intercept. Each row is multiplied by the root of its weight. With an intercept, each column is
less a `shift` near its centre, which changes no fit and keeps a large mean from costing digits.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np

from gsc_cvx.problem.validation import Array

# The unit roundoff, and a tenth more for the terms of higher order in every error bound.
ROUNDING = 1.1 * 2.0**-53
LARGEST_GRAM = 8000  # columns

_CHEAP_ENTRIES = 2**17


@dataclass(frozen=True, eq=False)
class Moments:
    """AᵀA. Entry (i, j) is off by at most error · norms[i] · norms[j]."""

    gram: Array
    norms: Array  # at least the norms of A's columns
    error: float


@dataclass(frozen=True, eq=False)
class Residual:
    """‖ρ‖² and Aᵀρ, for some vector ρ within `drift` of the true residual Av."""

    value: float
    gradient: Array
    value_error: float
    gradient_error: float  # for each unit of a column's norm
    drift: float

    def error(self, drift: float) -> float:
        """The most that `value` is off by, if v itself is off by enough to move Av by `drift`."""
        drift += self.drift
        return self.value_error + drift * (2 * math.sqrt(self.value + self.value_error) + drift)


class Design(ABC):
    """A, however X is stored."""

    rows: int
    features: int  # the columns of X
    width: int  # the columns of A
    shift: Array
    weight_range: tuple[float, float]  # the least positive weight, and the largest
    depth: int  # the most roundings that one term of Aᵀρ goes through
    is_tall: bool  # whether AᵀA is the cheapest way to know A
    precision = 3e-9  # the relative error in an objective that is worth a pass over the data
    _known: Mapping[bytes, Residual] = MappingProxyType({})

    @abstractmethod
    def normal(self, v: Array) -> tuple[float, Array]:
        """‖Av‖² and AᵀAv, from the data."""

    @abstractmethod
    def blocks(self) -> Iterator[Array]:
        """The rows of A, a few at a time, dense."""

    @abstractmethod
    def distinct_rows(self, columns: Array) -> Array:
        """The distinct rows of positive weight in some columns of X, exactly as given."""

    @abstractmethod
    def map_rows(self, function: Callable[..., Any]) -> list[Any]:
        """`function(X, *extras, weights)` of the data as given, or of each chunk that counts."""

    @abstractmethod
    def per_row(self, function: Callable[..., Array]) -> Any:
        """The same for a function that gives a number for each row: one vector, lazy for Dask."""

    @abstractmethod
    def extra_squares(self, v: Array) -> tuple[float, float, float]:
        """For a v that is 0 on X: the sum of the weights, ‖Av‖², and that about Av's mean."""

    def _column_norms(self) -> Array:
        return self.moments.norms

    @abstractmethod
    def _moments(self) -> Moments: ...

    @cached_property
    def moments(self) -> Moments:
        """AᵀA, formed once."""
        moments = self._moments()
        moments.gram.flags.writeable = moments.norms.flags.writeable = False
        return moments

    @cached_property
    def norms(self) -> Array:
        """The norms of A's columns."""
        return self.moments.norms if self.is_tall else self._column_norms()

    @property
    def underflow_gain(self) -> float:
        """How much the weights can magnify the root of an error that underflow causes.

        A large weight multiplies a square that has vanished. A tiny one makes a residual vanish,
        which an entry of up to 1e100 then multiplies.
        """
        least, most = self.weight_range
        return math.sqrt(max(most, 1.0)) * (1e30 if least < 1e-100 else 1.0)

    @property
    def gram_flops(self) -> float:
        """What it would still cost to form AᵀA."""
        return 0.0 if self.is_tall or "moments" in vars(self) else self.entries * self.width

    @property
    def has_gram(self) -> bool:
        """Whether AᵀA is small enough to form and factorise."""
        return self.width <= LARGEST_GRAM

    @property
    def entries(self) -> int:
        """How many numbers a product with A reads."""
        return self.rows * self.width

    @property
    def is_cheap(self) -> bool:
        """Whether a pass over the data costs next to nothing."""
        return self.entries <= _CHEAP_ENTRIES

    def gram_rows(self, columns: Array) -> tuple[Array, float]:
        """Some rows of AᵀA, and their error as in `Moments`."""
        if self.is_tall or (self.has_gram and len(columns) > 32):
            return self.moments.gram[columns], self.moments.error
        rows = [self.normal(np.eye(1, self.width, column)[0])[1] for column in columns]
        return np.reshape(rows, (len(columns), self.width)), (self.depth + 8) * ROUNDING

    def residual(self, v: Array, precision: float = 0.0) -> Residual:
        """The residual Av: from AᵀA if that gives ‖Av‖² to `precision`, else from the data."""
        if self._known and (known := self._known.get(v.tobytes())):
            return known
        if precision and not self.is_cheap:
            size = float(np.abs(v) @ self.norms)
            gradient = self.moments.gram @ v
            error = (self.moments.error + 2 * self.width * ROUNDING) * size
            value = float(v @ gradient)
            if error * size <= precision * value:
                return Residual(value, gradient, error * size, error, 0.0)
        return self._bracket(v, *self.normal(v))

    def precompute(self, vectors: Array) -> None:  # noqa: B027
        """Keep `residual` of each row of `vectors`, if they cost less together than one by one."""

    def _bracket(self, v: Array, value: float, gradient: Array) -> Residual:
        error = (self.depth + 8) * ROUNDING
        drift = (self.width + 8) * ROUNDING * float(np.abs(v) @ self.norms)
        return Residual(value, gradient, error * value, error * math.sqrt(value), drift)


def distinct(blocks: Iterable[Array]) -> Array:
    """The distinct rows in some blocks. Bytes compare many times faster than rows of numbers."""
    seen: dict[bytes, None] = {}
    for block in blocks:
        rows = np.ascontiguousarray(block + 0.0).view(f"V{8 * block.shape[1]}")  # without −0
        seen |= dict.fromkeys(rows.ravel().tolist())
    return np.frombuffer(b"".join(seen)).reshape(len(seen), -1)
