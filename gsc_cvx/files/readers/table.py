"""A file's cells under their column names, and how names are matched."""

import copy
import difflib
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import asdict, replace

from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput, option
from gsc_cvx.files.faults import Faults
from gsc_cvx.files.results.container import Record

MISSING_WORDS = ["na", "n/a", "#n/a", "nan", "null", "?"]
UNSAVED = "#FORMULA!"  # stands for a workbook's formula that has no saved value
FEW_VALUES = 20  # so many can be categories, however short the file
_NAMES_TO_SEARCH = 10_000
_SUGGESTIONS = 10

Format = Literal["csv", "excel", "parquet", "libsvm", "arff", "stata", "sas"]
Separator = Literal[",", ";", "tab", "|", "space"]


class Reading(Record, frozen=True):
    """What the user has said about how to read a file; `None` leaves it to the reader."""

    format: Format | None = None
    sheet: str | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    separator: Separator | None = None
    header: bool | None = None
    names: list[str] | None = None
    missing: list[str] | None = None

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Reading":
        """From options by name, in which a text of `names` or `missing` may list several."""
        given = {name: options[name] for name in cls.__struct_fields__}
        for name in ("names", "missing"):
            given[name] = [part.strip() for text in given[name] for part in text.split(",")] or None
        return cls(**given)

    @property
    def is_headerless(self) -> bool:
        """Whether the names of the columns come from elsewhere than the file."""
        return self.header is False or bool(self.names)

    def over(self, defaults: "Reading") -> "Reading":
        """These options, with `defaults` for those not given."""
        if self.header or self.names:
            defaults = replace(defaults, header=None, names=None)
        return replace(defaults, **{k: v for k, v in asdict(self).items() if v is not None})


@dataclass(frozen=True)
class Request:
    """What the caller of a reader knows about the table that it wants.

    Attributes:
        fitted: Whether the names asked for are a training file's own, and so surely names.
        numeric: Given the first rows, the columns whose spelling does not matter. Where they hold
            plain numbers, a reader keeps these and not the text, which takes more memory.
        fractions: Read a workbook's 25.5% as the 0.255 that it stores, as revision 0 of the
            preparation did.
        lenient: Take as data what revision 0 took: totals, and whatever a failed formula left.
    """

    fitted: bool = False
    numeric: Callable[["Table"], Collection[str]] = lambda table: ()
    fractions: bool = False
    lenient: bool = False


class Table:
    """Named columns of numbers or of trimmed text, in which an empty cell is null."""

    def __init__(
        self, source: str, names: Sequence[str], columns: Sequence[pa.Array], rows: Array
    ) -> None:
        self.source = source
        self.rows = rows  # the number of each row as an editor or a spreadsheet shows it
        self.decimal: str | None = "."  # None where the file could mean either mark
        self.known_decimal: str | None = None  # the mark, if the user or the cells have settled it
        self.empty = "the cell is empty"  # what a null may stand for
        self.aliases: list[tuple[str, str]] = []  # a second name, and the column's own
        self.categorical: set[str] = set()  # as the file or the user declares
        self.declared: set[str] = set()  # columns whose categories the file itself lists
        self.before_blanking: dict[str, pa.Array] = {}  # columns with their codes for "missing"
        self.set_aside: dict[str, str] = {}  # why a column is no feature unless it is asked for
        self.notes: list[str] = []
        self.names = list(names)
        self.columns = list(columns)

    def has(self, name: str) -> bool:
        """Whether some column goes by this name."""
        return name_key(name) in self._positions

    def has_values(self, name: str) -> bool:
        """Whether there is such a column, and it is not empty."""
        return self.has(name) and self.cells(name).null_count < len(self.rows)

    def find(self, name: str) -> str:
        """The file's own spelling of a column's name."""
        return self.names[self._position(name)]

    def find_all(self, names: Sequence[str]) -> list[str]:
        """`find` for several names, with one error for all that are not found."""
        absent = list(dict.fromkeys(name for name in names if not self.has(name)))
        if len(absent) > _SUGGESTIONS:
            raise InvalidInput(
                f"{self.source} lacks the columns {listing(absent, 100)}; "
                f"it has {listing(self.names)}"
            )
        found, faults = [], Faults()
        for name in names:
            with faults:
                found.append(self.find(name))
        faults.raise_any()
        return found

    def cells(self, name: str) -> pa.Array:
        """One column."""
        return self.columns[self._position(name)]

    def declare(self, name: str) -> None:
        """Record that the file itself lists a column's values as categories."""
        self.categorical.add(name)
        self.declared.add(name)

    def matching(self, typed: Sequence[str]) -> set[str]:
        """The columns that options may mean, each of which can list several with commas."""
        keys = {name_key(part) for text in typed for part in (text, *text.split(","))}
        return {self.names[position] for key in keys for position in self._positions.get(key, ())}

    def written(self, name: str) -> pa.Array:
        """One column as text, as the file has it. A typed number is written out in full."""
        cells = self.before_blanking.get(self.find(name), self.cells(name))
        if not pa.types.is_floating(cells.type):
            return cells.cast(pa.large_string())
        encoded = cells.dictionary_encode()
        values = encoded.dictionary.to_numpy()
        texts = [None if np.isnan(v) else np.format_float_positional(v, trim="-") for v in values]
        return pa.array(texts, pa.large_string()).take(encoded.indices)

    def only(self, name: str) -> "Table":
        """A table of one column, which shares this table's notes."""
        table = Table(self.source, [name], [self.cells(name)], self.rows)
        table.decimal, table.known_decimal = self.decimal, self.known_decimal
        table.categorical, table.declared, table.notes = self.categorical, self.declared, self.notes
        return table

    def keep(self, wanted: Array) -> Self:
        """The rows at which `wanted` is true."""
        if wanted.all():
            return self
        table, mask = copy.copy(self), pa.array(wanted)
        table.rows = self.rows[wanted]
        table.columns = [column.filter(mask) for column in self.columns]
        table.before_blanking = {n: c.filter(mask) for n, c in self.before_blanking.items()}
        return table

    def fault(self, name: str, index: int, complaint: str) -> InvalidInput:
        """An error that names one cell."""
        return InvalidInput(f"{self.source}, row {self.rows[index]}, column {name!r}: {complaint}")

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions = defaultdict(list)
        for position, name in enumerate(self.names):
            positions[name_key(name)].append(position)
        others: dict[str, list[int]] = defaultdict(list)
        for alias, name in (pair for pair in self.aliases if pair[0].strip()):
            others[name_key(alias)] += positions.get(name_key(name), [])
        return {key: found for key, found in (others | positions).items() if found}

    def _position(self, name: str) -> int:
        alike = self._positions.get(name_key(name))
        if not alike:
            raise InvalidInput(f"{self.source} has no column {name!r}; {suggest(name, self.names)}")
        found = [position for position in alike if self.names[position] == name] or alike
        if len(found) > 1:
            raise InvalidInput(
                f"{self.source} has {len(found)} columns named {name!r}; give each its own name, "
                f"in the file or with {option('names')}"
            )
        return found[0]


def tidy_table(
    source: str, names: Sequence[str], columns: Sequence[pa.Array], rows: Array
) -> Table:
    """A table without blank rows, unnamed or repeated columns, and spaces around its cells."""
    columns = [trimmed(column) for column in columns]
    names = [name.strip() for name in names]
    table = Table(source, [], [], rows)
    firsts: dict[str, pa.Array] = {}
    for number, (name, column) in enumerate(zip(names, columns, strict=True), start=1):
        if not name:
            if column.null_count < len(column):
                table.notes.append(f"Column {number} has no name and is not used.")
        elif name in firsts and _are_equal(firsts[name], column):
            table.notes.append(f"Column {number} repeats column {name!r} and is not used.")
        else:
            firsts.setdefault(name, column)
            table.names.append(name)
            table.columns.append(column)
    filled = np.zeros(len(rows), dtype=bool)
    for column in table.columns:
        filled |= flags(column.is_valid())
        if filled.all():
            break
    if not filled.any():
        raise InvalidInput(f"{source} has no rows of data")
    return table.keep(filled)


def name_key(name: str) -> str:
    """What remains of a name when letter case and the way of joining words are ignored."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def suggest(typed: str, known: Sequence[str]) -> str:
    """The nearest of the `known` names, or else the first few."""
    spellings = {name_key(name): name for name in known[:_NAMES_TO_SEARCH]}
    nearest = difflib.get_close_matches(name_key(typed), spellings)
    if nearest:
        return f"did you mean {' or '.join(quote(spellings[key]) for key in nearest)}?"
    return f"it has {listing(known)}"


def listing(values: Sequence[str], most: int = 12) -> str:
    """Some values, quoted, for a message."""
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(quote, values[:most])) + more


def quote(text: str) -> str:
    """A cell's text for a message, cut short if it is long."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def flags(booleans: pa.Array) -> Array:
    """An Arrow mask as a NumPy one, false where it is null."""
    if booleans.null_count:
        booleans = booleans.fill_null(False)
    return booleans.to_numpy(zero_copy_only=False)


def is_text(cells: pa.Array) -> bool:
    """Whether a column is stored as text, whatever that text says."""
    return bool(pa.types.is_large_string(cells.type))


def _are_equal(one: pa.Array, other: pa.Array) -> bool:
    if pa.types.is_floating(one.type) and one.type == other.type:  # to Arrow, no NaN equals another
        ours, theirs = (column.to_numpy(zero_copy_only=False) for column in (one, other))
        return np.array_equal(ours, theirs, equal_nan=True)
    return bool(one.equals(other))


def trimmed(cells: pa.Array) -> pa.Array:
    """A column without the spaces around its texts, and with null for an empty one."""
    if not is_text(cells):
        return cells
    cells = pc.utf8_trim_whitespace(cells)
    filled = pc.binary_length(cells).cast(pa.bool_())
    return pc.if_else(filled, cells, None) if filled.false_count else cells
