"""Whether the pole α̃ = 1 is the only minimiser, so that no finite model is optimal."""

import numpy as np
import scipy.linalg

from ..rounding import Array
from .design import ROUNDING, Residual
from .floor import predicts_every_label
from .scls import Scls

UNATTAINED = (
    "No model is optimal: the error keeps falling towards the bound as the weights grow, because "
    "the best that the learner can do is to let providers dictate the prediction z. The usual "
    "cause is that z is y, or y plus a constant. The model returned is one close to that limit."
)


def is_unattained(form: Scls, point: Array, bound: float) -> bool:
    """Whether `point` is the pole, the pole is the only minimiser, and `bound` is its value."""
    found = sole_minimum_at_pole(form) if np.array_equal(point, form.pole) else None
    if found is None:
        return False
    deficit = (1 - 1e-5) * found[1] - bound
    if deficit < 0:
        return True
    # As with the floor, the rounding of one huge row must not hide the errors of the others.
    v = form.point_columns(form.pole)[0]
    constant = v[-1] - form.design.shift @ v if form.has_intercept else 0.0
    return deficit <= _noise(form) ** 2 and predicts_every_label(form, v[: form.z], 1.0, constant)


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
    is_zero = np.abs(slope) <= (_noise(form) + 2 * at.error * at.norm) * form.norms
    if not is_zero[:-1].all():
        return None
    return 0.0 if is_zero[-1] else -float(slope[-1]), at


def _noise(form: Scls) -> float:
    """The rounding in z − y, which includes that of z and y as they were given."""
    design = form.design
    offset = np.abs(design.shift[[form.z, form.y]]).sum() * design.norms[-1]
    v, drift = form.point_columns(form.pole)
    magnitude = np.abs(v) @ design.norms
    return float(2 * drift + 2 * (design.width + 8) * ROUNDING * magnitude + 4 * ROUNDING * offset)


def _rises_off_pole(form: Scls, multiplier: float) -> bool:
    """Whether H + μI ⪰ 0, with no null vector that changes α̃. Others lead to no new minimiser."""
    hessian, height = form.hessian(), form.size - 1
    matrix, squares = hessian.gram, hessian.norms**2 + abs(multiplier)
    ridge = len(matrix) * hessian.error * np.where(squares > 0, squares, 1.0)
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
