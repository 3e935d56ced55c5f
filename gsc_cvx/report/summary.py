"""The facts that a reader needs about a result, in one record."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from gsc_cvx.certificate import Status
from gsc_cvx.driver.residues import NEGLIGIBLE, without_residues
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.verdict import Audit
from gsc_cvx.problem import (
    HardMarginProblem,
    MarginProblem,
    SoftMarginProblem,
    StackelbergProblem,
    geometry_of,
    standard_form,
)
from gsc_cvx.problem.validation import Array, Matrix
from gsc_cvx.report.context import Description, Fact, Sample
from gsc_cvx.report.settings import settings_of
from gsc_cvx.responses.preferences import respond_in
from gsc_cvx.responses.response import Response


@dataclass(frozen=True)
class Weights:
    """A model in the user's own columns and units."""

    names: Sequence[str]
    coef: Array
    intercept: float
    movable: Array  # true or false for each feature
    standardised: Array | None  # the weight of one standard deviation, if the problem has that unit
    shown: Array  # `coef`, with 0 for what is only a solver's residue
    effects: Array  # of one standard deviation of each feature on the score, without residues


@dataclass(frozen=True)
class Summary:
    """What was solved, what was proven, and what the model does to the users it was fitted on."""

    title: str
    rows: int
    result: Result
    meaning: str  # of the status, for a reader who is no specialist
    objective_name: str
    weights: Weights
    settings: tuple[Fact, ...]
    facts: tuple[Fact, ...]  # what the model does
    warnings: tuple[str, ...]
    description: Description


def summarise(
    problem: HardMarginProblem | SoftMarginProblem | StackelbergProblem,
    result: Result,
    description: Description | None = None,
    sample: Sample | None = None,
    *,
    names: Sequence[str] = (),
    to_own_units: Callable[[Array, float], tuple[Array, float]] | None = None,
    facts: Sequence[Fact] = (),
) -> Summary:
    """The summary of a result."""
    if description is None:
        scaling = getattr(to_own_units, "__self__", None)
        units = (scaling.centre, scaling.spread) if scaling else (None, None)
        description = Description(names, None, *units, facts)
    model = result.coef, result.intercept
    warnings: tuple[str, ...] = ()
    if isinstance(problem, StackelbergProblem):
        title, objective_name = "Stackelberg regression", "sum of squared errors"
        found = _regression_facts(problem, result)
    else:
        is_hard = isinstance(problem, HardMarginProblem)
        title = f"{'Hard' if is_hard else 'Soft'}-margin strategic SVM"
        objective_name = "s-margin" if is_hard else "regularised s-hinge loss"
        response = respond_in(problem, *model)
        found = _classifier_facts(problem, response)
        warnings = _classifier_warnings(problem, result, response.label_after)
    return Summary(
        title=title,
        rows=len(problem.y),
        result=result,
        meaning=_meaning(result, objective_name),
        objective_name=objective_name,
        weights=weights_of(problem, *model, description),
        settings=tuple(settings_of(problem, description)),
        facts=tuple(found),
        warnings=warnings,
        description=description,
    )


def weights_of(
    problem: MarginProblem | StackelbergProblem,
    coef: Array,
    intercept: float,
    description: Description,
) -> Weights:
    """A model of the problem, as the user knows the features."""
    if isinstance(problem, MarginProblem):
        rounded = without_residues(standard_form(problem), coef, intercept)
    else:
        rounded = _without_regression_residues(problem, coef)
    return Weights(
        description.names,
        *description.own_model(coef, intercept),
        movable=np.isin(np.arange(len(coef)), geometry_of(problem).movable),
        standardised=rounded if description.is_standardised else None,
        shown=rounded / description.units,
        effects=rounded * _deviations(problem.X),
    )


def _without_regression_residues(problem: StackelbergProblem, coef: Array) -> Array:
    """A weight acts on a prediction through its feature, and through α = ‖w‖²/γ."""
    geometry, sizes = geometry_of(problem), abs(problem.X).max(axis=0)
    sizes = sizes.toarray().ravel() if sp.issparse(sizes) else sizes
    matters = np.abs(coef) * sizes > NEGLIGIBLE * np.median(np.abs(problem.y - np.mean(problem.y)))
    plain = geometry.plain_coef(coef)[: len(geometry.movable)]
    matters[geometry.movable] |= np.abs(plain) > NEGLIGIBLE * geometry.dual_norm(coef)
    return np.where(matters, coef, 0.0)


def _deviations(X: Matrix) -> Array:
    if not sp.issparse(X):
        return X.std(axis=0)
    return np.sqrt(np.maximum(X.power(2).mean(axis=0) - X.mean(axis=0) ** 2, 0))


def figures(summary: Summary) -> list[tuple[str, str]]:
    """The result's figures and the summary's facts, each with its name."""
    result = summary.result
    return [
        ("Status", str(result.status)),
        ("Objective", f"{result.objective:.8g} ({summary.objective_name})"),
        ("Proven bound", f"{result.bound:.8g}"),
        ("Gap", f"{result.gap:.2g}"),
        ("Time", f"{result.seconds:.2f} s"),
        *summary.settings,
        *summary.facts,
    ]


def audit_figures(audit: Audit, best: Summary) -> list[tuple[str, str]]:
    """The audited model's figures, each with its name."""
    return [
        ("Verdict", str(audit.verdict)),
        ("Objective", f"{audit.objective:.8g} ({best.objective_name})"),
        ("Proven bound", f"{audit.bound:.8g}"),
        ("Gap", f"{audit.gap:.2g}"),
    ]


def _meaning(result: Result, objective_name: str) -> str:
    if result.status is Status.NOT_SEPARABLE:
        return "The weights below therefore mislabel some users, or leave them on the boundary."
    if result.status is Status.UNATTAINED:
        return "The weights below are one of many models that come close to the bound."
    if result.gap == 0:
        lead = "by more than rounding error"
    elif math.isfinite(result.gap):
        lead = f"by more than {_rounded_up(max(100 * result.gap, 1e-4))}%"
    else:
        lead = "beyond the bound"
    promise = f"no linear model improves on this one's {objective_name} {lead}"
    if result.status is Status.OPTIMAL:
        return f"On these rows, with users who respond as the settings say, {promise}."
    return f"A better model may exist. What is proven is that on these rows {promise}."


def _rounded_up(value: float) -> str:
    decimals = max(1 - math.floor(math.log10(value)), 0)
    return f"{math.ceil(value * 10**decimals) / 10**decimals:,g}"


def _classifier_facts(problem: MarginProblem, response: Response) -> list[tuple[str, str]]:
    weights = problem.sample_weight if isinstance(problem, SoftMarginProblem) else None
    before, after = (
        np.average(labels == problem.y, weights=weights)
        for labels in (response.label_before, response.label_after)
    )
    accuracy = f"{after:.1%} once users respond; {before:.1%} if nobody moved"
    movers = f"{np.count_nonzero(response.moved):,} users ({response.moved.mean():.1%})"
    if response.moved.any():
        movers += f", at a mean cost of {response.cost[response.moved].mean():.3g}"
    return [("Accuracy", f"{accuracy} ({weighting(weights)})"), ("Who moves", movers)]


def weighting(weights: Array | None) -> str:
    """Whether a mean over rows with these weights is a weighted one."""
    return "weighted" if weights is not None and np.ptp(weights) else "unweighted"


def _classifier_warnings(problem: MarginProblem, result: Result, labels: Array) -> tuple[str, ...]:
    """A user's label is the sign of score + shift, where shift is what their own move can add."""
    scores = problem.X @ result.coef + result.intercept
    shift = problem.z * problem.budget * geometry_of(problem).dual_norm(result.coef)
    free_choice = np.mean(np.abs(scores) < np.abs(shift))
    if free_choice > 0.5 and shift.std() > scores.std() and np.ptp(problem.z):
        return (
            f"This classifier leans on users' moves, not on their features: {free_choice:.0%} of "
            f"the users can reach either label, and so get the one they want. Scores have a "
            f"standard deviation of {scores.std():.3g}, while a move shifts one by up to "
            f"{np.abs(shift).max():.3g}. It is accurate only while users want the right label.",
        )
    if not np.ptp(labels):
        return ("Once users respond, this classifier gives all of them the same label.",)
    return ()


def _regression_facts(problem: StackelbergProblem, result: Result) -> list[tuple[str, str]]:
    unmoved = problem.X @ result.coef + result.intercept
    after, before = (
        math.sqrt(np.average((predictions - problem.y) ** 2, weights=problem.sample_weight))
        for predictions in (problem.predict(result.coef, result.intercept), unmoved)
    )
    error = f"{after:.4g} once providers respond; {before:.4g} if nobody moved"
    return [("RMS error", f"{error} ({weighting(problem.sample_weight)})")]
