"""A box cost, under which only the signs of the movable weights are not convex."""

import copy
from collections.abc import Iterator
from typing import Self

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data.factored import ArrayOrFactored, Factored
from gsc_cvx.data.validation import Array
from gsc_cvx.margin.axes import narrowed, profiled, rounded_hessian
from gsc_cvx.margin.cones import ABSOLUTE
from gsc_cvx.margin.costs.base import Rule, SearchCost
from gsc_cvx.margin.program import Program
from gsc_cvx.margin.regions import box_regions
from gsc_cvx.search.nodes import NO_SPLIT

_NO_PART = 1e-6  # a smaller part of a weight, relative to the largest, counts as 0
_ROWS_AT_KINK = 3  # per variable, for the Hessian of a hinge


class Signs(SearchCost):
    """tⱼ = |wⱼ|, so that a weight's positive and negative parts are w⁺, w⁻ = (tⱼ ± wⱼ)/2.

    A box is split at 0. It leaves each weight both signs, or one, and then wⱼ = ±tⱼ.
    """

    rule, cone = Rule.SIGNS, ABSOLUTE

    def __init__(self, movable: int) -> None:
        super().__init__(movable)
        self.norms = movable
        self._hessian = np.empty((0, 0))  # in (w⁺, w⁻), with the other variables at their best

    def phi(self, weights: Array) -> Array:
        return np.abs(weights)

    def regions(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        rises, falls = lower >= 0, (upper <= 0) & (lower < 0)
        return box_regions(2.0 * rises - 1, 1 - 2.0 * falls), np.zeros(len(lower), bool)

    def tangents(self, weights: Array) -> Array:
        signs = np.where(weights < 0, -1.0, 1.0)
        return box_regions(signs, signs)

    def splits(
        self, lower: Array, upper: Array, weights: Array, t: Array, is_optimal: bool
    ) -> tuple[Array, Array, Array]:
        """The sign whose two halves a quadratic model raises most, by the product rule."""
        parts = self.form_phi(weights, t)
        parts = np.where(parts > _NO_PART * parts.max(axis=1, keepdims=True), parts, 0.0)
        gains = parts**2 / self._compliances(parts > 0)
        scores = np.multiply(*np.split(gains, 2, axis=1)) + 1e-30 * t
        is_open = (lower < 0) & (upper > 0)
        axes = np.where(is_open.any(axis=1), np.where(is_open, scores, -1).argmax(axis=1), NO_SPLIT)
        excess = 2 * np.minimum(*np.split(parts, 2, axis=1)) * is_open
        return axes, np.zeros(len(axes)), excess.sum(axis=1) / np.maximum(t.sum(axis=1), 1e-300)

    def shift_columns(self, shifts: ArrayOrFactored) -> tuple[ArrayOrFactored, ArrayOrFactored]:
        if isinstance(shifts, Factored):
            half = sp.eye_array(self.movable) / 2
            return shifts @ sp.vstack([half, half]), shifts @ sp.vstack([half, -half])
        positive, negative = np.split(shifts, 2, axis=1)
        return (positive + negative) / 2, (positive - negative) / 2

    def form_phi(self, weights: Array, t: Array) -> Array:
        return np.hstack([t + weights, t - weights]) / 2

    def prepared(self, program: Program, inside: Array) -> Self:
        part, units = narrowed(program), np.eye(self.movable)
        hessian = rounded_hessian(part, program.residuals(inside), _ROWS_AT_KINK * part.size)
        own = np.append(np.arange(self.movable), np.arange(part.t, part.b))
        change = np.block([[units, units], [-units, units]])
        hessian = change @ profiled(hessian, own) @ change.T
        prepared = copy.copy(self)
        vars(prepared)["_hessian"] = hessian + np.diag(1e-9 * np.abs(np.diag(hessian)) + 1e-30)
        return prepared

    def directions(self, program: Program, inside: Array, seed: int) -> Iterator[Array]:
        """The relaxation's signs, and then signs drawn in proportion to its weights' two parts."""
        weights, t = inside[: self.movable], inside[program.t : program.b]
        generator = np.random.default_rng(seed)
        yield weights
        while True:
            yield weights + t * generator.uniform(-1, 1, self.movable)

    def starts(self, will_prove: bool) -> int:
        return 2 if will_prove else 2 * self.movable

    def neighbours(self, weights: Array) -> Array:
        """Each has one sign changed, as a descent keeps them all."""
        others = np.tile(weights, (self.movable, 1))
        np.fill_diagonal(others, np.where(weights, -weights, -_NO_PART * np.abs(weights).max()))
        return others

    def _compliances(self, is_free: Array) -> Array | float:
        """How cheaply each part can be taken away, when only the free ones can make up for it."""
        if not self._hessian.size:
            return 1.0
        is_kept = is_free[:, :, None] & is_free[:, None]
        return np.einsum(
            "bii->bi", np.linalg.inv(np.where(is_kept, self._hessian, np.eye(2 * self.norms)))
        )
