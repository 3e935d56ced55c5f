"""When an error counts as 0, since no relative gap can show that an optimum of 0 is met.

The floor is the rounding level of the objective. It comes from the columns' norms, which one huge
row can raise above the whole error of the others. So only a model that fits each row, at that row's
own size, is granted it.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from ..rounding import Array
from .design import ROUNDING
from .reduction import Reduction
from .scls import Scls

_NEGLIGIBLE = 1e-6  # a residual, as a share of what is to be fitted
_IMMATERIAL = 1e-12  # a floor below this share of the objective is not worth a pass over the data
# A model is near a limit if it is within the first share of it, or if its residuals are the second.
_NEAR_LIMIT, _NEAR_ZERO = 2e-4, 1e-3
_PROBES = 8


def floor(
    form: Reduction, coef: Array, intercept: float, value: float, drift: float, prices: Any = None
) -> float:
    """The floor for a model of objective `value`, whose residual rounding may move by `drift`."""
    least = _least_norm(form)
    root = min(rounding_level(form), 4 * drift + 8 * (form.design.width + 8) * ROUNDING * least)
    if root**2 <= _IMMATERIAL * value:
        return 0.0
    if isinstance(form, Scls):
        prices = np.array([form.gamma]) if prices is None else prices
        if not _fits_labels(form, coef, intercept, prices, _NEGLIGIBLE):
            return 0.0
        target = _label_spread(form)
    else:
        x = coef / np.linalg.norm(coef / form.factor)
        # An entry that should be 0 is left with rounding; a larger column is allowed less of it.
        stray = form.factor * least / np.maximum(form.norms, least or 1.0)
        if not all(form.design.map_rows(partial(_solves, x, _NEGLIGIBLE * (np.abs(x) + stray)))):
            return 0.0
        target = form.right_norm + least
    return min(root, _NEGLIGIBLE * target or math.inf) ** 2


def is_near_limit(
    form: Scls, coef: Array, intercept: float, prices: Array, value: float, bound: float
) -> bool:
    """Whether a model of objective `value` is all but as good as an infimum, which may be 0."""
    if value - bound <= _NEAR_LIMIT * value:
        return True
    return _fits_labels(form, coef, intercept, prices, _NEAR_ZERO)


def rounding_level(form: Reduction) -> float:
    """The norm of a residual that rounding alone can cause, anywhere on the sphere."""
    right = form.disagreement_magnitude if isinstance(form, Scls) else form.right_norm
    magnitude = form.norm + 4 * math.sqrt(1 + len(form.free.columns)) * right
    error = 8 * (form.design.width + form.roundings + 8) * ROUNDING
    return (error + min(4 * form.distortion, 1e-10)) * magnitude


def _least_norm(form: Reduction) -> float:
    """The norm of L's smallest column, among those that are not zero."""
    return float(np.where(form.norms > 0, form.norms, form.norm).min())


def _label_spread(form: Scls) -> float:
    """The norm of y, about its weighted mean if there is an intercept and y is not constant."""
    design, labels = form.design, np.eye(1, form.design.width, form.y)[0]
    if form.has_intercept and design.norms[form.y]:
        ones = form.free.cross[-1]
        labels[-1] = -ones[form.y] / ones[-1]
    spread = math.sqrt(design.residual(labels, 1e-3 if form.prefers_gram else 0.0).value)
    return spread or float(abs(design.shift[form.y]) * design.norms[-1])


def _fits_labels(form: Scls, coef: Array, intercept: float, prices: Array, share: float) -> bool:
    """`predicts_every_label`, for a model's predictions at each of the prices."""
    for alpha in form.geometry.alpha(coef, prices):
        of_x, of_z, constant = coef / (1 + alpha), alpha / (1 + alpha), intercept / (1 + alpha)
        if not predicts_every_label(form, of_x, of_z, constant, share):
            return False
    return True


def predicts_every_label(
    form: Scls, of_x: Array, of_z: float, constant: float, share: float = _NEGLIGIBLE
) -> bool:
    """Whether X·of_x + z·of_z + constant misses no label by more than `share` of their scale."""
    misses, scales = np.transpose(form.design.map_rows(partial(_miss, of_x, of_z, constant)))
    return bool(misses.max() <= share * _lowest_decile(scales))


def _miss(
    of_x: Array, of_z: float, constant: float, X: Any, z: Array, y: Array, weights: Array
) -> tuple[float, float]:
    """The largest error beyond a label's own rounding, and the size of the smaller labels."""
    live, rounding = weights > 0, 16 * (len(of_x) + 11) * ROUNDING
    own = rounding * np.abs(y)
    miss = float((np.abs(X @ of_x + of_z * z + constant - y) - own)[live].max())
    scale = _label_scale(y[live], own[live])
    if miss > _NEGLIGIBLE * scale:
        # What is left when a row's terms cancel, as in 0.1 + 0.2 − 0.3, stands for 0 too.
        terms = np.abs(X @ (of_x * np.random.default_rng(0).uniform(-1, 1, len(of_x))))
        scale = _label_scale(y[live], (own + rounding * terms)[live])
    return miss, scale or _lowest_decile(np.abs(z[live]))


def _label_scale(y: Array, noise: Array) -> float:
    """How far the nearer labels are from 0 or from their median, where that is above `noise`."""
    y = np.where(np.abs(y) > noise, y, 0)
    sizes = [_lowest_decile(size[size > noise]) for size in np.abs([y, y - np.median(y)])]
    return min(filter(None, sizes), default=0.0)


def _lowest_decile(sizes: Array) -> float:
    """Of those above 0. The very least may be a stray value."""
    return float(np.quantile(sizes[sizes > 0], 0.1, method="lower")) if sizes.any() else 0.0


def _solves(x: Array, change: Array, L: Any, b: Array, _weights: Array) -> bool:
    """Whether Lx = b in each row, but for a negligible change of b and a `change` of x.

    Random changes never overstate |L|·change, and need only the products that any L has.
    """
    excess = np.abs(L @ x - b) - _NEGLIGIBLE * np.abs(b)
    random = np.random.default_rng(0)
    for _ in range(_PROBES):
        if (excess <= 0).all():
            break
        excess[excess <= np.abs(L @ (change * random.uniform(-1, 1, len(x))))] = 0
    return bool((excess <= 0).all())
