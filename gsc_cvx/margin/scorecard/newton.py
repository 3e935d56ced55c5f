"""Solve one node's convex problem by an augmented Lagrangian method with Newton steps.

The penalty, and the hinge if that is the loss, give way to their Moreau envelopes about the current
multipliers. The sum is smooth, and Newton's method minimises it. Then the multipliers are updated,
and the envelopes made sharper. Any multipliers give a bound, so the method may stop at any time.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg

from gsc_cvx.margin.scorecard.penalty import GroupPenalty
from gsc_cvx.margin.scorecard.rows import BinnedRows
from gsc_cvx.problem.losses import Loss
from gsc_cvx.problem.validation import Array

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
            return self.loss.slope(residuals)
        return np.clip(self.centre + self.sharpness * residuals, 0, 1)

    def curvatures(self, residuals: Array, slopes: Array) -> Array:
        """The second derivative of each row's loss."""
        if self.centre is None:
            return self.loss.curvature(residuals)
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
        """Start from a dual, and go on until `is_done`, or until there is no time or progress."""
        size, is_smooth = self._rows.size, self._loss.is_smooth
        x = np.append(penalty.feasible(dual[: size - 1]), dual[size - 1])
        slopes = self._loss.slope(self._residuals(dual)) if is_smooth else dual[size:]
        bound, multipliers = self._bound(penalty, slopes)
        best = NodeSolution(x, self._value(penalty, x), bound, dual)
        sharpness = _RESTART_SHARPNESS if x.any() else _FIRST_SHARPNESS
        multipliers *= x.any()  # at the origin they are far too large
        for _ in range(_MOST_ROUNDS):
            if is_done(best) or self._should_stop():
                break
            centre = None if is_smooth else slopes
            envelopes = Envelopes(penalty, self._loss, multipliers, centre, sharpness)
            del slopes, centre  # each is as long as the data
            gap = min(best.value - best.bound, _FIRST_GAP * best.value)
            x, slopes, steps = self._minimise(envelopes, x, gap / 2)
            best = self._improved(best, envelopes, x, slopes)
            multipliers = envelopes.penalty_gradient(x)[:-1]
            if steps <= _FEW_STEPS:
                sharpness = min(sharpness * _SHARPENING, _MOST_SHARPNESS)
        return best

    def _improved(
        self, best: NodeSolution, envelopes: Envelopes, x: Array, slopes: Array
    ) -> NodeSolution:
        """The better point and the better bound."""
        penalty = envelopes.penalty
        feasible = np.append(penalty.proximal(envelopes.shifted(x), envelopes.rho), x[-1])
        value, (bound, _) = self._value(penalty, feasible), self._bound(penalty, slopes)
        if value < best.value:
            best = replace(best, x=feasible, value=value)
        if bound > best.bound:
            best = replace(
                best, bound=bound, dual=x if self._loss.is_smooth else np.append(x, slopes)
            )
        return best

    def _minimise(self, envelopes: Envelopes, x: Array, slack: float) -> tuple[Array, Array, int]:
        """Step until the gradient costs the bound at most `slack`: x, its slopes and the steps."""
        rows, residuals = self._rows, self._residuals(x)
        slopes = envelopes.slopes(residuals)
        for steps in range(_MOST_STEPS):
            gradient = envelopes.penalty_gradient(x) - rows.aggregate(rows.weights * slopes)
            cost = gradient @ gradient / (4 * envelopes.penalty.lam) + abs(gradient[-1])
            if (steps and cost <= slack) or self._should_stop():
                break
            self._correct_hessian(envelopes.curvatures(residuals, slopes))
            step = self._newton_step(envelopes, x, gradient)
            changes = rows.margins(step)
            self.flops += _FLOPS_PER_ENTRY * rows.entries + rows.size**3 / 10 + _FLOPS_PER_STEP
            length, slopes = self._line_search(envelopes, x, step, residuals, changes, gradient)
            x = x + length * step
            residuals -= length * changes
        return x, slopes, steps

    def _correct_hessian(self, curvatures: Array) -> None:
        changes = curvatures.astype(np.float32)
        has_drifted = np.abs(changes - self._curvatures) > _DRIFT * changes + 1e-6
        if has_drifted.any():
            np.subtract(changes, self._curvatures, out=curvatures, dtype=float)
            curvatures *= has_drifted * self._rows.weights
            np.copyto(self._curvatures, changes, where=has_drifted)
            self._hessian = self._rows.add_outer_products(curvatures, self._pairs)

    def _newton_step(self, envelopes: Envelopes, x: Array, gradient: Array) -> Array:
        damping = _DAMPING * envelopes.penalty.lam + 1e-12 * self._hessian[-1, -1]
        matrix = self._hessian.copy()
        envelopes.penalty.add_envelope_hessian(matrix, envelopes.shifted(x), envelopes.rho)
        matrix[np.diag_indices(len(x))] += damping
        # The transpose is in LAPACK's order, and so is factorised in place.
        factor = scipy.linalg.cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)
        return -scipy.linalg.cho_solve(factor, gradient, check_finite=False)

    def _line_search(
        self,
        envelopes: Envelopes,
        x: Array,
        step: Array,
        residuals: Array,
        changes: Array,
        gradient: Array,
    ) -> tuple[float, Array]:
        """A length up to 1 at which the derivative along `step` is small, and the slopes there."""
        first = gradient @ step
        (low, at_low), (high, at_high), length = (0.0, first), (1.0, np.inf), 1.0
        for trial in range(_MOST_TRIALS):
            if trial:
                # The secant's root, kept off the ends so that the interval shrinks.
                length = low + (high - low) * np.clip(at_low / (at_low - at_high), 0.1, 0.9)
            slopes = envelopes.slopes(residuals - length * changes)
            derivative = envelopes.penalty_gradient(x + length * step) @ step
            derivative -= np.einsum("i,i,i", self._rows.weights, slopes, changes)
            if derivative <= -0.1 * first and (length == 1 or derivative >= 0.3 * first):
                break
            if derivative > 0:
                high, at_high = length, derivative
            else:
                low, at_low = length, derivative
        return length, slopes

    def _residuals(self, x: Array) -> Array:
        return self._loss.level - self._rows.margins(x)

    def _value(self, penalty: GroupPenalty, x: Array) -> float:
        losses = self._loss.value(self._residuals(x))
        return penalty.value(x[:-1]) + float(self._rows.weights @ losses)

    def _bound(self, penalty: GroupPenalty, slopes: Array) -> tuple[float, Array]:
        """The checker's bound, which scales the heavier class down, and the aggregate g."""
        rows, loss, is_positive = self._rows, self._loss, self._rows.labels > 0
        alpha = rows.weights * slopes
        masses = np.array([alpha.sum(where=is_positive), alpha.sum(where=~is_positive)])
        if not masses.all():
            return 0.0, np.zeros(rows.size - 1)
        scales = np.where(is_positive, *(masses.min() / masses))
        value = np.einsum(
            "i,i,i", scales, rows.weights, loss.level * slopes - loss.conjugate(slopes)
        )
        alpha *= scales
        aggregate = rows.aggregate(alpha)[:-1]
        return float(value - penalty.conjugate(aggregate)), aggregate
