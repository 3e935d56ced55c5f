"""The options about moving, in a file's own columns and units, and the cost that they describe."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations

import click
import numpy as np

from gsc_cvx.cli.options import (
    NONNEGATIVE,
    Amount,
    Options,
    amounts,
    bundle,
    choice,
    columns,
    exclude,
    features_named,
    numbers,
    option,
    refuse,
)
from gsc_cvx.data.centred import column_range
from gsc_cvx.errors import InvalidInput
from gsc_cvx.files.prepare.features import Standardisation
from gsc_cvx.files.prepare.preparation import Preparation
from gsc_cvx.files.readers.table import Table, listing
from gsc_cvx.problem import BoxCost, Budgets, NormCost
from gsc_cvx.problem.validation import Array, Matrix

_ROOMS = ("room", "up", "down", "binary")
_BUDGETS = ("budget", "budget_between", "budget_column")
_LIMITS = ("lower", "upper", "integer", "within_range")
FOR_CLASSIFIERS = ("norm", *_ROOMS, *_LIMITS)
NAMES = ("immutable", "movable", "movable_text", "scale", *FOR_CLASSIFIERS)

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
movable = bundle(
    columns("--immutable", "Nobody can change these features."),
    columns("--movable", "Users can change only these features."),
    option("--movable-text", is_flag=True, help="Let users change text columns too."),
    amounts(
        "--scale",
        "The cost of one unit of a feature (with --standardize, of one standard deviation).",
        metavar="COL=COST",
        accepts=lambda cost: (
            bool(cost.column) and 0 < cost.value < math.inf and not cost.in_deviations
        ),
        rule="with a positive number for COST",
    ),
)
moves = bundle(
    movable,
    choice("--norm", ["1", "2", "inf"], "The cost of a move.", default="2"),
    _room(
        "--room",
        "In place of a norm: how far a budget of 1 moves a feature either way, in the file's "
        "units or, as in 0.5sd, in standard deviations. Without COL, every movable feature.",
    ),
    _room("--up", "Room to rise only."),
    _room("--down", "Room to fall only."),
    _limit("--lower", "Nobody moves a feature below this, in the file's units."),
    _limit("--upper", "Nobody moves a feature above this."),
    option("--within-range", is_flag=True, help="Nobody leaves the range that the data spans."),
    columns("--integer", "These features move by whole steps."),
    columns("--binary", "These features are 0 or 1, and a budget of 1 switches them."),
)
shares = numbers(
    "--shares", "How common each of several values is; equal by default.", within=NONNEGATIVE
)
budgets = bundle(
    numbers(
        "--budget",
        "The most that a user spends on moving; each user has one of several. "
        "With room it is 1, all of that room, unless given.",
        within=NONNEGATIVE,
    ),
    shares,
    option(
        "--budget-between",
        nargs=2,
        metavar="LOW HIGH",
        type=NONNEGATIVE,
        help="Fit for each user's worst case over this range of budgets.",
    ),
)


def has_room(options: Options) -> bool:
    """Whether users move within a box, not within a ball."""
    return any(options.get(name) for name in _ROOMS)


def has_budget(options: Options) -> bool:
    """Whether the options say how far users can move."""
    return has_room(options) or any(options.get(name) for name in _BUDGETS)


def budget_of(options: Options) -> float | Budgets:
    """The budget, unless a column gives it."""
    for pair in combinations(_BUDGETS, 2):
        exclude(options, *pair)
    values = options["budget"] or [1.0]  # all of the room
    given_shares = shares_of(options, "budget")
    if options["budget_between"]:
        return Budgets.between(*options["budget_between"])
    return Budgets(values, given_shares) if len(values) > 1 else values[0]


def shares_of(options: Options, name: str) -> list[float] | None:
    """--shares, for the values of the option of this name."""
    if options["shares"] and len(options["shares"]) != len(options[name]):
        raise click.UsageError(f"--shares needs one number for each value of --{name}")
    return options["shares"] or None


def cost_of(
    options: Options, table: Table, preparation: Preparation, X: Matrix
) -> NormCost | BoxCost:
    """The cost on the features X of the fitted rows. Notes for the user go to the table's."""
    features = _Features(options, table, preparation)
    if has_room(options):
        why = "it is for a norm's cost, and room takes the place of that"
        refuse(options, ("scale", "norm"), why)
        return _box_cost(features, preparation.standardisation, X)
    refuse(options, _LIMITS, "limits need room to move; give --room, --up or --down")
    scale = np.ones(len(features.sources))
    for where, cost in features.amounts("scale"):
        scale[where] = cost.value
    immutable = np.flatnonzero(~features.can_move).tolist()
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
        if options["movable"]:
            fixed, self._remedy = ~self._find("movable", options["movable"]), "add it to --movable"
        else:
            fixed = self._mask(set() if options["movable_text"] else text)
            self._remedy = "add --movable-text"
        indicators = self._mask(preparation.indicators())
        self.can_move = ~(self._immutable | fixed | indicators)

    def named(self, flag: str, typed: Sequence[str] | None = None) -> Array:
        """The mask of the features in an option, which must be movable."""
        mask = self._find(flag, self.options[flag] if typed is None else typed)
        for j in np.flatnonzero(mask & ~self.can_move)[:1]:
            remedy = "take it out of --immutable" if self._immutable[j] else self._remedy
            raise InvalidInput(f"--{flag} names {self.sources[j]!r}, which is immutable; {remedy}")
        return mask

    def amounts(self, flag: str, *, named: bool | None = None) -> Iterator[tuple[Array, Amount]]:
        """Each amount with its mask. One for all columns comes before those that overrule it."""
        for amount in sorted(self.options[flag], key=lambda amount: bool(amount.column)):
            if named in (None, bool(amount.column)):
                yield self.named(flag, [amount.column]) if amount.column else self.can_move, amount

    def refuse_categories(self) -> None:
        """Room moves each 0/1 feature by itself, so a user would claim several categories."""
        given = self._find("binary", self.options["binary"])
        for flag in ("room", "up", "down"):
            for amount in self.options[flag]:
                given |= self._find(flag, [amount.column]) if amount.column else self.can_move
        if names := list(dict.fromkeys(self.sources[given & self._is_category])):
            raise InvalidInput(
                f"room in the text column {listing(names)} would let a user claim several of its "
                "categories at once. Leave it fixed, or fit a scorecard, where --switch COL=BUDGET "
                "lets users claim one other category"
            )

    def _find(self, flag: str, typed: Sequence[str]) -> Array:
        return self._mask(features_named(flag, typed, self.table, self._known))

    def _mask(self, names: set[str]) -> Array:
        return np.array([source in names for source in self.sources])


def _box_cost(features: _Features, scaling: Standardisation | None, X: Matrix) -> BoxCost:
    """Built in the file's units, and then standardised as the features were."""
    count, options = X.shape[1], features.options
    centre, unit = (scaling.centre, scaling.spread) if scaling else ([0] * count, [1] * count)
    least, most = column_range(X)
    deviation = np.multiply(Standardisation.of(X, may_shift=False).spread, unit) * (least < most)
    features.refuse_categories()
    binary = features.named("binary")
    ends = np.array([least, most]) * unit + centre
    for j in np.flatnonzero(binary & ~(np.isclose(ends, 0) | np.isclose(ends, 1)).all(axis=0))[:1]:
        raise InvalidInput(
            f"--binary names {features.sources[j]!r}, which runs from {ends[0, j]:g} to "
            f"{ends[1, j]:g}; for other whole numbers, give --room with --integer"
        )
    up, down = np.zeros(count), np.zeros(count)
    for named in (False, True):
        if named:
            up[binary] = down[binary] = 1
        for flag, sides in ("room", (up, down)), ("up", (up,)), ("down", (down,)):
            for where, room in features.amounts(flag, named=named):
                for side in sides:
                    side[where] = room.value * (deviation[where] if room.in_deviations else 1)
    lower, upper = np.full(count, -math.inf), np.full(count, math.inf)
    for flag, side in ("lower", lower), ("upper", upper):
        for where, limit in features.amounts(flag):
            side[where] = limit.value
    lower[binary], upper[binary] = np.maximum(lower[binary], 0), np.minimum(upper[binary], 1)
    lower, upper = (lower - centre) / unit, (upper - centre) / unit
    if options["within_range"]:
        lower, upper = np.maximum(lower, least), np.minimum(upper, most)
    whole = features.named("integer") | binary
    largest = max(options["budget"] or options.get("budget_between") or [1])
    stuck = whole & (largest * np.maximum(up, down) < 1)
    if stuck.any() and not options["budget_column"]:
        names = listing(features.sources[stuck].tolist())
        features.table.notes.append(f"No budget leaves room for a whole step in {names}.")
    steps = {j: 1 / unit[j] for j in np.flatnonzero(whole).tolist()}
    return BoxCost(up / unit, down / unit, lower=lower, upper=upper, integer=steps)
