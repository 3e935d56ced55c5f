"""The floor of a regression's gap: the rounding level at which an optimum of 0 counts as met.

That level comes from the columns' norms, which one huge row can raise above the whole error of the
others. So only a model that fits each row, at that row's own size, is granted it.
"""

import math
from functools import partial

import numpy as np

from gsc_cvx.data.design import ROUNDING
from gsc_cvx.problem.reduction.base import Reduction
from gsc_cvx.problem.reduction.scls import Scls
from gsc_cvx.problem.validation import Array, Matrix

_NEGLIGIBLE = 1e-6  # a residual, as a share of what is to be fitted
_IMMATERIAL = 1e-12  # a floor below this share of the objective is not worth a pass over the data
_PROBES = 8


def floor(form: Reduction, coef: Array, intercept: float, objective: float, drift: float) -> float:
    """The floor for a model whose residual rounding may have moved by `drift`."""
    root = min(form.rounding_level, 4 * drift + form.least_rounding)
    if root**2 <= _IMMATERIAL * objective:
        return 0.0
    if isinstance(form, Scls):
        alpha = form.alpha(coef)
        of_x, of_z, constant = coef / (1 + alpha), alpha / (1 + alpha), intercept / (1 + alpha)
        is_fitted = predicts_every_label(form, of_x, of_z, constant)
    else:
        is_fitted = _solves_every_row(form, form.model(form.point(coef))[0])
    return min(root, _NEGLIGIBLE * form.target_norm() or math.inf) ** 2 if is_fitted else 0.0


def predicts_every_label(form: Scls, of_x: Array, of_z: float, constant: float) -> bool:
    """Whether X·of_x + z·of_z + constant misses no label by more than a negligible amount."""
    parts = form.design.map_rows(partial(_miss_and_scale, of_x, of_z, constant))
    misses, scales = np.transpose(parts)
    return bool(misses.max() <= _NEGLIGIBLE * _small_size(scales))


def _miss_and_scale(
    of_x: Array, of_z: float, constant: float, X: Matrix, z: Array, y: Array, weights: Array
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
    return miss, scale or _small_size(np.abs(z[live]))


def _label_scale(y: Array, noise: Array) -> float:
    """How far the nearer labels are from 0 or from their median, where that is above `noise`."""
    y = np.where(np.abs(y) > noise, y, 0)
    sizes = [_small_size(size[size > noise]) for size in np.abs([y, y - np.median(y)])]
    return min(filter(None, sizes), default=0.0)


def _small_size(sizes: Array) -> float:
    """The lowest decile of those above 0. The very least may be a stray value."""
    return float(np.quantile(sizes[sizes > 0], 0.1, method="lower")) if sizes.any() else 0.0


def _solves_every_row(form: Reduction, x: Array) -> bool:
    """Whether Lx = b in each row, but for a negligible change of x and b."""
    # An entry that should be 0 is left with rounding; a larger column is allowed less of it.
    stray = form.least_norm / np.maximum(form.norms, form.least_norm or 1.0)
    solves = partial(_solves_rows, x, _NEGLIGIBLE * (np.abs(x) + form.factor * stray))
    return all(form.design.map_rows(solves))


def _solves_rows(x: Array, change: Array, L: Matrix, b: Array, _weights: Array) -> bool:
    """Random changes never overstate |L|·change, and need only the products that any L has."""
    excess = np.abs(L @ x - b) - _NEGLIGIBLE * np.abs(b)
    random = np.random.default_rng(0)
    for _ in range(_PROBES):
        if (excess <= 0).all():
            break
        excess[excess <= np.abs(L @ (change * random.uniform(-1, 1, len(x))))] = 0
    return bool((excess <= 0).all())
