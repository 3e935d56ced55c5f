"""Express someone's card in the bins of a problem, so that the two can be compared."""

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem.names import Names
from gsc_cvx.problem.scorecard.binning import FEWEST_ROWS
from gsc_cvx.problem.scorecard.bins import Bins, Categories, Intervals, least_favourable
from gsc_cvx.problem.scorecard.card import Scorecard
from gsc_cvx.problem.scorecard.form import Column, ScorecardForm
from gsc_cvx.problem.scorecard.table import EMPTY, Text


def weights_of(card: Scorecard, form: ScorecardForm, names: Names) -> tuple[Array, float]:
    """The weights and the intercept that score the problem's rows as `card` does."""
    coef, intercept = np.zeros(form.features), card.intercept
    for own, place in enumerate(_places(card, len(form.columns), names)):
        column, scores = form.columns[place], card.bin_scores[own]
        unseen = least_favourable(scores, card.wanted)
        scores = np.append(scores, unseen)[_covering_bins(card.bins[own], column)]
        if column.can_switch:
            best = least_favourable(scores, -form.wanted)
            scores, intercept = scores - best, intercept + best
        coef[column.weights], constant = column.bins.weights(scores)
        intercept += constant
        pooled = list(column.bins.pooled)
        if not np.allclose(
            column.bins.scores(coef[column.weights])[pooled] + constant, scores[pooled]
        ):
            labels = ", ".join(repr(column.bins.labels()[number]) for number in pooled[:5])
            raise InvalidInput(
                f"in the column {column.title}, the card has scores of their own for bins that the "
                f"problem pools, as they have under {FEWEST_ROWS} rows: {labels}. Leave those rows "
                "out, or give them another value"
            )
    return coef, intercept


def _places(card: Scorecard, columns: int, names: Names) -> list[int]:
    """Where each of the card's columns is in the problem, which may have more."""
    if card.feature_names is None or names is None:
        if len(card.bins) != columns:
            raise InvalidInput(f"the card has {len(card.bins)} columns, but X has {columns}")
        return list(range(columns))
    for name in card.feature_names:
        if name not in names:
            raise InvalidInput(f"the card has the column {name!r}, which X lacks")
    return [names.index(name) for name in card.feature_names]


def _covering_bins(own: Bins, column: Column) -> Array:
    """For each of the problem's bins, the card's bin that holds all of it."""
    bins = column.bins
    if isinstance(own, Categories) and isinstance(bins, Categories):
        codes = np.append(np.arange(len(bins.categories)), EMPTY)
        return own.locate(Text(bins.categories, codes[: bins.count]))
    if not isinstance(own, Intervals) or not isinstance(bins, Intervals):
        raise InvalidInput(f"the column {column.title} is text in only one of the card and X")
    if not set(own.edges) <= set(bins.edges):
        raise InvalidInput(
            f"the card cuts the column {column.title} where the problem does not; "
            "make the problem with bins=card.edges"
        )
    if not set(own.special) <= set(bins.special):
        raise InvalidInput(
            f"the card has the special codes {list(own.special)} in the column {column.title}; "
            "give the problem the same, as special"
        )
    intervals = np.searchsorted(own.edges, [-np.inf, *bins.edges], side="right")
    return np.append(intervals, own.locate(np.array([*bins.special, np.nan])))[: bins.count]
