"""Columns that name rows or things, and so measure nothing that a model should weigh."""

import re

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput, option
from gsc_cvx.files.faults import passing
from gsc_cvx.files.prepare.numbers import has_leading_zeros
from gsc_cvx.files.readers.table import FEW_VALUES, Table

_NAME_OF_IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|key|uid)$|^id[\W_])|[a-z]I[Dd]$")
_TIES_BY_CHANCE = 10  # where so many are expected, a measurement has none once in 20,000 files


def refuse_text_identifier(table: Table, name: str) -> None:
    """Refuse a column of text that has a new value for most rows."""
    count = len(table.cells(name).unique().drop_null())
    if _is_many(count, table):
        raise InvalidInput(_complaint(table, name, f"{count:,} different values"))


def refuse_numeric_identifier(table: Table, name: str, values: Array) -> None:
    """Refuse a column of whole numbers that seem to have been issued, and not measured."""
    values = values[~np.isnan(values)]
    if (values != np.round(values)).any():
        return
    count = len(np.unique(values))
    if not _is_many(count, table):
        return
    if _NAME_OF_IDENTIFIER.search(name) or (count == len(values) and _are_serial(values)):
        raise InvalidInput(
            f"{_complaint(table, name, f'{count:,} different whole numbers')}; or, if it is a "
            f"measurement, list it in {option('features')}"
        )


def refuse_codes(table: Table, name: str) -> None:
    """Refuse a column of numbers that are written as codes are, such as the postcode 02134."""
    if has_leading_zeros(table.cells(name)):
        raise InvalidInput(
            f"{table.source}: column {name!r} has numbers that start with 0, as codes do. Pass "
            f"{passing('categorical', name)} or {passing('drop', name)}; or, if it is a "
            f"measurement, list it in {option('features')}"
        )


def _is_many(count: int, table: Table) -> bool:
    return count > max(FEW_VALUES, len(table.rows) / 2)


def _are_serial(values: Array) -> bool:
    """Whether different whole numbers are in order, or too close to have missed a tie by chance."""
    steps = np.diff(values)
    lower, upper = np.quantile(values, [0.25, 0.75])
    pairs_between = (len(values) / 2) ** 2 / 2
    expected_ties = pairs_between / (upper - lower)
    return bool((steps > 0).all() or (steps < 0).all() or expected_ties > _TIES_BY_CHANCE)


def _complaint(table: Table, name: str, content: str) -> str:
    return (
        f"{table.source}: column {name!r} has {content} in {len(table.rows):,} rows, like an "
        f"identifier. Pass {passing('drop', name)}"
    )
