"""Symmetric matrices whose shifted systems take linear time to solve."""

import numpy as np
from scipy.linalg import eigh_tridiagonal, lapack, norm

from gsc_cvx.certificate.sphere.design import ROUNDING
from gsc_cvx.data.validation import Array

_STEPS = 100


class Tridiagonal:
    """What Lanczos's method makes of H."""

    def __init__(self, diagonal: Array, beside: Array) -> None:
        self._diagonal, self._beside = diagonal, beside
        self.scale = float(np.abs(diagonal).max()) or 1e-250  # about ‖H‖, and not zero

    def lowest(self) -> tuple[float, Array]:
        """The lowest eigenvalue and its unit eigenvector."""
        return self._eigenpair(0)

    def highest(self) -> float:
        """The highest eigenvalue."""
        return self._eigenpair(len(self._diagonal) - 1)[0]

    def _eigenpair(self, index: int) -> tuple[float, Array]:
        scaled = self._diagonal / self.scale, self._beside / self.scale
        values, vectors = eigh_tridiagonal(*scaled, select="i", select_range=(index, index))
        return float(values[0] * self.scale), vectors[:, 0]

    def times(self, vector: Array) -> Array:
        """H·vector."""
        product = self._diagonal * vector
        product[1:] += self._beside * vector[:-1]
        product[:-1] += self._beside * vector[1:]
        return product

    def solve(self, shift: float, right: Array) -> Array:
        """(H + shift·I)⁻¹·right."""
        if len(right) == 1:
            return right / (self._diagonal + shift)
        beside = self._beside
        return lapack.dgtsv(beside, self._diagonal + shift, beside, right)[3]


class Arrowhead:
    """[[diag(diagonal), border], [borderᵀ, tip]]: H in the eigenvectors of XᵀX."""

    def __init__(self, diagonal: Array, border: Array, tip: float) -> None:
        self._diagonal, self._border, self._tip = diagonal, border, tip
        self.scale = float(max(np.abs(diagonal).max(), abs(tip), np.abs(border).max(), 1e-250))

    def lowest(self) -> tuple[float, Array]:
        """Newton's method on the Schur complement, in the distance t below the least diagonal."""
        least = self._diagonal.min()
        gaps, tip = (self._diagonal - least) / self.scale, (self._tip - least) / self.scale
        border = self._border / self.scale
        # No 2 × 2 part of the matrix has a lower eigenvalue than the whole.
        distance = max((np.hypot((gaps - tip) / 2, border) - (gaps + tip) / 2).max(), ROUNDING)
        for _ in range(_STEPS):
            head = -border / (gaps + distance)
            step = -(tip + distance + border @ head) / (1 + head @ head)
            if step <= ROUNDING * distance:
                break
            distance += step
        vector = np.append(head, 1)
        if distance == ROUNDING:
            vector = np.eye(1, len(vector), int(np.argmin(gaps)))[0]
        return float(least - distance * self.scale), vector / norm(vector)

    def times(self, vector: Array) -> Array:
        head, last = vector[:-1], vector[-1]
        top = self._diagonal * head + self._border * last
        return np.append(top, self._border @ head + self._tip * last)

    def solve(self, shift: float, right: Array) -> Array:
        pivots = self._diagonal + shift
        ratios = self._border / pivots
        last = (right[-1] - ratios @ right[:-1]) / (self._tip + shift - ratios @ self._border)
        return np.concatenate([right[:-1] / pivots - ratios * last, [last]])
