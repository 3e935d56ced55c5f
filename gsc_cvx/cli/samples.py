"""The options that choose the rows on which a model is judged."""

import click

from gsc_cvx.cli.options import FRACTION, INPUT_FILE, Options, bundle, option
from gsc_cvx.files.prepare.categories import groups_in
from gsc_cvx.files.prepare.choices import read_prepared
from gsc_cvx.files.prepare.preparation import Preparation
from gsc_cvx.files.readers.table import Reading, Table
from gsc_cvx.files.results.sampling import Sampling
from gsc_cvx.problem.rows import Rows
from gsc_cvx.problem.validation import Array
from gsc_cvx.report.context import Sample

held_out = bundle(
    option("--test", metavar="FILE", type=INPUT_FILE, help="Judge the model on this file's rows."),
    option(
        "--holdout",
        metavar="SHARE",
        type=FRACTION,
        help="Keep this share of the rows out of the fit, and judge the model on them.",
    ),
    option(
        "--seed",
        metavar="N",
        type=click.IntRange(0),
        default=0,
        help="Draws the rows of --holdout.",
    ),
)
group = option(
    "--group", metavar="COL", help="Also give the outcome for each value of this column."
)


def sample_of(
    options: Options, preparation: Preparation, data: Rows, table: Table, sampling: Sampling
) -> Sample | None:
    """The held-out rows or, for --group alone, the fitted ones. Notes go to the table's."""
    column = options.get("group")
    if column and table.find(column) in preparation.features.sources():
        advice = "to keep it from the model, --drop it"
        table.notes.append(f"The group {column!r} is a feature too; {advice}.")
    if options["test"]:
        other, X = read_prepared(options["test"], preparation, Reading())
        new = [note for note in other.notes if note not in table.notes]
        table.notes += [f"{other.source}: {note}" for note in new]
        return as_sample(preparation.dataset(other, X), groups_in(other, column))
    groups = groups_in(table, column)
    if test := sampling.test(data):
        return as_sample(test, None if groups is None else groups[sampling.held_out])
    return None if groups is None else as_sample(data, groups, is_held_out=False)


def as_sample(data: Rows, groups: Array | None = None, *, is_held_out: bool = True) -> Sample:
    """Rows of a file, for a summary."""
    return Sample(**vars(data), groups=groups, is_held_out=is_held_out)
