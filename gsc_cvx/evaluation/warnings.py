"""Signs that a model, proven or not, answers a silly question.

Every solve asks, so what needs a sort or users' moves is first screened on a few hundred rows.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gsc_cvx.data import validation as check
from gsc_cvx.data.blocks import spread_rows
from gsc_cvx.data.ranges import column_range
from gsc_cvx.data.validation import Array, dense
from gsc_cvx.errors import names_flags, option
from gsc_cvx.evaluation.linear_sample import LinearSample
from gsc_cvx.evaluation.rates import dense_ranks, mean, rates
from gsc_cvx.evaluation.sample import Sample, Users, approval_sign
from gsc_cvx.evaluation.text import label_name
from gsc_cvx.problem import Budgets, MarginProblem, ScorecardProblem
from gsc_cvx.problem.costs.moves import label
from gsc_cvx.problem.names import column_title
from gsc_cvx.responses.scene import Scene

_FEWEST_ROWS = 50  # fewer say little about a column's range
_SCREENED_ROWS, _SCREENED_COLUMNS = 400, 64
_FEW_VALUES = 5
_RESIDUE = 1e-7  # scores this close, relative to their spread, differ only by a solver's noise
_HARDLY_ANY = 0.01  # of those who truly have the label
_FAR_BELOW_HALF = 0.4  # an AUC
_SURE = 3.0  # standard errors
_MANY_OF_MOVERS, _MANY_OF_ALL = 0.25, 0.05
_CLEARLY = 0.05  # of a column's standard deviation, or of the step between its two values
_CLEAR_LEAD = 0.2  # in accuracy on the screened rows, where it is many standard errors


def model_warnings(problem: Any, model: Any) -> tuple[str, ...]:
    """What is suspect about a model of a problem's users, in sentences."""
    if not isinstance(problem, MarginProblem | ScorecardProblem):
        return ()
    if len(problem.y) < _FEWEST_ROWS and not _is_range(problem.budget):
        return ()
    weights = check.as_weights(getattr(problem, "sample_weight", None), len(problem.y))
    users = Users(problem.y, problem.z, weights, problem.classes, approval_sign(problem.z))
    if isinstance(problem, ScorecardProblem):
        return standing_warnings(problem.scorecard(model).decision_function(problem.X), users)
    return _linear_warnings(Scene.of_problem(problem, model), users)


def sample_warnings(sample: Sample) -> tuple[str, ...]:
    """What is suspect about a sample's model, or about the moves of its users."""
    if not isinstance(sample, LinearSample):
        return standing_warnings(sample.scores, sample.users, sample.labels)
    return _linear_warnings(sample.scene, sample.users)


def _linear_warnings(scene: Scene, users: Users) -> tuple[str, ...]:
    if _is_range(scene.budget) and (constant := _constant_under_range(LinearSample(scene, users))):
        return (constant,)
    if scene.users < _FEWEST_ROWS:
        return ()
    rows = spread_rows(scene.users, _SCREENED_ROWS)
    screened = LinearSample(scene.on_rows(rows), users.take(rows))
    found: tuple[str, ...] = ()
    if len(rows) == scene.users or np.ptp(users.weights) or not _is_clearly_sound(screened):
        found = standing_warnings(scene.scores, users, remedy=lambda: _remedy(screened))
    return (*found, *_impossible_moves(scene, screened))


def standing_warnings(
    scores: Array, users: Users, labels: Array | None = None, remedy: Callable[[], str] = str
) -> tuple[str, ...]:
    """What is suspect about a model's scores and labels for users who have not moved."""
    if len(scores) < _FEWEST_ROWS:
        return ()
    labels = label(scores) if labels is None else labels
    poor = _one_label(labels, users) or _worse_than_constant(labels, users)
    if poor:
        poor = f"{poor} {upside_down(scores, users) or remedy()}".rstrip()
    return tuple(filter(None, [poor, _few_values(scores)]))


def _is_clearly_sound(screened: LinearSample) -> bool:
    """Whether some rows of equal weight show that a pass over all would find nothing to say."""
    share, accuracy = np.mean(screened.y > 0), np.mean(screened.labels == screened.y)
    lead = accuracy - max(share, 1 - share)
    return lead > _CLEAR_LEAD and not _few_values(screened.scores)


def upside_down(scores: Array, users: Users) -> str:
    """A sentence if the scores rank the rows the wrong way, beyond what chance explains."""
    counts = np.bincount(users.y[users.weights > 0] > 0, minlength=2)
    if not counts.all():
        return ""
    chance = math.sqrt((counts.sum() + 1) / (12 * counts.prod()))  # a random score's error
    auc = rates(scores, label(scores), users.y, users.weights).auc
    if not auc < min(_FAR_BELOW_HALF, 0.5 - _SURE * chance):
        return ""
    low, high = (label_name(each, users.classes) for each in users.classes)
    return (
        f"The AUC is {auc:.0%}, far below one half. The model's high scores are taken to mean "
        f"{high}, but they go with {low}."
    )


def _is_range(budget: Any) -> bool:
    return isinstance(budget, Budgets) and budget.is_range


def _constant_under_range(sample: LinearSample) -> str:
    budget = sample.budget
    assert isinstance(budget, Budgets)
    if np.ptp(sample.labels) or np.ptp(sample.likelier_labels()):
        return ""
    low, high = (f"{value:g}" for value in budget.values)
    if names_flags.get():
        given, other = "--budget-between", f"--worst-budget {low},{high}"
    else:
        given, other = "Budgets.between", f"Budgets.worst_of([{low}, {high}])"
    return (
        f"The model gives everyone the same label. That is often best under {given}, which gives "
        f"each row its own worst budget. If all users share one unknown budget, use {other}."
    )


def _one_label(labels: Array, users: Users) -> str:
    rows, name = len(labels), label_name(users.approval, users.classes)
    approved = int(np.count_nonzero(labels == users.positive))
    deserving = int(np.count_nonzero(users.y == users.positive))
    for given, due in (approved, deserving), (rows - approved, rows - deserving):
        if given < _HARDLY_ANY * due:
            count = f"{approved:,}" if approved else "none"
            return (
                f"The model gives the label {name} to {count} of the {rows:,} rows as "
                f"they stand, though {deserving:,} truly have it."
            )
    return ""


def _worse_than_constant(labels: Array, users: Users) -> str:
    accuracy, share = mean(labels == users.y, users.weights), mean(users.y > 0, users.weights)
    if not round(accuracy, 3) < round(max(share, 1 - share), 3):
        return ""
    kind = "weighted accuracy" if np.ptp(users.weights) else "accuracy"
    return (
        f"On the rows as they stand, the model's {kind} is {accuracy:.1%}, below the "
        f"{max(share, 1 - share):.1%} of always giving the commoner label."
    )


def _remedy(sample: LinearSample) -> str:
    """Advice, in the caller's own numbers, for a model that is good only after moves."""
    if isinstance(sample.budget, Budgets) or not sample.weights.any():
        return ""
    share = mean(sample.y > 0, sample.weights)
    if sample.accuracy() <= max(mean(sample.labels == sample.y, sample.weights), share, 1 - share):
        return ""
    most = float(sample.budget.max())
    if np.ptp(sample.budget):
        several = "" if names_flags.get() else "Budgets([0, budget / 2, budget])"
    elif names_flags.get():
        several = f"--budget 0,{most / 2:g},{most:g}"
    else:
        several = f"Budgets([0, {most / 2:g}, {most:g}])"
    advice = f"; if some have less, try {several}" if several else ""
    return f"It counts on users who spend their budget{advice}."


def _few_values(scores: Array) -> str:
    screened = scores[spread_rows(len(scores), _SCREENED_ROWS)]
    ordered, outliers = np.sort(screened), len(screened) // 100
    tolerance = _RESIDUE * float(ordered[-1 - outliers] - ordered[outliers])
    for some in screened, scores:
        if (values := int(dense_ranks(some, tolerance).max()) + 1) > _FEW_VALUES:
            return ""
    amount = "one value" if values == 1 else f"only {values} values"
    return f"The score takes {amount} on {len(scores):,} rows, so it can hardly rank them."


def _impossible_moves(scene: Scene, screened: LinearSample) -> list[str]:
    movers, columns = screened.movers, screened.moves.columns[:_SCREENED_COLUMNS]
    weights = movers.chance
    many = max(_MANY_OF_MOVERS * weights.sum(), _MANY_OF_ALL * screened.scene.users)
    if weights.sum() < many:
        return []
    seen = dense(screened.scene.X[:, columns])
    points = seen[movers.rows] + screened.moves.steps(movers.rows, movers.effort, columns)
    # Most models have no column that fails even a looser form of either test.
    low, high = column_range(seen)
    may_be_flag = ((seen[:_FEW_VALUES] == low) | (seen[:_FEW_VALUES] == high)).all(axis=0)
    if not may_be_flag.any() and (weights @ ((points < low) | (points > high)) < many).all():
        return []
    spread = seen.std(axis=0)

    def outside(X: Array, points: Array, spread: Array) -> Array:
        low, high = X.min(axis=0) - _CLEARLY * spread, X.max(axis=0) + _CLEARLY * spread
        return (points < low) | (points > high)

    def fractional(X: Array, points: Array, spread: Array) -> Array:
        low, high = X.min(axis=0), X.max(axis=0)
        is_flag, edge = ((low == X) | (high == X)).all(axis=0), _CLEARLY * (high - low)
        return is_flag & (points > low + edge) & (points < high - edge)

    sentences, flags = [], names_flags.get()
    limits = "--room with --within-range" if flags else "a BoxCost with lower and upper"
    steps = "--room with --binary" if flags else "a BoxCost with integer"
    for test, fault, remedy in (
        (outside, "take {} beyond any value in the data", limits),
        (fractional, "leave {} between the only two values in the data", steps),
    ):
        counts = weights @ test(seen, points, spread)
        suspects = np.flatnonzero(counts >= many)
        suspects = suspects[np.argsort(-counts[suspects])][:3]
        faults = {}
        for place in suspects:  # one column at a time, so as to copy little of X
            whole = dense(scene.X[:, [columns[place]]])
            faulty = test(whole, points[:, [place]], spread[[place]])[:, 0]
            if weights @ faulty >= many:
                faults[column_title(columns[place], scene.names)] = faulty
        if faults:
            share = weights @ np.any(list(faults.values()), axis=0) / weights.sum()
            named = ("" if scene.names else "column ") + " or ".join(faults)
            sentences.append(
                f"About {5 * round(20 * share)}% of those who move {fault.format(named)}. "
                f"If real users cannot, give {remedy}, or {option('immutable')}."
            )
    return sentences
