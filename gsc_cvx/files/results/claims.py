"""What a result file says was proven, and whether the checker agrees."""

import math
from typing import Annotated

import msgspec

from gsc_cvx.certificate import Findings, Status
from gsc_cvx.control.settings import Settings
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.verdict import Audit, Verdict
from gsc_cvx.errors import InvalidCertificate
from gsc_cvx.files.results.container import Figure, Record, figure

# Another machine or release rounds differently. What is reported is always the recomputed figure.
_SLACK = 1e-7
_DATA_SLACK = 1e-4  # enough for data that has been through single precision

Tolerance = Annotated[float, msgspec.Meta(gt=0, lt=1)]


class Claims(Record, frozen=True):
    """A result's figures as they were saved. Nothing here is evidence."""

    status: Status
    objective: Figure
    bound: Figure
    gap: Figure
    tol: Tolerance
    message: str
    method: str
    seconds: float

    @classmethod
    def of(cls, result: Result, tol: float) -> "Claims":
        """The claims of a result that was solved to this tolerance."""
        objective, bound, gap = map(figure, (result.objective, result.bound, result.gap))
        return cls(
            result.status, objective, bound, gap, tol, result.message, result.method, result.seconds
        )

    def is_near(self, findings: Findings) -> bool:
        """Whether rounding of the data could explain how far the findings are from the claims."""
        pairs = (self.objective, findings.objective), (self.bound, findings.bound)
        allowed = _allowance(findings.objective, findings, _DATA_SLACK)
        return allowed < math.inf and all(
            math.isclose(float(claimed), found, abs_tol=allowed) for claimed, found in pairs
        )

    def require_supported(self, findings: Findings, *, maximising: bool) -> None:
        """Refuse claims that are stronger than what the checker has found."""
        objective, bound, gap = float(self.objective), float(self.bound), float(self.gap)
        sizes = [abs(size) for size in (findings.objective, findings.bound) if math.isfinite(size)]
        allowed = _allowance(findings.objective, findings, _SLACK)
        if not abs(objective - findings.objective) <= allowed < math.inf:
            raise _refuted("the objective", objective, "the model's is", findings.objective)
        excess = findings.bound - bound if maximising else bound - findings.bound
        if excess > _allowance(max(sizes, default=0.0), findings, _SLACK):
            raise _refuted("the bound", bound, "the certificate proves only", findings.bound)
        if findings.outcome is None and gap < findings.gap * (1 - _SLACK) - _SLACK:
            raise _refuted("the gap", gap, "it is", findings.gap)
        proven = findings.status(self.tol + _SLACK)
        if self.status.is_proven and self.status is not proven:
            raise InvalidCertificate(
                f"the file claims the status {self.status}, but the evidence shows {proven}"
            )


class AuditClaims(Record, frozen=True):
    """What an audit said of a model, whose weights are among the arrays."""

    verdict: Verdict
    objective: Figure
    intercept: float
    tol: Tolerance

    @classmethod
    def of(cls, audit: Audit) -> "AuditClaims":
        """An audit does not record its tolerance, so this is the usual one if that fits."""
        tol = Settings.tol
        if audit.verdict is Verdict.OPTIMAL:
            tol = max(tol, audit.gap)
        elif audit.verdict is Verdict.SUBOPTIMAL:
            tol = min(tol, audit.excess / 2)
        return cls(audit.verdict, figure(audit.objective), float(audit.intercept), tol)

    def require_supported(self, audit: Audit, findings: Findings, *, same_data: bool) -> None:
        """Refuse claims that an audit at their own tolerance does not bear out."""
        allowed = _allowance(audit.objective, findings, _SLACK if same_data else _DATA_SLACK)
        if not abs(float(self.objective) - audit.objective) <= allowed < math.inf:
            claim = "the audited objective", float(self.objective)
            raise _refuted(*claim, "the model's is", audit.objective)
        is_near = self.verdict is Verdict.OPTIMAL and audit.gap <= self.tol + _SLACK
        if self.verdict not in (audit.verdict, Verdict.UNDECIDED) and not is_near:
            raise InvalidCertificate(
                f"the file claims the verdict {self.verdict}, "
                f"but the evidence shows {audit.verdict}"
            )


def _allowance(size: float, findings: Findings, slack: float) -> float:
    return slack * abs(size) + findings.floor + findings.objective_error


def _refuted(name: str, claimed: float, but: str, found: float) -> InvalidCertificate:
    return InvalidCertificate(f"the file claims {name} {claimed:.10g}, but {but} {found:.10g}")
