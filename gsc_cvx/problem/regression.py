"""The two regressions, and the form that solvers and the checker read of them."""

from typing import Any, TypeAlias

from gsc_cvx.data.design import Design
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.reduction.base import Reduction
from gsc_cvx.problem.sphere import SphereProblem
from gsc_cvx.problem.stackelberg import StackelbergProblem, is_mixture

Regression: TypeAlias = SphereProblem | StackelbergProblem


def reduced_form(problem: Regression) -> Any:
    """The problem on its data as that stands now."""
    return check.require_kind("problem", problem, StackelbergProblem, SphereProblem)._form()


def reduction_of(problem: Regression) -> Reduction:
    """The problem as least squares on the unit sphere."""
    require_one_sphere(problem)
    return reduced_form(problem)


def require_one_sphere(problem: Regression) -> None:
    """Refuse a mixture."""
    if is_mixture(problem):
        raise InvalidInput(
            "this needs one γ and no ridge; with Prices or a ridge, there is a sphere for each ‖w‖"
        )


def design_of(problem: Regression) -> Design:
    """The data alone, for products with it."""
    return problem._design()


def shape_of(problem: Regression) -> tuple[int, int]:
    """The number of rows and of features, which a Dask data frame does not know of itself."""
    return problem._shape
