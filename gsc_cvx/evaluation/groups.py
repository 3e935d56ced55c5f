"""Split rows into groups, none of them so small that it tells one person's outcome."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.validation import Array

SMALLEST_GROUP = 10
POOLED = "small groups"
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
        return [_partition(*_pooled(*_coded("groups", groups, rows), smallest))]
    columns = []
    for column, labels in groups.items():
        codes, names = _coded(f"the group {column!r}", labels, rows)
        titles = [f"{column} = {name}" for name in names]
        columns.append(_pooled(codes, titles, smallest, f"{column}: {POOLED}"))
    found = [_partition(*column) for column in columns]
    if len(columns) > 1:
        found.append(_crossing(columns, smallest, f"{' and '.join(map(str, groups))}: {POOLED}"))
    return found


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
    return codes, names.tolist()


def _pooled(
    codes: Array, names: list[Any], smallest: int, pool: str = POOLED
) -> tuple[Array, list[Any]]:
    return _merged(codes, names, _too_small(np.bincount(codes), smallest), pool)


def _too_small(sizes: Array, smallest: int) -> Array:
    """Which groups go into the pool."""
    is_hidden = sizes < smallest
    if 0 < sizes[is_hidden].sum() < smallest and not is_hidden.all():
        is_hidden[np.where(is_hidden, np.inf, sizes).argmin()] = True
    return is_hidden


def _merged(codes: Array, names: list[Any], is_hidden: Array, pool: str) -> tuple[Array, list[Any]]:
    """The codes and names once the hidden groups have become one, which comes last."""
    shown = [name for name, hidden in zip(names, is_hidden, strict=True) if not hidden]
    places = np.where(is_hidden, len(shown), np.cumsum(~is_hidden) - 1)
    return places[codes], [*shown, pool] if is_hidden.any() else shown


def _partition(codes: Array, names: list[Any]) -> Partition:
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    return dict(zip(names, members, strict=True))


def _crossing(columns: list[tuple[Array, list[Any]]], smallest: int, pool: str) -> Partition:
    """The combinations of the columns' groups that occur."""
    labels = np.column_stack([codes for codes, _ in columns])
    cells, codes, sizes = np.unique(labels, axis=0, return_inverse=True, return_counts=True)
    if len(cells) > MOST_CROSSED:
        raise InvalidInput(
            f"the groups cross into {len(cells):,} combinations, above the limit of "
            f"{MOST_CROSSED:,}; give fewer columns, or columns with fewer labels"
        )
    names = [", ".join(columns[j][1][code] for j, code in enumerate(cell)) for cell in cells]
    is_hidden = _too_small(sizes, smallest)
    while len(exposed := _deducible(cells, is_hidden, sizes, smallest)):
        # Hiding a neighbour too leaves only the sum of the two to be worked out.
        is_neighbour = (cells[:, None] == cells[exposed]).any(axis=(1, 2)) & ~is_hidden
        choices = np.flatnonzero(is_neighbour if is_neighbour.any() else ~is_hidden)
        if not len(choices):
            break
        is_hidden[choices[sizes[choices].argmin()]] = True
    return _partition(*_merged(codes.ravel(), names, is_hidden, pool))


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
