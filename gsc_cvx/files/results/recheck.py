"""Rebuild a saved result's problem from a data file."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.files.prepare.preparation import Preparation
from gsc_cvx.files.prepare.recheck import differences, read_training
from gsc_cvx.files.readers.table import Reading, Table
from gsc_cvx.files.results.decision import log_odds
from gsc_cvx.files.results.hashes import Fingerprint, digest
from gsc_cvx.files.results.proof import SealedProof
from gsc_cvx.files.results.result_file import SavedResult, arrays_of, content_of, settings_for_file
from gsc_cvx.files.results.sampling import Sampling
from gsc_cvx.files.results.statement import other_problem
from gsc_cvx.problem import Problem
from gsc_cvx.problem.rows import Rows


class Rebuilt(NamedTuple):
    """A saved result's problem, made again from a data file."""

    problem: Problem
    table: Table
    data: Rows  # all the file's complete rows
    sampling: Sampling


def preparation_of(saved: SavedResult) -> Preparation:
    """How the result's data was read from a file."""
    if (preparation := content_of(saved).preparation) is None:
        raise InvalidInput("this result was saved from Python, and does not say how to read a file")
    return preparation


def sampling_of(saved: SavedResult, y: Array) -> Sampling:
    """Which rows the result was fitted on, given the labels of all its file's complete rows."""
    content = content_of(saved)
    sampling = Sampling(balanced=content.balanced, file=content.file)
    if content.holdout is not None:
        strata = y if content.problem.is_margin else np.zeros(len(y))
        return sampling.holding_out(strata, content.holdout.share, content.holdout.seed)
    mask = arrays_of(saved).get("held_out")  # formats 1 and 2 have the mask, and no seed
    return sampling if mask is None else replace(sampling, held_out=mask.ravel() != 0)


def sampling_if_fitted_on(saved: SavedResult, data: Rows) -> Sampling | None:
    """Which rows of `data` were fitted, if it is the file of the fit in its order; else None."""
    content = content_of(saved)
    if content.file is not None:
        if Fingerprint.of(data.X) != content.file:
            return None
        sampling, proof = sampling_of(saved, data.y), saved.certificate
        if sampling.holdout and isinstance(proof, SealedProof):  # other labels draw other rows
            fitted = sampling.training(data)
            return sampling if proof.is_for(fitted.X, fitted.y) else None
        return sampling
    sampling = sampling_of(saved, data.y)
    if sampling.held_out is not None and len(sampling.held_out) != len(data.y):
        return None
    is_same = digest(data.X[sampling.training_rows]) == content.problem.hashes.get("X")
    return sampling if is_same else None


def is_file_of_fit(saved: SavedResult, data: Rows) -> bool:
    """Whether `data` has the rows of the fit's file, in any order."""
    if (file := content_of(saved).file) is None:
        return sampling_if_fitted_on(saved, data) is not None
    return Fingerprint.of(data.X).in_any_order == file.in_any_order


def rebuild_problem(saved: SavedResult, path: Path, reading: Reading) -> Rebuilt:
    """The saved settings on the file's data. Options in `reading` replace the saved ones.

    Raises:
        InvalidCertificate: What the result says that it learnt from the data is not so.
    """
    preparation, statement = preparation_of(saved), content_of(saved).problem
    if not (preparation.roles.side or preparation.roles.users):
        raise InvalidInput("this result has no column for what users want; verify it from Python")
    if statement.is_margin and not (preparation.roles.budget or "budget" in saved.settings):
        raise InvalidInput("this result has no column for users' budgets; verify it from Python")
    table, X = read_training(path, preparation, reading)
    sampling = sampling_of(saved, preparation.values(table, preparation.roles.label))
    mask, fit_intercept = sampling.held_out, bool(statement.fit_intercept)
    if mask is not None and (len(mask) != X.shape[0] or mask.all() or not mask.any()):
        raise other_problem(["rows"])
    rows = sampling.training_rows
    if wrong := differences(preparation, table, X, rows, fit_intercept=fit_intercept):
        raise other_problem(wrong)
    data = preparation.dataset(table, X)
    if sampling.file is not None and sampling.file != Fingerprint.of(data.X):
        raise other_problem(["the file's rows"])  # which may be those held out
    problem = preparation.problem(
        statement.kind, sampling.training(data), **settings_for_file(saved)
    )
    if sampling.balanced and (decision := content_of(saved).decision):
        own = replace(sampling, balanced=False).training(data)
        decision.require_shift(log_odds(own.y, own.sample_weight))
    return Rebuilt(problem, table, data, sampling)
