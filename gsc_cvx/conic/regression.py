"""The sphere and Stackelberg problems as an SOCP, as one SDP, and by bisection on SDPs.

All three are duals: they find the multiplier μ, from which the model follows. Each is written in
the eigenvectors of the data, where its matrices are sparse, and is scaled to keep solvers accurate.
"""

import math
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.linalg
import scipy.sparse as sp

from gsc_cvx.certificate import SphereCertificate
from gsc_cvx.certificate.sphere.design import LARGEST_GRAM, ROUNDING, Design
from gsc_cvx.certificate.sphere.free import FreeColumns
from gsc_cvx.certificate.sphere.memory import InMemory
from gsc_cvx.certificate.sphere.reduction import Reduction, UnitSphere
from gsc_cvx.certificate.sphere.scls import Geometry, Scls
from gsc_cvx.certificate.sphere.statement import SphereStatement
from gsc_cvx.conic.run import run_solver
from gsc_cvx.control.limits import Control
from gsc_cvx.control.settings import Settings
from gsc_cvx.control.stopping import Reason
from gsc_cvx.data.operator import OperatorDesign, is_operator
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import GscError, InvalidInput
from gsc_cvx.problem.reduction.quadratic import coefficients, onto_sphere, preferred
from gsc_cvx.problem.reduction.scls import model_at
from gsc_cvx.problem.regression import Regression, reduction_of

_SOLVERS = ("clarabel", "ecos", "scs")
_HALVINGS = 40


class _Quadratic:
    """xᵀHx − 2gᵀx + c on the unit sphere, in units of `unit`, with H = Q diag(e) Qᵀ."""

    def __init__(self, problem: Regression | Reduction) -> None:
        self.form = problem if isinstance(problem, Reduction) else reduction_of(problem)
        if not self.form.design.has_gram:
            raise InvalidInput(
                f"the cone programs need a dense matrix of {LARGEST_GRAM} columns at most; "
                'use method="krylov"'
            )
        hessian, linear, constant = coefficients(self.form)
        values, self.vectors = np.linalg.eigh(hessian)
        self.ceiling = constant + values[0]  # the optimum is no more than this
        # The residual of plain least squares is below the optimum, and often near it.
        kept = values > 1e-12 * values[-1]
        least = constant - np.sum((linear @ self.vectors[:, kept]) ** 2 / values[kept])
        self.unit = max(least, 1e-4 * self.ceiling, 1e-8 * values[-1]) or 1.0
        self.hessian, self.linear = hessian / self.unit, linear / self.unit
        self.values, self.slope = values / self.unit, self.linear @ self.vectors
        self.constant = constant / self.unit

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if not isinstance(self.form.design, Design):
            self.form = _rebuilt(self.form)

    def certificate(self, multiplier: float) -> SphereCertificate:
        """The null vector (x, 1) of the SDP's matrix, with ‖x‖ = 1."""
        least = ROUNDING * max(self.values[-1], 1) * 100
        multiplier = max(multiplier / self.unit, least - self.values[0])
        is_null = self.values <= self.values[0] + least
        is_hard = self.values[0] + multiplier <= 1e-6 and np.abs(self.slope[is_null]).max() <= least
        lowest, slope = np.eye(1, len(self.values))[0], self.slope
        if is_hard:  # the null space has more dimensions, and so holds several such vectors
            direction = is_null * (preferred(self.form) @ self.vectors) + 1e-8 * lowest
            lowest, slope = direction / np.linalg.norm(direction), np.where(is_null, 0, slope)
            multiplier = -self.values[0]
        point = slope / np.maximum(self.values + multiplier, least)
        point = onto_sphere(point, lowest, lambda step: self.values * step, multiplier)
        return SphereCertificate(self.vectors @ point, float(multiplier * self.unit))


def _rebuilt(old: Any) -> Reduction:
    """The reduction in a pickle of e487264, from the data that it holds."""
    X, *extras, weights = old.design._given
    kind = OperatorDesign if is_operator(X) else InMemory
    design = kind(X, extras, weights, old.has_intercept)
    if not hasattr(old, "geometry"):
        return UnitSphere(SphereStatement(design, extras[0], old._radius))
    cost = old.geometry
    free = FreeColumns(design, cost.immutable, old.has_intercept)
    return Scls(
        free, Geometry(cost.movable, cost.immutable, cost.factor, cost.distortion), old.gamma
    )


@dataclass(frozen=True, eq=False)
class RegressionForm:
    """A cone program whose optimal value is the least sum of squares.

    Attributes:
        program: The cvxpy problem, yours to inspect, change and solve.
        multiplier: The expression for μ, the multiplier of the sphere constraint.
    """

    program: cp.Problem
    multiplier: cp.Expression
    _quadratic: _Quadratic

    def solve(self, solver: str = "clarabel") -> tuple[Array, float]:
        """Solve the program, and return `model()`.

        Args:
            solver: "clarabel", "ecos" or "scs".
        """
        self._run(solver, control := Control(Settings(time_limit=math.inf)))
        if control.stop_flag[0]:
            raise KeyboardInterrupt
        return self.model()

    def certificate(self) -> SphereCertificate:
        """The certificate that follows from the solved program, for `verify` to judge."""
        if self.multiplier.value is None:
            raise GscError("the program has no solution yet; solve it first, or try another solver")
        return self._quadratic.certificate(np.asarray(self.multiplier.value).item())

    def model(self) -> tuple[Array, float]:
        """`coef` and `intercept`, from the solved program."""
        return model_at(self._quadratic.form, self.certificate().point)

    def _run(self, solver: str, control: Control) -> None:
        objective = cp.Maximize(self.program.objective.expr / self._quadratic.unit)
        program = cp.Problem(objective, self.program.constraints)
        run_solver(program, _as_solver(solver, program), control)


@dataclass(frozen=True, eq=False)
class BisectionForm(RegressionForm):
    """A test of whether `level` is a lower bound: it is if the program's value is not negative.

    Attributes:
        program: The cvxpy problem for one τ.
        multiplier: The expression for μ, the multiplier of the sphere constraint.
        level: τ, a cvxpy parameter. `solve` bisects on it, and leaves it at the optimum.
    """

    level: cp.Parameter

    def _run(self, solver: str, control: Control) -> None:
        quadratic, solver = self._quadratic, _as_solver(solver, self.program)
        low, high = 0.0, quadratic.ceiling
        for _ in range(_HALVINGS):
            self.level.value = middle = (low + high) / 2
            if not run_solver(self.program, solver, control) or control.remaining <= 0:
                break
            is_bound = np.asarray(self.program.value) >= 0
            low, high = (middle, high) if is_bound else (low, middle)
            if high - low <= 1e-10 * high:
                break


def socp_form(problem: Regression) -> RegressionForm:
    """Maximise ‖b‖² − μ − Σsᵢ subject to sᵢ(eᵢ + μ) ≥ qᵢ², with sᵢ ≥ 0 and eᵢ + μ ≥ 0.

    Here LᵀL = Q diag(e) Qᵀ and q = QᵀLᵀb, for the sphere problem that `problem` reduces to.

    Args:
        problem: A Stackelberg regression or a sphere problem.
    """
    quadratic = _Quadratic(problem)
    mu, s = cp.Variable(name="mu"), cp.Variable(len(quadratic.values), name="s")
    # With x = q/(e + 1), each q²/(e + μ) is qx − x²(μ − 1) + x²(μ − 1)²/(e + μ). Here s bounds
    # the last term only, so that ‖b‖² cancels before the solver sees it.
    balance = quadratic.values + 1
    x, shifted = quadratic.slope / balance, (quadratic.values + mu) / balance
    tangent = quadratic.constant - quadratic.slope @ x + x @ x * (mu - 1)
    cones = cp.SOC(s + shifted, cp.vstack([2 * x / np.sqrt(balance) * (mu - 1), s - shifted]), 0)
    objective = cp.Maximize(quadratic.unit * (tangent - mu - cp.sum(s)))
    return RegressionForm(cp.Problem(objective, [cones]), quadratic.unit * mu, quadratic)


def sdp_form(problem: Regression) -> RegressionForm:
    """Maximise τ subject to A − τB + κC ⪰ 0.

    For Stackelberg regression, with v = (w, α, 1): vᵀAv is the QFP's numerator, vᵀBv = (1 + α)²
    and vᵀCv = ‖w‖²/γ − α. On a sphere, with v = (x, 1), they are ‖Lx − b‖², 1 and (‖x‖² − 1)/4.

    Args:
        problem: A Stackelberg regression or a sphere problem.
    """
    quadratic = _Quadratic(problem)
    A, B, C = _pencil(quadratic)
    tau, kappa = cp.Variable(name="tau"), cp.Variable(name="kappa")
    program = cp.Problem(cp.Maximize(quadratic.unit * tau), [A - tau * B + kappa * C >> 0])
    return RegressionForm(program, quadratic.unit * kappa / 4, quadratic)


def bisection_form(problem: Regression) -> BisectionForm:
    """For a given τ, maximise s subject to A − τB + κC ⪰ sI, with the matrices of `sdp_form`.

    Args:
        problem: A Stackelberg regression or a sphere problem.
    """
    quadratic = _Quadratic(problem)
    A, B, C = _pencil(quadratic)
    level = cp.Parameter(name="level", value=0.0)
    slack, kappa = cp.Variable(name="slack"), cp.Variable(name="kappa")
    matrix = A - level / quadratic.unit * B + kappa * C - slack * sp.eye_array(A.shape[0])
    program = cp.Problem(cp.Maximize(slack), [matrix >> 0])
    return BisectionForm(program, quadratic.unit * kappa / 4, quadratic, level)


def solve_conic(form: Any, method: str, control: Control) -> tuple[SphereCertificate, Reason]:
    """Run a form, or the SOCP through a named solver. If that fails, μ = 0 stands in."""
    conic = {"sdp": sdp_form, "bisection": bisection_form}.get(method, socp_form)(form)
    conic._run(method if method in _SOLVERS else "clarabel", control)
    reason = Reason.TIME_LIMIT if control.remaining <= 0 else Reason.INACCURATE_METHOD
    reason = Reason.INTERRUPTED if control.stop_flag[0] else reason
    is_found = conic.multiplier.value is not None and np.isfinite(conic.multiplier.value)
    return conic.certificate() if is_found else conic._quadratic.certificate(0.0), reason


def _pencil(quadratic: _Quadratic) -> list[Any]:
    """A, B and C, with w rotated to make A an arrow, and rows and columns scaled alike."""
    size = len(quadratic.values)
    count = size - isinstance(quadratic.form, Scls)
    values, axes = np.linalg.eigh(quadratic.hessian[:count, :count])
    basis = scipy.linalg.block_diag(axes, np.eye(size + 1 - count))
    column = -quadratic.linear[:, None]
    A = basis.T @ np.block([[quadratic.hessian, column], [column.T, quadratic.constant]]) @ basis
    A[:count, :count] = np.diag(values)
    B, C = np.diag(np.eye(1, size + 1, size)[0]), np.diag(np.append(np.ones(size), -1) / 4)
    change = np.eye(size + 1)
    if isinstance(quadratic.form, Scls):  # (1 + α)(w̃, α̃, 1) = (2w/√γ, α − 1, α + 1)
        change *= 2 / math.sqrt(quadratic.form.gamma)
        change[count:, count:] = [[1, -1], [1, 1]]
    change /= np.sqrt(np.abs(np.diag(change.T @ A @ change)) + (change**2).sum(axis=0))
    matrices = (change.T @ matrix @ change for matrix in (A, B, C))
    return [sp.csc_array((matrix + matrix.T) / 2) for matrix in matrices]


def _as_solver(solver: str, program: cp.Problem) -> str:
    name = str(solver).lower()
    if name not in _SOLVERS:
        raise InvalidInput(f"solver must be one of {', '.join(_SOLVERS)}, not {solver!r}")
    if name == "ecos" and any(isinstance(part, cp.PSD) for part in program.constraints):
        raise InvalidInput('ECOS has no semidefinite cone; use "clarabel" or "scs", which have')
    return name
