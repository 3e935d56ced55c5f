"""Pictures of many users at once. Each mark is a mean over a bin, so none shows one person."""

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.driver.result import Result
from gsc_cvx.problem import StackelbergProblem
from gsc_cvx.report import canvas
from gsc_cvx.report.canvas import BLUE, GREY, INK, Axes
from gsc_cvx.report.context import FEWEST_PEOPLE

_MOST_BINS = 20


def equal_bins(values: Array) -> list[Array]:
    """The rows in the order of their values, in bins of one size and at least `FEWEST_PEOPLE`."""
    count = min(len(values) // FEWEST_PEOPLE, _MOST_BINS)
    return np.array_split(np.argsort(values, kind="stable"), count) if count else []


def predictions(problem: StackelbergProblem, result: Result, *, ax: Axes) -> None:
    """Draw mean predictions against mean true values, before and after providers respond."""
    bins = equal_bins(problem.y)
    after = problem.predict(result.coef, result.intercept)
    before = problem.X @ result.coef + result.intercept

    def means(values: Array) -> list[float]:
        return [values[rows].mean() for rows in bins]

    truth = means(problem.y)
    canvas.prepare(ax, "Mean true value", "Mean prediction")
    ax.plot(truth, means(before), "x--", color=GREY, label="If nobody moved")
    ax.plot(truth, means(after), "o-", color=BLUE, label="Once providers respond")
    ax.plot(truth, truth, color=INK, linewidth=1, label="No error")
    canvas.add_key(ax, 2)
