"""The node solver of the quadratic cost, which bounds each squared weight by straight lines.

On a side l ≤ v ≤ h of a box, write v = middle + half·u. Then v² = middle² + 2·middle·half·u +
half²·u², and a new variable p stands for u². It lies below the chord, p ≤ 1, and above some
tangents. So every box has the same constraints, however small it is.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.margin.nodes.interior import solve_flops
from gsc_cvx.margin.program import Program, ShouldStop, Solution
from gsc_cvx.margin.relaxation.interior_point import solve_interior
from gsc_cvx.margin.relaxation.squared_newton import real_model, value_at
from gsc_cvx.search.nodes import NO_SPLIT, Boxes, Found, NodeSolver
from gsc_cvx.search.solver import DescentStep

_TANGENTS = np.linspace(-1, 1, 5)  # they miss u² by a sixteenth of what the chord does
_ACCURACY = 1e-9
_NARROWEST = 1e-9  # of a side that is still split, as a share of the root's
_OUTSIDE = 1 + 1e-9  # a box this far from the centre is outside the ball, whatever the rounding
_FIRST_STEP, _SHRINK, _LAST_STEP = 0.5, 4, 1e-5  # of a descent, as shares of the weights' length


class ParaboloidSolver(NodeSolver):
    """Boxes hold the movable weights divided by `radius`, and a dual is α in full.

    Args:
        program: Its entry t stands for the squared length of the movable weights.
        radius: No model with longer movable weights is better than one that is known.
    """

    least_flops = 2e7

    def __init__(self, program: Program, radius: float) -> None:
        self._program, self._radius, self._rows = program, radius, program.dense()
        self._sides, self._levels = _chords_and_tangents(program)
        self.solve_flops = solve_flops(program)

    def starts_for(self, duals: Array) -> Array:
        return np.zeros((len(duals), self._program.size))

    def solve(self, boxes: Boxes, cutoff: float, should_stop: Callable[[], bool]) -> Found:
        nearest = np.clip(0, boxes.lower, boxes.upper)
        is_empty = np.vecdot(nearest, nearest) > _OUTSIDE
        boxes.bounds[is_empty], boxes.axes[:] = np.inf, NO_SPLIT
        flops, best = self.solve_flops * np.count_nonzero(~is_empty), Found(0)
        for i in np.flatnonzero(~is_empty):
            middle = self._radius * (boxes.upper[i] + boxes.lower[i]) / 2
            half = self._radius * (boxes.upper[i] - boxes.lower[i]) / 2
            found, errors = self._solve_box(middle, half, cutoff, should_stop)
            boxes.starts[i] = found.x
            if found.value > boxes.bounds[i]:
                boxes.bounds[i], boxes.duals[i] = found.value, found.alpha
            # The widest side goes first unless the relaxation clearly leans on another.
            axis = int(np.argmax(errors + half**2 / 4))
            if half[axis] > _NARROWEST * self._radius:
                boxes.axes[i], boxes.values[i] = axis, middle[axis] / self._radius
            if found.value < cutoff:
                point = real_model(self._program, found.x)
                distance = min(errors.sum() / (point[self._program.t] or 1.0) + 1e-12, 1.0)
                distance = 0.0 if self._value(point) < cutoff else distance
                best = Found(0, point, distance) if distance < best.distance else best
        return replace(best, flops=flops)

    def descent(self, count: int, stop_flag: Array) -> DescentStep:
        """A trust-region method: solve a box around the point, and shrink it until that gains."""
        movable, shares = self._program.movable, np.full(count, _FIRST_STEP)
        values = np.full(count, np.inf)

        def step(which: Array, points: Array) -> tuple[Array, Array, int]:
            ends, solves = points.copy(), 0
            for row, k in enumerate(which):
                middle = points[row, :movable]
                length = np.linalg.norm(middle) or _LAST_STEP * self._radius
                while shares[k] > _LAST_STEP and not stop_flag[0]:
                    half = np.full(movable, shares[k] * length / np.sqrt(movable))
                    found = self._solve_box(middle, half, np.inf, lambda: bool(stop_flag[0]))[0]
                    point, solves = real_model(self._program, found.x), solves + 1
                    if (value := self._value(point)) < values[k]:
                        ends[row], values[k] = point, value
                        break
                    shares[k] /= _SHRINK
            return ends, values[which], int(self.solve_flops * solves)

        return step

    def _solve_box(
        self, middle: Array, half: Array, cutoff: float, should_stop: ShouldStop
    ) -> tuple[Solution, Array]:
        """A box's relaxation in the program's terms, and by how much it misses each square."""
        program, rows = self._program, self._rows
        movable, t, lam = program.movable, program.t, program.curvature / 2
        shifts, square = rows[:, t], middle @ middle
        # The variables are u, the immutable weights, an idle t, the intercept, and then p.
        normals = np.hstack([rows, np.outer(shifts, half**2)])
        normals[:, :movable] = (rows[:, :movable] + 2 * np.outer(shifts, middle)) * half
        normals[:, t] = 0
        linear = np.append(np.zeros(program.size), lam * half**2)
        linear[:movable] = 2 * lam * middle * half
        local = replace(
            program,
            features=normals[:, :t],
            signs=np.ones(program.count),
            tail=normals[:, t:].T,
            levels=program.levels - rows[:, :movable] @ middle - shifts * square,
            linear=linear,
            mixing=None,
            largest_t=1.0,
        ).constrained(self._sides)
        local.levels[program.count :] = self._levels
        found = solve_interior(local, _ACCURACY, should_stop, cutoff=cutoff - lam * square)
        x, u, p = found.x[: program.size].copy(), found.x[:movable], found.x[program.size :]
        x[:movable], errors = middle + half * u, half**2 * (p - u**2)
        x[t] = x[:movable] @ x[:movable] + errors.sum()
        return Solution(x, found.alpha[: program.count], found.value + lam * square), np.abs(errors)

    def _value(self, x: Array) -> float:
        return value_at(self._program, x, self._program.residuals(x))


def _chords_and_tangents(program: Program) -> tuple[Array, Array]:
    """Normals and levels for −p ≥ −1, and for p − 2au ≥ −a² at each point of tangency a."""
    units = np.eye(program.size + program.movable)
    u, p = units[: program.movable], units[program.size :]
    normals = np.vstack([-p, *(p - 2 * a * u for a in _TANGENTS)])
    return normals, -np.repeat(np.append(1, _TANGENTS**2), program.movable)
