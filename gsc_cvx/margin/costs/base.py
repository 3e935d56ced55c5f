"""What the search needs to know of a cost.

A cost adds cᵢ·t to each margin, where t = φ(w) is a convex function of the movable weights that
scales with them. The relaxation allows t ≥ φ(w). The search restores the equality, by dividing the
*boxes* of its tree until the *region* of each holds little but real models.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from enum import IntEnum
from typing import Self

import numpy as np

from gsc_cvx.certificate import MarginCertificate
from gsc_cvx.data.factored import ArrayOrFactored
from gsc_cvx.data.validation import Array
from gsc_cvx.margin.cones import TWO_NORM, Cone
from gsc_cvx.margin.heuristics.spectral_starts import starting_directions
from gsc_cvx.margin.program import Program
from gsc_cvx.margin.regions import region_rows, whole_regions
from gsc_cvx.search.certificates import Outline, outline_of, tree_fields
from gsc_cvx.search.subtree import LEAF


class Rule(IntEnum):
    """The ways of making and splitting regions that the compiled search knows."""

    TWO_NORM, ONE_NORM, SIGNS = range(3)


class SearchCost(ABC):
    """A cost over `movable` weights in plain coordinates, in which |wⱼ| ≤ t.

    A subclass needs only the four abstract methods. Each takes a row for each of many points or
    boxes. The root's box is [−1, 1]ᵏ, and `margin.regions` describes a region.
    """

    norms = 1  # the length of t: one norm of all weights, or one for each
    rule: Rule | None = None  # of the compiled search, if it knows this cost
    cone: Cone | None = None  # t ≥ φ(w), without which the data cannot be wide
    tightens = False  # whether cutting slabs off the root's box pays
    branches = True  # False if the leaves of `first_splits` are convex problems
    rotates = False  # whether a box may be in any orthonormal basis

    def __init__(self, movable: int) -> None:
        self.movable = movable

    @property
    def has_cone(self) -> bool:
        """Whether φ is the Euclidean norm, which the fastest convex solvers need."""
        return type(self.cone) is type(TWO_NORM)

    @abstractmethod
    def phi(self, weights: Array) -> Array:
        """The t that a real model with these weights has, along the last axis."""

    @abstractmethod
    def regions(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        """For each box a region that holds all of its real models, and whether it has none."""

    @abstractmethod
    def tangents(self, weights: Array) -> Array:
        """Regions in which φ(w) ≥ t throughout, each of which holds its weights' real model."""

    @abstractmethod
    def splits(
        self, lower: Array, upper: Array, weights: Array, t: Array, is_optimal: bool
    ) -> tuple[Array, Array, Array]:
        """Where to split boxes whose relaxations have these solutions.

        Gives the axes, the values, and how far each solution is from a real model: from 0 or less
        for one that is, up to 1. Without `is_optimal`, the solutions may be rough.
        """

    def shift_columns(self, shifts: ArrayOrFactored) -> tuple[ArrayOrFactored, ArrayOrFactored]:
        """From the form's coefficients of φ by row, those of t and those of the movable weights."""
        return shifts, np.empty((len(shifts), 0))

    def form_phi(self, weights: Array, t: Array) -> Array:
        """What the form's shifts multiply, at points of the relaxation."""
        return t

    def relaxation(self, program: Program) -> Program:
        """The convex program of the root. Further rows and variables must come last."""
        if self.cone is not None and (self.has_cone or program.is_very_wide):
            return replace(program, cone=self.cone) if program.cone is not self.cone else program
        return self.with_rows(program)

    def with_rows(self, program: Program) -> Program:
        """The program with rows that follow from t ≥ φ(w); by default only |wⱼ| ≤ t."""
        return program.constrained(region_rows(program, whole_regions(1, self.movable)[0]))

    def prepared(self, program: Program, inside: Array) -> Self:
        """This cost, with whatever `splits` can learn from the relaxation's optimum."""
        return self

    def directions(self, program: Program, inside: Array, seed: int) -> Iterator[Array]:
        """Movable weights to descend from, the likeliest first, without end."""
        return starting_directions(program, seed)

    def starts(self, will_prove: bool) -> int:
        """How many of `directions` are worth trying before the tree is grown."""
        return 2 * self.movable

    def neighbours(self, weights: Array) -> Array:
        """Rows of movable weights near these, which no descent from these would reach."""
        return np.empty((0, self.movable))

    def real_model(self, inside: Array, x: Array, t: int) -> Array:
        """From a point with φ(w) ≥ t, one with φ(w) = t that is no worse, if the cost knows a way.

        `inside` is the relaxation's optimum, and `t` the position of t in a point.
        """
        return x

    def free_model(self, program: Program, x: Array, check: Callable[[], None]) -> Array | None:
        """A real model with the margins of the relaxation's optimum x, if the data allows one."""
        return None

    def first_splits(self) -> tuple[Array, Array]:
        """The kinds and numbers of the tree that a search begins with."""
        return np.full(1, LEAF, np.int32), np.zeros(1)

    def certificate_fields(self, kinds: Array, numbers: Array) -> dict[str, Array]:
        """A tree as a certificate holds it."""
        return tree_fields(kinds, numbers)

    def outline(self, certificate: MarginCertificate, leaf_bounds: Array) -> Outline:
        """The inverse of `certificate_fields`, for a checked certificate."""
        return outline_of(certificate, leaf_bounds)
