"""Cells as numbers, written with a decimal point or a decimal comma."""

import re
from collections import Counter
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gsc_cvx.data.validation import LARGEST_ENTRY, Array
from gsc_cvx.errors import InvalidInput, option
from gsc_cvx.files.faults import passing
from gsc_cvx.files.prepare.units import Amounts, are_amounts, are_names, count_words, unit_key
from gsc_cvx.files.readers.table import (
    FEW_VALUES,
    MISSING_WORDS,
    UNSAVED,
    Table,
    flags,
    is_text,
    listing,
    quote,
)

SAMPLE_CELLS = 200_000  # at the top of a file, from which its decimal mark is told
LARGEST_EXACT_INTEGER = 2**53
_NEGATIVE_IN_ACCOUNTS = r"^\(([\d.,][^()]*)\)$|^([\d.,][^-]*)-$"  # (685) and 685-
_GROUPING = {".": "[, '’]", ",": "[. '’]"}
_SPREADSHEET_ERROR = re.compile(
    r"#(REF!|DIV/0!|VALUE!|NAME\?|NUM!|NULL!|SPILL!|CALC!|N/A)|Err:5\d\d"
)


def choose_decimal(table: Table, stated: str | None, default: str | None) -> None:
    """Give the table the mark that was stated, or else the one that its first rows show."""
    height = max(SAMPLE_CELLS // max(len(table.columns), 1), 1)
    texts = [column[:height] for column in table.columns if is_text(column) and not stated]
    shown, in_doubt = _mark_shown(pa.concat_arrays(texts)) if texts else (None, False)
    table.known_decimal = stated or shown
    table.decimal = table.known_decimal or (None if in_doubt else default)


def parse(cells: pa.Array, decimal: str | None) -> Array:
    """The cells' values, with NaN for whatever is not surely a number."""
    if pa.types.is_decimal(cells.type):  # through its digits, so that it is rounded only once
        cells = cells.cast(pa.string())
    if not is_text(cells):
        return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    if decimal is None:
        point, comma = parse(cells, "."), parse(cells, ",")
        return np.where(np.isnan(comma) | (point == comma), point, np.nan)
    if decimal == "." and (values := parse_plain(cells)) is not None:
        return values
    cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "−", "-")
    cells = _with_minus(cells)
    cells = pc.if_else(_is_number(cells, decimal), cells, None)
    cells = pc.replace_substring_regex(cells, _GROUPING[decimal], "")
    return pc.replace_substring(cells, ",", ".").cast(pa.float64()).to_numpy(zero_copy_only=False)


def parse_plain(cells: pa.Array) -> Array | None:
    """The quick way to read text in which every cell is empty, or a number as programs write it."""
    with suppress(pa.ArrowInvalid):
        return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return None


def numbers(table: Table, name: str) -> Array:
    """A column in which every cell must be a finite number, or an amount in one unit."""
    values, _ = measurements(table, name)
    for index in np.flatnonzero(np.isnan(values))[:1]:
        raise table.fault(name, index, "the value is missing")
    return values


def measurements(table: Table, name: str, *, is_feature: bool = False) -> tuple[Array, str | None]:
    """A column's numbers, with NaN for those that are missing, and the unit that they all have."""
    cells, unit = table.cells(name), None
    values = parse(cells, table.decimal)
    unread = ~(np.abs(values) <= LARGEST_ENTRY)
    if unread.any():
        present = ~missing(cells, words_count=True)
        unread &= present
        if is_text(cells) and unread.any() and 2 * unread.sum() >= (present & (values != 0)).sum():
            values, unit = _amounts(table, name, values)
            unread = present & ~(np.abs(values) <= LARGEST_ENTRY)
    if unread.any():
        raise _not_numbers(table, name, values, unread, is_feature=is_feature)
    if unit and (note := f"Column {name!r} was read as numbers, in {unit!r}.") not in table.notes:
        table.notes.append(note)
    return values, unit


def refuse_merged_numbers(table: Table, name: str, values: Array) -> None:
    """Refuse a column whose whole numbers are so long that doubles lose their differences."""
    is_long = np.abs(values) >= LARGEST_EXACT_INTEGER
    cells = table.cells(name)
    if not is_long.any() or pa.types.is_floating(cells.type):
        return
    texts = cells.filter(pa.array(is_long)).cast(pa.string())
    digits = pc.replace_substring_regex(texts, r"[.,]0{0,2}$|[.,]0{4,}$|[-+.,'’ ]", "").to_pylist()
    sizes = np.abs(values[is_long]).tolist()
    pairs = {(int(d), size) for d, size in zip(digits, sizes, strict=True) if d.isdecimal()}
    pairs = {(whole, size) for whole, size in pairs if float(whole) == size}  # without fractions
    error = max((abs(whole - int(size)) for whole, size in pairs), default=0)
    span = np.nanmax(values) - np.nanmin(values)
    if len(pairs) > len({size for _, size in pairs}) or error > 1e-6 * span > 0:
        raise table.fault(
            name,
            int(is_long.argmax()),
            f"{quote(texts[0].as_py())} has too many digits: in double precision, the column's "
            f"numbers cannot be told apart. Subtract what they have in common or, if they are "
            f"codes, pass {passing('drop', name)} or {passing('categorical', name)}",
        )


def holds_numbers(table: Table, name: str) -> bool:
    """Whether a column has numbers, and they outweigh the words among its different values."""
    cells = table.cells(name)
    if not is_text(cells):
        return True
    distinct = cells.unique()
    distinct = distinct.filter(pa.array(~missing(distinct, words_count=True)))
    is_number = np.isfinite(parse(distinct, ".")) | np.isfinite(parse(distinct, ","))
    if not is_number.any():
        return False
    others = distinct.filter(pa.array(~is_number))
    lead = len(distinct) - 2 * count_words(others)
    # In a tie, a word such as "ask" or "6kg" is a slip among numbers, which is reported later.
    return lead > 0 or (lead == 0 and not are_names(others))


def has_leading_zeros(cells: pa.Array) -> bool:
    """Whether some cell is a whole number with a 0 in front, as a code is written."""
    if not is_text(cells):
        return False
    suspects = pc.and_(pc.starts_with(cells, "0"), pc.greater(pc.binary_length(cells), 1))
    return bool(pc.match_substring_regex(cells.filter(suspects), r"^0\d+$").true_count)


def holds_amounts(table: Table, name: str) -> bool:
    """Whether a column of text is numbers with a unit."""
    distinct = table.cells(name).unique()
    return are_amounts(distinct.filter(pa.array(~missing(distinct, words_count=True))))


def missing(cells: pa.Array, *, words_count: bool) -> Array:
    """The empty cells and, if `words_count`, those that say so, such as NA."""
    absent = flags(cells.is_null(nan_is_null=True))
    if words_count and is_text(cells):
        return absent | flags(pc.is_in(pc.ascii_lower(cells), pa.array(MISSING_WORDS, cells.type)))
    return absent


def spreadsheet_fault(text: str) -> str | None:
    """The complaint about a cell in which a spreadsheet has left no value."""
    if text == UNSAVED:
        return "the formula has no saved value. Open the workbook in a spreadsheet, and save it"
    if _SPREADSHEET_ERROR.fullmatch(text):
        return (
            f"{text!r} is a spreadsheet's error. Correct it, or take it for a missing value with "
            f"{passing('missing', text)}"
        )
    return None


def _mark_shown(cells: pa.Array) -> tuple[str | None, bool]:
    """The mark that most cells can only be read with: 7,4 shows it, and 1,234 leaves a doubt."""
    cells = _with_minus(cells)
    point, comma = _is_number(cells, "."), _is_number(cells, ",")
    if lead := np.count_nonzero(point) - np.count_nonzero(comma):
        return "." if lead > 0 else ",", False
    return None, bool((point & comma & flags(pc.match_substring(cells, ","))).any())


def _amounts(table: Table, name: str, plain: Array) -> tuple[Array, str | None]:
    """The numbers of a column that has one unit throughout, although a zero needs none."""
    encoded = table.cells(name).fill_null("").dictionary_encode()
    amounts, codes = Amounts(encoded.dictionary), encoded.indices.to_numpy()
    counts = Counter(amounts.units[codes])
    counts.pop("", None)
    if not counts:
        return plain, None
    unit = counts.most_common(1)[0][0]
    shown, in_doubt = _mark_shown(amounts.numbers)
    usual = "." if unit in ("$", "£") else None if in_doubt else table.decimal
    values = amounts.signs * parse(amounts.numbers, table.known_decimal or shown or usual)
    alike = {other for other in counts if unit_key(other) == unit_key(unit)}
    differs = np.array([other not in alike for other in amounts.units])
    differs &= flags(amounts.numbers.is_valid()) & ((values != 0) | (amounts.units != ""))
    for index in np.flatnonzero(differs[codes])[:1]:
        text = encoded.dictionary[codes[index]].as_py()
        complaint = f"{quote(text)} is not in {unit!r}, as other cells are. Use one unit throughout"
        raise table.fault(name, index, complaint + _as_categories(table, name))
    return values[codes], unit


def _not_numbers(
    table: Table, name: str, values: Array, unread: Array, *, is_feature: bool
) -> InvalidInput:
    cells, index = table.cells(name), int(unread.argmax())
    text, fault = str(cells[index].as_py()), partial(table.fault, name, index)
    if not np.isnan(values[index]):
        return fault(f"{quote(text)} is too large; the limit is {LARGEST_ENTRY:g}")
    if complaint := spreadsheet_fault(text):
        return fault(complaint)
    digits = _with_minus(cells[index : index + 1])
    if re.search("[.,]", text) and holds_amounts(table, name):
        digits = Amounts(digits).numbers
    if any(_is_number(digits, mark).any() for mark in _GROUPING):
        return fault(
            f"it is not clear which number {quote(text)} is. Use one decimal mark throughout, and "
            f"name it: {option('decimal', '.')} or {option('decimal', ',')}"
        )
    if _is_row_of_words(table, index):
        return InvalidInput(
            f"{table.source}, row {table.rows[index]} has words in all the columns of numbers. If "
            "it is not data, as a repeated header is not, remove it"
        )
    words = cells.filter(pa.array(unread)).unique()
    complaint = f"{quote(text)} is not a number"
    if len(words) > 1:
        verb, more = "is" if len(words) == 2 else "are", " and others" * (len(words) > 4)
        complaint += f", nor {verb} {listing(words[1:4].to_pylist())}{more}"
    if len(words) <= 4 and not pc.match_substring_regex(words, r"\d").true_count:
        code = passing("missing", ",".join(words.to_pylist()))
        complaint += f". Correct it or, if it marks a missing value, pass {code}"
    elif len(words) > 4 and is_feature:
        complaint += f". If the column is not needed, fit with {passing('drop', name)}"
    return fault(complaint + (_as_categories(table, name) if is_feature else ""))


def _is_row_of_words(table: Table, index: int) -> bool:
    words = 0
    for cells in table.columns[:20]:
        cell = cells[index : index + 1]
        if not np.isnan(parse(cell, table.decimal)[0]):
            return False
        is_word = not missing(cell, words_count=True)[0]
        words += is_word and np.isfinite(parse(cells[:100], table.decimal)).mean() > 0.5
    return words > 1


def _as_categories(table: Table, name: str) -> str:
    """Advice that is given only where it makes a few features, not one for each number."""
    if len(table.cells(name).unique()) > FEW_VALUES:
        return ""
    return f". If the column holds categories, fit with {passing('categorical', name)}"


def _with_minus(cells: pa.Array) -> pa.Array:
    if not (pc.ends_with(cells, ")").true_count or pc.ends_with(cells, "-").true_count):
        return cells
    return pc.replace_substring_regex(cells, _NEGATIVE_IN_ACCOUNTS, r"-\1\2")


def _is_number(cells: pa.Array, decimal: str) -> Array:
    whole = rf"(\d+|[1-9]\d{{0,2}}({_GROUPING[decimal]}\d{{3}})+)"
    pattern = rf"^[-+]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?$"
    return flags(pc.match_substring_regex(cells, pattern))
