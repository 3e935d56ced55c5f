"""The hunt for a good classifier: descents from many starts, a few at a time."""

from collections.abc import Iterable
from functools import partial
from itertools import islice

from gsc_cvx.control.executor import Crew
from gsc_cvx.margin.heuristics.descent import descend
from gsc_cvx.margin.heuristics.spectral_starts import starting_directions
from gsc_cvx.margin.qp.node import Node
from gsc_cvx.margin.state import Standing
from gsc_cvx.problem.validation import Array

_BATCH = 2
_CHEAP = 5e7  # effort that is spent on new starts whatever the features


class LocalSearch:
    """Improves a solve's best point."""

    def __init__(self, standing: Standing, crew: Crew, root: Node, inside: Array) -> None:
        self._standing, self._crew, self._root, self._inside = standing, crew, root, inside
        self._starts = starting_directions(standing.translation.hinges, standing.settings.seed)
        self.effort = 0

    def explore(self, most_batches: int) -> None:
        """Descend from the user's start, and from more new starts the more features there are."""
        standing, movable = self._standing, self._root.shape.movable
        if start := standing.settings.start:
            self.descend_from([standing.translation.point(*start)[:movable]])
        for batch in range(1, most_batches + 1):
            self.descend_from(islice(self._starts, _BATCH))
            if standing.is_closed or (batch >= movable // 4 and self.effort > _CHEAP):
                break

    def next_start(self) -> Array:
        """A direction that has not been tried."""
        return next(self._starts)

    def descend_from(self, directions: Iterable[Array]) -> None:
        """Descend from each of some vectors of movable weights."""
        standing = self._standing
        q, rival = standing.translation.q, standing.upper
        task = partial(descend, self._root, self._inside, q, rival)
        ends = self._crew.map(task, directions, self._root.cold_effort)
        self.effort += sum(end.effort for end in ends)
        best = min(ends, key=lambda end: end.value)
        if best.value <= rival:
            standing.offer(best.x)
        standing.report()
