"""Compressed files, known by their names. The limits on size hold for what is unpacked."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import Any

import pyarrow as pa

from gsc_cvx.errors import InvalidInput
from gsc_cvx.files import limits
from gsc_cvx.files.readers.table import listing

_STREAMS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda file: pa.CompressedInputStream(file, "zstd"),
}
SUFFIXES = (*_STREAMS, ".zip")
_DOCUMENTS = {"readme", "license", "licence", "index", "names", "documentation", "md", "pdf"}
_DAMAGE = (OSError, EOFError, RuntimeError, ValueError, zlib.error, lzma.LZMAError)
_CHUNK_BYTES = 2**22
_HELD_BYTES = 2**27  # more than this is kept only once the whole is known to be within the limits


def unpack(source: str, name: PurePath, data: bytearray) -> tuple[PurePath, bytearray]:
    """The name and the content of the file inside."""
    suffix, packed = name.suffix.lower(), bytes(data)
    data.clear()
    if name.stem.lower().endswith(".tar"):
        raise InvalidInput(f"{source} is a tar archive; unpack it, and name the one table to read")
    try:
        if suffix != ".zip":
            content = _read_all(source, lambda: _STREAMS[suffix](io.BytesIO(packed)))
            return PurePath(name.stem), content
        archive = zipfile.ZipFile(io.BytesIO(packed))
        member = _only_table(source, archive)
        require_unpackable(source, [member], limits.DATA_BYTES)
        return PurePath(member.filename), _read_all(source, lambda: archive.open(member))
    except InvalidInput:
        raise
    except (*_DAMAGE, zipfile.BadZipFile) as error:
        raise InvalidInput(
            f"{source} cannot be unpacked ({error!s:.200}). Download it again or, if it is not "
            f"compressed, take {suffix} off its name"
        ) from None


def require_unpackable(source: str, members: list[zipfile.ZipInfo], limit: int) -> None:
    """Refuse members of a ZIP archive that are too large, or could grow before they are seen to."""
    size = sum(member.file_size for member in members)
    limits.require_at_most(limit, size, "bytes when unpacked", source)
    if {member.compress_type for member in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise InvalidInput(f"{source} is packed by a method other than Deflate; unpack it first")


def _only_table(source: str, archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    paths = {member: PurePath(member.filename) for member in archive.infolist()}
    files = [m for m, path in paths.items() if not m.is_dir() and not path.name.startswith(".")]
    tables = [m for m in files if _DOCUMENTS.isdisjoint(paths[m].name.lower().split("."))] or files
    if len(tables) != 1:
        found = listing([member.filename for member in tables]) or "no file"
        raise InvalidInput(f"{source} holds {found}; unpack it, and name the one table to read")
    return tables[0]


def _read_all(source: str, open_stream: Callable[[], Any]) -> bytearray:
    content, size = bytearray(), 0
    for chunk in _chunks(source, open_stream):
        size += len(chunk)
        if size <= _HELD_BYTES:
            content += chunk
    if size > _HELD_BYTES:
        content.clear()
        for chunk in _chunks(source, open_stream):
            content += chunk
    return content


def _chunks(source: str, open_stream: Callable[[], Any]) -> Iterator[bytes]:
    size = lines = line = 0
    with open_stream() as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            size, lines = size + len(chunk), lines + chunk.count(b"\n")
            limits.require_at_most(limits.DATA_BYTES, size, "bytes or more when unpacked", source)
            rows = lines - limits.ROWS_ABOVE_HEADER - 1
            limits.require_at_most(limits.ROWS, rows, "rows or more", source)
            line = 0 if b"\n" in chunk or b"\r" in chunk else line + len(chunk)
            limits.require_at_most(limits.LINE_BYTES, line, "bytes or more in one line", source)
            yield chunk
