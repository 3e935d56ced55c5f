"""Run a method, and let the checker judge what it found."""

import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from gsc_cvx.certificate import Findings, Status
from gsc_cvx.checking import examine
from gsc_cvx.control.attempt import Attempt
from gsc_cvx.control.limits import Control
from gsc_cvx.control.settings import Progress, Settings
from gsc_cvx.control.stopping import Reason, Stop
from gsc_cvx.driver import methods
from gsc_cvx.driver.log import ProgressTable
from gsc_cvx.driver.residues import drop_residues
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.resuming import earlier_search
from gsc_cvx.driver.support_vectors import support_vectors
from gsc_cvx.errors import InvalidInput, ModelWarning, UnprovenWarning, option
from gsc_cvx.evaluation.warnings import model_warnings
from gsc_cvx.models.readers import checked_model
from gsc_cvx.models.source import mark_of
from gsc_cvx.problem import Form, Problem, StandardForm, prepare, require_problem

_ENDINGS = {
    Status.TIME_LIMIT: "The time limit came before a proof",
    Status.INTERRUPTED: "The search was interrupted before a proof",
    Status.UNPROVEN: "The method ended without a proof",
}


def solve(
    problem: Problem,
    method: str = "auto",
    *,
    tol: float = 1e-4,
    time_limit: float = 60.0,
    verbose: bool = False,
    start: Any = None,
    max_memory: float = 2.0**31,
    threads: int | None = None,
    seed: int = 0,
    callback: Callable[[Progress], object] | None = None,
    resume: Any = None,
    checkpoint: Callable[[Result], object] | None = None,
    checkpoint_interval: float = 60.0,
    client: Any = None,
) -> Result:
    """Find the best model, and prove it.

    A solve that ends without a proof warns with `UnprovenWarning`, and still returns its best
    model and a valid bound. That includes one stopped by Ctrl-C during the search.

    Args:
        problem: A margin, scorecard, regression or sphere problem.
        method: `"auto"`, or one of those in docs/methods.md.
        tol: The relative gap at which the global search may stop.
        time_limit: Seconds for the search and the check.
        verbose: Print a table of nodes, both bounds, gap and time.
        start: A model to start from: a `Result`, a pair `(coef, intercept)`, or `coef`.
        max_memory: Bytes that the global search may hold, beyond the data.
        threads: Threads for the global search; by default one per core, up to 8.
        seed: The seed of the methods that draw random numbers.
        callback: Called with a `Progress` as the search advances; return True to stop it.
        resume: A `Result` or `files.SavedResult` of this SVM or scorecard, whose search goes on.
        checkpoint: Called during a search with a checked `Result`, which can be resumed.
        checkpoint_interval: Seconds of searching between such calls.
        client: A Dask `distributed.Client`, over whose workers the search is spread.
    """
    require_problem(problem)
    table = ProgressTable(problem, callback) if verbose else None
    control = make_control(
        problem,
        tol=tol,
        time_limit=time_limit,
        start=start,
        max_memory=max_memory,
        threads=threads,
        seed=seed,
        callback=table or callback,
        resume=resume,
        checkpoint=checkpoint,
        checkpoint_interval=checkpoint_interval,
        client=client,
    )
    result = solve_quietly(prepare(problem), method, control)
    if table:
        table.finish(result)
    warn_if_unproven(result)
    for sentence in (*result.details.get("warnings", ()), *model_warnings(problem, result)):
        warnings.warn(sentence, ModelWarning, stacklevel=2)
    return result


def make_control(
    problem: Problem, *, start: Any = None, resume: Any = None, **options: Any
) -> Control:
    """Validate the options of `solve`, and start the clock."""
    try:
        start = None if start is None else checked_model(problem, start)
    except InvalidInput as error:
        raise InvalidInput(f"start: {error}") from None
    control = Control(Settings(start=start, **options))
    if resume is not None:
        if start is not None:
            raise InvalidInput(f"{option('resume')} has its own model; leave out {option('start')}")
        earlier = earlier_search(problem, resume)
        control.settings = replace(control.settings, start=earlier.model, resume=earlier)
    return control


def solve_quietly(form: Form, method: str, control: Control, *, polish: bool = False) -> Result:
    """`solve`, for callers that report a missing proof in their own way.

    `polish` finds the last digits of a classifier's weights, which a proof has no need of.
    """
    began, settings = control.started, control.settings
    if settings.resume is not None and method != "auto":
        raise InvalidInput(f"{option('resume')} needs {option('method', 'auto')}")
    enable_checkpoints(form, method, control)
    attempt = methods.run(form, method, control)
    if polish and isinstance(form, StandardForm) and attempt.stop.status is Status.UNPROVEN:
        from gsc_cvx.margin.relaxation.primal_polish import polished

        attempt = polished(form, attempt)
    return judge(form, attempt, method, settings.tol, began)


def enable_checkpoints(form: Form, method: str, control: Control) -> None:
    """Let a search hand checked results to the caller's `checkpoint`, if there is one."""
    checkpoint, tol, began = control.settings.checkpoint, control.settings.tol, control.started
    if checkpoint is None:
        return

    def save(attempt: Attempt) -> None:
        findings = examine(form, attempt.coef, attempt.intercept, attempt.certificate)
        checkpoint(judged(form, attempt, findings, method, tol, began))

    control.save = save


def judge(form: Form, attempt: Attempt, method: str, tol: float, began: float) -> Result:
    """The only way to a `Result`: status, bound and gap all come from the checker."""
    return judged(form, *examined(form, attempt), method, tol, began)


def examined(form: Form, attempt: Attempt) -> tuple[Attempt, Findings]:
    """The first half of `judge`: an attempt and the checker's findings on it."""
    try:
        return attempt, examine(form, attempt.coef, attempt.intercept, attempt.certificate)
    except KeyboardInterrupt:
        # The model is worth a second check, of a shorter proof if there is one.
        certificate = attempt.quick_certificate or attempt.certificate
        attempt = replace(attempt, certificate=certificate, stop=Stop(Reason.INTERRUPTED))
        return attempt, examine(form, attempt.coef, attempt.intercept, certificate)


def judged(
    form: Form, attempt: Attempt, findings: Findings, method: str, tol: float, began: float
) -> Result:
    """The second half of `judge`."""
    attempt, findings = drop_residues(form, attempt, findings, tol)
    status = findings.status(tol)
    if not status.is_proven:
        status = attempt.stop.status
    sentences = (_describe(status, findings, attempt.stop), *attempt.notes)
    account = {"message": " ".join(sentences), "method": method, "details": attempt.details}
    return result_of(form, attempt, findings, began, status=status, **account)


def result_of(form: Form, found: Any, findings: Findings, began: float, **account: Any) -> Result:
    """The model and the certificate in `found`, with the checker's findings on them."""
    return Result(
        coef=found.coef,
        intercept=float(found.intercept),
        objective=findings.objective,
        bound=findings.bound,
        gap=findings.gap,
        certificate=found.certificate,
        seconds=time.perf_counter() - began,
        feature_names=form.feature_names,
        classes=getattr(form, "classes", None),
        support_vectors=support_vectors(form, found.coef, found.intercept, findings.margins),
        transformation=mark_of(form),
        **account,
    )


def warn_if_unproven(*results: Result) -> None:
    """Warn at the line that called the caller."""
    for result in results:
        if not result.status.is_proven:
            warnings.warn(result.message, UnprovenWarning, stacklevel=3)


def _describe(status: Status, findings: Findings, stop: Stop) -> str:
    if status is Status.OPTIMAL:
        return f"Proven optimal, to a relative gap of {findings.gap:.1e}."
    if status.is_proven:
        return findings.explanation
    return (
        f"{_ENDINGS[status]}: the objective is {findings.objective:.6g}, the proven bound is "
        f"{findings.bound:.6g}, and the relative gap is {findings.gap:.2g}. {stop.advice}"
    ).rstrip()
