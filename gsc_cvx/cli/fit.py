"""The commands that fit a model: `svm` and `regress`."""

from typing import Any

import click

from gsc_cvx.cli import long_search, options
from gsc_cvx.cli.delivery import deliver
from gsc_cvx.cli.exits import Exit, leave
from gsc_cvx.cli.job import Job, regress_options, regression_job, svm_job, svm_options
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
    result = job.run(solve, job.options["method"], **keywords)
    deliver(job, result)
    leave(Exit.PROVEN if result.status.is_proven else Exit.UNPROVEN)
