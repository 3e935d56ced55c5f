"""The picture of how classifiers do when users' real budget is not the one assumed."""

from dataclasses import replace

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.evaluation.comparison import ACCURACY, BALANCED, ERROR_COST
from gsc_cvx.evaluation.rates import mean
from gsc_cvx.evaluation.sample import Sample as Responses
from gsc_cvx.problem import Budgets
from gsc_cvx.report import canvas
from gsc_cvx.report.canvas import PALE, Axes
from gsc_cvx.report.context import Sample, some_rows
from gsc_cvx.report.review import Review
from gsc_cvx.report.tables import capitalised

MOST_ROWS = 10_000
_POINTS = 13
_DASHES = "-", "-", "--", ":", "-."


def budget_curves(review: Review, *, ax: Axes) -> None:
    """Draw the deciding measure of each model, at its cut-off, over a range of budgets."""
    judged = review.judged
    title, unit, assumed = _budgets(judged)
    levels = np.linspace(0, 2 * assumed.max() or 2, _POINTS)
    levels = np.union1d(levels, assumed[:: 1 + len(assumed) // _POINTS])
    rows = some_rows(len(judged.y), MOST_ROWS)
    measure = review.comparison.measure if review.comparison else ACCURACY
    canvas.prepare(ax, title, capitalised(measure))
    for place, (name, contender) in enumerate(review.contenders.items()):
        richest = replace(contender.judged, budget=levels.max() * unit).take(rows)
        sample = contender.respond(richest).at_cutoff(review.samples[name].cutoff)
        outcomes = sample.labels_under([level * unit[rows] for level in levels])
        values = [_value(review, measure, sample, labels) for labels in outcomes]
        width = 2.5 if name == review.ours else 1.3
        # Alternatives often coincide, and different dashes let both show.
        colour, dashes = canvas.COLOURS[place], _DASHES[place]
        ax.plot(levels, values, label=capitalised(name), lw=width, color=colour, linestyle=dashes)
    if measure != ERROR_COST:
        ax.yaxis.set_major_formatter("{x:.0%}")
    foot = ax.get_xaxis_transform()
    ax.vlines(assumed, 0, 1, PALE, lw=4, zorder=0, transform=foot, label="Assumed budget")
    canvas.add_key(ax, 1)


def _budgets(rows: Sample) -> tuple[str, Array, Array]:
    """The axis's title, each user's budget at 1 on the axis, and the places that were assumed."""
    budget, ones = rows.budget, np.ones(len(rows.y))
    values = budget.values if isinstance(budget, Budgets) else np.atleast_1d(budget)[None]
    if values.ndim == 1 or not np.ptp(values, axis=1).any():
        return "Everyone's real budget", ones, np.unique(values)
    return "Multiple of each user's largest budget", values.max(axis=0), np.ones(1)


def _value(review: Review, measure: str, sample: Responses, labels: Array) -> float:
    is_wrong = labels != sample.y
    if measure == ERROR_COST and (rule := review.summary.rule):
        return mean(is_wrong * rule.costs_of_errors(sample), sample.weights)
    if measure == BALANCED:
        return sum(mean(~is_wrong, sample.weights * (sample.y == y)) for y in (-1, 1)) / 2
    return mean(~is_wrong, sample.weights)
