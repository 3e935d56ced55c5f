"""The facts that a reader needs about a result, in one record."""

import math
from dataclasses import dataclass

from gsc_cvx.certificate import Status
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.verdict import Audit
from gsc_cvx.problem import MarginProblem, SoftMarginProblem, StackelbergProblem
from gsc_cvx.report.context import Description, Fact, Sample
from gsc_cvx.report.outcomes import outcome_of
from gsc_cvx.report.settings import settings_of
from gsc_cvx.report.weights import Weights, weights_of

_LOSS_NAMES = {"hinge": "s-hinge", "squared_hinge": "squared s-hinge", "logistic": "logistic"}


@dataclass(frozen=True)
class Summary:
    """What was solved, what was proven, and what the model does to its users."""

    problem: MarginProblem | StackelbergProblem
    result: Result
    description: Description
    sample: Sample | None
    title: str
    objective_name: str
    meaning: str  # of the status, for a reader who is no specialist
    weights: Weights
    settings: tuple[Fact, ...]
    facts: tuple[Fact, ...]  # what the model does
    warnings: tuple[str, ...]

    @property
    def rows(self) -> int:
        """How many rows the model was fitted on."""
        return len(self.problem.y)


def summarise(
    problem: MarginProblem | StackelbergProblem,
    result: Result,
    description: Description,
    sample: Sample | None = None,
) -> Summary:
    """The summary of a result."""
    if isinstance(problem, StackelbergProblem):
        title, objective_name = "Stackelberg regression", "sum of squared errors"
        objective_name = "penalised " * bool(problem.ridge) + objective_name
    elif isinstance(problem, SoftMarginProblem):
        title = "Soft-margin strategic SVM"
        objective_name = f"regularised {_LOSS_NAMES[problem.loss]} loss"
    else:
        title, objective_name = "Hard-margin strategic SVM", "s-margin"
    is_constrained = getattr(problem, "constraints", None) is not None
    facts, warnings = outcome_of(problem, result, description, sample)
    return Summary(
        problem=problem,
        result=result,
        description=description,
        sample=sample,
        title=title,
        objective_name=objective_name,
        meaning=_meaning(result, objective_name, is_constrained),
        weights=weights_of(problem, result.coef, result.intercept, description),
        settings=tuple(settings_of(problem, description)),
        facts=tuple(facts),
        warnings=warnings,
    )


def proof_figures(summary: Summary) -> list[Fact]:
    """The result's figures, each with its name."""
    result = summary.result
    time = "Time", f"{result.seconds:.2f} s"
    return [("Status", str(result.status)), *_bounds(result, summary.objective_name), time]


def audit_figures(audit: Audit, best: Summary) -> list[Fact]:
    """The audited model's figures, and what it does to its users."""
    facts, _ = outcome_of(best.problem, audit, best.description, best.sample)
    return [*verdict_figures(audit, best), *facts]


def verdict_figures(audit: Audit, best: Summary) -> list[Fact]:
    """The audited model's figures alone."""
    return [("Verdict", str(audit.verdict)), *_bounds(audit, best.objective_name)]


def _bounds(outcome: Result | Audit, objective_name: str) -> list[Fact]:
    return [
        ("Objective", f"{outcome.objective:.8g} ({objective_name})"),
        ("Proven bound", f"{outcome.bound:.8g}"),
        ("Gap", f"{outcome.gap:.2g}"),
    ]


def _meaning(result: Result, objective_name: str, is_constrained: bool) -> str:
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
    rivals = "linear model within the constraints" if is_constrained else "linear model"
    promise = f"no {rivals} improves on this one's {objective_name} {lead}"
    if result.status is Status.OPTIMAL:
        return f"On these rows, with users who respond as the settings say, {promise}."
    return f"A better model may exist. What is proven is that on these rows {promise}."


def _rounded_up(value: float) -> str:
    decimals = max(1 - math.floor(math.log10(value)), 0)
    return f"{math.ceil(value * 10**decimals) / 10**decimals:,g}"
