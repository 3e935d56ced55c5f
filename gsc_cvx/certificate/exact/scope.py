"""The statements that the exact check takes."""

import math
from typing import Any

from .errors import OutOfScope
from .losses import LOSSES

_SETTINGS = {
    "norm": ("p", "scale", "metric", "immutable"),
    "quadratic": ("scale", "immutable"),
    "box": ("up", "down", "lower", "upper", "step"),
}
_PENALTIES = {"ridge", "lasso", "norm", "dual_norm", "intercept_ridge", "intercept_lasso"}


def require_known(statement: Any) -> None:
    """Refuse a statement for which the specification gives no bound."""
    faults = _of_linear(statement) if hasattr(statement, "X") else _of_scorecard(statement)
    rule = statement.budgets.rule
    faults[f"the rule {rule!r} for budgets"] = rule not in ("mixture", "range", "worst")
    faults["a label or a wish other than −1 and +1"] = {*statement.y, *statement.z} - {-1, 1}
    if statement.loss not in list(LOSSES):
        raise OutOfScope("the exact check knows only the hinge, its square and the logistic loss")
    for fault, is_found in faults.items():
        if is_found:
            raise OutOfScope(f"the exact check does not take {fault}")


def _of_linear(statement: Any) -> dict[str, object]:
    cost, rules, is_hard = statement.cost, statement.constraints, statement.sample_weight is None
    kind, has_metric, p = cost["kind"], cost.get("metric") is not None, cost.get("p", 2)
    is_scaled = cost.get("scale") is not None and any(scale != 1 for scale in cost["scale"])
    is_distorted = has_metric or is_scaled or p != 2 or len(cost.get("immutable", ()))
    has_level = any(0 < abs(limit) < math.inf for limit in (*rules.lower, *rules.upper))
    is_penalised = any(statement.penalty.values()) or statement.loss != "hinge"
    settings = sorted(set(cost) - {"kind", *_SETTINGS.get(kind, ())})
    penalties = sorted(set(statement.penalty) - _PENALTIES)
    return {
        f"a cost of the kind {kind!r}": kind not in _SETTINGS,
        f"this cost with the settings {settings}": settings,
        f"the penalties {penalties}": penalties,
        f"p = {p}": p not in (1, 2, math.inf),
        "a metric with another p or a scale": has_metric and (p != 2 or is_scaled),
        "dual_norm under this cost": statement.penalty.get("dual_norm") and kind != "norm",
        "norm under this cost": statement.penalty.get("norm") and (kind != "norm" or is_distorted),
        "a hard problem with a limit other than 0": is_hard and has_level,
        "a hard problem with one label": is_hard and len(set(statement.y)) < 2,
        "a hard problem with a loss or a penalty": is_hard and is_penalised,
        "a hard problem under the quadratic cost": is_hard and kind == "quadratic",
    }


def _of_scorecard(statement: Any) -> dict[str, object]:
    numbers = [column for column in statement.columns if hasattr(column, "edges")]
    can_switch = any(getattr(column, "price", math.inf) < math.inf for column in statement.columns)
    return {
        "a hard scorecard": statement.sample_weight is None,
        "users who can switch, and whose wishes differ": can_switch and len(set(statement.z)) > 1,
        "an option other than 0 and 1": any(set(column.options) - {0, 1} for column in numbers),
        "room in a column with no direction": any(
            (column.up or column.down) and not len(column.options) for column in numbers
        ),
    }
