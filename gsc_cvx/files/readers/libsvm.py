"""LIBSVM files: a label and `index:value` pairs on each line."""

import io
import re
from typing import Self

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from gsc_cvx.errors import InvalidInput
from gsc_cvx.files import limits
from gsc_cvx.files.readers.table import Table, quote
from gsc_cvx.problem.validation import LARGEST_ENTRY, Array, Matrix

LABEL = "label"
_FIRST_PAIR = re.compile(r"^ *[-+.\deE]+[ \t]+(?:qid:\d+[ \t]+)?\d+:[-+.\w]+(?:\s|$)", re.MULTILINE)


class SparseTable(Table):
    """The column `label`, and a matrix whose columns go by their index in the file."""

    def __init__(self, source: str, labels: Array, matrix: Matrix, rows: Array) -> None:
        super().__init__(source, [LABEL], [pa.array(labels)], rows)
        self.matrix = matrix

    def has(self, name: str) -> bool:
        return super().has(name) or bool(re.fullmatch(r"[0-9]{1,9}", name))

    def find(self, name: str) -> str:
        if not self.has(name):
            raise InvalidInput(
                f"{self.source} has no column {name!r}; the columns of a LIBSVM file are "
                f"{LABEL!r} and the features' indices"
            )
        return LABEL if super().has(name) else str(int(name))

    def cells(self, name: str) -> pa.Array:
        if self.find(name) == LABEL:
            return super().cells(LABEL)
        if int(name) >= self.matrix.shape[1]:
            raise InvalidInput(f"{self.source} has no index {name}")
        return pa.array(self.matrix[:, [int(name)]].toarray().ravel())

    def keep(self, wanted: Array) -> Self:
        table = super().keep(wanted)
        if table is not self:
            table.matrix = self.matrix[wanted]
        return table

    def fault_at(self, entry: int, complaint: str) -> InvalidInput:
        """An error that names the place of one stored entry of the matrix."""
        index = int(np.searchsorted(self.matrix.indptr, entry, side="right")) - 1
        return self.fault(str(self.matrix.indices[entry]), index, complaint)


def looks_like_libsvm(text: str) -> bool:
    """Whether one of the first lines has a number and then a pair."""
    return bool(_FIRST_PAIR.search(text[:10_000]))


def read_libsvm(source: str, text: str) -> SparseTable:
    """The file with its indices as they are, whether they start at 0 or at 1."""
    limits.require_at_most(limits.ROWS, text.count("\n"), "rows", source)
    lines = text.encode().split(b"\n")
    rows = [number for number, line in enumerate(lines, start=1) if line.partition(b"#")[0].strip()]
    if not rows:
        raise InvalidInput(f"{source} has no rows of data")
    try:
        matrix, labels = _parse(lines)
    except (ValueError, OverflowError) as error:
        index = _first_bad_line(lines)
        raise InvalidInput(
            f"{source}, row {index + 1}: {quote(lines[index].decode())} is not a label followed by "
            f"index:value pairs in rising order ({error!s:.200})"
        ) from None
    limits.require_at_most(limits.SPARSE_COLUMNS, matrix.shape[1] - 1, "features", source)
    table = SparseTable(source, labels, sp.csr_array(matrix), np.array(rows))
    for entry in np.flatnonzero(~(np.abs(matrix.data) <= LARGEST_ENTRY))[:1]:
        complaint = f"{matrix.data[entry]} is not a finite number below {LARGEST_ENTRY:g} in size"
        raise table.fault_at(entry, complaint)
    return table


def _parse(lines: list[bytes]) -> tuple[Matrix, Array]:
    from sklearn.datasets import load_svmlight_file

    return load_svmlight_file(io.BytesIO(b"\n".join(lines)), zero_based=True)


def _first_bad_line(lines: list[bytes]) -> int:
    """The parser does not say where it stopped, so halve the file until one line is left."""
    first, end = 0, len(lines)
    while end - first > 1:
        middle = (first + end) // 2
        try:
            _parse(lines[first:middle])
            first = middle
        except (ValueError, OverflowError):
            end = middle
    return first
