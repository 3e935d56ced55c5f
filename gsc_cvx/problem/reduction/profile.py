"""A mixture's objective in its movable weights alone, for solvers. No proof rests on this file."""

import math

import numpy as np
import scipy.linalg

from gsc_cvx.data.centred import exact_dot
from gsc_cvx.problem.prices import alphas
from gsc_cvx.problem.reduction.mixture import Mixture
from gsc_cvx.problem.reduction.scls import error_columns
from gsc_cvx.problem.validation import Array


def fixed_fits(form: Mixture, kappa: float) -> Array:
    """The regression of each column of `form.moments` on the fixed ones, with the ridge κ."""
    gram, fixed = form.moments.gram, slice(form.movable, form.movable + len(form.fixed))
    block = gram[fixed, fixed] + kappa * form.penalty[fixed, fixed] if kappa else gram[fixed, fixed]
    units = np.sqrt(np.diag(block))[:, None]
    # Lest a ridge that is too small to register leave dependent columns singular.
    block = block / units / units.T + 1e-15 * len(block) * bool(kappa) * np.eye(len(block))
    return np.linalg.solve(block, gram[fixed] / units) / units


def model_of(form: Mixture, weights: Array) -> tuple[Array, float]:
    """`coef` and `intercept` for the movable weights in plain coordinates; the rest are fitted."""
    at = form.factors(np.array([weights @ weights]))
    scale, v = float(at.scale[0]), np.zeros(form.design.width)
    fits = fixed_fits(form, float(at.kappa[0]))
    target = fits[:, -1] - (1 - scale) * fits[:, -2]
    v[form.fixed] = target - fits[:, : form.movable] @ weights * scale
    coef = form.geometry.user_coef(np.append(weights, v[form.geometry.immutable] / scale))
    if not form.has_intercept:
        return coef, 0.0
    # Back from the shifted columns, in one rounding.
    shift, alpha = form.design.shift, (1 - scale) / scale
    left = np.append(shift[:-1], [shift[-2], v[-1] / scale])
    return coef, -exact_dot(left, np.append(coef, [alpha, -alpha, -1, -1]))


def objective_and_gradient(form: Mixture, weights: Array) -> tuple[float, Array]:
    """At `model_of` these weights. What is fitted adds nothing to the gradient."""
    (coef, intercept), scls, prices = model_of(form, weights), form.scls, form.prices
    value, by_coef, by_weights = form.ridge * coef @ coef, 2 * form.ridge * coef, 0 * weights
    each_alpha = alphas(prices.values, scipy.linalg.norm(weights))
    for share, gamma, alpha in zip(prices.shares, prices.values, each_alpha, strict=True):
        at = scls.residual(error_columns(form.design, coef, alpha, intercept))
        value += share * at.value
        by_coef += 2 * share / (1 + alpha) * at.gradient[: form.features]
        if gamma < math.inf:  # a larger α moves the predictions towards z
            by_alpha = at.gradient @ scls.disagreement_columns() - at.value
            by_weights += 4 * share / (1 + alpha) * by_alpha / gamma * weights
    return float(value), by_weights + form.geometry.plain_features(by_coef[None])[0, : form.movable]
