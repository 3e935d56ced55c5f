"""Rebuild a saved result's problem from a data file."""

from pathlib import Path

import numpy as np

from gsc_cvx.errors import InvalidCertificate, InvalidInput
from gsc_cvx.files.prepare.choices import read_prepared
from gsc_cvx.files.prepare.features import Standardisation
from gsc_cvx.files.prepare.preparation import Preparation
from gsc_cvx.files.readers.table import Reading, Table
from gsc_cvx.files.results.result_file import SavedResult, content_of
from gsc_cvx.problem import Problem

_SLACK = 1e-6  # of a standard deviation


def preparation_of(saved: SavedResult) -> Preparation:
    """How the result's data was read from a file."""
    if (preparation := content_of(saved).preparation) is None:
        raise InvalidInput(
            "this result was saved from Python, so it does not say how to read a data file; "
            "apply it from Python, where gsc_cvx.files.load_result(path) is a model"
        )
    return preparation


def rebuild_problem(saved: SavedResult, path: Path, reading: Reading) -> tuple[Problem, Table]:
    """The saved settings on the file's data. Options in `reading` replace the saved ones."""
    preparation = preparation_of(saved)
    table, X = read_prepared(path, preparation, reading)
    if stored := preparation.standardisation:
        _require_close(stored, Standardisation.of(X, may_shift=saved.settings["fit_intercept"]))
    problem = preparation.dataset(table, X).problem(
        content_of(saved).problem.kind, **saved.settings
    )
    return problem, table


def _require_close(stored: Standardisation, found: Standardisation) -> None:
    spread = np.array(found.spread)
    allowed = _SLACK * spread + 1e-12 * np.abs(found.centre)
    for ours, theirs in ((stored.centre, found.centre), (stored.spread, found.spread)):
        if (np.abs(np.subtract(ours, theirs)) > allowed).any():
            raise InvalidCertificate(
                "the result is for other data: the saved means and standard deviations are not "
                "those of this file"
            )
