"""A primal-dual interior-point method (Mehrotra's, with Nesterov and Todd's scaling of the cone).

Each row's α stays within its limits, with r + s − ξ = ψ*′(α/cap) for two slacks s and ξ. Those drop
out of Newton's system, which leaves one of the size of x. Vectors with an entry for each row
are reused in place, as on tall data they would otherwise take more memory than the data.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from gsc_cvx.data.validation import Array
from gsc_cvx.margin.program import Program, ShouldStop, Solution
from gsc_cvx.margin.relaxation import cone

_COLD_ITERATIONS = 250
_WARM_ITERATIONS = 35  # a guess that needs more is worse than none
_WARMTH = 0.2
_ROUNDING = 1e-9  # of the value
_PATIENCE = 4  # iterations without progress, once the products are down to rounding
_LARGEST_START = 1e10
_NO_LIMIT = 1e14  # stands for an infinite limit of α, as a multiple of its start
_BOTH_LIMITS = np.array([[1.0], [-1.0]])  # how α and caps − α change with α


@dataclass
class _Iterate:
    x: Array
    slacks: Array  # by row: the room in nᵢ·x + ξᵢ ≥ level, and ξᵢ
    duals: Array  # by row: α, and caps − α
    cone_dual: Array


def accuracy_for(program: Program) -> float:
    """The relative gap to solve to. A hard margin's value is mostly its offset."""
    return 1e-14 if program.is_hard else 1e-10


def solve_interior(
    program: Program,
    accuracy: float,
    should_stop: ShouldStop,
    guess: Array | None = None,
    cutoff: float = math.inf,
) -> Solution:
    """The best point and α of the iterations, up to the gap `accuracy` or the bound `cutoff`."""
    warm = None if guess is None else _start_near(program, guess)
    now = warm or _start(program)
    points, best_alpha, upper, lower = [now.x], now.duals[0], math.inf, -math.inf
    stalled = 0
    for _ in range(_WARM_ITERATIONS if warm else _COLD_ITERATIONS):
        residuals = program.residuals(now.x)
        aggregate = program.combine(now.duals[0]) - program.linear
        before = upper - lower
        if (value := program.value(now.x, residuals)) <= upper:
            points.append(now.x)
            upper = value
        if (bound := program.likely_bound(now.duals[0], aggregate, now.x)) >= lower:
            best_alpha, lower = now.duals[0].copy(), bound
        system, gap = _NewtonSystem(program, now, residuals, aggregate), upper - lower
        rounding = min(1e-2 * gap, _ROUNDING * (1.0 if program.is_hard else min(upper, 1e3)))
        stalled += gap >= 0.7 * before and system.products < rounding
        if gap <= accuracy * abs(upper) < math.inf or lower >= cutoff:
            break
        if stalled > _PATIENCE or should_stop() or (following := system.advance()) is None:
            break
        now = following
        del system, residuals
    return Solution(points[-1], best_alpha, lower, tuple(points[2:-1]))


def _start(program: Program) -> _Iterate:
    """An iterate with t about as large as the optimum's can be: t falls fast, but rises slowly."""
    x, t = np.zeros(program.size), program.t
    x[t] = min(1 / math.sqrt(program.curvature), program.largest_t / 8, _LARGEST_START)
    x[t : program.b] = x[t] / program.norms
    room = max(1.0, x[t] / 100)
    residuals = program.residuals(x)
    units = np.ones(program.count) if program.units is None else program.units
    slacks = np.array([np.maximum(-residuals, 0), np.maximum(residuals, 0)]) + room * units
    is_open, is_rule = program.limits == np.inf, program.caps == np.inf
    # An α with no limit starts where its products match those of the users.
    typical = program.caps[(units == 1) & ~is_rule].mean()
    limits = np.where(is_open & (is_rule | (units != 1)), typical / units, program.caps)
    alpha = limits / max(2.0, program.caps[~is_rule].sum() * program.is_hard)
    # On the central path, a light user's α and slack go as the root of the weight and its inverse.
    light = np.flatnonzero(is_open & (limits < typical) & (units == 1))
    roots = np.sqrt(typical / limits[light])
    alpha[light], limits[light] = alpha[light] * roots, typical
    slacks[0, light] += room * (roots - 1)
    limits[is_open] *= _NO_LIMIT
    slacks[1, is_open] /= _NO_LIMIT
    cone_dual = np.zeros(program.movable * program.has_cone + 1)
    cone_dual[0] = 0.1 * room / x[t]
    return _Iterate(x, slacks, np.array([alpha, limits - alpha]), cone_dual)


def _start_near(program: Program, guess: Array) -> _Iterate | None:
    """A well-centred iterate at a soft problem's guess, if that has ‖w‖ = t > 0."""
    x, t = guess.copy(), program.t
    residuals = program.residuals(x)
    middle_row = program.count // 2
    distance, cap = np.partition([np.abs(residuals), program.caps], middle_row)[:, middle_row]
    products = _WARMTH * distance * cap
    # Both of a row's products equal `products` at these slacks.
    blur = products / program.caps
    middle = blur + np.hypot(blur, residuals / 2)
    slacks = np.array([middle - residuals / 2, middle + residuals / 2])
    if not (x[t] > 0 and slacks.min() > 0):
        return None
    duals = products / slacks
    duals *= program.caps / duals.sum(axis=0)
    slope = program.curvature * x[t]
    cone_multiplier = max(slope - duals[0] @ program.tail[0], 0.1 * program.curvature * x[t])
    x[t] += _cone_weight(program) * products / (2 * cone_multiplier)
    cone_dual = np.append(x[t], -x[: program.movable]) * cone_multiplier / x[t]
    return _Iterate(x, slacks, duals, cone_dual) if cone.depth(cone_dual) > 0 else None


def _centring_shares(program: Program) -> Array | float:
    """Each row's share of the common product that the iterations aim for.

    Where α has no limit, a user of tiny weight would be pushed to an α that dwarfs that weight.
    """
    if program.users_loss.limit < math.inf:
        return 1.0
    caps = program.caps[: program.users]
    return np.append(np.minimum(caps / caps.mean(), 1.0), np.ones(program.terms))


def _cone_weight(program: Program) -> float:
    """The cone counts for several rows, or its one product would be driven to zero too soon."""
    return max(1.0, program.count / 50)


class _NewtonSystem:
    """One iteration of Mehrotra's predictor and corrector."""

    def __init__(self, program: Program, now: _Iterate, residuals: Array, aggregate: Array) -> None:
        self.program, self.now = program, now
        self.in_cone = np.arange(-1, len(now.cone_dual) - 1)
        self.in_cone[0] = program.t
        self.cone_point = now.x[self.in_cone]
        self.row_residual = residuals  # which the caller gives up
        self.row_residual += now.slacks[0]
        self.row_residual -= now.slacks[1]
        self.compliance = np.zeros(program.count) if program.smooth_rows else 0.0  # dr/dα
        for rows, loss in program.smooth_rows:
            slope, curvature = loss.conjugate_derivatives(*now.duals[:, rows] / program.caps[rows])
            self.row_residual[rows] -= slope
            self.compliance[rows] = curvature / program.caps[rows]  # type: ignore[index]
        self.dual_residual = aggregate - program.quadratic * now.x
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
        step = self._direction(*self._corrected_targets(scaled))
        length = min(1.0, 0.995 / max(self._exit_rate(step), 1e-3))
        if not length > 1e-8:
            return None
        for change, start in zip(vars(step).values(), vars(now).values(), strict=True):
            change *= length
            change += start
        return step

    def _corrected_targets(self, scaled: Array) -> tuple[Array, Array]:
        """The corrector's targets for `_direction`, from the predictor's step."""
        now = self.now
        guess = self._direction(-now.slacks, -scaled)
        weight = _cone_weight(self.program)
        shrink = max(1 - 1 / max(self._exit_rate(guess), 1.0), 0.01) ** 3
        target = shrink * self.products / (now.slacks.size + weight)

        scaled_step = self.scaling @ guess.x[self.in_cone]
        cone_target = cone.product(scaled_step, scaled + scaled_step)
        cone_target[0] += weight * target
        rows = np.multiply(guess.slacks, guess.duals, out=guess.slacks)
        np.subtract(target * _centring_shares(self.program), rows, out=rows)
        rows /= now.duals
        rows -= now.slacks
        return rows, cone.quotient(cone_target, scaled) - scaled

    def _factor(self) -> bool:
        program, movable, t = self.program, len(self.in_cone) - 1, self.program.t
        self.ratios = self.now.slacks / self.now.duals
        self.weights = 1 / (self.ratios[0] + self.ratios[1] + self.compliance)
        self.scaling = cone.scaling(self.cone_point, self.now.cone_dual)
        square = self.scaling @ self.scaling
        matrix = program.gram(self.weights)
        matrix[:movable, :movable] += square[1:, 1:]
        matrix[t, :movable] += square[0, 1:]
        matrix[t, t] += square[0, 0]
        diagonal = matrix.diagonal() + program.quadratic
        for damping in (0.0, 1e-14, 1e-11, 1e-8):
            matrix.flat[:: program.size + 1] = diagonal * (1 + damping)
            self.factor, failed = dpotrf(matrix, lower=1)
            if not failed:
                return True
        return False

    def _direction(self, row_target: Array, cone_target: Array) -> _Iterate:
        """Solve for the step with Δslack + ratio·Δdual = `row_target`, and likewise in the cone.

        `row_target` becomes the step's slacks.
        """
        program = self.program
        wanted = self.row_residual + row_target[0] - row_target[1]
        right = self.dual_residual + program.combine(self.weights * wanted)
        right[self.in_cone] += self.scaling @ cone_target
        x = dpotrs(self.factor, right, lower=1)[0]
        wanted -= program.times(x)
        wanted *= self.weights
        row_target[0] -= self.ratios[0] * wanted
        row_target[1] += self.ratios[1] * wanted
        duals = _BOTH_LIMITS * wanted
        cone_dual = self.scaling @ (cone_target - self.scaling @ x[self.in_cone])
        return _Iterate(x, row_target, duals, cone_dual)

    def _exit_rate(self, step: _Iterate) -> float:
        now = self.now
        return max(
            -(step.slacks / now.slacks).min(),
            -(step.duals / now.duals).min(),
            cone.exit_rate(self.cone_point, step.x[self.in_cone]),
            cone.exit_rate(now.cone_dual, step.cone_dual),
        )
