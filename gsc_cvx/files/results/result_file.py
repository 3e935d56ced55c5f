"""Save a result, and load it as claims that only the data can confirm."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

import gsc_cvx
from gsc_cvx.certificate import Certificate, Status
from gsc_cvx.control.settings import Settings
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.verdict import Audit
from gsc_cvx.errors import InvalidCertificate, InvalidInput
from gsc_cvx.files import limits
from gsc_cvx.files.data import Data
from gsc_cvx.files.prepare.preparation import Preparation
from gsc_cvx.files.results import container, data, from_python, seal
from gsc_cvx.files.results.claims import AuditClaims, Claims
from gsc_cvx.files.results.confirm import confirm
from gsc_cvx.files.results.content import Content
from gsc_cvx.files.results.proof import (
    Proof,
    SealedProof,
    audited_in,
    certificate_in,
    certificate_types,
    without_certificate,
)
from gsc_cvx.files.results.sampling import ALL_ROWS, Sampling
from gsc_cvx.files.results.statement import hashes_of, state
from gsc_cvx.problem import Problem, require_problem
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.validation import Array


@dataclass(frozen=True, eq=False)
class SavedResult:
    """The contents of a result file. Nothing about them is proven until `verify` has run.

    Attributes:
        coef: The weights, for the features as the problem had them. In an audit's file, they are
            those of the best model found.
        intercept: Its intercept.
        certificate: The evidence for the bound, to give to `gsc_cvx.verify`. A classifier's is
            sealed under its data; the `Result` that `verify` returns has it in the open.
    """

    coef: Array
    intercept: float
    certificate: Certificate | SealedProof
    _content: Content = field(repr=False)
    _arrays: Mapping[str, Array] | None = field(default=None, repr=False)  # the others

    @property
    def settings(self) -> dict[str, Any]:
        """The keyword arguments that the problem had, except those with a value for each row."""
        return self._content.problem.settings()

    @property
    def problem(self) -> Problem | None:
        """The problem, if the file holds its data."""
        return data.problem_from(arrays_of(self), self._content.problem)

    def verify(self, problem: Problem | None = None, *, tol: float | None = None) -> Result:
        """The result, with its status, objective, bound and gap computed anew from `problem`.

        The data may differ from the saved hashes, as it does after other rounding, if that leaves
        the objective and the bound where they were. The message then says so, and
        `details["differing"]` names the arrays.

        Args:
            problem: The problem that was solved; by default the one whose data the file holds.
            tol: The largest gap to call optimal. It is 1e-4 by default, whatever the file says.

        Raises:
            InvalidCertificate: The file is about another problem, or claims more than it proves.
        """
        return verified(self, problem, tol)[0]

    def verify_audit(self, problem: Problem | None = None, *, tol: float | None = None) -> Audit:
        """The audit that the file holds, with its figures and its verdict computed anew.

        Args:
            problem: The problem of the audit; by default the one whose data the file holds.
            tol: The largest gap to call optimal. It is 1e-4 by default, whatever the file says.

        Raises:
            InvalidCertificate: The file is about another problem, or claims more than it proves.
        """
        if (audit := verified(self, problem, tol)[1]) is None:
            raise InvalidInput("this file holds a result and no audit; use verify")
        return audit


def content_of(saved: SavedResult) -> Content:
    """The header of the file, which is no part of the public API."""
    return saved._content


def arrays_of(saved: SavedResult) -> Mapping[str, Array]:
    """The file's arrays, other than the model and the certificate."""
    return saved._arrays or {}


def verified(
    saved: SavedResult, problem: Problem | None, tol: float | None
) -> tuple[Result, Audit | None]:
    """What `SavedResult.verify` gives, and the audit if the file holds one."""
    if problem is None and (problem := saved.problem) is None:
        raise InvalidInput("this file was saved without its data; give the problem")
    require_problem(problem)
    tol = Settings.tol if tol is None else check.as_positive("tol", tol)
    try:
        with limits.refusing_overflow():
            content_of(saved).problem.require_same(state(problem))
            return confirm(problem, (saved.coef, saved.intercept), _proof(saved, problem), tol)
    except InvalidInput as error:
        raise InvalidCertificate(f"the saved model does not fit the problem: {error}") from None


def _proof(saved: SavedResult, problem: Any) -> Proof:
    if isinstance(saved.certificate, SealedProof):
        return saved.certificate.open(problem.X, problem.y)
    content, audited = content_of(saved), audited_in(arrays_of(saved))
    assert content.claims is not None
    return Proof(content.claims, content.problem.hashes, saved.certificate, content.audit, audited)


def save_result(
    path: str | os.PathLike[str],
    problem: Problem,
    result: Result | Audit,
    *,
    include_data: bool = False,
    like: Data | None = None,
) -> None:
    """Write a result file. If that fails or is cut short, an older file at `path` stays whole.

    The file holds the model, the problem's settings, and the proof, which for a classifier is
    sealed so that only someone with the data can read it.

    Args:
        path: Where to write.
        problem: The problem that was solved.
        result: What `solve` or `certify` returned.
        include_data: Add all the rows, labels included, so that the file can be checked by itself.
        like: What `read_data` returned, if X came from it. The file then keeps its categories,
            medians and scales, and the command line prepares new files in the same way.
    """
    require_problem(problem)
    audit, best = (result, result.best) if isinstance(result, Audit) else (None, result)
    if not isinstance(best, Result):
        raise InvalidInput(f"result must be a Result or an Audit, not {type(result).__name__}")
    preparation = None if like is None else from_python.preparation_like(like, problem)
    # A Result does not record its tolerance, but an optimal one has met it.
    tol = max(Settings.tol, best.gap) if best.status is Status.OPTIMAL else Settings.tol
    write_result(
        Path(path), problem, best, tol, preparation, audit=audit, include_data=include_data
    )


def write_result(
    path: Path,
    problem: Any,
    result: Result,
    tol: float,
    preparation: Preparation | None = None,
    *,
    audit: Audit | None = None,
    include_data: bool = False,
    sampling: Sampling = ALL_ROWS,
) -> None:
    """`save_result`, with the recipe for the data if that came from a file."""
    statement = state(problem)
    fits = type(result.certificate) in certificate_types(statement)
    if not fits or np.shape(result.coef) != (statement.features,):
        raise InvalidInput(f"result is not the result of this problem, {problem!r}")
    audited = (AuditClaims.of(audit), audit.coef) if audit else ()
    proof = Proof(Claims.of(result, tol), hashes_of(problem), result.certificate, *audited)
    content = Content(
        written_by=f"gsc-cvx {gsc_cvx.__version__}",
        problem=statement,
        preparation=preparation,
        claims=None,
        intercept=float(result.intercept),
        balanced=sampling.balanced,
        holdout=sampling.holdout,
        file=sampling.file,
        **({} if preparation else from_python.columns_of(problem)),
    )
    arrays = {"coef": result.coef}
    if include_data:
        arrays |= data.arrays_of(problem, statement)
    if statement.is_margin and not include_data:
        sealed = proof.sealed(path, problem.X, problem.y)
        content = replace(content, seal=sealed.seal)
        arrays["sealed"] = sealed.data
    else:
        statement = replace(statement, hashes=proof.hashes)
        content = replace(content, problem=statement, claims=proof.claims, audit=proof.audit)
        arrays |= proof.arrays()
    container.write(path, content, arrays)


def load_result(path: str | os.PathLike[str]) -> SavedResult:
    """Read a result file, from anyone: it is data only, and its size bounds the work.

    Args:
        path: A file that this release or any earlier one wrote.

    Raises:
        InvalidInput: The file is not a result file, is damaged, or is past the limits.
    """
    path = Path(path)
    content, arrays = container.read(path, Content)
    certificate: Certificate | SealedProof
    try:
        content.require_consistent()
        features = content.problem.features
        coef = check.as_vector("coef", arrays.pop("coef", ()), features, per="feature")
        if content.seal is None:
            certificate = certificate_in(arrays, certificate_types(content.problem))
        elif "sealed" in arrays:
            certificate = SealedProof(content.seal, arrays.pop("sealed"))
            limits.require_at_most(seal.LARGEST + 16, certificate.data.nbytes, "sealed bytes", "it")
        else:
            raise InvalidInput("it has a seal, and nothing under it")
    except InvalidInput as error:
        raise container.damaged(path, str(error)) from None
    return SavedResult(coef, content.intercept, certificate, content, without_certificate(arrays))
