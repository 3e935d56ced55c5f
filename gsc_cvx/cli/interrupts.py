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


@contextmanager
def handling() -> Iterator[None]:
    """Each signal sets `received`, and the first raises `KeyboardInterrupt`."""
    received.clear()
    _saving.clear()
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


def raise_if_received() -> None:
    """Make up for a `KeyboardInterrupt` that was swallowed."""
    if received.is_set():
        raise KeyboardInterrupt


def _receive(number: int, _: object) -> None:
    is_repeat = received.is_set()
    received.set()
    # `timeout` and a closing terminal both send their signal twice, which is not insisting.
    if (number == signal.SIGINT) if is_repeat else not _saving.is_set():
        raise KeyboardInterrupt
