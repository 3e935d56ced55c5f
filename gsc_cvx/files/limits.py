"""The sizes past which a file is refused. docs/data-files.md and docs/files.md state them."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from gsc_cvx.errors import InvalidInput

DATA_BYTES = 4 * 2**30
WORKBOOK_BYTES = 2**30
LINE_BYTES = 2**27  # of a text file, or a compressed one
ROW_CHARACTERS = 2**24  # of a text table
ROWS = 20_000_000
COLUMNS = 100_000
CELLS = 500_000_000
SHEET_CELLS = 100_000_000  # between the corners
SPARSE_SHEET_CELLS = 10_000_000  # between the corners, where under one in twenty is filled
CATEGORIES = 1_000
SPARSE_COLUMNS = 5_000_000
ROWS_ABOVE_HEADER = 100

RESULT_BYTES = 8 * 2**30
RESULT_HEADER_BYTES = 256 * 2**20
RESULT_EXPANSION = 64  # unpacked bytes per byte of the file


def require_at_most(limit: int, count: int, things: str, subject: object) -> None:
    """Refuse a `subject` that has more than `limit` of something."""
    if count > limit:
        raise InvalidInput(f"{subject} has {count:,} {things}; the limit is {limit:,}")


def require_shape(rows: int, columns: int, subject: object) -> None:
    """Refuse a table that is too long, too wide or too large."""
    require_at_most(ROWS, rows, "rows", subject)
    require_at_most(COLUMNS, columns, "columns", subject)
    require_at_most(CELLS, rows * columns, "cells", subject)


@contextmanager
def refusing_overflow() -> Iterator[None]:
    """A stranger's weights and settings can each be finite while their products are not."""
    try:
        with np.errstate(over="raise", invalid="raise"):
            yield
    except ArithmeticError:
        raise InvalidInput("the model's weights and settings overflow on this data") from None
