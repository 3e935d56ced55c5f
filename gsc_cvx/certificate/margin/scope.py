"""Refuse the statements for which the derivation does not hold, and make every number a double."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..errors import require
from .statement import LinearStatement, ScorecardStatement, Statement, TextColumn

COST_KINDS = "norm", "box", "quadratic"


def in_scope(statement: Statement) -> LinearStatement | ScorecardStatement:
    """The statement in doubles, as the analysis of rounding assumes."""
    y, z, weights = _doubles(statement.y), _doubles(statement.z), _doubles(statement.sample_weight)
    statement = replace(statement, y=y, z=z, sample_weight=weights, lam=float(statement.lam))
    if isinstance(statement, ScorecardStatement):
        _check_scorecard(statement)
        return replace(statement, ridge=float(statement.ridge), lasso=float(statement.lasso))
    assert isinstance(statement, LinearStatement)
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


def _check_cost(statement: LinearStatement) -> None:
    cost, penalty = statement.cost, statement.penalty
    kind, has_metric = cost["kind"], cost["metric"] is not None
    require(kind in COST_KINDS, f"the checker knows no cost of the kind {kind!r}")
    require(cost.get("p", 2) == 2 or (kind == "norm" and not has_metric), "this cost needs p = 2")
    require(kind == "norm" or not has_metric, "only a norm takes a metric")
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
