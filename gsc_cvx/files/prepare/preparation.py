"""The stored recipe that turns a file's columns into a problem's data, the same way every time."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from gsc_cvx.data.matrix import Matrix, in_memory
from gsc_cvx.data.validation import Array, NamedMatrix
from gsc_cvx.errors import InvalidInput, option
from gsc_cvx.files.prepare.classes import ThresholdClasses, ValueClasses
from gsc_cvx.files.prepare.features import Column, IndexedFeatures, NamedFeatures, Standardisation
from gsc_cvx.files.prepare.missing import complete_rows
from gsc_cvx.files.prepare.numbers import numbers
from gsc_cvx.files.prepare.raw import RawFeatures
from gsc_cvx.files.readers.read import read_table
from gsc_cvx.files.readers.table import Reading, Request, Table, quote
from gsc_cvx.files.results.container import Record
from gsc_cvx.files.results.statement import KINDS
from gsc_cvx.problem import Budgets
from gsc_cvx.problem.rows import Rows

Users = Literal["gaming", "adversarial", "aligned"]

# The rules by which a file is read and prepared. Results of formats 1 and 2 have revision 0, which
# ignored weights, took rows of totals for data, and read a workbook's 25.5% as 0.255.
REVISION: Literal[1] = 1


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
    features: NamedFeatures | IndexedFeatures | RawFeatures
    standardisation: Standardisation | None
    drop_incomplete: bool
    revision: Literal[0, 1] = 0
    groups: tuple[str, ...] = ()  # the columns by which outcomes are compared
    unused: tuple[str, ...] = ()  # the training file's columns that have no part at all

    def __post_init__(self) -> None:
        if self.roles.side is not None and self.roles.users is not None:
            raise InvalidInput("z has one source: a column, or a kind of users")
        if self.standardisation and len(self.standardisation.spread) != self.features.count():
            raise InvalidInput("the standardisation does not fit the features")
        if self.standardisation and isinstance(self.features, RawFeatures):
            raise InvalidInput("raw features have no standardisation")

    def columns(self) -> list[Column]:
        """The feature columns that a file must have by name."""
        return [] if isinstance(self.features, IndexedFeatures) else self.features.columns

    def indicators(self) -> set[str]:
        """The "was missing" features, which no user can change."""
        numeric = (column for column in self.columns() if column.categories is None)
        return {name for column in numeric for name in column.feature_names()[1:]}

    def unused_in(self, table: Table) -> list[str]:
        """A table's columns that are no feature and no group, and have no role."""
        used = [*(column.name for column in self.columns()), *self.roles.columns(), *self.groups]
        found = {table.find(name) for name in used if table.has(name)}
        return [name for name in dict.fromkeys(table.names) if name not in found]

    def read(
        self,
        path: Path,
        reading: Reading,
        others: Collection[str] = (),
        *,
        verbatim: Sequence[str] = (),
        is_training: bool = False,
    ) -> Table:
        """A file, in any format, whose columns and missing cells are named as in the fit.

        Args:
            path: The file.
            reading: How to read it.
            others: Columns that it must have, beside the features.
            verbatim: Columns to keep as they are written, even if they are numeric features.
            is_training: Whether it is the training file, to be read just as it was for the fit.
        """
        fit = self.reading
        reading = reading.over(Reading(header=fit.header, names=fit.names, missing=fit.missing))
        numeric = [column.name for column in self.columns() if column.categories is None]
        spelt = [*verbatim, *others, *self.groups]
        request = Request(
            fitted=True,
            numeric=lambda top: top.matching(numeric) - top.matching(spelt),
            fractions=self.revision == 0,
            lenient=self.revision == 0 and is_training,
        )
        names = [*others, *(column.name for column in self.columns())]
        table = read_table(path, reading, names, request)
        if fit.decimal and table.decimal in (None, fit.decimal):
            table.decimal = table.known_decimal = fit.decimal
        return table

    def complete_rows(self, table: Table, others: Collection[str], *, drop: bool) -> Table:
        """Refuse or `drop` rows that lack one of the `others`, or a feature that they must have."""
        table.find_all([*(column.name for column in self.columns()), *others])
        features = self.features
        is_needed = isinstance(features, NamedFeatures) and not features.fill_missing
        text = {c.name: c.categories is not None for c in self.columns() if is_needed}
        return complete_rows(table, text | dict.fromkeys(others, False), drop=drop)

    def counted(self, table: Table) -> Array:
        """The mask of the rows that have a say in the preparation: those whose weight is not 0."""
        name = self.roles.weight
        is_weighted = self.revision > 0 and name is not None and table.has_values(name)
        weights = amounts(table, name if is_weighted else None)
        return np.ones(len(table.rows), bool) if weights is None else weights > 0

    def matrix(self, table: Table) -> Matrix:
        """The unstandardised features of a table whose weights, if it has any, are complete."""
        return self.features.matrix(table, self.counted(table))

    def centred_features(self, fit_intercept: bool) -> Array:
        """The mask of the features that standardising centres: none that is stored sparse."""
        features = self.features
        if not (fit_intercept and isinstance(features, NamedFeatures)):
            return np.zeros(features.count(), bool)
        is_centred = [not (features.sparse and column.categories) for column in features.columns]
        return np.repeat(is_centred, [len(column.feature_names()) for column in features.columns])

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
        """The problem of this kind. For budgets from a column, see `budgets_of`."""
        if data.sample_weight is not None:
            settings["sample_weight"] = data.sample_weight
        if data.budget is not None:
            settings["budget"] = budgets_of(data.budget, settings.get("budget"))
        is_frame = isinstance(self.features, RawFeatures)
        X = data.X if is_frame else NamedMatrix(data.X, tuple(self.features.names()))
        return KINDS[kind](X, data.y, data.z, **settings)

    def standardised(self, X: Matrix) -> Matrix:
        """The features that the model takes. X is overwritten."""
        return self.standardisation.apply(in_memory(X)) if self.standardisation else X

    def values(self, table: Table, name: str) -> Array:
        """A column in the label's own values, as the problem takes it."""
        name = table.find(name)
        return self.classes.signs(table, name) if self.classes else numbers(table, name)

    def wishes(self, table: Table, roles: Roles) -> Array:
        """z: the label, or the prediction, that each user wants."""
        if roles.side is not None:
            return self.values(table, roles.side)
        if roles.users is None:
            raise InvalidInput(f"say what users want, with {option('side')} or {option('users')}")
        if roles.users == "gaming":
            return np.ones(len(table.rows))
        return self.values(table, roles.label) * (1 if roles.users == "aligned" else -1)

    def describe_wishes(self) -> str:
        """What users want, in the file's own words."""
        label = self.roles.label
        if self.roles.side is not None:
            return f"each wants the {label} in column {quote(self.roles.side)}"
        if self.roles.users is None:
            return "what they want is not stated"
        if self.roles.users == "gaming" and self.classes:
            return f"everyone wants {self.classes.conditions(label)[1]}"
        which = "their true" if self.roles.users == "aligned" else "the opposite of their true"
        return f"everyone wants {which} {label}"


def budgets_of(column: Any, multiples: Any) -> Any:
    """Each user's budget from a column, or that times each value of a `Budgets` of plain numbers.

    Any other `multiples`, such as one budget for all, gives way to the column.
    """
    is_plain = isinstance(multiples, Budgets) and multiples.values.ndim == 1
    if isinstance(column, Budgets) or not is_plain or multiples.is_range:
        return column
    values = [value * column for value in multiples.values]
    return Budgets.worst_of(values) if multiples.is_worst else Budgets(values, multiples.shares)


def fitted_weights(table: Table, roles: Roles | None, training: Array | slice) -> Array:
    """Each row's weight from the column in `roles`, or else 1; 0 outside the `training` rows."""
    given = amounts(table, roles.weight if roles else None)
    weights = np.zeros(len(table.rows))
    weights[training] = 1 if given is None else given[training]
    if not weights.any():
        raise InvalidInput(f"{table.source}: the weight is 0 in every row that is fitted")
    return weights


def amounts(table: Table, name: str | None) -> Array | None:
    """A column of weights or budgets, if one is named."""
    if name is None:
        return None
    values = numbers(table, table.find(name))
    for index in np.flatnonzero(values < 0)[:1]:
        raise table.fault(table.find(name), index, f"{values[index]:g} must not be negative")
    return values
