"""Cells as numbers, written with a decimal point or a decimal comma."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gsc_cvx.files.readers.table import Table, flags, is_text, quote
from gsc_cvx.problem.validation import LARGEST_ENTRY, Array

_SAMPLE_CELLS = 200_000
_MISSING = ["na", "n/a", "#n/a", "nan", "null", "?"]
_GROUPING = {".": "[, '’]", ",": "[. '’]"}


def decimal_mark(table: Table, default: str | None) -> str | None:
    """The mark that most of the first rows can only be read with: 7,4 says, and 1,234 does not."""
    height = max(_SAMPLE_CELLS // len(table.columns), 1)
    texts = [column[:height] for column in table.columns if is_text(column)]
    if not texts:
        return default
    sample = pa.concat_arrays(texts)
    point, comma = _is_number(sample, "."), _is_number(sample, ",")
    lead = np.count_nonzero(point) - np.count_nonzero(comma)
    if lead:
        return "." if lead > 0 else ","
    either = point & comma & flags(pc.match_substring(sample, ","))
    return None if either.any() else default


def parse(cells: pa.Array, decimal: str | None) -> Array:
    """The cells' values, with NaN for whatever is not surely a number."""
    if not is_text(cells):
        return cells.to_numpy(zero_copy_only=False)
    if decimal is None:
        point, comma = parse(cells, "."), parse(cells, ",")
        return np.where(np.isnan(comma) | (point == comma), point, np.nan)
    if decimal == ".":
        try:
            return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            pass  # some cell needs the slower reading below
    cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "−", "-")
    cells = pc.if_else(_is_number(cells, decimal), cells, None)
    cells = pc.replace_substring(
        pc.replace_substring_regex(cells, _GROUPING[decimal], ""), ",", "."
    )
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)


def numbers(table: Table, name: str, advice: str = "") -> Array:
    """A column in which every cell must be a finite number."""
    cells = table.cells(name)
    values = parse(cells, table.decimal)
    for index in np.flatnonzero(~(np.abs(values) <= LARGEST_ENTRY))[:1]:
        shown = quote(str(cells[index].as_py()))
        if not np.isnan(values[index]):
            raise table.fault(name, index, f"{shown} is too large; the limit is {LARGEST_ENTRY:g}")
        if any(_is_number(cells[index : index + 1], mark).any() for mark in _GROUPING):
            advice = ". Use one decimal mark throughout, and name it: --decimal . or --decimal ,"
            raise table.fault(name, index, f"it is not clear which number {shown} is{advice}")
        raise table.fault(name, index, f"{shown} is not a number{advice}")
    return values


def holds_numbers(table: Table, name: str) -> bool:
    """Whether any cell of a column is a number, which makes words in it suspect."""
    cells = table.cells(name)
    if not is_text(cells) or np.isfinite(parse(cells[:1], ".")).any():
        return True
    return any(np.isfinite(parse(cells.unique(), mark)).any() for mark in _GROUPING)


def missing(cells: pa.Array, *, words_count: bool) -> Array:
    """The empty cells and, if `words_count`, those that say so, such as NA."""
    absent = flags(cells.is_null(nan_is_null=True))
    if words_count and is_text(cells):
        return absent | flags(pc.is_in(pc.ascii_lower(cells), pa.array(_MISSING, cells.type)))
    return absent


def _is_number(cells: pa.Array, decimal: str) -> Array:
    whole = rf"(\d+|[1-9]\d{{0,2}}({_GROUPING[decimal]}\d{{3}})+)"
    pattern = rf"^[-+]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?$"
    return flags(pc.match_substring_regex(cells, pattern))
