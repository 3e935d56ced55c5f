"""Users with room to move each feature up and down, within limits and by whole steps."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data.factored import Factored
from gsc_cvx.data.matrix import Matrix
from gsc_cvx.data.validation import LARGEST_ENTRY, Array, dense, read_only
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem.costs import words
from gsc_cvx.problem.costs.base import Cost, FittedCost, Relaxation
from gsc_cvx.problem.costs.box_moves import STEP_SLACK, BoxMoves
from gsc_cvx.problem.costs.moves import Moves, Scored
from gsc_cvx.problem.costs.norm import NormCost
from gsc_cvx.problem.costs.sparse_rooms import factored_shifts
from gsc_cvx.problem.costs.words import Fact, number
from gsc_cvx.problem.names import Names, as_keys, by_column, column_title, snapshot

LARGEST_ROOM = 2**27  # rows, times budgets, times the features that can move
_MOST_WRITTEN_OUT = 400  # movable features of sparse data, beyond which shifts are factored
_PARTS = "up", "down", "lower", "upper", "step"


class BoxCost(Cost):
    """A user with budget ρ may raise feature j by ρ·upⱼ and lower it by ρ·downⱼ, all at once.

    Each of the first four arguments is one number, one per column, or a mapping from columns to
    numbers.

    Args:
        up: The room to rise; 0 for the columns left out. It may be infinite where `upper` is not.
        down: The room to fall; 0 for the columns left out. It may be infinite where `lower` is not.
        lower: Nobody moves below this, and a user who is already below cannot fall.
        upper: Nobody moves above this, and a user who is already above cannot rise.
        integer: The columns that move by whole steps of 1, or a mapping from them to their steps.
        switch: A mapping from columns of text to a price. A user whose budget is at least the
            price can claim any one category of the column. Linear problems have no such columns,
            so this is for scorecards and for `evaluate`.
    """

    up: Any
    down: Any
    lower: Any
    upper: Any
    integer: Any
    switch: Any = None

    def __init__(
        self,
        up: Any = 0.0,
        down: Any = 0.0,
        *,
        lower: Any = None,
        upper: Any = None,
        integer: Any = (),
        switch: Any = None,
    ) -> None:
        for name, values in ("up", up), ("down", down), ("lower", lower), ("upper", upper):
            self._set(**{name: snapshot(name, values)})
        self._set(integer=dict(integer) if hasattr(integer, "keys") else as_keys(integer))
        if switch is not None:
            if not hasattr(switch, "keys"):
                raise InvalidInput(
                    "switch must map columns to the budget that switching takes, such as "
                    f"{{'purpose': 0.5}}, not be a {type(switch).__name__}"
                )
            self._set(switch=dict(switch))

    def __repr__(self) -> str:
        shown = {name: getattr(v, "tolist", lambda v=v: v)() for name, v in vars(self).items()}
        return f"BoxCost({', '.join(f'{name}={value!r}' for name, value in shown.items())})"

    @classmethod
    def from_statement(cls, **parts: Any) -> Self:
        """The cost that a fitted cost's `statement()` describes.

        Args:
            **parts: The statement's entries, but for its kind.
        """
        steps = {j: float(step) for j, step in enumerate(parts.pop("step")) if step}
        prices = enumerate(parts.pop("switch", ()))
        switch = {j: float(price) for j, price in prices if price != math.inf}
        return cls(**parts, integer=steps, switch=switch or None)

    def fit(self, columns: int, names: Names) -> "Box":
        """Check the cost against a data set whose columns are all numbers.

        Args:
            columns: How many columns the data has.
            names: Their names, or `None`.
        """
        if self.switch:
            raise InvalidInput(
                "switch needs columns of text, and a linear model takes only numbers. Use a "
                "ScorecardProblem or a StrategicScorecard, or leave switch out"
            )
        return self.fit_table(names, np.zeros(columns, dtype=bool))

    def fit_table(self, names: Names, is_text: Any) -> "Box":
        """Check the cost against a table that may hold text and empty cells.

        Args:
            names: The columns' names, or `None`.
            is_text: For each column, whether it holds categories and not numbers.
        """
        is_text = np.asarray(is_text, dtype=bool)
        steps = self.integer
        steps = steps if isinstance(steps, Mapping) else dict.fromkeys(steps, 1.0)
        box = Box(
            _for_numbers("up", self.up, 0.0, names, is_text),
            _for_numbers("down", self.down, 0.0, names, is_text),
            _for_numbers("lower", self.lower, -math.inf, names, is_text),
            _for_numbers("upper", self.upper, math.inf, names, is_text),
            _for_numbers("integer", steps, 0.0, names, is_text),
            _by_column("switch", self.switch, math.inf, names, len(is_text)),
        )
        most = LARGEST_ENTRY
        for is_valid, rule in (
            (box.up >= 0, "up must be 0 or more"),
            (box.down >= 0, "down must be 0 or more"),
            ((box.step >= 0) & (box.step <= most), "a step must be positive and finite"),
            ((box.step == 0) | (box.step >= 1 / most), f"a step must be at least {1 / most:g}"),
            (box.lower <= box.upper, "lower must be a number no larger than upper"),
            ((box.up <= most) | (box.upper <= most), "up or upper must be finite"),
            ((box.down <= most) | (box.lower >= -most), "down or lower must be finite"),
            (box.switch > 0, "the price of a switch must be positive"),
            (
                is_text | (box.switch == math.inf),
                "switch does not apply, as it holds numbers; make it categorical if they are codes",
            ),
        ):
            if not is_valid.all():
                column = column_title(is_valid.argmin(), names)
                raise InvalidInput(f"for the column {column}, {rule}")
        return box


def _by_column(option: str, values: Any, default: float, names: Names, columns: int) -> Array:
    ordered = by_column(option, values, columns, names, default=default)
    if ordered.ndim != 1:
        raise InvalidInput(f"{option} must have one number per column, not shape {ordered.shape}")
    return read_only(ordered)


def _for_numbers(option: str, values: Any, default: float, names: Names, is_text: Array) -> Array:
    """An option that only columns of numbers can have. One number serves all of those."""
    ordered = _by_column(option, values, default, names, len(is_text))
    if isinstance(values, np.ndarray) and values.ndim == 0:
        return read_only(np.where(is_text, default, ordered))
    is_misplaced = is_text & (ordered != default)
    if is_misplaced.any():
        raise InvalidInput(
            f"{option} has the column {column_title(is_misplaced.argmax(), names)}, which holds "
            "categories; use switch to let users change it"
        )
    return ordered


class Box(FittedCost):
    """A `BoxCost` fitted to the columns of one data set, with an entry for each column.

    Its φ is (w⁺, w⁻), the positive and the negative parts of the movable weights, and its
    regulariser is ‖w‖₂². `step` is 0 where a feature is continuous, and `switch` is infinite where
    no category can be claimed.
    """

    def __init__(
        self, up: Array, down: Array, lower: Array, upper: Array, step: Array, switch: Any = None
    ) -> None:
        can_move = (up > 0) | (down > 0)
        super().__init__(np.flatnonzero(can_move), np.flatnonzero(~can_move))
        self.up, self.down, self.lower, self.upper, self.step = up, down, lower, upper, step
        self.switch = np.full(len(up), math.inf) if switch is None else switch
        self.switchable = np.flatnonzero(self.switch < math.inf)

    def __setstate__(self, state: dict[str, Any]) -> None:
        Box.__init__(self, **{name: state[name] for name in (*_PARTS, "switch") if name in state})

    def phi(self, coef: Array) -> Array:
        movable = coef[self.movable]
        return np.maximum(np.append(movable, -movable), 0)

    def phi_gradient(self, coef: Array, factors: Array) -> Array:
        movable, (positive, negative) = coef[self.movable], np.split(factors, 2)
        return np.where(movable > 0, positive, negative) * np.sign(movable)

    def relaxation(self, v: Any, unit: float) -> Relaxation:
        import cvxpy as cp

        t = cp.Variable(len(self.movable), name="t")  # stands for |v|, entry by entry
        parts = cp.hstack([t + v, t - v]) / 2
        return Relaxation(t / unit, parts / unit, cp.sum_squares(t), [parts >= 0])

    def moves(self, scene: Scored, z: Any) -> Moves:
        return BoxMoves(scene, z)

    def shifts(self, X: Matrix, y: Array, z: Array, budget: Array) -> Array | Factored:
        if self.factors_shifts(X):
            settings = np.column_stack([getattr(self, name)[self.movable] for name in _PARTS])
            return factored_shifts(X[:, self.movable], y, z, budget, settings, self._movable_room)
        # A user who wants +1 raises the features of positive weight, and lowers the others.
        up, down = self.room(X, budget)
        rooms = np.where(z[:, None] > 0, np.hstack([up, down]), np.hstack([down, up]))
        return (y * z)[:, None] * rooms

    def factors_shifts(self, X: Matrix) -> bool:
        return sp.issparse(X) and len(self.movable) > _MOST_WRITTEN_OUT

    def largest_shift(self, shifts: Array | Factored) -> float:
        if isinstance(shifts, Factored):
            sizes = shifts.column_sizes()
        else:
            sizes = np.maximum(shifts.max(axis=0), -shifts.min(axis=0))
        return float(np.hypot.reduce(sizes.reshape(2, -1).max(axis=0))) * (1 + 1e-9)

    def require_rows_fit(self, rows: int) -> None:
        if rows * len(self.movable) > LARGEST_ROOM:
            raise InvalidInput(
                f"a BoxCost holds each row's room in each feature that can move, for each budget: "
                f"{rows:,} × {len(self.movable):,} is above the limit of {LARGEST_ROOM:,}"
            )

    def room(self, X: Matrix, budget: Array) -> tuple[Array, Array]:
        """How far each row can raise each movable feature, and how far it can lower it."""
        self.require_rows_fit(X.shape[0])
        return self._room(self.movable, dense(X[:, self.movable]), budget[:, None])

    def column_room(self, column: int, values: Array, budget: Any) -> tuple[Array, Array]:
        """How far each of a column's values can rise, and fall. An empty cell, NaN, has no room."""
        up, down = self._room(np.array([column]), values[:, None], np.reshape(budget, (-1, 1)))
        return up[:, 0], down[:, 0]

    def column_reach(self, column: int, values: Array, budget: Any) -> tuple[Array, Array]:
        """The lowest and the highest value that each of a column's values can be moved to.

        A continuous feature reaches its limit exactly, and NaN stays NaN.
        """
        if self.step[column]:
            up, down = self.column_room(column, values, budget)
            return values - down, values + up
        up, down = (_allowed(budget, rate[column]) for rate in (self.up, self.down))
        lowest = np.maximum(values - down, np.minimum(self.lower[column], values))
        return lowest, np.minimum(values + up, np.maximum(self.upper[column], values))

    def can_switch(self, column: int, budget: Any) -> Array:
        """Whether each budget is enough to claim another category of a column."""
        return np.asarray(budget) >= self.switch[column]

    def describe(self, names: Sequence[str], centre: Any = None, unit: Any = None) -> list[Fact]:
        units = np.broadcast_to(1.0 if unit is None else unit, len(names))
        centres = np.broadcast_to(0.0 if centre is None else centre, len(names))
        lines = [
            f"{names[j]}: {', '.join(self._room_in_words(j, centres[j], units[j]))}"
            for j in self.movable[: words.MOST_NAMED]
        ]
        lines += [
            f"{names[j]}: any one category, for a budget of {number(self.switch[j])}"
            for j in self.switchable[: words.MOST_NAMED]
        ]
        heading = "for each unit of budget, in all features at once:"
        facts: list[Fact] = [("Room", [heading, *lines])]
        if unit is not None:
            facts.append(("Features", "standardised, so that the penalty treats them alike"))
        return facts + words.immutable_facts(names, np.setdiff1d(self.immutable, self.switchable))

    def statement(self) -> dict[str, Any]:
        parts = (*_PARTS, "switch") if len(self.switchable) else _PARTS
        return {"kind": "box", **{name: getattr(self, name) for name in parts}}

    def at_rest(self) -> Cost:
        return NormCost()

    def rescaled(self, centre: Array, unit: Array) -> Cost:
        lengths = {name: getattr(self, name) / unit for name in ("up", "down", "step")}
        limits = {name: (getattr(self, name) - centre) / unit for name in ("lower", "upper")}
        return BoxCost.from_statement(**lengths, **limits, switch=self.switch)

    def _movable_room(self, places: Array, values: Array, budget: Array) -> tuple[Array, Array]:
        if values.shape[0] * len(places) > LARGEST_ROOM:
            self.require_rows_fit(len(values))
        return self._room(self.movable[places], values, budget)

    def _room(self, columns: Array, values: Array, budget: Array) -> tuple[Array, Array]:
        whole = self.step[columns] > 0
        step, rooms = self.step[columns][whole], []
        for rate, distance in (
            (self.up[columns], self.upper[columns] - values),
            (self.down[columns], values - self.lower[columns]),
        ):
            room = np.minimum(_allowed(budget, rate), np.fmax(distance, 0))  # fmax turns NaN into 0
            room[:, whole] = step * np.floor(room[:, whole] / step + STEP_SLACK)
            rooms.append(room)
        return rooms[0], rooms[1]

    def _room_in_words(self, j: int, centre: float, unit: float) -> Iterator[str]:
        up, down, step = self.up[j] * unit, self.down[j] * unit, self.step[j] * unit
        # Undoing a standardisation leaves a limit of 0 a rounding error away from it.
        ends = centre + unit * np.array([self.lower[j], self.upper[j]])
        lower, upper = np.where(np.abs(ends) < 1e-9 * unit, 0.0, ends)
        if np.allclose([lower, upper, step], [0, 1, 1]) and up == down:
            yield f"0 or 1, and a budget of {number(step / up)} switches it"
            return
        for way, room in ({"either way": up} if up == down else {"up": up, "down": down}).items():
            if room:
                yield f"{way} by {number(room)}" if room < math.inf else f"{way} freely"
        for sign, limit, room in ("≥", lower, down), ("≤", upper, up):
            if room and math.isfinite(limit):
                yield f"{sign} {number(limit, 6)}"
        if step:
            yield f"steps of {number(step, 6)}"


def _allowed(budget: Array, rate: Any) -> Array:
    """budget·rate. Under an infinite rate, any budget but 0 reaches beyond all data."""
    is_free = np.isinf(rate)
    if not is_free.any():
        return budget * rate
    return np.where(is_free, (budget > 0) * LARGEST_ENTRY**2, budget * np.where(is_free, 0, rate))
