"""The command that applies a saved model: `predict`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import click

from gsc_cvx.cli import interrupts, options, reading
from gsc_cvx.cli.output import show_notes
from gsc_cvx.cli.subject import require_fits_positive
from gsc_cvx.files import disk
from gsc_cvx.files.deploy import load_model, predictions
from gsc_cvx.files.deploy.csv_output import write_csv
from gsc_cvx.files.readers.table import Reading


@click.command()
@click.argument("result", type=options.INPUT_FILE)
@click.argument("file", type=options.INPUT_FILE)
@options.option("--side", "--target", metavar="COL", help="The column of what users want.")
@options.users
@options.option("--positive", metavar="VALUE", help="The label that gaming users want.")
@options.option(
    "--budget", metavar="X", type=options.NONNEGATIVE, help="A budget other than that of the fit."
)
@options.columns("--keep", "Copy these columns, such as an identifier, to the output.")
@options.option(
    "--reasons",
    metavar="N",
    type=click.IntRange(1),
    help="Name up to N columns that count most against each refused row.",
)
@reading.drop_incomplete
@reading.file_form
@options.option("--out", metavar="CSV", type=options.OUTPUT_FILE, help="Write to this file.")
def predict(result: Path, file: Path, **given: Any) -> None:
    """Apply a saved model to new rows, and write CSV.

    RESULT is a result file, or the JSON that `export` writes.

    `label` (or `prediction`) takes the features in FILE as reported. `label_after`, `moves` and
    `cost` take them as unmoved, and say how each user would respond. What users want is as in the
    fit, if FILE has the columns for that, unless --side or --users says otherwise.

    \b
    Examples:
      gsc-cvx predict loans.gsc applicants.csv --keep id --reasons 4
      gsc-cvx predict loans.gsc applicants.xlsx --budget 0.5 --out decisions.csv
    """
    options.exclude(given, "side", "users")
    options.require_writable(given["out"], result, file)
    names = ("side", "users", "budget", "keep", "drop_incomplete", "reasons")
    request = predictions.Request(reading=Reading.of(given), **{k: given[k] for k in names})
    others = [*request.keep, *filter(None, [request.side])]
    deployed = load_model(result, file, request.reading, others)
    require_fits_positive(deployed.preparation, given)
    columns, table = predictions.predict(deployed, file, request)
    interrupts.raise_if_received()
    show_notes(table.notes)
    with output_file(given["out"]) as out:
        write_csv(columns, out)


@contextmanager
def output_file(path: Path | None) -> Iterator[BinaryIO]:
    """A file that replaces `path` once it is whole, or else standard output."""
    if path is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        with disk.replacing(path) as file:
            yield file
