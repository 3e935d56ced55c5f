"""A reduction as the quadratic xᵀHx − 2qᵀx + c."""

import math
from collections.abc import Callable

import numpy as np
from scipy.linalg import blas, norm

from gsc_cvx.certificate.sphere.reduction import Reduction
from gsc_cvx.certificate.sphere.scls import Scls
from gsc_cvx.data.validation import Array


def evaluate(form: Reduction, point: Array) -> tuple[float, Array]:
    """‖Lx − b‖² and half its gradient, from the data."""
    value, gradient = form.design.normal(form.point_columns(point)[0])
    return float(value), form.lift_adjoint(gradient)


def hessian_times(form: Reduction, point: Array, gram: Array | None = None) -> Array:
    """Hx, from the data or from a copy of AᵀA in any precision."""
    v = form.lift(point)
    if len(form.free.columns):
        v = form.free.complete(v)
    if gram is None:
        return form.lift_adjoint(form.design.normal(v)[1])
    return form.lift_adjoint(gram @ v if gram.dtype == float else blas.ssymv(1.0, gram.T, v))


def coefficients(form: Reduction) -> tuple[Array, Array, float]:
    """H, q = Lᵀb and c = ‖b‖², from AᵀA."""
    gram, free = form.design.moments.gram, form.free
    if len(form.free.columns):
        gram = gram - free.cross.T @ free.solve(free.cross)
    right = gram @ form.constant
    return form.congruence(gram), -form.lift_adjoint(right), float(form.constant @ right)


def preferred(form: Reduction) -> Array:
    """Among several minimisers, solvers return the one furthest along this direction."""
    return -form.pole if isinstance(form, Scls) else np.ones(form.size)


def onto_sphere(
    point: Array, lowest: Array, times: Callable[[Array], Array], shift: float
) -> Array:
    """Bring x = (H + μI)⁻¹q to norm 1, by scaling or along the lowest eigenvector.

    A step Δ that does so adds Δᵀ(H + μI)Δ to the dual value, so the cheaper of the two is taken
    (Moré and Sorensen, 1983, for the step along the eigenvector).
    """
    along, deficit = point @ lowest, 1 - point @ point
    if abs(deficit) <= 1e-14:
        return point / math.sqrt(1 - deficit)
    steps = [point / norm(point) - point] if point.any() else []
    if along**2 + deficit > 0:
        root = math.copysign(math.sqrt(along**2 + deficit), along)
        steps.append(deficit / (along + root) * lowest)
    point = point + min(steps, key=lambda step: step @ (times(step) + shift * step))
    return point / norm(point)
