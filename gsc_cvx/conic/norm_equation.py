"""A user's cone program with the equation ‖w‖₂ = t, checked and taken apart."""

from typing import Any

import cvxpy as cp
import numpy as np

from gsc_cvx.data import validation as check
from gsc_cvx.errors import InvalidInput

_PROBES = 6


def checked_sides(program: cp.Problem, w: Any, t: Any) -> tuple[cp.Expression, cp.Expression]:
    """w as a vector and t as a scalar, both real and affine."""
    check.require_kind("program", program, cp.Problem)
    if not isinstance(w, cp.Expression):
        raise InvalidInput(f"w must be a cvxpy expression, not {type(w).__name__}")
    t = t if isinstance(t, cp.Expression) else cp.Constant(check.as_positive("t", t))
    for name, side in (("w", w), ("t", t)):
        if not (side.is_affine() and side.is_real()):
            raise InvalidInput(f"{name} must be real and affine, which {side} is not")
    if t.size != 1:
        raise InvalidInput(f"t must be one number, but has the shape {t.shape}")
    if not {id(one) for one in w.variables()} & {id(one) for one in program.variables()}:
        raise InvalidInput("w holds none of the program's variables; is it from another form?")
    for parameter in (*program.parameters(), *w.parameters(), *t.parameters()):
        if parameter.value is None:
            raise InvalidInput(f"the parameter {parameter.name()} has no value")
    if program.is_mixed_integer():
        raise InvalidInput("the program has integer variables, so it is not convex")
    return cp.vec(w, order="C"), cp.sum(t)


def convex_constraints(
    program: cp.Problem, w: cp.Expression, t: cp.Expression
) -> list[cp.Constraint]:
    """The constraints other than those that compare ‖w‖ with t, all of which must be DCP."""
    if not program.objective.is_dcp():
        raise InvalidInput(f"the objective is not DCP; write t for any ‖w‖ in {program.objective}")
    kept = [one for one in program.constraints if not _compares_norm(one, w, t)]
    for constraint in kept:
        if not constraint.is_dcp():
            raise InvalidInput(
                f"the constraint {constraint} is not DCP. If it says that ‖w‖ = t, leave it out; "
                "otherwise write t for any ‖w‖ in it"
            )
    return kept


def unit_of(t: cp.Expression) -> float:
    """About t's size if its variables' is 1. Solvers' tolerances are absolute, so divide by it."""
    for variable in t.variables():
        variable.value = variable.project(np.ones(variable.shape))
    return abs(np.asarray(t.value).item()) or 1.0


def _compares_norm(constraint: cp.Constraint, w: cp.Expression, t: cp.Expression) -> bool:
    """Whether the sides differ by a fixed multiple of ‖w‖ − t or of ‖w‖² − t²."""
    if not isinstance(constraint, cp.constraints.Equality | cp.constraints.Inequality):
        return False
    curved = [side for side in constraint.args if not side.is_affine()]
    if constraint.size > 1 or len(curved) != 1:
        return False
    is_norm = isinstance(curved[0], cp.Pnorm | cp.norm1 | cp.quad_over_lin)
    if not (is_norm and all(argument.is_affine() for argument in curved[0].args)):
        return False
    # Functions this simple are equal everywhere if they are at a few random points.
    generator, variables = np.random.default_rng(0), cp.hstack([constraint.expr, w, t]).variables()
    probes = []
    for _ in range(_PROBES):
        for variable in variables:
            variable.value = variable.project(generator.lognormal(size=variable.shape))
        probes.append([cp.sum(constraint.expr).value, cp.norm(w).value, t.value])
    difference, norm, radius = np.array(probes, float).T
    with np.errstate(all="ignore"):
        ratios = difference / [norm - radius, norm**2 - radius**2]
        return bool((np.ptp(ratios, axis=1) < 1e-9 * np.abs(ratios[:, 0])).any())
