"""Ways to go through the rows of a matrix, or through some of them."""

from collections.abc import Iterator

import numpy as np

from gsc_cvx.data.matrix import Array


def row_slices(rows: int, height: int) -> Iterator[slice]:
    """Consecutive blocks that cover the rows."""
    return (slice(first, first + height) for first in range(0, rows, height))


def spread_rows(rows: int, count: int) -> Array:
    """At most `count` rows from all over, by steps of the golden ratio, which have no period."""
    places = np.arange(count) * (5**0.5 - 1) / 2 % 1
    return np.sort(places * rows).astype(np.intp) if count < rows else np.arange(rows)
