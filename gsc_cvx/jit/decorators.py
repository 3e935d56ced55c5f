"""The decorators of the margin solvers' compiled functions."""

import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import cast

import numpy as np
from numba.extending import register_jitable

from gsc_cvx.jit.compilation import Function, compile_lazily

# Sums may be reordered, so that they vectorise. Infinity and NaN keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz"}
# numba's cache watches only a kernel's own file, not the files of the functions that it calls.
_PACKAGE = Path(__file__).parents[1]
_CALLED = sorted([*_PACKAGE.glob("jit/*.py"), *_PACKAGE.glob("margin/qp/*.py")])
_VERSION = zlib.crc32(b"".join(path.read_bytes() for path in _CALLED))


def constants(values: Iterable[int]) -> list[int]:
    """As NumPy integers, since numba compiles a function again for each Python literal."""
    return [cast(int, np.int64(value)) for value in values]


def kernel(function: Function) -> Function:
    """A compiled function that Python can call."""
    function.__qualname__ += f"_{_VERSION:08x}"
    return compile_lazily(function, fastmath=_FAST_MATH)


def helper(function: Function) -> Function:
    """A function that is compiled as a part of the kernels that call it."""
    return cast(Function, register_jitable(fastmath=_FAST_MATH, error_model="numpy")(function))
