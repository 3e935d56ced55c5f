"""Phrases that the costs' descriptions share."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from gsc_cvx.data.validation import Array

Fact: TypeAlias = tuple[str, str | list[str]]  # a title, and its text in one line or several
MOST_NAMED = 500


def number(value: float, digits: int = 4) -> str:
    """A number rounded to some significant digits, written as 10,000 and not as 1e+04."""
    return f"{float(f'{value:.{digits}g}'):,.15g}"


def listed(items: Sequence[str]) -> str:
    """Items with commas between them; of very many, the first and a count."""
    more = len(items) - MOST_NAMED
    return ", ".join(items[:MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def units_in_words(unit: Any) -> str:
    """What a move is measured in. `unit` is `None` unless the data was standardised."""
    return "the features' own units" if unit is None else "standard deviations"


def scale_facts(names: Sequence[str], movable: Array, scales: Array) -> list[Fact]:
    """The movable columns whose scale is not 1."""
    pairs = zip(movable, scales, strict=True)
    scaled = [f"{names[column]} {number(scale, 6)}" for column, scale in pairs if scale != 1]
    if not scaled:
        return []
    others = "; 1 for the others" if len(scaled) < len(movable) else ""
    return [("Scale", listed(scaled) + others)]


def immutable_facts(names: Sequence[str], immutable: Array) -> list[Fact]:
    """The columns that nobody can change, or the others if those are fewer."""
    fixed = set(immutable.tolist())
    movable = [name for column, name in enumerate(names) if column not in fixed]
    if not fixed:
        return []
    if len(fixed) <= len(movable):
        return [("Immutable", listed([names[column] for column in immutable]))]
    return [("Immutable", f"all but {listed(movable)}" if movable else "every feature")]
