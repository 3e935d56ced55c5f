"""How inner loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compile_lazily(function: Function, **options: Any) -> Function:
    """Compile on first use, to run without the interpreter's lock, and cache on disk."""
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # no folder can be written, so every process compiles for itself
        return cast(Function, numba.njit(**options)(function))
