"""ARFF, the format of Weka and OpenML, which declares each column's type."""

import io
import re
from collections.abc import Iterator
from itertools import islice

import arff
import numpy as np
import pyarrow as pa

from gsc_cvx.errors import InvalidInput
from gsc_cvx.files import limits
from gsc_cvx.files.readers.table import Table, quote, tidy_table

_BATCH_CELLS = 500_000
_WORD = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s,{}'"][^\s,{}]*)"""
_ATTRIBUTE = re.compile(
    rf"@attribute\s+({_WORD})(?:\s*(\{{\s*{_WORD}(?:\s*,\s*{_WORD})*\s*\}})|\s+([a-z]+))",
    re.IGNORECASE,
)
# The library would cut the fractions off an `integer` column, and has no dates.
_READ_AS = {"integer": "real", "date": "string"}
_COMPLAINTS = {
    arff.BadDataFormat: "does not have one value for each @attribute",
    arff.BadNominalValue: "has a value that its @attribute does not list",
    arff.BadNumericalValue: "has a word where its @attribute is numeric",
}


class _Lines:
    """The lines that the library has been given, so that a row or an error can be placed."""

    def __init__(self, text: str) -> None:
        self.text, self.number, self.line = text, 0, ""
        self.names: list[str] = []

    def __iter__(self) -> Iterator[str]:
        for line in io.BytesIO(self.text.encode()):
            self.number, self.line = self.number + 1, line.decode().strip()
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
        return f"@attribute {len(self.names)} {values or _READ_AS.get(kind.lower(), kind)}"


def read_arff(source: str, text: str) -> Table:
    """Dense or sparse rows. Nominal columns are categories, even if their values are digits."""
    lines, rows = _Lines(text), []
    try:
        content = arff.load(lines, return_type=arff.DENSE_GEN)
        names, kinds = lines.names, [kind for _, kind in content["attributes"]]
        limits.require_shape(text.count("\n") - lines.number, len(names), source)
        types = [pa.float64() if k in ("NUMERIC", "REAL") else pa.large_string() for k in kinds]
        chunks = [[pa.array([], kind)] for kind in types]
        numbered = ((lines.number, *row) for row in content["data"])
        while batch := list(islice(numbered, _BATCH_CELLS // len(names) + 1)):
            numbers, *columns = zip(*batch, strict=True)
            rows += numbers
            for chunk, column, kind in zip(chunks, columns, types, strict=True):
                chunk.append(pa.array(column, kind))
    except InvalidInput:
        raise
    except (arff.ArffException, ValueError, TypeError) as error:
        complaint = _COMPLAINTS.get(type(error), "cannot be read as ARFF")
        place = f"{source}, row {lines.number}"
        raise InvalidInput(f"{place}: {quote(lines.line)} {complaint}") from None
    table = tidy_table(source, names, list(map(pa.concat_arrays, chunks)), np.array(rows))
    table.categorical = {n.strip() for n, k in zip(names, kinds, strict=True) if type(k) is list}
    return table
