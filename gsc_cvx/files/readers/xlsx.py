"""What calamine does not tell of an .xlsx sheet, taken from its XML."""

import io
import math
import re
import zipfile
from collections.abc import Iterator
from functools import reduce
from xml.etree import ElementTree

from gsc_cvx.errors import InvalidInput
from gsc_cvx.files import limits
from gsc_cvx.files.readers.table import UNSAVED

INDEX = "xl/workbook.xml"
_FORMULA_OR_ERROR = re.compile(rb'[<:]f[ >]|t="e"')
_STATED_CORNER = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]+\d+)"')
_FILLED_CELL = re.compile(rb'[<:]c r="([A-Z]+\d+)"[^>/]*>')


def refuse_stray_cells(source: str, archive: zipfile.ZipFile, title: str) -> None:
    """Calamine takes memory for every cell between the corners, however few are filled."""
    with archive.open(_member(archive, title)) as file:
        start = file.read(2**12)
        corner = _STATED_CORNER.search(start)
        if corner and math.prod(_place(corner[1].decode())) <= limits.SPARSE_SHEET_CELLS:
            return
        xml = start + file.read()
    rows = columns = count = 0
    for cell in _FILLED_CELL.finditer(xml):
        row, column = _place(cell[1].decode())
        rows, columns, count = max(rows, row), max(columns, column), count + 1
    if rows * columns > max(limits.SPARSE_SHEET_CELLS, 20 * count):
        raise InvalidInput(
            f"{source}: the sheet {title!r} has only {count:,} cells, but they reach to row "
            f"{rows:,} and column {columns:,}. Delete those that lie far from the table"
        )


def error_cells(archive: zipfile.ZipFile, title: str) -> Iterator[tuple[int, int, str]]:
    """The row, column and text of errors and of formulas without a value, which read as empty."""
    xml = archive.read(_member(archive, title))
    if not _FORMULA_OR_ERROR.search(xml):
        return
    for _, row in ElementTree.iterparse(io.BytesIO(xml)):
        if row.tag.endswith("}row"):
            formula, value = (row.tag.removesuffix("row") + tag for tag in "fv")
            for cell in row:
                kind, saved = cell.get("t", "n"), cell.findtext(value)
                if kind == "e" and saved:
                    yield *_place(cell.get("r", "0")), saved
                elif cell.find(formula) is not None and not saved and (saved, kind) != ("", "str"):
                    yield *_place(cell.get("r", "0")), UNSAVED  # but one may well give empty text
            row.clear()


def _member(archive: zipfile.ZipFile, title: str) -> str:
    sheets = ElementTree.fromstring(archive.read(INDEX)).iterfind(".//{*}sheet")
    attributes = next(sheet.attrib for sheet in sheets if sheet.get("name") == title)
    key = next(value for name, value in attributes.items() if name.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _place(reference: str) -> tuple[int, int]:
    """The row and the column of a cell such as AB12, counted from 1."""
    letters = reference.rstrip("0123456789")
    column = reduce(lambda total, letter: 26 * total + ord(letter) - 64, letters, 0)
    return int(reference[len(letters) :]), column
