"""Choose each column's bins, from the options `bins` and `special` and the training rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.names import column_index, column_title
from gsc_cvx.problem.scorecard.bins import Bins, Categories, Intervals, quantile_edges
from gsc_cvx.problem.scorecard.table import EMPTY, Table, Text
from gsc_cvx.problem.validation import Array

DEFAULT_BINS = 10
MOST_WEIGHTS = 4000  # the solver factorises a dense matrix of up to twice this order


def choose_bins(table: Table, weights: Array, bins: Any, special: Any) -> tuple[Bins, ...]:
    """The bins of every column. Rows of weight zero play no part."""
    requests = numeric_settings("bins", bins, table)
    codes = numeric_settings("special", special, table)
    counted, chosen = weights > 0, list[Bins]()
    for place, cells in enumerate(table.columns):
        if isinstance(cells, Text):
            chosen.append(_categories(cells, counted))
            continue
        title = column_title(place, table.names)
        own_codes = _as_values(f"special for the column {title}", codes.get(place, ()))
        request = requests.get(place, DEFAULT_BINS)
        chosen.append(_intervals(cells[counted], weights[counted], request, own_codes, title))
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


def _categories(cells: Text, counted: Array) -> Categories:
    seen = np.unique(cells.codes[counted])
    return Categories(tuple(cells.values[code] for code in seen[seen != EMPTY]), EMPTY in seen)


def _intervals(cells: Array, weights: Array, request: Any, codes: Array, title: str) -> Intervals:
    name, is_empty = f"bins for the column {title}", np.isnan(cells)
    if np.ndim(request) == 0:
        ordinary = ~is_empty & ~np.isin(cells, codes)
        count = check.as_count(name, request, least=1)
        edges = quantile_edges(cells[ordinary], weights[ordinary], count)
    else:
        given = check.as_floats(name, request)
        # Other tools list the ends of the line among the edges.
        edges = tuple(_as_values(name, given[~np.isinf(given)]).tolist())
    return Intervals(edges, tuple(codes.tolist()), bool(is_empty.any()))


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
