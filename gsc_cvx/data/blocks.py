"""Rows less a centre, a block at a time, for the margin problems and the regressions alike."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from gsc_cvx.problem.validation import Array, Matrix


def row_slices(rows: int, height: int) -> Iterator[slice]:
    """Consecutive blocks that cover the rows."""
    return (slice(first, first + height) for first in range(0, rows, height))


def spread_rows(rows: int, count: int) -> Array:
    """At most `count` rows from all over, by steps of the golden ratio, which have no period."""
    places = np.arange(count) * (5**0.5 - 1) / 2 % 1
    return np.sort(places * rows).astype(np.intp) if count < rows else np.arange(rows)


def shifted(X: Matrix, centre: Array) -> Matrix:
    """X − centre, which is X itself for a centre of 0. If X is sparse, only full columns shift."""
    if not centre.any():
        return X
    if sp.issparse(X):
        return sp.csr_array((X.data - centre[X.indices], X.indices, X.indptr), shape=X.shape)
    return X - centre
