"""The facts that a reader needs about a result, in one record."""

import math

from gsc_cvx.certificate import Status
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.verdict import Audit
from gsc_cvx.problem import SoftMarginProblem, StackelbergProblem
from gsc_cvx.problem.losses import as_loss
from gsc_cvx.report.context import Description, Fact, Sample, StrategicProblem
from gsc_cvx.report.outcomes import outcome_of
from gsc_cvx.report.settings import settings_of
from gsc_cvx.report.weights import Weights


class Summary:
    """What was solved, what was proven, and what the model does to its users.

    For an audit, `result` and all that follows from it are about the best model.
    """

    def __init__(
        self,
        problem: StrategicProblem,
        outcome: Result | Audit,
        description: Description,
        sample: Sample | None = None,
    ) -> None:
        self.problem, self.description, self.sample = problem, description, sample
        self.audit = outcome if isinstance(outcome, Audit) else None
        self.result = result = outcome.best if isinstance(outcome, Audit) else outcome
        self.rows = len(problem.y)  # of the fit
        self.title, self.objective_name = _names(problem)
        self.meaning = _meaning(problem, result, self.objective_name)
        self.facts, self.warnings = outcome_of(problem, result, description, sample)
        self.weights = Weights(problem, result.coef, result.intercept, description)
        self.settings = settings_of(problem, description)

    def figures(self, outcome: Result | Audit) -> list[Fact]:
        """Those of the result or of the audited model, each with its name."""
        bounds: list[Fact] = [
            ("Objective", f"{outcome.objective:.8g} ({self.objective_name})"),
            ("Proven bound", f"{outcome.bound:.8g}"),
            ("Gap", f"{outcome.gap:.2g}"),
        ]
        if isinstance(outcome, Audit):
            return [("Verdict", str(outcome.verdict)), *bounds]
        return [("Status", str(outcome.status)), *bounds, ("Time", f"{outcome.seconds:.2f} s")]


def _names(problem: StrategicProblem) -> tuple[str, str]:
    """Of the problem, and of its objective."""
    if isinstance(problem, StackelbergProblem):
        kind = "penalised sum" if problem.ridge else "sum"
        return "Stackelberg regression", f"{kind} of squared errors"
    if isinstance(problem, SoftMarginProblem):
        loss = as_loss(problem.loss)
        return f"Strategic {loss.model_title}", f"regularised {loss.title} loss"
    return "Hard-margin strategic SVM", "s-margin"


def _meaning(problem: StrategicProblem, result: Result, objective_name: str) -> str:
    """Of the status, for a reader who is no specialist."""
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
    is_constrained = getattr(problem, "constraints", None) is not None
    rivals = "linear model within the constraints" if is_constrained else "linear model"
    promise = f"no {rivals} improves on this one's {objective_name} {lead}"
    if result.status is Status.OPTIMAL:
        return f"On these rows, with users who respond as the settings say, {promise}."
    return f"A better model may exist. What is proven is that on these rows {promise}."


def _rounded_up(value: float) -> str:
    decimals = max(1 - math.floor(math.log10(value)), 0)
    return f"{math.ceil(value * 10**decimals) / 10**decimals:,g}"
