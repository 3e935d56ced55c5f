"""Solve one node's convex problem by an augmented Lagrangian method with Newton steps.

The penalty, and the hinge if that is the loss, give way to their Moreau envelopes about the current
multipliers. The sum is smooth, and Newton's method minimises it. Then the multipliers are updated,
and the envelopes made sharper. Any multipliers give a bound, so the method may stop at any time.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg

from gsc_cvx.data.blocks import row_slices
from gsc_cvx.data.validation import Array
from gsc_cvx.margin.scorecard.penalty import GroupPenalty
from gsc_cvx.margin.scorecard.rows import BinnedRows
from gsc_cvx.problem.losses import Loss

# An envelope's curvature starts low, where Newton's method takes full steps, and rises after each
# round that needed few. That of the penalty is in units of λ.
_FIRST_SHARPNESS = 1.0
_RESTART_SHARPNESS = 4.0  # near a solution
_MOST_SHARPNESS = 1e5
_SHARPENING = 2.5
_PENALTY_CURVATURE = 10.0
_FEW_STEPS = 6
_FIRST_GAP = 0.2  # the relative gap that the first round aims to halve

_MOST_ROUNDS = 100
_MOST_STEPS = 30  # in one round
_MOST_TRIALS = 20  # in one line search
_DAMPING = 1e-2  # in units of λ: the penalty is flat where one direction grows as the other shrinks
_DRIFT = 0.3  # a row's curvature may be off by this share, which costs Newton's method little
_NEGLIGIBLE_CURVATURE = 1e-6
_ROUNDING = 1e-11  # of the Hessian, in units of its largest curvature
_BLOCK_ROWS = 2**13

_FLOPS_PER_ENTRY, _FLOPS_PER_STEP = 20, 2e6  # a step's time, at the search's 3e9 flops a second


@dataclass(frozen=True, eq=False)
class Envelopes:
    """The smooth stand-in for one node's objective."""

    penalty: GroupPenalty
    loss: Loss
    multipliers: Array  # of the penalty
    centre: Array | None  # the hinge's multipliers, over the rows' weights
    sharpness: float

    @property
    def rho(self) -> float:
        """The curvature of the penalty's envelope at a kink."""
        return _PENALTY_CURVATURE * self.penalty.lam * self.sharpness

    def shifted(self, x: Array) -> Array:
        """The argument of the penalty's envelope."""
        return x[:-1] + self.multipliers / self.rho

    def penalty_gradient(self, x: Array) -> Array:
        """With a zero for the intercept."""
        return np.append(self.penalty.envelope_gradient(self.shifted(x), self.rho), 0.0)

    def slopes(self, residuals: Array) -> Array:
        """The derivative of each row's loss."""
        if self.centre is None:
            return by_blocks(self.loss.slope, residuals)
        return np.clip(self.centre + self.sharpness * residuals, 0, 1)

    def curvatures(self, residuals: Array, slopes: Array) -> Array:
        """The second derivative of each row's loss."""
        if self.centre is None:
            return by_blocks(self.loss.curvature, residuals)
        return self.sharpness * ((slopes > 0) & (slopes < 1))


@dataclass(frozen=True, eq=False)
class NodeSolution:
    """A feasible point of a node's relaxation, and a bound with the dual that proves it.

    A dual is a point of the variables. Under a smooth loss, the slopes there give the multipliers
    α. Under the hinge, each row's α over its weight follows the point.
    """

    x: Array
    value: float
    bound: float
    dual: Array


@dataclass(eq=False)
class Iterate:
    """A point, and what the passes over the rows have found there. Steps change it in place."""

    x: Array
    residuals: Array
    slopes: Array
    aggregates: Array  # by class


class NewtonSolver:
    """It keeps one Hessian of the loss from step to step, and corrects the rows that drift."""

    def __init__(self, rows: BinnedRows, loss: Loss, should_stop: Callable[[], bool]) -> None:
        self._rows, self._loss, self._should_stop = rows, loss, should_stop
        self._curvatures = np.zeros(len(rows.labels), np.float32)
        self._pairs = np.zeros((rows.bins, rows.bins))
        self._hessian = np.zeros((rows.size, rows.size))
        self.flops = 0.0

    def solve(
        self, penalty: GroupPenalty, dual: Array, is_done: Callable[[NodeSolution], bool]
    ) -> NodeSolution:
        """Start from a dual, and go on until `is_done`, or until time or the rounds run out."""
        at, is_smooth = self._iterate_of(dual), self._loss.is_smooth
        feasible = np.append(penalty.feasible(at.x[:-1]), at.x[-1])
        value = objective(self._rows, self._loss, penalty, feasible)
        best = NodeSolution(feasible, value, self._bound(penalty, at), dual)
        if at.x.any():
            sharpness, multipliers = _RESTART_SHARPNESS, at.aggregates.sum(axis=0)[:-1]
        else:
            sharpness, multipliers = _FIRST_SHARPNESS, at.x[:-1]
        for _ in range(_MOST_ROUNDS):
            if is_done(best) or self._should_stop():
                break
            centre = None if is_smooth else at.slopes
            envelopes = Envelopes(penalty, self._loss, multipliers, centre, sharpness)
            if not is_smooth:
                at.slopes = envelopes.slopes(at.residuals)
                at.aggregates = self._rows.aggregates(self._rows.weights * at.slopes)
            gap = min(best.value - best.bound, _FIRST_GAP * best.value)
            if self._minimise(envelopes, at, gap / 2) <= _FEW_STEPS:
                sharpness = min(sharpness * _SHARPENING, _MOST_SHARPNESS)
            best = self._improved(best, envelopes, at)
            multipliers = envelopes.penalty_gradient(at.x)[:-1]
        return best

    def _iterate_of(self, dual: Array) -> Iterate:
        rows = self._rows
        x, residuals = dual[: rows.size], self._loss.level - rows.margins(dual[: rows.size])
        slopes = (
            by_blocks(self._loss.slope, residuals) if self._loss.is_smooth else dual[rows.size :]
        )
        return Iterate(x, residuals, slopes, rows.aggregates(rows.weights * slopes))

    def _improved(self, best: NodeSolution, envelopes: Envelopes, at: Iterate) -> NodeSolution:
        """The better point and the better bound."""
        penalty = envelopes.penalty
        feasible = np.append(penalty.proximal(envelopes.shifted(at.x), envelopes.rho), at.x[-1])
        if (value := objective(self._rows, self._loss, penalty, feasible)) < best.value:
            best = replace(best, x=feasible, value=value)
        if (bound := self._bound(penalty, at)) > best.bound:
            dual = at.x if self._loss.is_smooth else np.append(at.x, at.slopes)
            best = replace(best, bound=bound, dual=dual)
        return best

    def _minimise(self, envelopes: Envelopes, at: Iterate, slack: float) -> int:
        """Step until the gradient costs the bound at most `slack`, and count the steps."""
        rows = self._rows
        for steps in range(_MOST_STEPS):
            gradient = envelopes.penalty_gradient(at.x) - at.aggregates.sum(axis=0)
            cost = gradient @ gradient / (4 * envelopes.penalty.lam) + abs(gradient[-1])
            if (steps and cost <= slack) or self._should_stop():
                return steps
            self._correct_hessian(envelopes.curvatures(at.residuals, at.slopes))
            step = self._newton_step(envelopes, at.x, gradient)
            self._move(envelopes, at, step, gradient @ step)
            at.aggregates = rows.aggregates(rows.weights * at.slopes)
            self.flops += _FLOPS_PER_ENTRY * rows.entries + rows.size**3 / 10 + _FLOPS_PER_STEP
        return _MOST_STEPS

    def _correct_hessian(self, curvatures: Array) -> None:
        def correction(new: Array, held: Array, weights: Array) -> Array:
            new = new.astype(np.float32)
            has_drifted = np.abs(new - held) > _DRIFT * new + _NEGLIGIBLE_CURVATURE
            changes = np.subtract(new, held, dtype=float) * has_drifted * weights
            np.copyto(held, new, where=has_drifted)
            return changes

        changes = by_blocks(correction, curvatures, self._curvatures, self._rows.weights)
        if changes.any():
            self._hessian = self._rows.add_outer_products(changes, self._pairs)

    def _newton_step(self, envelopes: Envelopes, x: Array, gradient: Array) -> Array:
        damping = _DAMPING * envelopes.penalty.lam + _ROUNDING * envelopes.sharpness
        matrix = self._hessian.copy()
        envelopes.penalty.add_envelope_hessian(matrix, envelopes.shifted(x), envelopes.rho)
        matrix[np.diag_indices(len(x))] += damping
        # The transpose is in LAPACK's order, and so is factorised in place.
        factor = scipy.linalg.cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)
        return -scipy.linalg.cho_solve(factor, gradient, check_finite=False)

    def _move(self, envelopes: Envelopes, at: Iterate, step: Array, first: float) -> None:
        """Go along `step`, at most all the way, until the derivative is small beside `first`."""
        changes = self._rows.margins(step)
        (low, at_low), (high, at_high), length = (0.0, first), (1.0, np.inf), 0.0
        target = 1.0
        for _ in range(_MOST_TRIALS):
            at.residuals -= (target - length) * changes
            at.x, length = at.x + (target - length) * step, target
            at.slopes = envelopes.slopes(at.residuals)
            derivative = float(envelopes.penalty_gradient(at.x) @ step)
            derivative -= np.einsum("i,i,i", self._rows.weights, at.slopes, changes)
            if derivative <= -0.1 * first and (length == 1 or derivative >= 0.3 * first):
                return
            if derivative > 0:
                high, at_high = length, derivative
            else:
                low, at_low = length, derivative
            # The secant's root, kept off the ends so that the interval shrinks.
            target = low + (high - low) * np.clip(at_low / (at_low - at_high), 0.1, 0.9)

    def _bound(self, penalty: GroupPenalty, at: Iterate) -> float:
        """The checker's bound, which scales the heavier class down to the other."""
        rows, loss, masses = self._rows, self._loss, np.abs(at.aggregates[:, -1])
        if not masses.all():
            return 0.0
        scales = masses.min() / masses

        def values(slopes: Array, labels: Array) -> Array:
            return (loss.level * slopes - loss.conjugate(slopes)) * scales[(labels + 1) // 2]

        value = rows.weights @ by_blocks(values, at.slopes, rows.labels)
        return float(value - penalty.conjugate(scales @ at.aggregates[:, :-1]))


def objective(rows: BinnedRows, loss: Loss, penalty: GroupPenalty, x: Array) -> float:
    """The relaxation's value at a point that has the right signs."""
    losses = by_blocks(lambda margins: loss.value(loss.level - margins), rows.margins(x))
    return penalty.value(x[:-1]) + float(rows.weights @ losses)


def by_blocks(function: Callable[..., Array], *vectors: Array) -> Array:
    """A function of each row, applied to a few at a time so that its temporaries stay small."""
    result = np.empty(len(vectors[0]))
    for some in row_slices(len(result), _BLOCK_ROWS):
        result[some] = function(*(vector[some] for vector in vectors))
    return result
