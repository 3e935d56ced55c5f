"""Set a result file's claims against what the checker finds on the data."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gsc_cvx.certificate import Certificate, Findings, Status
from gsc_cvx.checking import examine
from gsc_cvx.control.limits import Control
from gsc_cvx.control.settings import Settings
from gsc_cvx.data.validation import Array
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.solve import result_of
from gsc_cvx.driver.verdict import Audit, compare
from gsc_cvx.files.results.proof import Proof
from gsc_cvx.files.results.statement import differing_arrays, other_problem
from gsc_cvx.models.readers import checked_model
from gsc_cvx.problem import HardMarginProblem, Problem, prepare

Steps = Callable[[int, int], object]  # takes the steps done, and the number of all steps

_DATA_DIFFER = (
    " The data differ from those that were saved, in {}, by rounding or in rows that do not bear "
    "on the result. The figures are for the data in hand."
)


@dataclass(frozen=True, eq=False)
class _Found:
    coef: Array
    intercept: float
    certificate: Certificate


def confirm(
    problem: Problem,
    model: tuple[Array, float],
    proof: Proof,
    tol: float,
    *,
    exact: bool = False,
    progress: Steps | None = None,
) -> tuple[Result, Audit | None]:
    """The result and any audit, with every figure computed anew and judged at the gap `tol`.

    The file's own tolerance only says what its author claimed, and so whether that is false.
    An `exact` check follows an ordinary one, and does not test the claims again: they were made in
    floating point, whose bound is also valid and may be a little higher.
    """
    began, claims = time.perf_counter(), proof.claims
    differing, form = differing_arrays(proof.hashes, problem), prepare(problem)
    findings = examine(form, *model, proof.certificate, exact=exact, progress=progress)
    if not exact:
        _require_claims(problem, proof, findings, differing)
    status = findings.status(tol)
    message = _describe(findings, status, tol)
    if exact:
        message += " The objective and the bound were found in exact arithmetic."
    if differing:
        message += _DATA_DIFFER.format(", ".join(differing))
    if not status.is_proven and not claims.status.is_proven:
        status = claims.status  # why the search stopped, which proves nothing
    account = {"message": message, "method": claims.method, "details": {"differing": differing}}
    found = _Found(*model, proof.certificate)
    result = result_of(form, found, findings, began, status=status, **account)
    if proof.audit is None:
        return result, None
    audited = checked_model(problem, proof.audited_coef, proof.audit.intercept)
    control = Control(Settings(tol=tol))
    if exact:
        own = examine(form, *audited, proof.certificate, exact=True, progress=progress)
        return result, compare(problem, form, audited, result, control, (own, findings))
    as_claimed = compare(problem, form, audited, result, Control(Settings(tol=proof.audit.tol)))
    proof.audit.require_supported(as_claimed, findings, same_data=not differing)
    return result, compare(problem, form, audited, result, control)


def _require_claims(problem: Problem, proof: Proof, findings: Findings, differing: Any) -> None:
    """Refute claims that are stronger than the findings or, on other data, far from them."""
    if not differing:
        proof.claims.require_supported(findings, maximising=isinstance(problem, HardMarginProblem))
    elif not proof.claims.is_near(findings):
        raise other_problem(
            differing,
            f". On this data the model's objective is {findings.objective:.8g}, and the "
            f"certificate proves the bound {findings.bound:.8g}",
        )


def _describe(findings: Findings, status: Status, tol: float) -> str:
    if status.is_proven:
        return findings.explanation or f"Verified, to a relative gap of {findings.gap:.1e}."
    return (
        f"Not proven optimal: the bound holds, but the relative gap is {findings.gap:.2g}, which "
        f"is above this check's tolerance of {tol:g}."
    )
