"""The compiled node solver as an object for Python."""

from typing import NamedTuple

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.jit.aligned import aligned_copy
from gsc_cvx.margin.nodes.active_set import arrays
from gsc_cvx.margin.nodes.active_set.arrays import (
    CUT_NORMAL,
    FLOPS,
    PackedProgram,
    Workspace,
)
from gsc_cvx.margin.nodes.active_set.basis_updates import (
    AT_CAP,
    AT_ZERO,
    BOUND,
    CAP,
    CUT,
    MULTIPLIER,
    OWNER,
    RAY_LENGTH,
    RAY_OWNER,
    STALE,
    TOTALS,
    VALUE,
    X,
    relax_stale,
)
from gsc_cvx.margin.nodes.active_set.method import CLOSED, GAVE_UP, solve_node
from gsc_cvx.margin.program import smallest_program

_MAX_RELAXATIONS = 64
_PYTHON_FLOPS = 600_000  # what the Python around one change of cut costs


class WarmStart(NamedTuple):
    """A solution, from which any smaller region can be solved."""

    basis: Array
    statuses: Array


class Node:
    """The hinge program over one region of directions, solved so far as it has been asked."""

    def __init__(self, packed: PackedProgram, stop: Array, work: Workspace | None = None) -> None:
        self.packed, self.shape = packed, packed.shape
        self.work = work or arrays.make_workspace(packed, stop)
        self.basis = aligned_copy(packed.cold)
        self.region = arrays.make_region(packed, -1.0, 1.0)
        self.statuses = np.zeros(arrays.padded_rows(packed), np.int8)
        self.statuses[: len(packed.caps)] = AT_ZERO

    def warm_start(self) -> WarmStart:
        """The present solution, which a further solve would change."""
        return WarmStart(self.basis, self.statuses)

    @property
    def x(self) -> Array:
        """The current point, which is the minimiser after a solve that ended SOLVED."""
        point = self.basis[X] * self.packed.units[0] * self.packed.t_unit
        return arrays.program_point(self.shape, point)

    @property
    def value(self) -> float:
        """The bound that the current multipliers give over the region."""
        return float(self.basis[TOTALS, VALUE])

    @property
    def flops(self) -> int:
        """Work done so far, in units of about one multiplication."""
        return int(self.work.counters[FLOPS])

    @property
    def cut_multiplier(self) -> float:
        """The multiplier of the region's cut."""
        owners, multipliers = self._multipliers()
        return float(multipliers @ (owners == CUT)) / self.packed.t_unit

    def alpha(self) -> Array:
        """The rows' multipliers, with zero for any that rounding has made NaN."""
        caps = self.packed.caps
        alpha = np.where(self.statuses[: len(caps)] == AT_CAP, caps, 0.0)
        owners, multipliers = self._multipliers()
        alpha[owners[owners >= 0]] = np.fmax(multipliers[owners >= 0], 0)
        return np.minimum(alpha, caps) * self.packed.row_scales

    def sparse_alpha(self) -> tuple[Array, Array]:
        """The rows and values of the multipliers that are not zero."""
        alpha = self.alpha()
        rows = np.flatnonzero(alpha != 0)
        return rows, alpha[rows]

    def _multipliers(self) -> tuple[Array, Array]:
        """The active constraints, that of any ray included, and their multipliers."""
        owners, multipliers, totals = self.basis[OWNER], self.basis[MULTIPLIER], self.basis[TOTALS]
        if totals[RAY_LENGTH]:
            owners = np.append(owners, totals[RAY_OWNER])
            multipliers = np.append(multipliers, totals[RAY_LENGTH])
        return owners.astype(int), multipliers

    def solve(self, cutoff: float = np.inf) -> int:
        """Solve after the region has shrunk."""
        state = (self.basis, self.statuses, self.region, self.work)
        return solve_node(self.packed, *state, float(cutoff), True)

    def set_cut(self, direction: Array, level: float) -> None:
        """Make the region's cut direction·w ≥ level·t."""
        self.region[CUT_NORMAL, : self.shape.movable] = direction
        self.region[CUT_NORMAL, self.shape.t] = -level

    def solve_beyond(self, direction: Array, level: float, cutoff: float = np.inf) -> int:
        """Solve with direction·w ≥ level·t in place of every earlier cut."""
        self.set_cut(direction, level)
        self.work.counters[FLOPS] += _PYTHON_FLOPS
        basis = self.basis
        basis[OWNER, basis[OWNER] == CUT] = STALE
        # A cut cannot just be removed, so it is moved out of the way until it binds no more.
        amount = 0.05 * abs(basis[X, self.shape.t]) + 1e-6
        for _ in range(_MAX_RELAXATIONS):
            relax_stale(self.shape, basis, self.statuses, self.work.scratch, amount)
            outcome = self.solve(cutoff)
            stale = basis[OWNER] == STALE
            if outcome > CLOSED or not (basis[MULTIPLIER] * stale > 0).any():
                basis[OWNER, stale], basis[CAP, stale] = BOUND, 0.0
                return outcome
            amount *= 4
        return GAVE_UP


def compile_kernels() -> None:
    """Run each once."""
    node = Node(arrays.pack_program(smallest_program()), np.zeros(1, np.int8))
    node.solve()
    for sign in (-1.0, 1.0):
        node.solve_beyond(np.array([sign]), 1.0)
