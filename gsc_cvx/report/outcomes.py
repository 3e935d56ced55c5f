"""What a model does to its users, in a few lines."""

import math
from typing import Any

import numpy as np

from gsc_cvx.evaluation.classifier import Evaluation
from gsc_cvx.evaluation.entry import evaluate_in
from gsc_cvx.evaluation.regression import Providers
from gsc_cvx.problem import MarginProblem, StackelbergProblem, geometry_of, standard_form
from gsc_cvx.report.context import Description, Fact, Sample, StrategicProblem, own_rows, prices_of

Outcome = tuple[list[Fact], tuple[str, ...]]  # facts and warnings
_MOST_CHANGES = 5


def outcome_of(
    problem: StrategicProblem, model: Any, words: Description, sample: Sample | None
) -> Outcome:
    """The facts and the warnings about a result's or an audit's model."""
    if isinstance(problem, StackelbergProblem):
        return _regression(problem, model, sample)
    fitted = evaluate_in(problem, model)
    facts = [("Accuracy", _accuracy(fitted)), *moves(fitted, words)]
    if sample is not None:
        judged = evaluate_in(problem, model, rows=sample, groups=sample.crossed)
        facts += [("On held-out", _rates(judged, words))] if sample.is_held_out else []
        facts += groups(judged, words)
    return facts, (*fitted.warnings, *_warnings(problem, model, fitted))


def weighting(is_weighted: bool) -> str:
    """The word for a mean over rows."""
    return "weighted" if is_weighted else "unweighted"


def percent(share: float) -> str:
    """A share, which is NaN if it is of nobody."""
    return "n/a" if math.isnan(share) else f"{share:.1%}"


def amount(value: float, sign: str = "") -> str:
    """Three digits or more, without an exponent for the sizes that files hold."""
    if math.isnan(value):
        return "n/a"
    return f"{value:{sign},.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:{sign}.3g}"


def changes(evaluation: Evaluation, words: Description) -> list[tuple[str, float, float]]:
    """Each changed feature's name, share of movers and mean change in the user's units."""
    features = zip(evaluation.features, words.names, words.units, strict=True)
    ranked = sorted(features, key=lambda each: (-each[0].changed, -abs(each[0].mean_change)))
    changed = [each for each in ranked if each[0].changed]
    return [(name, one.changed, one.mean_change * unit) for one, name, unit in changed]


def moves(evaluation: Evaluation, words: Description) -> list[Fact]:
    """Who moves, and what they change."""
    if not evaluation.moved:
        return [("Who moves", "nobody")]
    found = changes(evaluation, words)
    lines = [f"{name} by {amount(mean, '+')} ({share:.0%} of them)" for name, share, mean in found]
    if len(lines) > _MOST_CHANGES:
        lines[_MOST_CHANGES:] = [f"and {len(lines) - _MOST_CHANGES:,} more"]
    movers = f"{evaluation.moved:.1%} of users, who spend {evaluation.mean_cost:.3g} on average"
    return [("Who moves", movers), ("They change", lines)]


def groups(evaluation: Evaluation, words: Description) -> list[Fact]:
    """A line for each group, if there are any."""
    lines = []
    for name, group in evaluation.groups.items():
        outcome = f"{percent(group.after.approval_rate)} get it; burden {amount(group.burden)}"
        stuck = f"; {group.unreachable:.1%} out of reach" if group.unreachable > 0 else ""
        lines.append(f"{name} ({group.rows:,} rows): {outcome}{stuck}")
    title = f"burden is the mean budget that those who deserve {words.class_name(1)} need to get it"
    return [("By group", [title, *lines])] if lines else []


def _accuracy(evaluation: Evaluation) -> str:
    return (
        f"{evaluation.after.accuracy:.1%} once users respond; {evaluation.before.accuracy:.1%} if "
        f"nobody moved ({weighting(evaluation.weighted)})"
    )


def _rates(evaluation: Evaluation, words: Description) -> list[str]:
    after = evaluation.after
    return [
        f"accuracy {_accuracy(evaluation)}",
        f"the commoner label alone has {evaluation.majority_accuracy:.1%}",
        f"balanced accuracy {percent(after.balanced_accuracy)} and AUC {percent(after.auc)}",
        f"{evaluation.moved:.1%} move, and {after.approval_rate:.1%} get {words.class_name(1)}",
    ]


def _warnings(problem: MarginProblem, model: Any, evaluation: Evaluation) -> tuple[str, ...]:
    """A user's label is the sign of score + shift, where shift is what their own move can add."""
    form, scores = standard_form(problem), problem.X @ model.coef + model.intercept
    shift = (form.labels * form.gains(model.coef)).reshape(form.repeats, -1)
    free_choice = np.mean(np.abs(scores) < np.abs(shift))
    if free_choice > 0.5 and shift.std() > scores.std() and np.ptp(problem.z):
        return (
            f"This classifier leans on users' moves, not on their features: {free_choice:.0%} of "
            f"the users can reach either label, and so get the one they want. Scores have a "
            f"standard deviation of {scores.std():.3g}, while a move shifts one by up to "
            f"{np.abs(shift).max():.3g}. It is accurate only while users want the right label.",
        )
    if not 1e-12 < evaluation.after.approval_rate < 1 - 1e-12:
        return ("Once users respond, this classifier gives all of them the same label.",)
    return ()


def _regression(problem: StackelbergProblem, model: Any, sample: Sample | None) -> Outcome:
    facts: list[Fact] = [("RMS error", _errors(problem, model, own_rows(problem)))]
    if sample is not None:
        facts.append(("On held-out", f"RMS error {_errors(problem, model, sample)}"))
    return facts, tuple(getattr(model, "details", {}).get("warnings", ()))


def _errors(problem: StackelbergProblem, model: Any, rows: Sample) -> str:
    (gammas, shares), weights = prices_of(problem), rows.sample_weight
    providers = Providers(rows.X, rows.y, rows.z, weights)
    *errors, before = providers.errors(model, None, geometry_of(problem), np.append(gammas, np.inf))
    return (
        f"{math.sqrt(shares @ errors):.4g} once providers respond; {math.sqrt(before):.4g} if "
        f"nobody moved ({weighting(weights is not None and np.ptp(weights) > 0)})"
    )
