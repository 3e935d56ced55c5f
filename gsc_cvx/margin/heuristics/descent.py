"""Local descent: solve with ‖w‖ = t replaced by a tangent plane, move the plane, repeat."""

import math
from dataclasses import dataclass

import numpy as np

from gsc_cvx.margin.qp.active_set import SOLVED
from gsc_cvx.margin.qp.node import Node
from gsc_cvx.problem.validation import Array

_MAX_STEPS = 200


@dataclass(frozen=True)
class Descended:
    """A true classifier x, whose value is at most `value`."""

    x: Array
    value: float
    flops: int


def descend(root: Node, inside: Array, q: float, rival: float, direction: Array) -> Descended:
    """Descend from the movable weights `direction`, giving up once `rival` is out of reach.

    `inside` is the relaxation's optimum, and `q` the order of the norm, 1 or 2.
    """
    node, movable = root.branch(), len(direction)
    best, value = inside, math.inf
    for _ in range(_MAX_STEPS):
        if not direction.any():
            break
        tangent = direction / math.sqrt(direction @ direction) if q == 2 else np.sign(direction)
        if node.solve_beyond(tangent, 1.0) != SOLVED or node.value >= value:
            break
        gain, value = value - node.value, node.value
        best = onto_sphere(inside, node.x, movable, root.shape.t, q)
        direction = best[:movable]
        if gain <= 1e-13 * abs(value) or value - 10 * gain > rival:
            break
    return Descended(best, value, node.flops)


def onto_sphere(inside: Array, outside: Array, movable: int, t: int, q: float) -> Array:
    """Where the segment between two points has ‖w‖ = t; by convexity no worse than `outside`."""
    step, share = outside - inside, 1.0
    # Newton's method on a convex function of one variable, from the side where it is positive.
    for _ in range(30):
        x = inside + share * step
        w = x[:movable]
        norm = math.sqrt(w @ w) if q == 2 else np.abs(w).sum()
        if norm - x[t] <= 1e-14 * norm:
            break
        slope = (w / norm if q == 2 else np.sign(w)) @ step[:movable] - step[t]
        if slope <= 0:
            break
        share = max(share - (norm - x[t]) / slope, 0.0)
    return x
