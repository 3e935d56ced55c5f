"""A model as one expression of standard SQL, over the file's own columns."""

import re
from collections.abc import Iterable, Iterator, Sequence

from gsc_cvx.errors import InvalidInput
from gsc_cvx.files import limits
from gsc_cvx.files.deploy.model import Deployed
from gsc_cvx.files.deploy.terms import Lookup, Slope, Steps, Term
from gsc_cvx.files.prepare.missing import split_code
from gsc_cvx.files.readers.table import MISSING_WORDS, name_key, quote

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_TERMS_IN_BRACKETS = 100  # a database limits the depth of an expression, SQLite to 1,000


@limits.refusing_overflow()
def as_sql(deployed: Deployed) -> str:
    """The score less the cut-off, under a comment that says how to use it."""
    constant, terms = deployed.model.less(deployed.cutoff).terms()
    codes = [split_code(code) for code in deployed.preparation.reading.missing or ()]
    parts = [repr(constant)]
    for term in terms:
        own = [v for name, v in codes if name is None or name_key(name) == name_key(term.column)]
        parts.append(_expression(term, own))
    while len(parts) > 1:
        starts = range(0, len(parts), _TERMS_IN_BRACKETS)
        groups = ("\n + ".join(parts[first : first + _TERMS_IN_BRACKETS]) for first in starts)
        parts = [f"({group})" for group in groups]
    return "".join(f"-- {line}\n" for line in _comments(deployed)) + parts[0] + "\n"


def _comments(deployed: Deployed) -> Iterator[str]:
    """Each is one line, as `quote` spells out a line break."""
    if deployed.classes is None:
        yield "The prediction."
    else:
        refused, approved = map(quote, deployed.classes)
        yield f"The score, less the cut-off of {deployed.cutoff!r}."
        yield f"A row with 0 or more gets the label {approved}, and one with less {refused}."
    yield "It is NULL for a row that the model cannot score."
    for column in deployed.preparation.columns():
        if column.unit:
            yield f"The column {quote(column.name)} holds bare numbers, in {quote(column.unit)}."
    if deployed.largest_entry is not None:
        yield "The columns must be rescaled as they were for the fit."


def _expression(term: Term, missing_codes: Sequence[str]) -> str:
    name = '"' + _checked(term.column).replace('"', '""') + '"'
    text = f"TRIM(CAST({name} AS VARCHAR(4000)))"
    # A table that was loaded from CSV has such words in a column of numbers, where they count as 0.
    words = ["", *missing_codes, *([] if isinstance(term, Lookup) else MISSING_WORDS)]
    spellings = dict.fromkeys(each for word in words for each in _spellings(word))
    is_missing = f"{name} IS NULL OR LOWER({text}) IN ({_lowered(spellings)})"
    number = f"CAST({name} AS DOUBLE PRECISION)"
    cases = [(is_missing, term.empty)]
    if not isinstance(term, Lookup):
        cases.append((f"{number} <> {name}", None))  # SQLite would read "$1,200" as 0
        codes = (float(code) for code in missing_codes if re.fullmatch(r"[-+]?\d+\.?\d*", code))
        cases += [(f"{number} = {code!r}", term.empty) for code in codes]
    if isinstance(term, Slope):
        otherwise = f"{term.per_unit!r} * {number}"
    elif isinstance(term, Steps):
        cases += [(f"{number} = {code!r}", score) for code, score in term.special.items()]
        edges = zip(term.edges, term.scores, strict=False)
        cases += [(f"{number} < {edge!r}", score) for edge, score in edges]
        otherwise = _number(term.scores[-1])
    else:
        assert isinstance(term, Lookup)
        cases += _categories(text, term)
        otherwise = _number(term.other)
    lines = "".join(f"\n     WHEN {test} THEN {_number(score)}" for test, score in cases)
    return f"CASE{lines}\n     ELSE {otherwise} END"


def _categories(text: str, term: Lookup) -> Iterator[tuple[str, float]]:
    """Letter case is ignored, as in `predict`, unless it tells two categories apart."""
    if len({value.casefold() for value in term.scores}) < len(term.scores):
        yield from ((f"{text} = {_literal(value)}", score) for value, score in term.scores.items())
    for value, score in term.scores.items():
        others = [each for each in _spellings(value)[1:] if each not in term.scores]
        yield f"LOWER({text}) IN ({_lowered([value, *others])})", score


def _spellings(value: str) -> list[str]:
    """A value, and what it becomes in a column of real numbers if it is a whole number."""
    return [value, f"{value}.0"] if re.fullmatch(r"-?(0|[1-9]\d*)", value) else [value]


def _lowered(values: Iterable[str]) -> str:
    """Beyond ASCII, databases differ in what they lower, so there they do it to both sides."""
    return ", ".join(
        _literal(v.lower()) if v.isascii() else f"LOWER({_literal(v)})" for v in values
    )


def _literal(text: str) -> str:
    return "'" + _checked(text).replace("'", "''") + "'"


def _number(value: float | None) -> str:
    return "NULL" if value is None else repr(value)


def _checked(text: str) -> str:
    if _CONTROL.search(text):
        raise InvalidInput(f"{quote(text)} has a control character, which SQL cannot spell")
    return text
