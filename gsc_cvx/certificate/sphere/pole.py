"""Whether the pole α̃ = 1 is the only minimiser, so that no finite model is optimal."""

import numpy as np
import scipy.linalg

from gsc_cvx.certificate.sphere.floor import predicts_every_label
from gsc_cvx.data.design import ROUNDING, Residual
from gsc_cvx.problem.reduction.base import Reduction
from gsc_cvx.problem.reduction.scls import Scls
from gsc_cvx.problem.validation import Array

UNATTAINED = (
    "No model is optimal: the error keeps falling towards the bound as the weights grow, because "
    "the best that the learner can do is to let providers dictate the prediction z. The usual "
    "cause is that z is y, or y plus a constant. The model returned is one close to that limit."
)


def is_unattained(form: Reduction, point: Array, bound: float) -> bool:
    """Whether `point` is the pole, the pole is the only minimiser, and `bound` is its value."""
    if not isinstance(form, Scls):
        return False
    found = sole_minimum_at_pole(form) if np.array_equal(point, form.pole) else None
    if found is None:
        return False
    deficit = (1 - 1e-5) * found[1] - bound
    return deficit < 0 or (deficit <= _noise(form) ** 2 and _pole_fits_every_row(form))


def _pole_fits_every_row(form: Scls) -> bool:
    """As with the floor, the rounding of one huge row must not hide the errors of the others."""
    v = form.point_columns(form.pole)[0]
    constant = v[-1] - form.design.shift @ v if form.has_intercept else 0.0
    return predicts_every_label(form, v[: form.z], 1.0, constant)


def sole_minimum_at_pole(form: Scls) -> tuple[float, float] | None:
    """The pole's multiplier and objective, if it is the only minimiser to within rounding."""
    found = slope_at_pole(form) if form.size > 1 else None
    if found and (found[0] > 0 or (form.design.has_gram and _rises_off_pole(form, found[0]))):
        return found[0], found[1].value
    return None


def slope_at_pole(form: Scls) -> tuple[float, Residual] | None:
    """The pole's multiplier and residual, if it is stationary to within rounding."""
    at = form.residual(form.point_columns(form.pole)[0])
    slope = form.lift_adjoint(at.gradient)
    is_zero = np.abs(slope) <= (_noise(form) + 2 * at.gradient_error) * form.norms
    return (0.0 if is_zero[-1] else -float(slope[-1]), at) if is_zero[:-1].all() else None


def _noise(form: Scls) -> float:
    """The rounding in z − y, which includes that of z and y as they were given."""
    design, both = form.design, [form.z, form.y]
    offset = np.abs(design.shift[both]).sum() * design.norms[-1]
    v, drift = form.point_columns(form.pole)
    size = np.abs(v) @ design.norms
    return float(2 * drift + 2 * (design.width + 8) * ROUNDING * size + 4 * ROUNDING * offset)


def _rises_off_pole(form: Scls, multiplier: float) -> bool:
    """Whether H + μI ⪰ 0, with no null vector that changes α̃. Others lead to no new minimiser."""
    curvature = form.curvature()
    matrix, height = curvature.corner, form.size - 1
    sizes = curvature.norms**2 + abs(multiplier)
    ridge = len(matrix) * curvature.error * np.where(sizes > 0, sizes, 1.0)
    matrix[np.diag_indices(len(matrix))] += ridge
    matrix[np.diag_indices(form.size)] += multiplier
    others = np.arange(len(matrix)) != height
    try:
        factor = scipy.linalg.cho_factor(matrix[np.ix_(others, others)])
    except np.linalg.LinAlgError:
        return False
    step = np.ones(len(matrix))
    step[others] = -scipy.linalg.cho_solve(factor, matrix[height, others])
    # The least curvature of a step that changes α̃ must be far more than the ridge has added.
    return bool(matrix[height] @ step > 100 * ridge @ step**2)
