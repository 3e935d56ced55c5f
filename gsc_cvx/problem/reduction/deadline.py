"""The time that the costly parts of a check may take. Leaving one out only weakens the bound."""

import math
import time

_FLOPS_PER_SECOND = 5e10  # generous, so that work which would fit is seldom left out
_GRACE_SECONDS = 0.25


class Deadline:
    """There is none until a solve sets one."""

    def __init__(self) -> None:
        self.set(math.inf)

    def set(self, seconds: float) -> None:
        """Allow this much time from now."""
        self._end, self.was_missed = time.perf_counter() + max(seconds, 0) + _GRACE_SECONDS, False

    @property
    def remaining(self) -> float:
        """The seconds that are left."""
        return max(self._end - time.perf_counter(), 0.0)

    def allows(self, flops: float = 0.0) -> bool:
        """Whether this much work may begin."""
        in_time = time.perf_counter() + flops / _FLOPS_PER_SECOND < self._end
        self.was_missed |= not in_time
        return in_time
