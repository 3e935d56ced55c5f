"""Save a result, and load it as claims that only the data can confirm."""

import os
import time
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

import gsc_cvx
from gsc_cvx.certificate import Certificate, MarginCertificate, SphereCertificate, Status, examine
from gsc_cvx.control.settings import Settings
from gsc_cvx.driver.result import Result
from gsc_cvx.errors import InvalidCertificate, InvalidInput
from gsc_cvx.files import limits
from gsc_cvx.files.prepare.preparation import Preparation
from gsc_cvx.files.results import container
from gsc_cvx.files.results.claims import Claims
from gsc_cvx.files.results.container import Record
from gsc_cvx.files.results.statement import Statement, other_problem, state
from gsc_cvx.problem import HardMarginProblem, Problem, require_problem
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.validation import Array

_CERTIFICATE = "certificate."
_DATA_DIFFER = (
    " The data differ from those that were saved, in {}, by rounding or in rows that do not bear "
    "on the result. The figures are for the data in hand."
)


class Content(Record, frozen=True):
    """Everything in a result file but its arrays."""

    written_by: str
    problem: Statement
    preparation: Preparation | None  # None unless the data came from a file
    claims: Claims
    intercept: float


@dataclass(frozen=True, eq=False)
class SavedResult:
    """The contents of a result file. Nothing about them is proven until `verify` has run.

    Attributes:
        coef: The model's weights, for the features as the problem had them.
        intercept: Its intercept.
        certificate: The evidence for the bound.
    """

    coef: Array
    intercept: float
    certificate: Certificate
    _content: Content = field(repr=False)

    @property
    def settings(self) -> dict[str, Any]:
        """The keyword arguments that the problem had, except those with a value for each row."""
        return self._content.problem.settings()

    def verify(self, problem: Problem, *, tol: float | None = None) -> Result:
        """The result, with its status, objective, bound and gap computed anew from `problem`.

        The data may differ from the saved hashes, as it does after other rounding, if that leaves
        the objective and the bound where they were. The message then says so, and
        `details["differing"]` names the arrays.

        Args:
            problem: The problem that was solved.
            tol: The largest gap to call optimal; by default that of the saved solve.

        Raises:
            InvalidCertificate: The file is about another problem, or claims more than it proves.
        """
        began, claims = time.perf_counter(), self._content.claims
        require_problem(problem)
        tol = claims.tol if tol is None else check.as_positive("tol", tol)
        differing = self._content.problem.differing_arrays(state(problem))
        try:
            with limits.refusing_overflow():
                findings = examine(problem, self.coef, self.intercept, self.certificate)
        except InvalidInput as error:
            raise InvalidCertificate(f"the saved model does not fit the problem: {error}") from None
        message = findings.explanation or f"Verified, to a relative gap of {findings.gap:.1e}."
        if not differing:
            claims.require_supported(findings, maximising=isinstance(problem, HardMarginProblem))
        elif claims.is_near(findings):
            message += _DATA_DIFFER.format(", ".join(differing))
        else:
            raise other_problem(
                differing,
                f". On this data the model's objective is {findings.objective:.8g}, and the "
                f"certificate proves the bound {findings.bound:.8g}",
            )
        status = findings.status(tol)
        if not status.is_proven and not claims.status.is_proven:
            status = claims.status
        return Result(
            status=status,
            coef=self.coef,
            intercept=self.intercept,
            objective=findings.objective,
            bound=findings.bound,
            gap=findings.gap,
            certificate=self.certificate,
            message=message,
            method=claims.method,
            seconds=time.perf_counter() - began,
            details={"differing": differing},
        )


def content_of(saved: SavedResult) -> Content:
    """The header of the file, which is no part of the public API."""
    return saved._content


def save_result(path: str | os.PathLike[str], problem: Problem, result: Result) -> None:
    """Write a result file. If that fails or is cut short, an older file at `path` stays whole.

    The file holds the model, the certificate, the problem's settings and hashes of its data.
    """
    require_problem(problem)
    if not isinstance(result, Result):
        raise InvalidInput(f"result must be a Result, not {type(result).__name__}")
    # A Result does not record its tolerance, but an optimal one has met it.
    tol = max(Settings.tol, result.gap) if result.status is Status.OPTIMAL else Settings.tol
    write_result(Path(path), problem, result, tol, None)


def write_result(
    path: Path, problem: Problem, result: Result, tol: float, preparation: Preparation | None
) -> None:
    """`save_result`, with the recipe for the data if that came from a file."""
    statement, certificate = state(problem), result.certificate
    fits = isinstance(certificate, _certificate_type(statement))
    if not fits or np.shape(result.coef) != (statement.features,):
        raise InvalidInput(f"result is not the result of this problem, {problem!r}")
    release, claims = f"gsc-cvx {gsc_cvx.__version__}", Claims.of(result, tol)
    parts = {part.name: getattr(certificate, part.name) for part in fields(certificate)}
    arrays = {_CERTIFICATE + name: value for name, value in parts.items() if value is not None}
    content = Content(release, statement, preparation, claims, float(result.intercept))
    container.write(path, content, {"coef": result.coef, **arrays})


def load_result(path: str | os.PathLike[str]) -> SavedResult:
    """Read a result file, from anyone: it is data only, and its size bounds the work.

    Raises:
        InvalidInput: The file is not a result file, is damaged, or is past the limits.
    """
    path = Path(path)
    content, arrays = container.read(path, Content)
    try:
        _require_consistent(content)
        stored = arrays.pop("coef", ())
        coef = check.as_vector("coef", stored, content.problem.features, per="feature")
        certificate = _certificate(content.problem, arrays)
    except InvalidInput as error:
        raise container.damaged(path, str(error)) from None
    return SavedResult(coef, content.intercept, certificate, content)


def _certificate_type(statement: Statement) -> type[Certificate]:
    return MarginCertificate if statement.kind.endswith("margin") else SphereCertificate


def _certificate(statement: Statement, arrays: dict[str, Array]) -> Certificate:
    parts: dict[str, Any] = {
        name.removeprefix(_CERTIFICATE): array if array.ndim else array.item()
        for name, array in arrays.items()
    }
    try:
        return _certificate_type(statement)(**parts)
    except TypeError:
        raise InvalidInput(f"its arrays are not those of a {statement.kind} certificate") from None


def _require_consistent(content: Content) -> None:
    statement, preparation = content.problem, content.preparation
    statement.require_consistent()
    if preparation is None:
        return
    roles, classifies = preparation.roles, statement.kind.endswith("margin")
    fits = (
        statement.kind != "sphere"
        and preparation.features.count() == statement.features
        and (preparation.classes is not None) == classifies
        and (classifies or (roles.side is not None and roles.budget is None))
        and (not classifies or roles.budget is not None or statement.budget is not None)
        and (statement.kind != "hard_margin" or roles.weight is None)
    )
    if not fits:
        raise InvalidInput("the preparation of the columns does not fit the problem")
