"""Ctrl-C, SIGTERM and SIGHUP all end a search with its best model.

Each is also remembered, as pandas and numba can swallow a `KeyboardInterrupt` while they load.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNALS = [getattr(signal, name, None) for name in ("SIGINT", "SIGTERM", "SIGHUP")]

received = threading.Event()
_saving = threading.Event()
_came_late = threading.Event()  # the first signal came after the search


@contextmanager
def handling() -> Iterator[None]:
    """Each signal sets `received`, and the first raises `KeyboardInterrupt`."""
    for event in received, _saving, _came_late:
        event.clear()
    is_main = threading.current_thread() is threading.main_thread()
    # A signal that is ignored, as in a shell's background job or under nohup, must stay so.
    before = {
        number: signal.signal(number, _receive)
        for number in filter(None, _SIGNALS)
        if is_main and signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler)
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def let_finish() -> None:
    """There is a result to save, so from now on only a repeated Ctrl-C ends the command."""
    _saving.set()


@contextmanager
def abandonable() -> Iterator[None]:
    """Work that follows the saving, which a signal ends unless the search has used that signal."""
    _saving.clear()
    if _came_late.is_set():
        raise KeyboardInterrupt
    was_received = received.is_set()
    try:
        yield
        if not was_received:
            raise_if_received()
    except KeyboardInterrupt:
        _came_late.set()  # so that what follows is abandoned too
        raise
    finally:
        _saving.set()


def raise_if_received() -> None:
    """Make up for a `KeyboardInterrupt` that was swallowed."""
    if received.is_set():
        raise KeyboardInterrupt


def _receive(number: int, _: object) -> None:
    is_repeat = received.is_set()
    received.set()
    if _saving.is_set() and not is_repeat:
        _came_late.set()
    # `timeout` and a closing terminal both send their signal twice, which is not insisting.
    if (number == signal.SIGINT) if is_repeat else not _saving.is_set():
        raise KeyboardInterrupt
