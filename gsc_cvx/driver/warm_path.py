"""Solve margin problems that differ in one parameter, each from what the earlier ones found."""

from collections.abc import Sequence
from typing import Any

from gsc_cvx.certificate import Status
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.solve import judge, make_settings
from gsc_cvx.problem import HardMarginProblem, SoftMarginProblem


def follow(
    problems: Sequence[HardMarginProblem | SoftMarginProblem], options: dict[str, Any]
) -> list[Result]:
    """A checked result for each problem, up to the first that is interrupted."""
    from gsc_cvx.margin.relaxation.continuation import Trail
    from gsc_cvx.margin.solver import solve_globally

    results: list[Result] = []
    trail = Trail(len(problems))
    for problem in problems:
        warm: dict[str, Any] = {"start": results[-1]} if results else {}
        settings = make_settings(problem, **options | warm)
        began = settings.started
        attempt = solve_globally(problem, settings, trail)
        results.append(judge(problem, attempt, "auto", settings.tol, began))
        if results[-1].status is Status.INTERRUPTED:
            break
    return results
