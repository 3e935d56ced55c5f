"""Save a result, and load it as claims that only the data can confirm."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, get_args

import numpy as np

import gsc_cvx
from gsc_cvx.certificate import Certificate, Findings, MarginCertificate, Status, examine
from gsc_cvx.control.limits import Control
from gsc_cvx.control.settings import Settings
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.solve import result_of
from gsc_cvx.driver.verdict import Audit, compare
from gsc_cvx.errors import InvalidCertificate, InvalidInput
from gsc_cvx.files import limits
from gsc_cvx.files.prepare.preparation import Preparation
from gsc_cvx.files.results import container, data
from gsc_cvx.files.results.claims import AuditClaims, Claims
from gsc_cvx.files.results.container import Record
from gsc_cvx.files.results.hashes import Fingerprint
from gsc_cvx.files.results.sampling import ALL_ROWS, Holdout, Sampling
from gsc_cvx.files.results.statement import Statement, other_problem, state
from gsc_cvx.files.results.versions import ARRAYS_1
from gsc_cvx.models.readers import checked_model
from gsc_cvx.problem import HardMarginProblem, Problem, prepare, require_problem
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.validation import Array

_OTHER_ARRAYS = ("audit.coef", "held_out", data.PREFIX)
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
    audit: AuditClaims | None = None
    feature_names: tuple[str, ...] | None = None  # only beside the data
    balanced: bool = False  # whether the classes were given equal weight
    holdout: Holdout | None = None
    file: Fingerprint | None = None


@dataclass(frozen=True, eq=False)
class SavedResult:
    """The contents of a result file. Nothing about them is proven until `verify` has run.

    Attributes:
        coef: The weights, for the features as the problem had them. In an audit's file, they are
            those of the best model found.
        intercept: Its intercept.
        certificate: The evidence for the bound.
    """

    coef: Array
    intercept: float
    certificate: Certificate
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
            tol: The largest gap to call optimal; by default that of the saved solve.

        Raises:
            InvalidCertificate: The file is about another problem, or claims more than it proves.
        """
        return self._check(problem, tol)[0]

    def verify_audit(self, problem: Problem | None = None, *, tol: float | None = None) -> Audit:
        """`verify` for a file that holds an audit, whose verdict is computed anew too."""
        if (audit := self._check(problem, tol)[1]) is None:
            raise InvalidInput("this file holds a result and no audit; use verify")
        return audit

    def _check(self, problem: Problem | None, tol: float | None) -> tuple[Result, Audit | None]:
        if problem is None and (problem := self.problem) is None:
            raise InvalidInput("this file was saved without its data; give the problem")
        require_problem(problem)
        tol = None if tol is None else check.as_positive("tol", tol)
        try:
            with limits.refusing_overflow():
                result, findings = self._result(problem, tol or self._content.claims.tol)
                if (claims := self._content.audit) is None:
                    return result, None
                audit = self._audit(problem, result, claims, claims.tol)
                claims.require_supported(audit, findings, same_data=not result.details["differing"])
                return result, self._audit(problem, result, claims, tol) if tol else audit
        except InvalidInput as error:
            raise InvalidCertificate(f"the saved model does not fit the problem: {error}") from None

    def _audit(self, problem: Problem, best: Result, claims: AuditClaims, tol: float) -> Audit:
        model = checked_model(problem, arrays_of(self).get("audit.coef", ()), claims.intercept)
        return compare(problem, prepare(problem), model, best, Control(Settings(tol=tol)))

    def _result(self, problem: Problem, tol: float) -> tuple[Result, Findings]:
        began, claims = time.perf_counter(), self._content.claims
        differing = self._content.problem.differing_arrays(state(problem))
        form = prepare(problem)
        findings = examine(form, self.coef, self.intercept, self.certificate)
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
        account = {"message": message, "method": claims.method, "details": {"differing": differing}}
        return result_of(form, self, findings, began, status=status, **account), findings


def content_of(saved: SavedResult) -> Content:
    """The header of the file, which is no part of the public API."""
    return saved._content


def arrays_of(saved: SavedResult) -> Mapping[str, Array]:
    """The file's arrays, other than the model and the certificate."""
    return saved._arrays or {}


def save_result(
    path: str | os.PathLike[str],
    problem: Problem,
    result: Result | Audit,
    *,
    include_data: bool = False,
) -> None:
    """Write a result file. If that fails or is cut short, an older file at `path` stays whole.

    The file holds the model, the certificate, the problem's settings and hashes of its data.

    Args:
        path: Where to write.
        problem: The problem that was solved.
        result: What `solve` or `certify` returned.
        include_data: Add all the rows, so that the file can be checked by itself.
    """
    require_problem(problem)
    audit, best = (result, result.best) if isinstance(result, Audit) else (None, result)
    if not isinstance(best, Result):
        raise InvalidInput(f"result must be a Result or an Audit, not {type(result).__name__}")
    # A Result does not record its tolerance, but an optimal one has met it.
    tol = max(Settings.tol, best.gap) if best.status is Status.OPTIMAL else Settings.tol
    write_result(Path(path), problem, best, tol, audit=audit, include_data=include_data)


def write_result(
    path: Path,
    problem: Problem,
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
    fits = type(result.certificate) in _certificate_types(statement)
    if not fits or np.shape(result.coef) != (statement.features,):
        raise InvalidInput(f"result is not the result of this problem, {problem!r}")
    arrays = {"coef": result.coef, **_certificate_arrays(result.certificate)}
    if audit:
        arrays["audit.coef"] = audit.coef
    if include_data:
        arrays |= data.arrays_of(problem, statement)
    if sampling.held_out is not None and sampling.holdout is None:
        arrays["held_out"] = sampling.held_out
    content = Content(
        written_by=f"gsc-cvx {gsc_cvx.__version__}",
        problem=statement,
        preparation=preparation,
        claims=Claims.of(result, tol),
        intercept=float(result.intercept),
        audit=AuditClaims.of(audit) if audit else None,
        feature_names=problem.feature_names if include_data else None,
        balanced=sampling.balanced,
        holdout=sampling.holdout,
        file=sampling.file,
    )
    container.write(path, content, arrays)


def load_result(path: str | os.PathLike[str]) -> SavedResult:
    """Read a result file, from anyone: it is data only, and its size bounds the work.

    Raises:
        InvalidInput: The file is not a result file, is damaged, or is past the limits.
    """
    path = Path(path)
    content, arrays = container.read(path, Content)
    others = {name: array for name, array in arrays.items() if name.startswith(_OTHER_ARRAYS)}
    try:
        _require_consistent(content)
        stored = arrays.pop("coef", ())
        coef = check.as_vector("coef", stored, content.problem.features, per="feature")
        certificate = _certificate(content.problem, {n: arrays[n] for n in arrays.keys() - others})
    except InvalidInput as error:
        raise container.damaged(path, str(error)) from None
    return SavedResult(coef, content.intercept, certificate, content, others)


def _certificate_types(statement: Statement) -> list[type]:
    if statement.is_margin:
        return [MarginCertificate]
    return [kind for kind in get_args(Certificate) if kind is not MarginCertificate]


def _certificate_arrays(certificate: Certificate) -> dict[str, Any]:
    """Every field, except a later version's that is at its default."""
    arrays = {}
    for part in fields(certificate):
        name, value = f"certificate.{part.name}", getattr(certificate, part.name)
        default: Any = part.default_factory() if callable(part.default_factory) else part.default
        if value is not None and (name in ARRAYS_1 or not np.array_equal(value, default)):
            arrays[name] = value
    return arrays


def _certificate(statement: Statement, arrays: Mapping[str, Array]) -> Certificate:
    """The certificate whose fields are these arrays."""
    parts = {
        name.removeprefix("certificate."): array if array.ndim else array.item()
        for name, array in arrays.items()
    }
    for kind in _certificate_types(statement):
        with suppress(TypeError):
            return kind(**parts)
    raise InvalidInput(f"its arrays are not those of a {statement.kind} certificate")


def _require_consistent(content: Content) -> None:
    statement, preparation = content.problem, content.preparation
    statement.require_consistent()
    if content.feature_names is not None and len(content.feature_names) != statement.features:
        raise InvalidInput("its names are not one for each feature")
    if preparation is None:
        return
    roles, classifies = preparation.roles, statement.is_margin
    fits = (
        statement.kind != "sphere"
        and preparation.features.count() == statement.features
        and (preparation.classes is not None) == classifies
        and (classifies or (roles.side is not None and roles.budget is None))
        and (not classifies or roles.budget is not None or "budget" in statement.settings())
        and (statement.kind != "hard_margin" or roles.weight is None)
        and (statement.kind == "soft_margin" or not content.balanced)
    )
    if not fits:
        raise InvalidInput("the preparation of the columns does not fit the problem")
