"""The two regressions, and the form that solvers and the checker read of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

from gsc_cvx.certificate.errors import Refusal
from gsc_cvx.certificate.sphere.design import Design
from gsc_cvx.certificate.sphere.reduction import Reduction
from gsc_cvx.data import validation as check
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem.sphere import SphereProblem
from gsc_cvx.problem.stackelberg import StackelbergProblem, is_mixture

Regression: TypeAlias = SphereProblem | StackelbergProblem


@contextmanager
def refusals_as_invalid_input() -> Iterator[None]:
    """Around the making of a reduction, which refuses data that is out of its range."""
    try:
        yield
    except Refusal as refusal:
        raise InvalidInput(str(refusal)) from None


def reduced_form(problem: Regression) -> Any:
    """The checker's reduction of the problem, on its data as that stands now."""
    check.require_kind("problem", problem, StackelbergProblem, SphereProblem)
    with refusals_as_invalid_input():
        form: Any = problem._form()
    form.feature_names = problem.feature_names
    form.source = getattr(problem, "source", None)  # where a standardising estimator made it
    return form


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
