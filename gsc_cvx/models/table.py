"""Rows as a caller has them, which may hold text and empty cells."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data import validation as check
from gsc_cvx.data.matrix import InMemory, Matrix
from gsc_cvx.data.partitions import computed
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem.names import Names


@dataclass(frozen=True, eq=False)
class Table:
    """A pandas frame, an array of doubles or a sparse matrix, with the names of its columns."""

    cells: Any
    names: Names

    @classmethod
    def read(cls, X: Any) -> Self:
        """From any container that a caller may give as X."""
        if isinstance(X, cls):
            return X
        names = check.column_names(X)
        (cells,) = computed(X=X.matrix if isinstance(X, check.NamedMatrix) else X)
        check.require_unmasked("X", cells)
        if hasattr(cells, "to_pandas"):  # Arrow and Polars
            cells = cells.to_pandas()
        if sp.issparse(cells):
            cells = check.as_matrix("X", cells)
        elif not check.is_pandas(cells):
            cells = _from_array(cells)
        if cells.ndim != 2 or 0 in cells.shape:
            check.as_matrix("X", np.zeros(cells.shape))  # which says what is wrong with the shape
        return cls(cells, names)

    @property
    def rows(self) -> int:
        """The number of rows."""
        return int(self.cells.shape[0])

    @property
    def columns(self) -> int:
        """The number of columns."""
        return int(self.cells.shape[1])

    @cached_property
    def is_text(self) -> Array:
        """For each column, whether it holds categories and not amounts."""
        if not check.is_pandas(self.cells):
            return np.zeros(self.columns, dtype=bool)
        return np.array([dtype.kind not in "fiub" for dtype in self.cells.infer_objects().dtypes])

    @cached_property
    def matrix(self) -> InMemory | None:
        """The cells as finite doubles, or None if some are text or empty."""
        if sp.issparse(self.cells):
            return self.cells
        if self.is_text.any():
            return None
        numbers = _as_doubles(self.cells)
        return numbers if np.isfinite(numbers).all() else None

    @property
    def numbers(self) -> InMemory:
        """`matrix`, where text and empty cells have been ruled out."""
        if self.matrix is None:
            raise InvalidInput("the rows must be finite numbers, but have text or empty cells")
        return self.matrix

    def column(self, index: int) -> Array:
        """A column of amounts, with NaN for its empty cells."""
        if check.is_pandas(self.cells):
            return _as_doubles(self.cells.iloc[:, index])
        return check.dense(self.cells[:, [index]])[:, 0]

    def take(self, rows: Any) -> Self:
        """Some of the rows, which may repeat."""
        if check.is_pandas(self.cells):
            return replace(self, cells=self.cells.iloc[rows].reset_index(drop=True))
        return replace(self, cells=self.cells[rows])

    def changed(self, rows: Array, columns: dict[int, Any]) -> Self:
        """Some of the rows, with new values in some of the columns."""
        cells = self.take(rows).cells
        if check.is_pandas(cells):
            for index, values in columns.items():
                cells.isetitem(index, values)
        elif sp.issparse(cells):
            places = sp.eye_array(self.columns, format="csr")[list(columns)]
            new = sp.csr_array(np.column_stack(list(columns.values())))
            cells = cells - cells[:, list(columns)] @ places + new @ places
        else:
            cells[:, list(columns)] = np.column_stack(list(columns.values()))
        return replace(self, cells=cells)

    def like(self, numbers: Matrix) -> Self:
        """Other rows of numbers, in the same kind of container."""
        if sp.issparse(self.cells):
            return replace(self, cells=sp.csr_array(numbers))
        if check.is_pandas(self.cells):
            frame = type(self.cells)(check.dense(numbers), columns=self.cells.columns)
            return replace(self, cells=frame)
        return replace(self, cells=check.dense(numbers))


def _as_doubles(cells: Any) -> Array:
    return cells.to_numpy(dtype=float, na_value=np.nan) if check.is_pandas(cells) else cells


def _from_array(X: Any) -> Any:
    """An array of doubles, or a frame if some of the cells are text."""
    if hasattr(X, "detach"):
        X = X.tolist()
    try:
        return check.as_floats("X", X)
    except InvalidInput:
        cells = np.asarray(X, dtype=object)
        if cells.ndim != 2 or not any(isinstance(cell, str) for cell in cells.flat):
            raise
    import pandas as pd

    return pd.DataFrame(cells).infer_objects()
