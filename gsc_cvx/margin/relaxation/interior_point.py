"""A primal-dual interior-point method for the relaxation ‖w‖₂ ≤ t.

The rows' slacks drop out of Newton's system, which leaves one of the size of x.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from gsc_cvx.margin.program import Hinges
from gsc_cvx.margin.relaxation import cone
from gsc_cvx.problem.validation import Array

_COLD_ITERATIONS = 250
_WARM_ITERATIONS = 35  # a guess that needs more is worse than none
_WARMTH = 0.2
_ROUNDING = 1e-9  # of the value
_PATIENCE = 4  # iterations without progress, once the products are down to rounding
_LARGEST_START = 1e10


@dataclass(frozen=True)
class Relaxed:
    """A point of the relaxation, a dual vector, and the solver's own figure for its bound."""

    x: Array
    alpha: Array
    value: float


@dataclass
class _Iterate:
    x: Array
    slacks: Array  # by row: the room in nᵢ·x + ξᵢ ≥ level, and ξᵢ
    duals: Array  # by row: α, and caps − α
    cone_dual: Array


def solve_interior(
    hinges: Hinges, accuracy: float, should_stop: Callable[[], bool], guess: Array | None = None
) -> Relaxed:
    """The best point and the best α of the iterations, which end at a relative gap `accuracy`."""
    warm = None if guess is None else _start_near(hinges, guess)
    now = warm or _start(hinges)
    best_x, best_alpha, upper, lower = now.x, now.duals[0], math.inf, -math.inf
    stalled = 0
    for _ in range(_WARM_ITERATIONS if warm else _COLD_ITERATIONS):
        shortfalls, pull = hinges.shortfalls(now.x), hinges.combine(now.duals[0]) - hinges.linear
        before = upper - lower
        if (value := hinges.value(now.x, shortfalls)) < upper:
            best_x, upper = now.x, value
        if (bound := hinges.likely_bound(now.duals[0].sum(), pull, now.x)) >= lower:
            best_alpha, lower = now.duals[0], bound
        system = _NewtonSystem(hinges, now, shortfalls, pull)
        rounding = min(1e-2 * (upper - lower), _ROUNDING * (upper if hinges.level else 1.0))
        stalled += upper - lower >= 0.7 * before and system.products < rounding
        if upper - lower <= accuracy * abs(upper) or stalled > _PATIENCE or should_stop():
            break
        if (following := system.advance()) is None:
            break
        now = following
    return Relaxed(best_x, best_alpha, lower)


def _start(hinges: Hinges) -> _Iterate:
    """An iterate with t about as large as the optimum's can be: t falls fast, but rises slowly."""
    x = np.zeros(hinges.size)
    x[hinges.t] = min(1 / math.sqrt(hinges.curvature), _LARGEST_START)
    room = max(1.0, x[hinges.t] / 100)
    shortfalls = hinges.shortfalls(x)
    slacks = np.array([np.maximum(-shortfalls, 0), np.maximum(shortfalls, 0)]) + room
    alpha = hinges.caps / max(2.0, hinges.caps.sum())
    cone_dual = np.zeros(hinges.movable + 1)
    cone_dual[0] = 0.1 * room / x[hinges.t]
    return _Iterate(x, slacks, np.array([alpha, hinges.caps - alpha]), cone_dual)


def _start_near(hinges: Hinges, guess: Array) -> _Iterate | None:
    """A well-centred iterate at a soft problem's guess, if that has ‖w‖ = t > 0."""
    x, t = guess.copy(), hinges.t
    shortfalls = hinges.shortfalls(x)
    products = _WARMTH * np.median(np.abs(shortfalls)) * np.median(hinges.caps)
    # Both of a row's products equal `products` at these slacks.
    blur = products / hinges.caps
    middle = blur + np.hypot(blur, shortfalls / 2)
    slacks = np.array([middle - shortfalls / 2, middle + shortfalls / 2])
    if not (x[t] > 0 and slacks.min() > 0):
        return None
    duals = products / slacks
    duals *= hinges.caps / duals.sum(axis=0)
    tension = max(
        hinges.curvature * x[t] - duals[0] @ hinges.tail[0], 0.1 * hinges.curvature * x[t]
    )
    x[t] += _cone_weight(hinges) * products / (2 * tension)
    cone_dual = np.append(x[t], -x[: hinges.movable]) * tension / x[t]
    return _Iterate(x, slacks, duals, cone_dual) if cone.depth(cone_dual) > 0 else None


def _cone_weight(hinges: Hinges) -> float:
    """The cone counts for several rows, or its one product would be driven to zero too soon."""
    return max(1.0, hinges.count / 50)


class _NewtonSystem:
    """One iteration of Mehrotra's predictor and corrector."""

    def __init__(self, hinges: Hinges, now: _Iterate, shortfalls: Array, pull: Array) -> None:
        self.hinges, self.now = hinges, now
        self.in_cone = np.arange(-1, hinges.movable)
        self.in_cone[0] = hinges.t
        self.cone_point = now.x[self.in_cone]
        self.row_residual = shortfalls + now.slacks[0] - now.slacks[1]
        self.dual_residual = pull - hinges.quadratic * now.x
        self.dual_residual[self.in_cone] += now.cone_dual
        self.products = float(np.vdot(now.slacks, now.duals) + self.cone_point @ now.cone_dual)

    def advance(self) -> _Iterate | None:
        """The next iterate, or None where rounding leaves no room for one."""
        now = self.now
        if not (cone.depth(self.cone_point) > 0 and cone.depth(now.cone_dual) > 0):
            return None
        if not self._factor():
            return None
        scaled = self.scaling @ self.cone_point
        if not cone.depth(scaled) > 0:
            return None
        guess = self._direction(-now.slacks, -scaled)
        weight = _cone_weight(self.hinges)
        shrink = max(1 - 1 / max(self._exit_rate(guess), 1.0), 0.01) ** 3
        target = shrink * self.products / (now.slacks.size + weight)

        scaled_step = self.scaling @ guess.x[self.in_cone]
        cone_target = cone.product(scaled_step, scaled + scaled_step)
        cone_target[0] += weight * target
        row_target = (target - guess.slacks * guess.duals) / now.duals - now.slacks
        step = self._direction(row_target, cone.quotient(cone_target, scaled) - scaled)
        length = min(1.0, 0.995 / max(self._exit_rate(step), 1e-3))
        if not length > 1e-8:
            return None
        return _Iterate(
            now.x + length * step.x,
            now.slacks + length * step.slacks,
            now.duals + length * step.duals,
            now.cone_dual + length * step.cone_dual,
        )

    def _factor(self) -> bool:
        hinges, movable, t = self.hinges, self.hinges.movable, self.hinges.t
        self.ratios = self.now.slacks / self.now.duals
        self.weights = 1 / (self.ratios[0] + self.ratios[1])
        self.scaling = cone.scaling(self.cone_point, self.now.cone_dual)
        square = self.scaling @ self.scaling
        matrix = hinges.gram(self.weights)
        matrix[:movable, :movable] += square[1:, 1:]
        matrix[t, :movable] += square[0, 1:]
        matrix[t, t] += square[0, 0]
        diagonal = matrix.diagonal() + hinges.quadratic
        for damping in (0.0, 1e-14, 1e-11, 1e-8):
            np.fill_diagonal(matrix, diagonal * (1 + damping))
            self.factor, failed = dpotrf(matrix, lower=1)
            if not failed:
                return True
        return False

    def _direction(self, row_target: Array, cone_target: Array) -> _Iterate:
        """Solve for the step with Δslack + ratio·Δdual = `row_target`, and likewise in the cone."""
        hinges = self.hinges
        wanted = self.row_residual + row_target[0] - row_target[1]
        right = self.dual_residual + hinges.combine(self.weights * wanted)
        right[self.in_cone] += self.scaling @ cone_target
        x = dpotrs(self.factor, right, lower=1)[0]
        alpha = self.weights * (wanted - hinges.times(x))
        duals = np.array([alpha, -alpha])
        cone_dual = self.scaling @ (cone_target - self.scaling @ x[self.in_cone])
        return _Iterate(x, row_target - self.ratios * duals, duals, cone_dual)

    def _exit_rate(self, step: _Iterate) -> float:
        now = self.now
        return max(
            -(step.slacks / now.slacks).min(),
            -(step.duals / now.duals).min(),
            cone.exit_rate(self.cone_point, step.x[self.in_cone]),
            cone.exit_rate(now.cone_dual, step.cone_dual),
        )
