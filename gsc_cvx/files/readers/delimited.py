"""Text tables: cells between commas, semicolons, tabs, bars or runs of spaces."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.files import limits
from gsc_cvx.files.prepare.numbers import SAMPLE_CELLS, choose_decimal
from gsc_cvx.files.readers.columns import NumberColumn, joined
from gsc_cvx.files.readers.header import Wanted
from gsc_cvx.files.readers.layout import QUOTED_CELL, Layout, find_layout, unpadded
from gsc_cvx.files.readers.table import Reading, Request, Table, flags, quote, trimmed
from gsc_cvx.files.readers.text import Text, next_block

Block = tuple[list[pa.Array], Array]  # some rows' columns of text, and the rows' numbers
_BLOCK_CHARACTERS = 2**20
_BLOCK_CHARACTERS_PER_COLUMN = 2**12  # so that a wide table too has many rows in each block


def read_delimited(
    text: Text, lines: Sequence[str], wanted: Wanted, reading: Reading, request: Request
) -> Table:
    """The table in a text that starts with these `lines`."""
    source, layout = text.source, find_layout(text.source, lines, wanted, reading)
    limits.require_shape(text.line_count - layout.lines_above, layout.width, source)
    blocks = _blocks(text, layout)
    first = _first_rows(source, blocks)
    top = layout.header.table(source, *first)
    # Semicolons are the separator of the countries that write 1.234 for a thousand and more.
    choose_decimal(top, reading.decimal, default=None if layout.separator == ";" else ".")
    names = {"", *request.numeric(top)}
    numeric = [j for j in range(layout.named) if layout.header.names[j].strip() in names]
    # One large allocation goes back to the system when it is freed, which many small ones do not.
    storage = np.empty((len(numeric), text.line_count))
    numbers = {j: NumberColumn(row, top.decimal) for j, row in zip(numeric, storage, strict=True)}
    columns, rows = _gather(chain([first], blocks), numbers)
    if again := [j for j, column in enumerate(columns) if column is None]:
        texts, _ = _gather(_some_columns(_blocks(text, layout), again), {})
        for j, cells in zip(again, texts, strict=True):
            columns[j] = cells
    table = layout.header.table(source, columns, rows)
    table.decimal, table.known_decimal = top.decimal, top.known_decimal
    return table


def _first_rows(source: str, blocks: Iterator[Block]) -> Block:
    """Enough rows to tell the decimal mark by."""
    first, cells = [], 0
    for columns, rows in blocks:
        first.append((columns, rows))
        cells += len(columns) * len(rows)
        if cells >= SAMPLE_CELLS:
            break
    if not first:
        raise InvalidInput(f"{source} has no rows of data")
    return _gather(iter(first), {})


def _some_columns(blocks: Iterator[Block], positions: Sequence[int]) -> Iterator[Block]:
    for columns, rows in blocks:
        yield [columns[j] for j in positions], rows


def _gather(blocks: Iterator[Block], numbers: dict[int, NumberColumn]) -> Block:
    """Whole columns. One that goes into `numbers` is `None` if its text is needed after all."""
    texts: dict[int, list[pa.Array]] = {}
    rows: list[Array] = []
    for columns, block_rows in blocks:
        for j, cells in enumerate(columns):
            if j not in numbers:
                texts.setdefault(j, []).append(cells)
            elif not numbers[j].extend(cells) and not rows:  # so far, no text has been let go
                del numbers[j]
                texts[j] = [cells]
        rows.append(block_rows)
    positions = sorted({*numbers, *texts})
    whole = [numbers[j].cells() if j in numbers else joined(texts.pop(j)) for j in positions]
    return whole, np.concatenate(rows)


def _blocks(text: Text, layout: Layout) -> Iterator[Block]:
    """The rows below the header, some thousands at a time."""
    source, above = text.source, layout.header.end
    lines = islice(text, layout.lines_above, None)
    size = max(_BLOCK_CHARACTERS, _BLOCK_CHARACTERS_PER_COLUMN * layout.width)
    while block := next_block(lines, min(size, limits.ROW_CHARACTERS)):
        longest = max(map(len, block))
        limits.require_at_most(limits.ROW_CHARACTERS, longest, "characters in one row", source)
        body, overrun = _whole_rows("".join(block), lines, layout.separator)
        columns, rows, above = _parse(source, body, layout, above)
        _refuse_spare_cells(source, layout, columns, rows)
        if '"' in body:
            _refuse_open_quotes(source, layout, columns, rows)
        limits.require_at_most(limits.ROW_CHARACTERS, overrun, "characters in one row", source)
        yield [trimmed(cells) for cells in columns[: layout.named]], rows


def _whole_rows(block: str, lines: Iterator[str], separator: str) -> tuple[str, int]:
    """A block with the further lines of a quoted cell that it ends in, and their length."""
    parts, overrun = [block], 0
    body = tail = unpadded(block, separator)
    while _ends_in_quotes(tail, separator) and overrun <= limits.ROW_CHARACTERS:
        if not (line := next(lines, "")):
            break
        parts.append(line)
        tail, overrun = unpadded('"' + line, separator), overrun + len(line)
    if overrun:
        body = unpadded("".join(parts), separator)
    return body.removesuffix("\n") + "\n", overrun


def _ends_in_quotes(text: str, separator: str) -> bool:
    if '"' not in text:
        return False
    last = deque(re.finditer(rf"(?<![^{separator}\n]){QUOTED_CELL}", text), maxlen=1)
    return bool(last) and not last[0][1]


def _parse(source: str, body: str, layout: Layout, above: int) -> tuple[list[pa.Array], Array, int]:
    """The columns and row numbers of a text with rows `above` it, and its last row's number."""
    blank: list[int] = []
    ragged: list[arrow_csv.InvalidRow] = []

    def on_other_width(row: arrow_csv.InvalidRow) -> str:
        if row.text.replace(layout.separator, "").strip():
            ragged.append(row)
            return "error"
        blank.append(row.number)
        return "skip"

    keys, encoded = [str(position) for position in range(layout.width)], body.encode()
    try:
        parsed = arrow_csv.read_csv(
            pa.BufferReader(encoded),
            arrow_csv.ReadOptions(
                column_names=keys, use_threads=False, block_size=len(encoded) + 1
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
        raise _wrong_width(source, layout, above + row, cells, text) from None
    numbers = np.arange(1, parsed.num_rows + len(blank) + 1)
    rows = above + np.delete(numbers, np.array(blank, dtype=int) - 1)
    return [column.combine_chunks() for column in parsed.columns], rows, above + len(numbers)


def _refuse_spare_cells(source: str, layout: Layout, columns: list[pa.Array], rows: Array) -> None:
    for column in columns[layout.named :]:
        for index in np.flatnonzero(flags(pc.not_equal(pc.utf8_trim_whitespace(column), "")))[:1]:
            text = layout.separator.join(cells[index].as_py() for cells in columns)
            raise _wrong_width(source, layout, rows[index], len(columns), text)


def _refuse_open_quotes(source: str, layout: Layout, columns: list[pa.Array], rows: Array) -> None:
    """A quote that is never closed takes whole rows into one cell."""
    separators = min(max(layout.named - 1, 1), 200)
    whole_row = f"\n(?:[^\n{layout.separator}]*[{layout.separator}]){{{separators}}}"
    for number, column in enumerate(columns, start=1):
        if pc.match_substring(column, "\n").true_count:
            for index in np.flatnonzero(flags(pc.match_substring_regex(column, whole_row)))[:1]:
                raise InvalidInput(
                    f"{source}, row {rows[index]}, column {number}: a quote opens here and takes "
                    "in the rows below; close it or remove it"
                )


def _wrong_width(source: str, layout: Layout, row: int, cells: int, text: str) -> InvalidInput:
    return InvalidInput(
        f"{source}, row {row}: {quote(text)} has {cells} cell{'s' * (cells != 1)}, but the table "
        f"has {layout.named} columns. Remove the row if it is not data, and put quotes "
        f"around any cell that contains {layout.separator!r}"
    )
