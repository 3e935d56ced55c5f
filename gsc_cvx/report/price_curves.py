"""A regression's error when providers' real price of moving is not the one assumed."""

import math

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.evaluation.regression import evaluate_regression_in
from gsc_cvx.problem import StackelbergProblem
from gsc_cvx.report import canvas
from gsc_cvx.report.canvas import BLUE, GREEN, GREY, ORANGE, PALE, Axes
from gsc_cvx.report.context import Table, own_rows, prices_of
from gsc_cvx.report.outcomes import weighting
from gsc_cvx.report.summary import Summary

_DECADES = 2  # each way from the assumed prices
_POINTS = 61


class PriceComparison:
    """Our model beside any audited one, least squares and a constant, over a range of γ."""

    def __init__(self, problem: StackelbergProblem, summary: Summary) -> None:
        self._sample, audit = summary.sample or own_rows(problem), summary.audit
        self._assumed, self._shares = prices_of(problem)
        finite = self._assumed[np.isfinite(self._assumed)]
        exponents = np.log10(finite) if len(finite) else np.zeros(1)
        grid = np.logspace(exponents.min() - _DECADES, exponents.max() + _DECADES, _POINTS)
        self._gammas = np.unique([*grid, *self._assumed, math.inf])
        self._ours = "Best model" if audit else "This model"
        models = ({"Audited model": audit} if audit else {}) | {self._ours: summary.result}
        found = {
            name: evaluate_regression_in(problem, model, self._gammas, summary.sample)
            for name, model in models.items()
        }
        ours = found[self._ours]
        self._is_weighted = ours.weighted
        self._errors = {"Least squares": ours.least_squares_errors}
        self._errors |= {name: evaluation.errors for name, evaluation in found.items()}
        self._errors["A constant"] = np.full(len(self._gammas), ours.constant_error)

    def _as_assumed(self, errors: Array) -> float:
        return float(errors[np.searchsorted(self._gammas, self._assumed)] @ self._shares)

    def lead(self) -> str:
        """The main figures in words."""
        ours, plain = self._errors[self._ours], self._errors["Least squares"]
        name = "this model" if self._ours == "This model" else "the best model"
        return (
            f"On {self._sample.in_words()}, {name} "
            f"has a mean squared error of {self._as_assumed(ours):.4g} if providers respond as "
            f"assumed, and {ours[-1]:.4g} if nobody moves. Least squares has "
            f"{self._as_assumed(plain):.4g} and {plain[-1]:.4g}."
        )

    def rates(self) -> Table:
        """Each model's error as assumed, at its worst, and if nobody moves."""
        rows = [
            [name, *(f"{error:.4g}" for error in (self._as_assumed(each), each.max(), each[-1]))]
            for name, each in self._errors.items()
        ]
        header = ["Mean squared error", "As assumed", "At the worst price below", "If nobody moved"]
        note = f"Rows are {weighting(self._is_weighted)}. Providers respond to least squares too."
        return Table("rates", header, rows, note, ours=list(self._errors).index(self._ours))

    def draw(self, ax: Axes) -> None:
        """The errors over γ, with a dot at the right for providers who never move."""
        canvas.prepare(ax, "Providers' real price of moving, γ", "Mean squared error")
        gammas = self._gammas[:-1]
        never = 3 * gammas[-1]
        colours = {"Least squares": GREEN, "Audited model": ORANGE, "A constant": GREY}
        for name, errors in self._errors.items():
            colour, dashes = colours.get(name, BLUE), ":" if name == "A constant" else "-"
            ax.plot(gammas, errors[:-1], dashes, color=colour, label=name)
            ax.plot(never, errors[-1], "o", color=colour)
        foot, assumed = ax.get_xaxis_transform(), np.minimum(self._assumed, never)
        ax.vlines(assumed, 0, 1, PALE, lw=4, zorder=0, transform=foot, label="Assumed price")
        values = np.concatenate([*self._errors.values()])
        ax.set(xscale="log", yscale="log" if 0 < 20 * values.min() < values.max() else "linear")
        ticks = [tick for tick in ax.get_xticks() if gammas[0] <= tick <= gammas[-1]]
        ax.set_xticks([*ticks, never], [*(f"{tick:g}" for tick in ticks), "∞"])
        ax.set_xticks([], minor=True)
        canvas.add_key(ax, 2)
