"""What the checker will allow for rounding in an objective, foreseen from the solvers' own rows.

Solvers compare their models with these figures. No proof rests on them.
"""

import math

import numpy as np

from gsc_cvx.certificate.margin.check import OBJECTIVE_DEPTH
from gsc_cvx.certificate.rounding import EPS, TINY
from gsc_cvx.data.validation import Array
from gsc_cvx.problem import StandardForm


def evaluate(
    form: StandardForm, coef: Array, intercept: float, margins: Array
) -> tuple[float, float]:
    """A classifier's objective, and about how much worse rounding lets its true objective be."""
    if form.terms and form.constraints.violation(coef, intercept):
        return -math.inf if form.is_hard else math.inf, 0.0
    error = margin_error(form, coef, intercept)
    share = (OBJECTIVE_DEPTH + len(coef)) * EPS + 3 * form.cost.distortion
    objective = form.objective(coef, intercept, margins)
    if form.is_hard:
        return objective, error / form.cost.size(coef) + share * abs(objective)
    steepest = form.weights @ form.loss.slope(form.loss.level + error - margins)
    return objective, error * float(steepest) + share * objective + TINY**2


def margin_error(form: StandardForm, coef: Array, intercept: float) -> float:
    """A bound on the checker's allowance for any user's margin."""
    centred, phi = form.centred, form.cost.phi(coef)
    magnitude = centred.radius @ np.abs(coef) + abs(centred.score_at_centre(coef, intercept))
    magnitude += form.largest_shift * np.hypot.reduce(phi)
    return float(((len(coef) + len(phi) + 9) * EPS + form.cost.distortion) * magnitude + TINY)
