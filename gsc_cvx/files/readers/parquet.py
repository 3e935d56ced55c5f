"""Parquet files."""

from collections.abc import Iterator
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gsc_cvx.errors import InvalidInput
from gsc_cvx.files import limits
from gsc_cvx.files.prepare.numbers import choose_decimal
from gsc_cvx.files.readers.columns import typed_column
from gsc_cvx.files.readers.table import Reading, Table, tidy_table
from gsc_cvx.files.readers.unpack import Content

_BINARY = (pa.binary(), pa.large_binary(), pa.binary_view())
_MOST_READS = 50  # of some columns each, as a column is held twice while it is converted
_MEASURED_ROWS = 256  # at a time, where the texts' lengths are known only once they are unpacked


def read_parquet(content: Content, reading: Reading) -> Table:
    """The file's flat columns. Rows are numbered from 1."""
    source = content.source
    try:
        with content.open_seekable() as stream:
            file = pq.ParquetFile(stream)
            schema = file.schema_arrow
            fields = [field for field in schema if not field.name.startswith("__index_level")]
            flat = list(dict.fromkeys(field.name for field in fields if _is_flat(field.type)))
            height = _require_within_limits(source, stream, file.metadata, flat)
            stored = [pair for pair in _columns(file, flat) if pair[1] is not None]
        from_pandas = schema.pandas_metadata or {}
        index = from_pandas.get("index_columns", [])
        described = from_pandas.get("columns", [])
        categorical = {c["field_name"] for c in described if c["pandas_type"] == "categorical"}
    except InvalidInput:
        raise
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError) as error:
        raise InvalidInput(f"{source} cannot be read as Parquet: {error!s:.200}") from None
    names, columns = [name for name, _ in stored], [column for _, column in stored]
    table = tidy_table(source, names, columns, np.arange(1, height + 1))
    choose_decimal(table, reading.decimal, default=".")
    readable = set(names)
    for field in fields:
        if field.name not in readable:
            table.notes.append(f"Column {field.name!r} holds {field.type} and is not used.")
        elif field.name in index:
            table.set_aside[field.name.strip()] = "is the data frame's index"
        elif field.type in _BINARY or pa.types.is_fixed_size_binary(field.type):
            table.set_aside[field.name.strip()] = f"holds {field.type}"
        elif pa.types.is_dictionary(field.type) or field.name in categorical:
            table.declare(field.name.strip())
    return table


def _is_flat(kind: pa.DataType) -> bool:
    return not (pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType))


def _columns(file: pq.ParquetFile, names: list[str]) -> Iterator[tuple[str, pa.Array | None]]:
    step = len(names) // _MOST_READS + 1
    for first in range(0, len(names), step):
        part = file.read(names[first : first + step], use_threads=False)
        yield from zip(part.column_names, map(typed_column, part.columns), strict=True)


def _require_within_limits(
    source: str, stream: IO[bytes], metadata: pq.FileMetaData, names: list[str]
) -> int:
    """The number of rows. A text that is stored once counts for each row that has it."""
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    height = sum(group.num_rows for group in groups)
    limits.require_shape(height, metadata.num_columns, source)
    stated = sum(group.total_byte_size for group in groups)
    limits.require_at_most(limits.DATA_BYTES, stated, "bytes when unpacked", source)
    size, wanted = 0, set(names)
    texts: list[str] = []
    by_prefix: list[str] = []
    for j in range(metadata.num_columns):
        column = metadata.schema.column(j)
        if column.path not in wanted:
            continue
        if column.physical_type == "FIXED_LEN_BYTE_ARRAY":
            size += height * column.length
        elif column.physical_type == "BYTE_ARRAY" and column.logical_type.type != "DECIMAL":
            encodings = {name for group in groups for name in group.column(j).encodings}
            is_delta = any(name.startswith("DELTA") for name in encodings)
            (by_prefix if is_delta else texts).append(column.path)
    limits.require_at_most(limits.DATA_BYTES, size, "bytes or more when unpacked", source)
    file = pq.ParquetFile(stream, metadata=metadata, read_dictionary=texts)
    for part in _text_sizes(file, texts, by_prefix):
        size += part
        limits.require_at_most(limits.DATA_BYTES, size, "bytes or more when unpacked", source)
    return height


def _text_sizes(file: pq.ParquetFile, texts: list[str], by_prefix: list[str]) -> Iterator[int]:
    """The bytes in parts of text columns. Arrow cannot make dictionaries of those `by_prefix`."""
    for name in texts:
        for column in file.read([name], use_threads=False).columns:
            for chunk in column.chunks:
                lengths = pc.binary_length(chunk.dictionary).take(chunk.indices)
                yield pc.sum(lengths).as_py() or 0
    for name in by_prefix:
        for batch in file.iter_batches(_MEASURED_ROWS, columns=[name], use_threads=False):
            yield batch.nbytes
