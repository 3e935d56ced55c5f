"""A quick guess at the soft optimum, by Newton's method on the Huber-smoothed hinge.

The guess only picks the rows that the exact method starts with, so it need not be right.
"""

import math
from functools import partial

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.margin.program import Program
from gsc_cvx.margin.relaxation.newton import class_difference, line_search, tied_step

_MAX_STEPS = 12
_BAND_ROWS = 12  # per variable: enough rows in the rounded part for a steady Hessian
_THINNING = 5
_SETTLED = 0.35  # a step that moves the rows by this share of the band is the last


def guess_optimum(program: Program, start: Array | None) -> tuple[Array, Array] | None:
    """A point near the optimum, with its residuals; None unless it seems to have ‖w‖ = t > 0."""
    x = _coarse_guess(program) if start is None else start
    part, least = program, _BAND_ROWS * program.size
    while x is not None:
        x, residuals = _newton(part, x, max(least, part.count // (3 * _THINNING)))
        if x is None:
            break
        if part.count < 4 * _THINNING * least:
            return x, residuals if part is program else program.residuals(x)
        part = part.subset(*near_kink(residuals, part.count // (2 * _THINNING)))
    return None


def near_kink(residuals: Array, count: int) -> tuple[Array, Array]:
    """The rows nearest their kinks, and a mask of the other rows that have a loss."""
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
    x = class_difference(program)
    return x if x is None else _newton(program, x, program.count // 2)[0]


def _newton(program: Program, x: Array, band_rows: int) -> tuple[Array | None, Array]:
    """The smoothed optimum and its residuals, with about `band_rows` rows in the rounded part."""
    movable, t = program.movable, program.t
    x = x.copy()
    x[t] = math.sqrt(x[:movable] @ x[:movable])
    residuals = program.residuals(x)
    distances = np.abs(residuals[:: max(1, band_rows // 1000)])
    rank = min(band_rows * len(distances) // program.count, len(distances) - 1)
    width = 2 * np.partition(distances, rank)[rank]
    if not width > 1e-9:
        return None, residuals
    slopes = partial(_slopes, width)
    alpha = slopes(program, residuals)
    for _ in range(_MAX_STEPS):
        if not (x[t] > 1e-9 or not movable):
            return None, residuals
        gram = _hessian(program, residuals, width)
        step, slope, is_convex = tied_step(program, x, program.combine(alpha), gram)
        if not slope <= 0:
            return None, residuals
        before = residuals
        x, residuals, alpha = line_search(program, x, step, slope, residuals, slopes)
        change = residuals - before
        if change @ change < (_SETTLED * width) ** 2 * program.count:
            break
    return (x if is_convex else None), residuals


def _slopes(width: float, program: Program, residuals: Array) -> Array:
    """The smoothed hinges' slopes, which stand in for α."""
    alpha = residuals * (1 / width)
    alpha += 0.5
    alpha.clip(0, 1, out=alpha)
    alpha *= program.caps
    return alpha


def _hessian(program: Program, residuals: Array, width: float) -> Array:
    """That of the smoothed hinges, from some of the rows in the rounded part."""
    band = np.flatnonzero(np.abs(residuals) < width / 2)
    stride = max(1, len(band) // (2 * _BAND_ROWS * program.size))
    band = band[::stride]
    gram = program.gram_of(band, np.sqrt(program.caps[band] * (stride / width)))
    gram[program.b :, program.b :] += 1e-6 * program.caps[0] / width
    return gram
