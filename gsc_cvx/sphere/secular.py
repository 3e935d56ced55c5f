"""The secular equation ‖(H + μI)⁻¹q‖ = 1, to which every solver here reduces the sphere problem."""

import math
from collections.abc import Callable

import numpy as np
from scipy.linalg import norm

from gsc_cvx.certificate.sphere.design import ROUNDING
from gsc_cvx.data.validation import Array
from gsc_cvx.problem.reduction.quadratic import onto_sphere
from gsc_cvx.sphere.structured import Arrowhead, Tridiagonal

_STEPS = 200
# Distances from the pole, relative to ‖H‖.
_WELL_CLEAR = 1e-9
_CLEARANCE = 32 * ROUNDING


def solve_diagonal(values: Array, slope: Array, fill: Array | None = None) -> tuple[Array, float]:
    """Minimise Σ eᵢxᵢ² − 2qᵢxᵢ over ‖x‖ = 1, for e = `values` and q = `slope`. Returns x and μ.

    In the hard case q has no part along the lowest e, and x gets the rest of its norm there:
    along `fill`, if that has such a part.
    """
    # Solving for the distance from the pole, not for μ, keeps a small distance's digits.
    lowest, live, point = values.min(), slope != 0, np.zeros(len(values))
    gaps = values - lowest
    start, poles = float((np.abs(slope) - gaps)[live].max(initial=0)), gaps[live]
    point[live], distance = _newton(lambda t, right: right / (poles + t), slope[live], start)
    if distance == 0:
        direction = np.zeros(len(values)) if fill is None else fill * (gaps == 0)
        if norm(direction) < 1e-8:
            direction = np.eye(1, len(values), int(np.argmin(values)))[0]
        point += math.sqrt(max(1 - float(point @ point), 0)) * direction / norm(direction)
    return point / norm(point), float(distance - lowest)


def solve_structured(matrix: Tridiagonal | Arrowhead, slope: Array) -> tuple[Array, float]:
    """Minimise xᵀHx − 2·slope·x over ‖x‖ = 1, for a semidefinite H. Returns x and μ."""
    length = norm(slope, check_finite=False)
    # Up to this μ, ‖x‖ ≥ 1 by Jensen's inequality.
    start = length - slope / length @ matrix.times(slope / length) if length else -math.inf
    point, multiplier = _newton(matrix.solve, slope, max(start, _WELL_CLEAR * matrix.scale))
    if abs((square := point @ point) - 1) <= 1e-12:
        return point / math.sqrt(square), multiplier
    lowest, vector = matrix.lowest()
    distance = max(abs(float(slope @ vector)), _CLEARANCE * matrix.scale)
    point, multiplier = _newton(matrix.solve, slope, max(start, distance - lowest))
    return onto_sphere(point, vector, matrix.times, multiplier), multiplier


def _newton(
    solve: Callable[[float, Array], Array], slope: Array, shift: float
) -> tuple[Array, float]:
    """Raise the shift until x = `solve(shift, slope)` is no longer than 1.

    1/‖x‖ is concave, so Newton's method on it rises to the root (Moré and Sorensen, 1983).
    """
    for _ in range(_STEPS):
        point = solve(shift, slope)
        square = point @ point
        if square <= 1 + 16 * ROUNDING:
            break
        step = (math.sqrt(square) - 1) * square / (point @ solve(shift, point))
        if not step > 4 * ROUNDING * abs(shift):
            break
        shift += step
    return point, float(shift)
