"""Scorecards: the users' entries, and the support function over each column's options."""

import math
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from .arithmetic import ONE, ZERO, add, root_above
from .errors import insist
from .rows import Entries, Row, whole_steps


class Scorecard:
    """A scorecard's problem. A point is (w, b, the steps of the falling columns)."""

    kind, p, has_intercept, skew = "scorecard", 2, True, ZERO

    def __init__(self, statement: Any) -> None:
        self.statement, self.features = statement, 0
        self.columns = []  # each with the places of its weights, and its options
        for column in statement.columns:
            if hasattr(column, "codes"):
                count = column.count
                options = range(count) if math.isfinite(column.price) else range(0)
            else:
                count = len(column.edges) + len(column.special) + int(column.has_empty)
                options = column.options
            self.columns.append((column, range(self.features, self.features + count), options))
            self.features += count
        self.axes, self.width = len(self.columns), 2 * self.features + 1
        last = [column.count - 1 if hasattr(column, "codes") else 1 for column in statement.columns]
        self.root = [ZERO] * self.axes, [Decimal(int(option)) for option in last]
        self.lam = Decimal(statement.lam) + Decimal(statement.ridge)
        self.lasso = Decimal(statement.lasso)

    def use_basis(self, basis: Any) -> None:
        """Refuse any basis."""
        insist(not basis.size, "a scorecard takes no basis")

    def terms(self) -> Iterator[Row]:
        """A scorecard has no rows but its users."""
        return iter(())

    def growth(self) -> tuple[Decimal, Decimal]:
        """Without terms, only λ limits a model's size."""
        return ZERO, ZERO

    def entries(self, user: int, budget: float) -> Entries:
        """A user's label, at b and at every weight that their best move earns under some option."""
        earned = [self.features]
        for column, places, options in self.columns:
            if hasattr(column, "codes"):
                earned += [places[column.codes[user]]] if budget < column.price else []
                continue
            x, steps, special = float(column.values[user]), len(column.edges), list(column.special)
            if math.isnan(x):
                earned += places[steps + len(special) :]
            elif x in special:
                earned.append(places[steps + special.index(x)])
            elif not len(options):
                earned += [places[k] for k in range(steps) if x >= column.edges[k]]
            else:
                for option in set(options):
                    rises = (self.statement.z[user] > 0) == (option == 1)
                    moved, first = _moved(column, x, budget, rises), self._steps(places, option)
                    earned += [first + k for k in range(steps) if moved >= column.edges[k]]
        y = Decimal(int(self.statement.y[user]))
        return [(place, y) for place in earned]

    def is_empty(self, low: list[Decimal], high: list[Decimal]) -> bool:
        """Whether a box leaves some column with options none of them."""
        return any(
            len(options) and not any(a <= int(option) <= b for option in options)
            for (_, _, options), a, b in zip(self.columns, low, high, strict=True)
        )

    def support(
        self, G: Any, unit: Decimal, box: Any, mu: Decimal, radius: Decimal | None
    ) -> tuple[Decimal, Decimal]:
        """K, which is 0, and L, rounded up. G and L are `unit` times too large."""

        def gain(x: Decimal) -> Decimal:
            return max(x - unit * self.lasso, ZERO) ** 2

        square = ZERO
        for (column, places, options), low, high in zip(self.columns, *box, strict=True):
            allowed = [int(option) for option in options if low <= int(option) <= high]
            if not len(options):
                square += add(gain(abs(G[place])) for place in places)
            elif hasattr(column, "codes"):
                gains = [gain(-int(self.statement.z[0]) * G[place]) for place in places]
                square += max((add(gains) - gains[option] for option in allowed), default=ZERO)
            else:
                steps, by_option = len(column.edges), [ZERO]
                for option in allowed:
                    own = G[self._steps(places, option) :][:steps]
                    by_option.append(add(gain(x if option == 1 else -x) for x in own))
                square += max(by_option) + add(gain(abs(G[place])) for place in places[steps:])
        return ZERO, root_above(square)

    def points(self, w: Any, b: Decimal) -> list[tuple[list[Decimal], Decimal]]:
        """The model's point with its squared size, or nothing if no option fits some column."""
        point = [*w, b, *[ZERO] * self.features]
        for column, places, options in self.columns:
            if not len(options):
                continue
            if hasattr(column, "codes"):
                if max(int(self.statement.z[0]) * w[place] for place in places) != 0:
                    return []
                continue
            steps = places[: len(column.edges)]
            signs = {option: ONE if option == 1 else -ONE for option in options}
            fitting = [o for o, sign in signs.items() if all(sign * w[k] >= 0 for k in steps)]
            if not fitting:
                return []
            for k, place in enumerate(steps):
                point[place] = ZERO
                point[self._steps(places, fitting[0]) + k] = w[place]
        return [(point, add(x * x for x in w))]

    def _steps(self, places: range, option: int) -> int:
        """Where a column's steps begin in a point, under an option."""
        return places.start if option == 1 else self.features + 1 + places.start


def _moved(column: Any, x: float, budget: float, rises: bool) -> float:
    """The value after the longest move, which the problem defines by these formulas in doubles."""
    rate = column.up if rises else column.down
    reach = 1e200 * (budget > 0) if math.isinf(rate) else budget * rate
    if column.step:
        distance = max(column.upper - x if rises else x - column.lower, 0)
        room = column.step * whole_steps(min(reach, distance), column.step)
        return x + room if rises else x - room
    return min(x + reach, max(column.upper, x)) if rises else max(x - reach, min(column.lower, x))
