"""The checker of both regressions. docs/certificates-sphere.md says why each bound holds."""

import math

import numpy as np
from scipy.linalg import norm

from gsc_cvx.certificate.findings import Findings, Status
from gsc_cvx.certificate.sphere.floor import floor
from gsc_cvx.certificate.sphere.format import SphereCertificate
from gsc_cvx.certificate.sphere.pole import UNATTAINED, is_unattained
from gsc_cvx.certificate.sphere.quadratic import largest_decrease
from gsc_cvx.data.design import ROUNDING, Residual
from gsc_cvx.errors import InvalidCertificate, InvalidInput
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.reduction.base import Reduction
from gsc_cvx.problem.reduction.curvature import Curvature
from gsc_cvx.problem.validation import Array

_LARGEST_MULTIPLIER = 1e280
# In the hard case H + μI is singular, so μ is raised by these fractions of the objective in turn.
_INCREMENTS = (0.0, 1e-10, 1e-9, 1e-8, 1e-7, 1e-6, 1e-5, 5e-5)


def proven_bound(form: Reduction, certificate: SphereCertificate) -> float:
    """A number that no model's objective is below."""
    point, multiplier = _read(form, certificate)
    v, drift = form.point_columns(point)
    return _bound(form, point, multiplier, form.residual(v), drift)


def examine(
    form: Reduction, coef: Array, intercept: float, certificate: SphereCertificate
) -> Findings:
    """Evaluate a model, and set it against the bound that the certificate proves."""
    coef, intercept = form.checked(coef, intercept)
    point, multiplier = _read(form, certificate)
    v, drift = form.point_columns(point)
    at = form.residual(v)
    bound = _bound(form, point, multiplier, at, drift)
    if not form.is_feasible(coef):
        return Findings(math.inf, bound)
    model, drift = form.model_columns(coef, intercept)
    apart = float(np.abs(model - v) @ form.design.norms)
    if apart <= 1e-11 * math.sqrt(at.value):  # the same point but for rounding
        drift += apart
    else:
        at = form.residual(model)
    error, level = at.error(drift), floor(form, coef, intercept, at.value, drift + at.drift)
    if is_unattained(form, point, bound):
        return Findings(at.value, bound, level, error, Status.UNATTAINED, UNATTAINED)
    return Findings(at.value, bound, level, error)


def _read(form: Reduction, certificate: SphereCertificate) -> tuple[Array, float]:
    try:
        point = check.as_vector("point", certificate.point, form.size, per="axis of the sphere")
        multiplier = check.as_floats("multiplier", certificate.multiplier)
    except InvalidInput as error:
        raise InvalidCertificate(f"the certificate's {error}") from None
    if multiplier.size != 1 or not np.isfinite(multiplier).all():
        raise InvalidCertificate("the certificate's multiplier must be one finite number")
    if norm(point) > 2:
        raise InvalidCertificate(f"the certificate's point has norm {norm(point):g}, far from 1")
    return point, float(multiplier.item())


def _bound(form: Reduction, point: Array, multiplier: float, at: Residual, drift: float) -> float:
    """Both bounds are for a right side within `drift` of b, which moves √f* by no more."""
    drift += at.drift
    if at.value <= drift**2 or form.free.is_faint or form.free.doubtful is not None:
        return 0.0
    key = point.tobytes(), multiplier  # a solver may have asked about it already
    if form.proven is None or form.proven[:2] != key:
        form.proven = *key, _best_bound(form, point, multiplier, at)
    root = max(math.sqrt(form.proven[2]) * (1 - 4 * ROUNDING) - drift, 0.0)
    return max(root**2 * (1 - 4 * ROUNDING) - form.underflow, 0.0)


def _best_bound(form: Reduction, point: Array, multiplier: float, at: Residual) -> float:
    best = max(0.0, _tangent_bound(form, point, at))
    enough = (1 - 3 * form.precision) * at.value - at.value_error
    if best < enough and form.design.has_gram and abs(multiplier) < _LARGEST_MULTIPLIER:
        for make_curvature in form.curvatures():
            for increment in _INCREMENTS:
                if best >= min(enough, (1 - increment) * at.value):
                    break
                curvature = make_curvature()
                if increment and not form.deadline.allows(len(curvature.corner) ** 3 / 3):
                    return best
                raised = multiplier + increment * at.value
                best = max(best, _curvature_bound(form, curvature, point, raised, at))
            if best >= enough:
                break
    return best


def _tangent_bound(form: Reduction, point: Array, at: Residual) -> float:
    """f lies above its tangent plane at x, whose least value on the ball is f − 2(g·x + ‖g‖)."""
    slope = form.lift_adjoint(at.gradient)
    projected = _projection(form, at)
    rounding = (form.roundings + 2 * form.size + 8) * ROUNDING * math.sqrt(at.value)
    slope_error = (at.gradient_error + projected + rounding) * form.norm
    radius = 1 + form.distortion
    decrease = slope @ point + radius * norm(slope) + (radius + norm(point)) * slope_error
    return float(at.value - at.value_error - projected**2 - 2 * decrease)


def _projection(form: Reduction, at: Residual) -> float:
    """An upper bound on the residual's part along the free columns."""
    free = form.free
    if not form.has_free:
        return 0.0
    norms = np.maximum(form.design.norms[free.columns], free.norms)
    slope = at.gradient[free.columns]
    if len(slope) == 1:
        square = free.gram.item() - (free.error + 8 * ROUNDING) * norms.item() ** 2
        return (abs(slope.item()) + at.gradient_error * norms.item()) / math.sqrt(square)
    lowest = np.linalg.eigvalsh(free.gram / np.outer(norms, norms))[0]
    curvature = Curvature.dense(free.gram.copy(), norms, free.error)
    return math.sqrt(largest_decrease(curvature, 0.0, slope, at.gradient_error, spare=lowest / 4))


def _curvature_bound(
    form: Reduction, curvature: Curvature, point: Array, multiplier: float, at: Residual
) -> float:
    """On the sphere f is f + μ(‖x‖² − 1), a quadratic with a least value if H + μI ≻ 0."""
    on_sphere = form.lift_adjoint(at.gradient) + multiplier * point
    slope = np.append(on_sphere, at.gradient[form.free.columns])
    rounding = (form.roundings + len(slope) + 8) * ROUNDING
    slope_error = at.gradient_error + 2 * rounding * math.sqrt(at.value + 4 * abs(multiplier))
    shift = np.zeros(len(slope))
    shift[: form.size] = multiplier - abs(multiplier) * curvature.skew
    slope_error *= curvature.magnification
    decrease = largest_decrease(curvature, shift, curvature.coordinates(slope), slope_error)
    penalty = multiplier * (point @ point - 1) - abs(multiplier) * 5 * (form.distortion + rounding)
    return float(at.value - at.value_error + penalty - decrease)
