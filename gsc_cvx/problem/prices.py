"""A price of moving that is not known."""

import math
from typing import Any

import numpy as np

from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array, require_same_rows
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem.immutable import Immutable

MOST_PRICES = 100
_RANGE = 1e-30, 1e30  # of a finite price, and so that powers of their ratios stay finite
_LEAST_SHARE = 1e-30


class Prices(Immutable):
    """Each provider has one of several prices γ. The objective is the expected sum of squares.

    Args:
        values: The prices. A provider whose price is `math.inf` never moves.
        shares: How many providers have each; only the ratios matter. Equal by default.
    """

    values: Array
    shares: Array

    def __init__(self, values: Any, shares: Any = None) -> None:
        require_same_rows(values=values, shares=shares)
        values = np.array(check.as_floats("values", values), ndmin=1)
        if values.ndim != 1 or not 0 < len(values) <= MOST_PRICES:
            raise InvalidInput(f"Prices takes 1 to {MOST_PRICES} values, not shape {values.shape}")
        least, most = _RANGE
        bad = values[~((values >= least) & (values <= most) | (values == math.inf))]
        if len(bad):
            raise InvalidInput(
                f"a price must be positive, from {least:g} to {most:g}, or inf; not {bad[0]:g}"
            )
        shares = None if shares is None else np.atleast_1d(shares)
        shares = check.as_shares(shares, len(values), per="price")
        if shares[shares > 0].min() < _LEAST_SHARE:
            raise InvalidInput(
                f"each of shares must be 0, or at least {_LEAST_SHARE:g} of them all"
            )
        self._set(values=check.read_only(values), shares=shares)

    def __repr__(self) -> str:
        return f"Prices({self.values.tolist()}, shares={self.shares.tolist()})"


def as_gamma(name: str, gamma: Any) -> float | Prices:
    """One price, or `Prices`."""
    if isinstance(gamma, Prices):
        return gamma
    if (numbers := check.as_floats(name, gamma)).size > 1:
        raise InvalidInput(f"{name} must be one number; for a mixture, pass Prices({name})")
    never_moves = numbers.ravel().tolist() == [math.inf]
    return Prices(math.inf) if never_moves else check.as_positive(name, gamma)


def as_prices(gamma: float | Prices) -> Prices:
    """The distinct prices that some provider has, the largest first."""
    values, shares = np.array([gamma]), np.ones(1)
    if isinstance(gamma, Prices):
        negated, place = np.unique(-gamma.values[gamma.shares > 0], return_inverse=True)
        values = -negated
        shares = np.bincount(place, gamma.shares[gamma.shares > 0]).astype(float)
    prices = object.__new__(Prices)
    prices._set(values=values, shares=shares if len(shares) > 1 else np.ones(1))
    return prices


def alphas(values: Any, norm: float) -> Array:
    """α = t²/γ at each price, divided first so that t² cannot underflow."""
    return (norm / np.sqrt(values)) ** 2


def expected_moves(gamma: float | Prices, norm: float) -> tuple[float, float]:
    """The share of the way to z that a prediction goes, and the move for each unit of that way."""
    prices = as_prices(gamma)
    distances = norm / (prices.values + norm * norm)
    return float(prices.shares @ distances * norm), float(prices.shares @ distances)
