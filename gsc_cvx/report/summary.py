"""The facts that a reader needs about a result, in one record."""

import math
from dataclasses import replace

from gsc_cvx.certificate import Status
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.verdict import Audit
from gsc_cvx.files.results.decision import Decision
from gsc_cvx.problem import ScorecardProblem, SoftMarginProblem, StackelbergProblem
from gsc_cvx.problem.costs.words import number
from gsc_cvx.problem.losses import LOGISTIC, as_loss
from gsc_cvx.report.context import (
    Classification,
    Description,
    Fact,
    Sample,
    StrategicProblem,
    Table,
    training_rows,
    with_budget,
)
from gsc_cvx.report.outcomes import outcome_of
from gsc_cvx.report.points import Points
from gsc_cvx.report.settings import settings_of
from gsc_cvx.report.weights import Weights

_MOST_WEIGHTS = 500


class Summary:
    """What was solved, what was proven, and what the model does to its users. It runs no solver.

    For an audit, `result` and all that follows from it are about the best model.

    Args:
        problem: The problem.
        outcome: Its result, or an audit on it.
        description: The data's own words and units.
        sample: Held-out rows, or the fit's own with their groups.
        decision: A classifier's cut-off, and the shift from its scores to log-odds.
        scale: For a scorecard, the arguments of `Scorecard.on_scale`.

    Attributes:
        training: The rows of the fit, weighted as they were before any balancing of the classes.
        judged: The held-out rows, or else those of the fit.
    """

    def __init__(
        self,
        problem: StrategicProblem,
        outcome: Result | Audit,
        description: Description,
        sample: Sample | None = None,
        decision: Decision | None = None,
        scale: dict[str, float] | None = None,
    ) -> None:
        self.problem, self.description = problem, description
        self.audit = outcome if isinstance(outcome, Audit) else None
        self.result = result = outcome.best if isinstance(outcome, Audit) else outcome
        self.rule = decision.rule if decision else None
        self.cutoff = decision.cutoff if decision else 0.0
        self.log_odds_shift = decision.log_odds_shift if decision else 0.0
        self.rows = len(problem.y)  # of the fit
        self.training = training_rows(problem, self.log_odds_shift)
        if sample and sample.is_held_out:
            self.judged = with_budget(problem, sample)
        else:
            self.judged = replace(self.training, groups=sample.groups if sample else None)
        self.sample = sample = self.judged if sample else None
        self.title, self.objective_name = _names(problem)
        self.meaning = _meaning(problem, result, self.objective_name)
        self.facts, self.warnings = outcome_of(problem, result, description, sample, self.cutoff)
        self.settings = settings_of(problem, description)
        self._scale = scale or {}
        self.model = self.model_of(result)

    @property
    def classification(self) -> Classification:
        """The problem, for code that is only about classifiers."""
        assert not isinstance(self.problem, StackelbergProblem)
        return self.problem

    def model_of(self, outcome: Result | Audit) -> Weights | Points:
        """The result's model or the audited one, in the user's own terms."""
        if isinstance(self.problem, ScorecardProblem):
            return Points(self.problem, outcome, self.cutoff, self.log_odds_shift, self._scale)
        return Weights(self.problem, outcome.coef, outcome.intercept, self.description)

    def model_table(self, most: int = _MOST_WEIGHTS) -> Table:
        """The card's points, or the `most` largest weights beside those of an audited model."""
        if isinstance(self.model, Points):
            return self.model.table()
        audited = self.model_of(self.audit) if self.audit else None
        return self.model.table(most, audited if isinstance(audited, Weights) else None)

    @property
    def has_probabilities(self) -> bool:
        """Whether a score, plus `log_odds_shift`, is the log-odds of the label +1."""
        return as_loss(getattr(self.problem, "loss", "hinge")) is LOGISTIC

    @property
    def model_facts(self) -> list[Fact]:
        """The cut-off, and a card's scale and rounding."""
        if isinstance(self.model, Points):
            own = f"{float(self.model.card.cutoff_points):.1f}"
            points = self.model.cutoff_points
            cutoff = f"approve above {points:.1f} points (a score of {self.cutoff:.4g})"
            return [("Cut-off", cutoff + self._rule_in_words(own)), *self.model.facts()]
        if self.rule is None:
            return []
        cutoff = f"{self.description.class_name(1)} from a score of {self.cutoff:.6g}"
        return [("Cut-off", cutoff + self._rule_in_words("0"))]

    def _rule_in_words(self, own: str) -> str:
        if self.rule is None:
            return ""
        if self.rule.error_costs:
            false_approval, false_refusal = map(number, self.rule.error_costs)
            why = (
                f"which costs least on the rows of the fit, at {false_approval} for a false "
                f"approval and {false_refusal} for a false refusal"
            )
        elif self.rule.approve:
            why = f"which approves {self.rule.approve:.1%} of the fit's users once they respond"
        else:
            why = "as given"
        return f", {why}; the proven model's own is {own}"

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
    if isinstance(problem, ScorecardProblem):
        return "Strategic scorecard", f"regularised {as_loss(problem.loss).title} loss"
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
    if isinstance(problem, ScorecardProblem):
        rivals = "card with these bins that is monotone in what users can change"
    promise = f"no {rivals} improves on this one's {objective_name} {lead}"
    if result.status is Status.OPTIMAL:
        return f"On these rows, with users who respond as the settings say, {promise}."
    return f"A better model may exist. What is proven is that on these rows {promise}."


def _rounded_up(value: float) -> str:
    decimals = max(1 - math.floor(math.log10(value)), 0)
    return f"{math.ceil(value * 10**decimals) / 10**decimals:,g}"
