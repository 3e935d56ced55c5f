"""Cells as categories, in which spellings that differ only in form are one value."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.files import limits
from gsc_cvx.files.faults import passing
from gsc_cvx.files.prepare.numbers import LARGEST_EXACT_INTEGER, missing, parse, spreadsheet_fault
from gsc_cvx.files.readers.table import Table, is_text, listing, quote, suggest

_INVISIBLE = re.compile(r"[\x00-\x08\u00ad\u200b\u200e\u200f\ufeff]")
_MIDNIGHT = re.compile(r"(?<=^\d{4}-\d\d-\d\d)[ t]00:00:00(\.0+)?$")  # as some formats spell a date
_LIKE_CODE = re.compile(r"[-+]?0\d.*|\d+[eE]\d+|.*[.,]\d*[1-9]0+|.*[-)]")  # 01, 1E2, 1.10, (1)


def value_key(text: str) -> str:
    """What remains of a value when letter case, spacing and a closing full stop are ignored."""
    words = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).casefold().split()
    return _MIDNIGHT.sub("", " ".join(words)).removesuffix(".")


def categories_of(table: Table, name: str) -> list[str]:
    """A column's values in a fixed order, each in its commonest spelling.

    Categories that the file itself declares are kept apart however alike they look.
    """
    cells, limit = table.cells(name), limits.CATEGORIES
    if (count := len(cells.unique().drop_null())) > limit:
        raise InvalidInput(
            f"{table.source}: column {name!r} has {count:,} different values, and the limit for "
            f"categories is {limit:,}. If it is not needed, pass {passing('drop', name)}"
        )
    written, spelt, codes = _spellings(table, cells)
    groups: dict[tuple[str, str], list[int]] = {}
    for code in np.argsort(-np.bincount(codes[codes >= 0]), kind="stable"):
        if complaint := spreadsheet_fault(written[code]):
            raise table.fault(name, int((codes == code).argmax()), complaint)
        if name in table.declared and is_text(cells):
            spelt[code] = written[code]
        exact = unicodedata.normalize("NFC", spelt[code]) if name in table.declared else ""
        groups.setdefault((value_key(spelt[code]), exact), []).append(code)
    for group in groups.values():
        if len({unicodedata.normalize("NFC", written[code]) for code in group}) > 1:
            merged = listing([written[code] for code in group])
            table.notes.append(f"In column {name!r}, {merged} count as one value.")
    return [unicodedata.normalize("NFC", spelt[groups[key][0]]) for key in sorted(groups)]


def groups_in(table: Table, column: str | None) -> Array | None:
    """The name of each row's group, if a column is named for that."""
    if column is None:
        return None
    names = categories_of(table, column := table.find(column))
    return np.array([*names, "(missing)"], object)[codes_of(table, column, names, "the groups")]


def codes_of(
    table: Table, name: str, categories: Sequence[str], known_as: str, counted: Array | None = None
) -> Array:
    """The position in `categories` of each row's value, or −1 where it is missing.

    Another value is an error that calls the categories `known_as`, except in a row outside the
    mask `counted`, where it gets a position past the last.
    """
    codes, extended = extended_codes(table, name, categories)
    is_new = codes >= len(categories)
    if counted is not None:
        is_new &= counted
    if is_new.any():
        text = extended[codes[is_new.argmax()]]
        unknown = f"{quote(text)} is not a value of {known_as}; {suggest(text, categories)}"
        raise table.fault(name, int(is_new.argmax()), unknown)
    return codes


def extended_codes(table: Table, name: str, categories: Sequence[str]) -> tuple[Array, list[str]]:
    """Each row's position, or −1, among the `categories` followed by the column's new values."""
    written, spelt, codes = _spellings(table, table.cells(name))
    exact = {text: position for position, text in enumerate(categories)}
    new: dict[str, int] = {}
    found = []
    for code, near in enumerate(positions_of(table, spelt, categories)):
        text = written[code]
        position = exact.get(text, near)
        if position is None:
            if complaint := spreadsheet_fault(text):
                raise table.fault(name, int((codes == code).argmax()), complaint)
            position = new.setdefault(spelt[code], len(categories) + len(new))
        elif text not in exact and value_key(spelt[code]) != value_key(categories[position]):
            taken_for = quote(categories[position])
            table.notes.append(f"In column {name!r}, {quote(text)} was taken for {taken_for}.")
        found.append(position)
    return np.array([*found, -1])[codes], [*categories, *new]


def positions_of(table: Table, texts: Sequence[str], categories: Sequence[str]) -> list[int | None]:
    """Where each text is among the categories: as it is spelt or, failing that, by its number.

    A spreadsheet turns the code 01 into 1, and results of format 1 have stored it so. They may
    also have kept the quotes around a value.
    """
    keys = {value_key(text.strip('"')): position for position, text in enumerate(categories)}
    keys |= {value_key(text): position for position, text in enumerate(categories)}
    alike = Counter(map(value_key, categories))
    keys = {key: position for key, position in keys.items() if alike[key] < 2}
    exact = {text: position for position, text in enumerate(categories)}
    known = parse(pa.array(categories, pa.large_string()), ".")
    values = parse(pa.array(texts, pa.large_string()), table.decimal)
    counts = Counter(known.tolist())
    by_number = {
        number: position
        for position, number in enumerate(known.tolist())
        if counts[number] == 1 and abs(number) < LARGEST_EXACT_INTEGER
    }
    return [
        exact.get(
            unicodedata.normalize("NFC", text), keys.get(value_key(text), by_number.get(value))
        )
        for text, value in zip(texts, values.tolist(), strict=True)
    ]


def _spellings(table: Table, cells: pa.Array) -> tuple[list[str], list[str], Array]:
    """A column's different values as written and in a standard form, and which each row has.

    1.0 and +1 are spelt 1. Codes such as 01, 1E2 and 1.10 keep their spelling.
    """
    encoded = pc.if_else(missing(cells, words_count=False), None, cells).dictionary_encode()
    written = list(map(str, encoded.dictionary.to_pylist()))
    spelt = list(written)
    for code, value in enumerate(parse(encoded.dictionary, table.decimal).tolist()):
        is_code = is_text(cells) and _LIKE_CODE.fullmatch(written[code])
        is_exact = pa.types.is_floating(cells.type) or abs(value) < LARGEST_EXACT_INTEGER
        if is_exact and not is_code:
            spelt[code] = repr(value + 0.0).removesuffix(".0")
    return written, spelt, encoded.indices.fill_null(-1).to_numpy()
