"""The rows' coefficients (aᵢ, yᵢ, cᵢ) of a point (w, b, φ), and the products with them.

The features in aᵢ are taken from a centre, so that an offset in the data costs no digits. The b
of a point is therefore the score of that centre. Sums have a last column for the level hᵢ.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
import scipy.sparse as sp

from ..rounding import Array, product, sums_and_magnitudes, total
from .shifts import Shifts, SparseShifts

CLASSES = np.array([[-1.0], [1.0], [0.0]])  # a row's class is the sign of its yᵢ
_BLOCK_ENTRIES = 2**17  # of X at a time, which fit in a processor's cache
_LEAST_BLOCK_ROWS = 256
_HARMLESS_OFFSET = 8.0  # in half-ranges: a smaller one costs too few digits to be worth removing


class Matrix(Protocol):
    """Some rows' coefficients, however they are held."""

    @property
    def signs(self) -> Array:
        """Each row's class."""

    def sums(self, alphas: Array) -> Array:
        """Σαᵢ·rowᵢ and its magnitude, with the axes (dual, class, sum or magnitude, column).

        The last class may be left out if it is empty.
        """

    def take(self, rows: Array) -> "Matrix":
        """Some of the rows."""


class UserMatrix(Matrix, Protocol):
    """The users' rows, which also score points."""

    def margins(self, points: Array) -> Array:
        """Each row's margin at each point, with a row for each point."""

    def margins_and_magnitudes(self, point: Array) -> tuple[Array, Array]:
        """Each row's margin at one point, and that margin's magnitude."""


@dataclass(frozen=True)
class ListedRows:
    """Rows that are written out, in an array or a sparse array."""

    entries: Any  # the coefficients, and beside them their magnitudes
    signs: Array

    def sums(self, alphas: Array) -> Array:
        """Σαᵢ·rowᵢ and its magnitude, with the axes (dual, class, sum or magnitude, column)."""
        classes = self.signs == (CLASSES[:2] if self.signs.all() else CLASSES)
        width = self.entries.shape[1] // 2
        sums = np.empty((len(alphas), len(classes), 2, width))
        for index, own in enumerate(classes):
            weights, entries = alphas.compress(own, axis=1), self.entries[own]
            sums[:, index, 0] = product(weights, entries[:, :width])
            sums[:, index, 1] = weights @ entries[:, width:]  # a magnitude needs no careful sum
        return sums

    def take(self, rows: Array) -> "ListedRows":
        """Some of the rows."""
        return ListedRows(self.entries[rows], self.signs[rows])


class LinearUsers:
    """The rows (yᵢxᵢ, yᵢ, cᵢ). The users come once for each budget, and X is held only once."""

    def __init__(self, X: Any, centre: Array, y: Array, shifts: Shifts, level: float) -> None:
        if sp.issparse(X):  # `product` reads columns
            X, centre = sp.csc_array(centred(X, centre)), np.zeros_like(centre)
        self._X, self._centre, self._y, self.shifts = X, centre, y, shifts
        self._level, self.signs = level, np.tile(y, shifts.rows.shape[0] // len(y))

    def sums(self, alphas: Array) -> Array:
        """Σαᵢ·rowᵢ and its magnitude, with the axes (dual, class, sum or magnitude, column)."""
        count, users, features = len(alphas), len(self._y), self._X.shape[1]
        by_class = (alphas[:, None] * (self.signs == CLASSES[:2])).reshape(2 * count, -1)
        by_budget = by_class.reshape(2 * count, -1, users).swapaxes(0, 1)
        by_user = total(by_budget) if len(by_budget) > 1 else by_class
        blocks = map_blocks(self._X, partial(_block_sums, self._centre), by_user)
        mass = total(by_user.T)[:, None, None]
        shifts = self.shifts.sums(by_class)
        levels = mass * [[self._level], [abs(self._level)]]
        sums = np.concatenate([total(np.array(blocks)), mass * [[1], [1]], shifts, levels], axis=2)
        sums[::2, 0, : features + 1] *= -1  # the class whose yᵢ is −1
        return sums.reshape(count, 2, 2, -1)

    def take(self, rows: Array) -> Matrix:
        """Some of the rows, written out unless that would fill them in."""
        if isinstance(self.shifts, SparseShifts):
            X, shifts = self._X[rows % len(self._y)], self.shifts.take(rows)
            return LinearUsers(X, self._centre, self.signs[rows], shifts, self._level)
        y, x = self.signs[rows, None], centred(self._X[rows % len(self._y)], self._centre)
        stack: Any = partial(sp.hstack, format="csr") if sp.issparse(x) else np.hstack
        entries = stack([x * y, y, self.shifts.rows[rows], np.full_like(y, self._level)])
        return ListedRows(stack([entries, abs(entries)]), self.signs[rows])

    def margins(self, points: Array) -> Array:
        """Each row's margin at each point, with a row for each point."""
        coefs, intercepts, phis = np.split(points, self._X.shape[1] + np.arange(2), axis=1)
        scores = np.concatenate(map_blocks(self._X, partial(_block_scores, self._centre, coefs)))
        signed = (np.ascontiguousarray(scores.T) + intercepts) * self._y
        return np.tile(signed, len(self.signs) // len(self._y)) + self.shifts.times(phis)

    def margins_and_magnitudes(self, point: Array) -> tuple[Array, Array]:
        """Each row's margin at one point, and that margin's magnitude."""
        coef, intercept, phi = np.split(point, self._X.shape[1] + np.arange(2))
        blocks = map_blocks(self._X, partial(_block_scores_and_magnitudes, self._centre, coef))
        scores, magnitudes = np.hstack(blocks)
        gains = self.shifts.times(phi[None]).reshape(-1, len(self._y))  # by budget
        margins = (scores + intercept) * self._y + gains
        magnitudes = magnitudes + abs(intercept) + self.shifts.magnitudes(phi).reshape(gains.shape)
        return margins.ravel(), magnitudes.ravel()


def map_blocks(X: Any, function: Callable[[Any, Array], Array], weights: Any = None) -> list[Array]:
    """`function(rows, their part of weights' last axis)` for blocks of X's rows, in order."""
    weights = np.empty((0, X.shape[0])) if weights is None else weights
    if sp.issparse(X):
        return [function(X, weights)]
    if not isinstance(X, np.ndarray):
        chunks = X.map_chunks(lambda rows, part: map_blocks(rows, function, part), weights)
        return [block for chunk in chunks for block in chunk]
    height = _LEAST_BLOCK_ROWS * max(1, _BLOCK_ENTRIES // (_LEAST_BLOCK_ROWS * X.shape[1]))
    blocks = (slice(first, first + height) for first in range(0, len(X), height))
    return [function(X[rows], weights[:, rows]) for rows in blocks]


def extremes(X: Any, counted: Array | None) -> Array:
    """The least and the greatest entry of each column.

    Given a mask, the first few of its rows may stand for all: any centre gives a true bound.
    """
    if not (sp.issparse(X) or isinstance(X, np.ndarray)):
        return X.column_range(counted)
    X = X if counted is None else X[np.flatnonzero(counted)[:_LEAST_BLOCK_ROWS]]
    blocks = np.array(map_blocks(X, _block_extremes))
    return np.array([blocks[:, 0].min(axis=0), blocks[:, 1].max(axis=0)])


def centre_of(low: Array, high: Array) -> Array:
    """The middle of each column's range where that is far from zero, and zero elsewhere."""
    middle = (low + high) / 2
    return np.where(np.abs(middle) > _HARMLESS_OFFSET * (high - low) / 2, middle, 0.0)


def centred(rows: Any, centre: Array) -> Any:
    """Each row less the centre. Sparse rows stay sparse, as few of their columns have a centre."""
    if not centre.any():
        return rows
    if not sp.issparse(rows):
        return rows - centre
    return rows - sp.csr_array(np.ones((rows.shape[0], 1))) @ sp.csr_array(centre[None])


def dense(matrix: Any) -> Array:
    """A sparse array written out, or an array as it is."""
    return matrix.toarray() if sp.issparse(matrix) else matrix


def _block_sums(centre: Array, rows: Any, weights: Array) -> Array:
    counted = np.flatnonzero(weights.any(axis=0))
    if isinstance(rows, np.ndarray) and len(counted) < len(rows) // 2:  # as under a hinge
        rows, weights = rows.take(counted, axis=0), weights.take(counted, axis=1)
    return sums_and_magnitudes(weights, centred(rows, centre))


def _block_scores(centre: Array, coefs: Array, rows: Any, _: Array) -> Array:
    return centred(rows, centre) @ coefs.T


def _block_scores_and_magnitudes(centre: Array, coef: Array, rows: Any, _: Array) -> Array:
    rows = centred(rows, centre)
    return np.array([rows @ coef, abs(rows) @ np.abs(coef)])


def _block_extremes(rows: Any, _: Array) -> Array:
    # NumPy reduces long rows several times faster than short ones.
    columns = rows.T.tocsr() if sp.issparse(rows) else np.ascontiguousarray(rows.T)
    return np.array([dense(columns.min(axis=1)).ravel(), dense(columns.max(axis=1)).ravel()])
