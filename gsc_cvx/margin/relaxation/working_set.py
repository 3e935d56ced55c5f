"""A working-set method for hinges: solve on the rows near their kinks, and add those misjudged."""

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.margin.program import Program, ShouldStop, Solution
from gsc_cvx.margin.relaxation.interior_point import accuracy_for, solve_interior
from gsc_cvx.margin.relaxation.smoothing import guess_optimum, near_kink

_CONVERGED = 1e-8  # a larger gap is not rounding's doing
_ROWS_PER_VARIABLE = 9
_FEW_ROWS = 1500  # up to here, a working set saves less than it costs


def solve_on_working_set(
    program: Program, start: Array | None, should_stop: ShouldStop
) -> Solution | None:
    """None means that solving on all rows is quicker, or surer."""
    count, users = _ROWS_PER_VARIABLE * program.size + 50, program.users
    if users <= max(_FEW_ROWS, 4 * count):
        return None
    guess, folded = None, np.zeros(program.count, bool)
    if program.is_hard:
        rows = _spread_rows(program.signs[:users], count)
    elif not program.terms and (guessed := guess_optimum(program, start)):
        guess, residuals = guessed
        rows, folded = near_kink(residuals, count)
    elif program.terms or program.is_chunked:
        # Smoothing knows nothing of terms, so a sample is solved instead, which errs by more.
        count = max(count, int((users * program.size) ** (2 / 3) / 2))
        rough = solve_interior(program.sample(count), 1e-3, should_stop)
        count = min(count, program.most_rows // 2)  # which leaves the set room to grow
        rows, folded[:users] = near_kink(program.residuals(rough.x)[:users], min(count, users - 1))
    else:
        return None
    rows = np.append(rows, np.arange(users, program.count))
    return _grow_working_set(program, rows, folded, guess, should_stop)


def _grow_working_set(
    program: Program,
    rows: Array,
    folded: Array,
    guess: Array | None,
    should_stop: ShouldStop,
) -> Solution | None:
    """Solve on `rows`, and add those whose side was guessed wrongly, until that closes the gap."""
    accuracy = accuracy_for(program)
    while len(rows) < min(program.count / 2, program.most_rows):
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
        is_closed = not program.is_hard and wrong and _gap(program, part, residuals) < 5 * accuracy
        if not wrong or is_closed or should_stop():
            alpha = np.where(folded, program.caps, 0.0)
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


def _spread_rows(signs: Array, count: int) -> Array:
    """Rows from all over each class."""
    classes = (np.flatnonzero(signs > 0), np.flatnonzero(signs < 0))
    return np.concatenate([rows[:: max(1, 2 * len(rows) // count)] for rows in classes])
