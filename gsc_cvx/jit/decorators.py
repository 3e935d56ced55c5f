"""The decorators of compiled functions. numba is not imported until one of them is called."""

import warnings
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise. Infinity and NaN keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz"}
# Counting references would take a third of a kernel's time. Without it, none may allocate.
_OPTIONS = {"fastmath": _FAST_MATH, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
may_compile = ContextVar("may_compile", default=True)


class NotCached(BaseException):
    """Calls off a compilation unless `may_compile`. It must pass every handler of errors."""


class CompilationWarning(RuntimeWarning):
    """A kernel runs as plain Python."""


class Helper:
    """A function that is compiled as a part of the kernels that call it."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        self.function, self.options = function, _OPTIONS | options
        self.compiled: Any = None
        self.callee: Any = None  # what other compiled functions are linked to

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)


class Kernel(Helper):
    """A function that is compiled at its first call, and runs without the interpreter's lock."""

    has_failed = False  # whether any kernel runs as Python

    def __call__(self, *arguments: Any) -> Any:
        if self.compiled is not None:
            with suppress(Exception):  # kernels raise nothing, but new types may meet a bad cache
                return self.compiled(*arguments)
        try:
            from gsc_cvx.jit.compilation import compile_kernel

            self.compiled = compile_kernel(self, arguments)
        except Exception as error:  # as when numba's internals change, or it rejects this NumPy
            message = f"numba cannot compile {self.function.__name__}, so it runs slowly: {error}"
            warnings.warn(message, CompilationWarning, stacklevel=2)
            self.compiled, Kernel.has_failed = self.plain, True
        return self.compiled(*arguments)

    def plain(self, *arguments: Any) -> Any:
        """Run the same source as Python."""
        with np.errstate(all="ignore"):
            return self.function(*arguments)


def kernel(function: Function, **options: Any) -> Function:
    """A compiled function that Python can call."""
    return cast(Function, Kernel(function, **options))


def helper(function: Function, **options: Any) -> Function:
    """A function that kernels can call. Python calls it uncompiled."""
    return cast(Function, Helper(function, **options))


def constants(values: Iterable[int]) -> list[int]:
    """As NumPy integers, since numba compiles a function again for each Python literal."""
    return [cast(int, np.int64(value)) for value in values]


@cache
def source_version(module: str) -> str:
    """A checksum of the compiled functions in a module's package, and in those that all share."""
    root = Path(__file__).parents[1]
    folders = {root / "jit", root.joinpath(*module.split(".")[1:-1])}
    sources = [path.read_bytes() for folder in folders for path in folder.glob("*.py")]
    compiled = sorted(source for source in sources if b"jit.decorators" in source)
    return f"{zlib.crc32(b''.join(compiled)):08x}"
