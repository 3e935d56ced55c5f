"""Stackelberg regression as a quadratic fractional program (QFP), and as a sphere problem.

The QFP treats α as a variable: minimise Σᵢ((αzᵢ + w·xᵢ + b)/(1 + α) − yᵢ)² subject to ‖w‖² = γα.
"""

from typing import Any

import numpy as np
from scipy.linalg import norm

from gsc_cvx.certificate.sphere.scls import Scls, error_columns
from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.models.readers import checked_model
from gsc_cvx.problem import SphereProblem, StackelbergProblem, geometry_of
from gsc_cvx.problem.prices import alphas, as_prices
from gsc_cvx.problem.reduction.scls import model_at, point_of
from gsc_cvx.problem.regression import design_of, reduced_form, require_one_sphere

__all__ = ["constraint", "from_sphere", "objective", "sphere_problem", "to_sphere"]

_LARGEST_DENSE = 2**27  # entries


def objective(problem: StackelbergProblem, coef: Any, alpha: float, intercept: Any = 0.0) -> float:
    """The QFP's objective. It is `problem.objective` wherever `constraint` is zero.

    Args:
        problem: The regression, which must have one price γ.
        coef: The weights, one for each column of X.
        alpha: α, which is ‖w‖²/γ wherever the constraint holds.
        intercept: The intercept.
    """
    _price(problem)
    design, alpha = design_of(problem), check.as_number("alpha", alpha)
    if alpha == -1:
        raise InvalidInput("alpha is -1, where the objective divides by zero")
    coef, intercept = checked_model(problem, coef, intercept)
    return float(design.normal(error_columns(design, coef, alpha, intercept))[0])


def constraint(problem: StackelbergProblem, coef: Any, alpha: float) -> float:
    """‖w‖² − γα, in the norm that is dual to the cost.

    Args:
        problem: The regression, which must have one price γ.
        coef: The weights, one for each column of X.
        alpha: The variable α.
    """
    gamma = _price(problem)
    own = float(alphas(gamma, geometry_of(problem).dual_norm(checked_model(problem, coef)[0])))
    return gamma * (own - check.as_number("alpha", alpha))


def sphere_problem(problem: StackelbergProblem) -> SphereProblem:
    """The sphere problem with the same optimum: L = [(√γ/2)X, z/2] and b = y − z/2, dense.

    Weights and the cost are folded in, and the intercept and immutable features projected out.

    Args:
        problem: The regression, which must have one price γ.
    """
    form = _reduction(problem)
    design, free = form.design, form.free
    if design.rows * design.width > _LARGEST_DENSE:
        raise InvalidInput(
            f"the sphere problem is dense, and {design.rows} rows of {form.size} columns are too "
            "many; solve works on the Stackelberg problem without forming it"
        )
    fits = free.solve(free.cross)
    matrix = np.vstack([block - block[:, free.columns] @ fits for block in design.blocks()])
    return SphereProblem(form.lift_adjoint(matrix), -matrix @ form.constant)


def to_sphere(problem: StackelbergProblem, coef: Any) -> Array:
    """The point (w̃, α̃) = (2w/√γ, α − 1)/(1 + α) of `sphere_problem`, for the weights `coef`.

    Args:
        problem: The regression, which must have one price γ.
        coef: The weights, one for each column of X.
    """
    return point_of(_reduction(problem), checked_model(problem, coef)[0])


def from_sphere(problem: StackelbergProblem, point: Any) -> tuple[Array, float]:
    """`coef` and `intercept` for a point of the sphere; what the point leaves free is fitted.

    Args:
        problem: The regression, which must have one price γ.
        point: A unit vector (w̃, α̃), as `to_sphere` gives it.
    """
    form = _reduction(problem)
    point = check.as_vector("point", point, form.size, per="axis of the sphere")
    if abs(norm(point) - 1) > 1e-6:
        raise InvalidInput(f"point must have norm 1, not {norm(point):g}")
    return model_at(form, point / norm(point))


def _price(problem: StackelbergProblem) -> float:
    require_one_sphere(check.require_kind("problem", problem, StackelbergProblem))
    return check.as_positive("gamma", as_prices(problem.gamma).values[-1])


def _reduction(problem: StackelbergProblem) -> Scls:
    _price(problem)
    return reduced_form(problem)
