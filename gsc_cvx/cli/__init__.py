"""The `gsc-cvx` command."""

import atexit
import gc

import click

from gsc_cvx import __version__
from gsc_cvx.cli import audit, evaluate, export, fit, predict, retrain, verify
from gsc_cvx.cli.exits import Program

_COMMANDS = (
    fit.svm,
    fit.scorecard,
    fit.regress,
    verify.verify,
    predict.predict,
    export.export,
    evaluate.evaluate,
    audit.certify,
    retrain.retrain,
)
_HELP_FLAGS = ["-h", "--help"]


@click.group(cls=Program, commands=_COMMANDS, context_settings={"help_option_names": _HELP_FLAGS})
@click.version_option(__version__, prog_name="gsc-cvx")
def main() -> None:
    """Fit linear models and scorecards that people will game, and prove that they are the best.

    \b
    Examples:
      gsc-cvx svm loans.csv --label repaid --positive yes --users gaming \\
          --down debt=500 --standardize --out loans.gsc
      gsc-cvx verify loans.gsc loans.csv
      gsc-cvx predict loans.gsc applicants.csv

    \b
    Exit status: 0 proven, 1 refuted, 2 bad input or usage, 3 ended without a proof.
    """
    # Python's last garbage collection would spend half a second on numba's objects.
    atexit.register(gc.freeze)
