"""What it costs users to move. `base` has the interface, and each cost has a file of its own."""

from collections.abc import Mapping
from typing import Any

from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem.costs.base import Cost, FittedCost
from gsc_cvx.problem.costs.box import BoxCost
from gsc_cvx.problem.costs.norm import NormCost
from gsc_cvx.problem.costs.quadratic import QuadraticCost
from gsc_cvx.problem.names import Names

_KINDS: dict[str, Any] = {"norm": NormCost, "box": BoxCost, "quadratic": QuadraticCost}


def fit_cost(cost: Cost | None, columns: int, names: Names) -> FittedCost:
    """Check a cost against the data's columns. `None` is the Euclidean cost."""
    if cost is not None and not isinstance(cost, Cost):
        raise InvalidInput(
            f"cost must be a NormCost or BoxCost, or a QuadraticCost, not {type(cost).__name__}"
        )
    return (cost or NormCost()).fit(columns, names)


def cost_from_statement(statement: Mapping[str, Any]) -> Cost:
    """The cost whose fitted form has this `statement()`, with its columns by position."""
    parts = dict(statement)
    kind = parts.pop("kind")
    if kind not in _KINDS:
        raise InvalidInput(f"the cost {kind!r} is not one of gsc-cvx's own: {', '.join(_KINDS)}")
    return _KINDS[kind].from_statement(**parts)
