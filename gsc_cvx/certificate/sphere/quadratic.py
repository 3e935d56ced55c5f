"""The one lemma on which every factorisation of both checkers rests.

Let a symmetric matrix be known to within η·sᵢ·sⱼ in entry (i, j). By Cauchy and Schwarz, for any
positive pᵢ with a sum of 1, its error on a vector u is at most η(Σsᵢ|uᵢ|)² ≤ Σ(η/pᵢ)sᵢ²uᵢ². So once
(η/pᵢ)sᵢ² is taken off its diagonal, the computed matrix lies below the true one. Cholesky's own
rounding has the same form, and is added to η.
"""

import numpy as np
from scipy.linalg import blas, lapack

from ..rounding import Array
from .design import ROUNDING

UNDERFLOW = 1e-290  # more than underflow takes from an entry during a factorisation


def least_value(
    hessian: Array,
    cross: Array,
    corner: Array,
    squares: Array,
    error: float,
    share: float,
    arrow: tuple[Array, Array] | None = None,
) -> Array | None:
    """S such that uᵀ·hessian·u + 2uᵀ·cross·t + tᵀ·corner·t ≥ tᵀSt, for every u and t.

    Args:
        hessian: It is overwritten. The result is None unless it is proven positive definite.
        cross: A row for each entry of u, and a column for each entry of t.
        corner: A row and a column for each entry of t.
        squares: The lemma's s², for u and then for t.
        error: The lemma's η.
        share: The part of the lemma's p that goes to t.
        arrow: (diagonal, border), for a Hessian [[diag(diagonal), border], [borderᵀ, hessian]].
    """
    size, kept = cross.shape
    error += (2 * len(squares) + 24) * ROUNDING
    margins = error * size / (1 - share) * squares[:size] + UNDERFLOW
    count = size - len(hessian)
    hessian[np.diag_indices_from(hessian)] -= margins[count:]
    with np.errstate(over="ignore", invalid="ignore"):
        explained = np.zeros((kept, kept))
        if arrow is not None:  # the first steps of Cholesky's method, which fill in nothing
            pivots = arrow[0] - margins[:count]
            if not (pivots > 0).all():
                return None
            border, top = (part / np.sqrt(pivots)[:, None] for part in (arrow[1], cross[:count]))
            hessian, cross = hessian - border.T @ border, cross[count:] - border.T @ top
            explained = top.T @ top
        if len(hessian):
            factor, failed = lapack.dpotrf(hessian.T, lower=True, clean=False, overwrite_a=True)
            if failed or not np.isfinite(np.diag(factor)).all():
                return None
            # Solving for several columns at once would start BLAS's threads, which costs more.
            rows = np.array([blas.dtrsv(factor, column, lower=True) for column in cross.T]).T
            explained = explained + rows.T @ rows
        # The factor's last columns may be longer than their s, and their rounding is in proportion.
        sizes = np.maximum(squares[size:], np.diag(explained))
        least = corner - explained - np.diag(error * kept / share * sizes + UNDERFLOW)
    return least if np.isfinite(least).all() else None
