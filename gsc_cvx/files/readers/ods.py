"""The size and the marks of an .ods workbook, taken from its XML."""

import zipfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from xml.etree import ElementTree

from gsc_cvx.files import limits
from gsc_cvx.files.prepare.numbers import spreadsheet_fault
from gsc_cvx.files.readers.marks import PERCENT, Mark, require_compact, require_text_within_limit
from gsc_cvx.files.readers.table import UNSAVED

CONTENT = "content.xml"
_OFFICE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "table", "text")
)
_CALC = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}"


class Ods:
    """All sheets are measured at once, since calamine loads them all when it opens the file."""

    def __init__(self, source: str, archive: zipfile.ZipFile) -> None:
        self._marked: dict[str, list[tuple[range, range, str]]] = defaultdict(list)
        extents: dict[str, tuple[int, int, int]] = {}
        size = 0
        for title, rows, columns, cell in _filled_cells(archive):
            height, width, filled = extents.get(title, (0, 0, 0))
            count = len(rows) * len(columns)
            extents[title] = (
                max(height, rows.stop - 1),
                max(width, columns.stop - 1),
                filled + count,
            )
            size += count * _text_length(cell)
            if text := _mark_of(cell):
                self._marked[title].append((rows, columns, text))
        require_text_within_limit(source, size)
        cells = sum(height * width for height, width, _ in extents.values())
        for title, extent in extents.items():
            require_compact(source, title, *extent)
        limits.require_at_most(limits.SHEET_CELLS, cells, "cells", source)

    def require_loadable(self, title: str) -> None:
        """Every sheet is, once the workbook has been measured."""

    def marks(self, title: str) -> Iterator[Mark]:
        """A sheet's errors, formulas that were never calculated, and percentages."""
        for rows, columns, text in self._marked[title]:
            yield from (Mark(row, column, text) for row, column in product(rows, columns))


def _filled_cells(
    archive: zipfile.ZipFile,
) -> Iterator[tuple[str, range, range, ElementTree.Element]]:
    """Each filled cell, with its sheet and the rows and columns that it is repeated in."""
    title, rows = "", range(1, 1)
    with archive.open(CONTENT) as file:
        for event, element in ElementTree.iterparse(file, ("start", "end")):
            if event == "start" and element.tag == f"{_TABLE}table":
                title, rows = element.get(f"{_TABLE}name", ""), range(1, 1)
            elif event == "end" and element.tag == f"{_TABLE}table-row":
                rows, columns = _following(rows, element, "rows"), range(1, 1)
                for cell in element:
                    columns = _following(columns, cell, "columns")
                    if len(cell) or cell.get(f"{_TABLE}formula") or _has_value(cell):
                        yield title, rows, columns, cell
                element.clear()


def _following(before: range, element: ElementTree.Element, axis: str) -> range:
    count = int(element.get(f"{_TABLE}number-{axis}-repeated", 1))
    return range(before.stop, before.stop + max(count, 0))


def _has_value(cell: ElementTree.Element) -> bool:
    return any(name.startswith(_OFFICE) for name in cell.attrib)


def _text_length(cell: ElementTree.Element) -> int:
    spaces = sum(abs(int(run.get(f"{_TEXT}c", 1))) for run in cell.iter(f"{_TEXT}s"))
    return spaces + max(sum(map(len, cell.itertext())), len(cell.get(f"{_OFFICE}string-value", "")))


def _mark_of(cell: ElementTree.Element) -> str | None:
    shown = cell.findtext(f"{_TEXT}p") or ""
    if spreadsheet_fault(shown):
        return shown
    if cell.get(f"{_CALC}value-type") == "error":  # in another language's words
        return "#VALUE!"
    if not len(cell) and not _has_value(cell):
        return UNSAVED
    return PERCENT if cell.get(f"{_OFFICE}value-type") == "percentage" else None
