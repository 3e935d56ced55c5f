"""The Euclidean relaxation, solved on as few rows and columns as will do."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy.linalg
import scipy.sparse as sp

from gsc_cvx.margin.heuristics.spectral_starts import is_wide
from gsc_cvx.margin.program import Program
from gsc_cvx.margin.relaxation.interior_point import Solution, solve_interior
from gsc_cvx.margin.relaxation.smoothing import guess_optimum, near_kink
from gsc_cvx.problem.validation import Array

_SOFT_ACCURACY, _HARD_ACCURACY = 1e-10, 1e-14
_CONVERGED = 1e-8  # a larger gap is not rounding's doing
_ROWS_PER_VARIABLE = 9
_FEW_ROWS = 1500  # up to here, a working set saves less than it costs


def relax(program: Program, start: Array | None, should_stop: Callable[[], bool]) -> Solution:
    """Solve with ‖w‖₂ ≤ t. `start` is a point that is thought to be near the optimum."""
    if _fits_row_span(program):
        return _relax_in_row_span(program, should_stop)
    if is_wide(program):
        from gsc_cvx.margin.relaxation.dual_coordinate import solve_by_coordinates  # loads numba

        return solve_by_coordinates(program, start, should_stop)
    accuracy = _HARD_ACCURACY if program.is_hard else _SOFT_ACCURACY
    count = _ROWS_PER_VARIABLE * program.size + 50
    relaxed = None
    if program.count > max(_FEW_ROWS, 4 * count):
        if program.is_hard:
            relaxed = _grow_working_set(
                program, _spread_rows(program, count), None, None, should_stop
            )
        elif (guess := guess_optimum(program, start)) is not None:
            rows, folded = near_kink(program.residuals(guess), count)
            relaxed = _grow_working_set(program, rows, folded, guess, should_stop)
    return relaxed or solve_interior(program, accuracy, should_stop)


def compile_kernels(program: Program) -> None:
    """Compile whatever `relax` needs for this program."""
    if is_wide(program) and not _fits_row_span(program):
        from gsc_cvx.margin.relaxation import dual_coordinate as coordinate

        coordinate.compile_kernels()


def _fits_row_span(program: Program) -> bool:
    return program.count < min(program.movable / 2, _FEW_ROWS) and not sp.issparse(program.features)


def _grow_working_set(
    program: Program,
    rows: Array,
    folded: Array | None,
    guess: Array | None,
    should_stop: Callable[[], bool],
) -> Solution | None:
    """Solve on `rows`, and add those whose side was guessed wrongly, until that closes the gap.

    None means that solving on all rows is quicker, or surer.
    """
    folded = np.zeros(program.count, bool) if folded is None else folded
    accuracy = _HARD_ACCURACY if program.is_hard else _SOFT_ACCURACY
    while len(rows) < program.count / 2:
        subset = program.subset(rows, folded)
        part = solve_interior(subset, accuracy, should_stop, guess)
        converged = program.is_hard or _gap(subset, part, subset.residuals(part.x)) <= _CONVERGED
        if not (converged or should_stop()):
            return None
        residuals = program.residuals(part.x)
        room = np.where(folded, residuals, -residuals)
        room[rows] = np.inf
        wrong = int(np.count_nonzero(room < -accuracy))
        # Where w = 0, a whole class is at its kink, and noise puts half of it on the wrong side.
        is_optimal = not wrong or (
            not program.is_hard and _gap(program, part, residuals) < 5 * accuracy
        )
        if is_optimal or should_stop():
            alpha = program.caps * folded
            if len(part.alpha) > len(rows):
                alpha *= min(part.alpha[-1] / alpha.sum(), 1.0)
            alpha[rows] = part.alpha[: len(rows)]
            return Solution(part.x, alpha, part.value)
        count = min(2 * wrong + len(rows) // 4, len(rows))
        added = np.argpartition(room, count)[:count]
        rows, folded[added] = np.concatenate([rows, added]), False
    return None


def _gap(program: Program, relaxed: Solution, residuals: Array) -> float:
    """The relative gap that an answer leaves in a soft program."""
    return 1 - relaxed.value / program.value(relaxed.x, residuals)


def _spread_rows(program: Program, count: int) -> Array:
    """Rows from all over each class."""
    classes = (np.flatnonzero(program.signs > 0), np.flatnonzero(program.signs < 0))
    return np.concatenate([rows[:: max(1, 2 * len(rows) // count)] for rows in classes])


def _relax_in_row_span(program: Program, should_stop: Callable[[], bool]) -> Solution:
    """The movable weights need not leave the span of the rows, which has fewer dimensions."""
    movable, count = program.movable, program.count
    span, coordinates = scipy.linalg.qr(program.features[:, :movable].T, mode="economic")
    features = np.hstack([coordinates.T, program.features[:, movable:]])
    linear = program.linear[movable - count :]
    narrow = relax(
        replace(program, features=features, linear=linear, movable=count), None, should_stop
    )
    return replace(narrow, x=np.concatenate([span @ narrow.x[:count], narrow.x[count:]]))
