"""A scorecard as the table of points that a lender prints."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from gsc_cvx.problem import Scorecard, ScorecardProblem
from gsc_cvx.problem.costs.words import number
from gsc_cvx.report.context import Fact, Table


class Points:
    """The card of a result or an audit, on a scale of points.

    Args:
        problem: The problem that the card is for.
        outcome: The result or the audit.
        cutoff: The least score that gets the label +1.
        log_odds_shift: What turns a score into log-odds.
        scale: The arguments of `Scorecard.on_scale`.
    """

    def __init__(
        self,
        problem: ScorecardProblem,
        outcome: Any,
        cutoff: float,
        log_odds_shift: float,
        scale: dict[str, float],
    ) -> None:
        self._problem, self._bound, self._cutoff = problem, outcome.bound, cutoff
        card = replace(problem.scorecard(outcome), log_odds_shift=log_odds_shift)
        self.card: Scorecard = card.on_scale(**scale)
        self.names = card.feature_names or tuple(f"x{j}" for j in range(len(card.bins)))

    @property
    def used(self) -> set[str]:
        """The columns in which some bin is worth half a point or more."""
        return {column for column, _, points in self._rows[1:] if points >= 0.5}

    @property
    def cutoff_points(self) -> float:
        """The points above which users get the label that they want."""
        return float(self.card.to_points(self._cutoff))

    def table(self) -> Table:
        """The base, and the bins of each column that has any points."""
        (_, _, base), *bins = self._rows
        rows, used, last = [["Everyone starts with", f"{base:.2f}", f"{base:.0f}"]], self.used, None
        for column, label, points in bins:
            if column in used:
                rows += [] if column == last else [[column]]
                rows.append([label, f"{points:.2f}", f"{points:.0f}"])
                last = column
        note = (
            "A user's points are the sum of one bin in each column. Any other value has 0 points."
        )
        if unused := [name for name in self.names if name not in used]:
            note += f" No bin is worth half a point in {', '.join(unused)}."
        return Table("weights", ["Bin", "Points", "Whole"], rows, note)

    def facts(self) -> list[Fact]:
        """The scale, and what rounding to whole points costs."""
        card, rounded = self.card, self.card.rounded()
        scale = (
            f"{number(card.base_score)} points at odds of {number(card.base_odds)} to 1, and "
            f"{number(card.points_to_double)} points double the odds"
        )
        rounding = (
            f"whole points put the objective at most {self.rounding_excess:.3%} above the optimum, "
            f"and change {self._share_changed(rounded):.1%} of the decisions on the rows of the fit"
        )
        return [("Points", scale), ("Rounding", rounding)]

    @cached_property
    def rounding_excess(self) -> float:
        """The most by which the objective of the card in whole points exceeds the optimum."""
        objective = self._problem.objective(self.card.rounded())
        return max(objective / self._bound - 1, 0.0) if self._bound > 0 else np.inf

    def _share_changed(self, rounded: Scorecard) -> float:
        exact, whole = (
            card.decision_function(self._problem.X) >= self._cutoff for card in (self.card, rounded)
        )
        return float(np.mean(exact != whole))

    @cached_property
    def _rows(self) -> list[tuple[str, str, float]]:
        return list(self.card.to_frame().itertuples(index=False, name=None))
