"""Which of a table's first rows hold the names of its columns, in a text file or a sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from statistics import multimode

import pyarrow as pa

from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput, option
from gsc_cvx.files import limits
from gsc_cvx.files.faults import passing
from gsc_cvx.files.readers.table import MISSING_WORDS, Reading, Table, name_key, tidy_table

_DATA_ROWS = 30  # enough to tell what a column holds
_TELLING_CELLS = 200  # enough to know a row by, however wide the table
TOP_ROWS = limits.ROWS_ABOVE_HEADER + 1 + _DATA_ROWS
LIKE_NUMBER = re.compile(r"[-+−$€£.,(]{0,3}\d(?:[.,']?\d| \d{3})*\.?(?:[eE][-+]?\d+)?%?[-)]?")


@dataclass(frozen=True)
class Wanted:
    """The names by which to know the header."""

    names: Sequence[str]
    fitted: bool = False  # whether they are a training file's own, and so surely names

    def rank(self, row: Sequence[str]) -> tuple[int, int]:
        """How many of the names a row has, and its width; or else 0 and its number of words."""
        keys = set(name_key("\0".join(row)).split("\0"))
        if matches := len(keys & self.keys()):
            return matches, filled_width(row)
        cells = filter(None, map(str.strip, row[:_TELLING_CELLS]))
        return 0, sum(not LIKE_NUMBER.fullmatch(cell) for cell in cells)

    def keys(self) -> set[str]:
        """The first names, in the form in which they are compared."""
        return set(map(name_key, self.names[:_TELLING_CELLS])) - {""}


@dataclass(frozen=True)
class Header:
    """The names of the columns, and the number of rows above the data."""

    names: list[str]
    end: int
    note: str = ""
    aliases: list[str] = field(default_factory=list)  # from a second row of names
    numbered: bool = False

    def table(self, source: str, columns: Sequence[pa.Array], rows: Array) -> Table:
        """The cells below the header, under its names."""
        names = [*self.names, *[""] * len(columns)][: len(columns)]
        table = tidy_table(source, names, columns, rows)
        while self.numbered and table.columns[-1].null_count == len(table.rows):
            del table.names[-1], table.columns[-1]  # rows may end in a spare separator
        pairs = zip(self.aliases, names, strict=False)
        table.aliases = [(alias, name.strip()) for alias, name in pairs if name.strip()]
        table.notes += filter(None, [self.note])
        return table


class _Top:
    """The first rows, and the evidence on each that it holds names and not data.

    A name is a word above a column of numbers, or a word that its column never repeats although
    it repeats others. A column of identifiers or free text gives no evidence.
    """

    def __init__(self, rows: Sequence[Sequence[str]], missing: Sequence[str]) -> None:
        absent = {*MISSING_WORDS, *map(str.casefold, missing)}
        self.rows = rows
        self.filled = [index for index, row in enumerate(rows) if filled_width(row)]
        cells = [[cell.strip() for cell in row[:_TELLING_CELLS]] for row in rows]
        self.cells = [["" if c.casefold() in absent else c for c in row] for row in cells]
        self.counts = [Counter(column) for column in zip_longest(*self.cells, fillvalue="")]
        last = self.filled[-_DATA_ROWS:]
        self.width = max(multimode(len(rows[index]) for index in last), default=0)
        self.numeric, self.repetitive = set(), set()
        for j, column in enumerate(zip_longest(*(self.cells[i] for i in last), fillvalue="")):
            values = list(filter(None, column))
            if values and 2 * sum(map(_is_number, values)) >= len(values):
                self.numeric.add(j)
            elif values and 2 * sum(self.counts[j][value] > 1 for value in values) >= len(values):
                self.repetitive.add(j)

    def is_name(self, j: int, cell: str) -> bool:
        is_rare = j >= _TELLING_CELLS or self.counts[j][cell] == 1
        return not _is_number(cell) and (j in self.numeric or is_rare)

    def votes(self, index: int, columns: set[int] | None = None) -> tuple[int, int]:
        """The numbers of cells in a row that look like names, and like data."""
        columns = self.numeric | self.repetitive if columns is None else columns
        votes = [self.is_name(j, c) for j, c in enumerate(self.cells[index]) if c and j in columns]
        return sum(votes), len(votes) - sum(votes)

    def has_only_names(self, index: int) -> bool:
        """Whether a row has words above numbers, and nothing like data."""
        return self.votes(index, self.numeric)[0] > 0 and not self.votes(index)[1]

    def is_header(self, index: int, wanted: Wanted, *, trusted: bool) -> bool:
        names, data = self.votes(index, self.numeric)
        if names > data:
            return True
        for above in [i for i in self.filled if i < index][-1:]:
            names, data = self.votes(above)
            if data > names and len(self.rows[above]) == len(self.rows[index]):
                return False
        names, data = self.votes(index)
        if trusted or names > data or not data or self.counts_from_zero(index):
            return True
        keys, row = wanted.keys(), self.rows[index]
        return any(self.is_name(j, c.strip()) for j, c in enumerate(row) if name_key(c) in keys)

    def counts_from_zero(self, index: int) -> bool:
        """Whether a row is 0, 1, 2, ..., the names that pandas gives by default."""
        cells = list(filter(None, self.cells[index]))
        return len(cells) > 1 and cells == list(map(str, range(len(cells))))

    def is_second_header(self, index: int) -> bool:
        """Whether a row next to the header has further names, or units."""
        return index in self.filled and self.has_only_names(index) and self.votes(index)[0] > 1

    def is_preamble(self, index: int) -> bool:
        """Whether a row above data without a header is a title or a comment."""
        row, cells = self.rows[index], self.cells[index]
        if len(row) != self.width:
            if 2 * len(row) <= self.width or not any(map(_is_number, cells)):
                return True
        elif filled_width(row) == 1 < self.width - 1 and cells[0] and self.is_name(0, cells[0]):
            return True
        return self.has_only_names(index) or bool(re.match(r"#\s", row[0] + " "))


def find_header(
    source: str, rows: Sequence[Sequence[str]], wanted: Wanted, reading: Reading
) -> Header:
    """The header among the first `TOP_ROWS` rows. A row of data is never taken for it."""
    top = _Top(rows, reading.missing or ())
    if not top.filled:
        raise InvalidInput(f"{source} has no rows of data")
    if reading.is_headerless:
        return _without_header(source, top, wanted, reading)
    ranks = {i: wanted.rank(rows[i]) for i in top.filled if i <= limits.ROWS_ABOVE_HEADER}
    for index in sorted(ranks, key=ranks.__getitem__, reverse=True):
        matches = ranks[index][0]
        trusted = bool(reading.header or (matches and wanted.fitted))
        is_wide = 2 * filled_width(rows[index]) > top.width
        if (matches or is_wide) and top.is_header(index, wanted, trusted=trusted):
            return _header_at(top, index)
    raise InvalidInput(
        f"{source} seems to have no header. Pass {passing('header', False)} to call its columns "
        f"1, 2, ..., or name them with {option('names')}. If its first row does hold names, pass "
        f"{passing('header')}"
    )


def filled_width(row: Sequence[str]) -> int:
    """The number of cells up to the last one that is not blank."""
    return next((len(row) - k for k, cell in enumerate(reversed(row)) if cell.strip()), 0)


def _header_at(top: _Top, index: int) -> Header:
    if top.is_second_header(index + 1):
        upper = index
    elif top.is_second_header(index - 1):
        upper = index - 1
    else:
        note = f"The column names were taken from row {index + 1}." if index else ""
        if top.counts_from_zero(index):
            note = f"The numbers 0, 1, ... in row {index + 1} were taken for column names."
        return Header(list(top.rows[index]), index + 1, note)
    # The lower row has the names, unless it lacks or repeats some, as a row of units does.
    aliases, names = sorted(top.rows[upper : upper + 2], key=_count_names)
    names = [name.strip() or alias for name, alias in zip_longest(names, aliases, fillvalue="")]
    note = f"Rows {upper + 1} and {upper + 2} both name the columns."
    return Header(names, upper + 2, note, list(aliases))


def _without_header(source: str, top: _Top, wanted: Wanted, reading: Reading) -> Header:
    first = next((index for index in top.filled if not top.is_preamble(index)), top.filled[0])
    skipped = [index for index in top.filled if index < first]
    for index in (first, *skipped):
        if _has_the_names(top.rows[index], wanted, reading.names or ()):
            return _header_at(top, index)
    if reading.header and not any(len(top.rows[index]) == top.width for index in skipped):
        skipped, first = [first], first + 1
    note = f"The data was taken to start in row {first + 1}." if skipped else ""
    if not reading.names:
        return Header([str(j + 1) for j in range(top.width)], first, note, numbered=True)
    rows = [row for row in top.rows[first:] if len(row) == top.width]
    width = max(map(filled_width, rows), default=0)
    if not width <= len(reading.names) <= top.width:
        raise InvalidInput(
            f"{source} has {width:,} columns, and there are {len(reading.names):,} names for them. "
            f"Give one name for each of its columns with {option('names')}"
        )
    for index in skipped:
        _refuse_other_order(source, top.rows[index], reading.names)
    return Header(list(reading.names), first, note)


def _has_the_names(row: Sequence[str], wanted: Wanted, given: Sequence[str]) -> bool:
    """Whether a row is a header with the `given` names, in any order, and so renames nothing.

    A later file needs only those that the model uses.
    """
    keys = [name_key(cell) for cell in row if cell.strip()]
    words = {name_key(name) for name in wanted.names if not _is_number(name)}
    shared = set(map(name_key, given)).intersection(keys)
    if not words or not words.issubset(keys) or shared & _repeats(keys):
        return False
    return 2 * len(shared) > len(given) if wanted.fitted else 0 < len(shared) == len(given)


def _repeats(keys: Sequence[str]) -> set[str]:
    return {key for key, count in Counter(keys).items() if count > 1}


def _refuse_other_order(source: str, row: Sequence[str], given: Sequence[str]) -> None:
    """Names replace a header by position, so one that it has elsewhere would go to other data."""
    keys = list(map(name_key, row))
    known = set(keys) - {""}
    for position, (name, key) in enumerate(zip(given, keys, strict=False), start=1):
        if len(row) >= len(given) and name_key(name) != key and name_key(name) in known:
            raise InvalidInput(
                f"{source} has a header with {name!r} as column {keys.index(name_key(name)) + 1}, "
                f"but {option('names')} gives that name to column {position}"
            )


def _is_number(cell: str) -> bool:
    return bool(LIKE_NUMBER.fullmatch(cell))


def _count_names(row: Sequence[str]) -> int:
    return len({cell.strip() for cell in row if cell.strip()[:1] not in "(["})
