"""The clock, the memory cap and the stop flag of a running solve."""

import math
import time
from collections.abc import Callable

import numpy as np

from gsc_cvx.control.attempt import Attempt
from gsc_cvx.control.settings import Progress, Settings
from gsc_cvx.control.stopping import Reason, Stop


class Control:
    """What a solver asks whether it may go on. The clock starts when this is made."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.max_memory = settings.max_memory
        self.started = time.perf_counter()
        self.reserve = 0.0  # seconds that the check will need
        self.stop_flag = np.zeros(1, np.int8)  # an array, so that compiled loops can watch it
        self.save: Callable[[Attempt], object] | None = None  # checks and hands on a checkpoint
        self._saved_at = 0.0

    @property
    def elapsed(self) -> float:
        """Seconds since the solve began."""
        return time.perf_counter() - self.started

    @property
    def remaining(self) -> float:
        """Seconds left for searching."""
        return self.settings.time_limit - self.elapsed - self.reserve

    def should_stop(self) -> bool:
        """Whether the time is up, or the stop flag is raised."""
        return bool(self.stop_flag[0]) or self.remaining <= 0

    def check(self) -> None:
        """Raise `Stop` if the solve should."""
        if self.should_stop():
            raise Stop(Reason.INTERRUPTED if self.stop_flag[0] else Reason.TIME_LIMIT)

    def require_memory(self, needed: float) -> None:
        """Raise `Stop` unless this many bytes may be held."""
        if needed > self.max_memory:
            raise Stop(Reason.MEMORY_LIMIT, mebibytes=math.ceil(needed / 2**20))

    def report(self, objective: float, bound: float = math.nan, nodes: int = 0) -> bool:
        """Tell the callback where the search stands. True means that it should stop."""
        callback = self.settings.callback
        return bool(callback and callback(Progress(nodes, objective, bound, self.elapsed)))

    def checkpoint(self, attempt: Callable[[], Attempt]) -> None:
        """Save where the search stands, if that is due and would not overrun the time limit."""
        is_due = self.elapsed >= self._saved_at + self.settings.checkpoint_interval
        if self.save and is_due and self.remaining > self.reserve:
            self.save(attempt())
            self._saved_at = self.elapsed
