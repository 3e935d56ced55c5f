"""The command that checks a result file: `verify`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from gsc_cvx.cli import interrupts, options, reading
from gsc_cvx.cli.exits import Exit, leave
from gsc_cvx.cli.output import show_figures, show_json, show_notes, show_summary
from gsc_cvx.cli.verify_data import data_for
from gsc_cvx.control.settings import Settings
from gsc_cvx.driver.verdict import Verdict
from gsc_cvx.errors import InvalidCertificate
from gsc_cvx.files import load_result
from gsc_cvx.files.results.confirm import Steps
from gsc_cvx.files.results.result_file import content_of, verified
from gsc_cvx.files.results.statement import other_problem
from gsc_cvx.problem import SphereProblem
from gsc_cvx.report.summary import Summary
from gsc_cvx.report.text import aligned


@click.command()
@click.argument("result", type=options.INPUT_FILE)
@click.argument("file", type=options.INPUT_FILE, required=False)
@options.option(
    "--tol",
    metavar="GAP",
    type=options.FRACTION,
    help="The largest gap to call optimal, whatever RESULT says.",
    default=Settings.tol,
)
@options.option(
    "--exact",
    is_flag=True,
    help="Check a classifier's proof a second way too, in exact arithmetic. This is far slower.",
)
@options.as_json
@options.roles
@options.target
@reading.preparing
def verify(result: Path, file: Path | None, **given: Any) -> None:
    """Check a saved result or audit against its data, without a solver.

    The objective, bound, gap and status are computed anew from FILE and the certificate. If RESULT
    claims more than that, or is about other data, it is refuted.

    A RESULT that was saved from Python needs no FILE if it holds its data. Otherwise name FILE's
    columns as for a fit, with the features in the problem's order. It knows which label is +1, and
    what users want if they are all of one kind.

    \b
    Examples:
      gsc-cvx verify loans.gsc loans.csv --tol 1e-6 --json
      gsc-cvx verify audit-with-data.gsc
      gsc-cvx verify from-python.gsc loans.csv --label repaid --users gaming --standardize
    """
    saved = load_result(result)
    content = content_of(saved)
    try:
        problem, description, sample, notes = data_for(saved, file, given)
        interrupts.raise_if_received()
        show_notes(notes)
        with _progress_bar(is_wanted=given["exact"]) as progress:
            best, audit = verified(saved, problem, given["tol"], given["exact"], progress)
        differing = best.details["differing"]
        if differing and (content.preparation or file is None):  # then nothing rounds differently
            raise other_problem(differing)
    except InvalidCertificate as error:
        if given["as_json"]:
            show_json({"verified": False, "message": str(error)})
        leave(Exit.REFUTED, f"Refuted: {error}")
    more = {"as_json": given["as_json"], "verified": True, "same_data": not differing}
    more["exact"] = given["exact"]
    if isinstance(problem, SphereProblem):
        radius = {"radius": problem.radius}
        show_figures(audit or best, description.names, settings=radius, **more)
        if not given["as_json"]:
            click.echo(aligned([("Radius", f"{problem.radius:g}"), *description.settings]))
    else:
        scale: Any = content.scale
        summary = Summary(problem, audit or best, description, sample, content.decision, scale)
        show_summary(summary, notes, settings=dict(summary.settings), **more)
    is_proven = audit.verdict is not Verdict.UNDECIDED if audit else best.status.is_proven
    leave(Exit.PROVEN if is_proven else Exit.UNPROVEN)


@contextmanager
def _progress_bar(*, is_wanted: bool) -> Iterator[Steps]:
    """A function that draws the exact check's progress on standard error, if that is a terminal."""
    if not (is_wanted and sys.stderr.isatty()):
        yield lambda done, total: interrupts.raise_if_received()
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Checking in exact arithmetic", total=None)

        def show(done: int, total: int) -> None:
            interrupts.raise_if_received()
            bar.update(task, completed=done, total=total)

        yield show
