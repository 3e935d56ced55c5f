"""Apply a model to the rows of a file: its decisions, their reasons, and how users respond."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import expit

from gsc_cvx.data.matrix import Matrix
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput, option
from gsc_cvx.evaluation.samples import sample_of
from gsc_cvx.files import limits
from gsc_cvx.files.deploy.card import Card
from gsc_cvx.files.deploy.linear import Linear
from gsc_cvx.files.deploy.model import Deployed
from gsc_cvx.files.prepare.choices import find_columns
from gsc_cvx.files.prepare.preparation import Roles, Users, amounts, budgets_of
from gsc_cvx.files.readers.table import Reading, Table
from gsc_cvx.problem import Budgets, Scorecard, fit_norm
from gsc_cvx.problem.labels import SIGNS
from gsc_cvx.problem.prices import expected_moves
from gsc_cvx.responses.preferences import respond

_RESIDUE = 1e-8  # of a typical score: the accuracy of a convex solve
_NO_ONE_COLUMN = "(the score as a whole)"  # the reason where no column falls short


@dataclass(frozen=True, kw_only=True)
class Request:
    """The options of a prediction. Where z and the budget are not given, the fit's are used."""

    reading: Reading
    side: str | None = None
    users: Users | None = None
    budget: float | None = None
    keep: Sequence[str] = ()
    drop_incomplete: bool = False
    reasons: int | None = None  # the most to give for a refusal


@limits.refusing_overflow()
def predict(deployed: Deployed, path: Path, request: Request) -> tuple[dict[str, Any], Table]:
    """The columns to write, and the table that they are about."""
    _refuse_unusable(deployed, request)
    preparation = deployed.preparation
    table = preparation.read(path, request.reading, verbatim=request.keep)
    roles = _response_roles(preparation.roles, request, table)
    needed = _columns_needed(roles) if roles else []
    table = preparation.complete_rows(table, needed, drop=request.drop_incomplete)
    X = deployed.features(table)
    scores = deployed.model.decision_function(X)
    z = preparation.wishes(table, roles) if roles else None
    if deployed.classes is None:
        outcome = {"prediction": scores} | ({} if z is None else _moves(deployed, scores, z))
    else:
        outcome = {"score": _with_ties(scores, deployed.cutoff)}
        outcome["label"] = _words(deployed, scores >= deployed.cutoff)
        if z is None and deployed.settings and deployed.model.wanted < 0:
            z = np.full(len(scores), -1.0)  # as in the fit; `users` has no word for that
        if z is not None:
            budget = _budget(deployed, table, roles, request)
            outcome |= _responses(deployed, X, z, budget, table.notes)
        if deployed.log_odds_shift is not None:
            outcome["probability"] = expit(outcome["score"] + deployed.log_odds_shift)
        if deployed.cutoff:
            outcome["above_cutoff"] = outcome["score"] - deployed.cutoff
        if isinstance(deployed.model, Card):
            outcome["points"] = deployed.model.card.to_points(outcome["score"])
        if request.reasons:
            is_refused = (scores >= deployed.cutoff) != (deployed.model.wanted > 0)
            outcome |= _reasons(deployed, X, is_refused, request.reasons)
    kept = {
        f"{name} (input)" if name in ("row", *outcome) else name: table.written(name)
        for name in find_columns(table, request.keep)
    }
    return {"row": table.rows} | kept | outcome, table


def _refuse_unusable(deployed: Deployed, request: Request) -> None:
    names = "side", "users", "budget", "reasons"
    for name in (name for name in names if getattr(request, name) is not None):
        if deployed.classes is None and name != "side":
            raise InvalidInput(f"{option(name)} is for classifiers; this result is a regression")
        if "cost" not in deployed.settings and name != "reasons":
            raise InvalidInput(
                f"{option(name)} is about users' responses, and this file does not say how they "
                "can move"
            )
    if request.users in ("aligned", "adversarial") and not deployed.preparation.roles.label:
        raise InvalidInput(f"the result names no column of labels; give {option('side', 'COL')}")


def _response_roles(fitted: Roles, request: Request, table: Table) -> Roles | None:
    """Where z and the budgets come from, or None if the file cannot say how users respond."""
    budget = fitted.budget if request.budget is None else None
    if request.side or request.users:
        return Roles(fitted.label, request.side, request.users, budget=budget)
    if not (fitted.side or fitted.users == "gaming" or (fitted.users and fitted.label)):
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


def _words(deployed: Deployed, is_positive: Array) -> pa.Array:
    return pa.array(deployed.classes, pa.large_string()).take(is_positive.astype(np.int8))


def _budget(deployed: Deployed, table: Table, roles: Roles | None, request: Request) -> Any:
    """The budget that was asked for, or else the fit's, if that is known for these rows."""
    budget = deployed.settings.get("budget") if request.budget is None else request.budget
    column = amounts(table, roles.budget if roles else None)
    if isinstance(budget, Budgets) and (budget.is_range or budget.is_worst):
        largest = budget.values.max()  # as the worst case needs the true labels
        times = "" if column is None else " times their own"
        table.notes.append(f"Users have the budget {largest:g}{times}, the largest of the fit's.")
        return largest if column is None else largest * column
    return budget if column is None else budgets_of(column, budget)


def _responses(
    deployed: Deployed, X: Matrix, z: Array, budget: Any, notes: list[str]
) -> dict[str, Any]:
    settings, model = deployed.settings, deployed.model.less(deployed.cutoff)
    if budget is None:
        notes.append(f"Without {option('budget')}, users' responses are not predicted.")
        return {}
    if isinstance(model, Card):
        return _responses_to_card(deployed, model.card, X, z, budget)
    response = respond(X, model.coef, model.intercept, z, budget=budget, cost=settings["cost"])
    after = _words(deployed, response.label_after > 0)
    columns = {"label_after": after, "moves": response.moved, "cost": _with_ties(response.cost)}
    if isinstance(budget, Budgets):
        columns["move_probability"] = response.move_probability
    return columns


def _responses_to_card(
    deployed: Deployed, card: Scorecard, X: Any, z: Array, budget: Any
) -> dict[str, Any]:
    """The same columns as for a linear model: a user moves if that has a chance of a half."""
    signed = replace(card, classes=SIGNS)
    # The true labels are not known, and play no part in a move, so z stands in for them.
    sample = sample_of(signed, X, z, z, budget=budget, cost=deployed.settings["cost"])
    moves, cost = sample.move_probability >= 0.5 - 1e-12, np.zeros(len(z))
    cost[sample.moved.rows] = sample.moved.cost
    after = _words(deployed, np.where(moves, z, sample.labels) > 0)
    columns = {"label_after": after, "moves": moves, "cost": cost * moves}
    if isinstance(budget, Budgets):
        columns["move_probability"] = sample.move_probability
    return columns


def _reasons(deployed: Deployed, X: Any, is_refused: Array, top: int) -> dict[str, Any]:
    rows = np.flatnonzero(is_refused)
    cells = np.full((min(top, len(deployed.columns)), len(is_refused)), None)
    for row, reasons in zip(rows, deployed.model.reasons(X[is_refused], top), strict=True):
        cells[: max(len(reasons), 1), row] = reasons or [_NO_ONE_COLUMN]
    return {f"reason_{k}": pa.array(each, pa.large_string()) for k, each in enumerate(cells, 1)}


def _with_ties(values: Array, boundary: float = 0.0) -> Array:
    """Values that only a solver's residues tell apart are made equal, so that they rank no rows."""
    levels, level_of = np.unique(values, return_inverse=True)
    is_apart = np.diff(levels) > _RESIDUE * np.median(np.abs(levels))
    is_first = np.append(True, is_apart | (np.diff(np.sign(levels - boundary)) > 0))
    return levels[is_first][np.cumsum(is_first) - 1][level_of]


def _moves(deployed: Deployed, before: Array, z: Array) -> dict[str, Any]:
    """How the providers of a regression's data respond."""
    assert isinstance(deployed.model, Linear)
    settings, coef = deployed.settings, deployed.model.coef
    norm = fit_norm(settings["cost"], len(coef), None).dual_norm(coef)
    share, rate = expected_moves(settings["gamma"], norm)
    after, distance = before + share * (z - before), rate * np.abs(z - before)
    return {"prediction_after": after, "moves": distance > 0, "cost": distance}
