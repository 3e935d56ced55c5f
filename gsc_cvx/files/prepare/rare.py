"""Pool what only a few rows have, since a weight of their own would give their labels away."""

import numpy as np
from msgspec.structs import replace

from gsc_cvx.data.validation import Array
from gsc_cvx.files.prepare.features import Column
from gsc_cvx.files.readers.table import Table, listing
from gsc_cvx.problem.scorecard.binning import FEWEST_ROWS

SMALLEST_FIT = 100  # rows; a smaller file is an example, in which every category is rare
POOL = "(rare)"


def with_rare_pooled(table: Table, column: Column, counted: Array, weights: Array) -> Column:
    """The column, in which no category or mark of a missing cell has only a few fitted rows.

    Rare categories become one. If that is still rare, they count as the commonest. To give them no
    weight would not do, as the sum of the other categories' weights would then tell their labels.

    Args:
        table: All the rows.
        column: A column of the table, with every category that it has.
        counted: The mask of the rows, fitted or held out, whose weight in the file is not 0.
        weights: The weight of each row in the fit, which is 0 if it is held out.
    """
    if column.categories is None and not column.marks_missing:
        return column
    values = column.read(table, counted)[weights > 0]
    absent = np.isnan(values)
    is_seldom_missing = column.marks_missing and absent.sum() < FEWEST_ROWS
    if column.categories is None:
        return replace(column, marks_missing=not is_seldom_missing)
    sizes = np.bincount(values[~absent].astype(np.intp), minlength=len(column.categories))
    counts = dict(zip(column.categories, sizes.tolist(), strict=True))
    rare = [each for each in column.categories if counts[each] < FEWEST_ROWS]
    if not (rare or is_seldom_missing):
        return column
    kept = [each for each in column.categories if counts[each] >= FEWEST_ROWS]
    size = sum(counts[each] for each in rare) + absent.sum() * is_seldom_missing
    pool = POOL if size >= FEWEST_ROWS or not kept else max(kept, key=counts.__getitem__)
    what = [listing(rare)] if rare else []
    what += ["the missing cells"] if is_seldom_missing else []
    table.notes.append(
        f"In column {column.name!r}, values with fewer than {FEWEST_ROWS} fitted rows count as "
        f"{pool!r}, so that no weight tells their labels: {' and '.join(what)}."
    )
    return replace(
        column,
        categories=kept if pool in kept else [*kept, pool],
        marks_missing=column.marks_missing and not is_seldom_missing,
        pool=pool,
        rare=[each for each in rare if each != pool],
        pools_missing=bool(is_seldom_missing),
    )
