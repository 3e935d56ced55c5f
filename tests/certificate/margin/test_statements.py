"""Statements written by hand, which no problem class has checked."""

from dataclasses import replace

import numpy as np
import pytest

from gsc_cvx.certificate import Refusal
from gsc_cvx.certificate.exact.check import ExactChecker
from gsc_cvx.certificate.exact.errors import OutOfScope
from gsc_cvx.certificate.margin.check import MarginChecker
from gsc_cvx.certificate.margin.statement import (
    BudgetStatement,
    ConstraintStatement,
    LinearStatement,
    NumericColumn,
    ScorecardStatement,
    TextColumn,
)
from tests.certificate.margin.samples import comb, from_duals

Y = np.array([-1.0, 1.0])
USERS = {"y": Y, "z": Y, "budgets": BudgetStatement([[0.0]])}
HARD = LinearStatement(**USERS, X=Y[:, None], cost={"kind": "norm", "p": 2})
SOFT = replace(HARD, sample_weight=np.ones(2), lam=0.25)
CARD = ScorecardStatement(**USERS, sample_weight=np.ones(2), lam=1, columns=[NumericColumn(Y, [0])])


@pytest.mark.parametrize(
    ("statement", "changes", "message"),
    [
        (HARD, {"constraints": ConstraintStatement((), (), [[1, 0]], [-np.inf], [5])}, "0 or inf"),
        (HARD, {"y": np.ones(2)}, "both labels"),
        (HARD, {"penalty": {"lasso": 1}}, "no penalty"),
        (HARD, {"loss": "logistic"}, "no loss"),
        (HARD, {"cost": {"kind": "quadratic"}}, "needs a soft problem"),
        (SOFT, {"cost": {"kind": "other"}}, "knows no cost"),
        (SOFT, {"cost": {"kind": "quadratic", "p": 1}}, "needs p = 2"),
        (SOFT, {"cost": {"kind": "norm", "p": 1, "metric": [[1]]}}, "needs p = 2"),
        (SOFT, {"cost": {"kind": "quadratic", "metric": [[1]]}}, "takes a metric"),
        (SOFT, {"cost": {"kind": "quadratic"}, "penalty": {"dual_norm": 1}}, "needs a norm"),
        (SOFT, {"cost": {"kind": "norm", "immutable": [0]}, "penalty": {"norm": 1}}, "Euclidean"),
        (SOFT, {"cost": {"kind": "norm", "scale": [2]}, "penalty": {"norm": 1}}, "Euclidean"),
        (CARD, {"sample_weight": None}, "needs a soft problem"),
        (CARD, {"columns": [NumericColumn(Y, [0], up=1)]}, "must have a direction"),
        (CARD, {"columns": [NumericColumn(Y, [0], options=(-1, 1))]}, "options 0 and 1"),
        (CARD, {"columns": [TextColumn(np.arange(2), 2, price=1)]}, "one wish"),
    ],
)
def test_a_statement_outside_the_derivation_is_refused_by_both(statement, changes, message):
    with pytest.raises(Refusal, match=message):
        MarginChecker(replace(statement, **changes))
    with pytest.raises(OutOfScope):
        ExactChecker(replace(statement, **changes))


def test_numbers_in_single_precision_are_read_as_doubles():
    rng = np.random.default_rng(0)
    y, (x, weights) = np.resize([-1, 1], 50), rng.uniform(100, 101, (2, 50)).astype(np.float32)

    def bound(kind):
        cost = {"kind": "norm", "scale": np.float32([0.3]).astype(kind)}
        data = {"X": x[:, None].astype(kind), "sample_weight": weights.astype(kind)}
        statement = replace(SOFT, y=y, z=y, cost=cost, **data)
        return MarginChecker(statement).proven_bound(from_duals(np.full(50, 0.02)))

    assert bound(np.float32) == bound(np.float64) > 0.9


def test_a_box_of_weights_whose_bound_overflows_proves_nothing_by_that():
    """λR² overflows. The middle leaf holds w = 10⁻¹⁰⁰, whose objective is about 1."""
    statement = replace(SOFT, cost={"kind": "quadratic"}, lam=1e110)
    tree = comb([(0, 1e-200), (0, 1)], [0, 0, 0]) | {"radius": [1e100]}
    assert MarginChecker(statement).leaf_bounds(from_duals([0.5, 0.5], **tree))[1] <= 1
