"""A quick guess at the soft optimum, by Newton's method on the hinge with its kink rounded off.

The guess only picks the rows that the exact method starts with, so it need not be right.
"""

import math

import numpy as np
from scipy.linalg.lapack import dposv

from gsc_cvx.margin.program import Program
from gsc_cvx.problem.validation import Array

_MAX_STEPS = 12
_BAND_ROWS = 12  # per variable: enough rows in the rounded part for a steady Hessian
_THINNING = 5
_SETTLED = 0.15  # a step that moves the rows by this share of the band is the last


def guess_optimum(program: Program, start: Array | None) -> Array | None:
    """A point near the relaxation's optimum, or None if that does not seem to have ‖w‖ = t > 0."""
    x = _coarse_guess(program) if start is None else start
    least = _BAND_ROWS * program.size
    while x is not None:
        x, residuals = _newton(program, x, max(least, program.count // (3 * _THINNING)))
        if x is None or program.count < 4 * _THINNING * least:
            break
        program = program.subset(*near_kink(residuals, program.count // (2 * _THINNING)))
    return x


def near_kink(residuals: Array, count: int) -> tuple[Array, Array]:
    """The rows nearest their kinks, and a mask of the other rows that are charged."""
    distances = np.abs(residuals)
    rows = np.flatnonzero(distances <= np.partition(distances, count)[count])[: 2 * count]
    folded = residuals > 0
    folded[rows] = False
    return rows, folded


def _coarse_guess(program: Program) -> Array | None:
    """The guess for a sample of the rows, which starts from the difference of the class means."""
    if program.count > 2 * _THINNING * _BAND_ROWS * program.size:
        sample = program.sample(program.count // _THINNING)
        x = _coarse_guess(sample)
        return x if x is None else _newton(sample, x, sample.count // 4)[0]
    weights = program.caps
    if program.size > program.t + 1:
        labels = program.tail[1]
        weights = weights * (1 - labels * (weights @ labels))
    x = program.combine(weights)
    x[program.t :] = 0
    spread = program.times(x).std()
    return _newton(program, x / spread, program.count // 2)[0] if spread > 0 else None


def _newton(program: Program, x: Array, band_rows: int) -> tuple[Array | None, Array]:
    """The smoothed optimum and its shortfalls, with about `band_rows` rows in the rounded part."""
    movable, t = program.movable, program.t
    x = x.copy()
    x[t] = math.sqrt(x[:movable] @ x[:movable])
    residuals = program.residuals(x)
    distances = np.abs(residuals[:: max(1, band_rows // 1000)])
    rank = min(band_rows * len(distances) // program.count, len(distances) - 1)
    width = 2 * np.partition(distances, rank)[rank]
    for _ in range(_MAX_STEPS):
        if not (width > 1e-9 and (x[t] > 1e-9 or not movable)):
            return None, residuals
        step, slope, is_convex = _newton_step(program, x, residuals, width)
        if not slope <= 0:
            return None, residuals
        before = residuals
        x, residuals = _line_search(program, x, step, slope, residuals, width)
        change = residuals - before
        if change @ change < (_SETTLED * width) ** 2 * program.count:
            break
    return (x if is_convex else None), residuals


def _charges(program: Program, residuals: Array, width: float) -> Array:
    """The smoothed hinges' slopes, which stand in for α."""
    charges = residuals * (1 / width)
    charges += 0.5
    charges.clip(0, 1, out=charges)
    charges *= program.caps
    return charges


def _newton_step(
    program: Program, x: Array, residuals: Array, width: float
) -> tuple[Array, float, bool]:
    """The step with t tied to ‖w‖, its slope, and whether the tie pulls as a convex one would."""
    movable, t = program.movable, program.t
    gradient = program.quadratic * x - program.combine(_charges(program, residuals, width))
    band = np.flatnonzero(np.abs(residuals) < width / 2)
    stride = max(1, len(band) // (2 * _BAND_ROWS * program.size))
    band = band[::stride]
    rows = program.dense(band, np.sqrt(program.caps[band] * (stride / width)))
    # The step in t follows from that in w, and so drops out.
    tie = np.eye(program.size)
    tie[t, :movable], tie[t, t] = x[:movable] / (x[t] or 1.0), 0
    hessian = tie.T @ (rows.T @ rows + np.diag(program.quadratic)) @ tie
    cone_multiplier = gradient[t]
    turning = max(cone_multiplier / (x[t] or 1.0), 0.1 * program.curvature)
    hessian -= turning * np.outer(tie[t], tie[t])
    hessian[range(movable), range(movable)] += turning
    hessian[range(t, program.size), range(t, program.size)] += 1e-6 * program.caps[0] / width
    gradient = gradient @ tie
    _, step, failed = dposv(hessian, -gradient)
    return step, math.nan if failed else float(gradient @ step), cone_multiplier > 0 or not movable


def _line_search(
    program: Program, x: Array, step: Array, first: float, residuals: Array, width: float
) -> tuple[Array, Array]:
    """Shorten a step of slope `first` until its end's slope is small; the point and shortfalls."""
    movable, t, shift = program.movable, program.t, program.tail[0]
    along, length = program.times(step), 1.0
    for _ in range(20):
        point = x + length * step
        point[t] = math.sqrt(point[:movable] @ point[:movable])
        rate = step.copy()
        rate[t] = point[:movable] @ step[:movable] / (point[t] or 1.0)
        there = residuals - length * along - (point[t] - x[t]) * shift
        charges = _charges(program, there, width)
        slope = (program.quadratic * point) @ rate - charges @ along - rate[t] * (charges @ shift)
        if slope <= 0.3 * abs(first):
            break
        length *= min(max(first / (first - slope), 0.1), 0.7)
    return point, there
