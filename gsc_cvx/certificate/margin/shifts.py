"""The users' cᵢ, which say what their own moves add to their margins."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..errors import require
from ..rounding import Array, product, sums_and_magnitudes

_MOST_ENTRIES = 2**28
_FEW_ENTRIES = 2**22  # are written out even for sparse data
_STEP_SLACK = 1e-9  # 0.3/0.1 is three whole steps, though it rounds to less
_ANY_DISTANCE = 1e200  # what an infinite rate allows to a positive budget


@dataclass(frozen=True)
class Shifts:
    """A row cᵢ for each user and budget."""

    rows: Any

    def sums(self, weights: Array) -> Array:
        """Σ weightᵢ·cᵢ and its magnitude, for each row of weights."""
        return sums_and_magnitudes(weights, self.rows)

    def times(self, phis: Array) -> Array:
        """cᵢ·φ, with a row for each φ."""
        return np.einsum("kj,ij->ki", phis, self.rows)

    def magnitudes(self, phi: Array) -> Array:
        """The magnitude of each cᵢ·φ, for a φ with no negative entry."""
        return np.einsum("j,ij->i", phi, np.abs(self.rows))

    def sizes(self) -> Array:
        """Rows that include, for each column, its largest |entry| and its least above 0."""
        return np.abs(self.rows)


@dataclass(frozen=True)
class SparseShifts(Shifts):
    """A box cost's cᵢ on sparse data: the room that a cell of 0 has, plus the sparse `rows`.

    Users with one wish and one budget form a group, and columns with the same limits form a kind.
    Sums go through two products, so their magnitudes count twice.
    """

    groups: sp.csr_array  # for each user, yᵢzᵢ at their group
    table: Array  # the room of a cell of 0, by group and kind
    kinds: Array  # of each entry of φ

    def sums(self, weights: Array) -> Array:
        """Σ weightᵢ·cᵢ and its magnitude, for each row of weights."""
        by_group = sums_and_magnitudes(weights, self.groups).reshape(2 * len(weights), -1)
        of_zeros = product(by_group, self.table)[:, self.kinds].reshape(len(weights), 2, -1)
        return (of_zeros + sums_and_magnitudes(weights, self.rows)) * [[1], [2]]

    def times(self, phis: Array) -> Array:
        """cᵢ·φ, with a row for each φ."""
        by_kind = np.array([np.bincount(self.kinds, phi) for phi in phis])
        return (self.groups @ (self.table @ by_kind.T) + self.rows @ phis.T).T

    def magnitudes(self, phi: Array) -> Array:
        """The magnitude of each cᵢ·φ, for a φ with no negative entry."""
        return 2 * replace(self, rows=abs(self.rows), groups=abs(self.groups)).times(phi[None])[0]

    def sizes(self) -> Array:
        """For each column, a bound on its largest |entry|, and the least room above 0 of a zero."""
        gains = self.rows.multiply(self.groups.sum(axis=1)[:, None]).max(axis=0).toarray().ravel()
        largest = self.table.max(axis=0)[self.kinds] + np.maximum(gains, 0)
        least = np.where(self.table > 0, self.table, np.inf).min(axis=0)[self.kinds]
        return np.array([largest, np.minimum(least, largest)])

    def take(self, rows: Array) -> "SparseShifts":
        """Some of the rows."""
        return replace(self, rows=self.rows[rows], groups=self.groups[rows])


def box_shifts(x: Any, y: Array, z: Array, budgets: Array, limits: Array) -> Shifts:
    """cᵢ under a box cost, for the movable columns x and a row of budgets for each repeat.

    `limits` has the rows up, down, lower, upper and step, with an entry for each column.
    """
    signs, entries = np.tile(y * z, len(budgets)), 2 * budgets.size * x.shape[1]
    if sp.issparse(x) and entries > _FEW_ENTRIES:
        x = sp.vstack([x] * len(budgets), "csr")
        x.sum_duplicates()
        return _sparse_box_shifts(
            x.tocoo(), signs, np.tile(z, len(budgets)), budgets.ravel(), limits
        )
    _require_few(entries)
    rooms = _rooms(x.toarray() if sp.issparse(x) else x, z[:, None], budgets[:, :, None], limits)
    return Shifts(signs[:, None] * np.concatenate(rooms, axis=2).reshape(len(signs), -1))


def _sparse_box_shifts(x: Any, signs: Array, z: Array, budget: Array, limits: Array) -> Shifts:
    (wishes, amounts), group = np.unique([z, budget], axis=1, return_inverse=True)
    # Where no cell is 0, a zero's room could be far larger than any user's. It counts as none.
    of_zero = np.where(np.bincount(x.col, minlength=x.shape[1]) < x.shape[0], limits, 0.0)
    distinct, kind = np.unique(of_zero, axis=1, return_inverse=True)
    _require_few(2 * len(wishes) * distinct.shape[1])
    table = np.hstack(_rooms(np.zeros(1), wishes[:, None], amounts[:, None], distinct))
    rooms = _rooms(x.data, z[x.row], budget[x.row], limits[:, x.col])
    in_table = _rooms(np.zeros(1), z[x.row], budget[x.row], of_zero[:, x.col])
    changes = np.subtract(rooms, in_table) * signs[x.row]
    rows = sp.hstack([sp.coo_array((side, (x.row, x.col)), x.shape) for side in changes], "csr")
    groups = sp.csr_array((signs, group.ravel(), np.arange(len(signs) + 1)))
    return SparseShifts(rows, groups, table, np.append(kind, kind + distinct.shape[1]))


def _rooms(x: Array, z: Array, budget: Array, limits: Array) -> tuple[Array, Array]:
    """The room that counts under a positive weight, and under a negative one.

    A user who wants +1 raises the features of positive weight, and lowers the others.
    """
    up, down, lower, upper, step = limits
    rise, fall = room(budget, up, upper - x, step), room(budget, down, x - lower, step)
    return np.where(z > 0, rise, fall), np.where(z > 0, fall, rise)


def room(budget: Array, rate: Any, distance: Array, step: Any) -> Array:
    """How far users can move one way, given the distance to the limit on that side."""
    with np.errstate(invalid="ignore"):  # a budget of 0 at an infinite rate gives NaN, and so 0
        allowed = np.nan_to_num(budget * rate, copy=False, posinf=_ANY_DISTANCE)
    most = np.minimum(allowed, np.maximum(distance, 0))
    if not np.any(step):
        return most
    with np.errstate(over="ignore"):
        steps = np.floor(most / np.where(step, step, 1) + _STEP_SLACK)
    require(np.isfinite(steps).all(), "a step is too small to be counted")
    return np.where(step > 0, step * steps, most)


def _require_few(entries: int) -> None:
    require(entries <= _MOST_ENTRIES, f"the users' rooms exceed the limit of {_MOST_ENTRIES:,}")
