"""The columns whose coefficients are free: the intercept's and the immutable features'."""

import math
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from gsc_cvx.problem.data.design import ROUNDING, Design
from gsc_cvx.problem.validation import Array

# Limits on the exact arithmetic that proves a column redundant.
_LARGEST_GROUP = 400
_LARGEST_BITS = 4000


class FreeColumns:
    """An independent choice of the free columns, F, and least squares on it.

    The others, such as the last of a one-hot group beside an intercept, get the coefficient 0.
    """

    def __init__(self, design: Design, immutable: Array, intercept: bool) -> None:
        self._design, self._intercept = design, intercept
        wanted = np.append(immutable, [design.width - 1] * intercept).astype(int)
        rows, self.error = design.gram_rows(wanted) if len(wanted) else (np.empty((0, 0)), 0.0)
        kept = self._independent(rows[:, wanted])
        self.columns, self.dropped = wanted[kept], wanted[~kept]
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
        norms[-1] /= 1 + self._intercept  # so that the intercept is the first pivot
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

    @cached_property
    def doubtful(self) -> int | None:
        """A dropped column that is not shown to be exactly a combination of F's.

        One that misses by as little as a rounding error could lower the objective, given a large
        enough coefficient, so no bound on F alone would hold.
        """
        return next((int(j) for j in self.dropped if not self._is_redundant(j)), None)

    def _is_redundant(self, column: int) -> bool:
        parts = np.abs(self.solve(self.cross[:, column])) * self.norms
        involved = (parts > 1e-8 * parts.max(initial=0)) & (self.columns < self._design.features)
        group = np.append(self.columns[involved], column)
        if len(group) > _LARGEST_GROUP:
            return False
        rows = self._design.distinct_rows(group)
        ones = np.ones((len(rows), int(self._intercept)))
        return _last_column_is_dependent(np.hstack([ones, rows]))


def _last_column_is_dependent(matrix: Array) -> bool:
    """Keep a basis of the vectors that every row so far annuls, in whole numbers."""
    fractions, exponents = np.frexp(matrix)
    mantissas = np.ldexp(fractions, 53).astype(np.int64).astype(object)
    whole = mantissas << (exponents - exponents.min(axis=0)).astype(object)
    basis = np.eye(matrix.shape[1], dtype=int).astype(object)
    for row in whole:
        products = basis @ row
        for pivot in np.flatnonzero(products)[:1]:
            basis = products[pivot] * basis - np.outer(products, basis[pivot])
            basis = np.delete(basis, pivot, axis=0)
            for vector in basis:
                vector //= math.gcd(*vector)
            if not basis[:, -1].any() or np.abs(basis).max().bit_length() > _LARGEST_BITS:
                return False
    return True
