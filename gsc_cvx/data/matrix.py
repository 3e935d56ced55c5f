"""What every container of features offers, and the few things that depend on its kind."""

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

    def tocsc(self) -> Any:
        """The same matrix, stored by columns."""

    def toarray(self) -> Array:
        """The same matrix, dense."""


def is_sparse(X: Matrix) -> TypeGuard[Sparse]:
    """Whether X stores only its nonzero entries."""
    return bool(sp.issparse(X))


def shifted(X: Matrix, centre: Array) -> Matrix:
    """X − centre, for an X in memory. If X is sparse, only columns without zeros may shift."""
    if is_sparse(X):
        return sp.csr_array((X.data - centre[X.indices], X.indices, X.indptr), shape=X.shape)
    return np.asarray(X) - centre
