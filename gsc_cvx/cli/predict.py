"""The command that applies a saved model: `predict`."""

import sys
from pathlib import Path
from typing import Any

import click

from gsc_cvx.cli import interrupts, options, reading
from gsc_cvx.cli.output import show_notes
from gsc_cvx.files import disk, load_result
from gsc_cvx.files.readers.table import Reading
from gsc_cvx.files.results import predictions


@click.command()
@click.argument("result", type=options.INPUT_FILE)
@click.argument("file", type=options.INPUT_FILE)
@options.option("--side", "--target", metavar="COL", help="The column of what users want.")
@options.users
@options.option(
    "--budget", metavar="X", type=options.NONNEGATIVE, help="A budget other than that of the fit."
)
@options.columns("--keep", "Copy these columns, such as an identifier, to the output.")
@reading.drop_incomplete
@reading.file_form
@options.option("--out", metavar="CSV", type=options.OUTPUT_FILE, help="Write to this file.")
def predict(result: Path, file: Path, **given: Any) -> None:
    """Apply a saved model to new rows, and write CSV.

    `label` (or `prediction`) takes the features in FILE as reported. `label_after`, `moves` and
    `cost` take them as unmoved, and say how each user would respond. What users want is as in the
    fit, if FILE has the columns for that, unless --side or --users says otherwise.

    \b
    Examples:
      gsc-cvx predict loans.gsc applicants.csv --keep id
      gsc-cvx predict loans.gsc applicants.xlsx --users gaming --out decisions.csv
    """
    options.exclude(given, "side", "users")
    options.require_writable(given["out"], result, file)
    names = ("side", "users", "budget", "keep", "drop_incomplete")
    request = predictions.Request(reading=Reading.of(given), **{k: given[k] for k in names})
    columns, table = predictions.predict(load_result(result), file, request)
    interrupts.raise_if_received()
    show_notes(table.notes)
    if given["out"] is None:
        predictions.write_csv(columns, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    with disk.replacing(given["out"]) as out:
        predictions.write_csv(columns, out)
