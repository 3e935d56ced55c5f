"""What the node solvers of a margin problem have in common."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from gsc_cvx.control.executor import Executor
from gsc_cvx.data.validation import Array
from gsc_cvx.jit.background import Family, wait_here_for
from gsc_cvx.margin.costs import SearchCost
from gsc_cvx.margin.multipliers import Multipliers
from gsc_cvx.margin.program import Program, Solution
from gsc_cvx.search.nodes import Found
from gsc_cvx.search.solver import SubtreeSolver


@dataclass(frozen=True)
class Root:
    """Where a search begins: a program, its cost, and its solved relaxation."""

    program: Program
    cost: SearchCost
    relaxed: Solution
    warm_start_value: float  # as far as which a solver should solve the root for itself
    offset: float = 0.0  # of a hard margin; see `Scaling`
    margin: float = 0.0  # a guess of a hard margin's size, in the program's units


class MarginSolver(SubtreeSolver):
    """Solves the program over a cost's regions, with the movable weights in the axes `basis`.

    The points that it gives are the program's own, whatever the basis. Descents need no basis.
    """

    family: ClassVar[Family | None] = None  # of the compiled kernels that it needs

    def __init__(self, root: Root, basis: Array | None, executor: Executor | None) -> None:
        self.cost, self.basis, self.inside = root.cost, basis, root.relaxed.x
        self.tightens, self.branches = root.cost.tightens, root.cost.branches

    @abstractmethod
    def root_dual(self) -> tuple[Any, float]:
        """A dual for the whole of the root's box, and the bound that it proves."""

    @abstractmethod
    def alpha(self, dual: Any) -> Array:
        """The multipliers of all rows that one dual stands for."""

    @abstractmethod
    def write(self, duals: Any) -> Multipliers:
        """A subtree's duals, for a certificate."""

    @abstractmethod
    def read(self, multipliers: Multipliers, order: Array) -> Any | None:
        """Some duals of a certificate, for a subtree; None if this solver cannot hold them."""

    def load_kernels(self) -> None:
        if self.family is not None:
            wait_here_for(self.family)

    def nearest(
        self, points: Array, values: Array, distances: Array, cutoff: float, flops: float, t: int
    ) -> Found:
        """Of some boxes' solutions below the cutoff, the best real model or the nearest to one."""
        if not len(rows := np.flatnonzero(values < cutoff)):
            return Found(flops)
        best = rows[np.lexsort([values[rows], distances[rows].clip(0)])[0]]
        return Found(flops, self.cost.real_model(self.inside, points[best], t), distances[best])
