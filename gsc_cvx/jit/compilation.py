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
        # numba watches only a kernel's own file, and a failed write can leave an old entry in use.
        version = source_version(function.__module__)
        function.__qualname__ = f"{function.__name__}_{version}_{numba.__version__}"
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


@typeof_impl.register(Helper)
def _type_of_helper(helper: Helper, _: Any) -> Any:
    """Let compiled functions call each other."""
    if helper.callee is None:
        compile_inner = numba.njit(no_cpython_wrapper=True, **helper.options)
        helper.callee = helper.compiled or compile_inner(helper.function)
    return numba.typeof(helper.callee)
