"""Amounts: numbers with a unit or a symbol, such as 25%, $1,200 or 36 months."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gsc_cvx.files.readers.table import FEW_VALUES, flags

# Letters before a number make it a code, such as c12, unless they name a currency.
_CURRENCY = r"[A-Z]{0,3}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|Rs\.?"
_AMOUNT = (
    rf"^(?P<sign>[-+−(]?)(?P<before>{_CURRENCY}|)\pZ*(?P<inner>\(?)"
    r"(?P<number>[-+−]?[.,]?\d(?:[\d.,'’\pZ]*\d)?)\pZ*"
    r"(?P<after>[%‰°\p{Sc}\pL][%\p{Sc}\pL/²³.]*(?: \pL{1,3}\.?)?|)(?P<close>[-)]?)$"
)
_ORDINALS = {"st", "nd", "rd", "th"}


class Amounts:
    """Texts taken apart. The unit of a text that is no amount, or a bare number, is empty."""

    def __init__(self, texts: pa.Array) -> None:
        """A number in brackets, or with a minus after it, is negative, as in accounts."""
        sign, before, inner, number, after, close = pc.extract_regex(texts, _AMOUNT).flatten()
        marks = pc.binary_join_element_wise(sign, inner, close, pa.scalar("", texts.type))
        balanced = pc.match_substring_regex(marks, r"^([-+−]?|\(\))$")
        negative = flags(pc.match_substring_regex(marks, "[-−(]"))
        written = pc.binary_join_element_wise(before, after, pa.scalar("", texts.type))
        encoded = written.fill_null("").dictionary_encode()
        self.numbers = pc.if_else(balanced, number, None)  # as text, and null where there is none
        self.signs = np.where(negative, -1, 1)
        self.units = np.array(encoded.dictionary.to_pylist(), object)[encoded.indices.to_numpy()]


def unit_key(unit: str) -> str:
    """What remains of a unit when a word's case and plural are ignored. ms and m stay apart."""
    unit = unit.removesuffix(".")
    return unit.casefold().removesuffix("s") if len(unit) > 2 else unit


def count_words(texts: pa.Array) -> int:
    """How many different texts have a letter, and are no amount in a unit that another one has."""
    units = Amounts(texts).units
    counts = Counter(units)
    is_amount = np.array([unit != "" and counts[unit] > 1 for unit in units], bool)
    return int((flags(pc.match_substring_regex(texts, r"\pL")) & ~is_amount).sum())


def are_names(texts: pa.Array) -> bool:
    """Whether every text ends in a word with a capital that is joined to digits, as 4Bath does."""
    return bool(flags(pc.match_substring_regex(texts, r"^\d+\p{Lu}\p{Ll}{2,}$")).all())


def are_amounts(texts: pa.Array) -> bool:
    """Whether a column's different values are mostly amounts, and not codes or ranges."""
    units = Amounts(texts).units
    found = set(units) - {""}
    if 2 * np.count_nonzero(units != "") <= len(texts) or set(map(str.lower, found)) <= _ORDINALS:
        return False
    if len(texts) > FEW_VALUES:
        return True
    letters = all(len(unit) == 1 and unit.isalpha() for unit in found)  # 1a, 2b
    levels = len(found) == len(texts) and all(map(str.istitle, found))  # 1 Low, 2 High
    are_codes = len(found) > 1 and (letters or levels)
    others = texts.filter(pa.array(units == "")).to_pylist()
    return not are_codes and not any(re.search(r"\d", text) for text in others)  # 10+ years
