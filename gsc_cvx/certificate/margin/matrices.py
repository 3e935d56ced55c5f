"""The rows' coefficients (aᵢ, yᵢ, cᵢ) of a point (w, b, φ), and the products with them.

The features in aᵢ are taken from a centre, so the b of a point is the score of that centre. Sums
have a last column for the level hᵢ.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
import scipy.sparse as sp

from ..rounding import Array, product, total
from .features import Features
from .shifts import Shifts, SparseShifts

CLASSES = np.array([[-1.0], [1.0], [0.0]])  # a row's class is the sign of its yᵢ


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

    def margins(self, points: Array) -> Array:
        """Each row's margin at each point, with a row for each point."""


class UserMatrix(Matrix, Protocol):
    """The users' rows, which also evaluate a model."""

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
            weights, entries = _columns(alphas, own), self.entries[own]
            sums[:, index, 0] = product(weights, entries[:, :width])
            sums[:, index, 1] = weights @ entries[:, width:]  # a magnitude needs no careful sum
        return sums

    def take(self, rows: Array) -> "ListedRows":
        """Some of the rows."""
        return ListedRows(self.entries[rows], self.signs[rows])

    def margins(self, points: Array) -> Array:
        """Each row's margin at each point, with a row for each point."""
        return points @ self.entries[:, : points.shape[1]].T


class LinearUsers:
    """The rows (yᵢxᵢ, yᵢ, cᵢ). The users come once for each budget, and X is held only once."""

    def __init__(self, features: Features, y: Array, shifts: Shifts, level: float) -> None:
        self.features, self._y, self.shifts, self._level = features, y, shifts, level
        self._repeats = shifts.rows.shape[0] // len(y)
        self.signs = np.tile(y, self._repeats)

    def sums(self, alphas: Array) -> Array:
        """Σαᵢ·rowᵢ and its magnitude, with the axes (dual, class, sum or magnitude, column)."""
        count, width = len(alphas), len(self.features.centre)
        by_user = by_class = (alphas[:, None] * (self.signs == CLASSES[:2])).reshape(2 * count, -1)
        if self._repeats > 1:
            by_user = total(by_class.reshape(2 * count, self._repeats, -1).swapaxes(0, 1))
        mass = total(by_user.T)[:, None, None]
        of_features, of_shifts = self.features.sums(by_user), self.shifts.sums(by_class)
        levels = mass * [[self._level], [abs(self._level)]]
        sums = np.concatenate([of_features, mass * [[1], [1]], of_shifts, levels], axis=2)
        sums[::2, 0, : width + 1] *= -1  # the class whose yᵢ is −1
        return sums.reshape(count, 2, 2, -1)

    def take(self, rows: Array) -> Matrix:
        """Some of the rows, written out unless that would fill them in."""
        y, x = self.signs[rows], self.features.rows(rows % len(self._y))
        if isinstance(self.shifts, SparseShifts):
            features = Features(x, np.zeros(x.shape[1]))
            return LinearUsers(features, y, self.shifts.take(rows), self._level)
        stack: Any = partial(sp.hstack, format="csr") if sp.issparse(x) else np.hstack
        levels = np.full((len(y), 1), self._level)
        entries = stack([x * y[:, None], y[:, None], self.shifts.rows[rows], levels])
        return ListedRows(stack([entries, abs(entries)]), y)

    def margins(self, points: Array) -> Array:
        """Each row's margin at each point, with a row for each point."""
        width = len(self.features.centre)
        coefs, intercepts, phis = points[:, :width], points[:, [width]], points[:, width + 1 :]
        signed = (np.ascontiguousarray(self.features.scores(coefs).T) + intercepts) * self._y
        return np.tile(signed, self._repeats) + self.shifts.times(phis)

    def margins_and_magnitudes(self, point: Array) -> tuple[Array, Array]:
        """Each row's margin at one point, and that margin's magnitude."""
        width, by_budget = len(self.features.centre), (self._repeats, -1)
        coef, intercept, phi = point[:width], point[width], point[width + 1 :]
        scores, sizes = self.features.scores_and_magnitudes(coef)
        margins = (scores + intercept) * self._y + self.shifts.times(phi[None]).reshape(by_budget)
        magnitudes = sizes + abs(intercept) + self.shifts.magnitudes(phi).reshape(by_budget)
        return margins.ravel(), magnitudes.ravel()


def _columns(matrix: Array, is_kept: Array) -> Array:
    """Some columns, copied in the order in which the matrix is stored, which is quicker."""
    if matrix.flags.f_contiguous:
        return matrix.T.compress(is_kept, axis=0).T
    return matrix.compress(is_kept, axis=1)
