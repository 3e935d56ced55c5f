"""Hashes by which a result file recognises its data."""

import hashlib
from typing import Any

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data.matrix import InMemory, Matrix, is_sparse
from gsc_cvx.data.validation import Array, is_pandas
from gsc_cvx.files.results.container import Record
from gsc_cvx.problem.scorecard.table import EMPTY, Text, read_table

_BLOCK_ENTRIES = 2**16
_FINGERPRINT_DIGITS = 8  # enough to tell files apart, and too few to single out a guess


class Fingerprint(Record, frozen=True):
    """Two short hashes of a file's features. No label has a part in them."""

    in_order: str
    in_any_order: str

    @classmethod
    def of(cls, X: Matrix) -> "Fingerprint":
        """The fingerprint of an array, a sparse matrix or a scorecard's table."""
        X = as_numbers(X)
        values = X.data[:, None] if is_sparse(X) else np.asarray(X)
        # Whole numbers add up to the same total in any order, even where they overflow.
        totals = values.view(np.uint64).sum(axis=0).astype("<u8")
        unordered = hashlib.sha256(totals.tobytes()).hexdigest()
        return cls(str(digest(X))[:_FINGERPRINT_DIGITS], unordered[:_FINGERPRINT_DIGITS])


def as_numbers(X: Any) -> Matrix:
    """A matrix as it is, or a scorecard's table with each text as its place among its column's."""
    if not is_pandas(X):
        return X
    matrix = np.empty(X.shape)
    for place, cells in enumerate(read_table(X).columns):
        if isinstance(cells, Text):
            matrix[:, place] = np.where(cells.codes == EMPTY, np.nan, cells.codes)
        else:
            matrix[:, place] = cells
    matrix[np.isnan(matrix)] = np.nan  # of which there are many, each with bits of its own
    return matrix


def digest(array: Matrix) -> str | None:
    """A hash of the nonzero entries and their places, the same for dense and sparse storage.

    An operator or a distributed array has none; only the certificate ties a result to it.
    """
    if not (isinstance(array, np.ndarray) or is_sparse(array)):
        return None
    matrix = array[:, None] if len(array.shape) == 1 else array
    rows, columns = matrix.shape
    per_row = matrix.size // rows if is_sparse(matrix) else columns
    height = max(1, _BLOCK_ENTRIES // max(per_row, 1))
    places, values = hashlib.sha256(), hashlib.sha256()
    for first in range(0, rows, height):
        positions, entries = _nonzeros(matrix[first : first + height])
        places.update((positions + first * columns).astype("<i8", copy=False).data)
        values.update(entries.astype("<f8", copy=False).data)
    return hashlib.sha256(places.digest() + values.digest()).hexdigest()


def _nonzeros(block: InMemory) -> tuple[Array, Array]:
    if isinstance(block, np.ndarray):
        flat = block.ravel()
        positions = np.flatnonzero(flat != 0)
        return positions, flat[positions]
    entries = sp.coo_array(block)
    positions = entries.row.astype(np.int64) * block.shape[1] + entries.col
    return positions[entries.data != 0], entries.data[entries.data != 0]
