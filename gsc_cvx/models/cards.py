"""Find the scorecard in a model, and read raw rows as that card reads them."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gsc_cvx.data import validation as check
from gsc_cvx.errors import InvalidInput
from gsc_cvx.models.structure import Shape
from gsc_cvx.models.table import Table
from gsc_cvx.models.weights import read_json
from gsc_cvx.problem.names import column_title
from gsc_cvx.problem.scorecard.bins import Bins, Categories
from gsc_cvx.problem.scorecard.card import Scorecard
from gsc_cvx.problem.scorecard.table import as_frame, select_columns


def card_of(model: Any) -> Scorecard | None:
    """The card that a model is or holds: in an estimator, a saved result, or exported JSON."""
    if isinstance(model, str | os.PathLike):
        model = read_json(Path(model))
    if isinstance(model, Mapping):
        content = model.get("scorecard")
        return Scorecard.from_dict(content) if isinstance(content, Mapping) else None
    if check.is_pandas(model):
        return None
    holders = model, getattr(model, "scorecard_", None), getattr(model, "scorecard", None)
    return next((each for each in holders if isinstance(each, Scorecard)), None)


def bins_by_column(card: Scorecard, table: Table) -> dict[int, Bins]:
    """The card's bins, by the places of their columns in the table."""
    if not (card.feature_names and table.names):
        return dict(enumerate(card.bins))
    if missing := [name for name in card.feature_names if name not in table.names]:
        raise InvalidInput(f"the scorecard takes {missing[0]!r}, which is not a column of X")
    places = map(list(table.names).index, card.feature_names)
    return dict(zip(places, card.bins, strict=True))


def shapes_on_card(card: Scorecard, table: Table) -> dict[int, Shape]:
    """How the card's score depends on each of the table's columns."""
    shapes = dict.fromkeys(range(table.columns), Shape())
    for place, bins in bins_by_column(card, table).items():
        if isinstance(bins, Categories):
            shapes[place] = Shape(
                categories=(*bins.categories, *([None] if bins.has_empty else []))
            )
        else:
            shapes[place] = Shape(bins.edges, bins.special)
    return shapes


def as_card_reads(card: Scorecard, table: Table) -> Table:
    """The table with the card's columns as numbers or as categories, whichever the card has.

    A column of categories also knows those of the card that none of these rows has.
    """
    import pandas as pd

    frame = as_frame(table.cells).reset_index(drop=True)
    frame = frame.set_axis(list(table.names or range(table.columns)), axis=1)
    columns = select_columns(frame, card.feature_names, len(card.bins))
    for (place, bins), column in zip(bins_by_column(card, table).items(), columns, strict=True):
        cells: Any = bins.read(column, column_title(place, table.names))
        if isinstance(bins, Categories):
            texts = np.array([*cells.values, None], dtype=object)[cells.codes]
            cells = pd.Categorical(texts, list(dict.fromkeys([*bins.categories, *cells.values])))
        frame.isetitem(place, cells)
    return Table(frame, table.names)
