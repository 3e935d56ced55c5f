"""The method of multipliers for a box cost on wide sparse data, where users can add any word.

Such a move is a row with an entry in every column. So a point that leaves the cone a little in
each weight gains a lot, and the cone needs a far heavier penalty than the hinges do.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.margin.cones import Jacobian
from gsc_cvx.margin.program import Program, ShouldStop, Solution
from gsc_cvx.margin.relaxation.augmented_lagrangian import Multipliers
from gsc_cvx.margin.relaxation.best_iterate import BestIterate
from gsc_cvx.margin.row_stack import RowStack, squared

_LEAST_CONE_WEIGHT = 10.0  # times the curvature
_CONE_WEIGHT = 0.1  # times the mean squared length of the rows' coefficients of t


def solve_box_by_multipliers(
    program: Program, _: Array | None, should_stop: ShouldStop
) -> Solution:
    """Solve a program with a `Factored` tail, down to its `enough_gap` if time allows."""
    best, x = BestIterate(program), np.zeros(program.size)
    best.offer_point(x, program.residuals(x))
    _BoxMultipliers(best, should_stop).run()
    return Solution(best.x, best.alpha, best.lower)


def _feature_squares(program: Program, weights: Array) -> Array:
    """Σ weightsᵢ·xᵢⱼ² for each feature. The moves are left out, as they have few directions."""
    stack = replace(RowStack.of(program.features), leading=np.empty((program.count, 0)))
    return (weights * program.signs**2) @ squared(stack)


class _BoxMultipliers(Multipliers):
    first_weight = 3.0

    def __init__(self, best_iterate: BestIterate, should_stop: ShouldStop) -> None:
        program = best_iterate.program
        shares = (np.arange(program.count) < program.users) / program.users
        row_square = float(_feature_squares(program, shares).sum())
        super().__init__(best_iterate, row_square or 1.0, should_stop)
        self.unit = max(program.curvature, 1 / program.largest_t**2)
        moves = float(np.sum(program.tail[: program.norms] ** 2 @ shares))
        self.cone_unit = max(_LEAST_CONE_WEIGHT * self.unit, _CONE_WEIGHT * moves)
        if not program.is_hard:  # start from the multipliers of w = 0
            at_zero = (
                program.slopes(program.levels) if program.users_loss.is_smooth else program.caps
            )
            best_iterate.offer_dual(np.where(shares > 0, at_zero, 0.0))
            self.alpha = best_iterate.alpha
            self.cone_dual = program.cone.project(-self.of_cone(program.combine(self.alpha)))

    def preconditioner(
        self, kinks: Program, weights: Array, diagonal: Array, cone: Jacobian
    ) -> Callable[[Array], Array]:
        """The cone's Jacobian is a projection, so its heavy part can be inverted exactly."""
        movable, norms = slice(kinks.movable), slice(kinks.t, kinks.b)
        sizes = diagonal.copy()
        sizes[: kinks.t] += _feature_squares(kinks, weights)
        sizes[kinks.b :] += weights.sum()
        sizes[movable] = sizes[norms] = (sizes[movable] + sizes[norms]) / 2
        sizes = np.maximum(sizes, np.median(sizes))
        scales = sizes**-0.5
        change = self.of_cone((sizes + self.cone_weight) ** -0.5 - scales)

        def times(v: Array) -> Array:
            product = scales * v
            self.add_to_cone(product, change * cone.times(self.of_cone(v)))
            return product

        return times
