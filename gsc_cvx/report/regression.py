"""The picture of a regression's proof."""

import numpy as np

from gsc_cvx.certificate import SphereCertificate
from gsc_cvx.data import validation as check
from gsc_cvx.driver.result import Result
from gsc_cvx.problem import SphereProblem, StackelbergProblem
from gsc_cvx.problem.reduction.quadratic import coefficients
from gsc_cvx.problem.regression import reduction_of, shape_of
from gsc_cvx.report import canvas
from gsc_cvx.report.canvas import BLUE, INK, ORANGE, PALE, Axes


def secular(
    problem: SphereProblem | StackelbergProblem, result: Result, *, ax: Axes | None = None
) -> Axes:
    """Draw ‖x(μ)‖, where (LᵀL + μI)x = Lᵀb on the unit sphere's scale, and the result's μ.

    Each crossing of 1 is a stationary point. The global minimum is the one where LᵀL + μI is
    positive semidefinite. In the hard case there is no such crossing, and μ is at the edge.

    Args:
        problem: A problem of at most 2,000 features.
        result: Its result.
        ax: The axes to draw on; by default those of a new figure.
    """
    check.require_kind("problem", problem, SphereProblem, StackelbergProblem)
    check.require_kind("result", result, Result)
    certificate = check.require_kind("result.certificate", result.certificate, SphereCertificate)
    canvas.require_few(shape_of(problem)[1])
    hessian, linear, _ = coefficients(reduction_of(problem))
    values, vectors = np.linalg.eigh(hessian)
    edge, chosen = -values[0], certificate.multiplier
    width = max(abs(chosen - edge), np.ptp(values[:2])) or abs(edge) or 1.0
    multipliers = edge + width * np.linspace(-2, 2, 2000)
    with np.errstate(divide="ignore", invalid="ignore"):
        norms = np.linalg.norm(linear @ vectors / (values + multipliers[:, None]), axis=1)

    ax = canvas.prepare(ax, "Multiplier μ", "‖x(μ)‖")
    ax.axvspan(multipliers[0], edge, color=PALE, zorder=0, label="Not the minimum")
    ax.plot(multipliers, norms, color=BLUE, label="‖x(μ)‖")
    ax.axhline(1, color=INK, linestyle=":", linewidth=1, label="The sphere")
    ax.plot(chosen, 1, "o", color=ORANGE, label=f"Result, μ = {chosen:.4g}")
    ax.set(xlim=multipliers[[0, -1]], ylim=(0, 3))
    return canvas.add_key(ax, 2)
