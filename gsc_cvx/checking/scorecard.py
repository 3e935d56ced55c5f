"""A scorecard problem as the plain statement that its checkers take."""

import numpy as np

from gsc_cvx.certificate.margin.statement import NumericColumn, TextColumn
from gsc_cvx.problem import ScorecardForm
from gsc_cvx.problem.scorecard.bins import Categories
from gsc_cvx.problem.scorecard.form import Direction


def column_statements(form: ScorecardForm) -> list[NumericColumn | TextColumn]:
    """Each column's raw cells, its bins and its room. The checkers find the users' moves."""
    stated: list[NumericColumn | TextColumn] = []
    for place, column in enumerate(form.columns):
        bins, box = column.bins, form.box
        if isinstance(bins, Categories):
            # Only a row of weight zero can lack a bin, and any will do for it.
            codes = bins.weight_numbers[bins.locate(column.cells)]
            stated.append(TextColumn(codes, bins.weight_count, column.price))
            continue
        cells, as_empty = column.cells, bins.pooled_codes
        stated.append(
            NumericColumn(
                values=np.where(np.isin(cells, as_empty), np.nan, cells) if as_empty else cells,
                edges=bins.edges,
                special=[code for code in bins.special if code not in as_empty],
                has_empty=bins.weighs_empty,
                options=[int(direction is Direction.RISING) for direction in column.directions],
                up=box.up[place],
                down=box.down[place],
                lower=box.lower[place],
                upper=box.upper[place],
                step=box.step[place],
            )
        )
    return stated
