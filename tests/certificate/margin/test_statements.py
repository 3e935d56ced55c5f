"""Statements written by hand, which no problem class has checked."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

import gsc_cvx as gsc
from gsc_cvx.certificate import Refusal
from gsc_cvx.certificate.exact.check import ExactChecker
from gsc_cvx.certificate.exact.errors import OutOfScope
from gsc_cvx.certificate.margin import shifts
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
        (SOFT, {"cost": {"kind": "quadratic", "p": 1}}, "takes no 'p'"),
        (SOFT, {"cost": {"kind": "norm", "p": 1, "metric": [[1]]}}, "needs p = 2"),
        (SOFT, {"cost": {"kind": "quadratic", "metric": [[1]]}}, "takes no 'metric'"),
        (SOFT, {"cost": {"kind": "norm", "scales": [2]}}, "takes no 'scales'"),
        (SOFT, {"cost": {"kind": "norm", "scale": [2], "metric": [[1]]}}, "no scale"),
        (SOFT, {"cost": {"kind": "norm", "p": 3}}, "1, 2 or infinite"),
        (SOFT, {"penalty": {"l1": 5}}, "no penalty 'l1'"),
        (SOFT, {"loss": "huber"}, "no loss 'huber'"),
        (CARD, {"loss": "huber"}, "no loss 'huber'"),
        (SOFT, {"budgets": BudgetStatement([[0.0]], rule="worst_of")}, "no rule 'worst_of'"),
        (SOFT, {"y": np.array([0, 1])}, "−1 or"),
        (CARD, {"z": np.array([0, 1])}, "−1 or"),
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


def test_a_step_whose_count_overflows_is_refused_by_both():
    sides = {"up": [1.0], "down": [1.0], "lower": [-np.inf], "upper": [np.inf]}
    box, budgets = {"kind": "box", "step": [1e-320], **sides}, BudgetStatement([[1.0]])
    statement = replace(SOFT, cost=box, budgets=budgets)
    with pytest.raises(Refusal, match="too small"):
        MarginChecker(statement)
    with pytest.raises(OutOfScope, match="too small"):
        ExactChecker(statement).proven_bound(from_duals([0.5, 0.5]))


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


@pytest.mark.parametrize("few", [0, 100], ids=["sparse rooms", "written out"])
def test_a_column_without_zeros_has_no_room_of_a_zero(few, monkeypatch):
    """Nobody is below the limit, so nobody moves, and the margin is 2⁻²⁰ beside a room of 10⁸."""
    monkeypatch.setattr(shifts, "_FEW_ENTRIES", few)
    y, x = np.array([1.0, -1, 1, -1]), 1e8 + np.array([2.0**-20, -(2.0**-20), 4, -4])
    cost = {
        "kind": "box",
        "up": [np.inf],
        "down": [0],
        "lower": [0],
        "upper": [1e8 - 4],
        "step": [0],
    }
    users = {"y": y, "z": np.ones(4), "budgets": BudgetStatement([[1.0]])}
    checker = MarginChecker(LinearStatement(**users, X=sp.csr_array(x[:, None]), cost=cost))
    found = checker.examine(np.ones(1), -1e8, from_duals([0.5, 0.5, 0, 0]))
    assert (found.status(1e-4), found.objective) == ("optimal", 2.0**-20)


@pytest.mark.parametrize("budget", [1e-210, 1.0])
def test_any_budget_reaches_the_limit_at_an_infinite_rate(budget):
    """Both users then stand at 1, so the best classifier is constant."""
    cost = gsc.BoxCost(up=np.inf, down=0, upper=1.0)
    problem = gsc.SoftMarginProblem([[1.0], [0.0]], [1, -1], 1, lam=0.1, budget=budget, cost=cost)
    result = gsc.solve(problem)
    assert (result.status, result.objective) == ("optimal", pytest.approx(1))
    assert gsc.verify(problem, result.certificate, exact=True) == pytest.approx(1, rel=1e-4)


def test_entries_of_a_sparse_cell_that_cancel_are_added_first():
    entries = np.array([-1.0, 1e17, -1e17, 1.0]), np.zeros(4, int), np.array([0, 1, 4])
    twice = MarginChecker(replace(SOFT, X=sp.csr_array(entries, shape=(2, 1))))
    certificate = from_duals([0.25, 0.25])
    assert twice.proven_bound(certificate) == pytest.approx(0.25)  # λw² at w = 1
