"""Whether a mixture's objective stays above its limit for ever larger weights."""

import math

import numpy as np

from ..rounding import Array
from ..sphere.design import ROUNDING, Residual
from ..sphere.pole import slope_at_pole, sole_minimum_at_pole
from .form import Mixture
from .intervals import Cut, cut_at

UNATTAINED = (
    "No model is optimal: the error keeps falling towards the bound as the weights grow, and "
    "providers who move come to dictate the prediction z. The usual cause is that z is y, or "
    "nearly so; a ridge gives an optimum. The model returned is one close to that limit."
)
FAR = 1e3  # from this α on, terms of higher order in 1/α are within `_SLACK` of the first
_SLACK = 0.02


def limit_of(form: Mixture) -> float | None:
    """The limit, rounded up; None where it is plain that some finite model is better."""
    if form.ridge:
        return None
    far, disagreement = form.factors(np.array([math.inf])), form.disagreement[1]
    if form.prices[0] < math.inf:
        if (found := slope_at_pole(form.scls)) is None:
            return None
        at = found[1]
    else:
        # Those who never move punish large weights, except along a null vector of X.
        columns = form.every_column
        if len(columns.dropped) <= len(form.free.dropped) or columns.doubtful is not None:
            return None
        at = _least_squares(form)
    value = far.weight[0] * (at.value + at.value_error()) + (1 - far.weight[0]) * disagreement
    return float(value * (1 + 4 * form.error))


def _wants_the_truth(form: Mixture) -> bool:
    """Whether z is y in every row that counts, but for their own rounding."""

    def agree(_: object, z: Array, y: Array, weights: Array) -> bool:
        return bool((np.abs(z - y) <= 4 * ROUNDING * np.abs(y))[weights > 0].all())

    return all(form.design.map_rows(agree))


def stays_above_limit(form: Mixture, start: float, cut: Cut) -> bool:
    """Whether every model with s ≥ `start` is worse than the limit, given any cut."""
    values, shares = form.prices, form.shares
    if _wants_the_truth(form):  # then the objective is A‖Xw + b − y‖², and A falls
        if values[0] < math.inf:
            return sole_minimum_at_pole(form.scls) is not None
        plain, beta = cut_at(form, 0.0, 0.0), form.beta
        return (plain.zz * beta + 2 * plain.zy) * beta + plain.yy > form.drift**2
    disagreement = form.disagreement[1]
    if values[0] == math.inf:
        at, moving = _least_squares(form), shares[1:] @ (1 / (1 + start / values[1:]))
        gain = at.gradient[form.scls.z] - at.gradient[form.scls.y]
        gain -= 1e-6 * math.sqrt(disagreement) * form.design.norms[form.scls.y]  # for its rounding
        return bool(gain > disagreement * (1 + moving / (2 * shares[0])))
    found = slope_at_pole(form.scls)
    if found is None or start < FAR * values[0]:
        return False
    # The terms of s·(objective − limit)/γ, for the largest γ, as s grows.
    first, second, third = (shares @ (values / values[0]) ** power for power in (1, 2, 3))
    reach = values[0] * second / first  # the limit of φs
    fall = 2 * first**2 / second * (third / second - second / first)  # that of K
    terms = first * np.array([4 * found[0], min(cut.zz, 0) * reach / start, -cut.mu * reach])
    terms = np.append(terms, -(fall + form.error) * disagreement)
    return bool(terms.sum() > _SLACK * np.abs(terms).sum())


def _least_squares(form: Mixture) -> Residual:
    labels = np.eye(1, form.design.width, form.scls.y)[0]
    return form.scls.residual(form.every_column.complete(-labels))
