"""The best point and the best α that an iterative method has met, and the gap between them."""

import math

import numpy as np

from gsc_cvx.margin.heuristics.spectral_starts import has_intercept
from gsc_cvx.margin.program import Program
from gsc_cvx.problem.validation import Array

# A hard margin's value is mostly its shift, so it needs more digits.
_SOFT_ACCURACY, _HARD_ACCURACY = 1e-9, 1e-12


class BestIterate:
    """Both sides of the relaxation's optimum. Whatever is offered is first made feasible."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.x, self.upper = np.zeros(program.size), math.inf
        self.alpha, self.lower = np.zeros(program.count), -math.inf
        self._classes = np.zeros(program.count, np.intp)
        if has_intercept(program):
            self._classes[program.signs > 0] = 1

    @property
    def gap(self) -> float:
        """The distance between the two sides."""
        return self.upper - self.lower

    @property
    def goal(self) -> float:
        """The gap at which to stop."""
        return (_SOFT_ACCURACY if self.program.level else _HARD_ACCURACY) * abs(self.upper)

    @property
    def is_closed(self) -> bool:
        """Whether the gap is down to the goal."""
        return self.gap <= self.goal < math.inf

    def offer_point(self, x: Array, residuals: Array) -> None:
        """Consider x, whose rows have these shortfalls."""
        program, x = self.program, x.copy()
        excess = max(np.linalg.norm(x[: program.movable]) - x[program.t], 0.0)
        x[program.t] += excess
        residuals = residuals - excess * program.tail[0]
        if not program.level:  # the margin is that of the worst row
            x[-1] -= residuals.max()
            residuals -= residuals.max()
        if (value := program.value(x, residuals)) < self.upper:
            self.x, self.upper = x, value

    def offer_dual(self, alpha: Array) -> None:
        """Consider an α within its limits, scaled class by class as the checker will."""
        program, mass = self.program, np.bincount(self._classes, alpha)
        if not mass.all():
            return
        alpha = alpha * ((mass.min() if program.level else 1 / len(mass)) / mass)[self._classes]
        if (
            value := program.bound(alpha.sum(), program.combine(alpha) - program.linear)
        ) > self.lower:
            self.alpha, self.lower = alpha, value
