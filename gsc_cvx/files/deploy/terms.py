"""A model as a sum with one term for each of a file's columns, in the file's own units."""

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Term:
    """What one column adds to a score. Where that is None, the model gives the row no score."""

    column: str
    empty: float | None  # for a missing cell


@dataclass(frozen=True, kw_only=True)
class Slope(Term):
    """A column of numbers that is multiplied by a weight."""

    per_unit: float


@dataclass(frozen=True, kw_only=True)
class Steps(Term):
    """A column of numbers with a score for each interval. An interval includes its lower edge."""

    edges: tuple[float, ...]
    scores: list[float]  # one more than the edges
    special: dict[float, float] = field(default_factory=dict)  # the scores of codes such as −999


@dataclass(frozen=True, kw_only=True)
class Lookup(Term):
    """A column of text with a score for each category."""

    scores: dict[str, float]
    other: float | None  # for a category that the fit did not see
