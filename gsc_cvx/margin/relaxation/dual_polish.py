"""Sharpen a hard margin's α, by non-negative least squares on the KKT conditions.

An interior method works with the rows' Gram matrix, which costs α half of its digits. That shows
where the margin is zero, or small beside the largest feature.
"""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import nnls

from gsc_cvx.data.validation import Array
from gsc_cvx.margin.program import Program

_ROWS_PER_VARIABLE = 40
_CORRECTIONS = 3
_FEW_ENTRIES = 2**18


def sharper_duals(program: Program, x: Array, alpha: Array, offset: float) -> Iterator[Array]:
    """Candidates for a better α, from a solver's point and multipliers."""
    yield _cancelled(program, alpha)
    alpha = np.where(alpha > 1e-7 * alpha.max(), alpha, 0.0)
    yield alpha
    yield _cancelled(program, alpha)
    most = max(_ROWS_PER_VARIABLE * program.size, _FEW_ENTRIES // program.size)
    rows = np.argsort(-alpha)[: min(np.count_nonzero(alpha), most)]
    # A margin of zero has g = 0 and c·α ≤ 0.
    along_t = np.eye(program.size)[program.t]
    yield from _fit(program, rows, along_t, program.linear + offset * along_t)
    # Any other has the gradient at x, from the rows that are tight there and the cone's normal.
    weights, normal = x[: program.movable], along_t.copy()
    normal[: program.movable] = -weights / (np.linalg.norm(weights) or 1.0)
    slacks = -program.residuals(x)[rows]
    tight = rows[slacks - slacks.min() <= 1e-5 * abs(x[-1] - offset * x[program.t])]
    yield from _fit(program, tight, normal, program.quadratic * x + program.linear)


def _cancelled(program: Program, alpha: Array) -> Array:
    """A nearby α whose sums over the immutable features and the labels are 0.

    That proves a margin of at most 0 wherever the users' moves outweigh the movable features.
    """
    free = np.r_[program.movable : program.t, program.b : program.size - 1]
    for _ in range(_CORRECTIONS if len(free) else 0):
        gram, step = program.gram(alpha)[np.ix_(free, free)], np.zeros(program.size)
        units = np.sqrt(np.where(np.diag(gram) > 0, np.diag(gram), 1))
        excess = program.combine(alpha)[free] / units
        step[free] = np.linalg.lstsq(gram / np.outer(units, units), excess)[0] / units
        alpha = alpha * np.maximum(1 - program.times(step), 0)
    return alpha


def _fit(program: Program, rows: Array, normal: Array, gradient: Array) -> Iterator[Array]:
    """The α on `rows` that, with a multiple of `normal`, comes nearest to `gradient`."""
    try:
        weights = nnls(np.column_stack([program.dense(rows).T, normal]), gradient)[0]
    except RuntimeError:  # its iteration limit
        return
    alpha = np.zeros(program.count)
    alpha[rows] = weights[:-1]
    yield alpha
