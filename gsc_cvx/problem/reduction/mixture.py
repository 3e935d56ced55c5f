"""A mixture's objective in its movable weights alone, with all other coefficients fitted."""

import math

import numpy as np
import scipy.linalg

from gsc_cvx.certificate.mixture.form import Factors, Mixture
from gsc_cvx.certificate.rounding import exact_dot
from gsc_cvx.certificate.sphere.scls import error_columns
from gsc_cvx.data.validation import Array
from gsc_cvx.problem.prices import alphas
from gsc_cvx.problem.reduction.scls import user_coef


def scale_of(factors: Factors) -> float:
    """φ, at the first s of `factors`."""
    return float(factors.top[0] * factors.mean[0] / factors.weight[0])


def fixed_fits(form: Mixture, kappa: float) -> Array:
    """The regression of each column of `form.moments` on the fixed ones, with the ridge κ."""
    gram, fixed = form.moments.gram, slice(form.movable, form.movable + len(form.fixed))
    block = gram[fixed, fixed] + kappa * form.penalty[fixed, fixed] if kappa else gram[fixed, fixed]
    units = np.sqrt(np.diag(block))[:, None]
    block = block / units / units.T
    if kappa:  # a ridge that is too small to register would leave dependent columns singular
        block += 1e-15 * len(block) * np.eye(len(block))
    return np.linalg.solve(block, gram[fixed] / units) / units


def model_of(form: Mixture, weights: Array) -> tuple[Array, float]:
    """`coef` and `intercept` for the movable weights in plain coordinates; the rest are fitted."""
    factors = form.factors(np.array([weights @ weights]))
    scale, v = scale_of(factors), np.zeros(form.design.width)
    fits = fixed_fits(form, float(factors.kappa[0]))
    target = fits[:, -1] - (1 - form.beta - scale) * fits[:, -2]
    v[form.fixed] = target - fits[:, : form.movable] @ weights * scale
    coef, immutable = user_coef(form.geometry, weights), form.geometry.immutable
    coef[immutable] = v[immutable] / scale
    if not form.has_intercept:
        return coef, 0.0
    # Back from the shifted columns, in one rounding.
    shift, alpha = form.design.shift, (1 - scale) / scale
    left = np.append(shift[:-1], [shift[-2], v[-1] / scale])
    return coef, -exact_dot(left, np.append(coef, [alpha, -alpha, -1, -1]))


def objective_and_gradient(form: Mixture, weights: Array) -> tuple[float, Array]:
    """At `model_of` these weights. What is fitted adds nothing to the gradient."""
    (coef, intercept), scls = model_of(form, weights), form.scls
    value, by_coef, by_weights = form.ridge * coef @ coef, 2 * form.ridge * coef, 0 * weights
    each_alpha = alphas(form.prices, scipy.linalg.norm(weights))
    for share, gamma, alpha in zip(form.shares, form.prices, each_alpha, strict=True):
        at = scls.residual(error_columns(form.design, coef, alpha, intercept))
        value += share * at.value
        by_coef += 2 * share / (1 + alpha) * at.gradient[: form.features]
        if gamma < math.inf:  # a larger α moves the predictions towards z
            by_alpha = at.gradient @ scls.disagreement_columns() - at.value
            by_weights += 4 * share / (1 + alpha) * by_alpha / gamma * weights
    slope, factor = by_coef[form.geometry.movable], form.geometry.factor
    return float(value), by_weights + (slope * factor if factor.ndim == 1 else slope @ factor)
