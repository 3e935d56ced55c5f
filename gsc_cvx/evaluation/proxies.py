"""Features that stand in for a group: a model that uses one can tell who is in the group."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import rankdata

from gsc_cvx.data import validation as check
from gsc_cvx.data.blocks import spread_rows
from gsc_cvx.data.validation import Array
from gsc_cvx.evaluation.groups import MISSING, POOLED, partitions
from gsc_cvx.models.table import Table
from gsc_cvx.problem.names import Names

STRONG_AUC = 0.7
_SURE = 4.0  # standard errors above ½; many pairs of a feature and a group are tried
_MOST_ROWS, _MOST_COLUMNS, _MOST_GROUPS = 20_000, 2000, 20
_FEW_VALUES = 12  # a column of numbers with no more than these may hold codes
_SEED = 7_919_113  # not one that a simulation is likely to have drawn its groups with


@dataclass(frozen=True)
class Proxy:
    """A feature that alone tells a group's members from everyone else.

    Attributes:
        feature: The column's name, or its index.
        group: The group, as `Evaluation.groups` names it.
        auc: The chance that the feature puts a member and someone else in the right order. It is
            ½ for a feature that says nothing, and 1 for one that gives the group away.
    """

    feature: str | int
    group: Any
    auc: float


def find_proxies(X: Any, groups: Any, names: Names = None) -> list[Proxy]:
    """The features whose AUC for some group is at least 0.7, the strongest first.

    A feature is listed once for each column of groups, and rows without a label are no group. At
    most 20,000 rows, the 20 largest groups of a column and the 2,000 fullest features are
    looked at.

    Args:
        X: The features, which may hold text and empty cells.
        groups: A label for each row, or a frame or a mapping of several columns of labels.
        names: The features' names, if X does not carry them.
    """
    table = Table.read(X)
    names, rows = names or table.names, spread_rows(table.rows, _MOST_ROWS)
    splits = partitions(groups, table.rows)
    splits = splits[:-1] if len(splits) > 1 else splits  # the last is then their crossing
    memberships = [_memberships(split, rows, table.rows) for split in splits]
    found, some = [], table.take(rows)
    for column in _columns_to_try(some):
        codes, ranks = _coded(some, column)
        for members in filter(None, memberships):
            aucs = {name: _auc(codes, ranks, is_in) for name, is_in in members.items()}
            group = max(aucs, key=lambda name: round(aucs[name], 9))
            if aucs[group] >= STRONG_AUC:
                found.append(Proxy(names[column] if names else column, group, aucs[group]))
    return sorted(found, key=lambda proxy: -proxy.auc)


def _memberships(split: dict[Any, Array], rows: Array, total: int) -> dict[Any, Array]:
    """For each of the largest groups, which of the rows are in it."""
    found = {}
    for name in sorted(split, key=lambda name: -len(split[name]))[:_MOST_GROUPS]:
        is_in = np.bincount(split[name], minlength=total)[rows] > 0
        if is_in.any() and not is_in.all() and not str(name).endswith((POOLED, MISSING)):
            found[name] = is_in
    return found


def _columns_to_try(table: Table) -> Iterator[int]:
    if table.columns <= _MOST_COLUMNS:
        return iter(range(table.columns))
    filled = np.asarray((table.cells != 0).sum(axis=0)).ravel()
    return map(int, np.sort(np.argsort(-filled, kind="stable")[:_MOST_COLUMNS]))


def _coded(table: Table, column: int) -> tuple[Array | None, Array | None]:
    """A column as the numbers of its categories, as ranks, or as both; None where it is neither."""
    import pandas as pd

    is_text = table.is_text[column] and check.is_pandas(table.cells)
    cells = table.cells.iloc[:, column] if is_text else table.column(column)
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    if is_text:
        return codes, None
    ranks = rankdata(np.nan_to_num(cells, nan=-np.inf))
    return codes if 2 < len(distinct) <= _FEW_VALUES else None, ranks


def _auc(codes: Array | None, ranks: Array | None, is_in: Array) -> float:
    """The better AUC of the two readings of a column, or ½ if chance could explain it."""
    aucs = [0.5]
    if ranks is not None:
        aucs.append(0.5 + abs(_auc_of_ranks(ranks, is_in) - 0.5))
    if codes is not None:
        # Each half of the rows is scored by the other half's shares, so that many small
        # categories cannot learn the group by heart.
        half = np.random.default_rng(_SEED).integers(2, size=len(codes))
        cells, size = 2 * codes + half, 2 * codes.max() + 2
        members, counts = np.bincount(cells, is_in, size), np.bincount(cells, minlength=size)
        shares = ((members + is_in.mean()) / (counts + 1))[2 * codes + 1 - half]
        aucs.append(_auc_of_ranks(rankdata(shares), is_in))
    inside, rows = int(is_in.sum()), len(is_in)
    chance = math.sqrt((rows + 1) / (12 * inside * (rows - inside)))
    return max(aucs) if max(aucs) > 0.5 + _SURE * chance else 0.5


def _auc_of_ranks(ranks: Array, is_in: Array) -> float:
    inside = int(is_in.sum())
    return float(ranks[is_in].mean() - (inside + 1) / 2) / (len(is_in) - inside)
