"""The time that the costly parts of a check may take. Leaving one out only weakens the bound."""

import math
import time

_FLOPS_PER_SECOND = 5e10  # generous, so that work which would fit is seldom left out
_GRACE_SECONDS = 0.25


class Deadline:
    """There is none until a solve sets one."""

    end, was_missed = math.inf, False

    def set(self, seconds: float) -> None:
        """Allow this much time from now."""
        self.end, self.was_missed = time.perf_counter() + max(seconds, 0) + _GRACE_SECONDS, False

    def allows(self, flops: float = 0.0) -> bool:
        """Whether this much work may begin."""
        in_time = time.perf_counter() + flops / _FLOPS_PER_SECOND < self.end
        self.was_missed |= not in_time
        return in_time
