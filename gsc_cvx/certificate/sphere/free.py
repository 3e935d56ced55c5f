"""The columns whose coefficients are free: the intercept's and the immutable features'."""

import math
from functools import cached_property

import numpy as np
from scipy.linalg import lapack, norm

from ..rounding import Array
from .deadline import Deadline
from .dependence import is_combination
from .design import ROUNDING, Design, Residual
from .quadratic import least_value


class FreeColumns:
    """An independent choice of the free columns, F, and least squares on it.

    The others, such as the last of a one-hot group beside an intercept, are `dropped`. No bound
    rests on the accuracy of this choice or of the least squares, since each bound proves F
    independent by a factorisation of its own.
    """

    def __init__(
        self, design: Design, immutable: Array, intercept: bool, deadline: Deadline | None = None
    ) -> None:
        self.design, self.has_intercept, self.deadline = design, intercept, deadline or Deadline()
        wanted = np.append(immutable, design.width - 1) if intercept else immutable
        if len(wanted) and (design.is_tall or (design.has_gram and len(wanted) > 32)):
            rows, self.error = design.moments.gram[wanted], design.moments.error
        else:
            rows = np.array([design.normal(np.eye(1, design.width, j)[0])[1] for j in wanted])
            rows, self.error = rows.reshape(-1, design.width), design.error
        kept = self._independent(rows[:, wanted])
        self.columns, self.dropped = wanted[kept], wanted[~kept]
        self._unsettled, self._is_refuted = self.dropped.tolist(), False
        self.cross = rows[kept]  # FᵀA
        self.gram = self.cross[:, self.columns]
        self.norms = np.sqrt(np.diag(self.gram))
        self._whitener = np.linalg.inv(np.linalg.cholesky(self.gram) / self.norms[:, None])
        self._whitener /= self.norms

    def _independent(self, gram: Array) -> Array:
        """The columns that Cholesky's method with pivoting finds well clear of rounding."""
        kept = np.zeros(len(gram), dtype=bool)
        if not gram.any():
            return kept
        norms = np.sqrt(np.diag(gram))
        norms[norms == 0] = 1
        if self.has_intercept:  # so that it is the first pivot
            norms[-1] /= 2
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

    def part_of(self, at: Residual) -> float:
        """An upper bound on the norm of a residual's projection onto F."""
        if not len(self.columns):
            return 0.0
        slopes = np.abs(at.gradient[self.columns]) / self._sizes + at.error * at.norm
        return float(norm(slopes) / self._least_singular) if self._least_singular else math.inf

    @cached_property
    def _sizes(self) -> Array:
        return np.maximum(self.design.norms[self.columns], self.norms)

    @cached_property
    def _least_singular(self) -> float:
        """A lower bound on the singular values of F over `_sizes`: a guess that is then proven."""
        count, gram = len(self.columns), self.gram / np.outer(self._sizes, self._sizes)
        if count == 1:
            return math.sqrt(gram.item() - self.error - 8 * ROUNDING)
        guess = np.linalg.eigvalsh(gram)[0] * 0.8
        gram[np.diag_indices(count)] -= guess
        zeros = np.zeros((count, 1)), np.zeros((1, 1))
        is_proven = least_value(gram, *zeros, np.ones(count + 1), self.error, 0.01) is not None
        return math.sqrt(guess) if is_proven and guess > 0 else 0.0

    @property
    def is_sound(self) -> bool:
        """Whether F spans every free column, and underflow has cost none of them its digits."""
        return (self.norms >= 1e-140 * self.design.underflow_gain).all() and self.doubtful is None

    @property
    def doubtful(self) -> int | None:
        """A dropped column that is not shown to be exactly a combination of F's.

        One that misses by as little as a rounding error could lower the objective, given a large
        enough coefficient, so no bound on F alone would hold.
        """
        while self._unsettled and not self._is_refuted and self.deadline.allows():
            if self._is_spanned(self._unsettled[0]):
                del self._unsettled[0]
            else:
                self._is_refuted = self.deadline.allows()
        return self._unsettled[0] if self._unsettled else None

    def _is_spanned(self, column: int) -> bool:
        """Least squares suggests which of F's columns make up this one, and exact sums decide."""
        parts = np.abs(self.solve(self.cross[:, column])) * self.norms
        is_used = parts > 1e-8 * parts.max(initial=0)
        # It cannot see a category whose rows all have tiny weights, so those are tried next.
        is_faint = self.norms < 1e-6 * parts.max(initial=0)
        for chosen in [is_used, is_used | is_faint] if (is_faint & ~is_used).any() else [is_used]:
            columns = np.append(
                self.columns[chosen & (self.columns < self.design.features)], column
            )
            if is_combination(self.design, columns, self.has_intercept, self.deadline):
                return True
        return False
