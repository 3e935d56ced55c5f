"""The convex sets of weights over which node solvers minimise, whatever the cost.

A region is an array of three rows, with a column for each movable weight and one more. It says
lower·t ≤ w ≤ upper·t and cut·w ≥ level·t, where the level is the cut's last entry. If t has an
entry for each weight, each limit refers to that weight's own, and there is no cut.
"""

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data.matrix import Matrix
from gsc_cvx.data.validation import Array
from gsc_cvx.margin.program import Program

LOWER, UPPER, CUT = range(3)
LARGEST_MU = 1e30


def box_regions(lower: Array, upper: Array) -> Array:
    """Regions with these limits and no cut."""
    regions = np.zeros((len(lower), 3, lower.shape[1] + 1))
    regions[:, LOWER, :-1], regions[:, UPPER, :-1] = lower, upper
    return regions


def whole_regions(count: int, movable: int) -> Array:
    """Regions that say only |wⱼ| ≤ t."""
    ones = np.ones((count, movable))
    return box_regions(-ones, ones)


def region_rows(program: Program, region: Array, basis: Array | None = None) -> Matrix:
    """The normals n, with n·x ≥ 0, of a region whose weights are in the axes `basis`."""
    movable, (lower, upper, cut) = program.movable, region[:, :-1]
    if program.is_wide and basis is None:
        return _sparse_rows(program, region)
    axes = np.eye(movable) if basis is None else basis.T
    rows, own = np.zeros((2 * movable + 1, program.size)), _own_norms(program)
    rows[:, :movable] = np.vstack([axes, -axes, cut @ axes])
    rows[np.arange(2 * movable), np.tile(own, 2)] = np.append(-lower, upper)
    rows[-1, program.t] = -region[CUT, -1]
    return rows if cut.any() else rows[:-1]


def support(regions: Array, of_weights: Array, of_norms: Array) -> tuple[Array, Array]:
    """For each region, the most that of_weights·w + of_norms·t gains per unit of each entry of t.

    Also the multiplier μ of the cut that shows it. With a cut this is a continuous knapsack.
    """
    lower, upper, cut = regions[:, LOWER, :-1], regions[:, UPPER, :-1], regions[:, CUT, :-1]
    if of_norms.shape[1] > 1:
        return of_norms + np.maximum(of_weights * lower, of_weights * upper), np.zeros(len(lower))
    widths, level = upper - lower, regions[:, CUT, -1] - np.vecdot(cut, lower)
    shortage = level - np.vecdot(cut * widths, of_weights > 0)
    # As μ passes each of these, one coordinate changes to the end at which the cut is higher.
    changes = (of_weights > 0) != (cut > 0)
    kinks = np.abs(of_weights) / np.maximum(np.abs(cut), 1e-100) * changes
    order = np.argsort(kinks, axis=1)
    gained = np.take_along_axis(np.abs(cut) * widths * changes, order, 1).cumsum(axis=1)
    last = np.minimum((gained < shortage[:, None]).sum(axis=1), lower.shape[1] - 1)
    rows = np.arange(len(lower))
    mu = np.minimum(kinks[rows, order[rows, last]] * (shortage > 0), LARGEST_MU)
    rises = np.maximum(of_weights + mu[:, None] * cut, 0)
    most = np.vecdot(of_weights, lower) - mu * level + np.vecdot(rises, widths)
    return of_norms + most[:, None], mu


def rotated(x: Array, basis: Array | None) -> Array:
    """Points with their movable weights in the axes `basis`; None is the identity."""
    if basis is None:
        return x
    return np.concatenate([x[..., : len(basis)] @ basis, x[..., len(basis) :]], axis=-1)


def unrotated(x: Array, basis: Array | None) -> Array:
    """The inverse of `rotated`."""
    return rotated(x, None if basis is None else basis.T)


def _own_norms(program: Program) -> Array:
    """For each movable weight, the position in x of the entry of t that limits it."""
    return program.t + np.arange(program.movable) % program.norms


def _sparse_rows(program: Program, region: Array) -> Matrix:
    units, (lower, upper, cut) = sp.eye_array(program.size, format="csr"), region[:, :-1]
    weights, norms = units[: program.movable], units[_own_norms(program)]
    rows = [weights - norms * lower[:, None], norms * upper[:, None] - weights]
    if cut.any():
        rows.append(sp.csr_array(cut[None]) @ weights - region[CUT, -1] * norms[[0]])
    return sp.vstack(rows, format="csr")
