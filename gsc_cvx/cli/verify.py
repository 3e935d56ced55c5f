"""The command that checks a result file: `verify`."""

import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np
from msgspec.structs import asdict

from gsc_cvx.cli import interrupts, options, reading
from gsc_cvx.cli.exits import Exit, leave
from gsc_cvx.cli.job import roles_of
from gsc_cvx.cli.output import description_of, show_figures, show_json, show_notes, show_summary
from gsc_cvx.cli.samples import as_sample
from gsc_cvx.control.settings import Settings
from gsc_cvx.driver.verdict import Verdict
from gsc_cvx.errors import InvalidCertificate, InvalidInput
from gsc_cvx.files import SavedResult, load_result
from gsc_cvx.files.prepare.choices import prepare
from gsc_cvx.files.prepare.preparation import Preparation, Roles
from gsc_cvx.files.readers.table import Reading, Table, listing
from gsc_cvx.files.results.confirm import Steps
from gsc_cvx.files.results.from_python import require_same_order
from gsc_cvx.files.results.recheck import rebuild_problem
from gsc_cvx.files.results.result_file import content_of, verified
from gsc_cvx.files.results.statement import other_problem
from gsc_cvx.problem import Problem, SphereProblem
from gsc_cvx.report.context import Description, Fact, Sample
from gsc_cvx.report.summary import Summary
from gsc_cvx.report.text import aligned

_ALWAYS = ("tol", "exact", "as_json", *Reading.__struct_fields__)  # options for any result
_Data = tuple[Problem, Description, Sample | None, list[str]]  # with held-out rows, and notes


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
    columns as for a fit, with the features in the problem's order.

    \b
    Examples:
      gsc-cvx verify loans.gsc loans.csv --tol 1e-6 --json
      gsc-cvx verify audit-with-data.gsc
      gsc-cvx verify from-python.gsc loans.csv --label repaid --users gaming --standardize
    """
    saved = load_result(result)
    content = content_of(saved)
    try:
        problem, description, sample, notes = _data(saved, file, given)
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
        summary = Summary(problem, audit or best, description, sample)
        show_summary(summary, notes, settings=dict(summary.settings), **more)
    is_proven = audit.verdict is not Verdict.UNDECIDED if audit else best.status.is_proven
    leave(Exit.PROVEN if is_proven else Exit.UNPROVEN)


@contextmanager
def _progress_bar(*, is_wanted: bool) -> Iterator[Steps]:
    """A function that draws the exact check's progress on standard error, if that is a terminal."""
    from rich.console import Console
    from rich.progress import Progress

    is_shown = is_wanted and sys.stderr.isatty()
    with Progress(console=Console(stderr=True), transient=True, disable=not is_shown) as bar:
        task = bar.add_task("Checking in exact arithmetic", total=None)

        def show(done: int, total: int) -> None:
            interrupts.raise_if_received()
            bar.update(task, completed=done, total=total)

        yield show


def _data(saved: SavedResult, file: Path | None, given: options.Options) -> _Data:
    content = content_of(saved)
    if file is not None and content.preparation is None:
        return _as_options_say(saved, file, given)
    options.refuse(given, given.keys() - _ALWAYS, "the result says how its data is prepared")
    if file is not None and content.preparation is not None:
        problem, table, data, sampling = rebuild_problem(saved, file, Reading.of(given))
        description = description_of(content.preparation, sampling)
        description = _with_facts(description, _authors_choices(content.preparation, table))
        test = sampling.test(data)
        return problem, description, as_sample(test) if test else None, table.notes
    if (held := saved.problem) is None:
        raise click.UsageError("the result does not hold its data; name the data FILE after it")
    names = content.feature_names or np.arange(content.problem.width).astype(str).tolist()
    source = "Data", "the rows and names that the result file holds, which are its author's"
    return held, Description(names, content.classes, settings=[source]), None, []


def _authors_choices(preparation: Preparation, table: Table) -> Iterator[Fact]:
    """What the result's author decided about the file, and a summary would not otherwise show."""
    form = preparation.reading
    stated = asdict(form) | {"names": form.names or (), "missing": form.missing or ()}
    if flags := reading.reading_flags(stated):
        yield "Read with", shlex.join(flags)
    if preparation.drop_incomplete:
        yield "Left out", "rows with a missing cell"
    if preparation.roles.budget is not None:
        yield "Budgets", f"from the column {preparation.roles.budget!r}"
    filled = [c for c in preparation.columns() if c.marks_missing and c.median is not None]
    if filled:
        yield "Medians", ", ".join(f"{column.name} {column.median:g}" for column in filled)
    features = set(preparation.features.sources())
    if unused := [*preparation.unused_in(table), *sorted(set(preparation.groups) - features)]:
        yield "Not used", ", ".join(unused)
    if preparation.revision == 0:
        yield "Prepared", "as earlier releases did, whose medians and scales ignore row weights"


def _with_facts(description: Description, facts: Iterable[Fact]) -> Description:
    return replace(description, settings=[*description.settings, *facts])


def _as_options_say(saved: SavedResult, file: Path, given: options.Options) -> _Data:
    """The data of a result from Python, whose file has the settings but no recipe."""
    statement, settings = content_of(saved).problem, saved.settings
    if statement.kind == "sphere":
        roles = Roles(given["label"] or "", users="aligned")
    else:
        roles = roles_of(given, classify=statement.is_margin)
    given = given | {"no_intercept": statement.fit_intercept is False}
    is_card = statement.kind == "scorecard"
    choices = reading.choices_of(given, roles, classify=statement.is_margin, raw=is_card)
    preparation, data, table = prepare(file, choices)
    names = preparation.features.names()
    if len(names) != statement.width:
        raise InvalidInput(
            f"the result has {statement.width:,} features, but {file} gives {len(names):,}: "
            f"{listing(names)}. Choose them with --features or --drop"
        )
    if preparation.classes is not None:
        require_same_order("labels", content_of(saved).classes, preparation.classes.words())
    if statement.kind == "sphere":
        return SphereProblem(data.X, data.y, **settings), Description(names), None, table.notes
    problem = preparation.problem(statement.kind, data, **settings)
    return problem, description_of(preparation), None, table.notes
