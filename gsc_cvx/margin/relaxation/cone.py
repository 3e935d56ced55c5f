"""The algebra of the second-order cone {(t, w): t ≥ ‖w‖} that an interior method needs."""

import math

from gsc_cvx.data.validation import Array


def depth(point: Array) -> float:
    """t² − ‖w‖², which is positive inside the cone."""
    t, w = point.item(0), point[1:]
    length = math.sqrt(w.dot(w))
    return (t - length) * (t + length)


def product(left: Array, right: Array) -> Array:
    """The Jordan product."""
    result = left[0] * right + right[0] * left
    result[0] = left @ right
    return result


def quotient(top: Array, bottom: Array) -> Array:
    """The x with `product(bottom, x) = top`."""
    first = (bottom[0] * top[0] - bottom[1:] @ top[1:]) / depth(bottom)
    result = (top - first * bottom) / bottom[0]
    result[0] = first
    return result


def exit_rate(point: Array, step: Array) -> float:
    """1/θ for the θ at which point + θ·step leaves the cone; not positive if it never does."""
    size, t, w = math.sqrt(depth(point)), point.item(0), point[1:]
    rise, turn = step.item(0), step[1:]
    along = (t * rise - float(w.dot(turn))) / size
    across = turn - (along + rise) / (t + size) * w
    return (math.sqrt(across.dot(across)) - along) / size


def scaling(primal: Array, dual: Array) -> Array:
    """Nesterov and Todd's symmetric matrix S, with S·primal = S⁻¹·dual."""
    primal_size, dual_size = math.sqrt(depth(primal)), math.sqrt(depth(dual))
    middle = dual / dual_size
    middle[0] += primal[0] / primal_size
    middle[1:] -= primal[1:] / primal_size
    middle /= math.sqrt(2 + 2 * (primal @ dual) / (primal_size * dual_size))
    middle[0] += 1
    ratio = math.sqrt(dual_size / primal_size)
    matrix = middle[:, None] * (middle * (ratio / middle[0]))
    matrix.ravel()[:: len(middle) + 1] += ratio
    matrix[0, 0] -= 2 * ratio
    return matrix
