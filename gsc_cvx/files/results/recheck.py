"""Rebuild a saved result's problem from a data file."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from gsc_cvx.errors import InvalidCertificate, InvalidInput
from gsc_cvx.files.prepare.choices import read_prepared
from gsc_cvx.files.prepare.features import Standardisation
from gsc_cvx.files.prepare.preparation import Preparation
from gsc_cvx.files.readers.table import Reading, Table
from gsc_cvx.files.results.hashes import Fingerprint, digest
from gsc_cvx.files.results.result_file import SavedResult, arrays_of, content_of
from gsc_cvx.files.results.sampling import Sampling
from gsc_cvx.files.results.statement import other_problem
from gsc_cvx.problem import Problem
from gsc_cvx.problem.rows import Rows
from gsc_cvx.problem.validation import Array

_SLACK = 1e-6  # of a standard deviation


def preparation_of(saved: SavedResult) -> Preparation:
    """How the result's data was read from a file."""
    if (preparation := content_of(saved).preparation) is None:
        raise InvalidInput(
            "this result was saved from Python, so it does not say how to read a data file; "
            "apply it from Python, where gsc_cvx.files.load_result(path) is a model"
        )
    return preparation


def sampling_of(saved: SavedResult, y: Array | None = None) -> Sampling:
    """Which rows the result was fitted on, given the labels of all its file's complete rows."""
    content = content_of(saved)
    sampling = Sampling(balanced=content.balanced, file=content.file)
    if content.holdout is not None and y is not None:
        strata = y if content.problem.is_margin else np.zeros(len(y))
        return sampling.holding_out(strata, content.holdout.share, content.holdout.seed)
    mask = arrays_of(saved).get("held_out")  # formats 1 and 2 have the mask, and no seed
    return sampling if mask is None else replace(sampling, held_out=mask.ravel() != 0)


def sampling_if_fitted_on(saved: SavedResult, data: Rows) -> Sampling | None:
    """Which rows of `data` were fitted, if it is the file of the fit in its order; else None."""
    content = content_of(saved)
    if content.file is not None:
        return sampling_of(saved, data.y) if Fingerprint.of(data.X) == content.file else None
    sampling = sampling_of(saved)
    if sampling.held_out is not None and len(sampling.held_out) != len(data.y):
        return None
    is_same = digest(data.X[sampling.training_rows]) == content.problem.hashes.get("X")
    return sampling if is_same else None


def is_file_of_fit(saved: SavedResult, data: Rows) -> bool:
    """Whether `data` has the rows of the fit's file, in any order."""
    if (file := content_of(saved).file) is None:
        return sampling_if_fitted_on(saved, data) is not None
    return Fingerprint.of(data.X).in_any_order == file.in_any_order


def rebuild_problem(
    saved: SavedResult, path: Path, reading: Reading
) -> tuple[Problem, Table, Rows | None]:
    """The saved settings on the file's data, and any rows that were held out.

    Options in `reading` replace the saved ones.
    """
    preparation, statement = preparation_of(saved), content_of(saved).problem
    table, X = read_prepared(path, preparation, reading)
    sampling = sampling_of(saved, preparation.values(table, preparation.roles.label))
    mask = sampling.held_out
    if mask is not None and (len(mask) != X.shape[0] or mask.all() or not mask.any()):
        raise other_problem(["rows"])
    if stored := preparation.standardisation:
        may_shift = bool(statement.fit_intercept)
        _require_close(stored, Standardisation.of(X[sampling.training_rows], may_shift=may_shift))
    data = preparation.dataset(table, X)
    problem = preparation.problem(statement.kind, sampling.training(data), **saved.settings)
    return problem, table, sampling.test(data)


def _require_close(stored: Standardisation, found: Standardisation) -> None:
    spread = np.array(found.spread)
    allowed = _SLACK * spread + 1e-12 * np.abs(found.centre)
    for ours, theirs in ((stored.centre, found.centre), (stored.spread, found.spread)):
        if (np.abs(np.subtract(ours, theirs)) > allowed).any():
            raise InvalidCertificate(
                "the result is for other data: the saved means and standard deviations are not "
                "those of this file"
            )
