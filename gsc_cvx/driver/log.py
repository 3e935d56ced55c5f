"""The table that `verbose=True` prints."""

import math
from collections.abc import Callable

from gsc_cvx.control.settings import Progress
from gsc_cvx.driver.result import Result
from gsc_cvx.problem import Problem

_SECONDS_BETWEEN_ROWS = 1.0


class ProgressTable:
    """A callback that prints a row for each advance of either bound, and one a second otherwise."""

    def __init__(self, problem: Problem, callback: Callable[[Progress], object] | None) -> None:
        self._callback = callback
        self._last = Progress(0, math.nan, math.nan, -math.inf)
        print(problem)
        print(f"{'nodes':>12} {'objective':>15} {'bound':>15} {'gap':>9} {'time':>9}")

    def __call__(self, progress: Progress) -> object:
        last = self._last
        advanced = (progress.objective, progress.bound) != (last.objective, last.bound)
        if advanced or progress.seconds >= last.seconds + _SECONDS_BETWEEN_ROWS:
            self._last = progress
            _print_row(progress.nodes, progress)
        return self._callback and self._callback(progress)

    def finish(self, result: Result) -> None:
        """Print the checked figures."""
        _print_row(result.details.get("nodes", 0), result)
        print(f"{result.status}: {result.message}")


def _print_row(nodes: int, state: Progress | Result) -> None:
    print(
        f"{nodes:>12,} {state.objective:>15.8g} {state.bound:>15.8g} {state.gap:>9.2e} "
        f"{state.seconds:>8.2f}s",
        flush=True,
    )
