"""Errors about a data file: gathered, so that one run names them all, and with their remedies."""

from types import TracebackType

from gsc_cvx.errors import InvalidInput, names_flags, option

_MOST_SHOWN = 100


class Faults:
    """Keeps the `InvalidInput` of each `with` block, to raise them together, one on each line."""

    def __init__(self) -> None:
        self.lines: dict[str, None] = {}

    def __enter__(self) -> None:
        if len(self.lines) >= _MOST_SHOWN:
            raise InvalidInput("\n".join([*self.lines, "The other columns were not examined."]))

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> bool:
        if isinstance(error, InvalidInput):
            self.lines |= dict.fromkeys(str(error).split("\n"))
        return isinstance(error, InvalidInput)

    def raise_any(self) -> None:
        """Raise what was gathered, if anything."""
        if self.lines:
            raise InvalidInput("\n".join(self.lines))


def passing(name: str, value: str | bool = True) -> str:
    """An option with its value, as the caller writes it: `--drop 'id'` or `drop='id'`."""
    if not names_flags.get():
        return f"{name}={value!r}"
    if isinstance(value, bool):
        return option(name if value else f"no_{name}")
    return option(name, repr(value))
