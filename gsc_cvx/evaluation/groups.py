"""Split rows into groups, none of them so small that it tells one person's outcome."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput

SMALLEST_GROUP = 10
POOLED = "small groups"
MISSING = "(missing)"
MOST_CROSSED = 1000  # combinations that occur; more than this is no breakdown that anyone reads

Partition: TypeAlias = dict[Any, Array]  # each group's name, and its rows


def partitions(groups: Any, rows: int, smallest: int = SMALLEST_GROUP) -> list[Partition]:
    """The groups of each column of labels, and then those of their crossing.

    Args:
        groups: A label for each row, or a frame or a mapping of several columns of labels. Rows
            whose label is missing form a group too.
        rows: The number of rows.
        smallest: Groups with fewer rows are pooled. If the pool is still too small, the next
            smallest group joins it, since its figures would otherwise follow by subtraction.
    """
    smallest = check.as_count("smallest_group", smallest, least=1)
    if groups is None:
        return []
    if not isinstance(groups, Mapping) and not _is_frame(groups):
        return [_Grouping(*_coded("groups", groups, rows), POOLED).pooled(smallest).partition()]
    columns = []
    for column, labels in groups.items():
        codes, names = _coded(f"the group {column!r}", labels, rows)
        titles = [f"{column} = {name}" for name in names]
        columns.append(_Grouping(codes, titles, f"{column}: {POOLED}").pooled(smallest))
    if len(columns) < 2:
        return [column.partition() for column in columns]
    pool = f"{' and '.join(map(str, groups))}: {POOLED}"
    while True:
        crossing, exposed = _crossing(columns, smallest, pool)
        widest = int(np.argmax([len(column.names) for column in columns]))
        if exposed is None or len(columns[widest].names) == 1:
            return [each.partition() for each in (*columns, crossing)]
        # The columns' own groups differ by only a few rows, so one column must say less.
        columns[widest] = columns[widest].without(exposed[widest])


class _Grouping(NamedTuple):
    """Each row's group as a place among the names, and the name for any pool of small ones."""

    codes: Array
    names: list[Any]
    pool: str

    def pooled(self, smallest: int) -> "_Grouping":
        """With the groups that are too small in the pool."""
        return self.hiding(_too_small(np.bincount(self.codes), smallest))

    def without(self, group: int) -> "_Grouping":
        """With this group in the pool, and the smallest other one if it would be alone there."""
        is_hidden = np.array([name == self.pool for name in self.names])
        is_hidden[group] = True
        if is_hidden.sum() == 1:
            is_hidden[np.where(is_hidden, np.inf, np.bincount(self.codes)).argmin()] = True
        return self.hiding(is_hidden)

    def hiding(self, is_hidden: Array) -> "_Grouping":
        """With the marked groups made into the pool, which comes last."""
        shown = [name for name, hidden in zip(self.names, is_hidden, strict=True) if not hidden]
        places = np.where(is_hidden, len(shown), np.cumsum(~is_hidden) - 1)
        names = [*shown, self.pool] if is_hidden.any() else shown
        return _Grouping(places[self.codes], names, self.pool)

    def partition(self) -> Partition:
        """The rows of each group."""
        ends = np.cumsum(np.bincount(self.codes))[:-1]
        members = np.split(np.argsort(self.codes, kind="stable"), ends)
        return dict(zip(self.names, members, strict=True))


def _is_frame(groups: Any) -> bool:
    return check.is_pandas(groups) and groups.ndim == 2 and groups.shape[1] > 1


def _coded(name: str, labels: Any, rows: int) -> tuple[Array, list[Any]]:
    """Each row's place among the distinct labels, and those labels."""
    import pandas as pd

    check.require_unmasked(name, labels)
    values = np.asarray(labels, dtype=object)
    if values.shape not in ((rows,), (rows, 1)):
        raise InvalidInput(f"{name} must have one label per row of X, {rows}, not {values.shape}")
    codes, names = pd.factorize(values.ravel(), sort=True, use_na_sentinel=False)
    return codes, np.where(pd.isna(names), MISSING, names).tolist()


def _too_small(sizes: Array, smallest: int) -> Array:
    """Which groups go into the pool."""
    is_hidden = sizes < smallest
    if 0 < sizes[is_hidden].sum() < smallest and not is_hidden.all():
        is_hidden[np.where(is_hidden, np.inf, sizes).argmin()] = True
    return is_hidden


def _crossing(columns: list[_Grouping], smallest: int, pool: str) -> tuple[_Grouping, Array | None]:
    """The combinations of the columns' groups that occur; and any small one that stays exposed."""
    labels = np.column_stack([column.codes for column in columns])
    cells, codes, sizes = np.unique(labels, axis=0, return_inverse=True, return_counts=True)
    if len(cells) > MOST_CROSSED:
        raise InvalidInput(
            f"the groups cross into {len(cells):,} combinations, above the limit of "
            f"{MOST_CROSSED:,}; give fewer columns, or columns with fewer labels"
        )
    names = [", ".join(columns[j].names[code] for j, code in enumerate(cell)) for cell in cells]
    is_hidden = _too_small(sizes, smallest)
    while len(exposed := _deducible(cells, is_hidden, sizes, smallest)):
        # Hiding a neighbour too leaves only the sum of the two to be worked out.
        is_neighbour = (cells[:, None] == cells[exposed]).any(axis=(1, 2)) & ~is_hidden
        choices = np.flatnonzero(is_neighbour if is_neighbour.any() else ~is_hidden)
        if not len(choices):
            break
        is_hidden[choices[sizes[choices].argmin()]] = True
    crossing = _Grouping(codes.ravel(), names, pool).hiding(is_hidden)
    return crossing, cells[exposed[0]] if len(exposed) else None


def _deducible(cells: Array, is_hidden: Array, sizes: Array, smallest: int) -> Array:
    """A small hidden cell whose figures follow from the columns' totals and the cells shown."""
    hidden = np.flatnonzero(is_hidden)
    if not len(hidden):
        return hidden
    totals = np.vstack([np.unique(column)[:, None] == column for column in cells[hidden].T])
    # A cell is a combination of the totals exactly if its projection onto them is itself.
    projections = (np.linalg.pinv(totals.astype(float)) * totals.T).sum(axis=1)
    is_exposed = np.isclose(projections, 1) & (sizes[hidden] < smallest)
    is_exposed |= totals[totals @ sizes[hidden] < smallest].any(axis=0)
    return hidden[is_exposed][:1]
