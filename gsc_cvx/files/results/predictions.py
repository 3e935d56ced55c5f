"""Apply a saved model to the rows of a file, and write what happens to each as CSV."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from gsc_cvx.errors import InvalidInput, option
from gsc_cvx.files import limits
from gsc_cvx.files.prepare.choices import find_columns
from gsc_cvx.files.prepare.preparation import Preparation, Roles, Users, amounts
from gsc_cvx.files.readers.table import Reading, Table, is_text
from gsc_cvx.files.results.columns import preparation_for, require_own_scale
from gsc_cvx.files.results.result_file import SavedResult
from gsc_cvx.problem import Budgets
from gsc_cvx.problem.cost import fit_cost
from gsc_cvx.problem.prices import expected_moves
from gsc_cvx.problem.validation import Array, Matrix
from gsc_cvx.responses.preferences import respond
from gsc_cvx.responses.response import label

_RESIDUE = 1e-8  # of a typical score: the accuracy of a convex solve
_FORMULA_START = r"^\s*[=+\-@＝＋－＠]|^[\t\r\n]"
_PLAIN_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"


@dataclass(frozen=True, kw_only=True)
class Request:
    """The options of a prediction. Where z and the budget are not given, the fit's are used."""

    reading: Reading
    side: str | None = None
    users: Users | None = None
    budget: float | None = None
    keep: Sequence[str] = ()
    drop_incomplete: bool = False


@limits.refusing_overflow()
def predict(saved: SavedResult, path: Path, request: Request) -> tuple[dict[str, Any], Table]:
    """The columns to write, and the table that they are about."""
    others = [*request.keep, *filter(None, [request.side])]
    preparation = preparation_for(saved, path, request.reading, others=others)
    if preparation.classes is None and (request.users or request.budget is not None):
        name = option("users" if request.users else "budget")
        raise InvalidInput(f"{name} is for classifiers; this result is a regression")
    table = preparation.read(path, request.reading, verbatim=request.keep)
    roles = _response_roles(preparation.roles, request, table)
    needed = _columns_needed(roles) if roles else []
    table = preparation.complete_rows(table, needed, drop=request.drop_incomplete)
    X = preparation.standardised(preparation.features.matrix(table))
    require_own_scale(saved, X)
    z = preparation.wishes(table, roles) if roles else None
    if preparation.classes is None:
        outcome = _regress(saved, X, z)
    else:
        budget = amounts(table, roles.budget) if roles and roles.budget else request.budget
        outcome = _classify(saved, preparation, X, z, budget, table.notes)
    kept = {
        f"{name} (input)" if name in ("row", *outcome) else name: table.written(name)
        for name in find_columns(table, request.keep)
    }
    return {"row": table.rows} | kept | outcome, table


def write_csv(columns: Mapping[str, Any], file: BinaryIO) -> None:
    """Write UTF-8 in which no text can be taken for a formula."""
    names = _defused(pa.array(list(columns), pa.large_string())).to_pylist()
    arrow_csv.write_csv(pa.table([_defused(pa.array(c)) for c in columns.values()], names), file)


def _defused(cells: pa.Array) -> pa.Array:
    if not is_text(cells):
        return cells
    matches = partial(pc.match_substring_regex, cells)
    risky = pc.and_not(matches(_FORMULA_START), matches(_PLAIN_NUMBER))
    return pc.if_else(risky, pc.utf8_replace_slice(cells, 0, 0, "'"), cells)


def _response_roles(fitted: Roles, request: Request, table: Table) -> Roles | None:
    """Where z and the budgets come from, or None if the file cannot say how users respond."""
    budget = fitted.budget if request.budget is None else None
    if request.side or request.users:
        return Roles(fitted.label, request.side, request.users, budget=budget)
    if not (fitted.side or fitted.users):
        return None
    roles = Roles(fitted.label, fitted.side, fitted.users, budget=budget)
    for name in _columns_needed(roles):
        if not table.has_values(name):
            table.notes.append(f"Without values of {name!r}, users' responses are not predicted.")
            return None
    return roles


def _columns_needed(roles: Roles) -> list[str]:
    label = roles.label if roles.users in ("aligned", "adversarial") else None
    return [name for name in (label, roles.side, roles.budget) if name is not None]


def _classify(
    saved: SavedResult,
    preparation: Preparation,
    X: Matrix,
    z: Array | None,
    budget: Any,
    notes: list[str],
) -> dict[str, Any]:
    assert preparation.classes is not None
    words = pa.array(preparation.classes.words(), pa.large_string())
    scores = X @ saved.coef + saved.intercept
    columns = {"score": _with_ties(scores), "label": words.take((label(scores) + 1) // 2)}
    if z is None:
        return columns
    settings = saved.settings
    budget = settings["budget"] if budget is None else budget
    if isinstance(budget, Budgets) and budget.is_range:  # whose worst case needs the true labels
        budget = budget.values[-1]
        notes.append(f"Users have the budget {budget:g}, the top of the fit's range.")
    response = respond(X, saved.coef, saved.intercept, z, budget=budget, cost=settings["cost"])
    after = words.take((response.label_after + 1) // 2)
    columns |= {"label_after": after, "moves": response.moved, "cost": _with_ties(response.cost)}
    if isinstance(budget, Budgets):
        columns["move_probability"] = response.move_probability
    return columns


def _with_ties(values: Array) -> Array:
    """Values that only a solver's residues tell apart are made equal, so that they rank no rows."""
    levels, level_of = np.unique(values, return_inverse=True)
    is_apart = np.diff(levels) > _RESIDUE * np.median(np.abs(levels))
    is_first = np.append(True, is_apart | (np.diff(np.sign(levels)) > 0))
    return levels[is_first][np.cumsum(is_first) - 1][level_of]


def _regress(saved: SavedResult, X: Matrix, z: Array | None) -> dict[str, Any]:
    before = X @ saved.coef + saved.intercept
    columns = {"prediction": before}
    if z is None:
        return columns
    settings = saved.settings
    norm = fit_cost(settings["cost"], X.shape[1], None).dual_norm(saved.coef)
    share, rate = expected_moves(settings["gamma"], norm)
    after, distance = before + share * (z - before), rate * np.abs(z - before)
    return columns | {"prediction_after": after, "moves": distance > 0, "cost": distance}
