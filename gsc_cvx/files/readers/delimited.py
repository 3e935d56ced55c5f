"""Text tables: cells between commas, semicolons, tabs, bars or runs of spaces."""

import csv
import re
from contextlib import suppress
from dataclasses import dataclass
from statistics import mode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from gsc_cvx.errors import InvalidInput
from gsc_cvx.files import limits
from gsc_cvx.files.prepare.numbers import choose_decimal
from gsc_cvx.files.readers.header import LIKE_NUMBER, TOP_ROWS, Wanted, filled_width, find_header
from gsc_cvx.files.readers.table import Reading, Table, flags, quote
from gsc_cvx.problem.validation import Array

_SEPARATORS = ",;\t|"
_BY_NAME = {"tab": "\t", "space": " "}


class _Top:
    """The first rows, as one separator splits them."""

    def __init__(self, text: str, separator: str) -> None:
        self.separator = separator
        self.rows: list[list[str]] = []
        self.last_lines: list[int] = []  # of each row, as a quoted cell can have several
        lines = _unpadded(text, separator).split("\n")
        reader = csv.reader((line + "\n" for line in lines), delimiter=separator)
        with suppress(csv.Error):  # with the wrong separator, a long row is one oversized cell
            for row in reader:
                self.rows.append(row)
                self.last_lines.append(reader.line_num)

    def regularity(self) -> tuple[int, int]:
        """The rows of the usual width that no other separator would split, and their numbers."""
        width = mode([len(row) for row in self.rows if filled_width(row)] or [0])
        rows = [row for row in self.rows if len(row) == width > 1]
        others = set(_SEPARATORS) - {self.separator}
        words = [[c for c in row[:200] if not LIKE_NUMBER.fullmatch(c.strip())] for row in rows]
        numbers = len(rows) * min(width, 200) - sum(map(len, words))
        return sum(others.isdisjoint("".join(row)) for row in words), numbers


@dataclass(frozen=True)
class _Layout:
    separator: str
    above: int  # the rows above the data, with a cell of several lines as one row
    names: int
    width: int  # of the rows of data, which may end in a spare separator


def read_delimited(source: str, text: str, wanted: Wanted, reading: Reading) -> Table:
    """The table in `text`, whose lines end in a line feed."""
    top = _split_top(source, text, wanted, reading)
    header = find_header(source, top.rows, wanted, reading)
    named = filled_width(header.names)
    widths = [len(row) for row in top.rows[header.end :] if len(row) >= named and any(row)]
    width = mode(widths or [len(header.names)])
    layout = _Layout(top.separator, header.end, min(len(header.names), width), width)
    skipped = top.last_lines[header.end - 1] if header.end else 0
    limits.require_shape(text.count("\n", 0, len(text.rstrip("\n"))) + 1 - skipped, width, source)
    body = "".join(_unpadded(text, top.separator).split("\n", skipped)[skipped:])
    encoded = body.rstrip("\n").encode() + b"\n"
    del body
    columns, rows = _parse(source, encoded, layout)
    _refuse_spare_cells(source, layout, columns, rows)
    if b'"' in encoded:
        _refuse_open_quotes(source, layout, columns, rows)
    table = header.table(source, columns[: layout.names], rows)
    # Semicolons are the separator of the countries that write 1.234 for a thousand and more.
    choose_decimal(table, reading.decimal, default=None if top.separator == ";" else ".")
    return table


def _split_top(source: str, text: str, wanted: Wanted, reading: Reading) -> _Top:
    """By the separator that gives the names asked for, or else the most regular rows."""
    lines = text.split("\n", TOP_ROWS)[:TOP_ROWS]
    longest = max(map(len, lines))
    limits.require_at_most(limits.ROW_CHARACTERS, longest, "characters in one row", source)
    text = "\n".join(lines)
    if reading.separator:
        return _Top(text, _BY_NAME.get(reading.separator, reading.separator))
    tops = [_Top(text, mark) for mark in [mark for mark in _SEPARATORS if mark in text] or ","]
    words = Wanted([name for name in wanted.names if not LIKE_NUMBER.fullmatch(name)])
    ranks = [max(map(words.rank, top.rows), default=(0, 0)) for top in tops]
    if max(ranks)[0]:
        return tops[ranks.index(max(ranks))]
    return max([*tops, _Top(text, " ")], key=_Top.regularity)


def _unpadded(text: str, separator: str) -> str:
    """The text without the spaces that would hide a quote, or count as further separators."""
    if separator == " ":
        text = text.replace("\t", " ")
        while "  " in text:
            text = text.replace("  ", " ")
        return text.replace(" \n", "\n").replace("\n ", "\n").strip(" ")
    padding = " \t".replace(separator, "")
    if not any(f'{space}"' in text for space in padding):
        return text
    quoted = rf'(^|[{separator}])[{padding}]*("[^"]*(?:""[^"]*)*")'
    return re.sub(quoted, r"\1\2", text, flags=re.MULTILINE)


def _parse(source: str, body: bytes, layout: _Layout) -> tuple[list[pa.Array], Array]:
    blank: list[int] = []
    ragged: list[arrow_csv.InvalidRow] = []

    def on_other_width(row: arrow_csv.InvalidRow) -> str:
        if row.text.replace(layout.separator, "").strip():
            ragged.append(row)
            return "error"
        blank.append(row.number)
        return "skip"

    keys = [str(position) for position in range(layout.width)]
    try:
        parsed = arrow_csv.read_csv(
            pa.BufferReader(body),
            arrow_csv.ReadOptions(
                column_names=keys, use_threads=False, block_size=limits.ROW_CHARACTERS
            ),
            arrow_csv.ParseOptions(
                delimiter=layout.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,  # they count in the numbering of rows
                invalid_row_handler=on_other_width,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.large_string())),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise InvalidInput(f"{source} cannot be read as CSV: {error!s:.200}") from None
        row, cells, text = ragged[0].number, ragged[0].actual_columns, ragged[0].text
        raise _wrong_width(source, layout, layout.above + row, cells, text) from None
    numbers = np.arange(1, parsed.num_rows + len(blank) + 1)
    rows = layout.above + np.delete(numbers, np.array(blank, dtype=int) - 1)
    return [column.combine_chunks() for column in parsed.columns], rows


def _refuse_spare_cells(source: str, layout: _Layout, columns: list[pa.Array], rows: Array) -> None:
    for column in columns[layout.names :]:
        for index in np.flatnonzero(flags(pc.not_equal(pc.utf8_trim_whitespace(column), "")))[:1]:
            text = layout.separator.join(cells[index].as_py() for cells in columns)
            raise _wrong_width(source, layout, rows[index], len(columns), text)


def _refuse_open_quotes(source: str, layout: _Layout, columns: list[pa.Array], rows: Array) -> None:
    """A quote that is never closed takes whole rows into one cell."""
    separators = min(max(layout.names - 1, 1), 200)
    whole_row = f"\n(?:[^\n{layout.separator}]*[{layout.separator}]){{{separators}}}"
    for number, column in enumerate(columns, start=1):
        if pc.match_substring(column, "\n").true_count:
            for index in np.flatnonzero(flags(pc.match_substring_regex(column, whole_row)))[:1]:
                raise InvalidInput(
                    f"{source}, row {rows[index]}, column {number}: a quote opens here and takes "
                    "in the rows below; close it or remove it"
                )


def _wrong_width(source: str, layout: _Layout, row: int, cells: int, text: str) -> InvalidInput:
    return InvalidInput(
        f"{source}, row {row}: {quote(text)} has {cells} cell{'s' * (cells != 1)}, but the table "
        f"has {layout.names} columns. Remove the row if it is not data, and put quotes "
        f"around any cell that contains {layout.separator!r}"
    )
