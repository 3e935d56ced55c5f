"""The commands that use a result file: `verify` and `predict`."""

import sys
from pathlib import Path
from typing import Any

import click

from gsc_cvx.cli import interrupts, options, reading
from gsc_cvx.cli.exits import Exit, leave
from gsc_cvx.cli.output import description_of, show_json, show_notes, show_summary
from gsc_cvx.errors import InvalidCertificate
from gsc_cvx.files import disk, load_result
from gsc_cvx.files.results import predictions
from gsc_cvx.files.results.recheck import preparation_of, rebuild_problem
from gsc_cvx.files.results.statement import other_problem
from gsc_cvx.report.summary import summarise


@click.command()
@click.argument("result", type=options.INPUT_FILE)
@click.argument("file", type=options.INPUT_FILE)
@options.option(
    "--tol",
    metavar="GAP",
    type=options.TOLERANCE,
    help="The largest gap to call optimal; by default that of the fit.",
)
@reading.file_form
@options.as_json
def verify(result: Path, file: Path, **given: Any) -> None:
    """Check a saved result against its data, without a solver.

    The objective, bound, gap and status are computed anew from FILE and the certificate. If RESULT
    claims more than that, or is about other data, it is refuted.

    \b
    Examples:
      gsc-cvx verify loans.gsc loans.csv
      gsc-cvx verify loans.gsc loans.csv --tol 1e-6 --json
    """
    saved = load_result(result)
    try:
        problem, table = rebuild_problem(saved, file, reading.reading_of(given))
        interrupts.raise_if_received()
        show_notes(table.notes)
        checked = saved.verify(problem, tol=given["tol"])
        if differing := checked.details["differing"]:  # the saved preparation is exact
            raise other_problem(differing)
    except InvalidCertificate as error:
        if given["as_json"]:
            show_json({"verified": False, "message": str(error)})
        leave(Exit.REFUTED, f"Refuted: {error}")
    summary = summarise(problem, checked, description_of(preparation_of(saved)))
    show_summary(summary, table.notes, as_json=given["as_json"], verified=True)
    leave(Exit.PROVEN if checked.status.is_proven else Exit.UNPROVEN)


@click.command()
@click.argument("result", type=options.INPUT_FILE)
@click.argument("file", type=options.INPUT_FILE)
@options.option("--side", "--target", metavar="COL", help="The column of what users want.")
@options.users
@options.option(
    "--budget", metavar="X", type=click.FloatRange(0), help="A budget other than that of the fit."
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
    request = predictions.Request(
        reading=reading.reading_of(given), **{name: given[name] for name in names}
    )
    columns, table = predictions.predict(load_result(result), file, request)
    interrupts.raise_if_received()
    show_notes(table.notes)
    if given["out"] is None:
        predictions.write_csv(columns, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    with disk.replacing(given["out"]) as out:
        predictions.write_csv(columns, out)
