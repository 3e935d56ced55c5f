"""The search one split at a time, for a lesson or a debugger to watch."""

from collections.abc import Callable

import numpy as np

from gsc_cvx.certificate import MarginCertificate
from gsc_cvx.control.executor import Executor
from gsc_cvx.control.limits import Control
from gsc_cvx.control.settings import Settings
from gsc_cvx.data.validation import Array
from gsc_cvx.margin.axes import axes_of_spread
from gsc_cvx.margin.global_search import first_tree, root_of
from gsc_cvx.margin.nodes.interior import InteriorSolver
from gsc_cvx.margin.relaxation.solvers import relax
from gsc_cvx.margin.scaling import Scaling
from gsc_cvx.margin.state import MarginState
from gsc_cvx.problem import SoftMarginProblem, standard_form
from gsc_cvx.search.descent import LocalSearch
from gsc_cvx.search.solver import Goal
from gsc_cvx.search.subtree import LEAF, boxes_of


class StepwiseSearch:
    """The plain node solver on a problem with the Euclidean cost, in the data's principal axes.

    Args:
        problem: A soft-margin problem.
        rule: From a box's two corners, the axis and the value at which to split it. By default
            that is the middle of the axis whose chord is loosest.
    """

    def __init__(
        self,
        problem: SoftMarginProblem,
        rule: Callable[[Array, Array], tuple[int, float]] | None = None,
    ) -> None:
        control, scaling = Control(Settings(time_limit=np.inf)), Scaling(standard_form(problem))
        self._state, self._rule, executor = MarginState(scaling, control), rule, Executor(control)
        root = root_of(self._state, relax(scaling.program, None, control.should_stop))
        self._solver = InteriorSolver(root, axes_of_spread(scaling.program), executor)
        self._solver.is_shareable = False
        self._local = LocalSearch(self._state, executor, self._solver, iter([]))
        self._tree = first_tree(self._solver, scaling.cost.first_splits())
        self._expand()

    @property
    def objective(self) -> float:
        """That of the best classifier so far."""
        return self._state.upper

    @property
    def bound(self) -> float:
        """The least bound of any box."""
        return min(float(self._tree.bounds.min()), self.objective)

    def step(self) -> bool:
        """Split the box of least bound, and solve its halves. False means that no box is open."""
        tree = self._tree
        if self.bound >= self._state.cutoff:
            return False
        if self._rule is not None:
            node = np.array([tree.bounds.argmin()])
            (lower,), (upper,) = boxes_of(tree, node)
            leaf = np.count_nonzero(tree.kinds[: node[0]] == LEAF)
            tree.duals.axes[leaf], tree.duals.values[leaf] = self._rule(lower, upper)
        self._expand()
        return True

    def leaves(self) -> list[tuple[Array, Array, bool]]:
        """Each box's lower and upper corner, and whether it is still open."""
        nodes = np.flatnonzero(self._tree.kinds < 0)
        is_open = self._tree.bounds[nodes] < self._state.cutoff
        return list(zip(*boxes_of(self._tree, nodes), is_open.tolist(), strict=True))

    def certificate(self) -> MarginCertificate:
        """The tree as it stands, for `gsc.verify`."""
        return self._state.certificate_of(self._solver, self._tree)

    def _expand(self) -> None:
        cutoff, worker = self._state.cutoff, self._solver.worker(self._state.control.stop_flag)
        done = worker.expand(self._tree, Goal(cutoff, cutoff, cutoff, flops=1))
        self._tree = done.tree
        if done.distance < np.inf:
            self._local.descend_from([done.point])
