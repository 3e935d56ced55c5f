"""Signs that a proven model answers a silly question.

Every solve asks, so a few hundred rows are screened first, and all are read only to confirm.
"""

from typing import Any

import numpy as np

from gsc_cvx.data.blocks import spread_rows
from gsc_cvx.data.centred import column_range
from gsc_cvx.errors import names_flags, option
from gsc_cvx.evaluation.rates import TIE, dense_ranks
from gsc_cvx.evaluation.sample import Sample
from gsc_cvx.problem import Budgets, MarginProblem
from gsc_cvx.problem.labels import SIGNS, Classes
from gsc_cvx.problem.names import column_title
from gsc_cvx.problem.validation import Array, dense
from gsc_cvx.responses.scene import Scene

_FEWEST_ROWS = 50  # fewer say little about a column's range
_SCREENED_ROWS, _SCREENED_COLUMNS = 400, 64
_FEW_VALUES = 5
_HARDLY_ANY = 0.01  # of those who truly have the label
_MANY_OF_MOVERS, _MANY_OF_ALL = 0.25, 0.05
_CLEARLY = 0.05  # of a column's standard deviation, or of the step between its two values


def model_warnings(problem: Any, model: Any) -> tuple[str, ...]:
    """What is suspect about a model of a problem's users, in sentences."""
    if not isinstance(problem, MarginProblem) or len(problem.y) < _FEWEST_ROWS:
        return ()
    return scene_warnings(Scene.of_problem(problem, model), problem.y, problem.z)


def scene_warnings(scene: Scene, y: Array, z: Array) -> tuple[str, ...]:
    """`model_warnings` for users with the signs y and z."""
    if scene.users < _FEWEST_ROWS:
        return ()
    rows = spread_rows(scene.users, _SCREENED_ROWS)
    screened = scene.on_rows(rows)
    found = []
    for test in _one_label, _few_values:
        if test(screened, y[rows], 5.0) and (sentence := test(scene, y, 1.0)):
            found.append(sentence)
    return (*found, *_impossible_moves(scene, Sample(screened, y[rows], z[rows], None)))


def approval_name(classes: Classes | None) -> str:
    """The positive label, as a sentence names it."""
    return "+1" if classes in (None, SIGNS) else repr(classes and classes[1])


def _one_label(scene: Scene, y: Array, leniency: float) -> str:
    approved, name = int(np.count_nonzero(scene.scores >= 0)), approval_name(scene.classes)
    deserving = int(np.count_nonzero(y > 0))
    for given, due in (approved, deserving), (scene.users - approved, scene.users - deserving):
        if given < leniency * _HARDLY_ANY * due or (leniency > 1 and not given):
            count = f"{approved:,}" if approved else "none"
            return (
                f"The model gives the label {name} to {count} of the {scene.users:,} rows as "
                f"they stand, though {deserving:,} truly have it.{_remedy(scene)}"
            )
    return ""


def _remedy(scene: Scene) -> str:
    if isinstance(scene.budget, Budgets) or not (scene.budget.any() and scene.coef.any()):
        return ""
    several = "--budget 0,1,2" if names_flags.get() else "Budgets([0, 1, 2])"
    return f" It counts on users who spend their budget; if some have less, try {several}."


def _few_values(scene: Scene, y: Array, leniency: float) -> str:
    tolerance = TIE * np.abs(scene.scores).mean()
    values = int(dense_ranks(scene.scores, tolerance).max()) + 1
    if values > _FEW_VALUES:
        return ""
    amount = "one value" if values == 1 else f"only {values} values"
    return f"The score takes {amount} on {scene.users:,} rows, so it can hardly rank them."


def _impossible_moves(scene: Scene, screened: Sample) -> list[str]:
    weights, columns = screened.mover_weights, screened.moves.columns[:_SCREENED_COLUMNS]
    many = max(_MANY_OF_MOVERS * weights.sum(), _MANY_OF_ALL * screened.scene.users)
    if weights.sum() < many:
        return []
    seen, movers = dense(screened.scene.X[:, columns]), screened.movers
    points = seen[movers] + screened.moves.steps(movers, screened.spent, columns)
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
