"""Parquet files."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gsc_cvx.errors import InvalidInput
from gsc_cvx.files import limits
from gsc_cvx.files.prepare.numbers import choose_decimal
from gsc_cvx.files.readers.table import Reading, Table, tidy_table

_BINARY = (pa.binary(), pa.large_binary(), pa.binary_view())


def read_parquet(source: str, data: bytearray, reading: Reading) -> Table:
    """The file's flat columns. Rows are numbered from 1."""
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        metadata, schema = file.metadata, file.schema_arrow
        groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
        limits.require_shape(sum(group.num_rows for group in groups), metadata.num_columns, source)
        unpacked = sum(group.total_byte_size for group in groups)
        limits.require_at_most(limits.DATA_BYTES, unpacked, "bytes when unpacked", source)
        fields = [field for field in schema if not field.name.startswith("__index_level")]
        stored = file.read([field.name for field in fields if _is_flat(field.type)])
        columns = [_as_column(column) for column in stored.columns]
        index = (schema.pandas_metadata or {}).get("index_columns", [])
    except InvalidInput:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InvalidInput(f"{source} cannot be read as Parquet: {error!s:.200}") from None
    names = [n for n, c in zip(stored.column_names, columns, strict=True) if c is not None]
    columns = [column for column in columns if column is not None]
    table = tidy_table(source, names, columns, np.arange(1, stored.num_rows + 1))
    choose_decimal(table, reading.decimal, default=".")
    readable = set(names)
    for field in fields:
        if field.name not in readable:
            table.notes.append(f"Column {field.name!r} holds {field.type} and is not used.")
        elif field.name in index:
            table.set_aside[field.name.strip()] = "is the data frame's index"
        elif field.type in _BINARY or pa.types.is_fixed_size_binary(field.type):
            table.set_aside[field.name.strip()] = f"holds {field.type}"
        elif pa.types.is_dictionary(field.type):
            table.categorical.add(field.name.strip())
    return table


def _is_flat(kind: pa.DataType) -> bool:
    return not (pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType))


def _as_column(column: pa.ChunkedArray) -> pa.Array | None:
    """Numbers as they are typed, other values as text, and None for bytes that are not text."""
    if pa.types.is_floating(column.type):
        return column.cast(pa.float64()).combine_chunks()
    if pa.types.is_integer(column.type) or pa.types.is_decimal(column.type):
        return column.combine_chunks()
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return column.cast(pa.large_string()).combine_chunks()
    return None
