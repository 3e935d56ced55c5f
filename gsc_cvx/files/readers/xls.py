"""The size and the marks of an .xls workbook, which xlrd reads."""

import io
from collections.abc import Iterator

import xlrd

from gsc_cvx.files import limits
from gsc_cvx.files.readers import marks
from gsc_cvx.files.readers.marks import Mark


class Xls:
    """All sheets are measured at once, since calamine loads them all when it opens the file."""

    def __init__(self, source: str, data: bytes) -> None:
        self._book = xlrd.open_workbook(
            file_contents=data, logfile=io.StringIO(), formatting_info=True, ragged_rows=True
        )
        size = cells = 0
        for sheet in self._book.sheets():
            rows = [sheet.row_values(row) for row in range(sheet.nrows)]
            size += sum(len(cell) for row in rows for cell in row if isinstance(cell, str))
            cells += sheet.nrows * sheet.ncols
        marks.require_text_within_limit(source, size)
        limits.require_at_most(limits.SHEET_CELLS, cells, "cells", source)

    def require_loadable(self, title: str) -> None:
        """Every sheet is, once the workbook has been measured."""

    def marks(self, title: str) -> Iterator[Mark]:
        """A sheet's errors and percentages."""
        book, sheet = self._book, self._book.sheet_by_name(title)
        codes = (book.format_map[style.format_key].format_str for style in book.xf_list)
        is_percent = [marks.is_percent_format(code or "") for code in codes]
        for row in range(sheet.nrows):
            for column, cell in enumerate(sheet.row(row)):
                if cell.ctype == xlrd.XL_CELL_ERROR:
                    yield Mark(row + 1, column + 1, xlrd.error_text_from_code[cell.value])
                elif cell.ctype == xlrd.XL_CELL_NUMBER and is_percent[cell.xf_index]:
                    yield Mark(row + 1, column + 1, marks.PERCENT)
