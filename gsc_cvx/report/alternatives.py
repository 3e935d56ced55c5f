"""The classifiers that a reviewer would use in place of ours, and the users who meet them."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from gsc_cvx.certificate import Status
from gsc_cvx.control.limits import Control
from gsc_cvx.control.settings import Settings
from gsc_cvx.data.validation import Array, NamedMatrix
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.solve import solve_quietly
from gsc_cvx.errors import InvalidInput
from gsc_cvx.evaluation.entry import sample_in, sample_of
from gsc_cvx.evaluation.sample import Sample as Responses
from gsc_cvx.problem import (
    BoxCost,
    Cost,
    NormCost,
    QuadraticCost,
    ScorecardProblem,
    SoftMarginProblem,
    standard_form,
)
from gsc_cvx.problem.labels import as_labels
from gsc_cvx.problem.scorecard.problem import scorecard_form
from gsc_cvx.report.context import (
    Classification,
    Description,
    Sample,
    fitted_cost,
    largest_budget,
    movable_columns,
)
from gsc_cvx.report.summary import Summary

PRODUCTION, AUDITED = "the model in production", "the audited model"
PLAIN, FIXED = "a plain model", "a plain model without the movable columns"
_LEAST_SECONDS = 1.0  # for a plain fit, even when the time is up


@dataclass(frozen=True, eq=False)
class Contender:
    """A model, with the rows in the form that it reads.

    Attributes:
        model: The model itself.
        respond: Gives the responses of some rows' users to it.
        training: The rows on which its cut-off is chosen.
        judged: The rows on which it is measured.
        reads_own_features: Whether those have the problem's features, in the problem's units.
    """

    model: Any
    respond: Callable[[Sample], Responses]
    training: Sample
    judged: Sample
    reads_own_features: bool = True


@dataclass(frozen=True, eq=False)
class Production:
    """The model that is in use, which may read other columns than the problem has.

    Attributes:
        model: Any classifier that `evaluate` takes.
        cost: The users' cost, for its columns.
        training: Its columns of the fit's rows.
        judged: Its columns of the rows on which the models are judged.
        names: The names of those columns, unless they are in a data frame.
        cutoff: The score from which it approves today, if that is not the model's own rule.
    """

    model: Any
    cost: Cost
    training: Any
    judged: Any
    names: tuple[str, ...] | None = None
    cutoff: float = 0.0


def on_own_rows(summary: Summary, model: Any) -> Contender:
    """A model that reads the problem's own features."""

    def respond(rows: Sample) -> Responses:
        return sample_in(summary.problem, model, rows=rows)

    return Contender(model, respond, summary.training, summary.judged)


def on_other_columns(summary: Summary, other: Production) -> Contender:
    """A model that reads other columns of the same users."""
    classes = summary.classification.classes

    def respond(rows: Sample) -> Responses:
        X = NamedMatrix(rows.X, other.names) if other.names else rows.X
        y, z = as_labels(rows.y, classes), as_labels(rows.z, classes)
        users = {"budget": rows.budget, "sample_weight": rows.sample_weight}
        sample = sample_of(other.model, X, y, z, cost=other.cost, **users)
        return sample.at_cutoff(other.cutoff) if other.cutoff else sample

    training = replace(summary.training, X=other.training)
    judged = replace(summary.judged, X=other.judged)
    return Contender(other.model, respond, training, judged, other.training is summary.problem.X)


def restated_cost(problem: Classification, words: Description, columns: list[str]) -> Cost:
    """The problem's cost by name and in the user's units, for a model that reads these columns.

    A column that the problem lacks cannot move.
    """
    fitted, names = fitted_cost(problem), tuple(words.names)
    if words.is_standardised:
        unit = 1 / words.units
        fitted = fitted.rescaled(-unit * words.mean, unit).fit(len(names), names)
    stated, present = fitted.statement(), set(columns)

    def by_name(values: Any, places: Array) -> dict[str, float]:
        return {names[j]: float(values[j]) for j in places if names[j] in present}

    if stated["kind"] == "box":
        parts = {k: by_name(stated[k], fitted.movable) for k in ("up", "down", "lower", "upper")}
        steps = by_name(stated["step"], np.intersect1d(fitted.movable, stated["step"].nonzero()))
        prices = stated.get("switch", [])
        switch = by_name(prices, np.flatnonzero(np.isfinite(prices)))
        return BoxCost(**parts, integer=steps, switch=switch or None)
    if stated["kind"] not in ("norm", "quadratic") or stated.get("metric") is not None:
        raise InvalidInput("this cost is for the problem's own columns, and no other model's")
    scale = by_name(
        np.ones(len(names)) if stated["scale"] is None else stated["scale"], fitted.movable
    )
    shared = {"scale": scale, "immutable": [name for name in columns if name not in scale]}
    return NormCost(stated["p"], **shared) if "p" in stated else QuadraticCost(**shared)


def plain_models(problem: Classification, limits: Settings) -> Iterator[tuple[str, Status, Any]]:
    """The best model if nobody moved, and the best that ignores whatever can move.

    Each has the problem's own loss, penalty and constraints, and comes after its name and the
    status of its fit. The fits take about the time limit of `limits` together.
    """
    movable, began = movable_columns(problem), time.perf_counter()
    if not len(movable) or not largest_budget(problem):
        return
    ignored = {PLAIN: movable[:0]}
    if len(movable) < problem.X.shape[1]:
        ignored[FIXED] = movable
    fit = _plain_card if isinstance(problem, ScorecardProblem) else _plain_weights
    for name, columns in ignored.items():
        left = max(limits.time_limit - (time.perf_counter() - began), _LEAST_SECONDS)
        result, model = fit(problem, columns, Control(replace(limits, time_limit=left)))
        if result.status is Status.INTERRUPTED:
            raise KeyboardInterrupt
        yield name, result.status, model


def _plain_weights(problem: Any, ignored: Array, control: Control) -> tuple[Result, Any]:
    kept = np.isin(np.arange(problem.X.shape[1]), ignored, invert=True)
    X, columns, feature_names = problem.X, np.arange(len(kept)), problem.feature_names
    # Dropping columns saves a copy of dense data, but constraints may refer to any of them.
    if len(ignored) and isinstance(X, np.ndarray) and problem.constraints is None:
        columns, feature_names = np.flatnonzero(kept), None
        X = X[:, columns]
    elif len(ignored):
        X = X @ sp.diags_array(kept * 1.0, format="csr")
    names = ["fit_intercept", "constraints"]
    if isinstance(problem, SoftMarginProblem):
        names += ["lam", "loss", "penalty", "sample_weight"]
    settings = {name: getattr(problem, name) for name in names}
    rows = NamedMatrix(X, feature_names), problem.y, problem.z
    plain = type(problem)(*rows, budget=0, **settings)
    result = solve_quietly(standard_form(plain), "auto", control)
    coef = np.zeros(len(kept))
    coef[columns] = result.coef
    return result, (coef * kept, result.intercept)


def _plain_card(problem: Any, ignored: Array, control: Control) -> tuple[Result, Any]:
    X = problem.X.copy(deep=False)
    for place in ignored:  # a column that is the same for everyone gets no points
        X.isetitem(place, X.iloc[np.zeros(len(X), int), place].array)
    plain = problem.replace(X=X, cost=BoxCost(), budget=0)
    result = solve_quietly(scorecard_form(plain), "auto", control)
    card = plain.scorecard(result)
    scores = [each * (place not in ignored) for place, each in enumerate(card.bin_scores)]
    return result, replace(card, bin_scores=tuple(scores))
