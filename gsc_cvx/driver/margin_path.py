"""The strategic SVM for many values of λ or of the budget, each started from the last."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from gsc_cvx.certificate import Findings, Status
from gsc_cvx.checking import examine
from gsc_cvx.control.attempt import Attempt
from gsc_cvx.control.limits import Control
from gsc_cvx.data import validation as check
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.solve import (
    enable_checkpoints,
    examined,
    judged,
    make_control,
    warn_if_unproven,
)
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import (
    HardMarginProblem,
    Problem,
    SoftMarginProblem,
    StandardForm,
    standard_form,
)
from gsc_cvx.problem.budgets import Budgets
from gsc_cvx.problem.margin import at_budget, at_lam


def solve_lam_path(problem: SoftMarginProblem, lams: Any, **options: Any) -> list[Result]:
    """One checked result for each λ, in the order given, which is quickest if sorted.

    Ctrl-C ends the path, which then holds the results so far.

    Args:
        problem: The problem, whose own λ plays no part.
        lams: The values of λ.
        **options: Those of `solve` from `tol` on, except `verbose` and `resume`. `time_limit` is
            for each value.
    """
    check.require_kind("problem", problem, SoftMarginProblem)
    results = along_lams(problem, lams, options)
    warn_if_unproven(*results)
    return results


def solve_budget_path(
    problem: HardMarginProblem | SoftMarginProblem, budgets: Any, **options: Any
) -> list[Result]:
    """One checked result for each budget, in the order given, which is quickest if sorted.

    Ctrl-C ends the path, which then holds the results so far.

    Args:
        problem: The problem, whose own budget plays no part.
        budgets: The budgets. Each is one number, one number per row, or `Budgets`.
        **options: Those of `solve` from `tol` on, except `verbose` and `resume`. `time_limit` is
            for each value.
    """
    check.require_kind("problem", problem, HardMarginProblem, SoftMarginProblem)
    form = standard_form(problem)
    forms = [at_budget(problem, form, each) for each in _as_values("budgets", budgets)]
    results = _along(problem, forms, options)
    warn_if_unproven(*results)
    return results


def along_lams(problem: SoftMarginProblem, lams: Any, options: dict[str, Any]) -> list[Result]:
    """`solve_lam_path` without its warnings."""
    form = standard_form(problem)
    return _along(problem, [at_lam(form, lam) for lam in _as_values("lams", lams)], options)


def _along(problem: Problem, forms: list[StandardForm], options: dict[str, Any]) -> list[Result]:
    """A checked result for each variant of a problem, up to the first that is interrupted."""
    from gsc_cvx.margin.relaxation.continuation import EXACT, Continuation
    from gsc_cvx.margin.solver import solve_globally

    def continued(form: StandardForm, control: Control) -> tuple[Attempt, Findings] | None:
        try:
            for attempt in continuation.attempts(form, control):
                findings = examine(form, attempt.coef, attempt.intercept, attempt.certificate)
                if findings.gap <= min(EXACT, control.settings.tol):
                    control.report(findings.objective, findings.bound)
                    return attempt, findings
        except KeyboardInterrupt:
            control.stop_flag[0] = 1  # so the solve ends at once, with the last model
        return None

    def solved(form: StandardForm, control: Control) -> tuple[Attempt, Findings]:
        if results:
            start = results[-1].coef, results[-1].intercept
            control.settings = replace(control.settings, start=start)
        enable_checkpoints(form, "auto", control)
        return examined(form, solve_globally(form, control))

    if options.get("resume") is not None:
        raise InvalidInput("a path cannot be resumed; give resume to solve, for one of its values")
    results: list[Result] = []
    continuation = Continuation(len(forms))
    for form in forms:
        control = make_control(problem, **options)
        found = continued(form, control) or solved(form, control)
        continuation.note(form, *found)
        results.append(judged(form, *found, "auto", control.settings.tol, control.started))
        if results[-1].status is Status.INTERRUPTED:
            break
    return results


def _as_values(name: str, values: Any) -> Iterable[Any]:
    if isinstance(values, list | tuple) and any(isinstance(each, Budgets) for each in values):
        return values
    array = check.as_floats(name, values)
    if not array.ndim or not len(array):
        raise InvalidInput(f"{name} must be a sequence of at least one value")
    return array
