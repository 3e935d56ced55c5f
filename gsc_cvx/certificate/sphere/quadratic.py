"""How far a quadratic can fall, proven by one Cholesky factorisation."""

import math

import numpy as np
from scipy.linalg import blas, lapack

from gsc_cvx.data.design import ROUNDING
from gsc_cvx.problem.reduction.curvature import Curvature
from gsc_cvx.problem.validation import Array

_UNDERFLOW = 1e-290


def largest_decrease(
    curvature: Curvature,
    shift: Array | float,
    slope: Array,
    slope_error: float,
    *,
    spare: float = 0.0,
) -> float:
    """An upper bound on −(2r·Δ + ΔᵀMΔ) over all Δ; infinite unless M is proven definite.

    M is the curvature plus diag(shift). With sⱼ² = normsⱼ² + |shiftⱼ|, the true r is within
    slope_error · sⱼ of `slope` in entry j. The factorisation sets aside the curvature
    spare · sⱼ² to pay for that error, and may overwrite the curvature.
    """
    size, count = len(slope), len(curvature.diagonal)
    margin = size * (curvature.error + 4 * (size + 4) * ROUNDING)
    spare = max(spare, margin)
    shift = shift - (margin + spare) * (curvature.norms**2 + np.abs(shift)) - _UNDERFLOW
    pivots = curvature.diagonal + shift[:count]
    if not (pivots > 0).all():
        return math.inf
    roots = np.sqrt(pivots)
    with np.errstate(over="ignore", invalid="ignore"):
        border, leading = curvature.border / roots[:, None], slope[:count] / roots
        corner = curvature.corner - border.T @ border if count else curvature.corner
        corner[np.diag_indices_from(corner)] += shift[count:]
        factor, failed = lapack.dpotrf(corner.T, lower=True, clean=False, overwrite_a=True)
        if failed:
            return math.inf
        rest = blas.dtrsv(factor, slope[count:] - leading @ border, lower=True)
        decrease = (leading @ leading + rest @ rest + size * slope_error**2 / spare) * (1 + margin)
    return float(decrease) if math.isfinite(decrease) else math.inf
