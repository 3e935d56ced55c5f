"""Parquet files."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gsc_cvx.errors import InvalidInput
from gsc_cvx.files import limits
from gsc_cvx.files.prepare.numbers import decimal_mark
from gsc_cvx.files.readers.table import Table, tidy_table


def read_parquet(source: str, data: bytearray) -> Table:
    """The file's flat columns. Rows are numbered from 1."""
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        metadata = file.metadata
        groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
        limits.require_shape(sum(group.num_rows for group in groups), metadata.num_columns, source)
        unpacked = sum(group.total_byte_size for group in groups)
        limits.require_at_most(limits.DATA_BYTES, unpacked, "bytes when unpacked", source)
        fields = [
            field for field in file.schema_arrow if not field.name.startswith("__index_level")
        ]
        stored = file.read([field.name for field in fields if _is_flat(field.type)])
        columns = [_as_column(column) for column in stored.columns]
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InvalidInput(f"{source} cannot be read as Parquet: {error!s:.200}") from None
    table = tidy_table(source, stored.column_names, columns, np.arange(1, stored.num_rows + 1))
    table.decimal = decimal_mark(table, default=".")
    for field in fields:
        if not _is_flat(field.type):
            table.notes.append(f"Column {field.name!r} holds {field.type} and is not used.")
    return table


def _is_flat(kind: pa.DataType) -> bool:
    return not (pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType))


def _as_column(column: pa.ChunkedArray) -> pa.Array:
    # Integers and decimals go through text, which keeps long identifiers whole and rounds once.
    kind = pa.float64() if pa.types.is_floating(column.type) else pa.large_string()
    return column.cast(kind).combine_chunks()
