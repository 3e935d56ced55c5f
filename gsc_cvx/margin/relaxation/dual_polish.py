"""Sharpen a hard margin's α until its bound reaches the rounding level."""

import numpy as np
from scipy.optimize import nnls

from gsc_cvx.margin.program import Program
from gsc_cvx.problem.validation import Array

_ROWS_PER_VARIABLE = 40


def sharper_duals(program: Program, alpha: Array, offset: float) -> list[Array]:
    """Candidates for an α with a bound of zero, where an iterative solver left it just above."""
    candidates = [np.where(alpha > 1e-7 * alpha.max(), alpha, 0.0)]
    # Non-negative least squares ends on few rows, with g = 0 and c·α ≤ 0 met to rounding.
    rows = np.flatnonzero(candidates[0])
    rows = rows[np.argsort(-alpha[rows])[: _ROWS_PER_VARIABLE * program.size]]
    slack = np.eye(program.size, 1, -program.t)
    wanted = program.linear.copy()
    wanted[program.t] = offset
    try:
        weights = nnls(np.hstack([program.dense(rows).T, slack]), wanted)[0]
    except RuntimeError:  # its iteration limit
        return candidates
    exact = np.zeros(program.count)
    exact[rows] = weights[:-1]
    return [*candidates, exact]
