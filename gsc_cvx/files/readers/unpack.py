"""A file's content, read as often as needed without being held. Limits hold for it unpacked."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path, PurePath
from typing import IO, Any

import pyarrow as pa

from gsc_cvx.errors import InvalidInput
from gsc_cvx.files import disk, limits
from gsc_cvx.files.readers.table import listing

_STREAMS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda file: io.BufferedReader(pa.CompressedInputStream(file, "zstd")),
}
SUFFIXES = (*_STREAMS, ".zip")
_DOCUMENTS = {"readme", "license", "licence", "index", "names", "documentation", "md", "pdf"}
_DAMAGE = (OSError, EOFError, RuntimeError, ValueError, zlib.error, lzma.LZMAError)
_CHUNK_BYTES = 2**20


class Content:
    """The bytes of a file or a pipe, unpacked if its name says that it is compressed.

    Attributes:
        source: The file, for messages.
        name: The name of the file, or of the one inside it.
    """

    def __init__(self, path: Path) -> None:
        self.source, self.name, self._path = str(path), PurePath(path), path
        size = path.stat().st_size
        limits.require_at_most(limits.DATA_BYTES, size, "bytes", path)
        self._piped = None if path.is_file() else bytes(disk.read_bytes(path, limits.DATA_BYTES))
        suffix = path.suffix.lower()
        self._packing = suffix if suffix in SUFFIXES and (size or self._piped) else None
        if self._packing:
            self._measure_unpacked()

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The content from its start."""
        with self._open_file() as file:
            if self._packing is None:
                yield file
            elif self._packing == ".zip":
                archive = zipfile.ZipFile(file)
                with archive.open(_only_table(self.source, archive)) as member:
                    yield member
            else:
                with _STREAMS[self._packing](file) as stream:
                    yield stream

    @contextmanager
    def open_seekable(self) -> Iterator[IO[bytes]]:
        """The content for a reader that jumps about in it, which a compressed one is held for."""
        with self.open() as file:
            yield io.BytesIO(file.read()) if self._packing else file

    @cached_property
    def lines(self) -> int:
        """The number of lines, counted before any of them is parsed."""
        size = lines = line = 0
        last = b"\n"
        with self.open() as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                size += len(chunk)
                unpacked = "bytes or more when unpacked"
                limits.require_at_most(limits.DATA_BYTES, size, unpacked, self.source)
                ends = chunk.count(b"\n") or chunk.count(b"\r")
                lines, line, last = lines + ends, 0 if ends else line + len(chunk), chunk[-1:]
                rows = lines - limits.ROWS_ABOVE_HEADER - 1
                limits.require_at_most(limits.ROWS, rows, "rows or more", self.source)
                in_one = "bytes or more in one line"
                limits.require_at_most(limits.LINE_BYTES, line, in_one, self.source)
        return lines if last in b"\r\n" else lines + 1

    def _open_file(self) -> IO[bytes]:
        return self._path.open("rb") if self._piped is None else io.BytesIO(self._piped)

    def _measure_unpacked(self) -> None:
        """Find damage and excess in one pass, so that no reader meets them."""
        self.name = PurePath(self._path.stem)
        if self.name.suffix.lower() == ".tar":
            raise InvalidInput(
                f"{self.source} is a tar archive; unpack it, and name the one table to read"
            )
        try:
            if self._packing == ".zip":
                with self._open_file() as file:
                    member = _only_table(self.source, zipfile.ZipFile(file))
                require_unpackable(self.source, [member], limits.DATA_BYTES)
                self.name = PurePath(member.filename)
            _ = self.lines
        except InvalidInput:
            raise
        except (*_DAMAGE, zipfile.BadZipFile) as error:
            raise InvalidInput(
                f"{self.source} cannot be unpacked ({error!s:.200}). Download it again or, if it "
                f"is not compressed, take {self._packing} off its name"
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
