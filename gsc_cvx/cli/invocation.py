"""The command as it was typed, and when it began."""

import shlex
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import click

_KEY = "gsc_cvx.invocation"


@dataclass(frozen=True)
class Invocation:
    """One run of the program."""

    arguments: tuple[str, ...]
    began: float = field(default_factory=time.perf_counter)

    def remember(self, context: click.Context) -> None:
        """Make this what `current` gives."""
        context.meta[_KEY] = self

    @staticmethod
    def current() -> "Invocation":
        """The run that is under way."""
        return click.get_current_context().meta[_KEY]

    def seconds_left(self, time_limit: float) -> float:
        """What remains of a limit on the whole run."""
        return max(time_limit - (time.perf_counter() - self.began), 0.0)

    def line(self, *more: str) -> str:
        """The command for a shell, with more words at its end."""
        return shlex.join(["gsc-cvx", *self.arguments, *more])

    def line_without_folders(self) -> str:
        """The command with only the names of its files, for a page that others will read."""
        paths = set(_paths())

        def shortened(word: str) -> str:
            flag, equals, value = word.partition("=") if word.startswith("--") else ("", "", word)
            if Path(value) not in paths:
                return word
            name = Path(value).name
            return f"{flag}{equals}{'./' if name.startswith('-') else ''}{name}"

        return shlex.join(["gsc-cvx", *map(shortened, self.arguments)])


def without_folders(text: str) -> str:
    """A note in which each file of the command has only its name."""
    for path in sorted(map(str, _paths()), key=len, reverse=True):
        text = text.replace(path, Path(path).name)
    return text


def _paths() -> Iterable[Path]:
    context: click.Context | None = click.get_current_context()
    while context is not None:
        yield from (value for value in context.params.values() if isinstance(value, Path))
        context = context.parent
