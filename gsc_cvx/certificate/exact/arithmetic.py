"""Decimal numbers of any length. Every double is one, and their sums and products are exact.

Quotients, roots and logarithms are taken to 40 digits, and rounded to the side that is safe.
"""

import decimal
import math
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import numpy as np

ZERO, ONE, INFINITY = Decimal(0), Decimal(1), Decimal("Infinity")

_RANGE: dict[str, Any] = {"Emin": decimal.MIN_EMIN, "Emax": decimal.MAX_EMAX}
# Under this context, an operator that would have to round raises an error.
EXACT = decimal.Context(
    decimal.MAX_PREC, traps=[decimal.Inexact, decimal.InvalidOperation], **_RANGE
)
UP = decimal.Context(40, decimal.ROUND_CEILING, **_RANGE)
DOWN = decimal.Context(40, decimal.ROUND_FLOOR, **_RANGE)


def exact(numbers: Any) -> Any:
    """Doubles as decimals, in an array of the same shape."""
    return np.frompyfunc(Decimal, 1, 1)(np.asarray(numbers, dtype=float))


def add(numbers: Iterable[Decimal]) -> Decimal:
    """Their sum."""
    return sum(numbers, ZERO)


def root_above(x: Decimal) -> Decimal:
    """At least √x. The library rounds roots, logarithms and powers to the nearest."""
    root = UP.sqrt(x)
    return root if root * root >= x else UP.next_plus(root)


def log_above(x: Decimal) -> Decimal:
    """At least log x."""
    return UP.next_plus(UP.ln(x)) if x != 1 else ZERO


def norm_above(vector: Iterable[Decimal], order: float) -> Decimal:
    """At least the norm of order 1, 2 or ∞."""
    if order == 2:
        return root_above(add(x * x for x in vector))
    return add(map(abs, vector)) if order == 1 else max(map(abs, vector), default=ZERO)


def double_towards(x: Decimal, side: float) -> float:
    """The nearest double that lies on one side of x, where `side` is −∞ or +∞."""
    nearest = float(x)
    is_wrong = Decimal(nearest) < x if side > 0 else Decimal(nearest) > x
    return math.nextafter(nearest, side) if is_wrong else nearest
