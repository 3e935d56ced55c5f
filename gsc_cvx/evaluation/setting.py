"""Whose budget, cost and price a call uses. None of them is ever guessed."""

from typing import Any, NamedTuple

from gsc_cvx.data import validation as check
from gsc_cvx.errors import InvalidInput
from gsc_cvx.models.pipelines import last_step, transformed, transformers_of
from gsc_cvx.models.table import Table
from gsc_cvx.models.units import rescaling_of


class Setting(NamedTuple):
    """A model and its rows, with a cost in the units of those rows and a budget or a price."""

    model: Any
    X: Any
    cost: Any
    budget: Any
    gamma: Any


def is_ours(model: Any) -> bool:
    """Whether a model is one of this package's estimators, or a pipeline or search of one."""
    return not check.is_pandas(model) and hasattr(last_step(model), "assumptions")


def setting_of(model: Any, X: Any, cost: Any, budget: Any = None, gamma: Any = None) -> Setting:
    """The caller's arguments, with what one of our estimators was fitted for in their gaps."""
    if not is_ours(model):
        return Setting(model, X, cost, budget, gamma)
    estimator = last_step(model)
    own = estimator.assumptions()
    budget = own.get("budget") if budget is None else budget
    gamma = own.get("gamma") if gamma is None else gamma
    if cost is not None or not transformers_of(model):
        if cost is None and not _is_in_order(estimator, X):
            X = _in_order(estimator, X)
        return Setting(model, X, own["cost"] if cost is None else cost, budget, gamma)
    # The estimator's cost is about the columns that reach it.
    table = Table.read(X)
    seen = transformed(model, table)
    if rescaling := rescaling_of(model, table):
        return Setting(model, X, rescaling.inverse().cost(own["cost"], seen.names), budget, gamma)
    cells = seen.cells if check.is_pandas(seen.cells) else check.NamedMatrix(seen.cells, seen.names)
    return Setting(estimator, cells, own["cost"], budget, gamma)


def require_budget(model: Any, budget: Any, or_else: str = "") -> None:
    """Refuse to go on without knowing how far users can move."""
    if budget is not None:
        return
    if is_ours(model):
        raise InvalidInput(
            "the estimator was fitted with a budget for each row, so it needs budget for these "
            "rows too"
        )
    raise InvalidInput(
        "give budget, the most that a user spends on moving, since this model does not say. "
        f"With budget=0 nobody moves{or_else}"
    )


def _is_in_order(estimator: Any, X: Any) -> bool:
    own, names = getattr(estimator, "feature_names_in_", None), check.column_names(X)
    return own is None or names is None or not set(own) <= set(names) or tuple(own) == names


def _in_order(estimator: Any, X: Any) -> Any:
    """The estimator's own columns, to which a cost that goes by position refers."""
    table = Table.read(X)
    own = tuple(estimator.feature_names_in_)
    places = [list(table.names or ()).index(name) for name in own]
    if check.is_pandas(table.cells):
        return table.cells.iloc[:, places]
    return check.NamedMatrix(table.cells[:, places], own)
