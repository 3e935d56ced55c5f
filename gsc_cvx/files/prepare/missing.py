"""Missing cells: which they are, and what becomes of their rows."""

from collections.abc import Collection, Mapping, Sequence
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gsc_cvx.errors import InvalidInput, option
from gsc_cvx.files.faults import Faults, passing
from gsc_cvx.files.prepare.numbers import missing, parse
from gsc_cvx.files.readers.table import Table, flags, is_text, quote

AnyTable = TypeVar("AnyTable", bound=Table)
_TOLERABLE_LOSS = 1 / 3  # of the rows; past it, leaving them out is not advised for a fit
_COLUMNS_SHOWN = 100


def split_code(code: str) -> tuple[str | None, str]:
    """The column and the value of `COL=VALUE`. A plain value holds for every column."""
    name, _, value = code.rpartition("=")
    return (name, value.strip()) if any(map(str.isalnum, name)) else (None, code.strip())


def blank_codes(table: Table, codes: Sequence[str]) -> None:
    """Empty the cells that hold one of the user's codes for a missing value."""
    pairs = [split_code(code) for code in codes]
    pairs = [(name and table.find(name), v) for name, v in pairs if not name or table.has(name)]
    count = 0
    for position, (name, cells) in enumerate(zip(table.names, table.columns, strict=True)):
        if not (values := [value.lower() for column, value in pairs if column in (None, name)]):
            continue
        texts, encoded = pa.array(values, pa.large_string()), cells.dictionary_encode()
        coded = np.isin(parse(encoded.dictionary, table.decimal), parse(texts, "."))
        if is_text(cells):
            coded |= flags(pc.is_in(pc.utf8_lower(encoded.dictionary), texts))
        if coded.any():
            table.before_blanking[name] = cells
            table.columns[position] = pc.if_else(pa.array(coded).take(encoded.indices), None, cells)
            count += table.columns[position].null_count - cells.null_count
    if codes:
        table.empty += f", or holds a value of {option('missing')} (COL=VALUE is for one column)"
        table.notes.append(f"Cells that hold a value of {option('missing')}: {count:,}.")


def complete_rows(
    table: AnyTable, is_text: Mapping[str, bool], *, drop: bool, fillable: Collection[str] = ()
) -> AnyTable:
    """Refuse, or drop, the rows that lack a value in one of these columns.

    The `fillable` ones are the features of a fit, for which there is another remedy.
    """
    complete = np.ones(len(table.rows), dtype=bool)
    gaps, firsts, faults = {}, {}, Faults()
    for name, text in zip(table.find_all(list(is_text)), is_text.values(), strict=True):
        absent = missing(table.cells(name), words_count=not text)
        with faults:
            if absent.all():
                raise no_values(table, name)
            if absent.any():
                gaps[name], firsts[name] = int(absent.sum()), int(absent.argmax())
                complete &= ~absent
    lost = int((~complete).sum())
    with faults:
        if lost and not drop:
            raise _incomplete(table, gaps, firsts, lost, fillable)
    faults.raise_any()
    if not lost:
        return table
    emptiest = max(gaps, key=gaps.__getitem__)
    culprit = f"Column {emptiest!r} lacks {gaps[emptiest]:,} of its values."
    if emptiest in fillable and lost > _TOLERABLE_LOSS * len(complete):
        culprit += f" {passing('fill_missing')} would keep such rows."
    if not complete.any():
        raise InvalidInput(f"every row of {table.source} has an empty cell. {culprit}")
    table.notes.append(
        f"Dropped {lost:,} of {len(complete):,} rows for an empty cell; "
        f"the first is row {table.rows[complete.argmin()]}. {culprit}"
    )
    return table.keep(complete)


def no_values(table: Table, name: str) -> InvalidInput:
    """The error for a column that is missing throughout."""
    return InvalidInput(f"{table.source}: column {name!r} has no values. {_without(name)}")


def _incomplete(
    table: Table,
    gaps: Mapping[str, int],
    firsts: Mapping[str, int],
    lost: int,
    fillable: Collection[str],
) -> InvalidInput:
    rows, (name, index) = len(table.rows), next(iter(firsts.items()))
    cell = table.cells(name)[index].as_py()
    if isinstance(cell, str):
        parts = [f"{quote(cell)} is a missing value"]
    else:
        parts = [table.empty if cell is None else "the value is missing (NA, NaN or the like)"]
    if len(gaps) > 1:
        counts = [f"{name!r} ({count:,})" for name, count in gaps.items()]
        more = f" and {len(gaps) - _COLUMNS_SHOWN:,} more" if len(gaps) > _COLUMNS_SHOWN else ""
        parts.append(f"Values are missing in {', '.join(counts[:_COLUMNS_SHOWN])}{more}")
    leave_out = f"{passing('drop_incomplete')} to leave out"
    fill = f"Pass {passing('fill_missing')} to fill in the features"
    if not (features := [name for name in gaps if name in fillable]):
        parts.append(f"Fill such cells in, or pass {leave_out} {lost:,} of the {rows:,} rows")
    elif others := [repr(name) for name in gaps if name not in fillable]:
        parts.append(f"{fill}, and {leave_out} the rows without {' or '.join(others)}")
    elif lost <= _TOLERABLE_LOSS * rows:
        parts.append(f"{fill}, or {leave_out} {lost:,} of the {rows:,} rows")
    else:
        parts.append(f"{fill}, as {lost:,} of the {rows:,} rows are incomplete")
    for sparse in [name for name in features if 2 * gaps[name] > rows][:_COLUMNS_SHOWN]:
        parts.append(f"Most of {sparse!r} is empty. {_without(sparse)}")
    return table.fault(name, index, ". ".join(parts))


def _without(name: str) -> str:
    return f"If it is not needed, fit with {passing('drop', name)}"
