"""Which columns are features, how they become a matrix, and how that matrix is standardised."""

from collections.abc import Collection, Sequence

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data.centred import column_range
from gsc_cvx.errors import InvalidInput, option
from gsc_cvx.files import limits
from gsc_cvx.files.faults import Faults
from gsc_cvx.files.prepare.categories import codes_of
from gsc_cvx.files.prepare.numbers import measurements
from gsc_cvx.files.prepare.units import unit_key
from gsc_cvx.files.readers.libsvm import SparseTable
from gsc_cvx.files.readers.table import Table, listing
from gsc_cvx.files.results.container import Count, Record
from gsc_cvx.problem.validation import Array, Matrix


class Column(Record, frozen=True):
    """A column of numbers, or one that becomes a 0/1 feature for each of its categories."""

    name: str
    categories: list[str] | None = None
    unit: str | None = None
    median: float | None = None  # takes the place of a missing number
    marks_missing: bool = False  # whether a last 0/1 feature says that the cell was missing

    def feature_names(self) -> list[str]:
        if self.categories is None:
            return [self.name] + [f"{self.name} was missing"] * self.marks_missing
        values = self.categories + ["(missing)"] * self.marks_missing
        return [f"{self.name}={value}" for value in values]

    def read(self, table: Table) -> Array:
        """The numbers, or the positions among the categories, with NaN for a missing cell."""
        name = table.find(self.name)
        if self.categories is not None:
            codes = codes_of(table, name, self.categories, "this column in the fitted model")
            return np.where(codes < 0, np.nan, codes)
        values, unit = measurements(table, name, is_feature=True)
        if self.unit and unit and unit_key(unit) != unit_key(self.unit):
            complaint = f"the unit is {unit!r}, and the model was fitted on {self.unit!r}"
            raise table.fault(name, int((np.abs(values) > 0).argmax()), complaint)
        if self.unit and not unit:
            table.notes.append(f"Column {name!r} has no unit, and is taken to be in {self.unit!r}.")
        return values

    def encode(self, values: Array, absent: Array, block: Array) -> None:
        """Write the features into a block of zeros."""
        if self.categories is None:
            block[:, 0] = np.where(absent, self.median or 0.0, values)
        else:
            block[np.flatnonzero(~absent), values[~absent].astype(int)] = 1
        if self.marks_missing:
            block[:, -1] = absent


class NamedFeatures(Record, frozen=True, tag="named", tag_field="kind"):
    """The features of a table whose columns have names."""

    columns: list[Column]
    fill_missing: bool = False

    def names(self) -> list[str]:
        """The name of each column of the matrix."""
        return [name for column in self.columns for name in column.feature_names()]

    def sources(self) -> list[str]:
        """The file's column behind each feature. A "was missing" feature stands for itself."""
        return [
            name if column.categories is None else column.name
            for column in self.columns
            for name in column.feature_names()
        ]

    def count(self) -> int:
        """The number of columns of the matrix."""
        return len(self.names())

    def matrix(self, table: Table) -> Matrix:
        """The features of every row."""
        table.find_all([column.name for column in self.columns])
        values, faults = [], Faults()
        for column in self.columns:
            with faults:
                values.append(column.read(table))
        faults.raise_any()
        return self.encode(table, values)

    def encode(self, table: Table, values: Sequence[Array]) -> Array:
        """The matrix, from what `Column.read` gives for each column."""
        limits.require_shape(len(table.rows), self.count(), f"{table.source}, once encoded,")
        X = np.zeros((len(table.rows), self.count()))
        first, filled, unforeseen = 0, 0, []
        for column, cells in zip(self.columns, values, strict=True):
            absent, end = np.isnan(cells), first + len(column.feature_names())
            if absent.any() and not self.fill_missing:
                raise table.fault(column.name, int(absent.argmax()), table.empty)
            if absent.any() and not column.marks_missing:
                unforeseen.append(column.name)
            column.encode(cells, absent, X[:, first:end])
            first, filled = end, filled + int(absent.sum())
        if filled:
            table.notes.append(f"Missing cells that were filled in: {filled:,}.")
        if unforeseen:
            table.notes.append(
                f"The fit saw no missing cell in {listing(unforeseen)}. There, a number is taken "
                "to be the median, and a text to be none of the categories."
            )
        return X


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
                f"{option('n_features')} {stored.indices.max() + 1 - self.base}",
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
        else:
            mean, spread = X.mean(axis=0), X.std(axis=0)
        low, high = column_range(X)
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

    def from_own_units(self, coef: Array, intercept: float) -> tuple[Array, float]:
        """The model with the same scores as one on the features as they are in the file."""
        return coef * self.spread, float(intercept + coef @ self.centre)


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
