"""Users with room to move each feature up and down, within limits and by whole steps."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem.cost import Geometry, NormCost, fit_cost
from gsc_cvx.problem.immutable import Immutable
from gsc_cvx.problem.names import Names, as_keys, by_column, column_title, snapshot
from gsc_cvx.problem.validation import LARGEST_ENTRY, Array, Matrix, dense, require_kind

LARGEST_ROOM = 2**27  # rows, times budgets, times the features that can move
_STEP_SLACK = 1e-9  # 0.3/0.1 is three whole steps, though it rounds to less


class BoxCost(Immutable):
    """A user with budget ρ may raise feature j by ρ·upⱼ and lower it by ρ·downⱼ, all at once.

    Each argument is one number, one per column, or a mapping from columns to numbers.

    Args:
        up: The room to rise; 0 for the columns left out. It may be infinite where `upper` is not.
        down: Likewise, to fall.
        lower: Nobody moves below this, and a user who is already below cannot fall.
        upper: Likewise, above.
        integer: The columns that move by whole steps of 1, or a mapping from them to their steps.
    """

    up: Any
    down: Any
    lower: Any
    upper: Any
    integer: Any

    def __init__(
        self,
        up: Any = 0.0,
        down: Any = 0.0,
        *,
        lower: Any = None,
        upper: Any = None,
        integer: Any = (),
    ) -> None:
        for name, values in ("up", up), ("down", down), ("lower", lower), ("upper", upper):
            self._set(**{name: snapshot(name, values)})
        self._set(integer=dict(integer) if hasattr(integer, "keys") else as_keys(integer))

    def __repr__(self) -> str:
        shown = {name: getattr(v, "tolist", lambda v=v: v)() for name, v in vars(self).items()}
        return f"BoxCost({', '.join(f'{name}={value!r}' for name, value in shown.items())})"


@dataclass(frozen=True, eq=False)
class Box:
    """A `BoxCost` fitted to the columns of one data set, with an entry for each column."""

    up: Array
    down: Array
    lower: Array
    upper: Array
    step: Array  # 0 where a feature is continuous

    @property
    def geometry(self) -> Geometry:
        """Which features can move. The regulariser is ‖w‖₂², as under the Euclidean cost."""
        can_move = (self.up > 0) | (self.down > 0)
        movable = np.flatnonzero(can_move)
        return Geometry(2.0, movable, np.flatnonzero(~can_move), np.ones(len(movable)))

    def room(self, X: Matrix, budget: Array) -> tuple[Array, Array]:
        """How far each row can raise each movable feature, and how far it can lower it."""
        movable = self.geometry.movable
        self.require_fits(X.shape[0])
        values = dense(X[:, movable])
        whole = self.step[movable] > 0
        step, rooms = self.step[movable][whole], []
        for rate, distance in (
            (self.up[movable], self.upper[movable] - values),
            (self.down[movable], values - self.lower[movable]),
        ):
            allowed = budget[:, None] * np.minimum(rate, LARGEST_ENTRY**2)
            room = np.minimum(allowed, np.maximum(distance, 0))
            room[:, whole] = step * np.floor(room[:, whole] / step + _STEP_SLACK)
            rooms.append(room)
        return rooms[0], rooms[1]

    def require_fits(self, rows: int) -> None:
        """Refuse more rows than their room can be held for."""
        movable = len(self.geometry.movable)
        if rows * movable > LARGEST_ROOM:
            raise InvalidInput(
                f"a BoxCost holds each row's room in each feature that can move, for each budget: "
                f"{rows:,} × {movable:,} is above the limit of {LARGEST_ROOM:,}"
            )


def fit_any_cost(cost: Any, columns: int, names: Names) -> tuple[Geometry, Box | None]:
    """Check a `NormCost` or a `BoxCost` against the data's columns."""
    if isinstance(require_kind("cost", cost, NormCost, BoxCost), NormCost):
        return fit_cost(cost, columns, names), None
    steps = cost.integer if isinstance(cost.integer, Mapping) else dict.fromkeys(cost.integer, 1.0)
    box = Box(
        by_column("up", cost.up, columns, names, default=0.0),
        by_column("down", cost.down, columns, names, default=0.0),
        by_column("lower", cost.lower, columns, names, default=-math.inf),
        by_column("upper", cost.upper, columns, names, default=math.inf),
        by_column("integer", steps, columns, names, default=0.0),
    )
    for name, values in vars(box).items():
        if values.ndim != 1:
            raise InvalidInput(f"{name} must have one number per column, not shape {values.shape}")
        values.flags.writeable = False
    most = LARGEST_ENTRY
    for is_valid, rule in (
        (box.up >= 0, "up must be 0 or more"),
        (box.down >= 0, "down must be 0 or more"),
        ((box.step >= 0) & (box.step <= most), "a step must be positive and finite"),
        (box.lower <= box.upper, "lower must be a number no larger than upper"),
        ((box.up <= most) | (box.upper <= most), "up or upper must be finite"),
        ((box.down <= most) | (box.lower >= -most), "down or lower must be finite"),
    ):
        if not is_valid.all():
            raise InvalidInput(f"for the column {column_title(is_valid.argmin(), names)}, {rule}")
    return box.geometry, box
