"""A model as a table that can be applied by hand."""

import math
from collections.abc import Iterator
from typing import Any

from gsc_cvx.files import limits
from gsc_cvx.files.deploy.card import Card
from gsc_cvx.files.deploy.model import Deployed
from gsc_cvx.files.deploy.terms import Lookup, Slope, Term
from gsc_cvx.problem.scorecard.bins import EMPTY_LABEL
from gsc_cvx.problem.scorecard.card import BASE_LABEL

Row = tuple[str, str, float]


@limits.refusing_overflow()
def as_points(deployed: Deployed, *, is_whole: bool = False) -> dict[str, Any]:
    """The columns of a table with the base, a row for each case of each column, and the cut-off.

    `is_whole` says that a card's points are whole numbers, so that its cut-off can be one too.
    """
    model, cutoff = deployed.model, deployed.cutoff
    if isinstance(model, Card):  # whose points rise towards approval, whichever label that is
        rows = list(model.card.to_frame().itertuples(index=False, name=None))
        cutoff, side = float(model.card.to_points(cutoff)), model.wanted
        if is_whole:
            cutoff = float(side * math.ceil(side * cutoff))
    else:
        constant, terms = model.terms()
        rows, side = [(BASE_LABEL, "", constant), *(row for t in terms for row in _rows(t))], 1
    if deployed.classes:
        label = deployed.classes[side > 0]
        rule = f"label {label} from here up" if side > 0 else f"label {label} above this"
        rows.append(("(cut-off)", rule, cutoff))
    return dict(zip(("column", "bin", "points"), map(list, zip(*rows, strict=True)), strict=True))


def _rows(term: Term) -> Iterator[Row]:
    if isinstance(term, Slope):
        yield term.column, "(per unit)", term.per_unit
    elif isinstance(term, Lookup):
        yield from ((term.column, value, score) for value, score in term.scores.items())
    if term.empty is not None:
        yield term.column, EMPTY_LABEL, term.empty
