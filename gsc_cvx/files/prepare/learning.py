"""What a training file's rows decide about its features: kinds, categories, medians and scales."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.files.prepare import weighted
from gsc_cvx.files.prepare.categories import categories_of
from gsc_cvx.files.prepare.features import Column, NamedFeatures
from gsc_cvx.files.prepare.identifiers import (
    refuse_codes,
    refuse_numeric_identifier,
    refuse_text_identifier,
)
from gsc_cvx.files.prepare.missing import no_values
from gsc_cvx.files.prepare.numbers import measurements, refuse_merged_numbers
from gsc_cvx.files.readers.table import Table, listing

# A matrix is sparse if 0/1 features make it this wide, and so many times as wide as its table.
_SPARSE_WIDTH = 200
_SPARSE_GROWTH = 4


def learn_column(table: Table, name: str, *, is_category: bool, is_chosen: bool) -> Column:
    """A feature's categories or its unit.

    Args:
        table: The rows that count.
        name: The column.
        is_category: Whether its values are categories, and not numbers.
        is_chosen: Whether the user has named it as a feature.
    """
    if is_category:
        if name not in table.categorical:
            refuse_text_identifier(table, name)
        if not (categories := categories_of(table, name)):
            raise no_values(table, name)
        return Column(name, categories)
    values, unit = measurements(table, name, is_feature=True)
    if np.isnan(values).all():
        raise no_values(table, name)
    if not is_chosen:
        refuse_numeric_identifier(table, name, values)
        refuse_codes(table, name)
    refuse_merged_numbers(table, name, values)
    return Column(name, unit=unit)


def with_filling(table: Table, column: Column, counted: Array, weights: Array) -> Column:
    """A column with what takes the place of its missing cells.

    Args:
        table: All the rows.
        column: A column of the table.
        counted: The mask of the rows, fitted or held out, whose weight in the file is not 0.
        weights: The weight of each row in the fit, which is 0 if it is held out.
    """
    values = column.read(table, counted)
    absent = np.isnan(values)
    if not weights[~absent].any():
        raise no_values(table, column.name)
    median = None if column.categories else weighted.median(values[~absent], weights[~absent])
    return replace(column, median=median, marks_missing=bool(absent[counted].any()))


def named_features(
    table: Table, columns: Sequence[Column], *, fill_missing: bool, pools_rare: bool = False
) -> NamedFeatures:
    """The features that these columns give, once their categories are coded as 0 and 1."""
    if text := [column.name for column in columns if column.categories]:
        table.notes.append(f"One-hot encoded: {listing(text)}.")
    names = [name for column in columns for name in column.feature_names()]
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise InvalidInput(f"{table.source} gives two features named {name!r}; rename a column")
    sparse = len(names) >= max(_SPARSE_WIDTH, _SPARSE_GROWTH * len(columns))
    return NamedFeatures(list(columns), fill_missing, sparse, pools_rare)
