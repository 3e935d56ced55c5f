"""A matrix with few zeros that is held as the product of two sparse ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, overload

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data.matrix import InMemory, Matrix, Sparse, is_sparse
from gsc_cvx.data.validation import Array, dense


@dataclass(frozen=True, eq=False)
class Factored:
    """`left @ right`, with those operations of an array that need not write it out."""

    left: Sparse
    right: Sparse

    __array_priority__ = 100  # so that NumPy leaves `weights @ matrix` to this class

    @classmethod
    def of(cls, matrix: Matrix) -> "Factored":
        """Any matrix in this form."""
        if isinstance(matrix, Factored):
            return matrix
        rows, columns = matrix.shape
        if rows < columns:
            return cls(sp.eye_array(rows, format="csr"), sp.csr_array(matrix))
        return cls(sp.csr_array(matrix), sp.eye_array(columns, format="csr"))

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return self.left.shape[0], self.right.shape[1]

    @property
    def size(self) -> int:
        """The number of entries."""
        return self.shape[0] * self.shape[1]

    @property
    def T(self) -> "Factored":
        """The transpose."""
        return Factored(self.right.T, self.left.T)

    def column_sizes(self) -> Array:
        """For each column, the largest of the terms that add up to its entries."""
        largest = dense(abs(self.left).max(axis=0)).reshape(-1, 1)
        return dense((abs(self.right) * largest).max(axis=0)).ravel()

    def dot(self, vector: Array) -> Array:
        """The product with a vector."""
        return self @ vector

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return np.asarray(dense(self.left @ self.right), dtype)

    @overload
    def __matmul__(self, other: Array) -> Array: ...
    @overload
    def __matmul__(self, other: Sparse) -> "Factored": ...
    def __matmul__(self, other: InMemory) -> "ArrayOrFactored":
        if is_sparse(other):
            return Factored(self.left, self.right @ other)
        return self.left @ (self.right @ other)

    def __rmatmul__(self, weights: Array) -> Array:
        return weights @ self.left @ self.right

    def __mul__(self, factors: Array | float) -> "Factored":
        """Times one number, or a column of them."""
        return Factored(sp.csr_array(self.left * factors), self.right)

    def __pow__(self, power: int) -> "Factored":
        """Entry by entry, but only roughly where several terms add up to an entry."""
        return Factored(self.left**power, self.right**power)

    @overload
    def __getitem__(self, key: int) -> Array: ...
    @overload
    def __getitem__(self, key: slice | Array | tuple[Any, Any]) -> "Factored": ...
    def __getitem__(self, key: Any) -> "ArrayOrFactored":
        """Some rows, or some rows and columns. A single row is written out."""
        if isinstance(key, int):
            return dense(self.left[[key]] @ self.right)[0]
        rows, columns = key if isinstance(key, tuple) else (key, slice(None))
        is_whole = [isinstance(part, slice) and part == slice(None) for part in (rows, columns)]
        left = self.left if is_whole[0] else self.left[rows]
        return Factored(left, self.right if is_whole[1] else self.right[:, columns])


ArrayOrFactored: TypeAlias = Array | Factored


def stacked(blocks: Sequence[ArrayOrFactored | Sparse], axis: int = 0) -> ArrayOrFactored:
    """Matrices joined along an axis: factored if any of them is, and otherwise as an array."""
    if not any(isinstance(block, Factored) for block in blocks):
        return np.concatenate([dense(block) for block in blocks], axis)
    if axis:
        return stacked([block.T for block in blocks]).T
    parts = [Factored.of(block) for block in blocks]
    left = sp.block_diag([part.left for part in parts], format="csr")
    return Factored(sp.csr_array(left), sp.vstack([part.right for part in parts], format="csr"))
