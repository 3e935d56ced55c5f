"""Rows that sum up other rows, as people add them under a table. They are nobody's data."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gsc_cvx.data.validation import Array
from gsc_cvx.files.prepare.numbers import parse
from gsc_cvx.files.readers.table import Table, flags, is_text

_TOTAL = r"(?i)^(grand |sub-?)?total|totals?:?$|^(sum|summe|somme|gesamt\w*|totaal|all):?$"
_AVERAGE = r"(?i)^(average|avg|mean)[.:]?$"
_LAST_ROWS = 3  # among which an average may stand
_COLUMNS_COMPARED = 20
_ROUNDING = 2e-3  # a total is exported with few digits


def without_totals(table: Table) -> Table:
    """The table without the rows whose numbers are sums, or averages, of the others.

    A word such as Total is not enough, since it can be a category. A last row needs no word.
    """
    height = len(table.rows)
    if height < 3:
        return table
    totals, averages = _worded(table, _TOTAL), _worded(table, _AVERAGE)
    if averages.sum() > 1 or averages[:-_LAST_ROWS].any():
        averages[:] = False
    last = np.arange(height) == height - 1
    for candidates in (totals | averages, totals, last):
        is_worded = not (candidates & ~(totals | averages)).any()
        if 0 < candidates.sum() < height - 1 and _sum_up(table, candidates, averages, is_worded):
            first, count = table.rows[candidates.argmax()], int(candidates.sum())
            more = f", like {count - 1:,} more," if count > 1 else ""
            table.notes.append(f"Row {first}{more} holds totals of other rows and is not used.")
            return table.keep(~candidates)
    if totals[-1] and totals.sum() == 1:
        table.notes.append(
            f"Row {table.rows[-1]} is called a total, but is not the sum of the other rows, and is "
            "taken as data."
        )
    return table


def _worded(table: Table, pattern: str) -> Array:
    found = np.zeros(len(table.rows), bool)
    for cells in filter(is_text, table.columns):
        found |= flags(pc.match_substring_regex(cells, pattern))
    return found


def _sum_up(table: Table, candidates: Array, averages: Array, is_worded: bool) -> bool:
    """Whether half or more of each candidate's numbers are sums: of all, or since the last one."""
    places = np.flatnonzero(candidates)
    stated_count, matches, compared = np.zeros(len(places)), np.zeros(len(places)), 0
    for cells in table.columns:
        if compared == _COLUMNS_COMPARED:
            break
        stated = _numbers(table, cells.take(places))
        if not stated.any():
            continue
        values = np.where(candidates, 0, _numbers(table, cells))
        running = np.cumsum(values)
        sums = np.where(averages[places], running[-1] / (~candidates).sum(), running[-1])
        is_sum = np.isclose(stated, sums, _ROUNDING, 0)
        if len(places) > 1:
            is_sum |= np.isclose(stated, np.diff(running[places], prepend=0), _ROUNDING, 0)
        if not is_worded:  # few numbers, or numbers of both signs, can add up by chance
            is_sum &= np.count_nonzero(values) > 2 and values.min() >= 0
        stated_count, matches = stated_count + (stated != 0), matches + (is_sum & (stated != 0))
        compared += 1
    return bool(((2 * matches >= stated_count) & (matches >= (1 if is_worded else 2))).all())


def _numbers(table: Table, cells: pa.Array) -> Array:
    """The numbers of cells, whatever their units, and 0 for the others."""
    if is_text(cells):
        cells = pc.replace_substring_regex(cells, r"\pZ*[\p{Sc}%]\pZ*|\pZ+\pL+$", "")
    values = parse(cells, table.decimal or ",")
    return np.where(np.abs(values) < 1e100, values, 0)
