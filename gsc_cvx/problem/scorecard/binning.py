"""Choose each column's bins, from the options `bins` and `special` and the training rows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem.names import column_index, column_title
from gsc_cvx.problem.scorecard.bins import Bins, Categories, Intervals, quantile_edges
from gsc_cvx.problem.scorecard.table import EMPTY, Table, Text

DEFAULT_BINS = 10
MOST_WEIGHTS = 4000  # the solver factorises a dense matrix of up to twice this order
# The weight of a bin with very few rows would give their labels away. Tiny tables are examples.
FEWEST_ROWS, _SMALLEST_REAL_TABLE = 5, 100


def choose_bins(table: Table, weights: Array, bins: Any, special: Any) -> tuple[Bins, ...]:
    """The bins of every column. Rows of weight zero play no part."""
    requests = numeric_settings("bins", bins, table)
    codes = numeric_settings("special", special, table)
    counted, chosen = weights > 0, list[Bins]()
    fewest = FEWEST_ROWS if counted.sum() >= _SMALLEST_REAL_TABLE else 0
    for place, cells in enumerate(table.columns):
        if isinstance(cells, Text):
            chosen.append(_categories(cells, counted, fewest))
            continue
        title = column_title(place, table.names)
        own_codes = _as_values(f"special for the column {title}", codes.get(place, ()))
        request = requests.get(place, DEFAULT_BINS)
        cells, name = cells[counted], f"bins for the column {title}"
        ordinary = ~np.isnan(cells) & ~np.isin(cells, own_codes)
        edges = _edges(name, request, cells[ordinary], weights[counted][ordinary], fewest)
        chosen.append(_intervals(edges, own_codes, cells[~ordinary], fewest))
    _require_few_weights(chosen, table)
    return tuple(chosen)


def numeric_settings(option: str, given: Any, table: Table) -> dict[int, Any]:
    """A setting by column index, from a mapping or from one for every column of numbers."""
    numeric = [place for place, cells in enumerate(table.columns) if not isinstance(cells, Text)]
    if not isinstance(given, Mapping):
        return {} if given is None else dict.fromkeys(numeric, given)
    settings = {}
    for key, value in given.items():
        place = column_index(option, key, len(table.columns), table.names)
        title = column_title(place, table.names)
        if place not in numeric:
            raise InvalidInput(f"{option} names the column {title}, which holds text")
        if place in settings:
            raise InvalidInput(f"{option} gives the column {title} twice")
        settings[place] = value
    return settings


def _categories(cells: Text, counted: Array, fewest: int) -> Categories:
    """Rare categories share a weight, with the commonest if they are still too few together."""
    seen = np.unique(cells.codes[counted])
    bins = Categories(tuple(cells.values[code] for code in seen[seen != EMPTY]), EMPTY in seen)
    rows = np.bincount(bins.locate(cells)[counted])
    is_pooled = rows < fewest
    if 0 < rows[is_pooled].sum() < fewest:
        is_pooled[rows.argmax()] = True
    return replace(bins, pooled=tuple(np.flatnonzero(is_pooled).tolist()))


def _edges(name: str, request: Any, cells: Array, weights: Array, fewest: int) -> tuple[float, ...]:
    """The user's own edges, or quantiles that leave no interval with too few rows."""
    if np.ndim(request):
        given = check.as_floats(name, request)
        # Other tools list the ends of the line among the edges.
        return tuple(_as_values(name, given[~np.isinf(given)]).tolist())
    kept, rows_below_last = [], 0
    for edge in quantile_edges(cells, weights, check.as_count(name, request, least=1)):
        rows_below = int(np.count_nonzero(cells < edge))
        if rows_below_last + fewest <= rows_below <= len(cells) - fewest:
            kept.append(edge)
            rows_below_last = rows_below
    return tuple(kept)


def _intervals(edges: tuple[float, ...], codes: Array, others: Array, fewest: int) -> Intervals:
    """The bins of a column whose special and empty cells are `others`."""
    bins = Intervals(edges, tuple(codes.tolist()), bool(np.isnan(others).any()))
    rows = np.bincount(bins.locate(others), minlength=bins.count)
    rare = [number for number in range(len(edges) + 1, bins.count) if rows[number] < fewest]
    return replace(bins, pooled=tuple(rare))


def _as_values(name: str, values: Any) -> Array:
    """Finite numbers, in rising order and each once."""
    values = np.atleast_1d(check.as_floats(name, values))
    return np.unique(check.as_vector(name, values, values.size, per="entry"))


def _require_few_weights(bins: list[Bins], table: Table) -> None:
    counts = [one.weight_count for one in bins]
    if not sum(counts):
        raise InvalidInput("no column has more than one bin, so a card has nothing to score")
    if sum(counts) > MOST_WEIGHTS:
        largest = int(np.argmax(counts))
        raise InvalidInput(
            f"the card would have {sum(counts):,} weights, and the limit is {MOST_WEIGHTS:,}; the "
            f"column {column_title(largest, table.names)} has the most, {counts[largest]:,}"
        )
