"""A quick guess at the soft optimum, by Newton's method on the hinge with its kink rounded off.

The guess only picks the rows that the exact method starts with, so it need not be right.
"""

import math

import numpy as np
from scipy.linalg.lapack import dposv

from gsc_cvx.margin.program import Hinges
from gsc_cvx.problem.validation import Array

_MAX_STEPS = 12
_BAND_ROWS = 12  # per variable: enough rows in the rounded part for a steady Hessian
_THINNING = 5
_SETTLED = 0.15  # a step that moves the rows by this share of the band is the last


def guess_optimum(hinges: Hinges, start: Array | None) -> Array | None:
    """A point near the relaxation's optimum, or None if that does not seem to have ‖w‖ = t > 0."""
    x = _coarse_guess(hinges) if start is None else start
    least = _BAND_ROWS * hinges.size
    while x is not None:
        x, shortfalls = _newton(hinges, x, max(least, hinges.count // (3 * _THINNING)))
        if x is None or hinges.count < 4 * _THINNING * least:
            break
        hinges = hinges.subset(*near_kink(shortfalls, hinges.count // (2 * _THINNING)))
    return x


def near_kink(shortfalls: Array, count: int) -> tuple[Array, Array]:
    """The rows nearest their kinks, and a mask of the other rows that are charged."""
    distances = np.abs(shortfalls)
    rows = np.flatnonzero(distances <= np.partition(distances, count)[count])[: 2 * count]
    folded = shortfalls > 0
    folded[rows] = False
    return rows, folded


def _coarse_guess(hinges: Hinges) -> Array | None:
    """The guess for a sample of the rows, which starts from the difference of the class means."""
    if hinges.count > 2 * _THINNING * _BAND_ROWS * hinges.size:
        sample = hinges.sample(hinges.count // _THINNING)
        x = _coarse_guess(sample)
        return x if x is None else _newton(sample, x, sample.count // 4)[0]
    weights = hinges.caps
    if hinges.size > hinges.t + 1:
        labels = hinges.tail[1]
        weights = weights * (1 - labels * (weights @ labels))
    x = hinges.combine(weights)
    x[hinges.t :] = 0
    spread = hinges.times(x).std()
    return _newton(hinges, x / spread, hinges.count // 2)[0] if spread > 0 else None


def _newton(hinges: Hinges, x: Array, band_rows: int) -> tuple[Array | None, Array]:
    """The smoothed optimum and its shortfalls, with about `band_rows` rows in the rounded part."""
    movable, t = hinges.movable, hinges.t
    x = x.copy()
    x[t] = math.sqrt(x[:movable] @ x[:movable])
    shortfalls = hinges.shortfalls(x)
    distances = np.abs(shortfalls[:: max(1, band_rows // 1000)])
    rank = min(band_rows * len(distances) // hinges.count, len(distances) - 1)
    width = 2 * np.partition(distances, rank)[rank]
    for _ in range(_MAX_STEPS):
        if not (width > 1e-9 and (x[t] > 1e-9 or not movable)):
            return None, shortfalls
        step, slope, is_convex = _newton_step(hinges, x, shortfalls, width)
        if not slope <= 0:
            return None, shortfalls
        before = shortfalls
        x, shortfalls = _line_search(hinges, x, step, slope, shortfalls, width)
        change = shortfalls - before
        if change @ change < (_SETTLED * width) ** 2 * hinges.count:
            break
    return (x if is_convex else None), shortfalls


def _charges(hinges: Hinges, shortfalls: Array, width: float) -> Array:
    """The smoothed hinges' slopes, which stand in for α."""
    charges = shortfalls * (1 / width)
    charges += 0.5
    charges.clip(0, 1, out=charges)
    charges *= hinges.caps
    return charges


def _newton_step(
    hinges: Hinges, x: Array, shortfalls: Array, width: float
) -> tuple[Array, float, bool]:
    """The step with t tied to ‖w‖, its slope, and whether the tie pulls as a convex one would."""
    movable, t = hinges.movable, hinges.t
    gradient = hinges.quadratic * x - hinges.combine(_charges(hinges, shortfalls, width))
    band = np.flatnonzero(np.abs(shortfalls) < width / 2)
    stride = max(1, len(band) // (2 * _BAND_ROWS * hinges.size))
    band = band[::stride]
    rows = hinges.dense(band, np.sqrt(hinges.caps[band] * (stride / width)))
    # The step in t follows from that in w, and so drops out.
    tie = np.eye(hinges.size)
    tie[t, :movable], tie[t, t] = x[:movable] / (x[t] or 1.0), 0
    hessian = tie.T @ (rows.T @ rows + np.diag(hinges.quadratic)) @ tie
    tension = gradient[t]
    turning = max(tension / (x[t] or 1.0), 0.1 * hinges.curvature)
    hessian -= turning * np.outer(tie[t], tie[t])
    hessian[range(movable), range(movable)] += turning
    hessian[range(t, hinges.size), range(t, hinges.size)] += 1e-6 * hinges.caps[0] / width
    gradient = gradient @ tie
    _, step, failed = dposv(hessian, -gradient)
    return step, math.nan if failed else float(gradient @ step), tension > 0 or not movable


def _line_search(
    hinges: Hinges, x: Array, step: Array, first: float, shortfalls: Array, width: float
) -> tuple[Array, Array]:
    """Shorten a step of slope `first` until its end's slope is small; the point and shortfalls."""
    movable, t, push = hinges.movable, hinges.t, hinges.tail[0]
    along, length = hinges.times(step), 1.0
    for _ in range(20):
        point = x + length * step
        point[t] = math.sqrt(point[:movable] @ point[:movable])
        rate = step.copy()
        rate[t] = point[:movable] @ step[:movable] / (point[t] or 1.0)
        there = shortfalls - length * along - (point[t] - x[t]) * push
        charges = _charges(hinges, there, width)
        slope = (hinges.quadratic * point) @ rate - charges @ along - rate[t] * (charges @ push)
        if slope <= 0.3 * abs(first):
            break
        length *= min(max(first / (first - slope), 0.1), 0.7)
    return point, there
