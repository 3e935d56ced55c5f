"""ARFF, the format of Weka and OpenML, which declares each column's type."""

import re
from collections.abc import Iterator
from itertools import islice

import arff
import numpy as np
import pyarrow as pa

from gsc_cvx.errors import InvalidInput
from gsc_cvx.files import limits
from gsc_cvx.files.prepare.numbers import LARGEST_EXACT_INTEGER, missing, parse
from gsc_cvx.files.readers.columns import joined
from gsc_cvx.files.readers.table import Table, is_text, quote, tidy_table
from gsc_cvx.files.readers.text import Text

_BATCH_CELLS = 100_000
_WORD = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s,{}'"][^\s,{}]*)"""
_ATTRIBUTE = re.compile(
    rf"@attribute\s+({_WORD})(?:\s*(\{{\s*{_WORD}(?:\s*,\s*{_WORD})*\s*\}})|\s+([a-z]+))",
    re.IGNORECASE,
)
_NUMERIC = {"numeric", "real", "integer"}
_COMPLAINTS = {
    arff.BadDataFormat: "does not have one value for each @attribute",
    arff.BadNominalValue: "has a value that its @attribute does not list",
}


class _Lines:
    """The lines that the library has been given, so that a row or an error can be placed."""

    def __init__(self, text: Text) -> None:
        self.text, self.number, self.line = text, 0, ""
        self.names: list[str] = []
        self.is_numeric: list[bool] = []

    def __iter__(self) -> Iterator[str]:
        for line in self.text:
            self.number, self.line = self.number + 1, line.strip()
            yield self._declaration() if self.line.startswith("@") else self.line

    def _declaration(self) -> str:
        """Without its name, as the library takes quoted values for part of a quoted name."""
        if self.line.lower().startswith("@relation"):
            return "@relation data"
        if not self.line.lower().startswith("@attribute"):
            return self.line
        if not (match := _ATTRIBUTE.match(self.line)):
            raise arff.BadAttributeFormat
        name, values, kind = match.groups()
        self.names.append(re.sub(r"\\(.)", r"\1", name[1:-1]) if name[0] in "'\"" else name)
        kind = (kind or "").lower()
        self.is_numeric.append(kind in _NUMERIC)
        # The library has no dates, cuts the fractions off an `integer`, and rounds long numbers.
        kind = "string" if kind in (*_NUMERIC, "date") else kind
        return f"@attribute {len(self.names)} {values or kind}"


def read_arff(text: Text) -> Table:
    """Dense or sparse rows. Nominal columns are categories, even if their values are digits."""
    source, lines, rows = text.source, _Lines(text), []
    try:
        content = arff.load(lines, return_type=arff.DENSE_GEN)
        names, kinds = lines.names, [kind for _, kind in content["attributes"]]
        height = text.line_count - lines.number
        limits.require_shape(height, len(names), source)
        # A sparse row stands for the first value of each nominal column that it leaves out.
        implied = height * sum(len(kind[0] or "") for kind in kinds if isinstance(kind, list))
        limits.require_at_most(limits.DATA_BYTES, implied, "bytes when unpacked", source)
        parts: list[list[pa.Array]] = [[] for _ in names]
        numbered = ((lines.number, *row) for row in content["data"])
        while batch := list(islice(numbered, _BATCH_CELLS // len(names) + 1)):
            numbers, *columns = zip(*batch, strict=True)
            rows.append(np.array(numbers))
            for j, column in enumerate(columns):
                cells = pa.array(column, pa.large_string())
                if lines.is_numeric[j]:
                    cells = _numbers(Table(source, [names[j]], [cells], rows[-1]))
                parts[j].append(cells)
    except InvalidInput:
        raise
    except (arff.ArffException, ValueError, TypeError) as error:
        complaint = _COMPLAINTS.get(type(error), "cannot be read as ARFF")
        place = f"{source}, row {lines.number}"
        raise InvalidInput(f"{place}: {quote(lines.line)} {complaint}") from None
    if not rows:
        raise InvalidInput(f"{source} has no rows of data")
    whole = [_whole_column(parts.pop(0)) for _ in names]
    table = tidy_table(source, names, whole, np.concatenate(rows))
    for name, kind in zip(names, kinds, strict=True):
        if isinstance(kind, list):
            table.declare(name.strip())
    return table


def _numbers(part: Table) -> pa.Array:
    """Some rows of a numeric column as doubles, or as text if doubles could lose digits."""
    name, cells = part.names[0], part.columns[0]
    values = parse(cells, ".")
    for index in np.flatnonzero(np.isnan(values) & ~missing(cells, words_count=True))[:1]:
        word = quote(cells[index].as_py())
        raise part.fault(name, index, f"{word} is a word, but its @attribute is numeric")
    if (np.abs(values) >= LARGEST_EXACT_INTEGER).any():
        return cells
    return pa.array(values, mask=missing(cells, words_count=False))


def _whole_column(parts: list[pa.Array]) -> pa.Array:
    if any(map(is_text, parts)):
        parts = [part.cast(pa.large_string()) for part in parts]
    return joined(parts)
