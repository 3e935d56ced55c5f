"""The command that deploys and refits in turns: `retrain`."""

import warnings
from typing import Any

import click

from gsc_cvx.cli import budgets, costs, objective, options, reading
from gsc_cvx.cli.exits import Exit, leave
from gsc_cvx.cli.job import svm_job
from gsc_cvx.cli.output import model_fields, show_json
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.retraining import retrain as retrain_problem
from gsc_cvx.errors import UnprovenWarning
from gsc_cvx.report.text import paragraph, table


@click.command()
@click.argument("file", type=options.INPUT_FILE)
@options.roles
@objective.soft
@budgets.flags
@costs.moves
@reading.preparing
@options.option(
    "--rounds", metavar="N", type=click.IntRange(1), default=20, help="The most fits to make."
)
@options.tol
@options.time_limit
@options.as_json
def retrain(**given: Any) -> None:
    """See where refitting leads, if users respond to each model and the next is fitted on that.

    Each round's model is proven best for the data that it saw. The last is compared with the
    model that anticipates the users, which `svm` finds with the same options.

    \b
    Examples:
      gsc-cvx retrain loans.csv --label repaid --positive yes --users gaming \\
          --standardize --loss logistic --quadratic --movable debt,income --budget 0.5
    """
    job = svm_job(given)
    seconds = job.seconds_left
    with warnings.catch_warnings(action="ignore", category=UnprovenWarning):
        course = retrain_problem(job.problem, given["rounds"], tol=given["tol"], time_limit=seconds)
    rounds = list(zip(course.rounds, course.objectives.tolist(), strict=True))

    def fields(result: Result, value: float) -> dict[str, Any]:
        model = job.description.own_model(result.coef, result.intercept)
        return {"status": result.status, "objective": value} | model_fields(
            job.description.names, *model
        )

    if given["as_json"]:
        names = "outcome", "period", "excess", "distance", "message"
        optimum = fields(course.optimum, course.optimum.objective)
        more = {"rounds": [fields(*each) for each in rounds], "optimum": optimum}
        show_json({name: getattr(course, name) for name in names} | more)
    else:
        rows = [["Round", "Its fit", "Objective once users respond"]]
        rows += [[str(k), each.status, f"{value:.8g}"] for k, (each, value) in enumerate(rounds, 1)]
        click.echo(f"{paragraph(course.message)}\n\n{table(rows)}")
    is_proven = all(result.status.is_proven for result in (*course.rounds, course.optimum))
    leave(Exit.PROVEN if is_proven else Exit.UNPROVEN)
