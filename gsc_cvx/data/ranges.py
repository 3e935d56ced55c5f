"""The least and the greatest entry of each column."""

import numpy as np

from gsc_cvx.data.blocks import row_slices
from gsc_cvx.data.chunked_rows import ChunkedRows
from gsc_cvx.data.matrix import Array, Matrix, Sparse, is_sparse

_BLOCK_ENTRIES = 2**17  # which stay in the processor's cache between the two searches
_FOLDED_ENTRIES = 2**11


def column_range(X: Matrix, weights: Array | None = None) -> tuple[Array, Array]:
    """The range of each column over the rows of positive weight, or over all rows."""
    counted = None if weights is None or weights.all() else weights > 0
    if isinstance(X, ChunkedRows):
        return tuple(X.column_range(counted))
    if is_sparse(X):
        return _sparse_range(X if counted is None else X[counted])
    X = np.asarray(X)
    low, high = np.full(X.shape[1], np.inf), np.full(X.shape[1], -np.inf)
    fold = max(1, _FOLDED_ENTRIES // X.shape[1])
    for rows in row_slices(len(X), fold * (_BLOCK_ENTRIES // _FOLDED_ENTRIES)):
        block = X[rows] if counted is None else X[rows][counted[rows]]
        np.minimum(low, _reduced(np.minimum, block, fold, np.inf), out=low)
        np.maximum(high, _reduced(np.maximum, block, fold, -np.inf), out=high)
    return low, high


def _reduced(choose: np.ufunc, block: Array, fold: int, initial: float) -> Array:
    """NumPy reduces long rows several times faster than short ones, so `fold` rows become one."""
    whole, columns = len(block) - len(block) % fold, block.shape[1]
    if fold > 1 and whole and block.flags.c_contiguous:
        folded = choose.reduce(block[:whole].reshape(-1, fold * columns))
        block = np.vstack([folded.reshape(fold, columns), block[whole:]])
    return choose.reduce(block, initial=initial)


def _sparse_range(X: Sparse) -> tuple[Array, Array]:
    has_zero = np.bincount(X.indices, minlength=X.shape[1]) < X.shape[0]
    low, high = np.where(has_zero, 0.0, np.inf), np.where(has_zero, 0.0, -np.inf)
    with np.errstate(invalid="ignore"):  # the caller finds any NaN in the result
        np.minimum.at(low, X.indices, X.data)
        np.maximum.at(high, X.indices, X.data)
    return low, high
