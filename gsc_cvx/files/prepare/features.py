"""Which columns are features, how they become a matrix, and how that matrix is standardised."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import scipy.sparse as sp

from gsc_cvx.errors import InvalidInput
from gsc_cvx.files import limits
from gsc_cvx.files.prepare.categories import categories_of, codes_of, refuse_unlikely_categories
from gsc_cvx.files.prepare.numbers import numbers
from gsc_cvx.files.readers.libsvm import SparseTable
from gsc_cvx.files.readers.table import Table
from gsc_cvx.files.results.container import Count, Record
from gsc_cvx.problem.validation import Array, Matrix


class Column(Record, frozen=True):
    """A column of numbers, or one that becomes a 0/1 feature for each of its categories."""

    name: str
    categories: list[str] | None = None

    def feature_names(self) -> list[str]:
        if self.categories is None:
            return [self.name]
        return [f"{self.name}={category}" for category in self.categories]


class NamedFeatures(Record, frozen=True, tag="named", tag_field="kind"):
    """The features of a table with a header."""

    columns: list[Column]

    def names(self) -> list[str]:
        """The name of each column of the matrix."""
        return [name for column in self.columns for name in column.feature_names()]

    def sources(self) -> list[str]:
        """The file's column behind each column of the matrix."""
        return [column.name for column in self.columns for _ in column.feature_names()]

    def count(self) -> int:
        """The number of columns of the matrix."""
        return sum(1 if c.categories is None else len(c.categories) for c in self.columns)

    def matrix(self, table: Table) -> Matrix:
        """The features of every row."""
        limits.require_shape(len(table.rows), self.count(), f"{table.source}, once encoded,")
        X = np.zeros((self.count(), len(table.rows)))
        first = 0
        for column in self.columns:
            name = table.find(column.name)
            if column.categories is None:
                advice = f". Correct it or, for categories, fit with --categorical {name!r}"
                X[first] = numbers(table, name, advice)
            else:
                codes = codes_of(table, name, column.categories, "this column in the fitted model")
                X[first + codes, np.arange(len(codes))] = 1
            first += len(column.feature_names())
        return np.ascontiguousarray(X.T)


class IndexedFeatures(Record, frozen=True, tag="indexed", tag_field="kind"):
    """The features of a LIBSVM file: the indices `base` to `base + width - 1`, less `omitted`."""

    base: Count
    width: Count
    omitted: list[Count]

    def __post_init__(self) -> None:
        limits.require_at_most(1, self.base, "as its first index", "the model")
        limits.require_at_most(limits.SPARSE_COLUMNS, self.width, "features", "the model")

    def names(self) -> list[str]:
        """The name of each column of the matrix."""
        return [str(index) for index in self._indices()]

    sources = names

    def count(self) -> int:
        """The number of columns of the matrix."""
        return len(self._indices())

    def matrix(self, table: Table) -> Matrix:
        """The features of every row; indices that the file never mentions are zero."""
        if not isinstance(table, SparseTable):
            raise InvalidInput(f"the model was fitted on a LIBSVM file; {table.source} is not one")
        stored, end = table.matrix, self.base + self.width
        for entry in np.flatnonzero(stored.indices < self.base)[:1]:
            raise table.fault_at(entry, "the indices of the training file start at 1")
        for entry in np.flatnonzero(stored.indices >= end)[:1]:
            raise table.fault_at(
                entry,
                f"the model's indices end at {end - 1}. To make room for this file's, fit with "
                f"--n-features {stored.indices.max() + 1 - self.base}",
            )
        padded = sp.csr_array((stored.data, stored.indices, stored.indptr), (stored.shape[0], end))
        return padded[:, self._indices()]

    def _indices(self) -> Array:
        indices = np.arange(self.base, self.base + self.width)
        return indices[~np.isin(indices, self.omitted)]


class Standardisation(Record, frozen=True):
    """The problem's features are (x − centre) / spread."""

    centre: list[float]
    spread: list[float]

    def __post_init__(self) -> None:
        if len(self.centre) != len(self.spread) or min(self.spread, default=0) <= 0:
            raise InvalidInput("each feature needs a centre and a positive spread")

    @classmethod
    def of(cls, X: Matrix, *, may_shift: bool) -> "Standardisation":
        """By the population standard deviation. Sparse data is never shifted."""
        if sp.issparse(X):
            mean, may_shift = X.mean(axis=0), False
            squares = np.bincount(X.indices, (X.data - mean[X.indices]) ** 2, X.shape[1])
            zeros = X.shape[0] - np.bincount(X.indices, minlength=X.shape[1])
            spread = np.sqrt((squares + zeros * mean**2) / X.shape[0])
            low, high = (end.toarray().ravel() for end in (X.min(axis=0), X.max(axis=0)))
        else:
            mean, spread, low, high = X.mean(axis=0), X.std(axis=0), X.min(axis=0), X.max(axis=0)
        varies = (low < high) & (spread > 0)
        centre = np.where(varies, mean, low) * may_shift
        return cls(centre.tolist(), np.where(varies, spread, 1.0).tolist())

    def apply(self, X: Matrix) -> Matrix:
        """Standardise X in place."""
        with np.errstate(over="ignore"):  # the problem refuses what is not finite
            if sp.issparse(X):
                X.data /= np.array(self.spread)[X.indices]
            else:
                X -= self.centre
                X /= self.spread
        return X

    def to_own_units(self, coef: Array, intercept: float) -> tuple[Array, float]:
        """The model that gives the same scores on the features as they are in the file."""
        coef = coef / self.spread
        return coef, float(intercept - coef @ self.centre)

    def from_own_units(self, coef: Array, intercept: float) -> tuple[Array, float]:
        """The inverse of `to_own_units`."""
        return coef * self.spread, float(intercept + coef @ self.centre)


def named_features(
    table: Table, names: Sequence[str], text: Collection[str], confirmed: Collection[str]
) -> NamedFeatures:
    """Encode the `text` columns; those not `confirmed` by the user must look like categories."""
    columns = []
    for name in names:
        categories = categories_of(table, name) if name in text else None
        if categories and name not in confirmed:
            refuse_unlikely_categories(table, name, categories)
        columns.append(Column(name, categories))
    features = NamedFeatures(columns)
    for name, count in Counter(features.names()).most_common(1):
        if count > 1:
            raise InvalidInput(f"{table.source} gives two features named {name!r}; rename a column")
    return features


def indexed_features(
    table: SparseTable, width: int | None, chosen: Collection[str], unused: Collection[str]
) -> IndexedFeatures:
    """The indices in `chosen`, or else all of them, less those in `unused`."""
    base = 0 if table.matrix.nnz and table.matrix.indices.min() == 0 else 1
    width = width or table.matrix.shape[1] - base
    limits.require_at_most(limits.SPARSE_COLUMNS, width, "features", table.source)
    indices = range(base, base + width)
    for name in (*chosen, *unused):
        if name.isdigit() and int(name) not in indices:
            raise InvalidInput(
                f"{table.source} has the indices {base} to {base + width - 1}, not {name}"
            )
    omitted = [i for i in indices if str(i) in unused or (chosen and str(i) not in chosen)]
    return IndexedFeatures(base, width, omitted)
