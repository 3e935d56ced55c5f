"""The best point and the best α that an iterative method has met, and the gap between them."""

import math

import numpy as np

from gsc_cvx.margin.heuristics.spectral_starts import has_intercept
from gsc_cvx.margin.program import Hinges
from gsc_cvx.problem.validation import Array

# A hard margin's value is mostly its shift, so it needs more digits.
_SOFT_ACCURACY, _HARD_ACCURACY = 1e-9, 1e-12


class Bracket:
    """Both sides of the relaxation's optimum. Whatever is offered is first made feasible."""

    def __init__(self, hinges: Hinges) -> None:
        self.hinges = hinges
        self.x, self.upper = np.zeros(hinges.size), math.inf
        self.alpha, self.lower = np.zeros(hinges.count), -math.inf
        self._classes = np.zeros(hinges.count, np.intp)
        if has_intercept(hinges):
            self._classes[hinges.signs > 0] = 1

    @property
    def gap(self) -> float:
        """The distance between the two sides."""
        return self.upper - self.lower

    @property
    def goal(self) -> float:
        """The gap at which to stop."""
        return (_SOFT_ACCURACY if self.hinges.level else _HARD_ACCURACY) * abs(self.upper)

    @property
    def is_closed(self) -> bool:
        """Whether the gap is down to the goal."""
        return self.gap <= self.goal < math.inf

    def offer_point(self, x: Array, shortfalls: Array) -> None:
        """Consider x, whose rows have these shortfalls."""
        hinges, x = self.hinges, x.copy()
        excess = max(np.linalg.norm(x[: hinges.movable]) - x[hinges.t], 0.0)
        x[hinges.t] += excess
        shortfalls = shortfalls - excess * hinges.tail[0]
        if not hinges.level:  # the margin is that of the worst row
            x[-1] -= shortfalls.max()
            shortfalls -= shortfalls.max()
        if (value := hinges.value(x, shortfalls)) < self.upper:
            self.x, self.upper = x, value

    def offer_dual(self, alpha: Array) -> None:
        """Consider an α within its limits, scaled class by class as the checker will."""
        hinges, mass = self.hinges, np.bincount(self._classes, alpha)
        if not mass.all():
            return
        alpha = alpha * ((mass.min() if hinges.level else 1 / len(mass)) / mass)[self._classes]
        if (value := hinges.bound(alpha.sum(), hinges.combine(alpha) - hinges.linear)) > self.lower:
            self.alpha, self.lower = alpha, value
