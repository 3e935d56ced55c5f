"""What every container of features offers, and the few things that depend on its kind."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias, TypeGuard

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


class Matrix(Protocol):
    """A dense array, a sparse array, a `CheckedOperator` or `ChunkedRows`."""

    @property
    def shape(self) -> tuple[int, ...]:
        """Rows and columns."""

    def __matmul__(self, v: Array, /) -> Any:
        """The product with a vector, or with a dense matrix."""

    def __rmatmul__(self, weights: Array, /) -> Any:
        """A combination of the rows, or one for each row of `weights`."""

    def __getitem__(self, key: Any, /) -> Any:
        """Some rows, or some columns of some rows, in memory."""


class Sparse(Matrix, Protocol):
    """What is used of SciPy's `csr_array`, which has no type annotations of its own."""

    data: Array
    indices: Array
    indptr: Array
    has_sorted_indices: bool

    @property
    def size(self) -> int:
        """The number of stored entries."""

    @property
    def T(self) -> "Sparse":
        """The transpose, which is stored by columns."""

    def __matmul__(self, other: Matrix, /) -> Any:
        """The product, which is sparse if both matrices are."""

    def __abs__(self) -> "Sparse":
        """The size of each entry."""

    def __pow__(self, power: int, /) -> "Sparse":
        """Each entry to a power."""

    def __mul__(self, factors: Array | float, /) -> "Sparse":
        """Each entry times its factor, which is broadcast as in NumPy."""

    def __sub__(self, other: "InMemory", /) -> "InMemory":
        """The difference, which is sparse if both matrices are."""

    def sum(self, axis: int) -> Array:
        """The totals along an axis."""

    def min(self, axis: int) -> "Sparse":
        """The least entries along an axis."""

    def max(self, axis: int) -> "Sparse":
        """The greatest entries along an axis."""

    def copy(self) -> "Sparse":
        """The same matrix in memory of its own."""

    def sorted_indices(self) -> "Sparse":
        """A copy in which each row's entries are in the order of their columns."""

    def tocsc(self) -> Any:
        """The same matrix, stored by columns."""

    def toarray(self) -> Array:
        """The same matrix, dense."""


InMemory: TypeAlias = Array | Sparse


def is_sparse(X: Matrix) -> TypeGuard[Sparse]:
    """Whether X stores only its nonzero entries."""
    return bool(sp.issparse(X))


def in_memory(X: Matrix) -> InMemory:
    """X for work entry by entry, which only dense and sparse arrays offer. Neither is copied."""
    return X if is_sparse(X) else np.asarray(X)


def largest_sizes(X: Matrix, axis: int) -> Array:
    """The largest absolute value in each column (axis 0) or each row (axis 1) of an X in memory."""
    if is_sparse(X):
        return abs(X).max(axis=axis).toarray().ravel()
    return np.abs(np.asarray(X)).max(axis=axis)


def vstack(parts: Sequence[Matrix]) -> InMemory:
    """Matrices in memory, one above another. The whole is sparse if the first is."""
    if is_sparse(parts[0]):
        return sp.vstack(parts, format="csr")
    return np.vstack([np.asarray(part) for part in parts])


def shifted(X: Matrix, centre: Array) -> InMemory:
    """X − centre, for an X in memory. If X is sparse, only columns without zeros may shift."""
    if is_sparse(X):
        return sp.csr_array((X.data - centre[X.indices], X.indices, X.indptr), shape=X.shape)
    return np.asarray(X) - centre
