"""The decorators of compiled functions. numba is not imported until one of them is called."""

import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise. Infinity and NaN keep their meaning.
OPTIONS = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}
new_helpers: list[Callable[..., Any]] = []  # that numba has not been told of


class Kernel:
    """A function that is compiled at its first call, and runs without the interpreter's lock."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        self.function, self.options = function, OPTIONS | {"nogil": True} | options
        self.compiled: Callable[..., Any] | None = None
        self.callee: Callable[..., Any] | None = None  # what other kernels are linked to

    def __call__(self, *arguments: Any) -> Any:
        if self.compiled is not None:
            with suppress(Exception):  # kernels raise nothing, but new types may meet a bad cache
                return self.compiled(*arguments)
        from gsc_cvx.jit.compilation import compile_kernel

        self.compiled = compile_kernel(self, arguments)
        return self.compiled(*arguments)


def kernel(function: Function) -> Function:
    """A compiled function that Python can call."""
    return cast(Function, Kernel(function))


def helper(function: Function) -> Function:
    """A function that is compiled as a part of the kernels that call it."""
    new_helpers.append(function)
    return function


def constants(values: Iterable[int]) -> list[int]:
    """As NumPy integers, since numba compiles a function again for each Python literal."""
    return [cast(int, np.int64(value)) for value in values]


@cache
def source_version(module: str) -> str:
    """A checksum of the compiled functions in a module's package, and in those that all share."""
    root = Path(__file__).parents[1]
    folders = {root / "jit", root / "margin/qp", root.joinpath(*module.split(".")[1:-1])}
    sources = [path.read_bytes() for folder in folders for path in folder.glob("*.py")]
    compiled = sorted(source for source in sources if b"jit.decorators" in source)
    return f"{zlib.crc32(b''.join(compiled)):08x}"
