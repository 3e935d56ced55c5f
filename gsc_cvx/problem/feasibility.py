"""Whether any model meets a problem's constraints. No proof rests on the answer."""

import numpy as np
import scipy  # loads scipy.optimize on first use

from gsc_cvx.data.matrix import largest_sizes
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem.constraints import Polyhedron


def feasible_model(polyhedron: Polyhedron, has_intercept: bool, is_hard: bool) -> Array:
    """Some (w, b) that meets the constraints, with w ≠ 0 for a hard margin."""
    terms, width = polyhedron.terms(has_intercept), polyhedron.matrix.shape[1]
    if is_hard and terms.levels.any():
        raise InvalidInput(
            "a hard margin does not depend on the scale of (w, b), so each limit of its "
            "constraints must be 0 or infinite"
        )
    if not is_hard and (terms.levels <= 0).all():
        return np.zeros(width)
    if not len(terms.levels):
        return np.eye(1, width)[0]
    # The linear program's tolerances are absolute.
    sizes = largest_sizes(terms.matrix, axis=1)
    sizes[sizes == 0] = 1
    unit = np.abs(terms.levels / sizes).max() or 1.0
    rows, levels = terms.matrix[:, :width] / sizes[:, None], terms.levels / sizes / unit
    bounds = [(-1, 1) if is_hard else (None, None)] * (width - 1) + [(None, None)]
    # A cone other than {0} has a point off almost every plane through 0.
    costs = np.append(np.random.default_rng(0).uniform(1, 2, width - 1), 0) * is_hard
    for sign in (-1, 1):
        options = {"primal_feasibility_tolerance": 1e-10}
        found = scipy.optimize.linprog(sign * costs, -rows, -levels, bounds=bounds, options=options)
        if found.success and (not is_hard or abs(found.fun) > 1e-9):
            return unit * found.x * np.append(np.ones(width - 1), has_intercept)
    nothing = "classifier with a weight other than 0" if is_hard else "model"
    raise InvalidInput(f"no {nothing} meets the constraints: they contradict each other")
