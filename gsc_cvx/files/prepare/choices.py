"""From what the user says about a training file to its preparation and its data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from gsc_cvx.data.matrix import Matrix
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput, option
from gsc_cvx.files.faults import Faults
from gsc_cvx.files.prepare.classes import ThresholdClasses, ValueClasses, choose_classes
from gsc_cvx.files.prepare.features import (
    Column,
    IndexedFeatures,
    NamedFeatures,
    Standardisation,
    indexed_features,
)
from gsc_cvx.files.prepare.learning import learn_column, named_features, with_filling
from gsc_cvx.files.prepare.missing import complete_rows, split_code
from gsc_cvx.files.prepare.numbers import (
    holds_amounts,
    holds_numbers,
    numbers,
    refuse_merged_numbers,
)
from gsc_cvx.files.prepare.preparation import REVISION, Preparation, Roles, amounts, fitted_weights
from gsc_cvx.files.prepare.rare import SMALLEST_FIT, with_rare_pooled
from gsc_cvx.files.prepare.raw import RawFeatures
from gsc_cvx.files.readers.libsvm import LABEL, SparseTable
from gsc_cvx.files.readers.read import read_table
from gsc_cvx.files.readers.table import Reading, Request, Table, listing
from gsc_cvx.problem.rows import Rows


@dataclass(frozen=True, kw_only=True)
class Choices:
    """The options about a file and its columns, with names as they were typed."""

    reading: Reading
    roles: Roles  # with an empty label if none was named
    classify: bool
    positive: str | None = None
    threshold: float | None = None
    features: Sequence[str] = ()
    drop: Sequence[str] = ()
    categorical: Sequence[str] = ()
    groups: Sequence[str] = ()
    raw: bool = False  # keep the features as they are, in a pandas frame
    n_features: int | None = None
    standardize: bool = False
    fit_intercept: bool = True
    drop_incomplete: bool = False
    fill_missing: bool = False
    keep_rare: bool = False
    # Given y, the mask of the rows from which medians and scales are learnt.
    training: Callable[[Array], Array] | None = None


def prepare(path: Path, choices: Choices) -> tuple[Preparation, Rows, Table]:
    """Read a training file. The table holds the rows that were used, and notes for the user."""
    table = _read(path, choices)
    roles = _find_roles(table, choices)
    groups = find_columns(table, choices.groups)
    chosen, unused = _select(table, roles, groups, choices)
    table.categorical.update(find_columns(table, choices.categorical))
    is_category = {
        name: name in table.categorical
        or not (holds_numbers(table, name) or holds_amounts(table, name))
        for name in table.find_all([name for name in chosen or table.names if name not in unused])
        if not isinstance(table, SparseTable)
    }

    faults, required = Faults(), dict.fromkeys(roles.columns(), False)
    with faults:
        checked = required if choices.fill_missing or choices.raw else is_category | required
        fillable = set(is_category) - set(required)
        table = complete_rows(table, checked, drop=choices.drop_incomplete, fillable=fillable)
    counted = None
    with faults:  # the roles are examined even if some rows lack them
        labelled = complete_rows(table, required, drop=True) if faults.lines else table
        classes, y = _read_roles(labelled, roles, choices)
        if labelled is table:
            counted = fitted_weights(table, roles, slice(None)) > 0
    columns = []
    for name, is_text in is_category.items():
        with faults:
            cells = table if counted is None else table.only(name).keep(counted)
            columns.append(learn_column(cells, name, is_category=is_text, is_chosen=bool(chosen)))
    faults.raise_any()

    weights = fitted_weights(table, roles, choices.training(y) if choices.training else slice(None))
    features: NamedFeatures | IndexedFeatures | RawFeatures
    if isinstance(table, SparseTable):
        features = indexed_features(table, choices.n_features, set(chosen), unused)
    else:
        features = _table_features(table, columns, counted, weights, choices)
    if not features.count():
        raise InvalidInput(f"{path} has no column left to use as a feature")
    preparation = Preparation(
        _stored_reading(table, choices.reading),
        roles,
        classes,
        features,
        standardisation=None,
        drop_incomplete=choices.drop_incomplete,
        revision=REVISION,
        groups=tuple(groups),
    )
    preparation = replace(preparation, unused=tuple(preparation.unused_in(table)))
    X = features.matrix(table, counted)
    if choices.standardize:
        centred = preparation.centred_features(choices.fit_intercept)
        scaling = Standardisation.of(X, may_shift=centred, weights=weights)
        preparation = replace(preparation, standardisation=scaling)
    return preparation, preparation.dataset(table, X), table


def read_prepared(path: Path, preparation: Preparation, reading: Reading) -> tuple[Table, Matrix]:
    """A file with all the training file's columns, and its unstandardised features."""
    roles = preparation.roles.columns()
    table = preparation.read(path, reading.over(preparation.reading), roles)
    table = preparation.complete_rows(table, roles, drop=preparation.drop_incomplete)
    return table, preparation.matrix(table)


def find_columns(table: Table, typed: Sequence[str]) -> list[str]:
    """The columns in options that may each name several, with commas between them."""
    return list(dict.fromkeys(table.find_all(_split(table, typed))))


def _read(path: Path, choices: Choices) -> Table:
    for name in ("standardize", "fill_missing"):
        if choices.raw and getattr(choices, name):
            raise InvalidInput(f"{option(name)} does not apply to a table that is taken as it is")
    roles = choices.roles
    spelt = [*choices.categorical, *choices.groups]
    if choices.classify and choices.threshold is None:
        spelt += filter(None, (roles.label, roles.side))
    names = [name for name in roles.columns() if name]
    request = Request(numeric=lambda top: set(top.names) - top.matching(spelt))
    return read_table(path, choices.reading, names, request)


def _split(table: Table, typed: Sequence[str]) -> list[str]:
    parts = (part for text in typed for part in ([text] if table.has(text) else text.split(",")))
    return [part if table.has(part) else part.strip() for part in parts]


def _find_roles(table: Table, choices: Choices) -> Roles:
    """The roles in the file's own spelling, once all the names that were typed are found."""
    typed, is_sparse = choices.roles, isinstance(table, SparseTable)
    if not typed.label and not is_sparse:
        raise InvalidInput(
            f"name the column to predict with {option('label')}; {table.source} has "
            f"{listing(table.names)}"
        )
    for name in ("categorical", "raw", "fill_missing", "missing", "names"):
        if is_sparse and getattr(choices, name, getattr(choices.reading, name, None)):
            raise InvalidInput(f"{option(name)} does not apply to a LIBSVM file")
    if choices.n_features and not is_sparse:
        raise InvalidInput(
            f"{option('n_features')} is for LIBSVM files, and {table.source} is not one"
        )
    typed = replace(typed, label=typed.label or LABEL)
    dropped = [name for name in _split(table, choices.drop) if name not in table.names]
    others = [split_code(code)[0] for code in choices.reading.missing or ()]
    listed = _split(table, [*choices.features, *choices.categorical, *choices.groups])
    table.find_all([*typed.columns(), *listed, *dropped, *filter(None, others)])
    names = {role: getattr(typed, role) for role in ("label", "side", "weight", "budget")}
    return replace(typed, **{role: table.find(n) for role, n in names.items() if n is not None})


def _select(
    table: Table, roles: Roles, groups: Sequence[str], choices: Choices
) -> tuple[list[str], set[str]]:
    """The columns that were chosen as features, if any were, and those that are not features."""
    chosen = find_columns(table, choices.features)
    if roles.label in chosen:
        raise InvalidInput(f"{option('features')} names the label, {roles.label!r}")
    typed = _split(table, choices.drop)
    unused = set(table.names).intersection(typed)  # even a name that the file repeats
    unused.update(find_columns(table, [name for name in typed if name not in unused]))
    unused.update({*roles.columns(), *groups} - set(chosen))
    for name in [] if chosen else [name for name in table.set_aside if name not in unused]:
        table.notes.append(f"Column {name!r} {table.set_aside[name]} and is not used.")
        unused.add(name)
    return chosen, unused


def _read_roles(
    table: Table, roles: Roles, choices: Choices
) -> tuple[ValueClasses | ThresholdClasses | None, Array]:
    """The classes and y. The other roles are read to find their faults."""
    classes, faults = None, Faults()
    with faults:
        if choices.classify:
            classes = choose_classes(table, roles.label, choices.positive, choices.threshold)
        read = classes.signs if classes else numbers
        y, *_ = (read(table, name) for name in (roles.label, roles.side) if name is not None)
        if not isinstance(classes, ValueClasses):
            refuse_merged_numbers(table, roles.label, numbers(table, roles.label))
    for name in (roles.weight, roles.budget):
        with faults:
            amounts(table, name)
    faults.raise_any()
    return classes, y


def _table_features(
    table: Table, columns: list[Column], counted: Array | None, weights: Array, choices: Choices
) -> NamedFeatures | RawFeatures:
    if choices.raw:
        return RawFeatures(columns)
    assert counted is not None
    if choices.fill_missing:
        columns = [with_filling(table, column, counted, weights) for column in columns]
    if pools_rare := not choices.keep_rare and bool(np.count_nonzero(weights) >= SMALLEST_FIT):
        columns = [with_rare_pooled(table, column, counted, weights) for column in columns]
    return named_features(table, columns, fill_missing=choices.fill_missing, pools_rare=pools_rare)


def _stored_reading(table: Table, reading: Reading) -> Reading:
    if reading.header is False and not reading.names and table.names[0] == "1":
        return replace(reading, names=table.names)  # a narrower file must not shift them
    return reading
