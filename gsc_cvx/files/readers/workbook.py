"""Excel workbooks: the sheet and the header are found from the column names asked for."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from typing import Any

import numpy as np
import openpyxl
import pyarrow as pa

from gsc_cvx.errors import GscError, InvalidInput
from gsc_cvx.files import limits
from gsc_cvx.files.prepare.numbers import decimal_mark
from gsc_cvx.files.readers.table import Table, header_rank, listing, name_key, suggest, tidy_table

_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def read_workbook(source: str, data: bytearray, wanted: Sequence[str], sheet: str | None) -> Table:
    """The values that the workbook was last saved with; no formula is evaluated."""
    file = io.BytesIO(data)
    try:
        unpacked = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
        limits.require_at_most(limits.WORKBOOK_BYTES, unpacked, "bytes when unpacked", source)
        with (
            warnings.catch_warnings(action="ignore"),  # about styles and other things not read
            closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book,
        ):
            return _read_sheet(source, _choose_sheet(source, book, wanted, sheet), wanted)
    except (GscError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever its ZIP and XML parsers raise
        raise InvalidInput(
            f"{source} cannot be read as a workbook ({error!s:.200}); save it as .xlsx or CSV"
        ) from None


def _choose_sheet(source: str, book: Any, wanted: Sequence[str], title: str | None) -> Any:
    if title is not None:
        for sheet in book.worksheets:
            if name_key(sheet.title) == name_key(title):
                return sheet
        raise InvalidInput(f"{source} has no sheet {title!r}; {suggest(title, book.sheetnames)}")
    sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    ranks = [max(header_rank(row, wanted) for row in _top_rows(sheet)) for sheet in sheets]
    best = max(ranks)
    rivals = [sheet.title for sheet, rank in zip(sheets, ranks, strict=True) if rank == best]
    if best[0] and len(rivals) > 1:
        raise InvalidInput(
            f"{source} has these columns on the sheets {listing(rivals)}; choose one with --sheet"
        )
    return sheets[ranks.index(best)]


def _read_sheet(source: str, sheet: Any, wanted: Sequence[str]) -> Table:
    top = _top_rows(sheet)
    names = max(top, key=lambda row: header_rank(row, wanted))
    if not header_rank(names, wanted)[1]:
        raise InvalidInput(f"{source} has no row of column names; add one above the data")
    header_row = top.index(names) + 1
    width = max(position + 1 for row in top for position, cell in enumerate(row) if cell)
    filled = dict(_filled_rows(source, sheet, header_row + 1, width))
    columns = [_as_column([row[position] for row in filled.values()]) for position in range(width)]
    table = tidy_table(source, [*names, *[""] * width][:width], columns, np.array(list(filled)))
    table.decimal = decimal_mark(table, default=".")
    if header_row > 1 or len(sheet.parent.worksheets) > 1:
        table.notes.append(f"The column names were taken from row {header_row} of {sheet.title!r}.")
    return table


def _top_rows(sheet: Any) -> list[list[str]]:
    sheet.reset_dimensions()  # some programs write a wrong size, which would cut the table short
    rows = islice(sheet.iter_rows(values_only=True), limits.ROWS_ABOVE_HEADER + 1)
    return [[_as_text(cell) for cell in row] for row in rows] or [[]]


def _filled_rows(source: str, sheet: Any, first: int, width: int) -> Iterator[tuple[int, tuple]]:
    rows = sheet.iter_rows(min_row=first, max_col=width, values_only=True)
    for number, row in enumerate(rows, start=first):
        limits.require_shape(number, width, source)
        if row.count(None) < width:
            yield number, row


def _as_column(cells: list[Any]) -> pa.Array:
    if all(cell is None or type(cell) in (int, float) for cell in cells):
        return pa.array([None if cell is None else float(cell) for cell in cells], pa.float64())
    return pa.array(map(_as_text, cells), pa.large_string())


def _as_text(cell: Any) -> str:
    text = "" if cell is None else str(cell)
    # A true number among typed ones must never be read as having a thousands point.
    return text + "0" if isinstance(cell, float) and _LIKE_THOUSANDS.fullmatch(text) else text
