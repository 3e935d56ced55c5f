"""A scorecard problem as the plain statement that its checkers take."""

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
            stated.append(TextColumn(bins.locate(column.cells).clip(0), bins.count, column.price))
            continue
        stated.append(
            NumericColumn(
                values=column.cells,
                edges=bins.edges,
                special=bins.special,
                has_empty=bins.has_empty,
                options=[int(direction is Direction.RISING) for direction in column.directions],
                up=box.up[place],
                down=box.down[place],
                lower=box.lower[place],
                upper=box.upper[place],
                step=box.step[place],
            )
        )
    return stated
