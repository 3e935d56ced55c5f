"""What a result file says was proven, and whether the checker agrees."""

import math
from typing import Annotated, Literal

import msgspec

from gsc_cvx.certificate import Findings, Status
from gsc_cvx.driver.result import Result
from gsc_cvx.errors import InvalidCertificate
from gsc_cvx.files.results.container import Record

# Another machine or release rounds differently. What is reported is always the recomputed figure.
_SLACK = 1e-7
_DATA_SLACK = 1e-4  # enough for data that has been through single precision

Figure = float | Literal["inf", "-inf"]


class Claims(Record, frozen=True):
    """A result's figures as they were saved. Nothing here is evidence."""

    status: Status
    objective: Figure
    bound: Figure
    gap: Figure
    tol: Annotated[float, msgspec.Meta(gt=0, lt=1)]
    message: str
    method: str
    seconds: float

    @classmethod
    def of(cls, result: Result, tol: float) -> "Claims":
        """The claims of a result that was solved to this tolerance."""
        objective, bound, gap = map(_figure, (result.objective, result.bound, result.gap))
        return cls(
            result.status, objective, bound, gap, tol, result.message, result.method, result.seconds
        )

    def is_near(self, findings: Findings) -> bool:
        """Whether rounding of the data could explain how far the findings are from the claims."""
        pairs = (self.objective, findings.objective), (self.bound, findings.bound)
        rounding = findings.floor + findings.objective_error
        allowed = _DATA_SLACK * abs(findings.objective) + rounding
        return allowed < math.inf and all(
            math.isclose(float(claimed), found, abs_tol=allowed) for claimed, found in pairs
        )

    def require_supported(self, findings: Findings, *, maximising: bool) -> None:
        """Refuse claims that are stronger than what the checker has found."""
        objective, bound, gap = float(self.objective), float(self.bound), float(self.gap)
        sizes = [abs(size) for size in (findings.objective, findings.bound) if math.isfinite(size)]
        rounding = findings.floor + findings.objective_error
        allowed = _SLACK * abs(findings.objective) + rounding
        if not abs(objective - findings.objective) <= allowed < math.inf:
            raise _refuted("the objective", objective, "the model's is", findings.objective)
        excess = findings.bound - bound if maximising else bound - findings.bound
        if excess > _SLACK * max(sizes, default=0.0) + rounding:
            raise _refuted("the bound", bound, "the certificate proves only", findings.bound)
        if findings.outcome is None and gap < findings.gap * (1 - _SLACK) - _SLACK:
            raise _refuted("the gap", gap, "it is", findings.gap)
        proven = findings.status(self.tol + _SLACK)
        if self.status.is_proven and self.status is not proven:
            raise InvalidCertificate(
                f"the file claims the status {self.status}, but the evidence shows {proven}"
            )


def _figure(value: float) -> Figure:
    if math.isfinite(value):
        return float(value)
    return "-inf" if value < 0 else "inf"


def _refuted(figure: str, claimed: float, but: str, found: float) -> InvalidCertificate:
    return InvalidCertificate(f"the file claims {figure} {claimed:.10g}, but {but} {found:.10g}")
