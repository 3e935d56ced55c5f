"""The best point and the best α that an iterative method has met, and the gap between them."""

import math

import numpy as np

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
        if program.has_intercept:
            self._classes[program.signs > 0] = 1

    @property
    def gap(self) -> float:
        """The distance between the two sides."""
        return self.upper - self.lower

    @property
    def goal(self) -> float:
        """The gap at which to stop."""
        return (_HARD_ACCURACY if self.program.is_hard else _SOFT_ACCURACY) * abs(self.upper)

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
        if program.is_hard:  # the margin is that of the worst row
            x[-1] -= residuals.max()
            residuals -= residuals.max()
        if (value := program.value(x, residuals)) < self.upper:
            self.x, self.upper = x, value

    def offer_dual(self, alpha: Array) -> None:
        """Consider an α within its limits, scaled class by class as the checker will."""
        program, mass = self.program, np.bincount(self._classes, alpha)
        if not mass.all():
            return
        alpha = alpha * ((1 / len(mass) if program.is_hard else mass.min()) / mass)[self._classes]
        if (value := program.bound(alpha, program.combine(alpha) - program.linear)) > self.lower:
            self.alpha, self.lower = alpha, value
