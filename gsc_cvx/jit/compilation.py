"""Compile a function with numba, whatever state its cache on disk is in."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core import event
from numba.extending import typeof_impl

from gsc_cvx.jit import lowering  # noqa: F401
from gsc_cvx.jit.decorators import Helper, Kernel, NotCached, may_compile, source_version

_lock = threading.Lock()
caches_helpers = False  # set where several processes compile one family, so that they share work


class _Guard(event.Listener):
    """numba tells its listeners when the cache has missed, just before it compiles."""

    def on_start(self, _: Any) -> None:
        if not may_compile.get():
            raise NotCached

    def on_end(self, _: Any) -> None:
        pass


def compile_kernel(kernel: Kernel, arguments: tuple[Any, ...]) -> Callable[..., Any]:
    """The kernel's machine code for these arguments: from the cache, or else made anew."""
    function, signature = kernel.function, tuple(map(numba.typeof, arguments))
    with _lock, event.install_listener("numba:compile", _Guard()):
        _name_for_cache(function)
        for is_damaged in (False, True):
            dispatcher = None
            with suppress(Exception):  # reading a damaged file can raise anything
                dispatcher = numba.njit(cache=True, nogil=True, **kernel.options)(function)
                if is_damaged:
                    dispatcher.recompile()  # which empties the cache's index
                dispatcher.compile(signature)
            if dispatcher and dispatcher.signatures:  # though it may not have been saved
                return dispatcher
        dispatcher = numba.njit(nogil=True, **kernel.options)(function)
        dispatcher.compile(signature)
        return dispatcher


def _name_for_cache(function: Callable[..., Any]) -> None:
    """numba watches only a function's own file, and a failed write can leave an old entry."""
    version = source_version(function.__module__)
    function.__qualname__ = f"{function.__name__}_{version}_{numba.__version__}"


@typeof_impl.register(Helper)
def _type_of_helper(helper: Helper, _: Any) -> Any:
    """Let compiled functions call each other."""
    if helper.callee is None:
        _name_for_cache(helper.function)
        # A kernel's entry in the cache must also serve the calls from Python.
        kind = "nogil" if isinstance(helper, Kernel) else "no_cpython_wrapper"
        compile_inner = numba.njit(cache=caches_helpers, **{kind: True}, **helper.options)
        helper.callee = helper.compiled or compile_inner(helper.function)
    return numba.typeof(helper.callee)
