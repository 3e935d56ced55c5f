"""The columns whose coefficients are free: the intercept's and the immutable features'."""

import math

import numpy as np
from scipy.linalg import lapack

from gsc_cvx.data.design import ROUNDING, Design
from gsc_cvx.problem.reduction.deadline import Deadline
from gsc_cvx.problem.validation import Array

# Limits on the exact arithmetic that proves a column redundant.
_LARGEST_GROUP = 2000
_MOST_BITS = 4e8  # written in all
_BLOCK_ROWS = 4096


class FreeColumns:
    """An independent choice of the free columns, F, and least squares on it.

    The others, such as the last of a one-hot group beside an intercept, get the coefficient 0.
    """

    def __init__(
        self, design: Design, immutable: Array, intercept: bool, deadline: Deadline | None = None
    ) -> None:
        self.design, self.has_intercept, self.deadline = design, intercept, deadline or Deadline()
        wanted = np.append(immutable, [design.width - 1] * intercept).astype(int)
        rows, self.error = design.gram_rows(wanted) if len(wanted) else (np.empty((0, 0)), 0.0)
        kept = self._independent(rows[:, wanted])
        self.columns, self.dropped = wanted[kept], wanted[~kept]
        self._unsettled, self._is_refuted = self.dropped.tolist(), False
        self.cross = rows[kept].reshape(-1, design.width)  # FᵀA
        self.gram = self.cross[:, self.columns]
        self.norms = np.sqrt(np.diag(self.gram))
        self._whitener = np.linalg.inv(np.linalg.cholesky(self.gram) / self.norms[:, None])
        self._whitener /= self.norms

    def _independent(self, gram: Array) -> Array:
        kept = np.zeros(len(gram), dtype=bool)
        if not gram.any():
            return kept
        norms = np.sqrt(np.diag(gram))
        norms[norms == 0] = 1
        norms[-1] /= 1 + self.has_intercept  # so that the intercept is the first pivot
        margin = 100 * len(gram) * (self.error + 4 * len(gram) * ROUNDING)
        _, order, rank, _ = lapack.dpstrf(gram / np.outer(norms, norms), tol=margin)
        kept[order[:rank] - 1] = True
        return kept

    def solve(self, right: Array) -> Array:
        """(FᵀF)⁻¹ right."""
        return self._whitener.T @ (self._whitener @ right)

    def complete(self, v: Array) -> Array:
        """`v`, with the free coefficients that make ‖Av‖ least."""
        v = v.copy()
        v[self.columns] -= self.solve(self.cross @ v)
        return v

    @property
    def is_faint(self) -> bool:
        """Whether underflow has cost a column the digits that projecting it out needs."""
        return bool((self.norms < 1e-140 * self.design.underflow_gain).any())

    @property
    def doubtful(self) -> int | None:
        """A dropped column that is not shown to be exactly a combination of F's.

        One that misses by as little as a rounding error could lower the objective, given a large
        enough coefficient, so no bound on F alone would hold.
        """
        while self._unsettled and not self._is_refuted and self.deadline.allows():
            if self._is_redundant(self._unsettled[0]):
                del self._unsettled[0]
            else:
                self._is_refuted = self.deadline.allows()
        return self._unsettled[0] if self._unsettled else None

    def _is_redundant(self, column: int) -> bool:
        parts = np.abs(self.solve(self.cross[:, column])) * self.norms
        involved = (parts > 1e-8 * parts.max(initial=0)) & (self.columns < self.design.features)
        rows = self.design.distinct_rows(np.append(self.columns[involved], column))
        rows = np.hstack([np.ones((len(rows), int(self.has_intercept))), rows])
        # Independent columns on no more distinct rows than their number span every column there.
        # That settles a one-hot group, and every bound proves that F is independent.
        if len(rows) < rows.shape[1]:
            return True
        return rows.shape[1] <= _LARGEST_GROUP and _last_column_is_dependent(rows, self.deadline)


def _last_column_is_dependent(matrix: Array, deadline: Deadline) -> bool:
    """Fraction-free elimination, on a basis of the vectors that every row so far annuls."""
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
