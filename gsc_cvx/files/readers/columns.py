"""Columns that are put together from parts, in little more memory than they end up with."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gsc_cvx.data.validation import Array
from gsc_cvx.files.prepare.numbers import (
    LARGEST_EXACT_INTEGER,
    has_leading_zeros,
    missing,
    parse,
    parse_plain,
)
from gsc_cvx.files.readers.table import flags


class NumberColumn:
    """A column of text, kept as doubles for as long as that loses nothing but their spelling."""

    def __init__(self, storage: Array, decimal: str | None) -> None:
        """`storage` is a vector with room for all the rows."""
        self._storage, self._decimal = storage, decimal
        self._empty, self._is_numeric = bytearray(), True

    def extend(self, cells: pa.Array) -> bool:
        """Add some cells, and say whether all so far are kept as numbers."""
        start, end = len(self._empty), len(self._empty) + len(cells)
        if end > len(self._storage) or has_leading_zeros(cells):
            self._is_numeric = False
        if not self._is_numeric:
            return False
        absent = flags(cells.is_null())
        values = parse_plain(cells) if self._decimal == "." else None
        if values is None or np.isnan(values[~absent]).any():
            absent = missing(cells, words_count=True)
            values = parse(pc.if_else(pa.array(absent), None, cells), self._decimal)
        self._is_numeric = bool((absent | (np.abs(values) < LARGEST_EXACT_INTEGER)).all())
        self._storage[start:end] = values
        self._empty += flags(cells.is_null()).data
        return self._is_numeric

    def cells(self) -> pa.Array | None:
        """The numbers, with NaN for a word such as NA; or `None` if the text is needed."""
        values, empty = self._storage[: len(self._empty)], np.frombuffer(self._empty, bool)
        if not self._is_numeric or (np.isnan(values).all() and not empty.all()):
            return None
        # Arrow's own constructors would copy the numbers.
        validity = pa.array(~empty).buffers()[1] if empty.any() else None
        return pa.Array.from_buffers(pa.float64(), len(values), [validity, pa.py_buffer(values)])


def joined(parts: Sequence[pa.Array]) -> pa.Array:
    """One column, in memory that NumPy can use once it is freed, which Arrow's own pool is not."""
    return pa.concat_arrays(parts, memory_pool=pa.system_memory_pool())


def typed_column(column: pa.ChunkedArray) -> pa.Array | None:
    """Numbers as they are typed, other values as text, and `None` for bytes that are not text."""
    kind, wanted = column.type, pa.large_string()
    if pa.types.is_decimal(kind):  # most of Arrow's functions lack the narrow kinds
        wanted = kind if kind.precision > 38 else pa.decimal128(kind.precision, kind.scale)
    elif pa.types.is_float16(kind):
        wanted = pa.float32()
    elif pa.types.is_floating(kind) or pa.types.is_integer(kind):
        wanted = kind
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return joined([pa.array([], wanted), *column.cast(wanted).chunks])
    return None
