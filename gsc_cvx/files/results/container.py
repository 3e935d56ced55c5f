"""The bytes of a result file: a JSON header and named arrays. docs/files.md specifies them."""

import math
import struct
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, TypeVar

import msgspec
import numpy as np
import pyarrow as pa

from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.files import disk, limits

VERSION = 3  # the one that is written; each earlier one is read too

_MAGIC = b"\x89GSC-CVX"
_PREFIX = struct.Struct("<8sII")  # magic, version, length of the header
_CHECKSUM = struct.Struct("<I")

Content = TypeVar("Content")
Count = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]
Figure = float | Literal["inf", "-inf"]


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A part of the header. The names and types of its fields are the stored format.

    A new field goes last, as pickles hold fields by position. Its default must say what older
    files meant by not having it.
    """


class _Entry(Record, frozen=True):
    name: str
    dtype: Literal["<f8", "<f4", "<i8", "<i4", "<i2", "|i1", "<u8", "<u4", "<u2", "|u1", "|b1"]
    shape: Annotated[list[Count], msgspec.Meta(max_length=2)]
    packed: Count

    @property
    def unpacked(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize


class _Header(Record, Generic[Content], frozen=True):
    content: Content
    arrays: Annotated[list[_Entry], msgspec.Meta(max_length=64)]


def figure(value: float) -> Figure:
    """A number for JSON, which has no infinity. `float` is the inverse."""
    if math.isfinite(value):
        return float(value)
    return "-inf" if value < 0 else "inf"


def write(path: Path, content: Record, arrays: Mapping[str, Any]) -> None:
    """Replace `path` by a file that `read` accepts."""
    data = encode(path, content, arrays)
    with disk.replacing(path) as file:
        file.write(data)


def read(path: Path, content_type: type[Content]) -> tuple[Content, dict[str, Array]]:
    """The header's content and the arrays, in memory proportional to the file's real size."""
    return decode(path, memoryview(disk.read_bytes(path, limits.RESULT_BYTES)), content_type)


def encode(path: Path, content: Record, arrays: Mapping[str, Any]) -> bytes:
    """The bytes that hold this content and these arrays. `path` is for error messages."""
    packed = [_pack(name, array) for name, array in arrays.items()]
    entries = [entry for entry, _ in packed]
    header = msgspec.json.encode(_Header(content, entries))
    limits.require_at_most(limits.RESULT_HEADER_BYTES, len(header), "bytes of header", path)
    parts = [_PREFIX.pack(_MAGIC, VERSION, len(header)), header, *(frame for _, frame in packed)]
    unpacked = sum(entry.unpacked for entry in entries)
    size = sum(map(len, parts)) + _CHECKSUM.size
    limits.require_at_most(limits.RESULT_BYTES, max(size, unpacked), "bytes", path)
    parts.append(bytes(max(math.ceil(unpacked / limits.RESULT_EXPANSION) - size, 0)))
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    return b"".join([*parts, _CHECKSUM.pack(checksum)])


def decode(
    path: Path, data: memoryview, content_type: type[Content]
) -> tuple[Content, dict[str, Array]]:
    """The inverse of `encode`, for bytes from anyone. `path` is for error messages."""
    start = _PREFIX.size + _header_length(path, data)
    try:
        header_type = _Header[content_type]  # type: ignore[valid-type]
        header = msgspec.json.decode(data[_PREFIX.size : start], type=header_type)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise damaged(path, f"its header is not valid ({error!s:.200})") from None
    unpacked = sum(entry.unpacked for entry in header.arrays)
    allowed = min(limits.RESULT_BYTES, limits.RESULT_EXPANSION * len(data))
    limits.require_at_most(allowed, unpacked, "bytes of arrays by its own account", path)
    arrays = {}
    for entry in header.arrays:
        arrays[entry.name] = _unpack(path, entry, data[start : start + entry.packed])
        start += entry.packed
    return header.content, arrays


def is_result_file(path: Path) -> bool:
    """Whether a file starts as these do."""
    with path.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def damaged(path: Path, cause: str) -> InvalidInput:
    """The error for a result file that cannot be what was written."""
    return InvalidInput(f"{path} is damaged: {cause}")


def _header_length(path: Path, data: memoryview) -> int:
    if data[: len(_MAGIC)] != _MAGIC:
        raise InvalidInput(f"{path} is not a gsc-cvx result file")
    if len(data) < _PREFIX.size + _CHECKSUM.size:
        raise damaged(path, "it is cut short")
    _, version, length = _PREFIX.unpack_from(data)
    if not 1 <= version <= VERSION:
        raise InvalidInput(
            f"{path} has format version {version}, and this release of gsc-cvx reads up to "
            f"{VERSION}; a newer release may open it"
        )
    if _CHECKSUM.pack(zlib.crc32(data[: -_CHECKSUM.size])) != data[-_CHECKSUM.size :]:
        raise damaged(path, "its checksum is wrong, so it was cut short or changed")
    limits.require_at_most(limits.RESULT_HEADER_BYTES, length, "bytes of header", path)
    return int(length)


def _pack(name: str, values: Any) -> tuple[_Entry, bytes]:
    array = np.asarray(values)
    array = array.astype(array.dtype.newbyteorder("<"), order="C", copy=False)
    frame = pa.Codec("zstd", 1).compress(array.reshape(-1).view(np.uint8), asbytes=True)
    fields = {"name": name, "dtype": array.dtype.str, "shape": array.shape, "packed": len(frame)}
    try:
        return msgspec.convert(fields, _Entry), frame
    except msgspec.ValidationError:
        raise InvalidInput(f"{name} is not a real number, vector or matrix") from None


def _unpack(path: Path, entry: _Entry, frame: memoryview) -> Array:
    try:
        raw = pa.Codec("zstd").decompress(frame, entry.unpacked)
        return np.frombuffer(raw, entry.dtype).reshape(entry.shape)
    except (OSError, ValueError) as error:
        raise damaged(path, f"the array {entry.name!r} cannot be unpacked ({error})") from None
