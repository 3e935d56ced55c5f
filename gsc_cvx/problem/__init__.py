"""The four problems, their costs and their validation."""

from typing import TypeAlias

from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem.cost import NormCost
from gsc_cvx.problem.margin import HardMarginProblem, MarginProblem, SoftMarginProblem
from gsc_cvx.problem.sphere import SphereProblem
from gsc_cvx.problem.stackelberg import StackelbergProblem

Regression: TypeAlias = SphereProblem | StackelbergProblem
Problem: TypeAlias = HardMarginProblem | SoftMarginProblem | SphereProblem | StackelbergProblem

__all__ = [
    "HardMarginProblem",
    "MarginProblem",
    "NormCost",
    "Problem",
    "Regression",
    "SoftMarginProblem",
    "SphereProblem",
    "StackelbergProblem",
    "require_problem",
]


def require_problem(problem: object) -> None:
    """Refuse anything but one of the four problems."""
    if not isinstance(problem, Problem):
        raise InvalidInput(
            "problem must be a SoftMarginProblem, HardMarginProblem, StackelbergProblem or "
            f"SphereProblem, not {type(problem).__name__}"
        )
