import numpy as np
import pytest

import gsc_cvx as gsc
from gsc_cvx.problem.constraints import fit_constraints
from gsc_cvx.problem.projection import nearest_feasible


def moved(model, has_intercept=True, **constraints):
    rules = fit_constraints(gsc.Constraints(**constraints), len(model) - 1, None)
    coef, intercept = nearest_feasible(rules, np.array(model[:-1], float), model[-1], has_intercept)
    assert not rules.violation(coef, intercept)
    return [*coef, intercept]


def test_moves_worked_by_hand():
    assert moved([-1, 2, 3], nonnegative=[0, 1]) == [0, 2, 3]
    assert moved([0, 0, 0], matrix=[1, 2, 4], lower=8) == [0, 0, 2]
    assert moved([0, 0, 0], False, matrix=[1, 2, 4], lower=8) == [0, 4, 0]
    assert moved([0, 1, 0], False, nonpositive=1, matrix=[1, 2, 4], lower=8) == [8, 0, 0]
    assert moved([1, 0.3], matrix=[0, 0.7], lower=0, upper=0) == [1, 0]


@pytest.mark.parametrize("distance", [1, 1e-7])
@pytest.mark.parametrize("seed", range(15))
def test_uneven_and_repeated_equations_are_met(seed, distance):
    rng = np.random.default_rng(seed)
    units = 10 ** rng.uniform(-3, 3, 6)
    inside = rng.random(6) * (rng.random(6) < 0.6) / units
    matrix = rng.normal(size=(4, 6)) * (rng.random((4, 6)) < 0.6) * units
    matrix[2] = 0.3 * matrix[0] + matrix[1]
    values, start = matrix @ inside, inside + distance * rng.normal(size=6) / units
    upper = np.append(values[:3], np.inf)
    model = moved(start, nonnegative=range(5), matrix=matrix, lower=values, upper=upper)
    clipped = np.append(np.maximum(start[:5], 0), start[5])
    assert abs(model - clipped).sum() <= abs(inside - clipped).sum() * 1.001
