"""The best point and the best α that an iterative method has met, and the gap between them."""

import math

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.margin.program import Program

# A hard margin's value is mostly its offset, so it needs more digits.
_SOFT_ACCURACY, _HARD_ACCURACY = 1e-9, 1e-12


class BestIterate:
    """Both sides of the relaxation's optimum. Whatever is offered is first made feasible."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.x, self.upper = np.zeros(program.size), math.inf
        self.alpha, self.lower = np.zeros(program.count), -math.inf
        self._users, self._shifts = slice(program.users), program.tail[: program.norms]
        self._labels = program.tail[program.norms] if program.has_intercept else np.zeros(0)

    @property
    def gap(self) -> float:
        """The distance between the two sides."""
        return self.upper - self.lower

    @property
    def goal(self) -> float:
        """The gap at which to stop."""
        soft = self.program.enough_gap or _SOFT_ACCURACY
        return (_HARD_ACCURACY if self.program.is_hard else soft) * abs(self.upper)

    @property
    def is_closed(self) -> bool:
        """Whether the gap is down to the goal."""
        return self.gap <= self.goal < math.inf

    def offer_point(self, x: Array, residuals: Array, alpha: Array | None = None) -> None:
        """Consider x, whose rows have these residuals. `alpha` prices a broken constraint."""
        program, x = self.program, x.copy()
        norms = slice(program.t, program.b)
        excess = np.maximum(program.cone.phi(x[: program.movable]) - x[norms], 0.0)
        x[norms] += excess
        residuals = residuals - excess @ self._shifts
        if program.is_hard:  # the margin is that of the worst row
            worst = residuals[self._users].max()
            x[-1] -= worst
            residuals[self._users] -= worst
        rows, price = program.constraints, 0.0
        if len(rows) and alpha is not None:  # that is an estimate, so the latest one stands
            price, self.upper = 10 * alpha[rows] @ np.maximum(residuals[rows], 0), math.inf
            residuals[rows] = 0
        if (value := program.value(x, residuals) + price) < self.upper:
            self.x, self.upper = x, value

    def offer_dual(self, alpha: Array) -> None:
        """Consider an α within its limits, scaled class by class as the checker will."""
        program, labels = self.program, self._labels
        if program.has_intercept:
            mass = np.bincount(labels > 0, alpha * np.abs(labels), 2)
            if not mass.all():
                return
            alpha = alpha * np.where(labels, (mass.min() / mass)[(labels > 0).astype(int)], 1)
        if program.is_hard:
            alpha = alpha / (alpha[self._users].sum() or np.nan)
        if (value := program.bound(alpha, program.combine(alpha) - program.linear)) > self.lower:
            self.alpha, self.lower = alpha, value
