"""CSV and TSV, with the separator and the header found from the column names asked for."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from gsc_cvx.errors import InvalidInput
from gsc_cvx.files import limits
from gsc_cvx.files.prepare.numbers import decimal_mark
from gsc_cvx.files.readers.table import Table, flags, header_rank, quote, tidy_table
from gsc_cvx.problem.validation import Array

_SEPARATORS = ",;\t|"
_LONGEST_ROW = 2**24


@dataclass(frozen=True)
class _Header:
    rank: tuple[int, int]
    separator: str
    names: list[str]
    row: int  # counted from 1, with a cell of several lines as one row
    last_line: int
    width: int  # of the rows below, which may end in a spare separator


def read_delimited(source: str, text: str, wanted: Sequence[str]) -> Table:
    """The table in `text`, whose lines end in a line feed."""
    lines = text.split("\n", limits.ROWS_ABOVE_HEADER + 1)
    header = _find_header(source, lines[: limits.ROWS_ABOVE_HEADER + 1], wanted)
    body = "\n".join(lines[header.last_line :]).rstrip("\n").encode() + b"\n"
    del lines
    limits.require_shape(body.count(b"\n"), header.width, source)
    columns, rows = _parse(source, body, header)
    _refuse_spare_cells(source, header, columns, rows)
    if b'"' in body:
        _refuse_open_quotes(source, header, columns, rows)
    table = tidy_table(source, header.names, columns[: len(header.names)], rows)
    # Semicolons are the separator of the countries that write 1.234 for a thousand and more.
    table.decimal = decimal_mark(table, default=None if header.separator == ";" else ".")
    if header.row > 1:
        table.notes.append(f"The column names were taken from row {header.row}.")
    return table


def _find_header(source: str, lines: list[str], wanted: Sequence[str]) -> _Header:
    for line in lines:
        limits.require_at_most(_LONGEST_ROW, len(line), "characters in one row", source)
    used = [mark for mark in _SEPARATORS if any(mark in line for line in lines)] or [","]
    headers = [_best_header(lines, separator, wanted) for separator in used]
    header = max(headers, key=lambda header: header.rank)
    if not header.rank[1]:
        raise InvalidInput(f"{source} has no row of column names; add one above the data")
    return header


def _best_header(lines: list[str], separator: str, wanted: Sequence[str]) -> _Header:
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    rows: list[list[str]] = []
    last_lines = []
    try:
        for row in reader:
            rows.append(row)
            last_lines.append(reader.line_num)
    except csv.Error:  # with the wrong separator, a long row is one oversized cell
        rows.append([])
        last_lines.append(reader.line_num)
    ranks = [header_rank(row, wanted) for row in rows]
    best = ranks.index(max(ranks))
    names = rows[best]
    named = max((position + 1 for position, name in enumerate(names) if name.strip()), default=0)
    widths = [len(row) for row in rows[best + 1 :] if len(row) >= named and any(row)]
    width = mode(widths or [len(names)])
    return _Header(ranks[best], separator, names[:width], best + 1, last_lines[best], width)


def _parse(source: str, body: bytes, header: _Header) -> tuple[list[pa.Array], Array]:
    blank: list[int] = []
    ragged: list[arrow_csv.InvalidRow] = []

    def on_other_width(row: arrow_csv.InvalidRow) -> str:
        if row.text.replace(header.separator, "").strip():
            ragged.append(row)
            return "error"
        blank.append(row.number)
        return "skip"

    keys = [str(position) for position in range(header.width)]
    try:
        parsed = arrow_csv.read_csv(
            pa.BufferReader(body),
            arrow_csv.ReadOptions(column_names=keys, use_threads=False, block_size=_LONGEST_ROW),
            arrow_csv.ParseOptions(
                delimiter=header.separator,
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
        raise _wrong_width(source, header, header.row + row, cells, text) from None
    numbers = np.arange(1, parsed.num_rows + len(blank) + 1)
    rows = header.row + np.delete(numbers, np.array(blank, dtype=int) - 1)
    return [column.combine_chunks() for column in parsed.columns], rows


def _refuse_spare_cells(source: str, header: _Header, columns: list[pa.Array], rows: Array) -> None:
    for column in columns[len(header.names) :]:
        for index in np.flatnonzero(flags(pc.not_equal(pc.utf8_trim_whitespace(column), "")))[:1]:
            text = header.separator.join(cells[index].as_py() for cells in columns)
            raise _wrong_width(source, header, rows[index], len(columns), text)


def _refuse_open_quotes(source: str, header: _Header, columns: list[pa.Array], rows: Array) -> None:
    """A quote that is never closed takes whole rows into one cell."""
    separators = min(max(len(header.names) - 1, 1), 200)
    whole_row = f"\n(?:[^\n{header.separator}]*[{header.separator}]){{{separators}}}"
    for number, column in enumerate(columns, start=1):
        if pc.match_substring(column, "\n").true_count:
            for index in np.flatnonzero(flags(pc.match_substring_regex(column, whole_row)))[:1]:
                raise InvalidInput(
                    f"{source}, row {rows[index]}, column {number}: a quote opens here and takes "
                    "in the rows below; close it or remove it"
                )


def _wrong_width(source: str, header: _Header, row: int, cells: int, text: str) -> InvalidInput:
    return InvalidInput(
        f"{source}, row {row}: {quote(text)} has {cells} cell{'s' * (cells != 1)}, but the table "
        f"has {len(header.names)} columns. Remove the row if it is not data, and put quotes "
        f"around any cell that contains {header.separator!r}"
    )
