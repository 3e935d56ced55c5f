"""The contract between `solve` and a method: settings in, a point and a certificate out."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from gsc_cvx.certificate import Certificate, Status
from gsc_cvx.certificate.findings import relative_gap
from gsc_cvx.problem.validation import Array


@dataclass(frozen=True)
class Progress:
    """A solver's own view of a running search. Nothing in it has been checked yet."""

    nodes: int
    objective: float
    bound: float
    seconds: float

    @property
    def gap(self) -> float:
        """The relative distance between objective and bound."""
        return relative_gap(self.objective, self.bound)


@dataclass
class Settings:
    """The options of one solve, and its clock."""

    tol: float = 1e-4
    time_limit: float = 60.0
    start: tuple[Array, float] | None = None  # coef and intercept
    max_memory: float = 2.0**31  # bytes that a search may hold, beyond the data
    threads: int = 1
    seed: int = 0
    callback: Callable[[Progress], object] | None = None
    started: float = field(default_factory=time.perf_counter)

    @property
    def elapsed(self) -> float:
        """Seconds since the solve began."""
        return time.perf_counter() - self.started

    @property
    def remaining(self) -> float:
        """Seconds until the time limit."""
        return self.time_limit - self.elapsed

    def report(self, objective: float, bound: float = math.nan, nodes: int = 0) -> bool:
        """Tell the callback where the search stands. True means that it should stop."""
        if self.callback is None:
            return False
        return bool(self.callback(Progress(nodes, objective, bound, self.elapsed)))


@dataclass(frozen=True, eq=False)
class Attempt:
    """What a method found. Only the checker says what it is worth."""

    coef: Array
    intercept: float
    certificate: Certificate
    ending: Status = Status.UNPROVEN  # the status to report if the checker finds no proof
    advice: str = ""  # what to change in that case
    notes: tuple[str, ...] = ()  # what the user should know about the model in any case
    details: Mapping[str, Any] = field(default_factory=dict)  # such as nodes or a trace
    quick_certificate: Certificate | None = None  # a weaker one, in case the check is interrupted
