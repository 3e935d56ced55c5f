"""The bound that a point and a multiplier prove. docs/certificates-sphere.md says why it holds."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.linalg import norm

from ..errors import Refusal, require
from ..findings import Findings, Status
from ..rounding import Array
from .curvature import Curvature, Turned
from .design import ROUNDING, Residual
from .floor import floor, is_near_limit
from .format import SphereCertificate
from .pole import UNATTAINED, is_unattained
from .reduction import Reduction
from .scls import Scls

_LARGEST_MULTIPLIER = 1e280
_MOST_TURNING = 1e10  # rows times the square of the columns
# In the hard case H + μI is singular, so μ is raised by these fractions of the objective in turn.
_RAISES = (0.0, 1e-10, 1e-9, 1e-8, 1e-7, 1e-6, 1e-5, 5e-5)


def proven_bound(form: Reduction, certificate: SphereCertificate) -> float:
    """A number that no model's objective is below."""
    point, multiplier = _read(form, certificate)
    return _bound(form, point, multiplier, *form.point_columns(point))


def examine(
    form: Reduction, coef: Array, intercept: float, certificate: SphereCertificate
) -> Findings:
    """Evaluate a model, and set it against the bound that the certificate proves."""
    point, multiplier = _read(form, certificate)
    at_point, drift = form.point_columns(point)
    bound = _bound(form, point, multiplier, at_point, drift)
    if (model := form.model_columns(coef, intercept)) is None:
        return Findings(math.inf, bound)
    v, drift = model
    at, apart = form.residual(at_point), float(np.abs(v - at_point) @ form.design.norms)
    if apart <= 1e-11 * math.sqrt(at.value):  # one point but for rounding, which saves a pass
        drift += apart
    else:
        at = form.residual(v)
    error, level = at.value_error(drift), floor(form, coef, intercept, at.value, drift + at.drift)
    if isinstance(form, Scls) and is_unattained(form, point, bound):
        prices = np.array([form.gamma])
        if is_near_limit(form, coef, intercept, prices, at.value + error, bound):
            return Findings(at.value, bound, level, error, Status.UNATTAINED, UNATTAINED)
    return Findings(at.value, bound, level, error)


def finite_numbers(name: str, values: Any) -> Array:
    """A field of a certificate, as doubles."""
    try:
        array = np.asarray(values).astype(float, casting="same_kind")
    except (TypeError, ValueError):
        raise Refusal(f"the certificate's {name} must hold real numbers") from None
    require(np.isfinite(array).all(), f"the certificate's {name} must be finite")
    return array


def _read(form: Reduction, certificate: SphereCertificate) -> tuple[Array, float]:
    point = finite_numbers("point", certificate.point).ravel()
    multiplier = finite_numbers("multiplier", certificate.multiplier)
    if len(point) != form.size:
        raise Refusal(f"the certificate's point has {len(point)} entries but needs {form.size}")
    require(norm(point, check_finite=False) <= 2, "the certificate's point has a norm far from 1")
    require(multiplier.size == 1, "the certificate's multiplier must be one number")
    return point, float(multiplier.item())


def _bound(form: Reduction, point: Array, multiplier: float, v: Array, drift: float) -> float:
    """The residual Av is exact for a right side within `drift` of b, which moves √f* by no more."""
    at = form.residual(v)
    drift += form.design.drift(v)
    if at.value <= drift**2 or not form.free.is_sound:
        return 0.0
    key = point.tobytes(), multiplier
    if form.last_bound is None or form.last_bound[0] != key:
        form.last_bound = key, _best_bound(form, point, multiplier, at)
    root = max(math.sqrt(form.last_bound[1]) * (1 - 4 * ROUNDING) - drift, 0.0)
    return max(root**2 * (1 - 4 * ROUNDING) - form.underflow, 0.0)


def _best_bound(form: Reduction, point: Array, multiplier: float, at: Residual) -> float:
    """Try the bounds in the order of their cost, until one all but meets the objective."""
    best = max(0.0, _tangent_bound(form, point, at))
    enough = (1 - 3 * form.precision) * at.value - at.error * at.norm**2
    if best >= enough or not form.design.has_gram or abs(multiplier) > _LARGEST_MULTIPLIER:
        return best
    for curvature in _curvatures(form, point):
        for fraction in _RAISES:
            if best >= min(enough, (1 - fraction) * at.value):
                break
            if fraction and not form.deadline.allows(form.size**3 / 3):
                return best
            mu = multiplier + fraction * at.value
            # On the sphere, ‖x‖² is 1 but for the distortion.
            on_sphere = mu + abs(mu) * (3 * form.distortion + 2 * ROUNDING)
            best = max(best, curvature.least(form, point, at, mu) - on_sphere)
        if best >= enough:
            break
    return best


def _tangent_bound(form: Reduction, point: Array, at: Residual) -> float:
    """f lies above its tangent plane at x, whose least value on the ball is f − 2(g·x + ‖g‖)."""
    slope, projected = form.lift_adjoint(at.gradient), form.free.part_of(at)
    rounding = (form.roundings + 2 * form.size + 8) * ROUNDING * math.sqrt(at.value)
    slope_error = (at.error * at.norm + projected + rounding) * form.norm
    radius = 1 + form.distortion
    decrease = slope @ point + radius * norm(slope) + (radius + norm(point)) * slope_error
    return float(at.value - at.error * at.norm**2 - projected**2 - 2 * decrease)


def _curvatures(form: Reduction, point: Array) -> Iterator[Curvature]:
    if form.shared_curvature is not None:
        yield form.shared_curvature
    if form.design.gram_flops and not form.deadline.allows(form.design.gram_flops):
        return
    yield Curvature()
    work = form.design.rows * form.size**2
    if work <= _MOST_TURNING and form.deadline.allows(3 * work + 10 * form.size**3):
        yield Turned(form, point)
