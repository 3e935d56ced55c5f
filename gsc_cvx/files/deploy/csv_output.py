"""Write CSV in which text stays text, both in a spreadsheet and on a terminal."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

_FORMULA_START = r"^\s*[=+\-@＝＋－＠]|^[\t\r\n]"
_NO_FORMULA = r"^[-+]?[\d.,]*\d[\d.,]*([eE][-+]?\d+|%)?$|^[-+]+$"  # a number, or signs alone
# What a terminal acts on: controls but for a tab and a line's end, and changes of direction.
_CONTROL = "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"


def write_csv(columns: Mapping[str, Any], file: BinaryIO) -> None:
    """Write the columns as UTF-8, under their names."""
    names = _as_text(pa.array(list(columns))).to_pylist()
    arrow_csv.write_csv(pa.table([_as_text(pa.array(c)) for c in columns.values()], names), file)


def _as_text(cells: pa.Array) -> pa.Array:
    if not (pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)):
        return cells
    if pc.match_substring_regex(cells, rf"{_CONTROL}|\r([^\n]|$)").true_count:
        spelt = partial(re.compile(rf"{_CONTROL}|\r(?!\n)").sub, lambda c: repr(c[0])[1:-1])
        cells = pa.array([cell and spelt(cell) for cell in cells.to_pylist()], cells.type)
    matches = partial(pc.match_substring_regex, cells)
    risky = pc.and_not(matches(_FORMULA_START), matches(_NO_FORMULA))
    return pc.if_else(risky, pc.utf8_replace_slice(cells, 0, 0, "'"), cells)
