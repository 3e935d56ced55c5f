"""From what the user says about a training file to its preparation and its data."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
from msgspec.structs import replace

from gsc_cvx.errors import InvalidInput, option
from gsc_cvx.files.faults import Faults, passing
from gsc_cvx.files.prepare.categories import categories_of, refuse_identifier
from gsc_cvx.files.prepare.classes import ThresholdClasses, ValueClasses, choose_classes
from gsc_cvx.files.prepare.features import (
    Column,
    IndexedFeatures,
    NamedFeatures,
    Standardisation,
    indexed_features,
)
from gsc_cvx.files.prepare.missing import complete_rows, no_values, split_code
from gsc_cvx.files.prepare.numbers import holds_amounts, holds_numbers, measurements, numbers
from gsc_cvx.files.prepare.preparation import Preparation, Roles, amounts
from gsc_cvx.files.readers.libsvm import LABEL, SparseTable
from gsc_cvx.files.readers.read import read_table
from gsc_cvx.files.readers.table import FEW_VALUES, Reading, Table, is_text, listing
from gsc_cvx.problem.rows import Rows
from gsc_cvx.problem.validation import Array, Matrix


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
    n_features: int | None = None
    standardize: bool = False
    fit_intercept: bool = True
    drop_incomplete: bool = False
    fill_missing: bool = False
    # Given y, the mask of the rows from which medians and scales are learnt.
    training: Callable[[Array], Array] | None = None


def prepare(path: Path, choices: Choices) -> tuple[Preparation, Rows, Table]:
    """Read a training file. The table holds the rows that were used, and notes for the user."""
    table = read_table(path, choices.reading, [name for name in choices.roles.columns() if name])
    roles = _find_roles(table, choices)
    required = dict.fromkeys(roles.columns(), False)
    chosen, unused = _select(table, roles, choices)
    table.categorical.update(find_columns(table, choices.categorical))
    encoded = {  # whether each feature is one-hot encoded
        name: name in table.categorical
        or not (holds_numbers(table, name) or holds_amounts(table, name))
        for name in table.find_all([name for name in chosen or table.names if name not in unused])
        if not isinstance(table, SparseTable)
    }

    faults, fillable = Faults(), set(encoded) - set(required)
    with faults:
        checked = required if choices.fill_missing else encoded | required
        table = complete_rows(table, checked, drop=choices.drop_incomplete, fillable=fillable)
    with faults:  # the roles are examined even if some rows lack them
        labelled = complete_rows(table, required, drop=True) if faults.lines else table
        classes, y = _read_roles(labelled, roles, choices)
    columns = []
    for name, is_category in encoded.items():
        with faults:
            columns.append(_read_column(table, name, is_category))
    faults.raise_any()

    rows = choices.training(y) if choices.training else slice(None)
    features: NamedFeatures | IndexedFeatures
    if isinstance(table, SparseTable):
        features = indexed_features(table, choices.n_features, set(chosen), unused)
        X = features.matrix(table)
    else:
        features = _named_features(table, columns, rows, fill_missing=choices.fill_missing)
        X = features.encode(table, [values for _, values in columns])
    if not X.shape[1]:
        raise InvalidInput(f"{path} has no column left to use as a feature")
    del columns
    scaling = None
    if choices.standardize:
        scaling = Standardisation.of(X[rows], may_shift=choices.fit_intercept)
    reading = choices.reading
    if reading.header is False and not reading.names and table.names[0] == "1":
        reading = replace(reading, names=table.names)  # a narrower file must not shift them
    preparation = Preparation(reading, roles, classes, features, scaling, choices.drop_incomplete)
    return preparation, preparation.dataset(table, X), table


def read_prepared(path: Path, preparation: Preparation, reading: Reading) -> tuple[Table, Matrix]:
    """A file with all the training file's columns, and its unstandardised features."""
    roles = preparation.roles.columns()
    table = preparation.read(path, reading.over(preparation.reading), roles)
    table = preparation.complete_rows(table, roles, drop=preparation.drop_incomplete)
    return table, preparation.features.matrix(table)


def find_columns(table: Table, typed: Sequence[str]) -> list[str]:
    """The columns in options that may each name several, with commas between them."""
    return list(dict.fromkeys(table.find_all(_split(table, typed))))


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
    for name in ("categorical", "fill_missing", "missing", "names"):
        if is_sparse and getattr(choices, name, getattr(choices.reading, name, None)):
            raise InvalidInput(f"{option(name)} does not apply to a LIBSVM file")
    if choices.n_features and not is_sparse:
        raise InvalidInput(
            f"{option('n_features')} is for LIBSVM files, and {table.source} is not one"
        )
    typed = replace(typed, label=typed.label or LABEL)
    dropped = [name for name in _split(table, choices.drop) if name not in table.names]
    others = [split_code(code)[0] for code in choices.reading.missing or ()]
    listed = _split(table, [*choices.features, *choices.categorical])
    table.find_all([*typed.columns(), *listed, *dropped, *filter(None, others)])
    names = {role: getattr(typed, role) for role in ("label", "side", "weight", "budget")}
    return replace(typed, **{role: table.find(n) for role, n in names.items() if n is not None})


def _select(table: Table, roles: Roles, choices: Choices) -> tuple[list[str], set[str]]:
    """The columns that were chosen as features, if any were, and those that are not features."""
    chosen = find_columns(table, choices.features)
    if roles.label in chosen:
        raise InvalidInput(f"{option('features')} names the label, {roles.label!r}")
    typed = _split(table, choices.drop)
    unused = set(table.names).intersection(typed)  # even a name that the file repeats
    unused.update(find_columns(table, [name for name in typed if name not in unused]))
    unused.update(set(roles.columns()) - set(chosen))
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
    for name in (roles.weight, roles.budget):
        with faults:
            amounts(table, name)
    faults.raise_any()
    return classes, y


def _read_column(table: Table, name: str, is_category: bool) -> tuple[Column, Array]:
    """A feature column, and what `Column.read` gives for it."""
    if is_category:
        if name not in table.categorical:
            refuse_identifier(table, name)
        column = Column(name, categories_of(table, name))
        values = column.read(table)
    else:
        values, unit = measurements(table, name, is_feature=True)
        column = Column(name, unit=unit)
        _note_doubtful_numbers(table, name, values)
    if np.isnan(values).all():
        raise no_values(table, name)
    return column, values


def _note_doubtful_numbers(table: Table, name: str, values: Array) -> None:
    top = table.cells(name)[:200]
    if is_text(top) and pc.match_substring_regex(top, r"^0\d+$").true_count:
        table.notes.append(
            f"Column {name!r} was read as numbers, although some start with 0 as codes do."
        )
    elif len(values) > FEW_VALUES and (np.diff(values) == 1).all():
        table.notes.append(
            f"Column {name!r} only counts the rows; {passing('drop', name)} leaves it out."
        )


def _named_features(
    table: Table, read: Sequence[tuple[Column, Array]], rows: Array | slice, *, fill_missing: bool
) -> NamedFeatures:
    columns = []
    for column, values in read:
        if fill_missing:
            known = values[rows][~np.isnan(values[rows])]
            if not known.size:
                raise no_values(table, column.name)
            median = float(np.median(known)) if column.categories is None else None
            column = replace(column, median=median, marks_missing=bool(np.isnan(values).any()))
        columns.append(column)
    if text := [column.name for column in columns if column.categories]:
        table.notes.append(f"One-hot encoded: {listing(text)}.")
    features = NamedFeatures(columns, fill_missing)
    for name, count in Counter(features.names()).most_common(1):
        if count > 1:
            raise InvalidInput(f"{table.source} gives two features named {name!r}; rename a column")
    return features
