"""A cone program as a node solver: one program for every box of directions u = w/t."""

import math
from collections.abc import Callable
from typing import Any

import cvxpy as cp
import numpy as np
from scipy.optimize import brentq

from gsc_cvx.conic.audited import ZERO, AuditedSolver
from gsc_cvx.conic.norm_equation import convex_constraints, unit_of
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.search.nodes import Boxes, Found, NodeSolver
from gsc_cvx.search.secant import loosest_chords, misses_sphere, secant
from gsc_cvx.search.solver import DescentStep
from gsc_cvx.search.state import State

_ON_SPHERE = 1e-7  # of t
_SOLVE_FLOPS = 1e7  # what a call of cvxpy costs at the least
# A point holds the value to be minimised, t, w, and then the entries of all variables.
_VALUE, _T, _W = range(3)


class BestPoint(State):
    """The best point with ‖w‖ = t. There is no certificate."""

    point: Array | None = None

    @property
    def upper(self) -> float:
        return math.inf if self.point is None else float(self.point[_VALUE])

    @property
    def cutoff(self) -> float:
        return super().cutoff - 0.9 * ZERO

    def offer(self, point: Array) -> bool:
        if is_better := bool(point[_VALUE] < self.upper):
            self.point = point
        return is_better


class ConeSolver(NodeSolver):
    """The box and its cut are parameters of the program, so cvxpy compiles it once."""

    is_shareable = False  # cvxpy keeps a solution in the user's own variables
    least_flops = solve_flops = _SOLVE_FLOPS

    def __init__(
        self, program: cp.Problem, w: cp.Expression, t: cp.Expression, solver: str, best: BestPoint
    ) -> None:
        constraints, unit = convex_constraints(program, w, t), unit_of(t)
        self.size, self.sense = w.size, 1.0 if isinstance(program.objective, cp.Minimize) else -1.0
        self._w, self._t = w / unit, t / unit
        self._best, self._solver = best, AuditedSolver(solver, best.control)
        self._objective = cp.Minimize(self.sense * program.objective.expr)
        self._relaxation = cp.Problem(self._objective, [*constraints, cp.norm(self._w) <= self._t])
        self._variables = self._relaxation.variables()
        self._parameters = [cp.Parameter(w.size) for _ in range(3)] + [cp.Parameter()]
        lower, upper, slopes, least = self._parameters
        # No parameter may multiply another, and w or t may hold some.
        v, s = cp.Variable(w.size), cp.Variable(nonneg=True)
        box = [v == self._w, s == self._t, v >= lower * s, v <= upper * s, slopes @ v >= least * s]
        self._boxed = cp.Problem(self._objective, constraints + box)
        self._inside = np.empty(0)  # the relaxation's optimum

    def solve_root(self) -> tuple[float, Array | None]:
        """The least value with ‖w‖ ≤ t, and its point; infinity and None if there is none."""
        value, inside = self._solve(self._relaxation)
        if inside is None and value < math.inf:
            raise InvalidInput(
                f"{self._solver.name} cannot solve the program with ‖w‖ ≤ t accurately; its last "
                f"status is '{self._relaxation.status or 'error'}'. That relaxation must have a "
                "finite optimum: bound t, rescale the data, or try another solver"
            )
        if inside is not None:
            self._inside = inside
        return value, inside

    def solve(self, boxes: Boxes, cutoff: float, should_stop: Callable[[], bool]) -> Found:
        directions, points = (boxes.lower + boxes.upper) / 2, {}
        is_solved = np.zeros(len(boxes), bool)
        boxes.bounds[misses_sphere(boxes.lower, boxes.upper, 2)] = np.inf
        for i in np.flatnonzero(boxes.bounds < np.inf):
            corners = boxes.lower[i], boxes.upper[i]
            value, point = self._solve_boxed(*corners, *secant(*corners, 2))
            boxes.bounds[i] = max(boxes.bounds[i], value)
            if point is not None and value < cutoff:
                points[i] = point
            if point is not None and point[_T] > 0:
                directions[i], is_solved[i] = self._weights(point) / point[_T], True
        splits = loosest_chords(boxes.lower, boxes.upper, directions, 2, is_solved)
        boxes.axes[:], boxes.values[:], distances = splits
        flops = _SOLVE_FLOPS * len(boxes)
        models = [model for p in points.values() if (model := self._on_sphere(p)) is not None]
        if models and (best := min(models, key=lambda model: model[_VALUE]))[_VALUE] < cutoff:
            return Found(flops, best, 0.0)
        if inside := [i for i in points if distances[i] > 0 and not self.is_on_sphere(points[i])]:
            nearest = min(inside, key=distances.__getitem__)
            return Found(flops, points[nearest], distances[nearest])
        return Found(flops)

    def descent(self, count: int, stop_flag: Array) -> DescentStep:
        ones = np.ones(self.size)

        def step(which: Array, points: Array) -> tuple[Array, Array, int]:
            ends, values = points.copy(), np.full(len(points), np.inf)
            for i, point in enumerate(points):
                w = self._weights(point) if self._weights(point).any() else ones
                outside = self._solve_boxed(-ones, ones, w / np.linalg.norm(w), 1.0)[1]
                if outside is not None and (model := self._on_sphere(outside)) is not None:
                    ends[i], values[i] = model, model[_VALUE]
                    self._best.offer(model)  # at once, as the time may end before the descent does
            return ends, values, int(_SOLVE_FLOPS * len(points))

        return step

    def is_on_sphere(self, point: Array) -> bool:
        """Whether ‖w‖ = t, to the cone solver's accuracy."""
        return abs(self._excess(point)) <= _ON_SPHERE * point[_T] + ZERO

    def assign(self, point: Array | None) -> None:
        """Put a point in the variables."""
        first = _W + self.size
        for variable in self._variables:
            entries = None if point is None else point[first : first + variable.size]
            variable.value = (
                None if entries is None else variable.project(entries.reshape(variable.shape))
            )
            first += variable.size

    def _weights(self, point: Array) -> Array:
        return point[_W : _W + self.size]

    def _excess(self, point: Array) -> float:
        return float(np.linalg.norm(self._weights(point)) - point[_T])

    def _on_sphere(self, point: Array) -> Array | None:
        """Where the segment from the relaxation's optimum meets the sphere, which is feasible."""
        step = point - self._inside
        if self._excess(self._inside) < 0 < self._excess(self._inside + step):
            share = brentq(lambda s: self._excess(self._inside + s * step), 0, 1, xtol=1e-15)
            self.assign(self._inside + share * step)
            return self._read_point()
        return point if self.is_on_sphere(point) else None

    def _solve_boxed(self, *values: Any) -> tuple[float, Array | None]:
        for parameter, value in zip(self._parameters, values, strict=True):
            parameter.value = value
        return self._solve(self._boxed)

    def _solve(self, program: cp.Problem) -> tuple[float, Array | None]:
        """A bound on the program's value, and its point if the solver found one."""
        bound, is_solved = self._solver.solve(program)
        return bound, self._read_point() if is_solved else None

    def _read_point(self) -> Array:
        parts = self._objective, self._t, self._w, *self._variables
        return np.concatenate([np.asarray(part.value).ravel() for part in parts])
