"""The options about moving, in a file's own columns and units, and the cost that they describe."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from gsc_cvx.cli.options import (
    Amount,
    Options,
    amounts,
    bundle,
    choice,
    columns,
    exclude,
    features_named,
    option,
    refuse,
)
from gsc_cvx.data.ranges import column_range
from gsc_cvx.data.validation import Array, is_pandas
from gsc_cvx.errors import InvalidInput
from gsc_cvx.files.prepare import weighted
from gsc_cvx.files.prepare.features import Standardisation
from gsc_cvx.files.prepare.preparation import Preparation
from gsc_cvx.files.prepare.raw import RawFeatures
from gsc_cvx.files.readers.table import FEW_VALUES, Table, listing
from gsc_cvx.problem import BoxCost, Cost, NormCost, QuadraticCost
from gsc_cvx.problem.rows import Rows

_ROOMS = ("room", "up", "down", "binary", "switch")
_LIMITS = ("lower", "upper", "integer", "within_range")
FOR_CLASSIFIERS = ("norm", "quadratic", *_ROOMS, *_LIMITS)
NAMES = ("immutable", "movable", "scale", *FOR_CLASSIFIERS)

_room = partial(
    amounts,
    metavar="[COL=]AMOUNT",
    accepts=lambda amount: amount.value >= 0,
    rule="with 0 or more for AMOUNT, such as 500 or 0.5sd",
)
_limit = partial(
    amounts,
    metavar="[COL=]VALUE",
    accepts=lambda amount: not amount.in_deviations,
    rule="with a number for VALUE",
)
_price = partial(
    amounts,
    accepts=lambda cost: bool(cost.column) and 0 < cost.value < math.inf and not cost.in_deviations,
    rule="with a positive number",
)
_fixing = bundle(
    columns("--immutable", "Nobody can change these features."),
    columns("--movable", "Users can change only these features."),
)
movable = bundle(
    _fixing,
    _price(
        "--scale",
        "The cost of one unit of a feature (with --standardize, of one standard deviation).",
        metavar="COL=COST",
    ),
)
_box = bundle(
    _room(
        "--room",
        "How far a budget of 1 moves a feature either way, in the file's units or, as in 0.5sd, "
        "in standard deviations. Without COL, every movable feature.",
    ),
    _room("--up", "Room to rise only."),
    _room("--down", "Room to fall only."),
    _limit("--lower", "Nobody moves a feature below this, in the file's units."),
    _limit("--upper", "Nobody moves a feature above this."),
    option("--within-range", is_flag=True, help="Nobody leaves the range that the data spans."),
    columns("--integer", "These features move by whole steps."),
    columns("--binary", "These features are 0 or 1, and a budget of 1 switches them."),
)
moves = bundle(
    movable,
    choice("--norm", ["1", "2", "inf"], "Without room, the length of a move.", default="2"),
    option(
        "--quadratic",
        is_flag=True,
        help="Users want a higher score, not only a label, and all move: each pays a move's "
        "squared length divided by twice their budget.",
    ),
    _box,
)
switch = _price(
    "--switch",
    "A user with this budget can claim any one category of a text column.",
    metavar="COL=BUDGET",
)
table_moves = bundle(_fixing, _box, switch)


def has_room(options: Options) -> bool:
    """Whether users move within a box, not within a ball."""
    return any(options.get(name) for name in _ROOMS)


def cost_of(options: Options, table: Table, preparation: Preparation, rows: Rows) -> Cost:
    """The cost on the features of the fitted rows. Notes for the user go to the table's."""
    features = _Features(options, table, preparation)
    if not isinstance(preparation.features, RawFeatures):
        refuse(options, ["switch"], "it is for scorecards, and this model is linear")
    if has_room(options) or isinstance(preparation.features, RawFeatures):
        refuse(options, ("scale", "norm", "quadratic"), "room takes the place of that cost")
        return _box_cost(features, preparation, rows)
    refuse(options, _LIMITS, "limits need room to move; give --room, --up or --down")
    exclude(options, "quadratic", "norm")
    scale = np.ones(len(features.sources))
    for where, cost in features.amounts("scale"):
        scale[where] = cost.value
    immutable = np.flatnonzero(~features.can_move).tolist()
    if options.get("quadratic"):
        return QuadraticCost(scale=scale, immutable=immutable)
    return NormCost(float(options.get("norm", 2)), scale=scale, immutable=immutable)


class _Features:
    """Finds the features that an option names. A text column stands for all of its categories."""

    def __init__(self, options: Options, table: Table, preparation: Preparation) -> None:
        exclude(options, "immutable", "movable")
        self.options, self.table = options, table
        self.sources = np.array(preparation.features.sources(), dtype=object)
        self._known = set(self.sources)
        self._immutable = self._find("immutable", options["immutable"])
        text = {column.name for column in preparation.columns() if column.categories}
        self._is_category = self._mask(text)
        indicators = self._mask(preparation.indicators())
        self.can_move = ~(self._immutable | self._is_category | indicators)
        if options["movable"]:
            chosen = self._find("movable", options["movable"])
            if not isinstance(preparation.features, RawFeatures):  # where --switch can move them
                self._refuse_categories("movable", chosen)
            self.can_move &= chosen

    def switches(self) -> dict[int, float] | None:
        """The budget that it takes to switch each column of --switch, by the column's place."""
        prices = {}
        for price in self.options.get("switch", ()):
            j = int(self._find("switch", [price.column]).argmax())
            if self._immutable[j] or not self._is_category[j]:
                fault = "is immutable" if self._immutable[j] else "needs --categorical first"
                raise InvalidInput(f"--switch names {self.sources[j]!r}, which {fault}")
            prices[j] = price.value
        return prices or None

    def named(self, flag: str, typed: Sequence[str] | None = None) -> Array:
        """The mask of the features in an option, which must be movable."""
        mask = self._find(flag, self.options[flag] if typed is None else typed)
        self._refuse_categories(flag, mask)
        if (is_fixed := mask & ~self.can_move).any():
            j = is_fixed.argmax()
            remedy = "take it out of --immutable" if self._immutable[j] else "add it to --movable"
            raise InvalidInput(f"--{flag} names {self.sources[j]!r}, which is immutable; {remedy}")
        return mask

    def amounts(self, flag: str, *, named: bool | None = None) -> Iterator[tuple[Array, Amount]]:
        """Each amount with its mask. One for all columns comes before those that overrule it."""
        for amount in sorted(self.options[flag], key=lambda amount: bool(amount.column)):
            if named in (None, bool(amount.column)):
                yield self.named(flag, [amount.column]) if amount.column else self.can_move, amount

    def _refuse_categories(self, flag: str, mask: Array) -> None:
        """A norm or a box moves each 0/1 feature by itself, so users would mix categories."""
        if names := list(dict.fromkeys(self.sources[mask & self._is_category])):
            raise InvalidInput(
                f"--{flag} on the text column {listing(names)} would let a user claim several of "
                "its categories at once. For a scorecard, --switch COL=BUDGET lets users claim one "
                "other category; for a linear model, leave the column fixed"
            )

    def _find(self, flag: str, typed: Sequence[str]) -> Array:
        return self._mask(features_named(flag, typed, self.table, self._known))

    def _mask(self, names: set[str]) -> Array:
        return np.array([source in names for source in self.sources])


def _box_cost(features: _Features, preparation: Preparation, rows: Rows) -> Cost:
    """Built in the file's units, and then standardised as the features were."""
    options, scaling = features.options, preparation.standardisation
    least, most, deviation = _statistics(rows, scaling)
    binary = features.named("binary")
    ends = np.array([least, most])
    is_other = binary & ~(np.isclose(ends, 0) | np.isclose(ends, 1)).all(axis=0)
    if is_other.any():
        j = is_other.argmax()
        raise InvalidInput(
            f"--binary names {features.sources[j]!r}, which runs from {least[j]:g} to "
            f"{most[j]:g}; for other whole numbers, give --room with --integer"
        )
    up, down = _rooms(features, binary, deviation)
    lower, upper = np.full(len(up), -math.inf), np.full(len(up), math.inf)
    for flag, side in ("lower", lower), ("upper", upper):
        for where, limit in features.amounts(flag):
            side[where] = limit.value
    lower[binary], upper[binary] = np.maximum(lower[binary], 0), np.minimum(upper[binary], 1)
    if options["within_range"]:
        lower, upper = np.fmax(lower, least), np.fmin(upper, most)
    whole = features.named("integer") | binary
    _note_stuck(features, whole, np.maximum(up, down))
    if is_pandas(rows.X):
        _note_counts(features, rows.X, ~whole & (np.maximum(up, down) > 0))
    steps = dict.fromkeys(np.flatnonzero(whole).tolist(), 1.0)
    cost = BoxCost(up, down, lower=lower, upper=upper, integer=steps, switch=features.switches())
    if scaling is None:
        return cost
    box = cost.fit(len(up), tuple(preparation.features.names()))
    return box.rescaled(np.array(scaling.centre), np.array(scaling.spread))


def _statistics(rows: Rows, scaling: Standardisation | None) -> tuple[Array, Array, Array]:
    """Each feature's least and greatest value and its standard deviation, in the file's units."""
    weights = np.ones(len(rows.y)) if rows.sample_weight is None else rows.sample_weight
    if is_pandas(rows.X):
        figures = [_column_statistics(cells, weights) for _, cells in rows.X.items()]
        least, most, deviation = np.transpose(figures)
        return least, most, deviation
    centre, unit = (scaling.centre, scaling.spread) if scaling else (0.0, 1.0)
    least, most = column_range(rows.X, weights)
    deviation = weighted.mean_and_deviation(rows.X, weights)[1] * (least < most)
    return least * unit + centre, most * unit + centre, deviation * unit


def _column_statistics(cells: Any, weights: Array) -> tuple[float, float, float]:
    """`_statistics` of one raw column without its empty cells; NaN for text."""
    known = cells.notna().to_numpy() & (weights > 0)
    if cells.dtype.kind != "f" or not known.any():
        return math.nan, math.nan, math.nan
    values = cells.to_numpy()[known]
    deviation = weighted.mean_and_deviation(values[:, None], weights[known])[1][0]
    return values.min(), values.max(), deviation


def _rooms(features: _Features, binary: Array, deviation: Array) -> tuple[Array, Array]:
    """Each feature's room up and down. Room for a named column overrules that for all."""
    up, down = np.zeros((2, len(binary)))
    for named in (False, True):
        if named:
            up[binary] = down[binary] = 1
        for flag, sides in ("room", (up, down)), ("up", (up,)), ("down", (down,)):
            for where, room in features.amounts(flag, named=named):
                for side in sides:
                    side[where] = room.value * (deviation[where] if room.in_deviations else 1)
    return up, down


def _note_counts(features: _Features, frame: Any, is_continuous: Array) -> None:
    """Under a scorecard, a tiny step from a count's edge gains the whole of the next bin."""
    values = (frame.iloc[:, j].dropna().unique() for j in np.flatnonzero(is_continuous))
    is_count = np.array([len(each) <= FEW_VALUES and not (each % 1).any() for each in values], bool)
    if names := features.sources[is_continuous][is_count].tolist():
        features.table.notes.append(
            f"Users may move {listing(names)} by fractions, though the file has a few whole "
            "numbers there. If they cannot, give --integer."
        )


def _note_stuck(features: _Features, whole: Array, room: Array) -> None:
    options = features.options
    budgets = options["budget"] or options.get("worst_budget") or options.get("budget_between")
    stuck = whole & (max(budgets or [1]) * room < 1)
    if stuck.any() and not options["budget_column"]:
        names = listing(features.sources[stuck].tolist())
        features.table.notes.append(f"No budget leaves room for a whole step in {names}.")
