"""From a nearly right multiplier to a point of the sphere."""

import math
from collections.abc import Callable

from scipy.linalg import norm

from gsc_cvx.problem.validation import Array


def onto_sphere(
    point: Array, lowest: Array, times: Callable[[Array], Array], shift: float
) -> Array:
    """Bring x = (H + μI)⁻¹q to norm 1, by scaling or along the lowest eigenvector.

    A step Δ that does so adds Δᵀ(H + μI)Δ to the dual value, so the cheaper of the two is taken.
    """
    along, deficit = point @ lowest, 1 - point @ point
    if abs(deficit) <= 1e-14:
        return point / math.sqrt(1 - deficit)
    steps = [point / norm(point) - point] if point.any() else []
    if along**2 + deficit > 0:
        steps.append(
            deficit / (along + math.copysign(math.sqrt(along**2 + deficit), along)) * lowest
        )
    point = point + min(steps, key=lambda step: step @ (times(step) + shift * step))
    return point / norm(point)
