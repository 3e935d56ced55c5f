"""The stored recipe that turns a file's columns into a problem's data, the same way every time."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal

import numpy as np

from gsc_cvx.errors import InvalidInput
from gsc_cvx.files.prepare.classes import ThresholdClasses, ValueClasses
from gsc_cvx.files.prepare.features import Column, IndexedFeatures, NamedFeatures, Standardisation
from gsc_cvx.files.prepare.missing import complete_rows
from gsc_cvx.files.prepare.numbers import numbers
from gsc_cvx.files.readers.read import read_table
from gsc_cvx.files.readers.table import Reading, Table, quote
from gsc_cvx.files.results.container import Record
from gsc_cvx.files.results.statement import KINDS
from gsc_cvx.problem.rows import Rows
from gsc_cvx.problem.validation import Array, Matrix, NamedMatrix

Users = Literal["gaming", "adversarial", "aligned"]


class Roles(Record, frozen=True):
    """The columns that are not features. z comes from the column `side`, or else from `users`."""

    label: str
    side: str | None = None
    users: Users | None = None
    weight: str | None = None
    budget: str | None = None

    def columns(self) -> list[str]:
        """The names of those that are given."""
        names = (self.label, self.side, self.weight, self.budget)
        return [name for name in names if name is not None]


class Preparation(Record, frozen=True):
    """All that was decided about the training file."""

    reading: Reading
    roles: Roles
    classes: ValueClasses | ThresholdClasses | None  # None in a regression
    features: NamedFeatures | IndexedFeatures
    standardisation: Standardisation | None
    drop_incomplete: bool

    def __post_init__(self) -> None:
        if (self.roles.side is None) == (self.roles.users is None):
            raise InvalidInput("z needs one source: a column, or a kind of users")
        if self.standardisation and len(self.standardisation.spread) != self.features.count():
            raise InvalidInput("the standardisation does not fit the features")

    def columns(self) -> list[Column]:
        """The feature columns that a file must have by name."""
        return self.features.columns if isinstance(self.features, NamedFeatures) else []

    def indicators(self) -> set[str]:
        """The "was missing" features, which no user can change."""
        numeric = (column for column in self.columns() if column.categories is None)
        return {name for column in numeric for name in column.feature_names()[1:]}

    def read(self, path: Path, reading: Reading, others: Collection[str] = ()) -> Table:
        """A later file, in any format, whose columns and missing cells are named as in the fit."""
        fit = self.reading
        reading = reading.over(Reading(header=fit.header, names=fit.names, missing=fit.missing))
        wanted = [*others, *(column.name for column in self.columns())]
        table = read_table(path, reading, wanted, fitted=True)
        if fit.decimal and table.decimal in (None, fit.decimal):
            table.decimal = table.known_decimal = fit.decimal
        return table

    def complete_rows(self, table: Table, others: Collection[str], *, drop: bool) -> Table:
        """`complete_rows` for some other columns, and for the features unless they are filled."""
        table.find_all([*(column.name for column in self.columns()), *others])
        filled = isinstance(self.features, NamedFeatures) and self.features.fill_missing
        text = {c.name: c.categories is not None for c in self.columns() if not filled}
        return complete_rows(table, text | dict.fromkeys(others, False), drop=drop)

    def dataset(self, table: Table, X: Matrix) -> Rows:
        """The data of a table without empty cells, given its unstandardised features."""
        return Rows(
            self.standardised(X),
            self.values(table, self.roles.label),
            self.wishes(table, self.roles),
            amounts(table, self.roles.weight),
            amounts(table, self.roles.budget),
        )

    def problem(self, kind: str, data: Rows, **settings: Any) -> Any:
        """The problem of this kind. Budgets from a column take the place of a common one."""
        per_row = {"sample_weight": data.sample_weight, "budget": data.budget}
        settings |= {name: values for name, values in per_row.items() if values is not None}
        X = NamedMatrix(data.X, tuple(self.features.names()))
        return KINDS[kind](X, data.y, data.z, **settings)

    def standardised(self, X: Matrix) -> Matrix:
        """The features that the model takes. X is overwritten."""
        return self.standardisation.apply(X) if self.standardisation else X

    def values(self, table: Table, name: str) -> Array:
        """A column in the label's own values, as the problem takes it."""
        name = table.find(name)
        return self.classes.signs(table, name) if self.classes else numbers(table, name)

    def wishes(self, table: Table, roles: Roles) -> Array:
        """z: the label, or the prediction, that each user wants."""
        if roles.side is not None:
            return self.values(table, roles.side)
        if roles.users == "gaming":
            return np.ones(len(table.rows))
        return self.values(table, roles.label) * (1 if roles.users == "aligned" else -1)

    def describe_wishes(self) -> str:
        """What users want, in the file's own words."""
        label = self.roles.label
        if self.roles.side is not None:
            return f"each wants the {label} in column {quote(self.roles.side)}"
        if self.roles.users == "gaming" and self.classes:
            return f"everyone wants {self.classes.conditions(label)[1]}"
        which = "their true" if self.roles.users == "aligned" else "the opposite of their true"
        return f"everyone wants {which} {label}"


def amounts(table: Table, name: str | None) -> Array | None:
    """A column of weights or budgets, if one is named."""
    if name is None:
        return None
    values = numbers(table, table.find(name))
    for index in np.flatnonzero(values < 0)[:1]:
        raise table.fault(table.find(name), index, f"{values[index]:g} must not be negative")
    return values
