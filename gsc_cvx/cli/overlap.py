"""Find the training rows in a file that is meant to hold other rows."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data.blocks import row_slices
from gsc_cvx.data.validation import Array, is_pandas
from gsc_cvx.problem.rows import Rows

_DEVIATIONS = 4  # by which the matches must exceed what chance gives
_BLOCK_ENTRIES = 2**20


def copied_rows(training: Rows, test: Rows) -> Array:
    """The mask of the test rows that are copies of training rows, in whatever order.

    Different people can have the same row, and often do where features take few values. The share
    of training rows that have a twin estimates how often, and so many matches are not copies.
    """
    known, counts = np.unique(_keys(training), return_counts=True)
    keys = _keys(test)
    places = np.searchsorted(known, keys).clip(max=len(known) - 1)
    in_training = np.where(known[places] == keys, counts[places], 0)
    is_copy = _occurrences(keys) < in_training  # each training row accounts for one test row
    chance = counts[counts > 1].sum() / counts.sum()
    expected = chance * len(keys)
    # The estimate of the chance has an error too, which grows with the ratio of the two sizes.
    deviation = np.sqrt(expected * (1 - chance) * (1 + 2 * len(keys) / counts.sum()))
    has_all_training = is_copy.sum() == counts.sum()
    if has_all_training or np.count_nonzero(in_training) > expected + _DEVIATIONS * deviation:
        return is_copy
    return np.zeros(len(keys), bool)


def _keys(rows: Rows) -> Array:
    """A hash of each row's features and label, in single precision, as a copy may be rounded."""
    X: Any = _as_numbers(rows.X) if is_pandas(rows.X) else rows.X
    factors = np.random.default_rng(0).integers(2**64, size=X.shape[1] + 1, dtype=np.uint64)
    if sp.issparse(X):
        keys = sp.csr_array((_bits(X.data), X.indices, X.indptr), X.shape) @ factors[1:]
    else:
        blocks = row_slices(len(X), max(_BLOCK_ENTRIES // X.shape[1], 1))
        keys = np.concatenate([_bits(X[block]) @ factors[1:] for block in blocks])
    return keys + _bits(rows.y) * factors[0]


def _as_numbers(frame: Any) -> Array:
    """Raw columns. A later file keeps the training file's codes for its categories."""
    columns = (cells if cells.dtype.kind == "f" else cells.cat.codes for _, cells in frame.items())
    return np.nan_to_num(np.column_stack([each.to_numpy(float) for each in columns]), nan=np.inf)


def _bits(values: Array) -> Array:
    with np.errstate(over="ignore"):
        return (values + 0.0).astype(np.float32).view(np.uint32).astype(np.uint64)


def _occurrences(keys: Array) -> Array:
    """For each key, how often it has come before."""
    order = np.argsort(keys, kind="stable")
    before = np.empty(len(keys), int)
    before[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return before
