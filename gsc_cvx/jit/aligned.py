"""Arrays that start on a cache line, and lengths that fill whole vectors."""

import math
from typing import Any

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.jit.simd import STRIDE


def aligned_zeros(*shape: int) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    memory = np.zeros(math.prod(shape) + STRIDE)
    first = -memory.ctypes.data // memory.itemsize % STRIDE
    return memory[first : first + math.prod(shape)].reshape(shape)


def aligned_copy(array: Array, *, room: int = 0) -> Array:
    """A copy of an array of doubles, with `room` more rows of zeros."""
    copy = aligned_zeros(len(array) + room, *array.shape[1:])
    copy[: len(array)] = array
    return copy


def own_copy(packed: Any) -> Any:
    """A named tuple with aligned, writable arrays, which those that crossed a network are not."""
    if isinstance(packed, tuple):
        return type(packed)(*map(own_copy, packed))
    if not isinstance(packed, np.ndarray):
        return packed
    return aligned_copy(packed) if packed.dtype == float else packed.copy()


def padded(count: int, unit: int) -> int:
    """`count`, rounded up to a multiple of `unit`."""
    return -(-count // unit) * unit
