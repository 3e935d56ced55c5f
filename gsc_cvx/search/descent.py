"""Local descent by the convex-concave procedure, from many starts.

Each step replaces the problem's one concave part by its tangent at the last point. That leaves a
convex problem whose optimum leads to a real model, which is no worse than the last.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from gsc_cvx.control.executor import Executor
from gsc_cvx.data.validation import Array
from gsc_cvx.search.solver import DescentStep, SubtreeSolver
from gsc_cvx.search.state import State

_MOST_STEPS = 200
_SETTLED = 1e-12  # a last gain, relative to the value
_TIE = 1e-7  # a descent that cannot beat its rival by this share is on its way to the same point
_STEPS_TO_WIN = 10  # a descent is dropped if this many more of its last gain would not beat a rival
_LEAST_WAVE = 2  # descents that run between two reports
_CHEAP_FLOPS = 5e7  # spent on new starts whatever the problem's size
# During a search, descents get this share of the first flops, and ever less as they seldom gain.
_SHARE, _FIRST_FLOPS = 0.02, 5e10
# A short search finds the best model by itself. Beyond those flops, neighbours get this share.
_SHORT_SEARCH, _NEIGHBOURS_SHARE = 1e9, 0.5


def descend(step: DescentStep, starts: Array, rival: float) -> tuple[Array, float, int]:
    """The best end of some descents, its value, and the flops spent. `rival` is the one to beat."""
    points, values, flops = starts.copy(), np.full(len(starts), np.inf), 0
    active = np.arange(len(starts))
    to_beat = rival - _TIE * abs(rival) if math.isfinite(rival) else rival
    for _ in range(_MOST_STEPS):
        found, found_values, spent = step(active, points[active])
        flops += spent
        is_better = found_values < values[active]
        active, found, found_values = active[is_better], found[is_better], found_values[is_better]
        gains = values[active] - found_values
        points[active], values[active] = found, found_values
        may_win = found_values - _STEPS_TO_WIN * gains <= min(to_beat, values.min())
        active = active[may_win & (gains > _SETTLED * np.abs(found_values))]
        if not len(active):
            break
    best = int(values.argmin())
    return points[best], float(values[best]), flops


class LocalSearch:
    """Improves the best model of `state` with `solver.descent`, from points given and `starts`.

    `neighbours` gives points near the best model that no descent from it would reach.
    """

    def __init__(
        self,
        state: State,
        executor: Executor,
        solver: SubtreeSolver,
        starts: Iterator[Array],
        neighbours: Callable[[], Sequence[Array]] = list,
    ) -> None:
        self._state, self._executor, self._solver, self._starts = state, executor, solver, starts
        self._flops, self._nearest = 0, 1.0
        self._neighbours, self._neighbour_flops = neighbours, 0
        self._turn = self._turn_of_last_gain = 0  # counts of the neighbours that were tried
        self._value_at_last_gain = math.inf

    def explore(self, least: int, most: int) -> None:
        """Descend from `least` new starts, and from up to `most` while they are cheap."""
        wave = max(_LEAST_WAVE, self._solver.batch)
        for first in range(0, most, wave):
            self.descend_from(islice(self._starts, min(wave, most - first)))
            if self._state.is_closed or (first + wave >= least and self._flops > _CHEAP_FLOPS):
                break

    def descend_near(self, point: Array, distance: float, search_flops: float) -> None:
        """Descend from a box's solution if it is unusually near a real model, or if one is due."""
        allowance = _SHARE * math.sqrt(search_flops * min(search_flops, _FIRST_FLOPS))
        if distance < self._nearest / 4 or distance <= 0:
            self._nearest = distance if distance > 1e-4 else 0.0
            self.descend_from([point])
        elif self._flops < allowance:
            self.descend_from([point, *islice(self._starts, 1)])
        self.try_neighbours(_NEIGHBOURS_SHARE * (search_flops - _SHORT_SEARCH))

    def try_neighbours(self, flops: float = math.inf) -> None:
        """Descend from each neighbour in turn, until none is better or all have taken `flops`."""
        while self._neighbour_flops < flops and not self._state.is_closed:
            value = self._state.upper
            if value < self._value_at_last_gain - _TIE * abs(value):
                self._value_at_last_gain, self._turn_of_last_gain = value, self._turn
            points, before = self._neighbours(), self._flops
            if self._turn - self._turn_of_last_gain >= len(points):
                return
            self.descend_from(points[(self._turn + k) % len(points)] for k in range(_LEAST_WAVE))
            self._turn += _LEAST_WAVE
            self._neighbour_flops += self._flops - before

    def descend_from(self, points: Iterable[Array]) -> None:
        """Descend from each of some points, and offer the best end."""
        state, solver, starts = self._state, self._solver, np.array(list(points))
        if not len(starts):
            return
        rival, stop_flag = state.upper, state.control.stop_flag

        def run(first: int) -> tuple[Array, float, int]:
            batch = starts[first : first + solver.batch]
            return descend(solver.descent(len(batch), stop_flag), batch, rival)

        cost = solver.solve_flops if solver.is_shareable else 0
        ends = self._executor.map(run, range(0, len(starts), solver.batch), cost)
        self._flops += sum(flops for _, _, flops in ends)
        point, value, _ = min(ends, key=lambda end: end[1])
        if value <= rival and value < math.inf:
            state.offer(point)
        state.report()
