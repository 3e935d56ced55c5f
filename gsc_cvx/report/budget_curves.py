"""The picture of classifiers' accuracies when users' real budget is not the one assumed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from gsc_cvx.evaluation.entry import sample_in
from gsc_cvx.problem import Budgets, MarginProblem
from gsc_cvx.problem.validation import Array
from gsc_cvx.report import canvas
from gsc_cvx.report.canvas import BLUE, GREY, ORANGE, PALE, Axes
from gsc_cvx.report.context import Sample, some_rows

_MOST_ROWS = 20_000
_POINTS = 17


def budget_curves(
    problem: MarginProblem,
    models: Mapping[str, tuple[Array, float]],
    sample: Sample,
    *,
    ax: Sequence[Axes],
) -> None:
    """Draw accuracy and balanced accuracy for a rival, perhaps the rival tuned, and then ours."""
    own = problem.budget if sample.budget is None else sample.budget
    if isinstance(own, Budgets) or not np.ptp(own):
        assumed = np.unique(own.values if isinstance(own, Budgets) else own)
        title, own = "Everyone's real budget", np.ones(len(sample.y))
    else:
        assumed, title = np.ones(1), "Multiple of each user's budget"
    rows = len(sample.y)
    sample = replace(sample, budget=own).take(some_rows(rows, _MOST_ROWS))
    budgets = np.linspace(0, 2 * assumed.max() or 2, _POINTS)
    budgets = np.union1d(budgets, assumed[:: 1 + len(assumed) // _POINTS])
    styles = [*[(ORANGE, "-"), (ORANGE, "--")][: len(models) - 1], (BLUE, "-")]
    for (name, model), (colour, dashes) in zip(models.items(), styles, strict=True):
        rates = [sample_in(problem, model, b * sample.budget, sample).after() for b in budgets]
        ax[0].plot(budgets, [one.accuracy for one in rates], dashes, color=colour, label=name)
        ax[1].plot(budgets, [one.balanced_accuracy for one in rates], dashes, color=colour)
    majority = (1 + abs(np.average(sample.y, weights=sample.sample_weight))) / 2
    for panel, name, level in (ax[0], "Accuracy", majority), (ax[1], "Balanced accuracy", 0.5):
        canvas.prepare(panel, title, name).yaxis.set_major_formatter("{x:.0%}")
        panel.axhline(level, color=GREY, linestyle=":", label="Commoner label")
        foot = panel.get_xaxis_transform()
        panel.vlines(assumed, 0, 1, PALE, lw=4, zorder=0, transform=foot, label="Assumed budget")
    note = f"On {len(sample.y):,} of the {rows:,} rows" if len(sample.y) < rows else None
    key = ax[0].get_legend_handles_labels()
    ax[0].figure.legend(*key, loc="outside upper left", ncols=3, frameon=False, title=note)
