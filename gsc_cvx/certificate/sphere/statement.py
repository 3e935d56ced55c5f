"""The two regressions as plain arrays of doubles, and numbers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import require
from ..rounding import Array
from .design import Design, require_doubles
from .memory import InMemory


@dataclass(frozen=True, eq=False)
class SphereStatement:
    """Minimise ‖Lx − b‖² subject to ‖x‖ = radius."""

    L: Any  # an array, a `csr_array`, or a `Design` that holds b too
    b: Array
    radius: float = 1.0

    def __post_init__(self) -> None:
        require_doubles(radius=self.radius)

    @cached_property
    def design(self) -> Design:
        """The columns of L, and b."""
        return self.L if isinstance(self.L, Design) else InMemory(self.L, [self.b], None, False)


@dataclass(frozen=True, eq=False)
class StackelbergStatement:
    """Minimise ridge·‖w‖² + Σₖ sharesₖ Σᵢ weightᵢ((αₖzᵢ + w·xᵢ + b)/(1 + αₖ) − yᵢ)².

    Here αₖ = t²/pricesₖ, and t is the norm of the movable weights that is dual to the cost.
    """

    X: Any  # an array, a `csr_array`, or a `Design` that holds z, y and the weights too
    y: Array
    z: Array
    prices: Array  # distinct, the largest first; it may be infinite
    shares: Array  # their sum is 1
    ridge: float = 0.0
    scale: Array | None = None  # a move δ costs ‖scale ∘ δ‖²,
    metric: Array | None = None  # or δᵀ·metric·δ
    immutable: Any = ()  # the indices of the columns that nobody can change
    fit_intercept: bool = True
    sample_weight: Array | None = None

    def __post_init__(self) -> None:
        prices, shares = self.prices, self.shares
        require_doubles(prices=prices, shares=shares, ridge=self.ridge)
        require_doubles(scale=self.scale, metric=self.metric)
        require(prices[-1] > 0 and (prices[1:] < prices[:-1]).all(), "prices must fall towards 0")
        is_whole = abs(shares.sum() - 1) <= len(shares) * np.finfo(float).eps
        require(shares.min() > 0 and is_whole, "shares must be positive, with a sum of 1")
        require(self.ridge >= 0, "the ridge must not be negative")

    @cached_property
    def design(self) -> Design:
        """The columns of X, z, y, and a column of ones if there is an intercept."""
        if isinstance(self.X, Design):
            return self.X
        return InMemory(self.X, [self.z, self.y], self.sample_weight, self.fit_intercept)
