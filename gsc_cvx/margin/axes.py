"""The choice of a basis for the movable weights: the principal axes of a Hessian.

The objective's level sets lie along those axes, so a box in them fits a level set closely, and
only the few axes along which the objective is flat need many splits.
"""

from dataclasses import replace

import numpy as np

from gsc_cvx.data.blocks import row_slices
from gsc_cvx.data.validation import Array
from gsc_cvx.margin.program import Program
from gsc_cvx.margin.row_stack import written_out

_ROWS_AT_KINK, _SHARE_AT_KINK = 20, 0.1  # per variable, and of all rows; the larger counts
_BLOCK_ROWS = 2000


def axes_near(program: Program, x: Array) -> Array:
    """The axes of the objective's level sets near a point, the flattest first."""
    part = narrowed(program)
    count = max(_ROWS_AT_KINK * part.size, int(_SHARE_AT_KINK * part.count))
    return _principal_axes(part, rounded_hessian(part, program.residuals(x), count))


def axes_of_rows(program: Program, alpha: Array) -> Array:
    """The axes of the users in the proportions `alpha`, the flattest first.

    Far from the optimum a loss grows with a row's length and not with its square, so a long row
    weighs less.
    """
    part, rows = narrowed(program), np.flatnonzero(alpha[: program.users])
    blocks = (part.dense(rows[some]) for some in row_slices(len(rows), _BLOCK_ROWS))
    lengths = np.hstack([np.linalg.norm(block[:, : part.movable], axis=1) for block in blocks])
    weights = alpha[rows] / np.where(lengths > 0, lengths, 1.0)
    return _principal_axes(part, part.subset(rows).gram(weights))


def turned_towards(basis: Array, direction: Array) -> Array:
    """The basis with `direction` as its first axis, and the others changed as little as can be.

    A Householder reflection takes the nearest axis there. The best models then lie in one thin
    slab of the box, in place of a corner that several slabs share.
    """
    if not direction.any():
        return basis
    cosines = basis.T @ direction / np.linalg.norm(direction)
    nearest = int(np.abs(cosines).argmax())
    normal = cosines + np.sign(cosines[nearest]) * np.eye(len(basis))[nearest]
    turned = basis - 2 * np.outer(basis @ normal, normal) / (normal @ normal)
    return np.column_stack([turned[:, nearest], np.delete(turned, nearest, axis=1)])


def axes_of_spread(program: Program) -> Array:
    """The axes of the movable features' spread about their mean, the flattest first."""
    part = narrowed(program)
    kept = np.append(np.arange(part.movable), np.arange(part.b, part.b + part.has_intercept))
    gram = part.gram(np.ones(part.count))[np.ix_(kept, kept)]
    return np.linalg.eigh(profiled(gram, np.arange(part.movable)))[1]


def rounded_hessian(program: Program, residuals: Array, rows_at_kink: int) -> Array:
    """The objective's Hessian, with the users' hinges rounded off over some rows at the kink."""
    curvatures, users = program.curvatures(residuals), program.users
    if not program.users_loss.is_smooth:
        own = residuals[:users]
        distances = own.max() - own if program.is_hard else np.abs(own)
        near = np.argsort(distances)[:rows_at_kink]
        width = 2 * distances[near[-1]] + 1e-9
        curvatures[near] = np.minimum(program.caps[near], 1 / program.size) / width
    rows = np.flatnonzero(curvatures)
    return program.subset(rows).gram(curvatures[rows]) + np.diag(program.quadratic)


def profiled(hessian: Array, kept: Array) -> Array:
    """The Hessian in some variables when the others adapt to them: a Schur complement."""
    others = np.setdiff1d(np.arange(len(hessian)), kept)
    cross, rest = hessian[np.ix_(others, kept)], hessian[np.ix_(others, others)]
    return hessian[np.ix_(kept, kept)] - cross.T @ np.linalg.lstsq(rest, cross)[0]


def narrowed(program: Program) -> Program:
    """A wide program without its immutable columns, so that its Hessian is small; others as is."""
    if not program.is_wide or program.movable == program.t or program.is_chunked:
        return program
    features = written_out(program.features)[:, : program.movable]
    linear = np.delete(program.linear, np.s_[program.movable : program.t])
    return replace(program, features=features, linear=linear)


def _principal_axes(program: Program, hessian: Array) -> Array:
    """The immutable weights and the intercept adapt. t and a hard margin do not."""
    weights = np.arange(program.t)
    free = np.append(weights, np.arange(program.b, program.b + program.has_intercept))
    return np.linalg.eigh(profiled(hessian[np.ix_(free, free)], np.arange(program.movable)))[1]
