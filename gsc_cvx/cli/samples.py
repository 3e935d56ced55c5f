"""The options that choose the rows on which a model is judged."""

import click

from gsc_cvx.cli.options import FRACTION, INPUT_FILE, Options, bundle, columns, option
from gsc_cvx.cli.overlap import copied_rows
from gsc_cvx.errors import InvalidInput
from gsc_cvx.files.prepare.categories import groups_in
from gsc_cvx.files.prepare.choices import find_columns, read_prepared
from gsc_cvx.files.prepare.preparation import Preparation
from gsc_cvx.files.readers.table import Reading, Table
from gsc_cvx.files.results.sampling import Sampling
from gsc_cvx.problem.rows import Rows
from gsc_cvx.report.context import Groups, Sample

held_out = bundle(
    option(
        "--test",
        metavar="FILE",
        type=INPUT_FILE,
        help="Judge the model on this file's rows, less any that it was fitted on.",
    ),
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
group = columns(
    "--group",
    "Also give the outcome for each value of these columns, and for their crossing. They are "
    "features only if --features names them.",
)


def groups_of(table: Table, options: Options) -> Groups | None:
    """Each row's value in each column of --group."""
    names = find_columns(table, options.get("group", ()))
    return {name: groups_in(table, name) for name in names} or None


def sample_of(
    options: Options, preparation: Preparation, data: Rows, table: Table, sampling: Sampling
) -> Sample | None:
    """The held-out rows or, for --group alone, the fitted ones. Notes go to the table's."""
    if options["test"]:
        return _test_rows(options, preparation, data, table.notes)
    whole = as_sample(data, groups_of(table, options), is_held_out=sampling.held_out is not None)
    if sampling.held_out is not None:
        return whole.take(sampling.held_out)
    return None if whole.groups is None else whole


def as_sample(data: Rows, groups: Groups | None = None, *, is_held_out: bool = True) -> Sample:
    """Rows of a file, for a summary."""
    return Sample(**vars(data), groups=groups, is_held_out=is_held_out)


def _test_rows(
    options: Options, preparation: Preparation, training: Rows, notes: list[str]
) -> Sample:
    table, X = read_prepared(options["test"], preparation, Reading())
    sample = as_sample(preparation.dataset(table, X), groups_of(table, options))
    notes += [f"{table.source}: {note}" for note in table.notes if note not in notes]
    copied = copied_rows(training, sample)
    if copied.all():
        raise InvalidInput(
            f"every row of --test {table.source} is a row of the fit, so none is held out; give "
            "a file of other rows, or --holdout SHARE"
        )
    if copied.any():
        notes.append(
            f"{copied.sum():,} rows of {table.source} are the fit's own, and are left out."
        )
    return sample.take(~copied)
