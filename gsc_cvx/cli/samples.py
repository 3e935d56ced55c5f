"""The options that choose the rows on which a model is judged."""

from typing import Any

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


class Split:
    """The rows that are fitted, and those on which the model is judged. Notes go to the table's.

    Attributes:
        table: The complete rows of the training file.
        sample: The held-out rows or, for --group alone, the fitted ones.
    """

    def __init__(
        self,
        options: Options,
        preparation: Preparation,
        data: Rows,
        table: Table,
        sampling: Sampling,
    ) -> None:
        self.table, self._training_rows = table, sampling.training_rows
        self._judged_table, self._judged_rows = table, sampling.held_out
        if options.get("test"):
            self.sample: Sample | None = self._test_rows(options, preparation, data)
        elif sampling.held_out is not None:
            self.sample = as_sample(data, groups_of(table, options)).take(sampling.held_out)
        else:
            groups = groups_of(table, options)
            self.sample = as_sample(data, groups, is_held_out=False) if groups else None

    def features(self, features: Any) -> tuple[Any, Any]:
        """Another model's features of the fitted rows, and of the judged ones."""
        X = features.matrix(self.table)
        judged = X if self._judged_table is self.table else features.matrix(self._judged_table)
        rows = self._judged_rows
        return X[self._training_rows], judged if rows is None else judged[rows]

    def _test_rows(self, options: Options, preparation: Preparation, training: Rows) -> Sample:
        table, X = read_prepared(options["test"], preparation, Reading())
        sample = as_sample(preparation.dataset(table, X), groups_of(table, options))
        notes, copied = self.table.notes, copied_rows(training, sample)
        notes += [f"{table.source}: {note}" for note in table.notes if note not in notes]
        if copied.all():
            raise InvalidInput(
                f"every row of --test {table.source} is a row of the fit, so none is held out; "
                "give a file of other rows, or --holdout SHARE"
            )
        if copied.any():
            notes.append(f"{copied.sum():,} rows of {table.source} were fitted, and are left out.")
        self._judged_table, self._judged_rows = table, ~copied
        return sample.take(~copied)


def as_sample(data: Rows, groups: Groups | None = None, *, is_held_out: bool = True) -> Sample:
    """Rows of a file, for a summary."""
    return Sample(**vars(data), groups=groups, is_held_out=is_held_out)
