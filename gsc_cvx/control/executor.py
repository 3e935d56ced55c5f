"""Threads for the kernels, under a clock and a stop flag."""

import math
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, Self, TypeVar

import numpy as np

from gsc_cvx.certificate import Status
from gsc_cvx.control.attempt import Settings

_Item = TypeVar("_Item")
_Output = TypeVar("_Output")
_POLL_SECONDS = 0.05
_BRIEF = 2e6  # effort that takes no longer than handing it to a thread


class Halt(Exception):
    """The search must end now; the best point and bound so far still stand."""

    def __init__(self, ending: Status, advice: str = "") -> None:
        self.ending, self.advice = ending, advice


class Crew:
    """Runs kernels on worker threads, so that the caller's thread can always take Ctrl-C."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.stop = np.zeros(1, np.int8)
        self.reserve = 0.0  # seconds that the check will need
        self._interrupted = False
        self._pool = ThreadPoolExecutor(settings.threads, "gsc-cvx")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        self.stop[0] = 1
        self._pool.shutdown(cancel_futures=True)

    @property
    def remaining(self) -> float:
        """Seconds left for searching."""
        return self.settings.remaining - self.reserve

    def check_clock(self) -> None:
        """Raise `Halt` if the time is up, or Ctrl-C has been pressed."""
        if self._interrupted:
            raise Halt(Status.INTERRUPTED)
        if self.remaining <= 0:
            raise Halt(Status.TIME_LIMIT, "Raise time_limit, or accept a wider gap with tol.")

    def off_the_clock(self, compile_kernels: Callable[[], object]) -> None:
        """Run a function whose time does not count against the limit."""
        began = time.perf_counter()
        compile_kernels()
        self.settings.started += time.perf_counter() - began

    def run_anytime(self, task: Callable[[Callable[[], bool]], _Output]) -> _Output:
        """Run a task that asks whether to stop, and keep its output even after Ctrl-C."""
        future = self._pool.submit(task, lambda: bool(self.stop[0]) or self.remaining <= 0)
        try:
            return future.result()
        except KeyboardInterrupt:
            self.stop[0], self._interrupted = 1, True
            return future.result()

    def map(
        self, task: Callable[[_Item], _Output], items: Iterable[_Item], effort: float = math.inf
    ) -> list[_Output]:
        """Run `task` on every item. The outputs keep the items' order, whatever the timing.

        `effort` is about how many multiplications one task takes.
        """
        self.check_clock()
        if effort <= _BRIEF:
            return [task(item) for item in items]
        futures = [self._pool.submit(task, item) for item in items]
        while wait(futures, _POLL_SECONDS).not_done:
            self.check_clock()
        return [future.result() for future in futures]
