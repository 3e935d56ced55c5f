"""Open a data file with the reader for its format."""

import io
import re
from collections.abc import Sequence
from pathlib import Path, PurePath

from gsc_cvx.errors import InvalidInput, option
from gsc_cvx.files import disk, limits
from gsc_cvx.files.prepare.missing import blank_codes
from gsc_cvx.files.readers import unpack
from gsc_cvx.files.readers.delimited import read_delimited
from gsc_cvx.files.readers.header import Wanted
from gsc_cvx.files.readers.libsvm import looks_like_libsvm, read_libsvm
from gsc_cvx.files.readers.table import Reading, Request, Table

_SIGNATURES = {b"PK\x03\x04": "excel", b"\xd0\xcf\x11\xe0": "excel", b"PAR1": "parquet"}
_WEB_PAGE = re.compile(r"\s*<(!doctype html|html|head|body|\?xml|!--|table)", re.IGNORECASE)
_ARFF = re.compile(r"^@relation\s", re.IGNORECASE | re.MULTILINE)


def read_table(
    path: Path, reading: Reading, names: Sequence[str], request: Request | None = None
) -> Table:
    """The table in a file, whose header is told from other rows by the `names` asked for."""
    request = request or Request()
    name, data = PurePath(path), disk.read_bytes(path, limits.DATA_BYTES)
    if data and name.suffix.lower() in unpack.SUFFIXES:
        name, data = unpack.unpack(str(path), name, data)
    if not data or data.isspace():
        raise InvalidInput(f"{path} is empty")
    kind = reading.format or _SIGNATURES.get(bytes(data[:4]))
    kind = kind or ("arff" if name.suffix.lower() == ".arff" else None)
    table = _read(str(path), kind, data, reading, Wanted(names, request.fitted))
    if table.decimal == "," and not reading.decimal:
        table.notes.append("Numbers were read with a decimal comma.")
    blank_codes(table, reading.missing or ())
    return table


def _read(source: str, kind: str | None, data: bytearray, how: Reading, wanted: Wanted) -> Table:
    if kind == "excel":
        from gsc_cvx.files.readers.workbook import read_workbook

        return read_workbook(source, data, wanted, how)
    if kind == "parquet":
        from gsc_cvx.files.readers.parquet import read_parquet

        return read_parquet(source, data, how)
    text = _decode(source, data, how.encoding or "utf-8")
    data.clear()
    if _WEB_PAGE.match(text):
        raise InvalidInput(
            f"{source} is a web page, not a table. Download the data file itself, which a site "
            "may offer as 'raw'; or open the page in a spreadsheet and save it as CSV"
        )
    if kind == "arff":
        from gsc_cvx.files.readers.arff import read_arff

        return read_arff(source, text)
    if kind is None and _ARFF.search(text, 0, 100_000):
        raise InvalidInput(f"{source} seems to be ARFF; pass {option('format', 'arff')}")
    if kind == "libsvm" or (kind is None and looks_like_libsvm(text)):
        return read_libsvm(source, text)
    return read_delimited(source, text, wanted, how)


def _decode(source: str, data: bytearray, encoding: str) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding).read().removeprefix("\ufeff")
    except UnicodeError:
        raise InvalidInput(
            f"{source} is not {encoding} text, a workbook or Parquet. If it is compressed, its "
            f"name must end in one of {' '.join(unpack.SUFFIXES)}. If it is text, save it as UTF-8 "
            f"or name its encoding, such as {option('encoding', 'cp1252')} or "
            f"{option('encoding', 'utf-16')}"
        ) from None
    except (LookupError, ValueError):
        named = f"{option('encoding')} {encoding!r}"
        raise InvalidInput(f"{named} is not a known text encoding") from None
