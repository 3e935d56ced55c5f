"""A model and the rows to judge it on, from the options of `evaluate`."""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import structs

from gsc_cvx.cli import budgets, costs, reading
from gsc_cvx.cli.assumptions import require_people
from gsc_cvx.cli.job import roles_of
from gsc_cvx.cli.model_files import described_model, linear_model_for, with_features_of
from gsc_cvx.cli.options import Options, refuse, typed
from gsc_cvx.cli.samples import as_sample, groups_of
from gsc_cvx.errors import InvalidInput
from gsc_cvx.files import load_result
from gsc_cvx.files.prepare.categories import value_key
from gsc_cvx.files.prepare.choices import prepare, read_prepared
from gsc_cvx.files.prepare.classes import ValueClasses
from gsc_cvx.files.prepare.preparation import Preparation
from gsc_cvx.files.readers.table import Reading
from gsc_cvx.files.results.columns import preparation_for, require_own_scale
from gsc_cvx.files.results.recheck import is_file_of_fit, sampling_if_fitted_on
from gsc_cvx.files.results.result_file import content_of, settings_for_file
from gsc_cvx.problem import BoxCost, Scorecard
from gsc_cvx.problem.labels import SIGNS
from gsc_cvx.problem.rows import Rows
from gsc_cvx.report.context import Sample

_FOR_ANY_MODEL = {
    *("file", "label", "positive", "side", "users", "target", "weight", "gamma", "shares"),
    *("group", "as_json", "drop_incomplete", *budgets.NAMES, *costs.NAMES),
    *Reading.__struct_fields__,
}
_PREPARING = (
    "features",
    "drop",
    "categorical",
    "standardize",
    "fill_missing",
    "keep_rare",
    "n_features",
)


@dataclass(frozen=True, eq=False)
class Subject:
    """What `evaluate` works on. The model and the cost are in the units of `data`."""

    model: Any  # weights with their intercept, or a scorecard
    cutoff: float
    preparation: Preparation
    data: Sample
    settings: dict[str, Any]  # the cost and, from a result file, the rest of the fit's
    notes: list[str]
    training: Rows | None = None  # the rest of the file, if `data` was held out of the fit


def from_json(path: Path, given: Options) -> Subject:
    """A model in the file's own units, whose users and labels the options name as for a fit."""
    classify, found = given["target"] is None, described_model(path, given)
    is_card = found is not None and isinstance(found.model, Scorecard)
    require_people(given, classify=classify, needs_room=is_card)
    roles = roles_of(given, classify=classify)
    if found is None or not found.columns:
        choices = reading.choices_of(given, roles, classify=classify)
        try:  # as the model may come from a fit that pooled rare values, or from one that did not
            preparation, data, table = prepare(given["file"], choices)
            found = linear_model_for(path, preparation, data, given)
        except InvalidInput:
            preparation, data, table = prepare(given["file"], replace(choices, keep_rare=True))
            found = linear_model_for(path, preparation, data, given)
    else:
        refuse(given, _PREPARING, "the model says how its features are made")
        named = given | {"features": [column.name for column in found.columns]}
        named["categorical"] = [column.name for column in found.columns if column.categories]
        choices = reading.choices_of(named, roles, classify=classify, raw=True)
        preparation, _, table = prepare(given["file"], choices)
        preparation = with_features_of(found, preparation)
        data = preparation.dataset(table, found.features.matrix(table))
        found = found.facing(preparation, data.X, data.y)
    settings = {"cost": costs.cost_of(given, table, preparation, data)}
    rows = as_sample(data, groups_of(table, given), is_held_out=False)
    return Subject(found.model, found.cutoff, preparation, rows, settings, table.notes)


def from_result(path: Path, given: Options) -> Subject:
    """A saved model, with the fit's users and cost unless the options describe others."""
    refuse(given, given.keys() - _FOR_ANY_MODEL, "the result says how its data is prepared")
    saved, file, form = load_result(path), given["file"], Reading.of(given)
    roles = [given[name] for name in ("side", "target", "weight", "budget_column") if given[name]]
    own = preparation_for(saved, file, form, label=given["label"], others=[*roles, *given["group"]])
    decision = content_of(saved).decision
    all_want_low = decision is not None and decision.wanted < 0 and not _names_wishes(given)
    if all_want_low:  # only a problem from Python can say this, and no kind of users does
        own = structs.replace(own, roles=structs.replace(own.roles, side=None, users="gaming"))
    preparation = _with_given_roles(own, given)
    table, X = read_prepared(file, preparation, form)
    require_own_scale(saved, X)
    data, settings = preparation.dataset(table, X), settings_for_file(saved)
    if all_want_low:
        data = replace(data, z=-np.ones(len(data.y)))
    if set(typed(given)) & set(costs.NAMES):
        if isinstance(settings["cost"], BoxCost) and not budgets.is_given(given):
            raise InvalidInput("the fit's budget was for its room; give --budget for this cost")
        settings["cost"] = costs.cost_of(given, table, preparation, data)
        table.notes.append("The options about moving replace all of the fit's.")
    rows, training = as_sample(data, groups_of(table, given), is_held_out=False), None
    sampling = sampling_if_fitted_on(saved, data)
    if sampling is not None and sampling.held_out is not None:
        rows = replace(rows.take(sampling.held_out), is_held_out=True)
        training = sampling.training(data)
        table.notes.append("This is the file of the fit, so only its held-out rows are used.")
    elif sampling is not None or is_file_of_fit(saved, data):
        table.notes.append("The model was fitted on these very rows; new rows may fare worse.")
    model: Any = saved.coef, saved.intercept
    if card := saved.scorecard:
        model = replace(card, classes=SIGNS, feature_names=tuple(preparation.features.names()))
    return Subject(model, saved.cutoff, preparation, rows, settings, table.notes, training)


def require_fits_positive(preparation: Preparation, given: Options) -> None:
    """A fit for other users may have had its label +1 by convention, and not as what they want."""
    classes, positive = preparation.classes, given["positive"]
    if not isinstance(classes, ValueClasses):
        refuse(given, ["positive"], "the result says how its labels are read")
    elif positive is not None and value_key(positive) != value_key(classes.positive):
        raise InvalidInput(
            f"the result approves {classes.positive!r}, not {positive!r}; for users who want "
            "another label, give --side COL"
        )
    elif positive is None and given["users"] == "gaming" and preparation.roles.users != "gaming":
        raise InvalidInput(
            f"say which label gaming users want; the result approves {classes.positive!r}, so "
            f"--positive {shlex.quote(classes.positive)} would work"
        )


def _with_given_roles(preparation: Preparation, given: Options) -> Preparation:
    roles = preparation.roles
    require_fits_positive(preparation, given)
    if _names_wishes(given) or not (roles.side or roles.users):
        named = roles_of(given, classify=preparation.classes is not None)
        roles = structs.replace(roles, side=named.side, users=named.users)
    budget = given["budget_column"] or (None if given["budget"] else roles.budget)
    roles = structs.replace(roles, budget=budget, weight=given["weight"] or roles.weight)
    drop = preparation.drop_incomplete or given["drop_incomplete"]
    return structs.replace(preparation, roles=roles, drop_incomplete=drop, groups=given["group"])


def _names_wishes(given: Options) -> bool:
    return bool(given["side"] or given["users"] or given["target"])
