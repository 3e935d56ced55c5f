"""The size and the marks of an .xlsx sheet, taken from its XML."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property, reduce
from xml.etree import ElementTree

from gsc_cvx.files import limits
from gsc_cvx.files.readers import marks
from gsc_cvx.files.readers.marks import Mark
from gsc_cvx.files.readers.table import UNSAVED

INDEX = "xl/workbook.xml"
_FORMULA_OR_ERROR = re.compile(rb"""[<:]f[ >]|t=["']e["']""")
_FILLED_CELL = re.compile(rb""" r=["']([A-Z]+)(\d+)["'][^>/]*>""")
_BUILT_IN_PERCENT_FORMATS = {"9", "10"}
_SHORTEST_TEXT_CELL = len('<c t="s"><v>0</v></c>')
_CHUNK_BYTES = 2**22


class Xlsx:
    """The parts of one workbook."""

    def __init__(self, source: str, archive: zipfile.ZipFile) -> None:
        self._source, self._archive = source, archive
        self._members = {name.lower(): name for name in archive.namelist()}
        self._index = self._part(INDEX)

    def require_loadable(self, title: str) -> None:
        """Refuse a sheet that would take far more memory than its size in the file suggests."""
        rows = columns = filled = 0
        for xml in self._chunks(title):
            if cells := _FILLED_CELL.findall(xml):
                letters, digits = zip(*cells, strict=True)
                columns = max(columns, *(_column(text.decode()) for text in set(letters)))
                rows, filled = max(rows, *map(int, set(digits))), filled + len(cells)
        marks.require_compact(self._source, title, rows, columns, filled)
        limits.require_at_most(limits.SHEET_CELLS, rows * columns, "cells", self._source)
        lengths, size = self._text_lengths, 0
        most_cells = self._archive.getinfo(self._member(title)).file_size // _SHORTEST_TEXT_CELL
        if most_cells * max(lengths, default=0) > limits.WORKBOOK_BYTES:
            for _, _, cell in self._cells(title):
                if cell.get("t") == "s" and (saved := cell.findtext("{*}v")):
                    size += lengths[int(saved)]
                    marks.require_text_within_limit(self._source, size)

    def marks(self, title: str) -> Iterator[Mark]:
        """A sheet's errors, formulas that were never calculated, and percentages."""
        styles = self._percent_styles()
        if not styles and not any(map(_FORMULA_OR_ERROR.search, self._chunks(title))):
            return
        zeros, calculated = defaultdict(list), set()
        for row, column, cell in self._cells(title):
            namespace = cell.tag.removesuffix("c")
            kind, saved = cell.get("t", "n"), cell.findtext(namespace + "v")
            is_formula = cell.find(namespace + "f") is not None
            if kind == "e" and saved:
                yield Mark(row, column, saved)
            elif is_formula and not saved and (saved, kind) != ("", "str"):  # that is empty text
                yield Mark(row, column, UNSAVED)
            elif saved and cell.get("s", "0") in styles:
                yield Mark(row, column, marks.PERCENT)
            if is_formula and saved == "0":
                zeros[column].append(row)
            elif is_formula and saved:
                calculated.add(column)
        # A program that cannot calculate asks the spreadsheet to do so, and stores 0 meanwhile.
        settings = self._index.find("{*}calcPr")
        if settings is not None and settings.get("fullCalcOnLoad") in ("1", "true"):
            for column in zeros.keys() - calculated:
                yield from (Mark(row, column, marks.PLACEHOLDER) for row in zeros[column])

    @cached_property
    def _text_lengths(self) -> list[int]:
        """The length of each text that cells can share."""
        lengths = []
        if member := self._members.get("xl/sharedstrings.xml"):
            with self._archive.open(member) as file:
                for _, item in ElementTree.iterparse(file):
                    if item.tag.rpartition("}")[2] == "si":
                        lengths.append(len("".join(item.itertext()).encode()))
                        item.clear()
        return lengths

    def _percent_styles(self) -> set[str]:
        if "xl/styles.xml" not in self._members:
            return set()
        styles, formats = self._part("xl/styles.xml"), set(_BUILT_IN_PERCENT_FORMATS)
        for custom in styles.iterfind("{*}numFmts/{*}numFmt"):
            if marks.is_percent_format(custom.get("formatCode", "")):
                formats.add(custom.attrib["numFmtId"])
        numbered = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        return {str(number) for number, style in numbered if style.get("numFmtId") in formats}

    def _cells(self, title: str) -> Iterator[tuple[int, int, ElementTree.Element]]:
        """Each cell with its row and column. One that states no place follows the one before."""
        number = 0
        with self._archive.open(self._member(title)) as file:
            for _, row in ElementTree.iterparse(file):
                if row.tag.endswith("}row") or row.tag == "row":
                    number, column = int(row.get("r", number + 1)), 0
                    for cell in row:
                        letters = cell.get("r", "").rstrip("0123456789")
                        column = _column(letters) if letters else column + 1
                        yield number, column, cell
                    row.clear()

    def _chunks(self, title: str) -> Iterator[bytes]:
        """A sheet's XML in parts that divide no tag."""
        rest = b""
        with self._archive.open(self._member(title)) as file:
            while chunk := file.read(_CHUNK_BYTES):
                whole, end, tail = chunk.rpartition(b">")
                yield rest + whole + end
                rest = tail

    def _member(self, title: str) -> str:
        sheets = self._index.iterfind(".//{*}sheet")
        attributes = next(sheet.attrib for sheet in sheets if sheet.get("name") == title)
        key = next(value for name, value in attributes.items() if name.endswith("}id"))
        links = self._part("xl/_rels/workbook.xml.rels")
        target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
        return self._members[(target[1:] if target.startswith("/") else f"xl/{target}").lower()]

    def _part(self, name: str) -> ElementTree.Element:
        return ElementTree.fromstring(self._archive.read(self._members[name]))


@cache
def _column(letters: str) -> int:
    """The number of a column such as AB, counted from 1."""
    return reduce(lambda total, letter: 26 * total + ord(letter) - 64, letters, 0)
