"""The options of one solve."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gsc_cvx.certificate import MarginCertificate
from gsc_cvx.certificate.findings import relative_gap
from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput, option

_MOST_THREADS = 8  # by default, as the search has no more jobs than this under way


@dataclass(frozen=True)
class Progress:
    """A solver's own view of a running search. Nothing in it has been checked yet.

    Attributes:
        nodes: How many nodes the search has solved.
        objective: That of the best model so far.
        bound: The solver's bound on the optimum.
        seconds: The time since the solve began.
    """

    nodes: int
    objective: float
    bound: float
    seconds: float

    @property
    def gap(self) -> float:
        """The relative distance between objective and bound."""
        return relative_gap(self.objective, self.bound)


@dataclass(frozen=True, eq=False)
class EarlierSearch:
    """A result to go on from, which the checker has found to be for this problem."""

    model: tuple[Array, float]
    certificate: MarginCertificate
    bounds: Array  # by leaf
    seconds: float  # that the check took


@dataclass(frozen=True)
class Settings:
    """The options of `solve`, checked. `None` is no limit, or one thread per core."""

    tol: float = 1e-4
    time_limit: float = 60.0
    start: tuple[Array, float] | None = None  # coef and intercept
    max_memory: float = 2.0**31  # bytes that a search may hold, beyond the data
    threads: Any = None
    seed: int = 0
    callback: Callable[[Progress], object] | None = None
    resume: EarlierSearch | None = None
    checkpoint: Callable[[Any], object] | None = None  # takes a `Result`
    checkpoint_interval: float = 60.0
    client: Any = None  # Dask's

    def __post_init__(self) -> None:
        threads = min(usable_cores(), _MOST_THREADS) if self.threads is None else self.threads
        vars(self).update(
            tol=check.as_positive("tol", self.tol),
            time_limit=_as_limit("time_limit", self.time_limit),
            max_memory=_as_limit("max_memory", self.max_memory),
            checkpoint_interval=_as_limit("checkpoint_interval", self.checkpoint_interval),
            threads=check.as_count("threads", threads, least=1),
            seed=check.as_count("seed", self.seed, least=0),
        )
        if not (self.checkpoint is None or callable(self.checkpoint)):
            kind = type(self.checkpoint).__name__
            raise InvalidInput(f"checkpoint must be a function that takes a Result, not {kind}")
        if not (self.client is None or hasattr(self.client, "get_executor")):
            kind = type(self.client).__name__
            raise InvalidInput(f"client must be a distributed.Client, not {kind}")
        if self.tol >= 1:
            name = option("tol")
            raise InvalidInput(f"{name} is a relative gap and must be below 1, not {self.tol:g}")


def usable_cores() -> int:
    """Those that this process may run on, which `taskset` or a batch scheduler may limit."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _as_limit(name: str, value: Any) -> float:
    unlimited = value is None or (isinstance(value, float) and value == math.inf)
    return math.inf if unlimited else check.as_nonnegative(option(name), value)
