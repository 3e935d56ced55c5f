"""A wide program's rows in the units in which a first-order method can take long steps."""

import numpy as np

from gsc_cvx.data.matrix import Matrix
from gsc_cvx.data.validation import Array
from gsc_cvx.margin.program import Program
from gsc_cvx.margin.row_stack import squared

_POWER_STEPS, _SAFETY = 20, 1.05  # the power method finds a norm from below
_SHORTEST_ROW = 0.1  # added to each row's squared length, as a share of their mean


class Preconditioner:
    """Step sizes for each variable and each row, and an intercept that takes up the columns' means.

    Word counts are all positive, so their mean would be by far the largest singular direction.

    Attributes:
        columns: The step for each entry of a point.
        rows: The step for each α. With both, the rows have a norm below 1.
    """

    columns: Array

    def __init__(self, program: Program) -> None:
        self.program, users = program, slice(program.users)
        squares = squared(program.features)
        weights = np.full(program.count, program.caps[users].mean())
        weights[users] = program.caps[users]
        self._scale_columns(weights, squares)
        lengths = program.signs**2 * (squares @ self.columns[: program.t])
        self.rows = weights / (lengths / (lengths[users].mean() or 1.0) + _SHORTEST_ROW)
        self._scale_columns(self.rows, squares)
        norm = _SAFETY * self._norm()
        self.columns, self.rows = self.columns / norm, self.rows / norm

    def x(self, point: Array) -> Array:
        """The program's x at a point, whose intercept is the score of the rows' mean."""
        x = point.copy()
        x[self.program.b :] -= self._means @ point
        return x

    def combine(self, alpha: Array) -> Array:
        """The centred rows, summed with the weights α."""
        total = self.program.combine(alpha)
        return total - total[self.program.b :].sum() * self._means

    def _scale_columns(self, weights: Array, squares: Matrix) -> None:
        program = self.program
        sizes = np.append((weights * program.signs**2) @ squares, program.tail**2 @ weights)
        self._means = np.zeros(program.size)
        if program.has_intercept:
            labels = program.tail[program.norms]
            mass = weights @ labels**2
            self._means[: program.b] = program.combine(weights * labels)[: program.b] / mass
            sizes -= mass * self._means**2
        self.columns = 1 / np.maximum(sizes, 1e-6 * sizes.mean() or 1.0)

    def _norm(self) -> float:
        roots, vector = (
            np.sqrt(self.columns),
            np.random.default_rng(0).normal(size=len(self.columns)),
        )
        for _ in range(_POWER_STEPS):
            products = self.program.times(self.x(roots * vector / (np.linalg.norm(vector) or 1.0)))
            vector = roots * self.combine(self.rows * products)
        return float(np.sqrt(np.linalg.norm(vector))) or 1.0
