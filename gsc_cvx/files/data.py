"""A data file for Python, read and prepared as the command line does it."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

from gsc_cvx.data.matrix import Matrix, is_sparse
from gsc_cvx.data.validation import Array, dense, is_pandas
from gsc_cvx.errors import InvalidInput
from gsc_cvx.files.prepare.choices import Choices, prepare
from gsc_cvx.files.prepare.classes import ValueClasses
from gsc_cvx.files.prepare.features import NamedFeatures
from gsc_cvx.files.prepare.preparation import Preparation, Roles, Users, amounts
from gsc_cvx.files.readers.table import Format, Reading, Separator, Table

_DENSE_CELLS = 2**24  # a frame of many categories is sparse past this size

Names = str | int | Sequence[str | int]


@dataclass(frozen=True, eq=False)
class Data:
    """The prepared columns of a file. A role that the file has no column for is `None`.

    Attributes:
        X: The features: a pandas frame indexed by the file's row numbers, or CSR for LIBSVM.
            A large frame that is mostly the zeros of categories has sparse columns.
        y: The labels as −1 and +1, or a regression's values.
        z: What each user wants, in the same terms.
        sample_weight: The column `weight`.
        budget: The column `budget_column`.
        feature_names: The names of the columns of X.
        immutable: The features that the command line holds fixed by default: categories,
            and "was missing" features.
        centre: X is (x − centre) / spread; 0 without `standardize`.
        spread: 1 without `standardize`.
        notes: What was decided or changed in reading the file.
    """

    X: Any = field(repr=False)
    y: Array | None = field(repr=False)
    z: Array | None = field(repr=False)
    sample_weight: Array | None = field(repr=False)
    budget: Array | None = field(repr=False)
    feature_names: list[str]
    immutable: list[str]
    centre: Array = field(repr=False)
    spread: Array = field(repr=False)
    notes: list[str]
    _preparation: Preparation = field(repr=False)

    @property
    def unused(self) -> list[str]:
        """The training file's columns that are no feature and have no role."""
        return list(self._preparation.unused)


def read_data(
    path: str | os.PathLike[str],
    label: str | int | None = None,
    *,
    like: Data | None = None,
    regression: bool = False,
    positive: str | float | None = None,
    threshold: float | None = None,
    users: Users | None = None,
    side: str | int | None = None,
    target: str | int | None = None,
    weight: str | int | None = None,
    budget_column: str | int | None = None,
    features: Names = (),
    drop: Names = (),
    categorical: Names = (),
    raw: bool = False,
    standardize: bool = False,
    fit_intercept: bool = True,
    fill_missing: bool = False,
    keep_rare: bool = False,
    drop_incomplete: bool = False,
    n_features: int | None = None,
    header: bool | None = None,
    names: Names = (),
    missing: str | float | Sequence[str | float] = (),
    separator: Separator | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
    format: Format | None = None,
) -> Data:
    """Read a table or a LIBSVM file.

    Args:
        path: The file, in any of the forms that the command line reads.
        label: The column of true labels or values. A LIBSVM file needs none.
        like: The `Data` of a training file, whose columns, categories, medians and scales this
            file gets. Only `drop_incomplete` and the options from `header` on can go with it.
        regression: Keep the label's numbers as they are. `target` implies it.
        positive: The label's value that becomes +1.
        threshold: Labels of this size or more become +1.
        users: What users want: +1 (`"gaming"`), their true label (`"aligned"`), or its opposite
            (`"adversarial"`).
        side: The column of the label that each user wants.
        target: In a regression, the column of the prediction that each provider wants.
        weight: The column of the rows' weights, which count in medians and scales too.
        budget_column: The column of each user's budget.
        features: Use only these columns as features.
        drop: Do not use these columns.
        categorical: Take these columns as categories, whatever they hold.
        raw: Keep the features as they are, for a scorecard or another model that takes a table:
            numbers with NaN for a missing one, and text as pandas categoricals. A later file may
            then have new categories.
        standardize: Give each feature a mean of 0 and a standard deviation of 1.
        fit_intercept: With `False`, `standardize` does not centre.
        fill_missing: Give a missing number its column's median and a 0/1 feature, and missing text
            a category.
        keep_rare: Give each category a feature of its own. Otherwise, in a file of 100 rows or
            more, those with under 5 rows are pooled, as their weights can give labels away.
        drop_incomplete: Leave out the rows that lack a value which is needed.
        n_features: The number of features of a LIBSVM file.
        header: `True` if the file has a row of names although they look like data, and `False` if
            it has none, so that its columns are called 1, 2, ...
        names: Names for the file's columns, in order.
        missing: Codes that mark a missing cell, such as -9, or `"age=0"` for one column.
        separator: The separator of a text table, if in doubt.
        sheet: The sheet of a workbook.
        encoding: The encoding of a text file, if not UTF-8.
        decimal: The decimal mark, if in doubt.
        format: The file's format, if its name and content do not tell.

    Raises:
        InvalidInput: The file cannot be used; the message has a line for each column at fault.
    """
    form = {"format": format, "sheet": sheet, "encoding": encoding, "decimal": decimal}
    form |= {"separator": separator}
    lists = {"names": _texts(names), "missing": _texts(missing)}
    columns = (label, side if target is None else target, weight, budget_column)
    label, side, weight, budget_column = (None if c is None else str(c) for c in columns)
    if sum(source is not None for source in (users, side)) > 1:
        raise InvalidInput("users, side and target exclude each other; give one of them")
    regression = regression or target is not None
    if (positive is not None) + (threshold is not None) + regression > 1 or (regression and users):
        raise InvalidInput("give positive or threshold, and in a regression neither, nor users")
    kind = users or ("gaming" if side is None else None)
    choices = Choices(
        reading=_checked(Reading.of(form | lists | {"header": header})),
        roles=_checked(Roles(label or "", side, kind, weight, budget_column)),
        classify=not regression,
        positive=None if positive is None else str(positive),
        threshold=threshold,
        features=_texts(features),
        drop=_texts(drop),
        categorical=_texts(categorical),
        raw=raw,
        n_features=n_features,
        standardize=standardize,
        fit_intercept=fit_intercept,
        drop_incomplete=drop_incomplete,
        fill_missing=fill_missing,
        keep_rare=keep_rare,
    )
    if like is None:
        preparation, dataset, table = prepare(Path(path), choices)
        return _data(preparation, table, dataset.X, has_z=bool(users or side))
    plain: dict[str, Any] = {"reading": choices.reading, "drop_incomplete": drop_incomplete}
    if users or choices != Choices(roles=Roles("", users="gaming"), classify=True, **plain):
        raise InvalidInput(
            "like decides the columns and their preparation; leave those options out"
        )
    preparation = like._preparation
    table = preparation.read(Path(path), choices.reading)
    present = [name for name in preparation.roles.columns() if table.has_values(name)]
    table = preparation.complete_rows(table, present, drop=drop_incomplete)
    X = preparation.standardised(preparation.matrix(table))
    return _data(preparation, table, X, has_z=like.z is not None)


def _data(preparation: Preparation, table: Table, X: Matrix, *, has_z: bool) -> Data:
    roles, features, scaling = preparation.roles, preparation.features, preparation.standardisation
    label, side, weight, budget = (
        name if name and table.has_values(name) else None
        for name in (roles.label, roles.side, roles.weight, roles.budget)
    )
    has_z = has_z and bool(side if roles.side else label or roles.users == "gaming")
    names = features.names()
    sources = zip(names, features.sources(), strict=True)
    fixed = {c.name for c in preparation.columns() if c.categories} | preparation.indicators()
    shown = _frame(X, table.rows, names) if isinstance(features, NamedFeatures) else X
    if isinstance(preparation.classes, ValueClasses) and is_pandas(shown):
        # For a model that predicts the words.
        shown.attrs["positive"] = preparation.classes.positive
    return Data(
        X=shown,
        y=preparation.values(table, label) if label else None,
        z=preparation.wishes(table, roles) if has_z else None,
        sample_weight=amounts(table, weight),
        budget=amounts(table, budget),
        feature_names=names,
        immutable=[name for name, source in sources if source in fixed],
        centre=np.array(scaling.centre) if scaling else np.zeros(len(names)),
        spread=np.array(scaling.spread) if scaling else np.ones(len(names)),
        notes=list(dict.fromkeys(table.notes)),
        _preparation=preparation,
    )


def _frame(X: Matrix, rows: Array, names: list[str]) -> Any:
    import pandas as pd

    index = pd.Index(rows, name="row")
    if is_sparse(X) and X.shape[0] * X.shape[1] > _DENSE_CELLS:
        # One column at a time, since the frame's own constructor may leave NaN for the zeros.
        by_column = X.tocsc()
        columns = (by_column[:, [position]] for position in range(len(names)))
        arrays = map(pd.arrays.SparseArray.from_spmatrix, columns)
        return pd.DataFrame(dict(zip(names, arrays, strict=True)), index)
    return pd.DataFrame(dense(X), index, names, copy=False)


def _texts(values: Any) -> tuple[str, ...]:
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return tuple(map(str, values if several else [] if values is None else [values]))


def _checked(record: Any) -> Any:
    try:
        return msgspec.convert(msgspec.structs.asdict(record), type(record))
    except msgspec.ValidationError as error:
        raise InvalidInput(f"an option is wrong: {str(error).replace('$.', '')}") from None
