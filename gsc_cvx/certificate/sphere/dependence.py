"""Whether a column of X is exactly a combination of others, in whole-number arithmetic."""

import math
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..rounding import Array
from .deadline import Deadline
from .design import Design

# Past these limits the answer is "not shown".
_MOST_COLUMNS = 2000
_MOST_BITS = 4e8  # written in all
_BLOCK_ROWS = 4096


def is_combination(design: Design, columns: Array, intercept: bool, deadline: Deadline) -> bool:
    """Whether the last of `columns` is spanned by the others, which must be independent.

    With an `intercept`, a column of ones is among the others. Rows of weight 0 do not count.
    """
    parts = design.map_rows(partial(_distinct_rows, columns))
    distinct = dict.fromkeys(row for part in parts for row in part)
    rows = np.frombuffer(b"".join(distinct)).reshape(len(distinct), -1)
    if intercept:
        rows = np.hstack([np.ones((len(rows), 1)), rows])
    # Independent columns on no more distinct rows than their number span every column there.
    # That settles a one-hot group.
    if len(rows) < rows.shape[1]:
        return True
    return rows.shape[1] <= _MOST_COLUMNS and _last_column_is_dependent(rows, deadline)


def _distinct_rows(columns: Array, X: Any, *vectors: Array) -> dict[bytes, None]:
    """As bytes, which compare many times faster than rows of numbers."""
    X, counted = X[:, columns], np.flatnonzero(vectors[-1])
    seen: dict[bytes, None] = {}
    for first in range(0, len(counted), _BLOCK_ROWS):
        block = X[counted[first : first + _BLOCK_ROWS]]
        block = (block.toarray() if sp.issparse(block) else block) + 0.0  # without −0
        rows = np.ascontiguousarray(block, dtype=float).view(f"V{8 * len(columns)}")
        seen |= dict.fromkeys(rows.ravel().tolist())
    return seen


def _last_column_is_dependent(matrix: Array, deadline: Deadline) -> bool:
    """Keep a basis of the vectors that every row so far maps to 0, by fraction-free elimination."""
    least, size = np.frexp(matrix)[1].min(axis=0), matrix.shape[1]
    basis, alive, bits = np.eye(size, dtype=int).astype(object), np.arange(size), 0
    while len(matrix):
        # Once one vector is left there is nothing to eliminate, and rows can go in blocks.
        rows, matrix = np.split(matrix, [1 if len(alive) > 1 else _BLOCK_ROWS])
        used = np.flatnonzero(rows.any(axis=0))
        products = basis[alive[:, None], used] @ _whole_numbers(rows[:, used], least[used]).T
        if len(hit := np.flatnonzero((products != 0).any(axis=1))):
            pivot, leading = basis[alive[hit[0]]], products[hit[0], 0]
            for place, product in zip(alive[hit[1:]], products[hit[1:], 0], strict=True):
                vector = leading * basis[place] - product * pivot
                basis[place] = vector // math.gcd(*vector)
                bits += size * np.abs(basis[place]).max().bit_length()
            alive = np.delete(alive, hit[0])
        if not (basis[alive, -1].any() and bits <= _MOST_BITS and deadline.allows()):
            return False
    return True


def _whole_numbers(rows: Array, least_exponents: Array) -> Array:
    """Each column in a unit that makes all its entries whole."""
    fractions, exponents = np.frexp(rows)
    mantissas = np.ldexp(fractions, 53).astype(np.int64).astype(object)
    return mantissas << (exponents - least_exponents).astype(object)
