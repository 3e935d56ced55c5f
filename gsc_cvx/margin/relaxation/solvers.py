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
from gsc_cvx.data.factored import Factored
from gsc_cvx.data.validation import Array
from gsc_cvx.jit.background import Family, wait_for
from gsc_cvx.margin.cones import MAX_NORM, Cone
from gsc_cvx.margin.program import Program, ShouldStop, Solution
from gsc_cvx.margin.relaxation.interior_point import accuracy_for, solve_interior

_MOST_SPANNED = 1500  # rows
_SHARE_OF_TOL = 0.5


def _has_few_rows(program: Program) -> bool:
    is_bare = isinstance(program.features, np.ndarray) and program.has_cone
    return is_bare and program.count < min(program.movable / 2, _MOST_SPANNED)


def _is_smooth(program: Program) -> bool:
    return program.users_loss.is_smooth and program.has_cone


def _has_wide_faces(program: Program) -> bool:
    return bool(program.enough_gap) and type(program.cone) is type(MAX_NORM)


def _has_hinge_users(program: Program) -> bool:
    return not program.users_loss.is_smooth


# Modules load on first use, as some of them need numba.
_SOLVERS: list[tuple[Callable[[Program], bool], str, str]] = [
    (_has_few_rows, "solvers", "solve_in_row_span"),
    (lambda p: p.is_wide and p.is_svm, "dual_coordinate", "solve_by_coordinates"),
    (_has_wide_faces, "primal_dual", "solve_by_projections"),
    (lambda p: isinstance(p.tail, Factored), "box_multipliers", "solve_box_by_multipliers"),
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


def for_wide_solver(
    program: Program, cone: Cone | None, is_convex: bool, tol: float
) -> Program | None:
    """The relaxation as the solvers of wide text take it, if they are the quickest for it.

    Those converge slowly in the last digits, so they stop once the gap is well within `tol`.
    """
    is_text = program.is_very_wide or (program.is_wide and program.is_sparse and is_convex)
    has_faces = is_text and cone is MAX_NORM and not program.is_hard
    if cone is not None and (has_faces or isinstance(program.tail, Factored)):
        return replace(program, cone=cone, enough_gap=_SHARE_OF_TOL * tol)
    return None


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
