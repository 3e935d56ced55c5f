"""What the driver asks of a solver. Most solvers get all of it by subclassing `NodeSolver`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.search.subtree import LEAF, Subtree

# Added to each slab's level. At a margin of zero, a level's error is the square root of a rounding
# error, and a level right at a sign constraint takes a huge α.
_LEVEL_SLACK = 1e-5


@dataclass(frozen=True)
class Goal:
    """How far a job is to take a subtree."""

    target: float  # leaves with a lower bound are to be split
    horizon: float  # a box need not be solved beyond this, which is at least `target`
    cutoff: float  # a box whose bound reaches this is closed for good
    flops: int  # the work allowed, in units of about one multiplication


@dataclass(frozen=True)
class Expansion:
    """What a job has made of its subtree."""

    tree: Subtree
    flops: int
    final_bound: float  # the least of the new leaves that cannot be split
    point: Array  # the solution of a box that came nearest to being a real model
    distance: float  # how near: 0 or less if it is one, and infinite if there is no such point
    levels: Array | None = None  # of the slabs, if the job tightened its box


@dataclass(frozen=True)
class Relaxation:
    """A solved box, from which bound tightening starts."""

    box: Array
    value: float
    dual: Any
    is_open: bool  # whether it was solved to the end, and stayed below the cutoff
    warm_start: Any = None


@dataclass(frozen=True)
class Slab:
    """A dual that proves `value` for the part of a box with sign·u[axis] ≥ `level`.

    At a lower level it proves σ²/2·curvature less, where σ grows from `sigma` at the rate `slope`.
    """

    axis: int
    sign: int
    level: float
    value: float
    dual: Any
    flops: int  # that it took to find
    sigma: float = 0.0
    slope: float = 0.0  # 0 if the solver cannot tell
    curvature: float = 0.0
    is_optimal: bool = False  # whether no dual proves more, so that `slope` is a derivative

    def level_for(self, cutoff: float) -> float:
        """The lowest level at which this dual still proves `cutoff`; 1 if there is none."""
        square = self.sigma**2 + 2 * self.curvature * (self.value - cutoff)
        if not (0 <= square < math.inf and self.slope > 0):
            return self.level if self.value >= cutoff else 1.0
        level = self.level - (math.sqrt(square) - self.sigma) / self.slope
        return min(level + _LEVEL_SLACK, 1.0)


# Takes the places of some of its sides, a level for each, and the bound at which to stop solving.
# Gives their slabs, with None where the solver failed.
Probe: TypeAlias = Callable[[Array, Array, float], list[Slab | None]]
# Takes the places of some of its descents, and a point for each. Gives a real model for each from
# a convex problem around that point, the models' values (infinite on failure), and the flops spent.
DescentStep: TypeAlias = Callable[[Array, Array], tuple[Array, Array, int]]


class Worker(Protocol):
    """A solver with the working memory of one thread."""

    @property
    def nbytes(self) -> int:
        """The size of that memory."""

    @property
    def flops(self) -> int:
        """The work that it has done so far."""

    def expand(self, tree: Subtree, goal: Goal) -> Expansion:
        """Split and solve the leaves below the target, until the flops or the stop flag say no."""

    def relax(self, leaf: Subtree, cutoff: float) -> Relaxation:
        """Solve the box of a tree of one leaf, as far as `cutoff` and without a secant."""

    def probe(self, relaxation: Relaxation, sides: Sequence[tuple[int, int]]) -> Probe:
        """A function that solves slabs on these sides of a box, each an axis and a sign."""


class SubtreeSolver(ABC):
    """Works on subtrees. It is pickled for a cluster, and shared by threads."""

    least_flops: float  # of a job that is worth its overhead
    batch = 1  # how many boxes, slabs or descents to give it at once
    solve_flops = math.inf  # about those of one box from a cold start
    nbytes = 0  # the memory that it holds
    tightens = False  # whether bound tightening pays; every box must then lie in [−1, 1]ᵏ
    is_best_first = False  # whether a job splits its boxes in the order of their bounds
    branches = True  # False if the first tree is never split, as where its leaves are convex
    is_shareable = True  # False keeps it on the caller's thread

    @abstractmethod
    def worker(self, stop_flag: Array) -> Worker:
        """A worker that returns early once `stop_flag[0]` is set."""

    @abstractmethod
    def pack(self, duals: Sequence[Any]) -> Any:
        """Single duals, as a subtree holds them."""

    @abstractmethod
    def divide(self, duals: Any, count: int) -> tuple[Any, Any]:
        """A subtree's first `count` duals and its others, which share no memory with it."""

    @abstractmethod
    def join(self, parts: Sequence[Any]) -> Any:
        """The duals of several subtrees, one after another."""

    @abstractmethod
    def largest_job(self, flops: float) -> int:
        """The `size` of duals above which a subtree is too large to copy for so much work."""

    def descent(self, count: int, stop_flag: Array) -> DescentStep:
        """The step of `count` local descents. Only `descent.LocalSearch` needs it."""
        raise NotImplementedError

    def load_kernels(self) -> None:  # noqa: B027
        """Get ready to run in another process."""

    def first_tree(
        self, box: Array, dual: Any, bound: float, splits: tuple[Array, Array] | None = None
    ) -> Subtree:
        """A tree whose leaves all have one dual, which proves `bound` for the whole box.

        `splits` are the nodes' kinds and numbers; without them the tree is one leaf.
        """
        kinds, numbers = splits or (np.full(1, LEAF, np.int32), np.zeros(1))
        duals = self.pack([dual] * int(np.count_nonzero(kinds == LEAF)))
        bounds = np.where(kinds == LEAF, bound, np.inf)
        return Subtree(
            np.array(box, float), kinds, np.where(kinds < 0, 0.0, numbers), bounds, duals
        )
