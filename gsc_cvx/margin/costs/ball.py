"""The costs p = 2 and p = ∞, whose directions u = w/t lie on the sphere of the 2-norm or 1-norm."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.margin.cones import ONE_NORM, TWO_NORM
from gsc_cvx.margin.costs.base import Rule, SearchCost
from gsc_cvx.margin.heuristics.spectral_starts import null_direction
from gsc_cvx.margin.program import Program
from gsc_cvx.margin.regions import CUT, box_regions, whole_regions
from gsc_cvx.search.secant import loosest_chords, misses_sphere, secant

_FEW_WEIGHTS = 4  # with which the tree closes slabs, and finds models, sooner than other means
_NEWTON_STEPS = 30


class Ball(SearchCost):
    """t = ‖w‖_q for q = 2 or 1. A box limits u, and its region has the box's secant for a cut."""

    def __init__(self, movable: int, q: float) -> None:
        super().__init__(movable)
        self.q, self.rule = q, Rule.TWO_NORM if q == 2 else Rule.ONE_NORM
        self.cone, self.rotates = TWO_NORM if q == 2 or movable <= 1 else ONE_NORM, q == 2
        self.tightens = movable > _FEW_WEIGHTS

    def phi(self, weights: Array) -> Array:
        return np.linalg.norm(weights, self.q, axis=-1, keepdims=True)

    def regions(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        regions = box_regions(lower, upper)
        regions[:, CUT, :-1], regions[:, CUT, -1] = secant(lower, upper, self.q)
        return regions, misses_sphere(lower, upper, self.q)

    def tangents(self, weights: Array) -> Array:
        regions = whole_regions(*weights.shape)
        regions[:, CUT, :-1], regions[:, CUT, -1] = self._normals(weights), 1.0
        return regions

    def splits(
        self, lower: Array, upper: Array, weights: Array, t: Array, is_optimal: bool
    ) -> tuple[Array, Array, Array]:
        return loosest_chords(lower, upper, weights / np.maximum(t, 1e-300), self.q, is_optimal)

    def with_rows(self, program: Program) -> Program:
        """The 1-norm takes further variables s, with |wⱼ| ≤ sⱼ and Σsⱼ ≤ t."""
        movable, size = self.movable, program.size
        units, tail = np.eye(size + movable), np.pad(program.tail, ((0, movable), (0, 0)))
        weights, limits = units[:movable], units[size:]
        rows = np.vstack(
            [limits - weights, limits + weights, units[program.t] - limits.sum(axis=0)]
        )
        return replace(program, tail=tail, linear=np.pad(program.linear, (0, movable))).constrained(
            rows
        )

    def starts(self, will_prove: bool) -> int:
        return 2 if will_prove and self.movable <= _FEW_WEIGHTS else 2 * self.movable

    def real_model(self, inside: Array, x: Array, t: int) -> Array:
        """Where the segment from `inside` meets the sphere, which by convexity is no worse."""
        step, share = x - inside, 1.0
        # Newton's method on a convex function of one variable, from the side where it is positive.
        for _ in range(_NEWTON_STEPS):
            x = inside + share * step
            w = x[: self.movable]
            norm = math.sqrt(w @ w) if self.q == 2 else np.abs(w).sum()
            if norm - max(x[t], 0.0) <= 1e-14 * norm:  # rounding may leave t just below 0
                break
            slope = (w / norm if self.q == 2 else np.sign(w)) @ step[: self.movable] - step[t]
            if slope <= 0:
                break
            share = max(share - (norm - x[t]) / slope, 0.0)
        return x

    def free_model(self, program: Program, x: Array, check: Callable[[], None]) -> Array | None:
        """Bring ‖w‖₂ up to t along a direction that changes no row's score."""
        weights, t = x[: self.movable], x[program.t]
        if self.q != 2 or not self.movable or np.linalg.norm(weights) > t * (1 - 1e-6):
            return None
        if (direction := null_direction(program, check)) is None:
            return None
        along, filled = weights @ direction, x.copy()
        step = math.sqrt(t**2 - weights @ weights + along**2) - along
        filled[: self.movable] += direction * step
        return filled

    def _normals(self, weights: Array) -> Array:
        if self.q == 1:
            return np.sign(weights)
        return weights / (np.sqrt(np.vecdot(weights, weights)) + 1e-300)[:, None]
