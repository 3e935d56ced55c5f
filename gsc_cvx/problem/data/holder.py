"""What both regression problems do with their data."""

from typing import Any

from gsc_cvx.problem.data.chunked import ChunkedDesign
from gsc_cvx.problem.data.design import Design
from gsc_cvx.problem.data.partitions import is_chunked
from gsc_cvx.problem.data.stored import stored_design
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
        name, X, extras, weights, intercept = data = self._data()
        if not is_chunked(X):
            vectors = list(extras.values())
            return stored_design(name, X, vectors, weights, intercept, with_norms=with_norms)
        from dask.base import tokenize

        token, read = tokenize(data), self._chunked
        if read is None or read[0] != token:
            self._set(_chunked=(read := (token, ChunkedDesign(*data))))
        return read[1]

    @property
    def _shape(self) -> tuple[int, int]:
        X = self._data()[1]
        return self._design().rows if is_chunked(X) else X.shape[0], X.shape[1]
