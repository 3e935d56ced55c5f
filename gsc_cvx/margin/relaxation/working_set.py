"""The Euclidean relaxation, solved on as few rows and columns as will do."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy.linalg
import scipy.sparse as sp

from gsc_cvx.margin.heuristics.spectral_starts import is_wide
from gsc_cvx.margin.program import Hinges
from gsc_cvx.margin.relaxation.interior_point import Relaxed, solve_interior
from gsc_cvx.margin.relaxation.smoothing import guess_optimum, near_kink
from gsc_cvx.problem.validation import Array

_SOFT_ACCURACY, _HARD_ACCURACY = 1e-10, 1e-14
_CONVERGED = 1e-8  # a larger gap is not rounding's doing
_ROWS_PER_VARIABLE = 9
_FEW_ROWS = 1500  # up to here, a working set saves less than it costs


def relax(hinges: Hinges, start: Array | None, should_stop: Callable[[], bool]) -> Relaxed:
    """Solve with ‖w‖₂ ≤ t. `start` is a point that is thought to be near the optimum."""
    if _fits_row_span(hinges):
        return _relax_in_row_span(hinges, should_stop)
    if is_wide(hinges):
        from gsc_cvx.margin.relaxation.dual_coordinate import solve_by_coordinates  # loads numba

        return solve_by_coordinates(hinges, start, should_stop)
    accuracy = _SOFT_ACCURACY if hinges.level else _HARD_ACCURACY
    count = _ROWS_PER_VARIABLE * hinges.size + 50
    relaxed = None
    if hinges.count > max(_FEW_ROWS, 4 * count):
        if not hinges.level:
            relaxed = _grow_working_set(
                hinges, _spread_rows(hinges, count), None, None, should_stop
            )
        elif (guess := guess_optimum(hinges, start)) is not None:
            rows, folded = near_kink(hinges.shortfalls(guess), count)
            relaxed = _grow_working_set(hinges, rows, folded, guess, should_stop)
    return relaxed or solve_interior(hinges, accuracy, should_stop)


def compile_kernels(hinges: Hinges) -> None:
    """Compile whatever `relax` needs for this program."""
    if is_wide(hinges) and not _fits_row_span(hinges):
        from gsc_cvx.margin.relaxation import dual_coordinate as coordinate

        coordinate.compile_kernels()


def _fits_row_span(hinges: Hinges) -> bool:
    return hinges.count < min(hinges.movable / 2, _FEW_ROWS) and not sp.issparse(hinges.features)


def _grow_working_set(
    hinges: Hinges,
    rows: Array,
    folded: Array | None,
    guess: Array | None,
    should_stop: Callable[[], bool],
) -> Relaxed | None:
    """Solve on `rows`, and add those whose side was guessed wrongly, until that closes the gap.

    None means that solving on all rows is quicker, or surer.
    """
    folded = np.zeros(hinges.count, bool) if folded is None else folded
    accuracy = _SOFT_ACCURACY if hinges.level else _HARD_ACCURACY
    while len(rows) < hinges.count / 2:
        subset = hinges.subset(rows, folded)
        part = solve_interior(subset, accuracy, should_stop, guess)
        converged = not hinges.level or _gap(subset, part, subset.shortfalls(part.x)) <= _CONVERGED
        if not (converged or should_stop()):
            return None
        shortfalls = hinges.shortfalls(part.x)
        room = np.where(folded, shortfalls, -shortfalls)
        room[rows] = np.inf
        wrong = int(np.count_nonzero(room < -accuracy))
        # Where w = 0, a whole class is at its kink, and noise puts half of it on the wrong side.
        settled = not wrong or (hinges.level and _gap(hinges, part, shortfalls) < 5 * accuracy)
        if settled or should_stop():
            alpha = hinges.caps * folded
            if len(part.alpha) > len(rows):
                alpha *= min(part.alpha[-1] / alpha.sum(), 1.0)
            alpha[rows] = part.alpha[: len(rows)]
            return Relaxed(part.x, alpha, part.value)
        count = min(2 * wrong + len(rows) // 4, len(rows))
        added = np.argpartition(room, count)[:count]
        rows, folded[added] = np.concatenate([rows, added]), False
    return None


def _gap(hinges: Hinges, relaxed: Relaxed, shortfalls: Array) -> float:
    """The relative gap that an answer leaves in a soft program."""
    return 1 - relaxed.value / hinges.value(relaxed.x, shortfalls)


def _spread_rows(hinges: Hinges, count: int) -> Array:
    """Rows from all over each class."""
    classes = (np.flatnonzero(hinges.signs > 0), np.flatnonzero(hinges.signs < 0))
    return np.concatenate([rows[:: max(1, 2 * len(rows) // count)] for rows in classes])


def _relax_in_row_span(hinges: Hinges, should_stop: Callable[[], bool]) -> Relaxed:
    """The movable weights need not leave the span of the rows, which has fewer dimensions."""
    movable, count = hinges.movable, hinges.count
    span, coordinates = scipy.linalg.qr(hinges.features[:, :movable].T, mode="economic")
    features = np.hstack([coordinates.T, hinges.features[:, movable:]])
    linear = hinges.linear[movable - count :]
    narrow = relax(
        replace(hinges, features=features, linear=linear, movable=count), None, should_stop
    )
    return replace(narrow, x=np.concatenate([span @ narrow.x[:count], narrow.x[count:]]))
