"""Set a model against the best one found, and say what that proves."""

import math
from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np

from gsc_cvx.certificate import Findings, Status
from gsc_cvx.certificate.findings import relative_gap
from gsc_cvx.checking import examine
from gsc_cvx.checking import margin as check_margin
from gsc_cvx.control.attempt import Attempt
from gsc_cvx.control.limits import Control
from gsc_cvx.control.stopping import Stop
from gsc_cvx.data.validation import Array
from gsc_cvx.driver.best_scale import best_scale
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.solve import judge
from gsc_cvx.evaluation.classifier import Evaluation, evaluate_sample
from gsc_cvx.evaluation.samples import sample_in
from gsc_cvx.evaluation.warnings import upside_down
from gsc_cvx.problem import (
    Form,
    HardMarginProblem,
    MarginProblem,
    Problem,
    ScorecardProblem,
    StandardForm,
)
from gsc_cvx.problem.display import html_models, html_table

_WORTH_SAYING = 0.9  # of the excess; the message tells of a scale that leaves less than this


class Verdict(StrEnum):
    """What an audit has proven about a model."""

    OPTIMAL = "optimal"
    SUBOPTIMAL = "suboptimal"
    UNDECIDED = "undecided"


@dataclass(frozen=True, eq=False, kw_only=True)
class Audit:
    """A model set against the best one.

    Attributes:
        verdict: `optimal` if the model is within `tol` of the proven bound, `suboptimal` if
            `best` beats it by more than `tol`, and otherwise `undecided`.
        coef: The audited weights.
        intercept: The audited intercept.
        objective: The audited model's objective.
        bound: No model is better than this.
        gap: The distance between `objective` and `bound`, relative to `objective`.
        excess: How much worse the model is than `best`, relative to `best.objective`.
        best_scale: The factor for the weights and the intercept that gives the least objective.
            A multiple of a classifier gives every user the same label, so a training run may
            have found the right classifier at the wrong scale. It is `None` where that does not
            hold or does not matter: for regressions, hard margins and a `QuadraticCost`.
        excess_at_best_scale: The `excess` of that multiple, or `None` likewise.
        best: The best model found, with the certificate of `bound`.
        labels_changed: How many users the two classifiers label differently, once each user has
            responded to each. `None` for the regression problems.
        message: The verdict in words.
        evaluation: The audited classifier's accuracy, movers and more, on the problem's users.
        best_evaluation: Those of `best`. Both are `None` for the regression problems.
    """

    verdict: Verdict
    coef: Array
    intercept: float
    objective: float
    bound: float
    gap: float
    excess: float
    best: Result
    labels_changed: int | None
    message: str
    best_scale: float | None = None
    excess_at_best_scale: float | None = None
    evaluation: Evaluation | None = field(default=None, repr=False)
    best_evaluation: Evaluation | None = field(default=None, repr=False)

    def _repr_html_(self) -> str:
        names = "verdict", "objective", "bound", "gap", "excess", "message"
        models = {"Audited": self, "Best": self.best}
        figures = html_table((name, getattr(self, name)) for name in names)
        return figures + html_models(self.best.feature_names, models)


def compare(
    problem: Problem,
    form: Form,
    model: tuple[Array, float],
    best: Result,
    control: Control,
    exact: tuple[Findings, Findings] | None = None,
) -> Audit:
    """What the checker can say of `model`, given a search's result.

    `exact` has the exact checker's findings on `model` and on `best`, which are then the ones used.
    """
    models = model, (best.coef, best.intercept)
    findings, rival = exact or (_examine(form, each, best) for each in models)
    gain = improvement(problem, findings.objective, rival.objective)
    rounding = findings.floor + findings.objective_error + rival.objective_error
    if not exact:  # judging again would put floating point back
        best = _settled(form, model, best, control, is_beaten=gain < -rounding)
    if findings.gap <= control.settings.tol:
        verdict = Verdict.OPTIMAL
    elif gain - rounding > control.settings.tol * abs(findings.objective):
        verdict = Verdict.SUBOPTIMAL
    else:
        verdict = Verdict.UNDECIDED
    excess = relative_gap(best.objective, findings.objective, rounding)
    return Audit(
        verdict=verdict,
        coef=model[0],
        intercept=model[1],
        objective=findings.objective,
        bound=findings.bound,
        gap=findings.gap,
        excess=excess,
        best=best,
        labels_changed=None,
        message=_describe(verdict, findings, best, excess),
    )


def improvement(problem: Problem, objective: float, other: float) -> float:
    """How much better `other` is than `objective`."""
    return other - objective if isinstance(problem, HardMarginProblem) else objective - other


def _examine(form: Form, model: tuple[Array, float], best: Result) -> Findings:
    """The checker's findings on a model, without a second pass over a long proof."""
    if not isinstance(form, StandardForm):
        return examine(form, *model, best.certificate)
    objective, error = check_margin.evaluate(form, *model)
    return Findings(objective, best.bound, check_margin.floor(form) if form.is_hard else 0.0, error)


def _settled(
    form: Form, model: tuple[Array, float], best: Result, control: Control, *, is_beaten: bool
) -> Result:
    """The better of the two models, with its status at the caller's tolerance."""
    if is_beaten:  # the search ended before it got as far as its start
        return _judge_again(form, model, best, control)
    if best.gap <= control.settings.tol and not best.status.is_proven:  # it sought a narrower gap
        return _judge_again(form, (best.coef, best.intercept), best, control)
    return best


def _judge_again(form: Form, model: tuple[Array, float], best: Result, control: Control) -> Result:
    """`best`, with this model and at the caller's tolerance."""
    size = form.cost.size(model[0]) if isinstance(form, StandardForm) and form.is_hard else 1
    stop = Stop.for_status(best.status)
    attempt = Attempt(model[0] / size, model[1] / size, best.certificate, stop, (), best.details)
    return judge(form, attempt, best.method, control.settings.tol, control.started)


def with_best_scale(form: Form, audit: Audit, tol: float) -> Audit:
    """An audit of a classifier, with how much of its excess is only a matter of scale."""
    found = best_scale(form, audit.coef, audit.intercept)
    if found is None:
        return audit
    factor, objective = found
    is_behind = objective > audit.best.objective
    excess = min(relative_gap(audit.best.objective, objective), audit.excess) if is_behind else 0.0
    message = audit.message
    if audit.verdict is Verdict.SUBOPTIMAL and excess < _WORTH_SAYING * audit.excess:
        worse = _how_much_worse(objective, audit.best.objective, excess)
        message += (
            f" Multiplying it by {factor:.3g} changes no label, and leaves its objective "
            f"{'as good as' if excess <= tol else worse} that."
        )
    return replace(audit, best_scale=factor, excess_at_best_scale=excess, message=message)


def with_users(problem: Problem, audit: Audit) -> Audit:
    """An audit of a classifier, with what the two models do to its users."""
    if not isinstance(problem, MarginProblem | ScorecardProblem):
        return audit
    samples = [sample_in(problem, (each.coef, each.intercept)) for each in (audit, audit.best)]
    audited, best = map(evaluate_sample, samples)
    changed = int(np.count_nonzero(samples[0].likelier_labels() != samples[1].likelier_labels()))
    accuracy = f"{'weighted ' * audited.weighted}accuracy is {audited.after.accuracy:.1%}"
    summary = f"Once users respond, its {accuracy}, and {audited.moved:.1%} of them move"
    if audit.verdict is Verdict.SUBOPTIMAL:
        summary += (
            f"; for the better model, {best.after.accuracy:.1%} and {best.moved:.1%}. The two give "
            f"different labels to {f'{changed:,}' if changed else 'none'} of the users"
        )
    doubt = upside_down(samples[0].scores, samples[0].users)
    return replace(
        audit,
        labels_changed=changed,
        message=f"{audit.message} {summary}. {doubt}".rstrip(),
        evaluation=audited,
        best_evaluation=best,
    )


def _describe(verdict: Verdict, findings: Findings, best: Result, excess: float) -> str:
    outcome = best.message if best.status in (Status.NOT_SEPARABLE, Status.UNATTAINED) else ""
    if verdict is Verdict.OPTIMAL:
        message = f"The model is proven optimal, to a relative gap of {findings.gap:.1e}."
        return f"{message} {outcome}".rstrip()
    if verdict is Verdict.UNDECIDED:
        return (
            f"No verdict: the model's objective, {findings.objective:.6g}, was neither beaten nor "
            f"proven optimal. {best.message}"
        )
    rival = "the proven optimum" if best.status is Status.OPTIMAL else "the best model found"
    message = (
        f"The model is suboptimal: its objective, {findings.objective:.6g}, is "
        f"{_how_much_worse(findings.objective, best.objective, excess)} that of {rival}, "
        f"{best.objective:.6g}."
    )
    if not best.status.is_proven:
        message += f" No model is better than {findings.bound:.6g}."
    return f"{message} {outcome}".rstrip()


def _how_much_worse(objective: float, best: float, excess: float) -> str:
    """A share or a multiple, where one would mean something and can be read."""
    if not math.isfinite(excess) or min(objective, best) <= 0:
        return "worse than"
    if excess < 10:
        return f"{100 * excess:.{2 if excess < 0.1 else 0}f}% worse than"
    return f"{excess + 1:,.0f} times" if excess < 1e6 else "more than a million times"
