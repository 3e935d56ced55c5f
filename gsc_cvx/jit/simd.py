"""Vector arithmetic for the kernels, eight numbers at a time.

The kernels' loops run over a few dozen numbers, where the compiler's own vectorised loops spend
longer on overlap tests and remainders than on arithmetic. Rows are padded to a multiple of STRIDE.
A vector takes +, −, * and /, with another vector or with a number on its right.

The primitives are defined here in NumPy, so that every kernel also runs as plain Python.
`lowering.py` gives the compiler their machine instructions.
"""

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.jit.decorators import helper

STRIDE = 8


def load(matrix: Array, row: int, column: int) -> Array:
    """The vector at a place in a C-ordered matrix of doubles."""
    return matrix[row, column : column + STRIDE].copy()


def store(matrix: Array, row: int, column: int, vector: Array) -> None:
    """The inverse of `load`."""
    matrix[row, column : column + STRIDE] = vector


def load_bytes(array: Array, first: int) -> Array:
    """A vector from signed bytes."""
    return array[first : first + STRIDE].astype(float)


def spread(number: float) -> Array:
    """A vector of equal entries."""
    return np.full(STRIDE, float(number))


def larger(left: Array, right: Array | float) -> Array:
    """The left entry where it is greater, else the right."""
    return np.where(left > right, left, right)


def above(left: Array, right: Array | float) -> Array:
    """1 where the left entry is greater, else 0."""
    return (left > right).astype(float)


def total(vector: Array) -> float:
    """The sum of the entries."""
    return vector.sum()


def largest(vector: Array) -> float:
    """The largest entry, of a vector without NaN."""
    return vector.max()


def first_at_least(vector: Array, number: float) -> int:
    """The position of the first entry that is at least `number`, or STRIDE."""
    return [*(vector >= number), True].index(True)


@helper
def dot(left: Array, i: int, right: Array, j: int) -> float:
    """left[i]·right[j]"""
    sums = spread(0.0)
    for column in range(0, left.shape[1], STRIDE):
        sums = sums + load(left, i, column) * load(right, j, column)
    return total(sums)


@helper
def add(target: Array, i: int, factor: float, source: Array, j: int) -> None:
    """target[i] += factor·source[j]"""
    for column in range(0, target.shape[1], STRIDE):
        store(target, i, column, load(target, i, column) + load(source, j, column) * factor)


@helper
def assign(target: Array, i: int, factor: float, source: Array, j: int) -> None:
    """target[i] = factor·source[j]"""
    for column in range(0, target.shape[1], STRIDE):
        store(target, i, column, load(source, j, column) * factor)


@helper
def multiply(target: Array, i: int, source: Array, j: int, factors: Array) -> None:
    """target[i] = source[j]·factors[0], entry by entry"""
    for column in range(0, target.shape[1], STRIDE):
        store(target, i, column, load(source, j, column) * load(factors, 0, column))


@helper
def find(matrix: Array, row: int, number: float) -> int:
    """The first column of a row that holds at least `number`, or 0."""
    for column in range(0, matrix.shape[1], STRIDE):
        position = first_at_least(load(matrix, row, column), number)
        if position < STRIDE:
            return column + position
    return 0
