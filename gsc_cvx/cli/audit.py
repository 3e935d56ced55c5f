"""The command that audits anyone's model: `certify`."""

from pathlib import Path
from typing import Any

import click

from gsc_cvx.cli import options
from gsc_cvx.cli.delivery import deliver
from gsc_cvx.cli.exits import Exit, leave
from gsc_cvx.cli.job import (
    Job,
    regress_options,
    regression_job,
    scorecard_job,
    scorecard_options,
    svm_job,
    svm_options,
)
from gsc_cvx.cli.model_files import card_in, linear_model_for
from gsc_cvx.driver.audit import certify as audit_model
from gsc_cvx.driver.verdict import Verdict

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
    list in the order of the features, or maps their names to weights, as --json prints it. It can
    also be a scorecard as JSON, a result file, or the JSON of `export`.

    \b
    Examples:
      gsc-cvx certify model.json svm loans.csv --label repaid --positive yes \\
          --users gaming --down debt=500
      gsc-cvx certify model.json regress houses.csv --label price --target asking \\
          --gamma 1 --out better.gsc
    """
    context.obj = model


@certify.command()
@svm_options
@_stop_early
@click.pass_obj
def svm(model: Path, **given: Any) -> None:
    """Audit a classifier. The options are those of `gsc-cvx svm`."""
    _audit_linear(model, svm_job(given))


@certify.command()
@regress_options
@_stop_early
@click.pass_obj
def regress(model: Path, **given: Any) -> None:
    """Audit a regression. The options are those of `gsc-cvx regress`."""
    _audit_linear(model, regression_job(given))


@certify.command()
@scorecard_options
@_stop_early
@click.pass_obj
def scorecard(model: Path, **given: Any) -> None:
    """Audit a scorecard on its own bins. The options are those of `gsc-cvx scorecard`."""
    if len(given["lam"]) > 1:
        raise click.UsageError("an audit is of one objective; give --lam one value")
    found = card_in(model, given)
    given["features"] = given["features"] or [column.name for column in found.columns]
    given["categorical"] += tuple(column.name for column in found.columns if column.categories)
    job = scorecard_job(given, found)
    _audit(model, job, found.facing(job.preparation, job.problem.X, job.problem.y).model)


def _audit_linear(path: Path, job: Job) -> None:
    _audit(path, job, linear_model_for(path, job.preparation, job.problem, job.options).model)


def _audit(path: Path, job: Job, model: Any) -> None:
    options.require_outputs(job.options, path)
    audit = job.run(audit_model, model, stop_early=job.options["stop_early"])
    deliver(job, audit)
    leave(_EXITS[audit.verdict])
