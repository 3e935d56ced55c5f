"""Workbooks (.xlsx, .xls, .ods): the sheet and the header are found from the names asked for."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from gsc_cvx.errors import GscError, InvalidInput, option
from gsc_cvx.files import limits
from gsc_cvx.files.prepare.numbers import choose_decimal
from gsc_cvx.files.readers import marks, ods, xlsx
from gsc_cvx.files.readers.header import TOP_ROWS, Wanted, find_header
from gsc_cvx.files.readers.table import UNSAVED, Reading, Request, Table, listing, name_key, suggest
from gsc_cvx.files.readers.unpack import Content, require_unpackable
from gsc_cvx.files.readers.xls import Xls

_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")

Survey = xlsx.Xlsx | ods.Ods | Xls  # each measures its sheets, and finds their marks


class _Percentage(float):
    """A number that the workbook shows as a percentage, and a CSV export writes as one."""


def read_workbook(content: Content, wanted: Wanted, reading: Reading, request: Request) -> Table:
    """The values that the workbook was last saved with; no formula is evaluated."""
    source = content.source
    with content.open_seekable() as file:
        limits.require_at_most(limits.WORKBOOK_BYTES, file.seek(0, io.SEEK_END), "bytes", source)
        file.seek(0)
        data = file.read()
    try:
        survey = _survey(source, data)
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            sheet = _choose_sheet(source, book, survey, wanted, reading)
            title = sheet.name if len(book.sheet_names) > 1 else None
        limits.require_shape(sheet.height, sheet.width, source)
        rows = {number: row for number, row in _rows(sheet) if row.count("") < len(row)}
        _apply_marks(rows, sheet, survey, request)
    except (GscError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in calamine is no Exception
        raise InvalidInput(
            f"{source} cannot be read as a workbook ({error!s:.200}); save it as .xlsx or CSV. "
            "The name of a ZIP archive must end in .zip"
        ) from None
    del sheet
    table = _table(source, rows, wanted, reading)
    if title:
        table.notes.insert(0, f"Read the sheet {title!r}.")
    return table


def _survey(source: str, data: bytes) -> Survey:
    if not data.startswith(b"PK"):
        return Xls(source, data)
    archive = zipfile.ZipFile(io.BytesIO(data))
    require_unpackable(source, archive.infolist(), limits.WORKBOOK_BYTES)
    if damaged := archive.testzip():  # which also proves the stated sizes
        raise zipfile.BadZipFile(f"{damaged} is damaged")
    if xlsx.INDEX in archive.namelist():
        return xlsx.Xlsx(source, archive)
    if ods.CONTENT in archive.namelist():
        return ods.Ods(source, archive)
    raise zipfile.BadZipFile("it is neither .xlsx nor .ods")


def _choose_sheet(
    source: str, book: CalamineWorkbook, survey: Survey, wanted: Wanted, reading: Reading
) -> CalamineSheet:
    def load(name: str) -> CalamineSheet:
        survey.require_loadable(name)
        return book.get_sheet_by_name(name, load_merged_cells=False)

    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if (title := reading.sheet) is not None:
        for name in (sheet.name for sheet in sheets if name_key(sheet.name) == name_key(title)):
            return load(name)
        raise InvalidInput(f"{source} has no sheet {title!r}; {suggest(title, book.sheet_names)}")
    best = (-1, 0)
    rivals: list[str] = []
    for name in (sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible):
        sheet = load(name)
        top = (list(map(_as_text, row)) for _, row in islice(_rows(sheet), TOP_ROWS))
        if reading.is_headerless:  # nothing but its size tells a table from a page of notes
            rank = (int(sheet.height > 1 and sheet.width > 1), 0)
        else:
            rank = max(map(wanted.rank, top), default=(0, -1))
        if rank > best:
            best, rivals, chosen = rank, [], sheet
        if rank == best:
            rivals.append(name)
    if best[0] and len(rivals) > 1:
        raise InvalidInput(
            f"{source} has such a table on the sheets {listing(rivals)}; choose one with "
            f"{option('sheet')}"
        )
    return chosen


def _rows(sheet: CalamineSheet) -> Iterator[tuple[int, list[Any]]]:
    """Each row from the sheet's first, with its number, less the empty columns on the left."""
    return enumerate(sheet.iter_rows() if sheet.height else (), start=1)


def _apply_marks(
    rows: dict[int, list[Any]], sheet: CalamineSheet, survey: Survey, request: Request
) -> None:
    left = sheet.start[1] if sheet.start else 0
    for row, column, text in survey.marks(sheet.name):
        if not left < column <= left + sheet.width:
            continue
        cells, position = rows.setdefault(row, [""] * sheet.width), column - left - 1
        if text == marks.PERCENT:
            if type(cells[position]) in (int, float) and not request.fractions:
                cells[position] = _Percentage(cells[position])
        elif not request.lenient:
            cells[position] = UNSAVED if text == marks.PLACEHOLDER else text
        elif isinstance(survey, xlsx.Xlsx) and text != marks.PLACEHOLDER:
            cells[position] = text


def _table(source: str, rows: dict[int, list[Any]], wanted: Wanted, reading: Reading) -> Table:
    top = [list(map(_as_text, rows.get(number + 1, ()))) for number in range(TOP_ROWS)]
    header = find_header(source, top, wanted, reading)
    numbers = np.array(sorted(number for number in rows if number > header.end), dtype=int)
    cells = list(zip(*(rows.pop(number) for number in numbers.tolist()), strict=True))
    # Only the cells that were typed as text have a decimal mark.
    texts = [pa.array([c for c in column if type(c) is str], pa.large_string()) for column in cells]
    typed_as_text = Table(source, [], texts, numbers)
    choose_decimal(typed_as_text, reading.decimal, default=".")
    columns = [_as_column(column, typed_as_text.decimal) for column in cells]
    table = header.table(source, columns, numbers)
    table.decimal, table.known_decimal = typed_as_text.decimal, typed_as_text.known_decimal
    return table


def _as_column(cells: Sequence[Any], decimal: str | None) -> pa.Array:
    kinds = set(map(type, cells))
    if kinds <= {int, float}:
        return pa.array(np.array(cells, float))
    if kinds <= {int, float, str} and not any(cell for cell in cells if type(cell) is str):
        return pa.array([None if cell == "" else float(cell) for cell in cells], pa.float64())
    return pa.array([_as_text(cell, decimal) for cell in cells], pa.large_string())


def _as_text(cell: Any, decimal: str | None = ".") -> str:
    """A cell as text. A true number is written so that it reads back as itself."""
    if not isinstance(cell, float):
        return str(cell)
    text, unit = repr(cell).removesuffix(".0"), ""
    if isinstance(cell, _Percentage):  # by its digits, since 0.07 * 100 is not 7
        text, unit = f"{Decimal(text).scaleb(2):f}", "%"
    if _LIKE_THOUSANDS.fullmatch(text) and (decimal is None or unit):
        text += "0"
    return text.replace(".", decimal or ".") + unit
