"""Make a solver's model meet its constraints, and give it the zeros that a lasso calls for."""

from collections.abc import Iterator

import numpy as np

from gsc_cvx.problem import StandardForm
from gsc_cvx.problem.validation import Array

_ROUNDS = 6
_RESIDUES = (1e-8, 1e-6, 1e-4, 1e-2)  # as shares of the largest effect on a score


def repaired(form: StandardForm, coef: Array, intercept: float) -> tuple[Array, float]:
    """The model moved onto the constraints that it breaks, which suits one that barely does."""
    rules, model = form.constraints, np.append(coef, intercept)
    is_free = np.append(coef != 0, form.has_intercept)
    targets = np.full(len(rules.matrix), np.nan)
    for _ in range(_ROUNDS):
        for columns, sign in (rules.nonnegative, 1), (rules.nonpositive, -1):
            wrong = columns[sign * model[columns] < 0]
            model[wrong], is_free[wrong] = 0.0, False
        if not rules.violation(model[:-1], model[-1]):
            break
        values = rules.matrix @ model
        nearest = np.clip(values, rules.lower, rules.upper)
        targets = np.where(nearest != values, nearest, targets)
        rows = np.flatnonzero(~np.isnan(targets))
        step = np.linalg.lstsq(rules.matrix[rows][:, is_free], (targets - values)[rows])[0]
        moved = model[is_free] + step
        model[is_free] = np.where(np.abs(moved) > 1e-12 * np.abs(step), moved, 0.0)
    return model[:-1], float(model[-1])


def sparser(form: StandardForm, coef: Array) -> Iterator[Array]:
    """The weights with ever more of the smallest set to zero."""
    effects = np.abs(coef) * (form.centred.radius + form.largest_shift)
    for share in _RESIDUES:
        is_residue = effects <= share * max(effects.max(), 1.0)
        if coef[is_residue].any():
            coef = np.where(is_residue, 0.0, coef)
            yield coef
