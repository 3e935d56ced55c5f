"""Open a data file with the reader for its format."""

import io
from collections.abc import Sequence
from pathlib import Path

from gsc_cvx.errors import InvalidInput
from gsc_cvx.files import disk, limits
from gsc_cvx.files.readers.delimited import read_delimited
from gsc_cvx.files.readers.libsvm import looks_like_libsvm, read_libsvm
from gsc_cvx.files.readers.table import Reading, Table

_SIGNATURES = {b"PK\x03\x04": "excel", b"\xd0\xcf\x11\xe0": "excel", b"PAR1": "parquet"}


def read_table(path: Path, reading: Reading, wanted: Sequence[str]) -> Table:
    """The table in a file. The names in `wanted` tell the header from other rows."""
    table = _read(str(path), disk.read_bytes(path, limits.DATA_BYTES), reading, wanted)
    if reading.decimal:
        table.decimal = reading.decimal
    elif table.decimal == ",":
        table.notes.append("Numbers were read with a decimal comma.")
    return table


def _read(source: str, data: bytearray, reading: Reading, wanted: Sequence[str]) -> Table:
    if not data or data.isspace():
        raise InvalidInput(f"{source} is empty")
    kind = reading.format or _SIGNATURES.get(bytes(data[:4]))
    if kind == "excel":
        from gsc_cvx.files.readers.workbook import read_workbook

        return read_workbook(source, data, wanted, reading.sheet)
    if kind == "parquet":
        from gsc_cvx.files.readers.parquet import read_parquet

        return read_parquet(source, data)
    text = _decode(source, data, reading.encoding or "utf-8")
    data.clear()
    if kind == "libsvm" or (kind is None and looks_like_libsvm(text)):
        return read_libsvm(source, text)
    return read_delimited(source, text, wanted)


def _decode(source: str, data: bytearray, encoding: str) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding).read().removeprefix("\ufeff")
    except UnicodeError:
        raise InvalidInput(
            f"{source} is not {encoding} text, an .xlsx workbook or Parquet. If it is text, save "
            "it as UTF-8 or name its encoding, such as --encoding cp1252 or --encoding utf-16"
        ) from None
    except (LookupError, ValueError):
        raise InvalidInput(f"--encoding {encoding!r} is not a known text encoding") from None
