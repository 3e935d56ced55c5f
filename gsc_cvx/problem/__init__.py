"""The problems, their costs and their validation."""

from typing import Any, TypeAlias

from gsc_cvx.certificate.sphere.reduction import ReducedForm
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem.budgets import Budgets
from gsc_cvx.problem.constraints import Constraints
from gsc_cvx.problem.costs import cost_from_statement, fit_cost
from gsc_cvx.problem.costs.base import Cost, FittedCost
from gsc_cvx.problem.costs.box import Box, BoxCost
from gsc_cvx.problem.costs.norm import Geometry, NormCost, by_position, fit_norm
from gsc_cvx.problem.costs.quadratic import Quadratic, QuadraticCost
from gsc_cvx.problem.form import StandardForm
from gsc_cvx.problem.losses import LOSSES, Loss, as_loss
from gsc_cvx.problem.margin import (
    HardMarginProblem,
    MarginProblem,
    SoftMarginProblem,
    constraints_of,
    cost_of,
    standard_form,
)
from gsc_cvx.problem.penalty import Penalty
from gsc_cvx.problem.regression import reduced_form
from gsc_cvx.problem.scorecard.card import Scorecard
from gsc_cvx.problem.scorecard.form import ScorecardForm
from gsc_cvx.problem.scorecard.problem import ScorecardProblem, scorecard_form
from gsc_cvx.problem.sphere import SphereProblem
from gsc_cvx.problem.stackelberg import StackelbergProblem

Problem: TypeAlias = (
    HardMarginProblem | SoftMarginProblem | ScorecardProblem | SphereProblem | StackelbergProblem
)
Form: TypeAlias = StandardForm | ScorecardForm | ReducedForm


def require_problem(problem: object) -> None:
    """Refuse anything but one of our problems."""
    if not isinstance(problem, Problem):
        raise InvalidInput(
            "problem must be a SoftMarginProblem, HardMarginProblem, ScorecardProblem, "
            f"StackelbergProblem or SphereProblem, not {type(problem).__name__}"
        )


def prepare(problem: Problem | Form) -> Form:
    """What the solvers and the checker read of a problem, during one call of the public API."""
    if isinstance(problem, Form):
        return problem
    require_problem(problem)
    if isinstance(problem, ScorecardProblem):
        return scorecard_form(problem)
    return standard_form(problem) if isinstance(problem, MarginProblem) else reduced_form(problem)


def geometry_of(problem: MarginProblem | StackelbergProblem) -> Any:
    """The fitted cost of either kind of problem. That of a regression is always a `Geometry`."""
    return cost_of(problem) if isinstance(problem, MarginProblem) else problem._geometry
