"""The commands that fit a model: `svm` and `regress`."""

from typing import Any

import click

from gsc_cvx.cli import options
from gsc_cvx.cli.delivery import deliver
from gsc_cvx.cli.exits import Exit, leave
from gsc_cvx.cli.job import Job, regress_options, regression_job, svm_job, svm_options
from gsc_cvx.driver.solve import solve


@click.command()
@svm_options
@options.method
def svm(**given: Any) -> None:
    """Fit a classifier that users will respond to.

    FILE is CSV, TSV, Excel, Parquet or LIBSVM. Every column without another role is a feature;
    text columns are one-hot encoded and immutable. Ctrl-C ends a search with the best model so far.

    \b
    Examples:
      gsc-cvx svm wine.csv --label quality --threshold 6 --users aligned --standardize
      gsc-cvx svm loans.xlsx --label outcome --positive repaid --users gaming \\
          --drop id --immutable age --scale income=3 --standardize --out loans.gsc
      gsc-cvx svm heart_scale --users adversarial --budget 0.1 --report heart.html
    """
    _fit(svm_job(given))


@click.command()
@regress_options
@options.method
def regress(**given: Any) -> None:
    """Fit a regression that data providers will respond to.

    FILE is CSV, TSV, Excel, Parquet or LIBSVM. Every column without another role is a feature;
    text columns are one-hot encoded and immutable.

    \b
    Examples:
      gsc-cvx regress houses.csv --label price --target asking --standardize
      gsc-cvx regress houses.csv --label price --target asking --gamma 0.1,1,inf \\
          --immutable area,floors --out houses.gsc
    """
    _fit(regression_job(given))


def _fit(job: Job) -> None:
    result = job.run(solve, job.options["method"])
    deliver(job, result)
    leave(Exit.PROVEN if result.status.is_proven else Exit.UNPROVEN)
