"""What both regression problems do with their data."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data.chunked import ChunkedDesign
from gsc_cvx.data.design import Design
from gsc_cvx.data.operator import is_operator
from gsc_cvx.data.partitions import is_chunked
from gsc_cvx.data.stored import DenseDesign, OperatorDesign, SparseDesign
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.immutable import ImmutableProblem


class RegressionProblem(ImmutableProblem):
    """Nothing computed from data in memory is kept, since the caller can change that in place.

    A Dask collection is read once, and again only if an assignment has changed its graph.
    """

    feature_names: tuple[str, ...] | None
    _chunked: tuple[str, ChunkedDesign] | None = None

    def _data(self) -> tuple[str, Any, dict[str, Any], Any, bool]:
        """The matrix's name, the matrix, the extra columns, the weights and the intercept."""
        raise NotImplementedError

    def _derive(self) -> None:
        if is_chunked(self._data()[1]):
            self._design()

    def _design(self, *, with_norms: bool = False) -> Design:
        """The design of the data, which is checked as it stands now."""
        name, X, extras, weights, intercept = data = self._data()
        if is_chunked(X):
            return self._chunked_design(data)
        rest = list(extras.values()), weights, intercept
        if is_operator(X):
            X.require_adjoint()
            return OperatorDesign(X, *rest)
        if sp.issparse(X) or not with_norms:
            kind = SparseDesign if sp.issparse(X) else DenseDesign
            return kind(check.as_matrix(name, X), *rest)
        with np.errstate(over="ignore", invalid="ignore"):
            if not (design := DenseDesign(X, *rest)).is_in_range:
                check.as_matrix(name, X)
        return design

    def _chunked_design(self, data: tuple[Any, ...]) -> ChunkedDesign:
        from dask.base import tokenize

        token, read = tokenize(data), self._chunked
        if read is None or read[0] != token:
            self._set(_chunked=(read := (token, ChunkedDesign(*data))))
        return read[1]

    @property
    def _shape(self) -> tuple[int, int]:
        X = self._data()[1]
        return self._design().rows if is_chunked(X) else X.shape[0], X.shape[1]
