"""The files of Stata and SAS, which pandas reads."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gsc_cvx.errors import GscError, InvalidInput
from gsc_cvx.files import limits
from gsc_cvx.files.prepare.numbers import choose_decimal
from gsc_cvx.files.readers.columns import typed_column
from gsc_cvx.files.readers.table import Reading, Table, tidy_table
from gsc_cvx.files.readers.unpack import Content

_MEASURED_ROWS = 256  # at a time, where rows share long texts


def read_stata(content: Content, reading: Reading) -> Table:
    """A .dta file. A column with a label for each of its values holds those as categories."""
    with content.open() as file:
        data = file.read()
    with _reading_as("Stata", content.source):
        if b"<strls>GSO" in data:
            _measure_shared_texts(content.source, data)
        return _table(content.source, pd.read_stata(io.BytesIO(data)), reading)


def read_sas(content: Content, reading: Reading) -> Table:
    """A .sas7bdat file, in the encoding that it states unless the user names another."""
    source, encoding = content.source, reading.encoding or "infer"
    with (
        content.open_seekable() as file,
        _reading_as("SAS", source),
        pd.read_sas(file, format="sas7bdat", encoding=encoding, iterator=True) as reader,
    ):
        limits.require_shape(reader.row_count, reader.column_count, source)
        size = reader.row_count * reader.row_length
        limits.require_at_most(limits.DATA_BYTES, size, "bytes when unpacked", source)
        frame = reader.read()
        if "" in frame.columns:  # SAS names every column, so the cells are misread too
            raise ValueError("the names of its columns cannot be found")
        return _table(source, frame, reading)


def _measure_shared_texts(source: str, data: bytes) -> None:
    """Stata stores a long text once, and pandas copies it for each row that has it."""
    size = 0
    with pd.read_stata(
        io.BytesIO(data), convert_categoricals=False, chunksize=_MEASURED_ROWS
    ) as parts:
        for part in parts:
            size += part.memory_usage(deep=True).sum()
            limits.require_at_most(limits.DATA_BYTES, size, "bytes or more when unpacked", source)


@contextmanager
def _reading_as(program: str, source: str) -> Iterator[None]:
    try:
        yield
    except (GscError, MemoryError):
        raise
    except Exception as error:  # damage reaches pandas' parsers as errors of many kinds
        raise InvalidInput(
            f"{source} cannot be read as a {program} file ({' '.join(str(error).split()):.200}); "
            f"export it from {program} as CSV"
        ) from None


def _table(source: str, frame: pd.DataFrame, reading: Reading) -> Table:
    limits.require_shape(len(frame), len(frame.columns), source)
    columns, labelled, size = [], [], 0
    for name, values in frame.items():
        if values.dtype.kind == "O":
            texts = list(map(_as_text, values))
            size += sum(map(len, filter(None, texts)))
            limits.require_at_most(limits.DATA_BYTES, size, "bytes or more when unpacked", source)
            values_in_arrow = pa.array(texts, pa.large_string())
        else:
            values_in_arrow = pa.array(values, from_pandas=True)
        columns.append(typed_column(pa.chunked_array([values_in_arrow])))
        if values.dtype == "category" and values.cat.categories.inferred_type == "string":
            labelled.append(str(name).strip())
    table = tidy_table(source, list(map(str, frame)), columns, np.arange(1, len(frame) + 1))
    choose_decimal(table, reading.decimal, default=".")
    for name in labelled:
        table.declare(name)
    return table


def _as_text(value: Any) -> str | None:
    return None if pd.isna(value) else str(value)
