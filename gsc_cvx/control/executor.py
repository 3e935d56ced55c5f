"""Worker threads for the solvers, so that the caller's thread can always take Ctrl-C."""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, Self, TypeVar

from gsc_cvx.control.limits import Control

_Item = TypeVar("_Item")
_Output = TypeVar("_Output")
_POLL_SECONDS = 0.05
_BRIEF = 4e7  # flops: threads would gain nothing on a smaller task, which is mostly Python


class Executor:
    """A pool of threads whose tasks watch the stop flag of `control`."""

    def __init__(self, control: Control) -> None:
        self.control = control
        self._pool = ThreadPoolExecutor(control.settings.threads, "gsc-cvx")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        self.control.stop_flag[0] = 1
        self._pool.shutdown(cancel_futures=True)
        self.control.stop_flag[0], self.control.reserve = 0, 0.0

    def run_anytime(
        self, task: Callable[[Callable[[], bool]], _Output], flops: float = math.inf
    ) -> _Output:
        """Run a task that asks whether to stop, and keep its output even after Ctrl-C."""
        if flops <= _BRIEF:  # then Ctrl-C loses less than a new thread costs
            return task(self.control.should_stop)
        future = self._pool.submit(task, self.control.should_stop)
        try:
            return future.result()
        except KeyboardInterrupt:
            self.control.stop_flag[0] = 1
            return future.result()

    def submit(self, task: Callable[[_Item], _Output], item: _Item) -> Future[_Output]:
        """Start `task` on an item."""
        return self._pool.submit(task, item)

    def result(self, future: Future[_Output]) -> _Output:
        """Wait for a task's output, or raise `Stop`."""
        while True:
            self.control.check()
            if wait([future], _POLL_SECONDS).done:
                return future.result()

    def map(
        self, task: Callable[[_Item], _Output], items: Iterable[_Item], flops: float = math.inf
    ) -> list[_Output]:
        """Run `task`, of about `flops`, on every item. The outputs keep the items' order."""
        self.control.check()
        if flops <= _BRIEF:
            return [task(item) for item in items]
        futures = [self._pool.submit(task, item) for item in items]
        while wait(futures, _POLL_SECONDS).not_done:
            self.control.check()
        return [future.result() for future in futures]
