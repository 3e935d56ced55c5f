"""Newton's method for smooth losses under the quadratic cost, with t tied to ‖v‖².

Where the relaxation is exact, its optimum is a stationary point with κ = λ − c·α > 0.
"""

import numpy as np
from scipy.linalg.lapack import dposv

from gsc_cvx.data.validation import Array
from gsc_cvx.margin.program import Program, ShouldStop, Solution

_MOST_STEPS, _MOST_HALVINGS = 50, 30
_ACCURACY = 1e-9  # of the value: the gain that is left before a last step, which squares it
_ENOUGH_GAIN = 1e-4  # of what the slope promises


def value_at(program: Program, x: Array, residuals: Array) -> float:
    """The objective, whose regulariser has t itself where the program's has its square."""
    without_t = x.copy()
    without_t[program.t] = 0
    return program.value(without_t, residuals) + program.curvature * float(x[program.t]) / 2


def real_model(program: Program, x: Array) -> Array:
    """The point with the same weights and intercept, and with t = ‖v‖²."""
    real, weights = x.copy(), x[: program.movable]
    real[program.t] = weights @ weights
    return real


def solve_by_newton(program: Program, start: Array, should_stop: ShouldStop) -> Solution | None:
    """A local minimum and its α; None if some row is not smooth, or if the steps stall."""
    if program.losses is None or not program.losses.all() or program.is_wide:
        return None
    x = real_model(program, start)
    residuals = program.residuals(x)
    value = value_at(program, x, residuals)
    for _ in range(_MOST_STEPS):
        step, bend, slope = _newton_step(program, x, residuals)
        if should_stop() or not slope <= 0:
            return None
        is_last = -slope <= _ACCURACY * value
        for length in 0.5 ** np.arange(_MOST_HALVINGS):
            point = real_model(program, x + length * step + length**2 * bend)
            residuals = program.residuals(point)
            there = value_at(program, point, residuals)
            if is_last or there <= value + _ENOUGH_GAIN * length * slope:
                break
        else:
            return None
        x, value = point, there
        if is_last:
            return Solution(x, program.slopes(residuals), value)
    return None


def _newton_step(program: Program, x: Array, residuals: Array) -> tuple[Array, Array, float]:
    """The step, a term of second order to add to it, and the objective's slope along it."""
    movable, t, lam = program.movable, program.t, program.curvature / 2
    gradient = program.quadratic * x - program.combine(program.slopes(residuals))
    kappa = gradient[t] = gradient[t] - program.curvature * x[t] + lam
    # The step in t follows from that in v, and so drops out.
    tie, gram = np.eye(program.size), program.gram(program.curvatures(residuals))
    tie[t, :movable], tie[t, t] = 2 * x[:movable], 0
    diagonal = program.quadratic + 1e-12 * np.diag(gram)
    diagonal[:movable], diagonal[t] = 2 * max(kappa, lam / 10), 1.0
    _, step, failed = dposv(tie.T @ gram @ tie + np.diag(diagonal), -gradient @ tie)
    # A step adds its squared length to t, which shifts all scores. The intercept takes that back.
    bend, b = np.zeros(program.size), program.b
    if program.has_intercept and gram[b, b] > 0:
        bend[b] = -gram[b, t] / gram[b, b] * (step[:movable] @ step[:movable])
    return step, bend, np.nan if failed else float(gradient @ tie @ step)
