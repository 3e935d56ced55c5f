import bz2
import gzip
import io
import lzma
import tracemalloc
import zipfile

import pyarrow as pa
import pytest

from gsc_cvx import InvalidInput
from gsc_cvx.files import limits
from gsc_cvx.files.readers import unpack


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


PACKERS = {
    "gz": lambda data: gzip.compress(data, 1),
    "bz2": lambda data: bz2.compress(data, 1),
    "xz": lambda data: lzma.compress(data, preset=0),
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
    "zip": lambda data: zipped({"data": data}),
}
CSV = b"x,label\n3,1\n4,0\n"


@pytest.mark.parametrize("suffix", PACKERS)
def test_tables_and_libsvm(read, suffix):
    assert read(PACKERS[suffix](CSV), name=f"d.csv.{suffix}")[1].X.tolist() == [[3], [4]]
    sparse = read(PACKERS[suffix](b"1 1:3\n0 1:4\n"), name=f"d.{suffix.upper()}")[1].X
    assert sparse.toarray().tolist() == [[3], [4]]


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_download_that_was_cut_short_or_is_not_packed(read, suffix):
    for content in (PACKERS[suffix](CSV)[:-5], CSV):
        with pytest.raises(InvalidInput, match="cannot be unpacked"):
            read(content, name=f"d.{suffix}")


@pytest.mark.parametrize("suffix", PACKERS)
def test_too_large_a_file_is_refused_without_being_held(read, monkeypatch, suffix):
    monkeypatch.setattr(limits, "DATA_BYTES", 2**23)
    monkeypatch.setattr(unpack, "_CHUNK_BYTES", 2**16)
    content = PACKERS[suffix](bytes(2**23 + 1))
    tracemalloc.start()
    try:
        with pytest.raises(InvalidInput, match="when unpacked; the limit is 8,388,608"):
            read(content, name=f"d.{suffix}")
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("limit", "things"), [("ROWS", "rows"), ("LINE_BYTES", "in one line")])
def test_other_limits_hold_while_unpacking(read, monkeypatch, limit, things):
    monkeypatch.setattr(limits, limit, 10)
    monkeypatch.setattr(unpack, "_CHUNK_BYTES", 8)
    with pytest.raises(InvalidInput, match=f"{things}.*; the limit is 10$"):
        read(gzip.compress(b"1" * 50 + b"1,0\n" * 200)[:-4], name="d.gz")


def test_too_many_cells_are_refused_without_being_held(read, monkeypatch):
    monkeypatch.setattr(limits, "CELLS", 10**7)
    content = PACKERS["zst"](b"label" + b",x" * 99 + b"\n" + (b"0" + b",1" * 99 + b"\n") * 100_001)
    tracemalloc.start()
    try:
        with pytest.raises(InvalidInput, match="10,000,100 cells"):
            read(content, name="d.csv.zst")
        assert tracemalloc.get_traced_memory()[1] < 2**23
    finally:
        tracemalloc.stop()


def test_the_table_in_an_archive(read):
    others = {"d.names": "", "README.txt": "", "__MACOSX/._d.data": "", "folder/": ""}
    assert read(zipped(others | {"d.data": CSV}), name="d.zip")[1].X.tolist() == [[3], [4]]
    with pytest.raises(InvalidInput, match="holds 'train', 'test'; unpack it"):
        read(zipped({"train": CSV, "test": CSV}), name="d.zip")
    with pytest.raises(InvalidInput, match="is a tar archive"):
        read(gzip.compress(CSV), name="d.tar.gz")
    with pytest.raises(InvalidInput, match="other than Deflate"):
        read(zipped({"d": CSV}, zipfile.ZIP_BZIP2), name="d.zip")
