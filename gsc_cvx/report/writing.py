"""The report, from Python."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from gsc_cvx.certificate import Status
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.verdict import Audit
from gsc_cvx.errors import InvalidInput
from gsc_cvx.models.readers import checked_model
from gsc_cvx.problem import HardMarginProblem, SoftMarginProblem, StackelbergProblem
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.labels import as_signs
from gsc_cvx.problem.names import by_column, require_same_rows
from gsc_cvx.report.context import Description, Sample, StrategicProblem, describe, own_rows
from gsc_cvx.report.summary import Summary

_DATA, _CALL = "Data from Python", "gsc_cvx.report.write_report, from Python"


def write_report(
    path: str | os.PathLike[str],
    problem: HardMarginProblem | SoftMarginProblem | StackelbergProblem,
    outcome: Result | Audit,
    X: Any = None,
    y: Any = None,
    z: Any = None,
    *,
    groups: Any = None,
    sample_weight: Any = None,
    budget: Any = None,
    names: Sequence[str] | None = None,
    scaler: Any = None,
) -> None:
    """Write the page that `--report` writes. If that fails, an older file stays whole.

    Args:
        path: The HTML file.
        problem: A problem whose X is in memory.
        outcome: Its result, or an audit on it.
        X: Held-out rows, prepared as the problem's were. Without them, its own are used.
        y: Their true labels.
        z: What each of them wants, or one value for all.
        groups: For a classifier, a label for each of those rows, by which to show the burden.
        sample_weight: The held-out rows' weights.
        budget: Their budgets, which are needed if the problem has one for each row.
        names: The features' names; by default those of the problem's data frame.
        scaler: The fitted `StandardScaler` that made the features, so that the page can give
            weights, moves and limits in the original units.
    """
    from gsc_cvx.files import disk
    from gsc_cvx.report.page import Origin, as_html

    check.require_kind("problem", problem, HardMarginProblem, SoftMarginProblem, StackelbergProblem)
    if not (isinstance(problem.X, np.ndarray) or sp.issparse(problem.X)):
        raise InvalidInput("a report needs the problem's X as a matrix in memory")
    check.require_kind("outcome", outcome, Result, Audit)
    _require_own(problem, outcome.best if isinstance(outcome, Audit) else outcome)
    description = describe(problem, names)
    if scaler is not None:
        description = _in_original_units(description, scaler)
    sample = _sample(problem, X, y, z, groups, sample_weight, budget)
    page = as_html(Summary(problem, outcome, description, sample), Origin(_DATA, _CALL))
    with disk.replacing(Path(path)) as file:
        file.write(page.encode())


def _require_own(problem: StrategicProblem, result: Result) -> None:
    """The page would put another problem's proof beside this one's assumptions."""
    coef, intercept = checked_model(problem, result)
    if result.status is Status.NOT_SEPARABLE and not coef.any():
        return
    objective = problem.objective(coef, intercept)
    if not np.isclose(objective, result.objective, rtol=1e-6, atol=1e-12):
        raise InvalidInput(
            f"outcome is not of this problem, on which its model has the objective {objective:.6g} "
            f"and not {result.objective:.6g}"
        )


def _in_original_units(description: Description, scaler: Any) -> Description:
    if not hasattr(scaler, "scale_") or not hasattr(scaler, "with_mean"):
        raise InvalidInput(f"scaler must be a fitted StandardScaler, not {scaler!r}")
    count = len(description.names)
    spread = np.ones(count) if scaler.scale_ is None else scaler.scale_
    mean = scaler.mean_ if scaler.with_mean else np.zeros(count)
    mean, spread = (check.as_vector("scaler", v, count, per="feature") for v in (mean, spread))
    return replace(description, mean=mean, spread=spread)


def _sample(
    problem: StrategicProblem, X: Any, y: Any, z: Any, groups: Any, weights: Any, budget: Any
) -> Sample | None:
    if groups is not None and isinstance(problem, StackelbergProblem):
        raise InvalidInput("groups is for classifiers, and this is a regression")
    if all(each is None for each in (X, y, z, weights, budget)):
        return None if groups is None else own_rows(problem, groups)
    if X is None or y is None or z is None:
        raise InvalidInput("held-out rows need all of X, y and z")
    require_same_rows(X=X, y=y, z=z, groups=groups, sample_weight=weights, budget=budget)
    features = problem.X.shape[1]
    if check.column_names(X) and problem.feature_names:
        X = by_column("X", X, features, problem.feature_names)
    X = check.as_matrix("X", X)
    rows = X.shape[0]
    if X.shape[1] != features:
        raise InvalidInput(f"X has {X.shape[1]} columns, but the problem has {features}")
    weights = check.as_weights(weights, rows)
    if isinstance(problem, StackelbergProblem):
        return Sample(X, check.as_vector("y", y, rows), check.as_row_values("z", z, rows), weights)
    if budget is None and isinstance(problem.budget, np.ndarray) and np.ptp(problem.budget):
        raise InvalidInput(
            "the problem has a budget for each row, so give the held-out rows' budget"
        )
    y, z = as_signs("y", y, rows, problem.classes), as_signs("z", z, rows, problem.classes)
    budget = None if budget is None else check.as_budgets(budget, rows)
    return Sample(X, y, z, weights, budget, groups)
