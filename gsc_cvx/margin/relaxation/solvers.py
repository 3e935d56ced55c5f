"""Which solver takes which shape of relaxation.

Each takes a program, a point that is thought to be near its optimum or None, and a function that
says when to stop. It returns a point and multipliers, or None to leave the program to the next.
"""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module

import numpy as np
import scipy.linalg

from gsc_cvx.control.limits import Control
from gsc_cvx.data.validation import Array
from gsc_cvx.jit.background import Family, wait_for
from gsc_cvx.margin.program import Program, ShouldStop, Solution
from gsc_cvx.margin.relaxation.interior_point import accuracy_for, solve_interior

_MOST_SPANNED = 1500  # rows


def _has_few_rows(program: Program) -> bool:
    is_bare = isinstance(program.features, np.ndarray) and program.has_cone
    return is_bare and program.count < min(program.movable / 2, _MOST_SPANNED)


def _is_smooth(program: Program) -> bool:
    return program.losses is not None and bool(program.losses.all()) and program.has_cone


def _has_hinge_users(program: Program) -> bool:
    return not program.users_loss.is_smooth


# Modules load on first use, as some of them need numba.
_SOLVERS: list[tuple[Callable[[Program], bool], str, str]] = [
    (_has_few_rows, "solvers", "solve_in_row_span"),
    (lambda p: p.is_wide and p.is_svm, "dual_coordinate", "solve_by_coordinates"),
    (
        lambda p: p.is_very_wide or (p.is_wide and p.has_cone),
        "augmented_lagrangian",
        "solve_by_multipliers",
    ),
    (_is_smooth, "newton", "solve_by_newton"),
    (_has_hinge_users, "working_set", "solve_on_working_set"),
]


def relax(program: Program, start: Array | None, should_stop: ShouldStop) -> Solution:
    """Solve a convex program with the first solver that takes it, or else on all its rows."""
    for takes, module, name in _SOLVERS:
        solve = takes(program) and getattr(import_module(f"{__package__}.{module}"), name)
        if solve and (solution := solve(program, start, should_stop)):
            return solution
    return solve_interior(program, accuracy_for(program), should_stop)


def load_kernels(program: Program, control: Control) -> None:
    """Wait for any that `relax` needs for this program, which are quick to compile."""
    if program.is_wide and program.is_svm and not _has_few_rows(program):
        wait_for(Family.WIDE, control)


def solve_in_row_span(program: Program, _: Array | None, should_stop: ShouldStop) -> Solution:
    """The movable weights need not leave the span of the rows, which has fewer dimensions."""
    movable, count = program.movable, program.count
    span, coordinates = scipy.linalg.qr(program.features[:, :movable].T, mode="economic")
    features = np.hstack([coordinates.T, program.features[:, movable:]])
    linear = program.linear[movable - count :]
    spanned = replace(program, features=features, linear=linear, movable=count)
    narrow = relax(spanned, None, should_stop)
    x, *iterates = (np.append(span @ v[:count], v[count:]) for v in (narrow.x, *narrow.iterates))
    return replace(narrow, x=x, iterates=tuple(iterates))
