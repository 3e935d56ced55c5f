"""The picture of a scorecard's columns, beside those of another card."""

from collections.abc import Mapping

import numpy as np

from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import Scorecard
from gsc_cvx.problem.scorecard.bins import Intervals
from gsc_cvx.report import canvas
from gsc_cvx.report.canvas import BLUE, ORANGE, Axes

_MOST_LABELS = 12


def shape(
    card: Scorecard, column: str | int, *, plain: Scorecard | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the points of each bin of one column, and beside them those of a plain card.

    Where the plain card gives a column more points, gaming has taken that difference away.

    Args:
        card: The scorecard.
        column: The column's name, or its index.
        plain: A card with the same bins, such as that of `problem.replace(cost=BoxCost())`.
        ax: The axes to draw on; by default those of a new figure.
    """
    names = check.require_kind("card", card, Scorecard).feature_names or ()
    place = names.index(column) if column in names else column
    if not isinstance(place, int) or not 0 <= place < len(card.bins):
        raise InvalidInput(f"the card has no column {column!r}")
    bins = card.bins[place]
    cards: Mapping[str, tuple[Scorecard, str]] = {"This card": (card, BLUE)}
    if plain is not None:
        if check.require_kind("plain", plain, Scorecard).bins[place : place + 1] != (bins,):
            raise InvalidInput(f"plain has other bins in the column {column!r}")
        cards = {"Plain card": (plain, ORANGE), **cards}
    ax = canvas.prepare(ax, "Points", canvas.shortened(names[place] if names else f"x{place}"))
    levels = np.arange(bins.count)
    ordered = len(bins.edges) + 1 if isinstance(bins, Intervals) else 0
    for name, (each, colour) in cards.items():
        points = _points(each.bin_scores[place], card)
        ax.plot(points[:ordered], levels[:ordered], color=colour)
        ax.plot(points, levels, "o", color=colour, markersize=5, label=name)
    step = 1 + (bins.count - 1) // _MOST_LABELS
    labels = [canvas.shortened(label) for label in bins.labels()[::step]]
    ax.set_yticks(levels[::step], labels, **canvas.VERBATIM)
    ax.set_ylim(bins.count - 0.5, -0.5)
    ax.set_xlim(right=max(ax.get_xlim()[1], 1.0))
    return canvas.add_key(ax, 2)


def _points(scores: Array, scale: Scorecard) -> Array:
    """Above those of the worst bin, on the scale of the given card."""
    points = scale.to_points(scores)
    return points - points.min()
