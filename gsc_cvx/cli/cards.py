"""The options that only a scorecard has: its bins, its shape and its scale of points."""

import math
from typing import Any

import click

from gsc_cvx.cli import objective
from gsc_cvx.cli.options import (
    FINITE,
    INPUT_FILE,
    POSITIVE,
    Options,
    amounts,
    bundle,
    columns,
    features_named,
    numbers,
    option,
)
from gsc_cvx.errors import InvalidInput
from gsc_cvx.files.prepare.preparation import Preparation
from gsc_cvx.files.readers.table import Table
from gsc_cvx.problem import Penalty, Scorecard
from gsc_cvx.problem.scorecard.binning import DEFAULT_BINS
from gsc_cvx.problem.scorecard.bins import Intervals

_LAM = 1e-3
_SCALE = ("base_score", "base_odds", "points_to_double")


def _lists(name: str, help: str) -> Any:
    """An option that gives a column a list of numbers, and is repeated for other columns."""

    def parse(context: click.Context, parameter: click.Parameter, given: list[str]) -> Any:
        pairs = (text.rpartition("=") for text in given)
        return [
            (column, [FINITE.convert(part, parameter, context) for part in values.split(",")])
            for column, _, values in pairs
        ]

    return option(name, metavar="[COL=]X[,X...]", multiple=True, callback=parse, help=help)


shape = bundle(
    amounts(
        "--bins",
        f"The most bins, at quantiles, for a column of numbers.  [default: {DEFAULT_BINS}]",
        metavar="[COL=]N",
        accepts=lambda bins: bins.value >= 1 and bins.value.is_integer() and not bins.in_deviations,
        rule="with a whole number for N",
    ),
    _lists("--edges", "Your own edges for a column's bins. A bin includes its lower edge."),
    option("--edges-of", metavar="CARD", type=INPUT_FILE, help="Take the bins of this scorecard."),
    _lists("--special", "Numbers that are codes, such as -999. Each gets a bin, and cannot move."),
    columns("--rising", "More of these columns never lowers the score."),
    columns("--falling", "More of these columns never raises the score."),
    columns("--monotone", "These columns rise or fall, whichever is best, as movable ones do."),
)
objective_flags = bundle(
    objective.loss("logistic"),
    numbers(
        "--lam",
        "The weight of the penalty that smooths each column's shape. Of several values, "
        f"cross-validation chooses one.  [default: {_LAM:g}]",
        within=POSITIVE,
    ),
    objective.weight("--lasso", help="Add X times the sum of absolute steps, which merges bins."),
    objective.balanced,
)
folds = option(
    "--folds", metavar="N", type=click.IntRange(2), default=5, help="The folds that choose --lam."
)
scale = bundle(
    option(
        "--base-score",
        metavar="POINTS",
        type=FINITE,
        default=Scorecard.base_score,
        help="The points of a user whose odds of deserving approval are --base-odds.",
    ),
    option(
        "--base-odds", metavar="X", type=POSITIVE, default=Scorecard.base_odds, help="Those odds."
    ),
    option(
        "--points-to-double",
        metavar="POINTS",
        type=POSITIVE,
        default=Scorecard.points_to_double,
        help="The points that double the odds.",
    ),
)
cutoff_points = option(
    "--cutoff-points", metavar="POINTS", type=FINITE, help="Approve from these points up."
)


def scale_of(options: Options) -> dict[str, float] | None:
    """The arguments of `Scorecard.on_scale`, if the command has these options."""
    return {name: options[name] for name in _SCALE if name in options} or None


def score_at(points: float, options: Options, log_odds_shift: float) -> float:
    """The score that has these points, where approval is the label +1."""
    doublings = (points - options["base_score"]) / options["points_to_double"]
    return doublings * math.log(2) + math.log(options["base_odds"]) - log_odds_shift


def settings_of(
    options: Options, table: Table, preparation: Preparation, template: Scorecard | None
) -> dict[str, Any]:
    """The arguments of `ScorecardProblem` that are not about users. `template` lends its bins."""
    known = set(preparation.features.names())
    numeric = [column.name for column in preparation.columns() if column.categories is None]

    def named(flag: str, column: str) -> list[str]:
        return list(features_named(flag, [column], table, known)) if column else numeric

    bins: dict[str, Any] = {}
    special: dict[str, Any] = {}
    for count in sorted(options["bins"], key=lambda count: bool(count.column)):
        bins |= dict.fromkeys(named("bins", count.column), int(count.value))
    if template is not None:
        for name, own in zip(template.feature_names or (), template.bins, strict=True):
            if isinstance(own, Intervals) and table.has(name) and table.find(name) in numeric:
                bins[table.find(name)], special[table.find(name)] = own.edges, own.special
    for flag, setting in ("edges", bins), ("special", special):
        for column, values in sorted(options[flag], key=lambda pair: bool(pair[0])):
            setting |= dict.fromkeys(named(flag, column), values)
    return {
        "bins": bins or DEFAULT_BINS,
        "special": special or None,
        "directions": _directions(options, table, known) or None,
        "lam": max(options["lam"], default=_LAM),
        "loss": options["loss"],
        "penalty": Penalty(lasso=options["lasso"]),
    }


def _directions(options: Options, table: Table, known: set[str]) -> dict[str, Any]:
    directions: dict[str, Any] = {}
    for flag, direction in ("rising", 1), ("falling", -1), ("monotone", "either"):
        for name in sorted(features_named(flag, options[flag], table, known)):
            if name in directions:
                raise InvalidInput(f"{name!r} is in two of --rising, --falling and --monotone")
            directions[name] = direction
    return directions
