"""The least budget that gets a user approved, under a sum of one step function of each column."""

import numpy as np

from gsc_cvx.data.blocks import row_slices
from gsc_cvx.data.validation import Array
from gsc_cvx.evaluation.move_search import MoveSearch

_BATCH_OPTIONS = 2**20  # users times the values open to each
_UNLIMITED = 1e100  # a budget; infinity times a rate of 0 would be NaN


def least_budgets(search: MoveSearch, rows: Array, side: int, cutoff: float) -> Array:
    """For each of these users, the least budget that takes their score to a side of the cut-off.

    A budget buys its room in every column at once, so a score changes only at the price of some
    edge or category. The gains are added up in the order of their prices.
    """
    options = sum(len(column.landmarks()) for column in search.columns)
    batches = row_slices(len(rows), _BATCH_OPTIONS // max(options, 1) + 1)
    found = [_least(search, rows[some], side, cutoff) for some in batches]
    return np.concatenate([np.empty(0), *found])


def _least(search: MoveSearch, rows: Array, side: int, cutoff: float) -> Array:
    offers = [_offers(search, place, rows, side) for place in range(len(search.columns))]
    prices, gains = _by_price(*map(np.hstack, zip(*offers, strict=True)))
    scores = search.start_scores[rows, None] - cutoff + side * gains.cumsum(axis=1)
    is_through = (scores >= 0) == (side > 0)
    return np.where(is_through, prices, np.inf).min(axis=1)


def _offers(search: MoveSearch, place: int, rows: Array, side: int) -> tuple[Array, Array]:
    """The prices of a column's landmarks, and what each adds to the best of the cheaper ones."""
    column = search.columns[place]
    own, landmarks = column.values[rows], column.landmarks()
    users, wanted = np.repeat(rows, len(landmarks)), np.tile(landmarks, len(rows))
    values = column.nearest(users, wanted, np.full(len(users), _UNLIMITED))
    prices = np.column_stack(
        [np.zeros(len(rows)), column.price(users, values).reshape(len(rows), -1)]
    )
    values = np.column_stack([own, values.reshape(len(rows), -1)])
    distinct, which = np.unique(values.ravel(), return_inverse=True)
    effects = side * search.scores_along(place, 0, distinct)[which].reshape(values.shape)
    prices, gains = _by_price(prices, effects - effects[:, :1])
    return prices, np.diff(np.maximum.accumulate(gains, axis=1), axis=1, prepend=0.0)


def _by_price(prices: Array, gains: Array) -> tuple[Array, Array]:
    order = np.argsort(prices, axis=1, kind="stable")
    return np.take_along_axis(prices, order, axis=1), np.take_along_axis(gains, order, axis=1)
