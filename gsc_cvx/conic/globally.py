"""The global search for any cone program that is convex but for ‖w‖₂ = t."""

import math
import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy.optimize import brentq

from gsc_cvx.branching.secant import misses_sphere, secant, widest_chord
from gsc_cvx.branching.tree import Node, Tree
from gsc_cvx.certificate.findings import relative_gap
from gsc_cvx.conic.norm_equation import checked_sides, convex_constraints, unit_of
from gsc_cvx.control.limits import Control
from gsc_cvx.control.settings import Settings
from gsc_cvx.control.stopping import Stop
from gsc_cvx.errors import InvalidInput, MissingExtra, UnprovenWarning
from gsc_cvx.problem.validation import Array

_ON_SPHERE = 1e-7  # of t
_ZERO = 1e-8  # cone solvers' default accuracy: a smaller difference is no gap
_DESCENT_STEPS = 30
_SPLITS_PER_DESCENT = 8
_NARROWEST = 1e-4  # a box on which the solver fails is halved down to this width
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
    search = _Search(program, *checked_sides(program, w, t), _installed(solver), control)
    try:
        search.run()
        status = "inaccurate" if search.bound < math.inf else "infeasible"
    except Stop as stop:
        status = stop.status.value
    except KeyboardInterrupt:
        status = "interrupted"
    search.assign(search.best.values)
    for constraint in program.constraints:  # the last box's duals would pass for the point's
        for dual in constraint.dual_variables:
            dual.value = None
    upper, lower = search.best.value, min(search.bound, search.best.value)
    gap = relative_gap(upper, lower, _ZERO)
    status = "converged" if gap <= control.settings.tol else status
    objective, bound = search.sense * upper, search.sense * lower
    result = GlobalSearch(status, objective, bound, gap, search.nodes, control.elapsed)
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


class _Point(NamedTuple):
    value: float  # to be minimised
    values: list[Any]  # of the variables
    w: Array
    t: float


class _Search:
    """The relaxation ‖w‖ ≤ t, and one program for every box, with the box as its parameters."""

    def __init__(
        self, program: cp.Problem, w: cp.Expression, t: cp.Expression, solver: str, control: Control
    ) -> None:
        constraints, unit = convex_constraints(program, w, t), unit_of(t)
        w, t = w / unit, t / unit
        self.w, self.t, self.solver, self.control = w, t, solver, control
        self.sense = 1.0 if isinstance(program.objective, cp.Minimize) else -1.0
        self.objective = cp.Minimize(self.sense * program.objective.expr)
        self.relaxation = cp.Problem(self.objective, [*constraints, cp.norm(w, 2) <= t])
        self.variables = self.relaxation.variables()
        self.parameters = [cp.Parameter(w.size) for _ in range(3)] + [cp.Parameter()]
        lower, upper, slopes, least = self.parameters
        # cvxpy compiles once only if no parameter multiplies another, and w or t may hold some.
        v, s = cp.Variable(w.size), cp.Variable(nonneg=True)
        box = [v == w, s == t, v >= lower * s, v <= upper * s, slopes @ v >= least * s]
        self.boxed = cp.Problem(self.objective, constraints + box)
        self.cube = -np.ones(w.size), np.ones(w.size)
        self.best = _Point(math.inf, [None] * len(self.variables), np.zeros(w.size), 0.0)
        self.bound, self.nodes = -math.inf, 0

    @property
    def cutoff(self) -> float:
        """A box whose bound reaches this is closed."""
        value, tol = self.best.value, self.control.settings.tol
        return value - 0.99 * (tol * abs(value) + _ZERO) if value < math.inf else value

    def run(self) -> None:
        """Search until no box is open."""
        self.bound, inside = self._solve(self.relaxation)
        if self.bound == math.inf:
            return
        if inside is None:
            raise InvalidInput(
                f"{self.solver} cannot solve the program with ‖w‖ ≤ t, and says "
                f"'{self.relaxation.status or 'error'}'. That relaxation must have a finite "
                "optimum: bound t, rescale the data, or try another solver"
            )
        self.inside = inside
        self._offer(inside, inside)
        tree = Tree([self.cube], self._relax, self._branch)
        while True:
            self.bound, self.nodes = tree.bound, tree.nodes
            if not tree.step(self.cutoff):
                return

    def assign(self, values: list[Any]) -> None:
        """Put a point in the variables."""
        for variable, value in zip(self.variables, values, strict=True):
            variable.value = value if value is None else variable.project(value)

    def _relax(self, node: Node) -> tuple[float, _Point | None]:
        if not self.nodes:  # the ball is a tighter relaxation than the cube
            return self.bound, self.inside
        if misses_sphere(node.lower, node.upper, 2):
            return math.inf, None
        bound, point = self._solve_boxed(node.lower, node.upper, *secant(node.lower, node.upper, 2))
        if point is not None:
            self._offer(self.inside, point)
        return bound, point

    def _branch(self, node: Node) -> tuple[int, float] | None:
        point, middle = node.solution, (node.lower + node.upper) / 2
        if point is not None and self.nodes // 2 % _SPLITS_PER_DESCENT == 0:
            self._descend(point)
        if point is not None and point.t > 0:
            return widest_chord(node.lower, node.upper, point.w / point.t, 2)
        is_wide = (node.upper - node.lower).max() > _NARROWEST
        return widest_chord(node.lower, node.upper, middle, 2) if is_wide else None

    def _descend(self, inside: _Point) -> None:
        """Put a tangent plane in place of the sphere, and move it while that gains."""
        direction = inside.w if inside.w.any() else self.cube[1]
        for _ in range(_DESCENT_STEPS):
            before = self.cutoff
            _, outside = self._solve_boxed(*self.cube, direction / np.linalg.norm(direction), 1.0)
            if outside is not None:
                self._offer(inside, outside)
            if not (self.best.value < before and self.best.w.any()):
                return
            direction = self.best.w

    def _offer(self, inside: _Point, point: _Point) -> None:
        """Consider where the segment to `point` meets the sphere. By convexity that is feasible."""

        def excess(share: float) -> float:
            w, t = inside.w + share * (point.w - inside.w), inside.t + share * (point.t - inside.t)
            return float(np.linalg.norm(w)) - t

        if excess(0) < 0 < excess(1):
            share = brentq(excess, 0, 1, xtol=1e-15)
            pairs = zip(inside.values, point.values, strict=True)
            self.assign([first + share * (last - first) for first, last in pairs])
            point = self._read_point()
        elif abs(excess(1)) > _ON_SPHERE * point.t + _ZERO:
            return
        if point.value < self.best.value:
            self.best = point

    def _solve_boxed(self, *values: Any) -> tuple[float, _Point | None]:
        for parameter, value in zip(self.parameters, values, strict=True):
            parameter.value = value
        return self._solve(self.boxed)

    def _solve(self, program: cp.Problem) -> tuple[float, _Point | None]:
        """The least value and its point. An answer that is not accurate counts for nothing."""
        self.control.check()
        seconds = min(max(self.control.remaining, 1e-3), 1e9)
        options = {
            cp.CLARABEL: {"time_limit": seconds},
            cp.SCS: {"time_limit_secs": seconds, "eps_abs": _ZERO, "eps_rel": _ZERO},
        }.get(self.solver, {})
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Solution may be inaccurate|.*not DPP")
            try:
                program.solve(solver=self.solver, warm_start=False, **options)
                status = program.status
            except cp.SolverError:
                status = cp.SOLVER_ERROR
        if status == cp.OPTIMAL:
            point = self._read_point()
            return point.value, point
        self.control.check()
        return (math.inf if status == cp.INFEASIBLE else -math.inf), None

    def _read_point(self) -> _Point:
        values = [variable.value for variable in self.variables]
        value, w, t = (np.asarray(part.value) for part in (self.objective, self.w, self.t))
        return _Point(value.item(), values, w, t.item())
