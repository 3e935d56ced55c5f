"""Statistics of columns in which each row counts by its weight, and not at all if that is 0."""

from collections.abc import Iterator

import numpy as np

from gsc_cvx.data.matrix import InMemory, Matrix, in_memory
from gsc_cvx.data.validation import Array

_BLOCK_ENTRIES = 2**16


def median(values: Array, weights: Array) -> float:
    """The median that the values would have if each were repeated as often as its weight says."""
    if (weights[weights > 0] == weights.max()).all():  # which needs no sorting
        return float(np.median(values[weights > 0]))
    order = np.argsort(values)
    order = order[weights[order] > 0]
    below = np.cumsum(weights[order] / weights.max())
    half = below[-1] / 2
    # Where the weight splits evenly, up to rounding, the median lies between two values.
    lower, upper = np.searchsorted(below, [half * (1 - 1e-10), half * (1 + 1e-10)])
    return float((values[order[lower]] + values[order[upper]]) / 2)


def mean_and_deviation(X: Matrix, weights: Array) -> tuple[Array, Array]:
    """Each column's mean and population standard deviation."""
    total = (weights / weights.max()).sum()
    mean = sum(shares @ block for block, shares in _blocks(X, weights)) / total
    squares = sum(_squares(block, shares, mean) for block, shares in _blocks(X, weights))
    return mean, np.sqrt(squares / total)


def _blocks(X: Matrix, weights: Array) -> Iterator[tuple[InMemory, Array]]:
    """The rows that count, with weights of at most 1, a few at a time so that X is never copied."""
    rows, largest = np.flatnonzero(weights), weights.max()
    entries = max(_BLOCK_ENTRIES, X.shape[1])
    height = max(entries * X.shape[0] // max(in_memory(X).size, 1), 1)
    for first in range(0, len(rows), height):
        block = rows[first : first + height]
        yield X[block], weights[block] / largest


def _squares(block: InMemory, shares: Array, mean: Array) -> Array:
    """Each column's weighted sum of squared distances from `mean`."""
    if isinstance(block, np.ndarray):
        return shares @ (block - mean) ** 2
    columns, width = block.indices, block.shape[1]
    entry_shares = np.repeat(shares, np.diff(block.indptr))
    stored = np.bincount(columns, entry_shares * (block.data - mean[columns]) ** 2, width)
    zeros = np.maximum(shares.sum() - np.bincount(columns, entry_shares, width), 0)
    has_zeros = np.bincount(columns, minlength=width) < len(shares)
    return stored + has_zeros * zeros * mean**2
