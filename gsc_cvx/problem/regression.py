"""The two regressions, and the form that solvers and the checker read of them."""

from typing import Any, TypeAlias

from gsc_cvx.problem.reduction.base import Reduction
from gsc_cvx.problem.sphere import SphereProblem
from gsc_cvx.problem.stackelberg import StackelbergProblem

Regression: TypeAlias = SphereProblem | StackelbergProblem
ReducedForm: TypeAlias = Reduction


def reduced_form(problem: Regression) -> Any:
    """The problem on its data as that stands now."""
    return problem


def reduction_of(problem: Regression) -> Reduction:
    """The problem as least squares on the unit sphere."""
    return problem._reduction


def shape_of(problem: Regression) -> tuple[int, int]:
    """The number of rows and of features, which a Dask data frame does not know of itself."""
    return problem._design.rows, problem._design.features
