"""From a model to its point of the unit sphere, and back.

With α = ‖w‖²/γ, the point of a Stackelberg regression is (w̃, α̃) = (2w/√γ, α − 1)/(1 + α).
"""

import math

import numpy as np
from scipy.linalg import norm

from gsc_cvx.certificate.sphere.reduction import Reduction, UnitSphere
from gsc_cvx.certificate.sphere.scls import Geometry, Scls, offset_at_shift
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput


def to_sphere(weights: Array, gamma: float) -> Array:
    """(w̃, α̃) from the movable weights in plain coordinates."""
    scaled = weights / math.sqrt(gamma)
    alpha = scaled @ scaled
    return np.append(2 * scaled, alpha - 1) / (1 + alpha)


def from_sphere(point: Array, gamma: float) -> Array:
    """The inverse of `to_sphere`, for any point but the pole α̃ = 1."""
    head, height = point[:-1], point[-1]
    # Near the pole, 1 − α̃ has lost its digits, and w̃ has not.
    depth = head @ head / (1 + height) if height > 0 else 1 - height
    if not depth:
        raise InvalidInput("the point is the pole α̃ = 1, which stands for no finite model")
    return math.sqrt(gamma) * head / depth


def user_coef(geometry: Geometry, weights: Array) -> Array:
    """`coef` for the movable weights in plain coordinates, with 0 for the immutable ones."""
    coef, factor = np.zeros(len(geometry.movable) + len(geometry.immutable)), geometry.factor
    coef[geometry.movable] = factor * weights if factor.ndim == 1 else factor @ weights
    return coef


def point_of(form: Reduction, coef: Array) -> Array:
    """The point of the unit sphere for the user's `coef`."""
    if isinstance(form, Scls):
        return to_sphere(form.geometry.plain(coef), form.gamma)
    length = norm(coef)
    return coef / length if length else np.eye(1, form.size)[0]


def model_at(form: Reduction, point: Array) -> tuple[Array, float]:
    """The user's `coef` and `intercept` for a point of the unit sphere; the rest is fitted."""
    if isinstance(form, UnitSphere):
        return form.radius * point, 0.0
    assert isinstance(form, Scls)
    geometry = form.geometry
    coef = user_coef(geometry, from_sphere(point, form.gamma) if form.size > 1 else np.empty(0))
    alpha = float(geometry.alpha(coef, form.gamma))
    v = np.zeros(form.design.width)
    v[: form.z], v[form.z], v[form.y] = coef / (1 + alpha), alpha / (1 + alpha), -1.0
    fitted = (1 + alpha) * form.free.complete(v)
    coef[geometry.immutable] = fitted[geometry.immutable]
    if not form.has_intercept:
        return coef, 0.0
    return coef, -offset_at_shift(form.design, coef, alpha, -fitted[-1])
