"""From what the user says about a training file to its preparation and its data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from gsc_cvx.errors import InvalidInput
from gsc_cvx.files.prepare.classes import choose_classes
from gsc_cvx.files.prepare.features import (
    IndexedFeatures,
    NamedFeatures,
    Standardisation,
    indexed_features,
    named_features,
)
from gsc_cvx.files.prepare.numbers import holds_numbers, numbers
from gsc_cvx.files.prepare.preparation import Dataset, Preparation, Roles, complete_rows
from gsc_cvx.files.readers.libsvm import LABEL, SparseTable
from gsc_cvx.files.readers.read import read_table
from gsc_cvx.files.readers.table import Reading, Table, listing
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
    group: str | None = None  # a column that must be complete, and is no feature
    # Given the table and y, the mask of the rows from which medians and scales are learnt.
    training: Callable[[Table, Array], Array] | None = None


def prepare(path: Path, choices: Choices) -> tuple[Preparation, Dataset, Table]:
    """Read a training file. The table holds the rows that were used, and notes for the user."""
    table = read_table(path, choices.reading, [name for name in choices.roles.columns() if name])
    roles = _find_roles(table, choices.roles)
    table, features = _choose_features(table, roles, choices)
    if not features.count():
        raise InvalidInput(f"{path} has no column left to use as a feature")
    classes = standardisation = None
    if choices.classify:
        classes = choose_classes(table, roles.label, choices.positive, choices.threshold)
    X = features.matrix(table)
    y = classes.signs(table, roles.label) if classes else numbers(table, roles.label)
    rows = choices.training(table, y) if choices.training else slice(None)
    if choices.standardize:
        standardisation = Standardisation.of(X[rows], may_shift=choices.fit_intercept)
    preparation = Preparation(
        choices.reading, roles, classes, features, standardisation, choices.drop_incomplete
    )
    return preparation, preparation.dataset(table, X), table


def read_prepared(path: Path, preparation: Preparation, reading: Reading) -> tuple[Table, Matrix]:
    """A file with all the training file's columns, and its unstandardised features."""
    roles = preparation.roles.columns()
    table = preparation.read(path, reading.over(preparation.reading), roles)
    table = preparation.complete_rows(table, roles, drop=preparation.drop_incomplete)
    return table, preparation.features.matrix(table)


def find_columns(table: Table, typed: Sequence[str]) -> list[str]:
    """The columns in options that may each name several, with commas between them."""
    parts = (part for text in typed for part in ([text] if table.has(text) else text.split(",")))
    return list(dict.fromkeys(table.find(part.strip()) for part in parts))


def _find_roles(table: Table, typed: Roles) -> Roles:
    if not typed.label and not isinstance(table, SparseTable):
        raise InvalidInput(
            f"name the column to predict with --label; {table.source} has {listing(table.names)}"
        )
    names = {role: getattr(typed, role) for role in ("side", "weight", "budget")}
    found = {role: table.find(name) for role, name in names.items() if name is not None}
    return replace(typed, label=table.find(typed.label or LABEL), **found)


def _choose_features(
    table: Table, roles: Roles, choices: Choices
) -> tuple[Table, NamedFeatures | IndexedFeatures]:
    chosen = find_columns(table, choices.features)
    if roles.label in chosen:
        raise InvalidInput(f"--features names the label, {roles.label!r}")
    dropped = {name for name in table.names if name in choices.drop}  # even a repeated name
    dropped.update(find_columns(table, [name for name in choices.drop if name not in dropped]))
    required = dict.fromkeys(roles.columns(), False)
    if choices.group is not None:
        required.setdefault(table.find(choices.group), True)
    unused = dropped | (set(required) - set(chosen))
    if isinstance(table, SparseTable):
        if choices.categorical:
            raise InvalidInput("--categorical does not apply to a LIBSVM file")
        table = complete_rows(table, required, drop=choices.drop_incomplete)
        return table, indexed_features(table, choices.n_features, set(chosen), unused)
    if choices.n_features:
        raise InvalidInput(f"--n-features is for LIBSVM files, and {table.source} is not one")
    names = [name for name in chosen or table.names if name not in unused]
    confirmed = set(find_columns(table, choices.categorical))
    is_text = {name: name in confirmed or not holds_numbers(table, name) for name in names}
    table = complete_rows(table, is_text | required, drop=choices.drop_incomplete)
    if text := [name for name in names if is_text[name]]:
        table.notes.append(f"One-hot encoded: {listing(text)}.")
    return table, named_features(table, names, set(text), confirmed)
