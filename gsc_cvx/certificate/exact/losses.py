"""The losses ψ of a residual r, with their conjugates ψ*, each rounded to the safe side."""

import math
from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple

from .arithmetic import INFINITY, ONE, UP, ZERO, add, log_above


class Loss(NamedTuple):
    """What the check needs of a loss."""

    level: Decimal  # of the users' rows
    limit: Decimal  # ψ* is finite from 0 to this
    value_above: Callable[[Decimal], Decimal]
    conjugate_above: Callable[[Decimal], Decimal]
    slope: Callable[[Decimal], Decimal] | None  # if ψ is smooth; it only chooses α, so may be rough


def _logistic_above(r: Decimal) -> Decimal:
    tail = UP.next_plus(UP.exp(max(-abs(r), Decimal(-1000))))
    return max(r, ZERO) + log_above(1 + tail)


LOSSES = {
    "hinge": Loss(
        level=ONE,
        limit=ONE,
        value_above=lambda r: max(r, ZERO),
        conjugate_above=lambda s: ZERO,
        slope=None,
    ),
    "squared_hinge": Loss(
        level=ONE,
        limit=INFINITY,
        value_above=lambda r: max(r, ZERO) ** 2,
        conjugate_above=lambda s: s * s * Decimal("0.25"),
        slope=lambda r: 2 * max(r, ZERO),
    ),
    "logistic": Loss(
        level=ZERO,
        limit=ONE,
        value_above=_logistic_above,
        conjugate_above=lambda s: add(part * log_above(part) for part in (s, 1 - s) if part),
        slope=lambda r: Decimal(1 / (1 + math.exp(min(-float(r), 700)))),
    ),
}
