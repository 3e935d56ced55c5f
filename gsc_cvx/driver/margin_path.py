"""The strategic SVM for many values of λ or of the budget, each started from the last."""

from collections.abc import Iterable
from typing import Any

from gsc_cvx.driver.result import Result
from gsc_cvx.driver.solve import warn_if_unproven
from gsc_cvx.driver.warm_path import follow
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import HardMarginProblem, MarginProblem, SoftMarginProblem
from gsc_cvx.problem.validation import as_floats


def solve_lam_path(problem: SoftMarginProblem, lams: Any, **options: Any) -> list[Result]:
    """One checked result for each λ, in the order given, which is quickest if sorted.

    `options` are those of `solve` from `tol` on, except `verbose`. `time_limit` is for each value.
    Ctrl-C ends the path, which then holds the results so far.
    """
    if not isinstance(problem, SoftMarginProblem):
        raise InvalidInput(f"a λ path needs a SoftMarginProblem, not {type(problem).__name__}")
    results = follow([problem._with_lam(lam) for lam in _as_values("lams", lams)], options)
    for result in results:
        warn_if_unproven(result)
    return results


def solve_budget_path(
    problem: HardMarginProblem | SoftMarginProblem, budgets: Any, **options: Any
) -> list[Result]:
    """As `solve_lam_path`, for budgets: each one number, or one number per row."""
    if not isinstance(problem, MarginProblem):
        raise InvalidInput(f"a budget path needs a margin problem, not {type(problem).__name__}")
    problems = [problem._with_budget(budget) for budget in _as_values("budgets", budgets)]
    results = follow(problems, options)
    for result in results:
        warn_if_unproven(result)
    return results


def _as_values(name: str, values: Any) -> Iterable[Any]:
    array = as_floats(name, values)
    if not array.ndim or not len(array):
        raise InvalidInput(f"{name} must be a sequence of at least one value")
    return array
