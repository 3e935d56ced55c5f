"""Audit anyone's model: search from it for a better one, and let the checker compare."""

import dataclasses
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import scipy.linalg

from gsc_cvx.certificate import Status
from gsc_cvx.certificate.findings import relative_gap
from gsc_cvx.control.limits import Control
from gsc_cvx.control.settings import Progress
from gsc_cvx.data.validation import Array
from gsc_cvx.driver.log import ProgressTable
from gsc_cvx.driver.proofs import Proof
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.solve import make_control, solve_quietly
from gsc_cvx.driver.verdict import Audit, Verdict, compare, improvement, with_best_scale, with_users
from gsc_cvx.errors import InvalidInput, UnprovenWarning
from gsc_cvx.evaluation.samples import require_right_way_up, sample_in
from gsc_cvx.models.predictor import Predictor
from gsc_cvx.models.readers import checked_model, model_for, predicts
from gsc_cvx.problem import (
    Form,
    HardMarginProblem,
    MarginProblem,
    Problem,
    SphereProblem,
    prepare,
    require_problem,
)
from gsc_cvx.problem.margin import constraints_of

Model: TypeAlias = tuple[Array, float]

_ROUNDED_RADIUS = 1e-3  # a point this near the sphere, relatively, was meant to be on it


def certify(
    problem: Problem,
    coef: Any,
    intercept: Any = 0.0,
    *,
    proof: Any = None,
    tol: float = 1e-4,
    time_limit: float = 60.0,
    stop_early: bool = False,
    verbose: bool = False,
    max_memory: float = 2.0**31,
    threads: int | None = None,
    callback: Callable[[Progress], object] | None = None,
) -> Audit:
    """Prove that a model is optimal, or find one that is better.

    An undecided audit warns with `UnprovenWarning`.

    Args:
        problem: Any problem that `solve` takes.
        coef: The weights, or a whole model: a pair `(coef, intercept)`, a `Result`, a fitted
            linear model, a pipeline that is linear in the problem's columns, a PyTorch module or
            `state_dict` with one linear layer, a mapping with `"coef"` and `"intercept"`, or the
            path of a JSON file that holds one. A scorecard's problem takes a `Scorecard`. Named
            weights are matched to a data frame's columns.
        intercept: The intercept, unless the model has its own.
        proof: A `Result`, an `Audit` or a fitted estimator of this problem. It is checked once,
            and then gives the verdict on any number of models. A search runs only to narrow
            its gap for a model at the very edge of `tol`.
        tol: The relative difference in objective that counts.
        time_limit: The most seconds for the search.
        stop_early: Stop once the verdict is known. `best` need not then be the optimum.
        verbose: Print a table of the search's progress.
        max_memory: The most bytes for the search's tree.
        threads: How many threads to use; by default, one for each processor.
        callback: Called with the search's `Progress`. A true result stops the search.
    """
    require_problem(problem)
    model = _as_model(problem, coef, intercept)
    if isinstance(problem, MarginProblem) and (broken := constraints_of(problem).violation(*model)):
        raise InvalidInput(f"the model breaks a constraint of the problem: {broken}")
    if isinstance(problem, MarginProblem) and predicts(coef) and (own := Predictor(coef).classes):
        require_right_way_up(sample_in(problem, model), own, problem.classes)
    table = ProgressTable(problem, callback) if verbose else None
    control = make_control(
        problem,
        tol=tol,
        time_limit=time_limit,
        start=model,
        max_memory=max_memory,
        threads=threads,
        callback=table or callback,
    )
    form = prepare(problem)
    if proof is None:
        audit = _search(problem, form, model, control, stop_early)
    else:
        known = Proof(proof, problem, form, control.settings.tol)
        audit = compare(problem, form, model, known.best, control)
        if audit.verdict is Verdict.UNDECIDED and known.best.status is Status.OPTIMAL:
            audit = _narrow(problem, form, model, audit, control)
        if audit.best is not known.best:
            known.remember(audit.best)
    audit = with_users(problem, with_best_scale(form, audit, control.settings.tol))
    if table:
        table.finish(audit.best)
    if audit.verdict is Verdict.UNDECIDED:
        warnings.warn(audit.message, UnprovenWarning, stacklevel=2)
    return audit


def _as_model(problem: Problem, coef: Any, intercept: Any) -> Model:
    if isinstance(problem, HardMarginProblem):
        return _at_usable_scale(problem, *model_for(problem, coef, intercept))
    coef, intercept = checked_model(problem, coef, intercept)
    if isinstance(problem, SphereProblem):
        norm = scipy.linalg.norm(coef)
        if abs(norm / problem.radius - 1) > _ROUNDED_RADIUS:
            raise InvalidInput(f"coef has norm {norm:g}, but the radius is {problem.radius:g}")
        coef = coef * (problem.radius / norm)
    return coef, intercept


def _at_usable_scale(problem: HardMarginProblem, coef: Array, intercept: Any) -> Model:
    # A power of two rounds nothing, and brings any finite model into the range that is accepted.
    _, exponent = np.frexp(np.abs(coef).max(initial=0))
    if abs(exponent) > 100:
        coef, intercept = np.ldexp(coef, -exponent), np.ldexp(intercept, -exponent)
    problem.objective(coef, intercept)  # refuses a model that has no margin
    return checked_model(problem, coef, intercept)


def _search(
    problem: Problem, form: Form, model: Model, control: Control, stop_early: bool
) -> Audit:
    settings, is_settled = control.settings, False
    objective = cache(lambda: problem.objective(*model))

    def settles(progress: Progress) -> bool:
        """Stop a search whose own, unchecked, figures settle the verdict."""
        nonlocal is_settled
        if settings.callback and settings.callback(progress):
            return True
        # The spare tenth covers what the checker will allow for rounding.
        slack = settings.tol * abs(objective())
        is_settled |= improvement(problem, objective(), progress.objective) > 1.1 * slack
        is_settled |= improvement(problem, objective(), progress.bound) <= 0.9 * slack
        return is_settled

    callback = settles if stop_early else settings.callback
    # A search that stopped at `tol` would leave no room for a model that is a hair off the best.
    best = _solve(form, control, tol=settings.tol / 2, callback=callback)
    audit = compare(problem, form, model, best, control)
    could_go_on = is_settled or audit.best.status is Status.OPTIMAL
    if audit.verdict is not Verdict.UNDECIDED or not could_go_on or control.remaining <= 0:
        return audit
    return _narrow(problem, form, model, audit, control)


def _narrow(problem: Problem, form: Form, model: Model, audit: Audit, control: Control) -> Audit:
    """Search again, to a gap that leaves the model on one side of `tol`."""
    tol = control.settings.tol
    room = tol - relative_gap(audit.objective, audit.best.objective)
    start = audit.best.coef, audit.best.intercept
    best = _solve(form, control, tol=max(room / 2, tol * 1e-4), start=start)
    closer = compare(problem, form, model, best, control)
    return closer if closer.verdict is not Verdict.UNDECIDED or closer.gap < audit.gap else audit


def _solve(form: Form, control: Control, **changes: Any) -> Result:
    settings = control.settings
    control.settings = dataclasses.replace(settings, **changes)
    best = solve_quietly(form, "auto", control)
    control.settings = settings
    return best
