"""Open a data file with the reader for its format."""

import re
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from gsc_cvx.errors import InvalidInput, option
from gsc_cvx.files.prepare.missing import blank_codes
from gsc_cvx.files.prepare.totals import without_totals
from gsc_cvx.files.readers.delimited import read_delimited
from gsc_cvx.files.readers.header import TOP_ROWS, Wanted
from gsc_cvx.files.readers.libsvm import looks_like_libsvm, read_libsvm
from gsc_cvx.files.readers.table import Reading, Request, Table
from gsc_cvx.files.readers.text import Text
from gsc_cvx.files.readers.unpack import Content

_SIGNATURES = {
    "excel": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1",
    "stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "sas": rb"\x00{12}\xc2\xea\x81\x60",
}
_FOREIGN = {
    "R data; in R, load it and call write.csv": ".rda .rdata .rds",
    "an SPSS file; export it as CSV": ".sav .zsav .por",
    "a SAS transport file; export it as .sas7bdat or CSV": ".xpt",
    "a pickle, which could run code; export its table as CSV or Parquet": ".pkl .pickle .joblib",
    "JSON; export its table as CSV or Parquet": ".json .jsonl .ndjson",
    "a database; export one table as CSV": ".db .sqlite .sqlite3 .duckdb .mdb .accdb",
    "a workbook of a kind that is not read; save it as .xlsx or CSV": ".xlsb .numbers",
    "in a binary format that is not read; export it as CSV or Parquet": (
        ".npy .npz .mat .h5 .hdf5 .feather .arrow .orc .avro .pdf"
    ),
}
_WEB_PAGE = re.compile(r"\s*<(!doctype html|html|head|body|\?xml|!--|table)", re.IGNORECASE)
_ARFF = re.compile(r"^@relation\s", re.IGNORECASE | re.MULTILINE)


def read_table(
    path: Path, reading: Reading, names: Sequence[str], request: Request | None = None
) -> Table:
    """The table in a file, whose header is told from other rows by the `names` asked for."""
    content, request = Content(path), request or Request()
    kind = reading.format or _format_of(content)
    table = _read(content, kind, reading, Wanted(names, request.fitted), request)
    pa.default_memory_pool().release_unused()
    if reading.names and kind in ("parquet", "arff", "stata", "sas") and not request.fitted:
        table.notes.append(f"The file names its own columns, so {option('names')} is not used.")
    if table.decimal == "," and not reading.decimal:
        table.notes.append("Numbers were read with a decimal comma.")
    if not request.lenient:
        table = without_totals(table)
    blank_codes(table, reading.missing or ())
    return table


def _format_of(content: Content) -> str | None:
    """The format that the name or the first bytes show, and `None` for other text."""
    suffix = content.name.suffix.lower()
    for description, suffixes in _FOREIGN.items():
        if suffix in suffixes.split():
            raise InvalidInput(f"{content.source} is {description}")
    with content.open() as file:
        start = file.read(16)
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, start):
            return kind
    return "arff" if suffix == ".arff" else None


def _read(
    content: Content, kind: str | None, reading: Reading, wanted: Wanted, request: Request
) -> Table:
    """A reader is imported only for its own format, as its library can take long to load."""
    if kind == "excel":
        from gsc_cvx.files.readers.workbook import read_workbook

        return read_workbook(content, wanted, reading, request)
    if kind == "parquet":
        from gsc_cvx.files.readers.parquet import read_parquet

        return read_parquet(content, reading)
    if kind in ("stata", "sas"):
        from gsc_cvx.files.readers.statistical import read_sas, read_stata

        return (read_stata if kind == "stata" else read_sas)(content, reading)
    text = Text(content, reading.encoding)
    top = text.top(TOP_ROWS)
    _require_table(text, "".join(top), kind)
    if kind == "arff":
        from gsc_cvx.files.readers.arff import read_arff

        return read_arff(text)
    if kind == "libsvm" or (not kind and not reading.separator and looks_like_libsvm(top)):
        return read_libsvm(text, request)
    return read_delimited(text, top, wanted, reading, request)


def _require_table(text: Text, top: str, kind: str | None) -> None:
    if not top.strip() and text.line_count <= TOP_ROWS:
        raise InvalidInput(f"{text.source} is empty")
    if top.count("\0") > len(top) / 10:
        raise text.not_text()
    if _WEB_PAGE.match(top):
        raise InvalidInput(
            f"{text.source} is a web page, not a table. Download the data file itself, which a "
            "site may offer as 'raw'; or open the page in a spreadsheet and save it as CSV"
        )
    if kind is None and _ARFF.search(top):
        raise InvalidInput(f"{text.source} seems to be ARFF; pass {option('format', 'arff')}")
