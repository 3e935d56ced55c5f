"""What a workbook's values, as calamine reads them, do not tell: failures and percentages."""

import re
from typing import NamedTuple

from gsc_cvx.errors import InvalidInput
from gsc_cvx.files import limits

PERCENT = "%"  # a number that is shown as a percentage
PLACEHOLDER = "0"  # a formula's 0, from a program that could not calculate it
_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*\]')


class Mark(NamedTuple):
    """A cell, counted from 1, and `PERCENT`, `PLACEHOLDER` or the text that replaces its value."""

    row: int
    column: int
    text: str


def is_percent_format(code: str) -> bool:
    """Whether a number format multiplies by 100. A % in quotes is only shown."""
    return "%" in _LITERALS.sub("", code)


def require_compact(source: str, title: str, rows: int, columns: int, filled: int) -> None:
    """Calamine takes memory for every cell between the corners, however few are filled."""
    if rows * columns > max(limits.SPARSE_SHEET_CELLS, 20 * filled):
        raise InvalidInput(
            f"{source}: the sheet {title!r} has only {filled:,} cells, but they reach to row "
            f"{rows:,} and column {columns:,}. Delete those that lie far from the table"
        )


def require_text_within_limit(source: str, size: int) -> None:
    """Calamine copies a text for each cell that has it, although the file stores it once."""
    limits.require_at_most(limits.WORKBOOK_BYTES, size, "bytes or more when unpacked", source)
