"""The command that audits anyone's model: `certify`."""

from pathlib import Path
from typing import Any

import click

from gsc_cvx.cli import options
from gsc_cvx.cli.exits import Exit, leave
from gsc_cvx.cli.job import Job, regression_job, svm_job
from gsc_cvx.cli.output import model_fields, result_fields, show_json, show_warnings, summary_of
from gsc_cvx.cli.report import write_report
from gsc_cvx.driver.audit import certify as audit_model
from gsc_cvx.driver.verdict import Audit, Verdict
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.model_readers import read_model
from gsc_cvx.report.summary import Summary, audit_figures
from gsc_cvx.report.text import aligned, as_text, paragraph

_EXITS = {
    Verdict.OPTIMAL: Exit.PROVEN,
    Verdict.SUBOPTIMAL: Exit.REFUTED,
    Verdict.UNDECIDED: Exit.UNPROVEN,
}
_stop_early = options.option("--stop-early", is_flag=True, help="Stop once the verdict is known.")


@click.group()
@click.argument("model", type=click.Path(path_type=Path))
@click.pass_context
def certify(context: click.Context, model: Path) -> None:
    """Prove that a model is optimal, or find a better one.

    MODEL is a JSON file, {"coef": ..., "intercept": ...}, in the data file's own units. `coef` is a
    list in the order of the features, or maps their names to weights, as --json prints it.

    \b
    Examples:
      gsc-cvx certify model.json svm loans.csv --label repaid --users gaming
      gsc-cvx certify model.json regress houses.csv --label price --target asking \\
          --out better.gsc
    """
    context.obj = model


@certify.command()
@options.svm
@_stop_early
@click.pass_obj
def svm(model: Path, **given: Any) -> None:
    """Audit a classifier. The options are those of `gsc-cvx svm`."""
    _audit(model, svm_job(given))


@certify.command()
@options.regress
@_stop_early
@click.pass_obj
def regress(model: Path, **given: Any) -> None:
    """Audit a regression. The options are those of `gsc-cvx regress`."""
    _audit(model, regression_job(given))


def _audit(path: Path, job: Job) -> None:
    names = job.preparation.features.names()
    coef, intercept = read_model(path, 0.0, names)
    options.require_outputs(job.options, path)
    model = (
        check.as_vector(f"coef in {path}", coef, len(names), per="feature"),
        check.as_number(f"intercept in {path}", intercept),
    )
    if scaling := job.preparation.standardisation:
        model = scaling.from_own_units(*model)
    audit = job.run(audit_model, *model, stop_early=job.options["stop_early"])
    try:
        job.save(audit.best)
    finally:
        best = summary_of(job.problem, audit.best, job.preparation)
        model = (audit.coef, audit.intercept)
        model = scaling.to_own_units(*model) if scaling else model
        _show(audit, model, best, job)
    write_report(job, best, audit, model)
    leave(_EXITS[audit.verdict])


def _show(audit: Audit, model: tuple[check.Array, float], best: Summary, job: Job) -> None:
    if job.options["as_json"]:
        names = ("verdict", "objective", "bound", "gap", "excess", "labels_changed", "message")
        fields = {name: getattr(audit, name) for name in names}
        fields |= model_fields(best.weights.names, *model)
        show_json(fields | {"best": result_fields(best, job.notes)})
    else:
        figures = audit_figures(audit, best)
        blocks = paragraph(audit.message), aligned(figures), "The best model found", as_text(best)
        click.echo("\n\n".join(blocks))
    show_warnings(best.warnings)
