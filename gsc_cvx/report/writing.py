"""The report, from Python."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from gsc_cvx.certificate import Status
from gsc_cvx.control.settings import Settings
from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import require_same_rows
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.verdict import Audit
from gsc_cvx.errors import InvalidInput
from gsc_cvx.evaluation.cutoff import Cutoff, as_cutoff
from gsc_cvx.files.results.decision import Decision, shift_of_balanced
from gsc_cvx.files.results.hashes import as_numbers, digest
from gsc_cvx.models.readers import checked_model
from gsc_cvx.problem import (
    Budgets,
    HardMarginProblem,
    NormCost,
    ScorecardProblem,
    SoftMarginProblem,
    StackelbergProblem,
)
from gsc_cvx.problem.budgets import as_budget
from gsc_cvx.problem.costs.words import listed
from gsc_cvx.problem.labels import as_signs
from gsc_cvx.problem.names import by_column
from gsc_cvx.problem.scorecard.table import as_frame
from gsc_cvx.report.alternatives import Production, restated_cost
from gsc_cvx.report.context import (
    Classification,
    Description,
    Fact,
    Sample,
    StrategicProblem,
    describe,
    own_rows,
)
from gsc_cvx.report.review import Review
from gsc_cvx.report.summary import Summary

_DATA, _CALL = "Data from Python", "gsc_cvx.report.write_report, from Python"
_PROBLEMS = HardMarginProblem, SoftMarginProblem, ScorecardProblem, StackelbergProblem


def write_report(
    path: str | os.PathLike[str],
    problem: HardMarginProblem | SoftMarginProblem | ScorecardProblem | StackelbergProblem,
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
    cutoff: Cutoff | float | None = None,
    against: Any = None,
    against_X: tuple[Any, Any] | None = None,
) -> None:
    """Write the page that `--report` writes. If that fails, an older file stays whole.

    Args:
        path: The HTML file.
        problem: A problem whose X is in memory.
        outcome: Its result, or an audit on it.
        X: Held-out rows, prepared as the problem's were. Without them, its own are used. Columns
            of a data frame that the problem lacks are listed as left out.
        y: Their true labels.
        z: What each of them wants, or one value for all.
        groups: For a classifier, a label for each of those rows, by which to break the outcome
            down. A frame or a mapping of several columns gives each, and their crossing.
        sample_weight: The held-out rows' weights.
        budget: Their budgets, which are needed if the problem has one for each row.
        names: The features' names; by default those of the problem's data frame.
        scaler: The fitted `StandardScaler` that made the features, so that the page can give
            weights, moves and limits in the original units.
        cutoff: A `Cutoff`, or a score. Every model that is compared gets its own by this rule.
        against: The classifier in production, of any kind that `evaluate` takes.
        against_X: If that reads other columns than the problem has, or their original units: two
            data frames with its columns, of the problem's rows and of the held-out ones.
    """
    from gsc_cvx.files import disk
    from gsc_cvx.report.page import Origin, as_html

    check.require_kind("problem", problem, *_PROBLEMS)
    is_in_memory = isinstance(problem.X, np.ndarray) or sp.issparse(problem.X)
    if not (is_in_memory or isinstance(problem, ScorecardProblem)):
        raise InvalidInput("a report needs the problem's X as a matrix in memory")
    check.require_kind("outcome", outcome, Result, Audit)
    result = outcome.best if isinstance(outcome, Audit) else outcome
    _require_own(problem, result)
    description = describe(problem, names)
    if isinstance(problem, ScorecardProblem) and not (scaler is None and names is None):
        raise InvalidInput(
            "a scorecard has its columns' own names and units; give no scaler or names"
        )
    if scaler is not None:
        description = _in_original_units(description, scaler)
    sample = _sample(problem, X, y, z, groups, sample_weight, budget)
    if isinstance(problem, StackelbergProblem):
        if cutoff is not None or against is not None:
            raise InvalidInput("cutoff and against are for classifiers, and this is a regression")
        summary, review = Summary(problem, outcome, description, sample), None
    else:
        rule, shift = None if cutoff is None else as_cutoff(cutoff), shift_of_balanced(problem)
        decision = Decision.of(problem, result, rule, shift)
        summary = Summary(problem, outcome, description, sample, decision)
        production = _production(problem, summary, against, against_X)
        review = Review(summary, production, Settings(), balanced=bool(shift))
    facts: list[Fact] = [("Features' hash", digest(as_numbers(problem.X)) or "none")]
    if (columns := check.column_names(X)) and problem.feature_names:
        unused = [name for name in columns if name not in problem.feature_names]
        facts += [("Columns left out", listed(unused))] if unused else []
    page = as_html(summary, review, Origin(_DATA, _CALL, facts))
    with disk.replacing(Path(path)) as file:
        file.write(page.encode())


def _production(
    problem: Classification, summary: Summary, model: Any, frames: Any
) -> Production | None:
    if model is None:
        if frames is not None:
            raise InvalidInput("against_X has the columns of a model, so give that as against")
        return None
    if frames is None:
        names = None if isinstance(problem, ScorecardProblem) else problem.feature_names
        return Production(model, problem.cost or NormCost(), problem.X, summary.judged.X, names)
    counts = [summary.rows, len(summary.judged.y)]
    if (
        not isinstance(frames, tuple | list)
        or [len(f) for f in frames if check.is_pandas(f)] != counts
    ):
        raise InvalidInput(
            f"against_X must be two data frames, of {counts[0]} and {counts[1]} rows"
        )
    cost = restated_cost(problem, summary.description, list(map(str, frames[0].columns)))
    return Production(model, cost, frames[0], frames[1][frames[0].columns])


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


def _features(problem: StrategicProblem, X: Any) -> Any:
    """Held-out rows with the problem's columns, in its order."""
    features, names = problem.X.shape[1], problem.feature_names
    if (columns := check.column_names(X)) and names:
        if check.is_pandas(X) and set(names) < set(columns):
            X = X.iloc[:, [columns.index(name) for name in names]]
        if isinstance(problem, ScorecardProblem) and set(names) <= set(columns):
            return as_frame(X).rename(columns=str)[list(names)]
        X = by_column("X", X, features, names)
    X = as_frame(X) if isinstance(problem, ScorecardProblem) else check.as_matrix("X", X)
    if X.shape[1] != features:
        raise InvalidInput(f"X has {X.shape[1]} columns, but the problem has {features}")
    return X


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
    X = _features(problem, X)
    rows = X.shape[0]
    weights = check.as_weights(weights, rows)
    if isinstance(problem, StackelbergProblem):
        return Sample(X, check.as_vector("y", y, rows), check.as_row_values("z", z, rows), weights)
    own = problem.budget
    if budget is None and (own.values.ndim > 1 if isinstance(own, Budgets) else np.ptp(own)):
        raise InvalidInput(
            "the problem has a budget for each row, so give the held-out rows' budget"
        )
    y, z = as_signs("y", y, rows, problem.classes), as_signs("z", z, rows, problem.classes)
    budget = None if budget is None else as_budget(budget, rows)
    return Sample(X, y, z, weights, budget, groups)
