"""The global search for any cone program that is convex but for ‖w‖₂ = t."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from gsc_cvx.certificate.findings import relative_gap
from gsc_cvx.conic.audited import ZERO
from gsc_cvx.conic.cone_nodes import BestPoint, ConeSolver
from gsc_cvx.conic.norm_equation import checked_sides
from gsc_cvx.control.executor import Executor
from gsc_cvx.control.limits import Control
from gsc_cvx.control.settings import Settings
from gsc_cvx.control.stopping import Stop
from gsc_cvx.errors import InvalidInput, MissingExtra, UnprovenWarning
from gsc_cvx.search.descent import LocalSearch
from gsc_cvx.search.strategy import search

_ENDINGS = {
    "converged": "The search closed the gap, on the cone solver's word",
    "infeasible": "The cone solver found that no point meets the constraints and ‖w‖ = t",
    "time_limit": "The time limit came before the gap closed; raise time_limit or tol",
    "interrupted": "The search was interrupted",
    "inaccurate": "The cone solver is too inaccurate to close the gap; rescale, or raise tol",
}


@dataclass(frozen=True)
class GlobalSearch:
    """How `solve_globally` ended. No checker has seen it, so it is never called optimal.

    Attributes:
        status: `converged`, `infeasible`, `time_limit`, `interrupted` or `inaccurate`.
        objective: The objective at the point left in the variables; infinite if there is none.
        solver_bound: No point is better than this, if the cone solver's answers were right.
        gap: Their distance, less the solver's accuracy of 1e-8, as a share of the objective.
        nodes: The number of boxes in the tree.
        seconds: The time taken.
    """

    status: str
    objective: float
    solver_bound: float
    gap: float
    nodes: int
    seconds: float

    @property
    def message(self) -> str:
        """The same as a sentence."""
        figures = f"The objective is {self.objective:.6g}, and its bound {self.solver_bound:.6g}."
        return f"{_ENDINGS[self.status]}. {figures if self.status != 'infeasible' else ''}".strip()


def solve_globally(
    program: cp.Problem,
    w: cp.Expression,
    t: cp.Expression | float,
    *,
    tol: float = 1e-4,
    time_limit: float = 60.0,
    solver: str = "CLARABEL",
) -> GlobalSearch:
    """Solve `program` with the further constraint ‖w‖₂ = t, by branch and bound on w/t.

    The best point is left in the variables. A search that ends with a wider gap than `tol` warns
    with `UnprovenWarning`.

    Args:
        program: A DCP problem. It may also hold `cp.norm(w) <= t` or `cp.norm(w) == t`.
        w: An affine expression of its variables.
        t: An affine scalar, or a positive number.
        tol: The relative gap at which to stop.
        time_limit: Seconds, looked at before each call of the solver.
        solver: Any cone solver that cvxpy has.
    """
    control = Control(Settings(tol=tol, time_limit=time_limit))
    w, t = checked_sides(program, w, t)
    best = BestPoint(control, w.size)
    nodes = ConeSolver(program, w, t, _installed(solver), best)
    try:
        _search(best, nodes)
        status = "inaccurate" if best.lower < math.inf else "infeasible"
    except Stop as stop:
        status = stop.status.value
    except KeyboardInterrupt:
        status = "interrupted"
    nodes.assign(best.point)
    for constraint in program.constraints:  # the last box's duals would pass for the point's
        for dual in constraint.dual_variables:
            dual.value = None
    upper, lower = best.upper, float(min(best.lower, best.upper))
    gap = relative_gap(upper, lower, ZERO)
    status = "converged" if gap <= control.settings.tol else status
    objective, bound = nodes.sense * upper, nodes.sense * lower
    result = GlobalSearch(status, objective, bound, gap, best.nodes, control.elapsed)
    if status not in ("converged", "infeasible"):
        warnings.warn(result.message, UnprovenWarning, stacklevel=2)
    return result


def _installed(solver: Any) -> str:
    name = str(solver).upper()
    if name in cp.installed_solvers():
        return name
    if name == cp.ECOS:
        raise MissingExtra("The solver ECOS", "ecos")
    raise InvalidInput(f"solver must be one of {', '.join(cp.installed_solvers())}, not {solver!r}")


def _search(best: BestPoint, nodes: ConeSolver) -> None:
    best.lower, inside = nodes.solve_root()
    if inside is None:
        return
    if nodes.is_on_sphere(inside):
        best.offer(inside)
    with Executor(best.control) as executor:
        local = LocalSearch(best, executor, nodes, iter([]))
        local.descend_from([] if best.is_closed else [inside])
        cube = np.outer([-1.0, 1.0], np.ones(nodes.size))
        search(best, executor, nodes, nodes.first_tree(cube, [], best.lower), local)
