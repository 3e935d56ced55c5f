"""Run beside a copy of the folder `certificate`: a proof of each kind, worked by hand."""

import importlib.util

import numpy as np
from certificate import MarginCertificate, MixtureCertificate, SphereCertificate
from certificate.exact.check import ExactChecker
from certificate.margin.check import MarginChecker
from certificate.margin.statement import (
    BudgetStatement,
    LinearStatement,
    NumericColumn,
    ScorecardStatement,
)
from certificate.mixture import check as mixture
from certificate.mixture.form import reduce
from certificate.sphere import check as sphere
from certificate.sphere.reduction import UnitSphere
from certificate.sphere.statement import SphereStatement, StackelbergStatement

for name in ("gsc_cvx", "numba", "pandas"):
    assert importlib.util.find_spec(name) is None


def assert_both_prove(statement, alpha, coef, intercept, optimum):
    certificate = MarginCertificate.from_dual(alpha)
    found = MarginChecker(statement).examine(np.array(coef), intercept, certificate)
    assert found.status(1e-9) == "optimal"
    assert abs(found.bound - optimum) < 1e-9
    assert ExactChecker(statement).proven_bound(certificate) == optimum


y = np.array([-1.0, 1.0])
users = {"y": y, "z": y, "budgets": BudgetStatement([[1.0]])}
soft = {"sample_weight": np.ones(2), "lam": 0.25}
line = {"X": y[:, None], "cost": {"kind": "norm", "p": 2}}
# Both users are 1 from the boundary and move 1 away, so their margins are 2w.
assert_both_prove(LinearStatement(**users, **line), [0.5, 0.5], [1.0], 0.0, 2)
assert_both_prove(LinearStatement(**users, **line, **soft), [1 / 16] * 2, [0.5], 0.0, 1 / 16)
# One step between them gives margins of w/2, and w²/4 + 1 − w/2 is least at w = 1.
card = ScorecardStatement(**users, **soft, columns=[NumericColumn(y, [0.0], options=(0, 1))])
assert_both_prove(card, [0.5, 0.5], [1.0], -0.5, 0.75)

# (0.6, 0.8) misses b by (0.6, 0.4), with the multiplier 1.
form = UnitSphere(SphereStatement(np.diag([1.0, 2.0]), np.array([1.2, 2.0])))
x = np.array([0.6, 0.8])
found = sphere.examine(form, x, 0.0, SphereCertificate(x, 1.0))
assert found.status(1e-9) == "optimal"
assert abs(found.bound - 0.52) < 1e-9
# One provider, x = 1 and y = 1, who wants 0: the error is (w/(1 + w²) − 1)², least at w = 1.
one, fixed = np.ones(1), {"fit_intercept": False}
form = reduce(StackelbergStatement(np.ones((1, 1)), one, 0 * one, one, one, **fixed))
found = sphere.examine(form, one, 0.0, SphereCertificate(np.array([1.0, 0.0]), 0.25))
assert found.status(1e-9) == "optimal"
assert abs(found.bound - 0.25) < 1e-9
# Nobody moves, and the ridge is 1: (w − 1)² + w² is least at w = 1/2.
form = reduce(StackelbergStatement(np.ones((1, 1)), one, 0 * one, np.inf * one, one, 1.0, **fixed))
found = mixture.examine(form, one / 2, 0.0, MixtureCertificate(0 * one, 0 * one, np.empty(0)))
assert found.status(1e-9) == "optimal"
assert abs(found.bound - 0.5) < 1e-9
