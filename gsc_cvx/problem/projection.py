"""Move a model onto its constraints, as exactly as the checker asks. No proof rests on this."""

from itertools import product

import numpy as np
import scipy  # loads scipy.optimize on first use
import scipy.sparse as sp

from gsc_cvx.data.validation import Array
from gsc_cvx.problem.constraints import Polyhedron

_ROUNDS = 5
_RESIDUE = 1e-12  # of a move or of a constraint's terms


def nearest_feasible(
    rules: Polyhedron, coef: Array, intercept: float, has_intercept: bool
) -> tuple[Array, float]:
    """Zero the weights of the wrong sign, and then make the least move in the ℓ1 norm.

    Weights that are 0, as a lasso leaves them, stay so unless no such model is feasible.
    """
    model = np.append(coef, intercept)
    for _ in range(_ROUNDS):  # each mends what rounding left of the one before
        for columns, sign in (rules.nonnegative, 1), (rules.nonpositive, -1):
            model[columns[sign * model[columns] < 0]] = 0.0
        if not rules.violation(model[:-1], model[-1]):
            break
        terms = rules.terms(has_intercept)
        move = _least_move(terms.matrix[:, :-1], terms.levels, model)
        model = np.where(np.abs(model + move) < _RESIDUE * np.abs(move), 0.0, model + move)
    return model[:-1], float(model[-1])


def _least_move(matrix: sp.csr_array, levels: Array, model: Array) -> Array:
    """A linear program, in units of the worst violation since its tolerances are absolute."""
    sizes = abs(matrix).max(axis=1).toarray().ravel()
    sizes[sizes == 0] = 1
    rows, excess = sp.diags_array(1 / sizes) @ matrix, (levels - matrix @ model) / sizes
    costs, both_ways = np.ones(2 * len(model)), sp.hstack([-rows, rows])
    keep_zeros = np.tile(np.where(np.append(model[:-1], 1) == 0, 0, np.inf), 2)
    # Equations that repeat each other may disagree by their rounding.
    slacks = 0, _RESIDUE * abs(rows) @ np.abs(model)
    for most, slack in product((keep_zeros, np.inf), slacks):
        bounds = np.column_stack(np.broadcast_arrays(0 * costs, most))
        limits = (slack - excess) / excess.max()
        found = scipy.optimize.linprog(costs, both_ways, limits, bounds=bounds)
        if found.success:
            return excess.max() * np.subtract(*np.split(found.x, 2))
    return np.zeros(len(model))
