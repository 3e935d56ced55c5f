"""Lanczos's method, in bounded memory."""

import math
from collections.abc import Callable

import numpy as np

from gsc_cvx.certificate.sphere.design import ROUNDING
from gsc_cvx.data.validation import Array
from gsc_cvx.sphere.structured import Tridiagonal


class Lanczos:
    """A growing orthonormal basis of the Krylov space of H from `start`, and H in that basis.

    The first `room` vectors are kept, and orthogonalised in full. Later ones are dropped, and
    made again by `combine`. All are kept at right angles to the unit vector `avoid`.
    """

    def __init__(
        self, times: Callable[[Array], Array], start: Array, room: int, avoid: Array | None = None
    ) -> None:
        self._times, self._avoid = times, avoid
        self._kept = np.empty((max(2, min(room, len(start))), len(start)))
        self._kept[0] = start / np.linalg.norm(start)
        self._pair = (np.zeros(len(start)), self._kept[0])
        self._entries: list[tuple[float, float]] = []
        self.scale = 0.0  # about ‖H‖
        self.is_exhausted = False

    def __len__(self) -> int:
        return len(self._entries)

    @property
    def replays(self) -> int:
        """How many products `combine` will cost."""
        return max(len(self) - len(self._kept), 0)

    def tridiagonal(self, apart: float | None = None) -> tuple[Tridiagonal, float]:
        """H in the basis, after any eigenvalue `apart`; and the entry that leads out of it."""
        entries = self._entries if apart is None else [(apart, 0.0), *self._entries]
        diagonal, beside = np.reshape(entries, (-1, 2)).T
        return Tridiagonal(diagonal, beside[:-1]), beside[-1]

    def extend(self) -> None:
        """Add one vector."""
        count, (previous, current) = len(self), self._pair
        vector = self._product(previous, current, count)
        diagonal = float(vector @ current)
        vector -= diagonal * current
        is_kept = count + 1 < len(self._kept) or len(self._kept) == len(vector)
        if is_kept:
            kept = self._kept[: count + 1]
            vector -= (kept @ vector) @ kept
        self.scale = max(self.scale, abs(diagonal))
        unit = self.scale or 1.0
        beside = unit * math.sqrt((scaled := vector / unit) @ scaled)
        spans_all = is_kept and count + 1 + (self._avoid is not None) >= len(vector)
        self.is_exhausted = beside <= 8 * ROUNDING * self.scale or spans_all
        if not self.is_exhausted:
            vector /= beside
            if is_kept:
                self._kept[count + 1] = vector
        self._pair = (current, vector)
        self._entries.append((diagonal, 0.0 if self.is_exhausted else beside))

    def combine(self, weights: Array) -> Array:
        """The sum of the first basis vectors with these weights."""
        count = min(len(weights), len(self._kept))
        total = weights[:count] @ self._kept[:count]
        previous, current = self._kept[-2:]
        for index in range(count - 1, len(weights) - 1):
            diagonal, beside = self._entries[index]
            vector = self._product(previous, current, index)
            vector -= diagonal * current
            vector /= beside
            previous, current = current, vector
            total += weights[index + 1] * current
        return total

    def _product(self, previous: Array, current: Array, index: int) -> Array:
        vector = self._times(current)
        if index:
            vector -= self._entries[index - 1][1] * previous
        if self._avoid is not None:
            vector -= (vector @ self._avoid) * self._avoid
        return vector
