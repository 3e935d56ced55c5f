"""A scorecard, with the methods that deploying asks of any model."""

import math
from dataclasses import dataclass, replace
from typing import Any

from gsc_cvx.data.validation import Array
from gsc_cvx.files.deploy.terms import Lookup, Steps, Term
from gsc_cvx.problem import Scorecard
from gsc_cvx.problem.scorecard.bins import Bins, Categories, least_favourable


@dataclass(frozen=True, eq=False)
class Card:
    """A `Scorecard` whose columns have names."""

    card: Scorecard

    @property
    def wanted(self) -> int:
        """The label, −1 or +1, that is an approval."""
        return self.card.wanted

    def decision_function(self, X: Any) -> Array:
        """The score of each row of a frame of raw columns."""
        return self.card.decision_function(X)

    def less(self, cutoff: float) -> "Card":
        """The card whose scores are lower by `cutoff`, and whose points are the same."""
        card = self.card
        shift = card.log_odds_shift + cutoff
        return Card(replace(card, intercept=card.intercept - cutoff, log_odds_shift=shift))

    def in_whole_points(self, cutoff: float) -> tuple["Card", float]:
        """The card with its points rounded, and a cut-off that decides as `cutoff` does.

        That cut-off lies halfway between two whole totals, so that no rounding error decides a tie.
        """
        card = self.card
        points = card.wanted * round(float(card.to_points(cutoff)), 9)
        halfway = card.wanted * (math.ceil(points) - 0.5)
        per_point = card.wanted * math.log(2) / card.points_to_double
        return Card(card.rounded()), (halfway - card.cutoff_points) * per_point

    def terms(self) -> tuple[float, list[Term]]:
        """The constant, and a term for each column."""
        card = self.card
        columns = zip(card.feature_names or (), card.bins, card.bin_scores, strict=True)
        return card.intercept, [_term(*column, card.wanted) for column in columns]

    def reasons(self, X: Any, top: int) -> list[list[str]]:
        """For each row, the columns in which it loses most against the best bin."""
        return self.card.reasons(X, top)


def _term(name: str, bins: Bins, bin_scores: Array, wanted: int) -> Term:
    scores, unseen = bin_scores.tolist(), least_favourable(bin_scores, wanted)
    empty = scores[-1] if bins.has_empty else unseen
    if isinstance(bins, Categories):
        by_category = dict(zip(bins.categories, scores, strict=False))
        return Lookup(column=name, scores=by_category, other=unseen, empty=empty)
    count = len(bins.edges) + 1
    special = dict(zip(bins.special, scores[count:], strict=False))
    return Steps(column=name, edges=bins.edges, scores=scores[:count], special=special, empty=empty)
