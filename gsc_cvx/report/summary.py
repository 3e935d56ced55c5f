"""The facts that a reader needs about a result, in one record."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gsc_cvx.certificate import Status
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.verdict import Audit
from gsc_cvx.problem import (
    HardMarginProblem,
    MarginProblem,
    SoftMarginProblem,
    StackelbergProblem,
    geometry_of,
)
from gsc_cvx.problem.validation import Array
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


@dataclass(frozen=True)
class Summary:
    """What was solved, what was proven, and what the model does to the users it was fitted on."""

    title: str
    rows: int
    result: Result
    meaning: str  # of the status, for a reader who is no specialist
    objective_name: str
    weights: Weights
    facts: tuple[tuple[str, str], ...]  # pairs of a name and a value, about settings and users
    warnings: tuple[str, ...]


def summarise(
    problem: HardMarginProblem | SoftMarginProblem | StackelbergProblem,
    result: Result,
    *,
    names: Sequence[str],
    to_own_units: Callable[[Array, float], tuple[Array, float]] | None,
    facts: Sequence[tuple[str, str]],
) -> Summary:
    """The summary of a result. `to_own_units` undoes a standardisation of the features."""
    rows, features = problem.X.shape
    model = result.coef, result.intercept
    weights = Weights(
        names,
        *(to_own_units(*model) if to_own_units else model),
        movable=np.isin(np.arange(features), geometry_of(problem).movable),
        standardised=result.coef if to_own_units else None,
    )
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
    meaning = _meaning(result, objective_name)
    return Summary(
        title, rows, result, meaning, objective_name, weights, (*facts, *found), warnings
    )


def figures(summary: Summary) -> list[tuple[str, str]]:
    """The result's figures and the summary's facts, each with its name."""
    result = summary.result
    return [
        ("Status", str(result.status)),
        ("Objective", f"{result.objective:.8g} ({summary.objective_name})"),
        ("Proven bound", f"{result.bound:.8g}"),
        ("Gap", f"{result.gap:.2g}"),
        ("Time", f"{result.seconds:.2f} s"),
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
    least, most = problem.budget.min(), problem.budget.max()
    budget = f"budget {least:g}" if least == most else f"budgets {least:g} to {most:g}"
    lam = f"lam {problem.lam:g}, " if isinstance(problem, SoftMarginProblem) else ""
    before, after = np.mean(response.label_before == problem.y), response.accuracy(problem.y)
    movers = f"{np.count_nonzero(response.moved):,} users ({response.moved.mean():.1%})"
    if response.moved.any():
        movers += f", at a mean cost of {response.cost[response.moved].mean():.3g}"
    return [
        ("Settings", f"{lam}{budget}, {problem.cost.p:g}-norm cost"),
        ("Accuracy", f"{after:.1%} once users respond; {before:.1%} if nobody moved"),
        ("Who moves", movers),
    ]


def _classifier_warnings(problem: MarginProblem, result: Result, labels: Array) -> tuple[str, ...]:
    """A user's label is the sign of score + push, where push is what their own move can add."""
    scores = problem.X @ result.coef + result.intercept
    push = problem.z * problem.budget * geometry_of(problem).dual_norm(result.coef)
    free_choice = np.mean(np.abs(scores) < np.abs(push))
    if free_choice > 0.5 and push.std() > scores.std() and np.ptp(problem.z):
        return (
            f"This classifier leans on users' moves, not on their features: {free_choice:.0%} of "
            f"the users can reach either label, and so get the one they want. Scores have a "
            f"standard deviation of {scores.std():.3g}, while a move shifts one by up to "
            f"{np.abs(push).max():.3g}. It is accurate only while users want the right label.",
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
    return [
        ("Settings", f"gamma {problem.gamma:g}"),
        ("RMS error", f"{after:.4g} once providers respond; {before:.4g} if nobody moved"),
    ]
