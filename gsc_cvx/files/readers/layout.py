"""How a text table is laid out: its separator, its header and the width of its rows."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import mode

from gsc_cvx.files import limits
from gsc_cvx.files.readers.header import LIKE_NUMBER, Header, Wanted, filled_width, find_header
from gsc_cvx.files.readers.table import Reading

QUOTED_CELL = r'"[^"]*(?:""[^"]*)*("|\Z)'  # the group is empty if the quote stays open
_SEPARATORS = ",;\t|"
_BY_NAME = {"tab": "\t", "space": " "}


@dataclass(frozen=True)
class Layout:
    """What the first rows tell of a text table."""

    separator: str
    header: Header
    lines_above: int  # more than the rows above the data, if a cell there has several lines
    width: int  # of the rows of data, which may end in a spare separator

    @property
    def named(self) -> int:
        """The number of columns that the header spans."""
        return min(len(self.header.names), self.width)


class _Top:
    """The first rows, as one separator splits them."""

    def __init__(self, text: str, separator: str) -> None:
        self.separator = separator
        self.rows: list[list[str]] = []
        self.last_lines: list[int] = []  # of each row, as a quoted cell can have several
        self.lines = unpadded(text, separator).split("\n")
        reader = csv.reader((line + "\n" for line in self.lines), delimiter=separator)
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


def find_layout(source: str, lines: Sequence[str], wanted: Wanted, reading: Reading) -> Layout:
    """The layout of a table that starts with these lines."""
    top = _split_top(source, lines, wanted, reading)
    header = find_header(source, top.rows, wanted, reading)
    named = filled_width(header.names)
    widths = [len(row) for row in top.rows[header.end :] if len(row) >= named and any(row)]
    width = mode(widths or [len(header.names)])
    if header.end and width == len(header.names) + 1 and _has_row_names(top, header.end, width):
        header = replace(header, names=["", *header.names], aliases=["", *header.aliases])
    return Layout(top.separator, header, top.last_lines[header.end - 1] if header.end else 0, width)


def unpadded(text: str, separator: str) -> str:
    """The text without the spaces that would hide a quote, or count as further separators."""
    if separator == " ":
        text = text.replace("\t", " ")
        while "  " in text:
            text = text.replace("  ", " ")
        return text.replace(" \n", "\n").replace("\n ", "\n").strip(" ")
    padding = " \t".replace(separator, "")
    if not any(f'{space}"' in text for space in padding):
        return text
    return re.sub(rf"(^|[{separator}])[{padding}]*({QUOTED_CELL})", r"\1\2", text, flags=re.M)


def _split_top(source: str, lines: Sequence[str], wanted: Wanted, reading: Reading) -> _Top:
    """By the separator that gives the names asked for, or else the most regular rows."""
    longest = max(map(len, lines))
    limits.require_at_most(limits.ROW_CHARACTERS, longest, "characters in one row", source)
    text = "".join(lines).removesuffix("\n")
    if reading.separator:
        return _Top(text, _BY_NAME.get(reading.separator, reading.separator))
    tops = [_Top(text, mark) for mark in [mark for mark in _SEPARATORS if mark in text] or ","]
    words = Wanted([name for name in wanted.names if not LIKE_NUMBER.fullmatch(name)])
    ranks = [max(map(words.rank, top.rows), default=(0, 0)) for top in tops]
    if max(ranks)[0]:
        return tops[ranks.index(max(ranks))]
    return max([*tops, _Top(text, " ")], key=_Top.regularity)


def _has_row_names(top: _Top, end: int, width: int) -> bool:
    """Whether rows start with a name that the header has no cell for, as R writes them.

    Such names all differ, and either have quotes or count the rows.
    """
    rows = [row for row in top.rows[end:] if len(row) == width]
    names = [row[0].strip() for row in rows]
    if len(set(names)) < len(names) or not any(row[-1].strip() for row in rows):
        return False
    is_quoted = top.lines[top.last_lines[end - 1]].startswith('"')
    counts = (list(map(str, range(first, first + len(names)))) for first in (0, 1))
    return is_quoted or names in counts
