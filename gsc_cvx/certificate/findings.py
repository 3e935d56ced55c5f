"""What the checker establishes about a point, and the gap and status that follow."""

import math
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class Status(StrEnum):
    """How a solve ended. The first three are proofs."""

    OPTIMAL = "optimal"
    NOT_SEPARABLE = "not_separable"
    UNATTAINED = "unattained"
    TIME_LIMIT = "time_limit"
    INTERRUPTED = "interrupted"
    UNPROVEN = "unproven"

    @property
    def is_proven(self) -> bool:
        """Whether the checker has settled the problem."""
        return self in (Status.OPTIMAL, Status.NOT_SEPARABLE, Status.UNATTAINED)


@dataclass(frozen=True)
class Findings:
    """A point's objective and a certificate's bound, both computed from the data."""

    objective: float
    bound: float
    floor: float = 0.0  # the rounding level of the data; a smaller difference is no gap
    objective_error: float = 0.0  # rounding may have flattered the objective by this much
    outcome: Status | None = None  # NOT_SEPARABLE or UNATTAINED, where that is proven
    explanation: str = ""  # of the outcome, for the user
    margins: Any = field(default=None, repr=False, compare=False)  # of a classifier's rows
    leaf_bounds: Any = field(default=None, repr=False, compare=False)  # of a margin certificate

    @property
    def gap(self) -> float:
        """The relative distance between objective and bound."""
        return relative_gap(self.objective, self.bound, self.floor - self.objective_error)

    def status(self, tol: float) -> Status:
        """What is proven at this tolerance."""
        return self.outcome or (Status.OPTIMAL if self.gap <= tol else Status.UNPROVEN)


def relative_gap(objective: float, bound: float, floor: float = 0.0) -> float:
    """max(|objective − bound| − floor, 0) / |objective|, and infinite where that is undefined."""
    excess = abs(objective - bound) - floor
    if excess <= 0:
        return 0.0
    return excess / abs(objective) if objective and math.isfinite(excess) else math.inf
