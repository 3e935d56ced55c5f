"""The options that say what a classifier minimises, and under which rules."""

from functools import partial
from typing import Any

import click

from gsc_cvx.cli.options import (
    NONNEGATIVE,
    Options,
    bundle,
    choice,
    columns,
    exclude,
    features_named,
    option,
)
from gsc_cvx.files.prepare.preparation import Preparation
from gsc_cvx.files.readers.table import Table
from gsc_cvx.problem import Constraints, Penalty
from gsc_cvx.problem.losses import LOSSES


def loss(default: str) -> Any:
    """The option --loss."""
    return choice(
        "--loss", [each.name for each in LOSSES], "The loss of a margin.", default=default
    )


weight = partial(option, metavar="X", type=NONNEGATIVE, default=0.0)
no_intercept = option("--no-intercept", is_flag=True, help="Fix the intercept at 0.")
ridge = weight("--ridge", help="Add X times the sum of squared weights.")
balanced = option("--balanced", is_flag=True, help="Give the two classes the same total weight.")
hard = option("--hard", is_flag=True, help="Maximise the margin, and allow no mistakes.")
soft = bundle(
    loss("hinge"),
    weight("--lam", default=0.01, help="The regulariser's weight."),
    ridge,
    weight("--lasso", help="Add X times the sum of absolute weights."),
    weight("--dual-norm", help="Add X times the most that a move of length 1 changes a score."),
    columns("--nonnegative", "More of these features never lowers the score."),
    columns("--nonpositive", "More of these features never raises the score."),
    balanced,
    no_intercept,
)


def loss_of(options: Options) -> dict[str, Any]:
    """The arguments that only the soft problem has."""
    for name in ("loss", "lam", "ridge", "lasso", "dual_norm", "quadratic", "weight", "balanced"):
        exclude(options, "hard", name)
    if options.get("hard"):
        return {}
    terms = {name: options[name] for name in ("ridge", "lasso", "dual_norm")}
    if not (options["lam"] or any(terms.values())):
        raise click.UsageError("--lam 0 needs --ridge or --lasso to take its place")
    return {"lam": options["lam"], "loss": options["loss"], "penalty": Penalty(**terms)}


def constraints_of(options: Options, table: Table, preparation: Preparation) -> Constraints | None:
    """The signs of weights, which standardising does not change."""
    sources = preparation.features.sources()
    signs: dict[str, Any] = {}
    for flag in ("nonnegative", "nonpositive"):
        names = features_named(flag, options[flag], table, set(sources))
        signs[flag] = [j for j, source in enumerate(sources) if source in names]
    return Constraints(**signs) if any(signs.values()) else None
