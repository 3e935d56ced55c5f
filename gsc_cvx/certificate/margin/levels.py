"""The two levels that frame a hard margin: none is larger than R, and one below the floor is 0."""

import numpy as np
import scipy.linalg
import scipy.sparse as sp

from ..rounding import EPS, TINY, Array
from .costs import NormCost
from .features import Features
from .matrices import LinearUsers
from .problem import Problem
from .statement import LinearStatement

_LARGEST_FLOOR = 1e-4  # as a share of the data's finest scale
_SAMPLE_ROWS = 101


def ceiling_of(problem: Problem) -> float:
    """R: no s-margin is larger in size, given the best intercept."""
    cost, radius, shifts = _parts(problem)
    movable = cost.plain(radius[None] + TINY, sizes=True)[0] * (1 + cost.distortion)
    rooms = shifts.max(axis=0)
    rooms = np.maximum(*np.split(rooms, 2)) if len(rooms) > 1 else rooms  # a box's two sides
    parts = (movable, cost.p), (radius[cost.immutable], 2), (rooms, 2)
    largest = sum(scipy.linalg.norm(part, order) for part, order in parts if len(part))
    return float(largest * (1 + (2 * len(radius) + 8) * EPS) + TINY)


def floor_of(statement: LinearStatement, problem: Problem) -> float:
    """The rounding level of a margin on the centred data, as far as that is negligible.

    One huge cell, column or budget raises the rounding level above margins that matter.
    """
    finest, level = _finest_scale(statement, problem), ceiling_of(problem)
    if not finest:
        return level
    return min(64 * (len(problem.centre) + 8) * EPS * level, _LARGEST_FLOOR * finest)


def _finest_scale(statement: LinearStatement, problem: Problem) -> float:
    """The size of the smallest feature or of a typical cell; failing both, the least budget.

    It is zero only where all are zero, and so is every margin.
    """
    (cost, radius, shifts), rows = _parts(problem), len(statement.y)
    evenly_spaced = np.arange(0, rows, 1 + rows // _SAMPLE_ROWS)
    sample = Features(statement.X, problem.centre).rows(evenly_spaced)
    parts = cost.plain(sample), sample[:, cost.immutable]
    cells = np.abs(np.concatenate([p.data if sp.issparse(p) else p.ravel() for p in parts]))
    cells = np.sort(cells[cells > 0])
    median = cells[(len(cells) - 1) // 2 :][:1]
    scales = np.concatenate(
        [cost.plain(radius[None], sizes=True)[0], radius[cost.immutable], median]
    )
    scales = scales if scales.any() else shifts.ravel()
    return float(scales[scales > 0].min()) if scales.any() else 0.0


def _parts(problem: Problem) -> tuple[NormCost, Array, Array]:
    """A hard problem's cost, its features' radii, and the sizes of its users' shifts."""
    assert isinstance(problem.cost, NormCost)
    assert isinstance(problem.matrix, LinearUsers)
    assert problem.radius is not None
    return problem.cost, problem.radius, problem.matrix.shifts.sizes()
