"""Hand a cone program to a named solver."""

import warnings
from typing import Any

import cvxpy as cp

from gsc_cvx.control.limits import Control
from gsc_cvx.errors import MissingExtra, option

_ACCURACY = 1e-10
# These two catch Ctrl-C themselves, and report it in a field of their answer.
_INTERRUPTED = {"ecos": ("exitFlag", -4), "scs": ("status_val", -5)}


def run_solver(program: cp.Problem, solver: str, control: Control) -> bool:
    """Solve with "clarabel", "ecos" or "scs", and say whether a point came back.

    The solver's own status is ignored, since only the checker can say what the point is worth.
    Ctrl-C raises the stop flag of `control`.
    """
    if solver == "ecos" and cp.ECOS not in cp.installed_solvers():
        raise MissingExtra("The solver ECOS", "ecos")
    # SCS takes a limit of 0 for no limit.
    seconds = min(max(control.remaining, 1e-3), 1e9)
    options = {
        "clarabel": {
            "tol_gap_abs": _ACCURACY**2,
            "tol_gap_rel": _ACCURACY,
            "tol_feas": _ACCURACY,
            "time_limit": seconds,
        },
        "ecos": {"abstol": _ACCURACY**2, "reltol": _ACCURACY, "feastol": _ACCURACY},
        "scs": {"eps_abs": 1e-9, "eps_rel": 1e-9, "time_limit_secs": seconds},
    }[solver]
    try:
        is_solved = _solve(program, solver, options)
    except KeyboardInterrupt:
        control.stop_flag[0] = 1
        return False
    if solver == "ecos" and control.remaining < 0:
        warnings.warn(
            f"ECOS has no time limit, and ran past {option('time_limit')}. Clarabel has one.",
            stacklevel=2,
        )
    return is_solved and all(variable.value is not None for variable in program.variables())


def _solve(program: cp.Problem, solver: str, options: dict[str, Any]) -> bool:
    """cvxpy's `solve` in its three steps, since it reports Ctrl-C as a failure of the solver."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Solution may be inaccurate")
        try:
            data, chain, inverse = program.get_problem_data(solver.upper(), solver_opts=options)
            raw = chain.solve_via_data(program, data, warm_start=True, solver_opts=options)
            field, code = _INTERRUPTED.get(solver, (None, None))
            if field and raw["info"][field] == code:
                raise KeyboardInterrupt
            program.unpack_results(raw, chain, inverse)
        except cp.SolverError:
            return False
    return True
