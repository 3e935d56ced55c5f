"""Multistart local search: descents from many starts, a few at a time."""

from collections.abc import Iterable
from functools import partial
from itertools import islice

from gsc_cvx.control.executor import Executor
from gsc_cvx.margin.heuristics.descent import descend
from gsc_cvx.margin.heuristics.spectral_starts import starting_directions
from gsc_cvx.margin.qp.node import Node
from gsc_cvx.margin.state import SolverState
from gsc_cvx.problem.validation import Array

_BATCH = 2
_CHEAP = 5e7  # flops that are spent on new starts whatever the features


class LocalSearch:
    """Improves a solve's best point."""

    def __init__(self, state: SolverState, executor: Executor, root: Node, inside: Array) -> None:
        self._state, self._executor, self._root, self._inside = state, executor, root, inside
        self._starts = starting_directions(state.scaling.program, state.control.settings.seed)
        self.flops = 0

    def explore(self, most_batches: int) -> None:
        """Descend from the user's start, and from more new starts the more features there are."""
        state, movable = self._state, self._root.shape.movable
        if start := state.control.settings.start:
            self.descend_from([state.scaling.point(*start)[:movable]])
        for batch in range(1, most_batches + 1):
            self.descend_from(islice(self._starts, _BATCH))
            if state.is_closed or (batch >= movable // 4 and self.flops > _CHEAP):
                break

    def next_start(self) -> Array:
        """A direction that has not been tried."""
        return next(self._starts)

    def descend_from(self, directions: Iterable[Array]) -> None:
        """Descend from each of some vectors of movable weights."""
        state = self._state
        q, rival = state.scaling.q, state.upper
        task = partial(descend, self._root, self._inside, q, rival)
        ends = self._executor.map(task, directions, self._root.cold_flops)
        self.flops += sum(end.flops for end in ends)
        best = min(ends, key=lambda end: end.value)
        if best.value <= rival:
            state.offer(best.x)
        state.report()
