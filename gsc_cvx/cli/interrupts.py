"""Ctrl-C is remembered, as pandas and numba can swallow a `KeyboardInterrupt` while they load."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

pressed = threading.Event()


@contextmanager
def remembering() -> Iterator[None]:
    """Ctrl-C raises as usual, and also sets `pressed`."""
    pressed.clear()
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield  # such as a shell's background job, which must go on ignoring the key
        return
    signal.signal(signal.SIGINT, _press)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def raise_if_pressed() -> None:
    """Make up for a `KeyboardInterrupt` that was swallowed."""
    if pressed.is_set():
        raise KeyboardInterrupt


def _press(*_: object) -> NoReturn:
    pressed.set()
    raise KeyboardInterrupt
