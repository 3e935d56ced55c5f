"""A smooth program and a thread's working memory, as the padded arrays that the kernel takes."""

from typing import NamedTuple

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.jit.aligned import aligned_zeros, padded
from gsc_cvx.jit.decorators import constants
from gsc_cvx.jit.simd import STRIDE
from gsc_cvx.margin.nodes.sqp.loss_table import LossTable, table_of
from gsc_cvx.margin.program import Program
from gsc_cvx.margin.regions import rotated

# The rows of `SmoothProgram.diagonals`. DAMPED has a little more, as the Hessian may be singular.
QUADRATIC, DAMPED = constants(range(2))
# The rows of `Terms.table`. A squared hinge has no cap, but a compliance: dr/dα.
LEVEL, CAP, COMPLIANCE = constants(range(3))
# The rows of `Model.vectors`. SUMS and the next are Σαᵢnᵢ over the classes −1 and +1, and LOSSES
# begins with their losses.
POINT, LOSSES, SUMS = constants(range(3))
# In `Model.counts`: how many rows have a loss, and whether `inverse` is up to date.
ACTIVE, IS_FACTORED = constants(range(2))
# The rows of `Workspace.vectors`.
TRIAL, AGGREGATE, KINKS, GAINS, FREE_STEP, CORRECTION, _VECTORS = constants(range(7))
QP_COLUMNS = 6

_PROXIMAL = 1e-9  # of the Hessian's largest possible diagonal


class Terms(NamedTuple):
    """The rows of penalties and constraints."""

    normals: Array
    table: Array


class SmoothProgram(NamedTuple):
    """`Program` for the kernel, with its users sorted by class."""

    normals: Array
    caps: Array
    negatives: int  # how many users have the label −1
    loss: LossTable
    level: float
    terms: Terms
    diagonals: Array
    curvature: float
    size: int
    movable: int
    t: int
    norms: int


class Model(NamedTuple):
    """The quadratic model of the users' losses at a point."""

    vectors: Array
    counts: Array
    active: Array  # the rows that have a loss
    derivatives: Array  # for each of them, its cap times ψ′ and times ψ″
    inverse: Array  # L⁻ᵀ, where the Hessian is LLᵀ


class Workspace(NamedTuple):
    """What one thread needs, beside its models."""

    vectors: Array
    squares: Array  # two matrices of the Hessian's size
    multipliers: Array  # of the QP's rows
    rows: Array  # of the QP, times L⁻¹
    table: Array  # with QP_COLUMNS numbers for each of those
    gram: Array
    free: Array  # the rows whose multipliers are between their limits
    flops: Array  # one counter


def pack_program(program: Program, basis: Array | None) -> SmoothProgram:
    """Lay out `program`, with the movable weights in the axes `basis`."""
    users, size, width = program.users, program.size, padded(program.size, STRIDE)
    order = np.argsort(program.signs[:users], kind="stable")
    rows, caps = aligned_zeros(program.count, width), program.caps[order]
    rows[:, :size] = rotated(program.dense(np.append(order, np.arange(users, len(rows)))), basis)
    diagonals = aligned_zeros(2, width)
    diagonals[:, :size] = program.quadratic
    diagonals[DAMPED] += _PROXIMAL * (caps @ rows[:users] ** 2)
    diagonals[DAMPED, diagonals[DAMPED] == 0] = _PROXIMAL
    assert program.losses is not None
    is_squared, weights = program.losses[users:] > 0, program.caps[users:]
    limits, compliances = np.where(is_squared, np.inf, weights), is_squared / (2 * weights)
    return SmoothProgram(
        normals=rows[:users],
        caps=caps,
        negatives=int(np.count_nonzero(program.signs[:users] < 0)),
        loss=table_of(program.users_loss),
        level=float(program.users_loss.level),
        terms=Terms(rows[users:], np.array([program.levels[users:], limits, compliances])),
        diagonals=diagonals,
        curvature=float(program.curvature),
        size=size,
        movable=program.movable,
        t=program.t,
        norms=program.norms,
    )


def qp_rows(program: SmoothProgram) -> int:
    """The terms, a region's lower sides, its upper sides, its cut, and t ≥ 0."""
    return len(program.terms.normals) + 2 * program.movable + 1 + program.norms


def make_model(program: SmoothProgram) -> Model:
    """One that is at no point yet."""
    users, width = program.normals.shape
    vectors, active = aligned_zeros(SUMS + 2, width), np.empty(users, np.uintp)
    vectors[POINT] = np.nan
    square = aligned_zeros(width, width)
    return Model(vectors, np.zeros(2, np.int64), active, np.empty((2, users)), square)


def make_workspace(program: SmoothProgram) -> Workspace:
    """Fresh scratch memory."""
    width, count = program.normals.shape[1], qp_rows(program)
    return Workspace(
        vectors=aligned_zeros(_VECTORS, width),
        squares=aligned_zeros(2, width, width),
        multipliers=np.zeros(count),
        rows=aligned_zeros(count, width),
        table=np.zeros((QP_COLUMNS, count)),
        gram=np.empty((count, count)),
        free=np.zeros(count, np.int64),
        flops=np.zeros(1, np.int64),
    )
