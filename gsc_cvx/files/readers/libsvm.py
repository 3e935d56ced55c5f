"""LIBSVM files: a label and `index:value` pairs on each line."""

import io
import re
from collections.abc import Sequence
from typing import Self

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from gsc_cvx.data.matrix import Sparse
from gsc_cvx.data.validation import LARGEST_ENTRY, Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.files import limits
from gsc_cvx.files.prepare.numbers import LARGEST_EXACT_INTEGER
from gsc_cvx.files.readers.table import Request, Table, quote
from gsc_cvx.files.readers.text import Text, next_block

LABEL = "label"
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_LABEL_ALONE = re.compile(rf"{_NUMBER}(?:\s+qid:\d+)?")
_LABEL_AND_PAIR = re.compile(rf"{_LABEL_ALONE.pattern}\s+(?:0|[1-9]\d*):[-+.\w]+(?:\s|$)")
_LONG_WHOLE_NUMBER = re.compile(r":[-+]?(\d{16,100})(?!\S)")
_BLOCK_CHARACTERS = 2**20


class SparseTable(Table):
    """The column `label`, and a matrix whose columns go by their index in the file."""

    def __init__(self, source: str, labels: Array, matrix: Sparse, rows: Array) -> None:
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


def looks_like_libsvm(lines: Sequence[str]) -> bool:
    """Whether the first line that has more than a label, and is no comment, goes on with a pair."""
    for line in filter(None, map(_without_comment, lines)):
        if not _LABEL_ALONE.fullmatch(line):
            return bool(_LABEL_AND_PAIR.match(line))
    return False


def read_libsvm(text: Text, request: Request) -> SparseTable:
    """The file with its indices as they are, whether they start at 0 or at 1."""
    source, lines, above = text.source, iter(text), 0
    limits.require_at_most(limits.ROWS, text.line_count, "rows", source)
    values, indices, lengths, labels, rows = (bytearray() for _ in range(5))
    width = 0
    while block := next_block(lines, _BLOCK_CHARACTERS):
        part, part_labels = _read_block(source, block, above, request)
        width = max(width, part.shape[1])
        limits.require_at_most(limits.SPARSE_COLUMNS, width - 1, "features", source)
        numbers = [n for n, line in enumerate(block, start=above + 1) if _without_comment(line)]
        values += part.data.tobytes()
        indices += part.indices.astype(np.int32).tobytes()
        lengths += np.diff(part.indptr).astype(np.int32).tobytes()
        labels += part_labels.tobytes()
        rows += np.array(numbers, np.int64).tobytes()
        above += len(block)
    if not rows:
        raise InvalidInput(f"{source} has no rows of data")
    starts = np.insert(np.cumsum(np.frombuffer(lengths, np.int32), dtype=np.int32), 0, 0)
    entries = np.frombuffer(values), np.frombuffer(indices, np.int32), starts
    matrix = sp.csr_array(entries, (len(starts) - 1, width))
    table = SparseTable(source, np.frombuffer(labels), matrix, np.frombuffer(rows, np.int64))
    is_finite = (matrix.data >= -LARGEST_ENTRY) & (matrix.data <= LARGEST_ENTRY)
    for entry in np.flatnonzero(~is_finite)[:1]:
        complaint = f"{matrix.data[entry]} is not a finite number below {LARGEST_ENTRY:g} in size"
        raise table.fault_at(entry, complaint)
    return table


def _without_comment(line: str) -> str:
    return line.partition("#")[0].strip(" \t\n\v\f")


def _read_block(
    source: str, lines: list[str], above: int, request: Request
) -> tuple[Sparse, Array]:
    try:
        matrix, labels = _parse(lines)
    except (ValueError, OverflowError) as error:
        index = _first_bad_line(lines)
        raise InvalidInput(
            f"{source}, row {above + index + 1}: {quote(lines[index].rstrip())} is not a label "
            f"followed by index:value pairs in rising order ({error!s:.200})"
        ) from None
    if not request.fitted and (np.abs(matrix.data) >= LARGEST_EXACT_INTEGER).any():
        for number, line in enumerate(lines, start=above + 1):
            for digits in _LONG_WHOLE_NUMBER.findall(_without_comment(line)):
                if float(digits) != int(digits):
                    raise InvalidInput(
                        f"{source}, row {number}: {digits} has too many digits to be told from its "
                        "neighbours in double precision. Subtract what they have in common"
                    )
    return matrix, labels


def _parse(lines: list[str]) -> tuple[Sparse, Array]:
    from sklearn.datasets import load_svmlight_file

    return load_svmlight_file(io.BytesIO("".join(lines).encode()), zero_based=True)


def _first_bad_line(lines: list[str]) -> int:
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
