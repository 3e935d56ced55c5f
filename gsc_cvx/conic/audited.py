"""Call a cone solver, and test its answer against its own multipliers.

A solver stops once the residual r of its optimality conditions is small. But the bound that its
multipliers give is then off by r·x, which is large if the variables are. On badly scaled data,
solvers so call points optimal that are many times the optimum.
"""

import math
import warnings
from typing import Any

import cvxpy as cp
import numpy as np

from gsc_cvx.control.limits import Control
from gsc_cvx.data.validation import Array

ZERO = 1e-8  # cone solvers' default accuracy: a smaller difference is no gap
_SHARE_OF_TOL = 0.05  # that the error of one solve may take up
_SIZE_ALLOWANCE = 10.0  # a point may be this many times as large as any that has been seen
# The settings of a second try. Clarabel's regularisation is what hides a small curvature from it.
_CAREFUL: dict[str, dict[str, float]] = {
    cp.CLARABEL: {
        "static_regularization_constant": 1e-14,
        "tol_feas": 1e-10,
        "tol_infeas_rel": 1e-12,
    },
    cp.SCS: {"eps_abs": 1e-11, "eps_rel": 1e-11, "eps_infeas": 1e-11},
    cp.ECOS: {"abstol": 1e-11, "feastol": 1e-11},
}


class AuditedSolver:
    """One cone solver, within the time limit of `control`. Others than ours are taken on trust."""

    def __init__(self, name: str, control: Control) -> None:
        self.name, self._control = name, control
        self._largest = 1.0  # entry of any solution so far

    def solve(self, program: cp.Problem) -> tuple[float, bool]:
        """A bound on the minimum, and whether the variables hold a point that reaches it.

        The bound is infinite if there is no point, and −∞ if the answer cannot be trusted.
        """
        for options in ({}, _CAREFUL[self.name]) if self.name in _CAREFUL else ({},):
            self._control.check()
            status, error = self._solve_once(program, self._limits() | options)
            if status == cp.INFEASIBLE and error < 1:
                return math.inf, False
            if status == cp.OPTIMAL:
                value = np.asarray(program.objective.value).item()
                if error <= _SHARE_OF_TOL * self._control.settings.tol * abs(value) + ZERO:
                    return value, True
        self._control.check()
        return -math.inf, False

    def _limits(self) -> dict[str, float]:
        seconds = min(max(self._control.remaining, 1e-3), 1e9)
        limits: dict[str, dict[str, float]] = {
            cp.CLARABEL: {"time_limit": seconds},
            cp.SCS: {"time_limit_secs": seconds, "eps_abs": ZERO, "eps_rel": ZERO},
        }
        return limits.get(self.name, {})

    def _solve_once(self, program: cp.Problem, options: dict[str, float]) -> tuple[str, float]:
        """The status, and the bound's error or, if infeasible, that of the proof as a share."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Solution may be inaccurate|.*not DPP")
            try:
                data, chain, inverse = program.get_problem_data(self.name, solver_opts=options)
                answer = chain.solve_via_data(program, data, solver_opts=options)
                program.unpack_results(answer, chain, inverse)
            except cp.SolverError:
                return cp.SOLVER_ERROR, math.inf
        if self.name not in _CAREFUL or program.status not in (cp.OPTIMAL, cp.INFEASIBLE):
            return program.status, 0.0
        x, combination, constant = _multiplied_out(data, answer)
        if program.status == cp.INFEASIBLE:
            reach = _SIZE_ALLOWANCE * self._largest * np.abs(combination).sum()
            return program.status, reach / max(-constant, 1e-300)
        self._largest = max(self._largest, np.abs(x).max())
        gradient = data["c"] + (data["P"] @ x if "P" in data else 0.0)
        return program.status, float(np.abs(gradient + combination) @ np.abs(x))


def _multiplied_out(data: dict[str, Any], answer: Any) -> tuple[Array, Array, float]:
    """The solver's x, and the constraints' rows and right sides, summed with its multipliers."""
    if not isinstance(answer, dict):  # Clarabel's
        answer = {"x": answer.x, "y": answer.z}
    x = np.asarray(answer["x"])
    combination, constant = np.zeros(len(x)), 0.0
    for rows, right, dual in ("A", "b", "y"), ("G", "h", "z"):
        if data.get(rows) is not None:
            combination += data[rows].T @ np.asarray(answer[dual])
            constant += float(data[right] @ np.asarray(answer[dual]))
    return x, combination, constant
