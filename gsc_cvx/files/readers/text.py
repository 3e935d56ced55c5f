"""A file's content as lines of text, whichever way they end."""

import io
from collections.abc import Iterator
from itertools import chain, islice

from gsc_cvx.errors import InvalidInput, option
from gsc_cvx.files import limits
from gsc_cvx.files.readers.unpack import SUFFIXES, Content

_BATCH_CHARACTERS = 2**16


class Text:
    """The lines of a file, which can be gone through more than once."""

    def __init__(self, content: Content, encoding: str | None) -> None:
        self.source, self.line_count = content.source, content.lines
        self._content, self._encoding = content, encoding

    def __iter__(self) -> Iterator[str]:
        """Each line with a line feed at its end, except perhaps the last."""
        return chain.from_iterable(self._batches())

    def _batches(self) -> Iterator[list[str]]:
        with self._content.open() as file:
            try:
                lines = io.TextIOWrapper(file, self._encoding or "utf-8")
            except (LookupError, ValueError):
                named = f"{option('encoding')} {self._encoding!r}"
                raise InvalidInput(f"{named} is not a known text encoding") from None
            try:
                yield [lines.readline().removeprefix("\ufeff")]
                while batch := lines.readlines(_BATCH_CHARACTERS):
                    yield batch
            except UnicodeError:
                raise self.not_text() from None

    def top(self, count: int) -> list[str]:
        """So many lines from the start, or fewer if they are very long."""
        lines, size = [], 0
        for line in self:
            lines.append(line)
            size += len(line)
            if len(lines) == count or size > limits.ROW_CHARACTERS:
                break
        return lines

    def not_text(self) -> InvalidInput:
        """The error for content that is not text in the encoding that was tried."""
        if self._encoding:
            remedy = f"it has an encoding other than {self._encoding}; save it as UTF-8"
        else:
            others = f"{option('encoding', 'cp1252')} or {option('encoding', 'utf-16')}"
            remedy = f"save it as UTF-8 or name its encoding, such as {others}"
        return InvalidInput(
            f"{self.source} is not {self._encoding or 'UTF-8'} text, and has no other known "
            f"format. If it is text, {remedy}. If it is compressed, its name must end in one of "
            f"{' '.join(SUFFIXES)}. Otherwise, export it as CSV or Parquet"
        )


def next_block(lines: Iterator[str], characters: int) -> list[str]:
    """The next lines, until they have about so many characters; none once all have been read."""
    block: list[str] = []
    size = 0
    # Lines are taken many at a time, for speed, but never more than a quarter of those so far.
    while size < characters and (more := list(islice(lines, len(block) // 4 + 1))):
        block += more
        size += sum(map(len, more))
    return block
