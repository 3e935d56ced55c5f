"""Refuse the statements for which the derivation does not hold, and make every number a double."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..errors import require
from .losses import LOSSES
from .statement import LinearStatement, ScorecardStatement, Statement, TextColumn

COST_KINDS = {  # each with the settings that it takes
    "norm": {"p", "scale", "metric", "immutable"},
    "box": {"up", "down", "lower", "upper", "step"},
    "quadratic": {"scale", "immutable"},
}
_PENALTIES = {"lasso", "intercept_lasso", "norm", "dual_norm", "ridge", "intercept_ridge"}
_RULES = "mixture", "range", "worst"


def in_scope(statement: Statement) -> LinearStatement | ScorecardStatement:
    """The statement in doubles, as the analysis of rounding assumes."""
    y, z, weights = _doubles(statement.y), _doubles(statement.z), _doubles(statement.sample_weight)
    statement = replace(statement, y=y, z=z, sample_weight=weights, lam=float(statement.lam))
    _check_users(statement)
    if isinstance(statement, ScorecardStatement):
        _check_scorecard(statement)
        return replace(statement, ridge=float(statement.ridge), lasso=float(statement.lasso))
    assert isinstance(statement, LinearStatement)
    _check_names(statement)
    cost = {
        **statement.cost,
        **{key: _doubles(statement.cost.get(key)) for key in ("scale", "metric")},
    }
    penalty = {name: float(weight) for name, weight in statement.penalty.items() if weight}
    statement = replace(statement, X=_matrix(statement.X), cost=cost, penalty=penalty)
    _check_cost(statement)
    if weights is None:
        _check_hard(statement)
    return statement


def _matrix(X: Any) -> Any:
    """In doubles. A sparse matrix is stored by rows, with one entry for each cell."""
    if not sp.issparse(X):
        return _doubles(X) if isinstance(X, np.ndarray) else X
    X = X if isinstance(X, sp.csr_array) and X.dtype == float else sp.csr_array(X, dtype=float)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def _doubles(numbers: Any) -> Any:
    return None if numbers is None else np.asarray(numbers, dtype=float)


def _check_users(statement: Statement) -> None:
    rule, loss = statement.budgets.rule, statement.loss
    are_signs = (np.abs(statement.y) == 1).all() and (np.abs(statement.z) == 1).all()
    require(are_signs, "each label and each wish must be −1 or +1")
    require(rule in _RULES, f"the checker knows no rule {rule!r} for budgets")
    require(not isinstance(loss, str) or loss in LOSSES, f"the checker knows no loss {loss!r}")


def _check_names(statement: LinearStatement) -> None:
    """A misspelt name would otherwise be left out, and the proof be for another problem."""
    kind = statement.cost["kind"]
    require(kind in COST_KINDS, f"the checker knows no cost of the kind {kind!r}")
    for name in statement.cost.keys() - {"kind"}:
        require(name in COST_KINDS[kind], f"a cost of the kind {kind!r} takes no {name!r}")
    for name in statement.penalty:
        require(name in _PENALTIES, f"the checker knows no penalty {name!r}")


def _check_cost(statement: LinearStatement) -> None:
    cost, penalty = statement.cost, statement.penalty
    kind, has_metric = cost["kind"], cost["metric"] is not None
    require(cost.get("p", 2) in (1, 2, np.inf), "p must be 1, 2 or infinite")
    if has_metric:
        require(
            cost.get("p", 2) == 2 and cost["scale"] is None, "a metric needs p = 2 and no scale"
        )
    require(kind == "norm" or "dual_norm" not in penalty, "the penalty dual_norm needs a norm")
    if "norm" in penalty:
        is_scaled = has_metric or (cost["scale"] is not None and (cost["scale"] != 1).any())
        is_plain = kind == "norm" and not (is_scaled or len(cost.get("immutable", ())))
        require(is_plain and cost.get("p", 2) == 2, "the penalty norm needs the Euclidean cost")


def _check_hard(statement: LinearStatement) -> None:
    limits = np.append(statement.constraints.lower, statement.constraints.upper)
    require(not limits[np.isfinite(limits)].any(), "a hard problem's limits must be 0 or infinite")
    require(statement.y.min() < statement.y.max(), "a hard problem needs both labels")
    require(
        statement.loss == "hinge" and not statement.penalty,
        "a hard problem has no loss and no penalty",
    )
    require(statement.cost["kind"] != "quadratic", "the quadratic cost needs a soft problem")


def _check_scorecard(statement: ScorecardStatement) -> None:
    require(statement.sample_weight is not None, "a scorecard needs a soft problem")
    for column in statement.columns:
        if isinstance(column, TextColumn):
            is_agreed = statement.z.min() == statement.z.max()
            require(column.price == np.inf or is_agreed, "users who can switch must have one wish")
        else:
            require(set(column.options) <= {0, 1}, "a column of numbers has the options 0 and 1")
            can_move = column.up or column.down
            require(len(column.options) or not can_move, "a column with room must have a direction")
