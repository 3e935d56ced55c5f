"""The hinge program and a thread's working memory, as the padded arrays that the kernels take."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data.matrix import Sparse
from gsc_cvx.data.validation import Array
from gsc_cvx.jit.aligned import aligned_zeros, padded
from gsc_cvx.jit.decorators import constants
from gsc_cvx.jit.simd import STRIDE
from gsc_cvx.margin.nodes.active_set import basis_updates
from gsc_cvx.margin.nodes.active_set.basis_updates import BOUND, CAP, FIRST, OWNER, Shape
from gsc_cvx.margin.program import Program
from gsc_cvx.margin.row_stack import written_out

BLOCK = 4 * STRIDE
_LEAST_MARGIN = 1e-9
# The rows of a region: lower·t ≤ w ≤ upper·t where BOXED is 1, and cut·x ≥ 0.
LOWER, UPPER, BOXED, CUT_NORMAL, REGION_ROWS = constants(range(5))
# NEXT_SWEEP is the count of flops at which the search next prices all rows.
CANDIDATES, CURSOR, CLOCK, FLOPS, SWEPT, NEXT_SWEEP, COUNTERS = constants(range(7))
# The rows of a workspace's places: by place on the candidate list, by place again, and by data row.
ROW, LAST_USED, PLACE, PLACES_ROWS = constants(range(4))


class PackedProgram(NamedTuple):
    """`Program` for the kernels.

    Dense rows are held twice, and `starts` is empty. Sparse rows are held in CSR form, `blocks` is
    empty, and `normals` has one line for each of their columns: a row is a combination of those.

    A basis holds each variable in a unit of its own, so that its tests for noise mean the same for
    all of them. A region's constraints are on x / `t_unit`, for the same reason.
    """

    normals: Array
    blocks: Array  # the rows again for pricing: BLOCK of them side by side, over their levels
    starts: Array
    columns: Array
    entries: Array
    caps: Array
    levels: Array
    row_scales: Array  # a term's row and level are multiplied by this, and its α and cap divided
    units: Array  # one line, as multiples of `t_unit`
    t_unit: float
    spreads: Array  # under a box cost, how much each weight's sign matters to the rows
    cold: Array  # the basis of α = 0, to be computed by its first solve
    shape: Shape
    may_be_infeasible: bool  # whether a constraint rules out x = 0
    least_x: float  # in tests for noise, a smaller x counts as this large,
    least_value: float  # and likewise a smaller distance of the value from
    neutral_value: float  # this one, which stands for an objective of zero


class Workspace(NamedTuple):
    """What one thread needs for solving."""

    scratch: Array
    candidates: Array  # as `PackedProgram.blocks`, with a line more for the rows' statuses
    violations: Array  # a line for each block
    places: Array
    counters: Array
    stop: Array  # one flag, which another thread may raise


def pack_program(
    program: Program, rotation: Array | None = None, offset: float = 0.0, margin: float = 0.0
) -> PackedProgram:
    """Lay out `program`, with the movable weights in the basis `rotation`.

    A hard `margin` is a guess of the optimum's size. Its `offset` would swamp the rows, so it moves
    to the objective: x's last entry is then less by offset·t.
    """
    norms, program = program.norms, _without_squares(program)
    size, users = program.size, program.users
    rows, normals, largest = _normals(program, rotation, offset)
    linear = program.linear + offset * program.linear[-1] * (np.arange(size) == program.t)
    least_x, least_value, penalty = 1e-3, 1e-300, math.sqrt(program.curvature)
    if program.is_hard:
        smallest = largest[: program.t].min(initial=1.0, where=largest[: program.t] > 0)
        shift = largest[program.t : program.b].max()
        penalty = margin = max(margin, shift, smallest, _LEAST_MARGIN)
        least_x = 1e-3 * margin * (margin + offset)
        least_value = max(1e-3 * least_x, offset * max(1e-2 * margin, 1e-6))
    units = _units(program, norms, largest, penalty)
    columns = (normals if rows is None else rows)[:users, : program.movable]
    spreads = _spreads(columns) if norms > 1 else np.ones(program.movable)
    normals *= units

    terms = normals[users : program.count] if rows is None else rows[users:] @ normals[:size]
    scales = np.append(np.ones(users), _reciprocal_power_of_two(np.abs(terms).max(axis=1)))
    levels = program.levels * scales
    if rows is None:
        terms *= scales[users:, None]
        rows = sp.csr_array((0, size))
        blocks = aligned_zeros(len(normals) // BLOCK, size + 1, BLOCK)
        blocks[:, :size] = normals[:, :size].reshape(-1, BLOCK, size).transpose(0, 2, 1)
        blocks[:, size].flat[: program.count] = levels
    else:
        blocks = aligned_zeros(0, BLOCK)
        rows.data *= np.repeat(scales, np.diff(rows.indptr))
    return PackedProgram(
        normals=normals,
        blocks=blocks.reshape(-1, BLOCK),
        # Unsigned indices spare the kernels a test for negative ones.
        starts=rows.indptr.astype(np.uint64)[: None if program.is_sparse else 0],
        columns=rows.indices.astype(np.uint32),
        entries=rows.data,
        caps=program.caps / scales,
        levels=levels,
        row_scales=scales,
        units=units / units[0, program.t],
        t_unit=float(units[0, program.t]),
        spreads=spreads,
        cold=_cold_basis(program, linear * units[0, :size], largest.sum() + offset, units),
        shape=Shape(size, program.movable, program.t, norms, program.b, float(program.curvature)),
        may_be_infeasible=bool((levels[program.caps == np.inf] > 0).any()),
        least_x=least_x,
        least_value=least_value,
        neutral_value=-(offset**2) / 2,
    )


def _without_squares(program: Program) -> Program:
    """The same problem in hinges and constraints alone, with further variables after t.

    A term C·max(r, 0)² becomes the constraint r ≤ κs, where s joins the regulariser and
    κ² = curvature/2C. Its multiplier is the term's α. Opposite rows, which a ridge has for each
    weight, are never both positive and so can share their s.
    """
    if program.losses is None:
        return program
    rows = np.flatnonzero(program.losses)
    normals, caps = program.dense(rows), program.caps.copy()
    first_entries = normals[np.arange(len(rows)), np.argmax(normals != 0, axis=1)]
    keys = np.column_stack([normals * np.sign(first_entries)[:, None] + 0.0, caps[rows]])
    variables = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    count = int(variables.max()) + 1
    columns = np.zeros((count, program.count))
    columns[variables, rows], caps[rows] = np.sqrt(program.curvature / (2 * caps[rows])), np.inf
    return replace(
        program,
        tail=np.vstack([program.tail[: program.norms], columns, program.tail[program.norms :]]),
        linear=np.insert(program.linear, program.b, np.zeros(count)),
        norms=program.norms + count,
        caps=caps,
        losses=None,
    )


def _normals(
    program: Program, rotation: Array | None, offset: float
) -> tuple[Sparse | None, Array, Array]:
    """Any sparse rows, `PackedProgram.normals`, and bounds on the columns of the users' rows."""
    size, users = program.size, program.users
    rows, lines = program.factored() if program.is_sparse else (None, program.dense())
    normals = aligned_zeros(padded(len(lines), BLOCK), padded(size, STRIDE))
    normals[: len(lines), :size] = lines
    if rotation is not None:
        normals[:, : program.movable] = normals[:, : program.movable] @ rotation
    if rows is None:
        normals[:, program.t] += offset * normals[:, size - 1]
        return rows, normals, np.maximum(normals[:users].max(axis=0), -normals[:users].min(axis=0))
    if offset:
        rows = sp.csr_array(rows + rows[:, [-1]] @ sp.eye_array(1, size, k=program.t) * offset)
    return rows, normals, abs(rows[:users]).max(axis=0).toarray().ravel() @ np.abs(normals[:size])


def _spreads(columns: Any) -> Array:
    """The geometric mean of each column's sums of squares above and below 0.

    Where only one of them is large, the weight has a sign that harms few rows, and a split on it
    leaves that half as weak as the whole.
    """
    sizes = abs(columns)
    below, above = ((part**2).sum(axis=0) for part in (sizes - columns, sizes + columns))
    return np.sqrt(below) * np.sqrt(above) + 1e-6 * (below + above) + 1e-100


def packed_bytes(program: Program) -> int:
    """The memory that one `PackedProgram` takes."""
    squares = 0 if program.losses is None else int(np.count_nonzero(program.losses)) // 2
    width = padded(program.size + squares, STRIDE)
    if program.is_sparse:
        entries = written_out(program.features).size + program.tail.size + squares * program.count
        return int(12 * entries + 24 * width**2)
    return 16 * padded(program.count, BLOCK) * (width + 1)


def program_point(shape: Shape, x: Array) -> Array:
    """A kernel's point without the variables that stand for squared terms."""
    return np.concatenate([x[: shape.t + shape.norms], x[shape.flat : shape.size]])


def make_region(packed: PackedProgram, lower: Array | float, upper: Array | float) -> Array:
    """The region of a box, with no cut."""
    region, movable = aligned_zeros(REGION_ROWS, packed.normals.shape[1]), packed.shape.movable
    region[LOWER, :movable], region[UPPER, :movable], region[BOXED, :movable] = lower, upper, 1
    return region


def padded_rows(packed: PackedProgram) -> int:
    """The number of rows, rounded up to whole blocks."""
    return padded(len(packed.caps), BLOCK)


def make_workspace(packed: PackedProgram, stop: Array) -> Workspace:
    """Fresh scratch memory. Its pages are only touched as the candidate list grows."""
    rows, size = padded_rows(packed), packed.shape.size
    # The list is dense, so for sparse data it has room for a few bases' worth of rows only.
    blocks = (min(rows, 4 * size + 16 * BLOCK) if len(packed.starts) else rows) // BLOCK
    places = np.zeros((PLACES_ROWS, rows), np.int64)
    places[PLACE] = -1
    return Workspace(
        scratch=aligned_zeros(basis_updates.SCRATCH_ROWS, packed.normals.shape[1]),
        candidates=aligned_zeros(blocks * (size + 2), BLOCK),
        violations=aligned_zeros(blocks, BLOCK),
        places=places,
        counters=np.zeros(COUNTERS, np.int64),
        stop=stop,
    )


def _units(program: Program, norms: int, largest: Array, penalty: float) -> Array:
    """Powers of two: how large each variable is when it matters to a row, or to the penalty."""
    units, movable, t = np.ones((1, len(largest))), program.movable, program.t
    sizes = np.maximum(largest[: program.b], penalty)
    if norms > 1:  # each weight shares its unit with its own entry of t
        sizes[:movable] = sizes[t : t + norms] = np.maximum(sizes[:movable], sizes[t : t + norms])
    else:  # t is about as large as the largest movable weight, and none is larger
        sizes[t] = max(sizes[t], sizes[:movable].min(initial=1.0))
        sizes[:movable] = np.maximum(sizes[:movable], sizes[t])
    units[0, : program.b] = _reciprocal_power_of_two(np.minimum(sizes, 0.5))
    return units


def _reciprocal_power_of_two(sizes: Array) -> Array:
    return np.ldexp(1.0, -np.frexp(sizes)[1])


def _cold_basis(program: Program, linear: Array, ceiling: float, units: Array) -> Array:
    """α = 0, with each flat variable fixed by an artificial constraint, whose cap is 0.

    `ceiling` bounds a hard margin, its offset included.
    """
    size = program.size
    basis = aligned_zeros(FIRST + 2 * size, units.shape[1])
    basis[FIRST + size :, :size] = np.eye(size)
    basis[OWNER] = BOUND
    basis[OWNER, program.movable : program.b] = basis_updates.FREE
    basis[basis_updates.TIGHT, :size] = basis[OWNER, :size] == BOUND
    basis[basis_updates.AGGREGATE, :size] = -linear
    basis[basis_updates.HESSIAN, :size] = program.quadratic * units[0, :size] ** 2
    basis[basis_updates.TOTALS, basis_updates.VALUE] = np.nan
    if program.is_hard:
        # A hard margin starts at a ceiling that it cannot reach.
        basis[-1, size - 1] = -1
        basis[basis_updates.RHS, size - 1] = -(ceiling**2)
        basis[CAP, size - 1] = np.inf
    return basis
