"""The multiple of a classifier that has the least objective. Every multiple labels users alike."""

import math
from collections.abc import Callable

import numpy as np
import scipy  # loads scipy.optimize on first use

from gsc_cvx.data.validation import Array
from gsc_cvx.problem import Form, ScorecardForm, StandardForm

_WIDEST = 1e12  # how many times too large or too small a model may be
_PRECISION = 1e-7  # of the factor
_BISECTIONS = 60


def best_scale(form: Form, coef: Array, intercept: float) -> tuple[float, float] | None:
    """The best factor for the weights and the intercept, and the objective that it gives.

    None if a multiple is another model, as in a regression or for users who move further under
    larger weights; or if scale plays no part in the objective, as for a hard margin.
    """
    objective = _objective_of_multiples(form, coef, intercept)
    if objective is None:
        return None
    low, high = (_last_feasible(form, coef, intercept, end) for end in (1 / _WIDEST, _WIDEST))
    # The objective is convex in the factor, so doubling or halving it brackets the minimum.
    factor, least = 1.0, objective(1.0)
    for step in 2.0, 0.5:
        while low <= factor * step <= high and (value := objective(factor * step)) < least:
            factor, least = factor * step, value
    bounds = max(factor / 2, low), min(factor * 2, high)
    found = scipy.optimize.minimize_scalar(
        objective, bounds=bounds, options={"xatol": _PRECISION * factor}
    )
    return (float(found.x), float(found.fun)) if found.fun < least else (factor, least)


def _objective_of_multiples(
    form: Form, coef: Array, intercept: float
) -> Callable[[float], float] | None:
    if isinstance(form, ScorecardForm):
        return lambda factor: form.objective(factor * coef, factor * intercept)
    if not isinstance(form, StandardForm) or form.is_hard:
        return None
    if not np.allclose(form.gains(2 * coef), 2 * form.gains(coef), rtol=1e-9, atol=0):
        return None
    margins = form.margins(coef, intercept)
    return lambda factor: form.objective(factor * coef, factor * intercept, factor * margins)


def _last_feasible(form: Form, coef: Array, intercept: float, end: float) -> float:
    """The factor nearest to `end` that breaks no constraint. The factor 1 breaks none."""

    def is_feasible(factor: float) -> bool:
        if not isinstance(form, StandardForm):
            return True  # a card's constraints are signs
        return not form.constraints.violation(factor * coef, factor * intercept)

    if is_feasible(end):
        return end
    feasible = 1.0
    for _ in range(_BISECTIONS):
        middle = math.sqrt(feasible * end)
        feasible, end = (middle, end) if is_feasible(middle) else (feasible, middle)
    return feasible
