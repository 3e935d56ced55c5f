"""What both regression problems do with their data."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from gsc_cvx.certificate.sphere.design import Design
from gsc_cvx.certificate.sphere.memory import InMemory
from gsc_cvx.data import validation as check
from gsc_cvx.data.chunked_design import ChunkedDesign
from gsc_cvx.data.lineage import is_chunked
from gsc_cvx.data.matrix import Matrix
from gsc_cvx.data.operator import CheckedOperator, OperatorDesign, is_operator
from gsc_cvx.data.stored import checked_design
from gsc_cvx.problem.immutable import ImmutableProblem

_READ_AT_ONCE = 2**19  # entries


def as_data(name: str, values: Any) -> Matrix:
    """An array, a sparse matrix or an operator.

    Each call checks the entries as they then stand, so a large array is not read here as well.
    """
    bare = values.matrix if isinstance(values, check.NamedMatrix) else values
    if is_operator(bare):
        return CheckedOperator(name, bare)
    is_dense = not (sp.issparse(bare) or hasattr(bare, "sparse"))
    if is_dense and (array := check.as_floats(name, bare)).size > _READ_AT_ONCE and array.ndim == 2:
        return check.read_only(array)
    return check.as_matrix(name, values)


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
        """The design of the data, which is checked as it stands now.

        A caller that is going to need the columns' norms says so, as they can do the checking.
        """
        name, X, extras, weights, intercept = data = self._data()
        if is_chunked(X):
            return self._chunked_design(data)
        rest = list(extras.values()), weights, intercept
        if is_operator(X):
            X.require_adjoint()
            return OperatorDesign(X, *rest)
        named = check.NamedMatrix(X, self.feature_names)
        if with_norms and isinstance(X, np.ndarray):
            return checked_design(name, named, *rest)
        return InMemory(check.as_matrix(name, named), *rest)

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
