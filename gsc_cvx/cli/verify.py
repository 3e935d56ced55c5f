"""The command that checks a result file: `verify`."""

from pathlib import Path
from typing import Any

import click
import numpy as np

from gsc_cvx.cli import interrupts, options, reading
from gsc_cvx.cli.exits import Exit, leave
from gsc_cvx.cli.job import roles_of
from gsc_cvx.cli.output import description_of, show_figures, show_json, show_notes, show_summary
from gsc_cvx.cli.samples import as_sample
from gsc_cvx.driver.verdict import Audit, Verdict
from gsc_cvx.errors import InvalidCertificate, InvalidInput
from gsc_cvx.files import SavedResult, load_result
from gsc_cvx.files.prepare.choices import prepare
from gsc_cvx.files.prepare.preparation import Roles
from gsc_cvx.files.readers.table import Reading, listing
from gsc_cvx.files.results.recheck import rebuild_problem, sampling_of
from gsc_cvx.files.results.result_file import content_of
from gsc_cvx.files.results.statement import other_problem
from gsc_cvx.problem import Problem, SphereProblem
from gsc_cvx.report.context import Description, Sample
from gsc_cvx.report.summary import Summary

_ALWAYS = ("tol", "as_json", *Reading.__struct_fields__)  # options for any result
_Data = tuple[Problem, Description, Sample | None, list[str]]  # with held-out rows, and notes


@click.command()
@click.argument("result", type=options.INPUT_FILE)
@click.argument("file", type=options.INPUT_FILE, required=False)
@options.option(
    "--tol",
    metavar="GAP",
    type=options.FRACTION,
    help="The largest gap to call optimal; by default that of the fit.",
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
        checked = (saved.verify_audit if content.audit else saved.verify)(problem, tol=given["tol"])
        best = checked.best if isinstance(checked, Audit) else checked
        differing = best.details["differing"]
        if differing and (content.preparation or file is None):  # then nothing rounds differently
            raise other_problem(differing)
    except InvalidCertificate as error:
        if given["as_json"]:
            show_json({"verified": False, "message": str(error)})
        leave(Exit.REFUTED, f"Refuted: {error}")
    more = {"as_json": given["as_json"], "verified": True, "same_data": not differing}
    if isinstance(problem, SphereProblem):
        show_figures(checked, description.names, **more)
    else:
        show_summary(Summary(problem, checked, description, sample), notes, **more)
    is_proven = best.status.is_proven
    if isinstance(checked, Audit):
        is_proven = checked.verdict is not Verdict.UNDECIDED
    leave(Exit.PROVEN if is_proven else Exit.UNPROVEN)


def _data(saved: SavedResult, file: Path | None, given: options.Options) -> _Data:
    content = content_of(saved)
    if file is not None and content.preparation is None:
        return _as_options_say(saved, file, given)
    options.refuse(given, given.keys() - _ALWAYS, "the result says how its data is prepared")
    if file is not None and content.preparation is not None:
        problem, table, test = rebuild_problem(saved, file, Reading.of(given))
        y = content.preparation.values(table, content.preparation.roles.label)
        description = description_of(content.preparation, sampling_of(saved, y))
        return problem, description, as_sample(test) if test else None, table.notes
    if (held := saved.problem) is None:
        raise click.UsageError("the result does not hold its data; name the data FILE after it")
    names = content.feature_names or np.arange(len(saved.coef)).astype(str).tolist()
    return held, Description(names), None, ["Checked against the data that the result file holds."]


def _as_options_say(saved: SavedResult, file: Path, given: options.Options) -> _Data:
    """The data of a result from Python, whose file has the settings but no recipe."""
    statement, settings = content_of(saved).problem, saved.settings
    if statement.kind == "sphere":
        roles = Roles(given["label"] or "", users="aligned")
    else:
        roles = roles_of(given, classify=statement.is_margin)
    given = given | {"no_intercept": not statement.fit_intercept}
    choices = reading.choices_of(given, roles, classify=statement.is_margin)
    preparation, data, table = prepare(file, choices)
    names = preparation.features.names()
    if len(names) != statement.features:
        raise InvalidInput(
            f"the result has {statement.features:,} features, but {file} gives {len(names):,}: "
            f"{listing(names)}. Choose them with --features or --drop"
        )
    if statement.kind == "sphere":
        return SphereProblem(data.X, data.y, **settings), Description(names), None, table.notes
    problem = preparation.problem(statement.kind, data, **settings)
    return problem, description_of(preparation), None, table.notes
