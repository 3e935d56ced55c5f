"""The rule that bounds rounding errors, and sums whose error does not grow with their length.

Take an expression of sums and products in which no input passes through more than n roundings.
n is its *depth*. Its *magnitude* is the same expression with every input replaced by its absolute
value, and every subtraction by an addition. Then, in whatever order it is evaluated,

    |computed − exact| ≤ n · EPS · magnitude + TINY.

EPS is twice the error of one rounding. The spare half covers terms of second order, and the
rounding in the bound itself. TINY covers underflow.
"""

import math
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

EPS = 2.0**-52
TINY = 1e-150  # its square is still a normal number

# `product` adds blocks of 32 terms in any order, and then adds the blocks' sums in pairs.
_BLOCK = 32
SUM_DEPTH = _BLOCK + 32  # of `product` and `total`, for up to 2³⁶ terms


def total(terms: Array) -> Array:
    """The sum along the first axis, added in pairs."""
    count = (len(terms) + 1) // 2
    sums = terms[:count].copy(order="K")
    sums[: len(terms) - count] += terms[count:]
    while count > 1:
        half = (count + 1) // 2
        sums[: count - half] += sums[half:count]
        count = half
    return sums[:1].sum(axis=0)


def product(weights: Array, matrix: Any) -> Array:
    """`weights @ matrix` at a depth of `SUM_DEPTH`. Both have two axes; `matrix` may be sparse."""
    if sp.issparse(matrix):
        return _sparse_product(sp.csr_array(matrix.T), weights.T).T
    blocks, whole = len(matrix) // _BLOCK, len(matrix) - len(matrix) % _BLOCK
    left = weights[:, :whole].reshape(len(weights), blocks, _BLOCK).swapaxes(0, 1)
    right = matrix[:whole].reshape(blocks, _BLOCK, matrix.shape[1])
    return total(left @ right) + weights[:, whole:] @ matrix[whole:]


def sums_and_magnitudes(weights: Array, matrix: Any) -> Array:
    """For each row of weights, none negative, its `product` and that product's magnitude."""
    # A magnitude only sizes an allowance, so it needs no careful sum.
    return np.array([product(weights, matrix), weights @ absolute(matrix)]).swapaxes(0, 1)


def absolute(matrix: Any) -> Any:
    """|matrix|, which shares the indices of a sparse array that is stored by rows."""
    if not isinstance(matrix, sp.csr_array):
        return abs(matrix)
    return sp.csr_array((np.abs(matrix.data), matrix.indices, matrix.indptr), matrix.shape)


def _sparse_product(matrix: sp.csr_array, vectors: Array) -> Array:
    """`matrix @ vectors`. Long rows are cut into pieces, whose sums are then added in pairs."""
    block = _BLOCK
    while np.diff(matrix.indptr).max(initial=0) > block:
        is_cut = np.zeros(matrix.nnz + 1, dtype=bool)
        is_cut[::block] = is_cut[matrix.indptr] = True
        cuts = np.flatnonzero(is_cut).astype(matrix.indices.dtype)
        count, owners = len(cuts) - 1, np.searchsorted(cuts, matrix.indptr)
        vectors = sp.csr_array((matrix.data, matrix.indices, cuts), (count, len(vectors))) @ vectors
        matrix, block = sp.csr_array((np.ones(count), np.arange(count), owners)), 2
    return matrix @ vectors


def exact_dot(left: Array, right: Array) -> float:
    """left·right, rounded once, for sums whose terms cancel."""
    return math.fsum(np.concatenate([a * b for a in _halves(left) for b in _halves(right)]))


def _halves(values: Array) -> tuple[Array, Array]:
    """Veltkamp's split into two numbers of 26 bits, whose products are exact."""
    spread = values * (2.0**27 + 1)
    high = spread - (spread - values)
    return high, values - high
