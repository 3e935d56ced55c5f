"""What a model does to its users, in a few lines."""

import math
from typing import Any

import numpy as np

from gsc_cvx.evaluation.classifier import Evaluation, evaluate_sample
from gsc_cvx.evaluation.entry import sample_in
from gsc_cvx.evaluation.regression import Providers
from gsc_cvx.evaluation.text import amount, percent
from gsc_cvx.problem import MarginProblem, StackelbergProblem, geometry_of, standard_form
from gsc_cvx.report.context import (
    Classification,
    Description,
    Fact,
    Sample,
    StrategicProblem,
    own_rows,
    prices_of,
)

Outcome = tuple[list[Fact], tuple[str, ...]]  # facts and warnings
_MOST_CHANGES = 5


def outcome_of(
    problem: StrategicProblem,
    model: Any,
    words: Description,
    sample: Sample | None,
    cutoff: float = 0.0,
) -> Outcome:
    """The facts and the warnings about a result's or an audit's model, at a cut-off."""
    if isinstance(problem, StackelbergProblem):
        return _regression(problem, model, sample)
    proven = evaluation_at(problem, model, None, 0.0)
    fitted = evaluation_at(problem, model, None, cutoff) if cutoff else proven
    facts = [("Accuracy", _accuracy(fitted)), *moves(fitted, words)]
    if sample is not None and sample.is_held_out:
        facts[0] = "On the fit", f"accuracy {_accuracy(fitted)}"
    if sample is not None:
        judged = evaluation_at(problem, model, sample, cutoff)
        facts += [("On held-out", _rates(judged))] if sample.is_held_out else []
        facts += groups(judged)
    # A cut-off gives up accuracy on purpose, so the warnings are about the model without one.
    return facts, (*proven.warnings, *_warnings(problem, model, fitted))


def evaluation_at(
    problem: Classification, model: Any, rows: Sample | None, cutoff: float
) -> Evaluation:
    """The evaluation of a problem's model at a cut-off, on these rows or else on its own."""
    sample = sample_in(problem, (model.coef, model.intercept), rows=rows).at_cutoff(cutoff)
    return evaluate_sample(sample, rows.groups if rows else None)


def weighting(is_weighted: bool) -> str:
    """The word for a mean over rows."""
    return "weighted" if is_weighted else "unweighted"


def changes(evaluation: Evaluation, words: Description | None) -> list[tuple[str, float, str]]:
    """Each changed feature's name, its share of the movers, and the usual change in words.

    `words` has the user's names and units, unless the evaluation is in those already.
    """
    found = []
    for place, change in enumerate(evaluation.features):
        if not change.changed:
            continue
        name, unit = (words.names[place], words.units[place]) if words else (str(change.name), 1.0)
        is_switch = change.claimed is not None
        how = (
            f"to {change.claimed}" if is_switch else f"by {amount(change.mean_change * unit, '+')}"
        )
        size = 0.0 if is_switch else abs(change.mean_change)
        found.append(((-change.changed, -size), (name, change.changed, how)))
    return [change for _, change in sorted(found)]


def moves(evaluation: Evaluation, words: Description) -> list[Fact]:
    """Who moves, and what they change."""
    if not evaluation.moved:
        return [("Who moves", "nobody")]
    lines = [
        f"{name} {how} ({share:.0%} of them)" for name, share, how in changes(evaluation, words)
    ]
    if len(lines) > _MOST_CHANGES:
        lines[_MOST_CHANGES:] = [f"and {len(lines) - _MOST_CHANGES:,} more"]
    movers = f"{evaluation.moved:.1%} of users, who spend {evaluation.mean_cost:.3g} on average"
    return [
        ("Who moves", movers if evaluation.exact else f"at least {movers}"),
        ("They change", lines),
    ]


def groups(evaluation: Evaluation) -> list[Fact]:
    """A line for each group, if there are any."""
    lines = [
        f"{name} ({group.rows:,} rows): {percent(group.after.approval_rate)}, "
        f"{percent(group.false_approval_rate)}, {percent(group.false_refusal_rate)}"
        for name, group in evaluation.groups.items()
    ]
    title = "approved; undeserving but approved; deserving but refused"
    return [("By group", [title, *lines])] if lines else []


def _accuracy(evaluation: Evaluation) -> str:
    return (
        f"{evaluation.after.accuracy:.1%} once users respond; {evaluation.before.accuracy:.1%} if "
        f"nobody moved ({weighting(evaluation.weighted)})"
    )


def _rates(evaluation: Evaluation) -> list[str]:
    after = evaluation.after
    return [
        f"accuracy {_accuracy(evaluation)}",
        f"one decision for everyone has {evaluation.majority_accuracy:.1%} at best",
        f"balanced accuracy {percent(after.balanced_accuracy)} and AUC {percent(after.auc)}",
        f"{evaluation.moved:.1%} move, and {after.approval_rate:.1%} are approved",
    ]


def _warnings(problem: Classification, model: Any, evaluation: Evaluation) -> tuple[str, ...]:
    if isinstance(problem, MarginProblem) and (warning := _leaning_on_moves(problem, model)):
        return (warning,)
    if not 1e-12 < evaluation.after.approval_rate < 1 - 1e-12:
        return ("Once users respond, this classifier gives all of them the same label.",)
    return ()


def _leaning_on_moves(problem: MarginProblem, model: Any) -> str:
    """A user's label is the sign of score + shift, where shift is what their own move can add."""
    form, scores = standard_form(problem), problem.X @ model.coef + model.intercept
    shift = (form.labels * form.gains(model.coef)).reshape(form.repeats, -1)
    free_choice = np.mean(np.abs(scores) < np.abs(shift))
    if free_choice > 0.5 and shift.std() > scores.std() and np.ptp(problem.z):
        return (
            f"This classifier leans on users' moves, not on their features: {free_choice:.0%} of "
            f"the users can reach either label, and so get the one they want. Scores have a "
            f"standard deviation of {scores.std():.3g}, while a move shifts one by up to "
            f"{np.abs(shift).max():.3g}. It is accurate only while users want the right label."
        )
    return ""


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
