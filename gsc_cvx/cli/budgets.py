"""The options that say how much users can spend on moving."""

import click

from gsc_cvx.cli.costs import has_room
from gsc_cvx.cli.options import NONNEGATIVE, Options, bundle, exclude, numbers, option
from gsc_cvx.problem import Budgets

NAMES = ("budget", "worst_budget", "budget_between", "budget_column")

shares = numbers(
    "--shares", "How common each of several values is; equal by default.", within=NONNEGATIVE
)
flags = bundle(
    numbers(
        "--budget",
        "The most that a user spends on moving; each user has one of several. With room it is 1, "
        "all of that room, unless given. With --budget-column, these are multiples of that.",
        within=NONNEGATIVE,
    ),
    shares,
    option(
        "--budget-between",
        nargs=2,
        metavar="LOW HIGH",
        type=NONNEGATIVE,
        help="Fit for each user's own worst case over this range of budgets.",
    ),
)
worst = numbers(
    "--worst-budget",
    "Everyone has the same one of these budgets, and the fit is for the worst.",
    within=NONNEGATIVE,
)


def is_given(options: Options) -> bool:
    """Whether the options say how far users can move."""
    return has_room(options) or any(options.get(name) for name in NAMES)


def budget_of(options: Options) -> float | Budgets:
    """The budget or, with --budget-column, the multiples of that column."""
    exclude(options, "budget", "worst_budget")
    for other in "budget", "worst_budget", "budget_column":
        exclude(options, "budget_between", other)
    given_shares = shares_of(options, "budget")
    if options.get("budget_between"):
        return Budgets.between(*options["budget_between"])
    if options.get("worst_budget"):
        return Budgets.worst_of(options["worst_budget"])
    values = options["budget"] or [1.0]  # all of the room
    if len(values) > 1 or (options["budget"] and options["budget_column"]):
        return Budgets(values, given_shares)
    return values[0]


def shares_of(options: Options, name: str) -> list[float] | None:
    """--shares, for the values of the option of this name."""
    if options["shares"] and len(options["shares"]) != len(options[name]):
        raise click.UsageError(f"--shares needs one number for each value of --{name}")
    return options["shares"] or None
