"""Hand a cone program to a named solver."""

import warnings

import cvxpy as cp

from gsc_cvx.control.limits import Control
from gsc_cvx.errors import MissingExtra

_ACCURACY = 1e-10


def run_solver(program: cp.Problem, solver: str, control: Control) -> bool:
    """Solve with "clarabel", "ecos" or "scs", and say whether a point came back.

    The solver's own status is ignored, since only the checker can say what the point is worth.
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
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Solution may be inaccurate")
        try:
            program.solve(solver=solver.upper(), **options)
        except cp.SolverError:
            return False
    return all(variable.value is not None for variable in program.variables())
