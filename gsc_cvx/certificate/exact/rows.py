"""The rows of a problem, one at a time. A row adds weight·ψ(level − entries·(w, b, φ))."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from .arithmetic import DOWN, INFINITY, ONE, ZERO, add, exact
from .errors import OutOfScope
from .losses import LOSSES

Entries = list[tuple[int, Decimal]]  # the places and the values of the coefficients that are not 0


@dataclass(frozen=True)
class Row:
    """`y` is the coefficient of b, which is among the entries as well."""

    entries: Entries
    y: Decimal
    level: Decimal
    weight: Decimal
    loss: str

    def residual(self, point: Any) -> Decimal:
        """The level less the margin."""
        return self.level - add(value * point[place] for place, value in self.entries)

    def dual_part(self, proposed: Decimal, share: Decimal) -> tuple[Decimal, Decimal]:
        """An allowed α near a proposed one, and at most h·α − Cψ*(α/C), for C = share·weight."""
        weight = share * self.weight
        if proposed <= 0 or not weight:
            return ZERO, ZERO
        loss = LOSSES[self.loss]
        if loss.slope is None:  # the hinge, whose weight may be infinite
            alpha = min(proposed, weight)
            return alpha, self.level * alpha
        s = min(DOWN.divide(proposed, weight), loss.limit)
        return weight * s, weight * (self.level * s - loss.conjugate_above(s))

    def slope(self, point: Any) -> Decimal:
        """About ψ′ at a point, for a smooth loss."""
        slope = LOSSES[self.loss].slope
        assert slope is not None
        return slope(self.residual(point))

    def loss_above(self, r: Decimal) -> Decimal:
        """At least ψ(r)."""
        return LOSSES[self.loss].value_above(r)


def budget_table(statement: Any) -> tuple[list[Decimal], Any]:
    """A share for each repeat of the users, rounded down, and each user's budget in each repeat."""
    stated, users = statement.budgets, len(statement.y)
    kept = [k for k, share in enumerate(stated.shares) if share > 0]
    table = np.array([np.broadcast_to(stated.values[k], users) for k in kept], dtype=float)
    if statement.sample_weight is None or stated.rule == "range":
        agrees = np.equal(statement.y, statement.z)
        return [ONE], [np.where(agrees, table.min(axis=0), table.max(axis=0))]
    if stated.rule == "worst":
        return [ONE] * len(kept), table
    return proportions([stated.shares[k] for k in kept]), table


def proportions(numbers: Any) -> list[Decimal]:
    """Each number's part of their sum, rounded down. Lighter rows can only lower the objective."""
    parts = exact(numbers)
    whole = add(parts)
    return [DOWN.divide(part, whole) for part in parts]


def term_rows(statement: Any, features: int, ridge: Decimal) -> Iterator[Row]:
    """The penalties and the constraints of a linear problem. `ridge` is the part not added to λ."""
    penalty = {name: Decimal(weight) for name, weight in statement.penalty.items()} | {
        "ridge": ridge
    }
    weights, intercept = range(features), [features] if statement.has_intercept else []

    def unit(place: int, sign: int, weight: Decimal = INFINITY, loss: str = "hinge") -> Row:
        return Row(
            [(place, Decimal(sign))], Decimal(sign * (place == features)), ZERO, weight, loss
        )

    for name, places, signs in (
        ("lasso", weights, (1, -1)),
        ("intercept_lasso", intercept, (1, -1)),
        ("norm", [features + 1], (-1,)),
        ("dual_norm", [features + 1], (-1,)),
        ("ridge", weights, (1, -1)),
        ("intercept_ridge", intercept, (1, -1)),
    ):
        if penalty.get(name):
            loss = "squared_hinge" if name.endswith("ridge") else "hinge"
            yield from (
                unit(place, sign, penalty[name], loss) for sign in signs for place in places
            )
    rules = statement.constraints
    yield from (unit(int(place), 1) for place in rules.nonnegative)
    yield from (unit(int(place), -1) for place in rules.nonpositive)
    for sign, limits in (1, rules.lower), (-1, rules.upper):
        for coefficients, limit in zip(rules.matrix, limits, strict=True):
            if math.isfinite(limit):
                *a, y = sign * exact(coefficients)
                y = y if statement.has_intercept else ZERO
                entries = [(place, value) for place, value in enumerate([*a, y]) if value]
                yield Row(entries, y, sign * Decimal(limit), INFINITY, "hinge")


def whole_steps(room: float, step: float) -> int:
    """How many steps fit into a room, which the problem defines by this formula in doubles."""
    steps = float(room) / float(step) + 1e-9
    if math.isinf(steps):
        raise OutOfScope("a step is too small to be counted")
    return math.floor(steps)
