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
from gsc_cvx.data import validation as check
from gsc_cvx.data.matrix import Matrix
from gsc_cvx.data.validation import Array
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.verdict import Audit
from gsc_cvx.errors import InvalidCertificate, InvalidInput
from gsc_cvx.evaluation.cutoff import Cutoff, as_cutoff
from gsc_cvx.files import limits
from gsc_cvx.files.data import Data
from gsc_cvx.files.prepare.preparation import Preparation
from gsc_cvx.files.results import container, data, decision, from_python, seal
from gsc_cvx.files.results.bins import card_of
from gsc_cvx.files.results.claims import AuditClaims, Claims
from gsc_cvx.files.results.confirm import Steps, confirm
from gsc_cvx.files.results.content import Content
from gsc_cvx.files.results.decision import TYPICAL, Decision
from gsc_cvx.files.results.proof import (
    Proof,
    SealedProof,
    audited_in,
    certificate_in,
    certificate_types,
    without_certificate,
)
from gsc_cvx.files.results.sampling import ALL_ROWS, Sampling
from gsc_cvx.files.results.settings import Mixture
from gsc_cvx.files.results.shortening import shortest_certificate
from gsc_cvx.files.results.statement import hashes_of, state
from gsc_cvx.models.units import Rescaling
from gsc_cvx.problem import Budgets, Problem, Scorecard, require_problem
from gsc_cvx.problem.labels import SIGNS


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
    def cutoff(self) -> float:
        """The least score that gets the label +1. It is 0 unless a cut-off was saved."""
        return self._content.decision.cutoff if self._content.decision else 0.0

    @property
    def scorecard(self) -> Scorecard | None:
        """The card with its own intercept, if the problem was a `ScorecardProblem`."""
        content, preparation = self._content, self._content.preparation
        if content.problem.columns is None or content.decision is None:
            return None
        names, classes = content.feature_names, content.classes
        if preparation and preparation.classes:
            names, classes = tuple(preparation.features.names()), preparation.classes.words()
        return card_of(
            content.problem.columns,
            self.coef,
            feature_names=names,
            intercept=self.intercept,
            classes=classes or SIGNS,
            wanted=content.decision.wanted,
            log_odds_shift=content.decision.log_odds_shift,
            **content.scale or {},
        )

    @property
    def problem(self) -> Problem | None:
        """The problem, if the file holds its data."""
        return data.problem_from(arrays_of(self), self._content)

    def require_prepared(self, X: Matrix) -> None:
        """Refuse raw rows, if `coef` is for standardised or rescaled ones.

        Args:
            X: The rows to which the weights are about to be applied.
        """
        from_python.require_scale(self._content.largest_entry, X)
        if (preparation := self._content.preparation) and (by := preparation.standardisation):
            advice = "Read them with read_data(..., like=), or use the command gsc-cvx evaluate"
            Rescaling(np.array(by.centre), np.array(by.spread)).require_applied(X, advice)

    def verify(
        self,
        problem: Problem | None = None,
        *,
        tol: float | None = None,
        exact: bool = False,
        progress: Steps | None = None,
    ) -> Result:
        """The result, with its status, objective, bound and gap computed anew from `problem`.

        The data may differ from the saved hashes, as it does after other rounding, if that leaves
        the objective and the bound where they were. The message then says so, and
        `details["differing"]` names the arrays.

        Args:
            problem: The problem that was solved; by default the one whose data the file holds.
            tol: The largest gap to call optimal. It is 1e-4 by default, whatever the file says.
            exact: Check a classifier's proof a second way too, in exact arithmetic.
            progress: Called during that check with the steps done and the number of all steps.

        Raises:
            InvalidCertificate: The file is about another problem, or claims more than it proves.
        """
        return verified(self, problem, tol, exact, progress)[0]

    def verify_audit(
        self,
        problem: Problem | None = None,
        *,
        tol: float | None = None,
        exact: bool = False,
        progress: Steps | None = None,
    ) -> Audit:
        """The audit that the file holds, with its figures and its verdict computed anew.

        Args:
            problem: The problem of the audit; by default the one whose data the file holds.
            tol: The largest gap to call optimal. It is 1e-4 by default, whatever the file says.
            exact: Check a classifier's proof a second way too, in exact arithmetic.
            progress: Called during that check with the steps done and the number of all steps.

        Raises:
            InvalidCertificate: The file is about another problem, or claims more than it proves.
        """
        if (audit := verified(self, problem, tol, exact, progress)[1]) is None:
            raise InvalidInput("this file holds a result and no audit; use verify")
        return audit


def content_of(saved: SavedResult) -> Content:
    """The header of the file, which is no part of the public API."""
    return saved._content


def arrays_of(saved: SavedResult) -> Mapping[str, Array]:
    """The file's arrays, other than the model and the certificate."""
    return saved._arrays or {}


def settings_for_file(saved: SavedResult) -> dict[str, Any]:
    """`saved.settings`, with any multiples of a file's column of budgets as `budget`."""
    multiples = content_of(saved).multiples
    return saved.settings | ({"budget": multiples.budgets()} if multiples else {})


def verified(
    saved: SavedResult,
    problem: Problem | None,
    tol: float | None,
    exact: bool = False,
    progress: Steps | None = None,
) -> tuple[Result, Audit | None]:
    """What `SavedResult.verify` gives, and the audit if the file holds one."""
    if problem is None and (problem := saved.problem) is None:
        raise InvalidInput("this file was saved without its data; give the problem")
    require_problem(problem)
    tol = Settings.tol if tol is None else check.as_positive("tol", tol)
    statement, model = state(problem), (saved.coef, saved.intercept)
    try:
        with limits.refusing_overflow():
            content_of(saved).problem.require_same(statement)
            proof = _proof(saved, problem)
            result, audit = confirm(problem, model, proof, tol)
            _confirm_decision(saved, problem, result)
            from_python.require_same_words(content_of(saved), problem)
    except InvalidInput as error:
        raise InvalidCertificate(f"the saved model does not fit the problem: {error}") from None
    if exact:  # a check that is too large for this refutes nothing
        return confirm(problem, model, proof, tol, exact=True, progress=progress)
    return result, audit


def _confirm_decision(saved: SavedResult, problem: Problem, result: Result) -> None:
    content, same_data = content_of(saved), not result.details["differing"]
    if (decided := content.decision) is None:
        return
    preparation = content.preparation
    # Only the data file has a column's weights as they were before the classes were balanced.
    if not (content.balanced and preparation and preparation.roles.weight):
        decided.require_shift(_log_odds_shift(problem, preparation, content.balanced))
    decided.require_chosen(problem, result, same_data=same_data)
    if (typical := arrays_of(saved).get(TYPICAL)) is not None:
        found = decided.typical_row(problem, result)
        decision.require_typical(typical, found, saved.coef, same_data=same_data)


def _log_odds_shift(
    problem: Any, preparation: Preparation | None, balanced: bool, own_weights: Array | None = None
) -> float:
    if balanced:
        return decision.log_odds(problem.y, own_weights)
    is_files_own = preparation is not None and preparation.roles.weight is not None
    return 0.0 if is_files_own else decision.shift_of_balanced(problem)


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
    cutoff: Cutoff | float | None = None,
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
        cutoff: For a classifier, the least score that `gsc-cvx predict` gives the label +1, or a
            `Cutoff` by which to choose it on the problem's rows.
    """
    require_problem(problem)
    audit, best = (result, result.best) if isinstance(result, Audit) else (None, result)
    if not isinstance(best, Result):
        raise InvalidInput(f"result must be a Result or an Audit, not {type(result).__name__}")
    preparation = None if like is None else from_python.preparation_like(like, problem)
    # A Result does not record its tolerance, but an optimal one has met it.
    tol = max(Settings.tol, best.gap) if best.status is Status.OPTIMAL else Settings.tol
    rule = None if cutoff is None else as_cutoff(cutoff)
    options: dict[str, Any] = {"audit": audit, "include_data": include_data, "cutoff": rule}
    write_result(Path(path), problem, best, tol, preparation, **options)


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
    cutoff: Cutoff | None = None,
    own_weights: Array | None = None,
    multiples: Budgets | None = None,
    scale: Any = None,
) -> None:
    """`save_result`, with the recipe for the data if that came from a file.

    `own_weights` are those of the problem's rows before `sampling` balanced the classes.
    `multiples` are those of a column of budgets, and `scale` has the options of a card's points.
    """
    statement = state(problem)
    fits = type(result.certificate) in certificate_types(statement)
    if not fits or np.shape(result.coef) != (statement.features,):
        raise InvalidInput(f"result is not the result of this problem, {problem!r}")
    audited = (AuditClaims.of(audit), audit.coef) if audit else ()
    certificate = shortest_certificate(problem, result)
    proof = Proof(Claims.of(result, tol), hashes_of(problem), certificate, *audited)
    content = Content(
        written_by=f"gsc-cvx {gsc_cvx.__version__}",
        problem=statement,
        preparation=preparation,
        claims=None,
        intercept=float(result.intercept),
        balanced=sampling.balanced,
        holdout=sampling.holdout,
        file=sampling.file,
        multiples=Mixture.of_budgets(multiples),
        scale=scale or None,
        **({} if preparation else from_python.columns_of(problem)),
    )
    arrays = {"coef": result.coef}
    if statement.is_margin:
        shift = _log_odds_shift(problem, preparation, sampling.balanced, own_weights)
        decided = Decision.of(problem, result, cutoff, shift)
        content = replace(content, decision=decided)
        if statement.columns is None:
            arrays[TYPICAL] = decided.typical_row(problem, result)
    elif cutoff is not None:
        raise InvalidInput("cutoff is for classifiers; this result is a regression")
    if include_data:
        arrays |= data.arrays_of(problem, statement)
        content = replace(content, texts=data.texts_of(problem))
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
        if TYPICAL in arrays:
            if content.decision is None or content.problem.columns is not None:
                raise InvalidInput("it has a typical row, and no linear classifier's cut-off")
            arrays[TYPICAL] = check.as_vector(TYPICAL, arrays[TYPICAL], features, per="feature")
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
