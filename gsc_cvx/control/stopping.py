"""Why a method ended without a proof, and what the user can do about it."""

from enum import Enum
from typing import Any

from gsc_cvx.certificate import Status
from gsc_cvx.errors import option


class Reason(Enum):
    """Each value is the advice, with fields for the options' names and the facts of a `Stop`."""

    TIME_LIMIT = "Raise {time_limit}, or accept a wider gap with {tol}."
    INTERRUPTED = ""
    MEMORY_LIMIT = "The search needs {mebibytes:,} MiB or more; raise {max_memory} to go on."
    FEATURE_LIMIT = (
        "The convex relaxation is not exact here, and the search that closes the gap takes at most "
        "{features:,} features."
    )
    MOVABLE_LIMIT = (
        "The convex relaxation is not exact here, and the search that closes the gap takes at most "
        "{features:,} features that users can move."
    )
    CHUNKED_DATA = (
        "The convex relaxation is not exact here, and the search that closes the gap needs X in "
        "memory, not in Dask chunks. Pass X.compute(), or a sample of the rows."
    )
    CERTIFICATE_LIMIT = "The proof outgrew the checker's limit; raise {tol}."
    RELAXATION_ONLY = "This method bounds by the convex relaxation only; {auto} closes the gap."
    LOCAL_METHOD = "Use {auto} for the optimum, or certify for how far this is from it."
    INACCURATE_METHOD = "{auto} is more accurate."
    ROUNDING = "Rounding limits what can be proven here; raise {tol}."
    UNEVEN_FEATURES = (
        "Rounding limits what can be proven here; raise {tol}. The column {widest!r} spans "
        "{ratio:.0e} times the column {narrowest!r}. Standardised features are easier to prove, "
        "though they change what a move costs."
    )
    NO_POSITIVE_MARGIN = (
        "The search found no positive margin, and rounding keeps it from proving that there is "
        "none. The soft-margin problem has an answer for such data."
    )
    ILL_CONDITIONED = (
        "The data is too ill-conditioned, or too exactly fitted, for a proof in double precision."
    )
    DEPENDENT_COLUMN = (
        "The immutable column {column!r} is nearly, but not provably, a combination of the "
        "intercept and the other immutable columns; drop it."
    )
    DEPENDENT_FEATURE = (
        "The column {column!r} is nearly, but not provably, a combination of the others, so huge "
        "weights cannot be ruled out; drop it, or add a {ridge}."
    )
    KRYLOV_STALLED = "The Krylov steps did not converge; try {eigen}, or rescale the columns."
    NEGATIVE_MULTIPLIER = (
        "The multiplier is negative, and the data is too large for the factorisation that would "
        "prove it. A test from a random start, which errs with probability {chance:g} at most, "
        "puts the optimum at {bound:.6g} or more."
    )


_STATUSES = {Reason.TIME_LIMIT: Status.TIME_LIMIT, Reason.INTERRUPTED: Status.INTERRUPTED}


class Stop(Exception):
    """A reason with its facts. Raised, it ends a search, whose best point and bound still stand."""

    def __init__(self, reason: Reason, **facts: Any) -> None:
        super().__init__(reason)
        self.reason, self.facts = reason, facts

    @classmethod
    def for_status(cls, status: Status, otherwise: Reason = Reason.ROUNDING) -> "Stop":
        """The stop that gave this status."""
        return cls(next((key for key, value in _STATUSES.items() if value is status), otherwise))

    @property
    def status(self) -> Status:
        """The status to report if the checker finds no proof."""
        return _STATUSES.get(self.reason, Status.UNPROVEN)

    @property
    def advice(self) -> str:
        """What to change, with the options named as the caller knows them."""
        options = {name: option(name) for name in ("tol", "time_limit", "max_memory", "ridge")}
        methods = {name: option("method", name) for name in ("auto", "eigen")}
        return self.reason.value.format(**options, **methods, **self.facts)
