"""The commands that fit a model: `svm` and `regress`."""

from dataclasses import replace
from typing import Any, NoReturn

import click

from gsc_cvx.cli import cards, long_search, options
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
from gsc_cvx.cli.output import show_warnings
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.scorecard_selection import cross_validate_lam
from gsc_cvx.driver.solve import solve


@click.command()
@svm_options
@options.method
@long_search.flags
def svm(**given: Any) -> None:
    """Fit a classifier that users will respond to.

    FILE is a table or a LIBSVM file. Every column without another role is a feature;
    text columns are one-hot encoded and immutable. Ctrl-C ends a search with the best model so far.

    \b
    Examples:
      gsc-cvx svm wine.csv --label quality --threshold 6 --users aligned --budget 2 \\
          --standardize
      gsc-cvx svm loans.xlsx --label outcome --positive repaid --users gaming \\
          --drop id --immutable age --scale income=3 --budget 0.5 --standardize --out loans.gsc
      gsc-cvx svm loans.csv --label repaid --positive yes --users gaming --standardize \\
          --down debt=500 --lower debt=0 --budget 0,0.5,1 --holdout 0.3 --group sex
      gsc-cvx svm heart_scale --users adversarial --budget 0.1 --report heart.html
    """
    job = svm_job(given)
    with long_search.arguments(job) as keywords:
        _fit(job, **keywords)


@click.command()
@scorecard_options
@cards.folds
@long_search.flags
def scorecard(**given: Any) -> None:
    """Fit a scorecard that users will respond to: points for each bin of each column.

    FILE is a table, which is taken as it is: numbers, text and empty cells. Users can change only
    the columns that are given room, and the points of those only rise or only fall.

    \b
    Examples:
      gsc-cvx scorecard loans.csv --label repaid --positive yes --users gaming \\
          --down debt=500 --lower debt=0 --switch purpose=0.5 --budget 0,0.5,1 \\
          --error-costs 5 1 --holdout 0.3 --group sex --out card.gsc --report card.html
      gsc-cvx scorecard loans.csv --label repaid --positive yes --users gaming \\
          --up income=2000 --edges age=25,35,50 --special debt=-999 --lam 0.1,0.01,0.001
    """
    if len(given["lam"]) > 1:
        options.refuse(given, long_search.NAMES, "it is for one search, so give --lam one value")
        job = scorecard_job(given)
        _end(job, _cross_validated(job))
    options.refuse(given, ["folds"], "it is for choosing among several values of --lam")
    job = scorecard_job(given | {"method": "auto"})
    with long_search.arguments(job) as keywords:
        _fit(job, **keywords)


@click.command()
@regress_options
@options.method
def regress(**given: Any) -> None:
    """Fit a regression that data providers will respond to.

    FILE is a table or a LIBSVM file. Every column without another role is a feature;
    text columns are one-hot encoded and immutable.

    \b
    Examples:
      gsc-cvx regress houses.csv --label price --target asking --gamma 1 --standardize
      gsc-cvx regress houses.csv --label price --target asking --gamma 0.1,1,inf \\
          --immutable area,floors --out houses.gsc
    """
    _fit(regression_job(given))


def _fit(job: Job, **keywords: Any) -> None:
    _end(job, job.run(solve, job.options["method"], **keywords))


def _cross_validated(job: Job) -> Result:
    """The result at the best of the values of --lam, which becomes the job's own."""
    folds = job.options["folds"]
    chosen = job.run(cross_validate_lam, job.options["lam"], folds=folds, seed=job.options["seed"])
    tried = ", ".join(f"{lam:g}" for lam in chosen.lams)
    choice = f"{chosen.lam:g}, the best of {tried} in {folds}-fold cross-validation"
    if chosen.at_edge:
        beyond = "larger" if chosen.lam == chosen.lams[0] else "smaller"
        choice += f"; it is at the edge of those, so a {beyond} one may be better"
        show_warnings([f"λ is {choice}."])
    settings = [*job.description.settings, ("Choice of λ", choice)]
    job.problem, job.description = chosen.problem, replace(job.description, settings=settings)
    return chosen.result


def _end(job: Job, result: Result) -> NoReturn:
    deliver(job, result)
    leave(Exit.PROVEN if result.status.is_proven else Exit.UNPROVEN)
