"""What a file must remember of a problem made in Python, to apply its model to a data file."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from gsc_cvx.data import validation as check
from gsc_cvx.errors import InvalidInput
from gsc_cvx.files.data import Data
from gsc_cvx.files.prepare.preparation import Preparation, Users
from gsc_cvx.files.results.content import Content
from gsc_cvx.files.results.statement import other_problem, state
from gsc_cvx.problem import SphereProblem

_ROWS_LOOKED_AT = 2000
_FEWEST_ROWS = 10  # below which a mean of 0 and a deviation of 1 may well be chance


def columns_of(problem: Any) -> dict[str, Any]:
    """The fields of a file's `Content` that take the place of a preparation."""
    fields = {"feature_names": problem.feature_names}
    if hasattr(problem, "classes"):
        fields |= {"classes": tuple(map(_as_text, problem.classes)), "users": _users(problem)}
    X = problem.L if isinstance(problem, SphereProblem) else problem.X
    return fields | {"largest_entry": _largest_if_rescaled(X)}


def require_same_words(content: Content, problem: Any) -> None:
    """Refuse stored names with which `predict` would apply another model than the proven one."""
    require_same_order("columns", content.feature_names, problem.feature_names)
    if content.problem.is_margin:
        require_same_order("labels", content.classes, [_as_text(one) for one in problem.classes])
        if content.users not in (None, _users(problem)):
            raise other_problem(["what users want"])


def require_same_order(what: str, saved: Sequence[str] | None, given: Sequence[str] | None) -> None:
    """Refuse a name that has another place in the file than in the data. Renaming is allowed."""
    places = {name: place for place, name in enumerate(given or ())}
    is_moved = any(places.get(name, place) != place for place, name in enumerate(saved or ()))
    if is_moved and tuple(saved or ()) != tuple(given or ()):  # a name may occur twice
        raise other_problem([f"the order of the {what}"])


def preparation_like(like: Data, problem: Any) -> Preparation:
    """The preparation of `read_data`, with only those roles that the problem has used."""
    preparation = check.require_kind("like", like, Data)._preparation  # noqa: SLF001
    statement, roles = state(problem), preparation.roles
    has_names = problem.feature_names in (None, tuple(like.feature_names))
    if not has_names or statement.width != len(like.feature_names):
        raise InvalidInput("like must be the Data whose X the problem has, with the same columns")
    if statement.kind == "sphere" or statement.is_margin != (preparation.classes is not None):
        raise InvalidInput("like must be read as the problem is: for a classifier, or a regression")
    users = _users(problem) if statement.is_margin else None
    is_weighted = "sample_weight" in statement.arguments() and np.ptp(problem.sample_weight) > 0
    has_own_budgets = statement.is_margin and "budget" not in statement.settings()
    roles = replace(
        roles,
        side=None if users else roles.side,
        users=users,
        weight=roles.weight if is_weighted else None,
        budget=roles.budget if has_own_budgets else None,
    )
    return replace(preparation, roles=roles)


def _users(problem: Any) -> Users | None:
    if (problem.z > 0).all():
        return "gaming"
    if (problem.z == problem.y).all():
        return "aligned"
    return "adversarial" if (problem.z != problem.y).all() else None


def _as_text(label: Any) -> str:
    return str(label).removesuffix(".0") if isinstance(label, float) else str(label)


def require_scale(largest: float | None, X: Any) -> None:
    """Refuse X if one of its columns is mostly beyond the `largest` entry of a rescaled fit."""
    if largest is None or not isinstance(X, np.ndarray):
        return
    if (typical := np.median(np.abs(X), axis=0).max()) > largest:
        raise InvalidInput(
            f"the model was fitted in Python on rescaled features, none beyond ±{largest:g}, and "
            f"a column here is typically {typical:g}. Rescale these rows in the same way, or "
            "read the data with read_data(standardize=True) and pass like= to save_result"
        )


def _largest_if_rescaled(X: Any) -> float | None:
    """A power of two above every entry, if columns were standardised or scaled to [−1, 1]."""
    if not isinstance(X, np.ndarray) or len(X) < _FEWEST_ROWS:
        return None
    rows, largest = X[:: 1 + len(X) // _ROWS_LOOKED_AT], max(X.max(), -X.min())
    is_standard = (np.abs(rows.mean(axis=0)) < 0.2) & (np.abs(rows.std(axis=0) - 1) < 0.2)
    return 2.0 ** math.frexp(largest)[1] if is_standard.any() or largest <= 1 else None
