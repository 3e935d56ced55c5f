"""The package's exceptions and warnings, and how their messages name an option."""

from contextvars import ContextVar

names_flags = ContextVar("names_flags", default=False)  # set while the command line runs


def option(name: str, value: str = "") -> str:
    """An option as the caller writes it: `time_limit` or `--time-limit`, with any value."""
    if names_flags.get():
        return f"--{name.replace('_', '-')} {value}".rstrip()
    return f'{name}="{value}"' if value else name


class GscError(Exception):
    """Base class of every error that this package raises on purpose."""


class InvalidInput(GscError, ValueError):
    """An argument or a file cannot be used; the message names the cause."""


class InvalidCertificate(GscError, ValueError):
    """A certificate is malformed, or does not fit the problem."""


class MissingExtra(GscError, ImportError):
    """An optional dependency is not installed."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(
            f"{feature} needs the extra '{extra}'. "
            f'In a checkout of gsc-cvx, run: pip install ".[{extra}]"'
        )
        self._arguments = (feature, extra)

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return type(self), self._arguments


class UnprovenWarning(UserWarning):
    """A solve ended with a gap wider than its tolerance."""


class ModelWarning(UserWarning):
    """A model, proven or not, is unlikely to serve its purpose."""
