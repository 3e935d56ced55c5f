"""Cells as categories, in which spellings that differ only in form are one value."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from gsc_cvx.errors import InvalidInput
from gsc_cvx.files import limits
from gsc_cvx.files.prepare.numbers import parse
from gsc_cvx.files.readers.table import Table, is_text, listing, quote, suggest
from gsc_cvx.problem.validation import Array

_FEW = 20
_LARGEST_EXACT_INTEGER = 2**53
_INVISIBLE = re.compile(r"[\x00-\x08\u00ad\u200b\u200e\u200f\ufeff]")
_AMOUNT = re.compile(r"(?P<before>\D*)\d(?:[\d.,' ]*\d)?(?P<after>\D*)")


def value_key(text: str) -> str:
    """What remains of a value when letter case, spacing and a closing full stop are ignored."""
    words = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).casefold().split()
    return " ".join(words).removesuffix(".")


def spellings(table: Table, cells: pa.Array) -> tuple[list[str], Array]:
    """The different texts in a column, and which one each row has. 1.0 is spelt as 1."""
    encoded = cells.dictionary_encode()
    values = parse(encoded.dictionary, table.decimal)
    texts = [
        _number_text(value) if _is_plain_number(cell, value) else str(cell)
        for cell, value in zip(encoded.dictionary.to_pylist(), values.tolist(), strict=True)
    ]
    return texts, encoded.indices.to_numpy(zero_copy_only=False)


def categories_of(table: Table, name: str) -> list[str]:
    """A column's values in a fixed order, each in its commonest spelling."""
    cells = table.cells(name)
    if (count := len(cells.unique())) > limits.CATEGORIES:
        raise InvalidInput(
            f"{table.source}: column {name!r} has {count:,} different values, and the limit for "
            f"categories is {limits.CATEGORIES:,}. If it is not needed, pass --drop {name!r}"
        )
    texts, codes = spellings(table, cells)
    groups: dict[str, list[str]] = {}
    for code in np.argsort(-np.bincount(codes), kind="stable"):
        groups.setdefault(value_key(texts[code]), []).append(texts[code])
    for group in groups.values():
        if len({unicodedata.normalize("NFC", text) for text in group}) > 1:
            table.notes.append(f"In column {name!r}, {listing(group)} count as one value.")
    return [unicodedata.normalize("NFC", groups[key][0]) for key in sorted(groups)]


def groups_of(table: Table, name: str) -> tuple[list[str], Array]:
    """The values of a complete column, and the position among them of each row's."""
    name = table.find(name)
    names = categories_of(table, name)
    return names, codes_of(table, name, names, "the groups")


def codes_of(table: Table, name: str, categories: Sequence[str], known_as: str) -> Array:
    """The position in `categories` of each row's value."""
    texts, codes = spellings(table, table.cells(name))
    positions = {value_key(category): position for position, category in enumerate(categories)}
    found = np.array([positions.get(value_key(text), -1) for text in texts])[codes]
    for index in np.flatnonzero(found < 0)[:1]:
        text = texts[codes[index]]
        complaint = f"{quote(text)} is not a value of {known_as}; {suggest(text, categories)}"
        raise table.fault(name, index, complaint)
    return found


def refuse_unlikely_categories(table: Table, name: str, categories: Sequence[str]) -> None:
    """Amounts with a unit, and identifiers, would be encoded into nonsense without complaint."""
    override = f"If they are categories, pass --categorical {name!r}"
    if is_text(cells := table.cells(name)) and _are_amounts(categories):
        complaint = f"{quote(cells[0].as_py())} is a number with a unit or a symbol"
        raise table.fault(name, 0, f"{complaint}. Leave only numbers in the cells. {override}")
    if len(categories) > max(_FEW, len(table.rows) / 2):
        raise InvalidInput(
            f"{table.source}: column {name!r} has {len(categories):,} different values in "
            f"{len(table.rows):,} rows, like an identifier. Pass --drop {name!r}. {override}"
        )


def _are_amounts(texts: Sequence[str]) -> bool:
    units = set()
    for text in texts:
        if not (match := _AMOUNT.fullmatch(unicodedata.normalize("NFKC", text))):
            return False
        if len(texts) <= _FEW and any(map(str.isalpha, match["before"])):
            return False  # a few codes, such as A11 or Region 2
        units.add(re.sub(r"[-−+() ]|s$", "", match["before"] + match["after"]))
    return len(units) == 1


def _is_plain_number(cell: object, value: float) -> bool:
    return abs(value) < _LARGEST_EXACT_INTEGER or isinstance(cell, float)


def _number_text(value: float) -> str:
    return repr(value + 0.0).removesuffix(".0")
