"""The exact methods of the strategic SVM."""

from gsc_cvx.control.attempt import Attempt, Settings
from gsc_cvx.problem import HardMarginProblem, MarginProblem, Problem, SoftMarginProblem
from gsc_cvx.problem.validation import Array


def names(problem: Problem) -> tuple[str, ...]:
    """The methods here that take `problem`."""
    return ("auto", "clarabel", "ecos", "scs") if isinstance(problem, MarginProblem) else ()


def run(problem: HardMarginProblem | SoftMarginProblem, method: str, settings: Settings) -> Attempt:
    """Search globally, or solve the cone program and make a classifier of its answer."""
    from gsc_cvx.margin import solver

    if method == "auto":
        return solver.solve_globally(problem, settings)
    from gsc_cvx.conic.margin import solve_relaxation

    return solver.round_relaxation(problem, settings, *solve_relaxation(problem, method, settings))


def attempt_at(
    problem: HardMarginProblem | SoftMarginProblem, coef: Array, intercept: float, seconds: float
) -> Attempt:
    """Anyone's model as it is, with the bound that the convex relaxation gives in `seconds`."""
    from gsc_cvx.margin import solver

    certificate = solver.bound_by_relaxation(problem, Settings(time_limit=seconds))
    return Attempt(coef, intercept, certificate, advice='method="auto" finds and proves the best.')
