"""Which columns are features, how they become a matrix, and how that matrix is standardised."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data.matrix import InMemory, Matrix
from gsc_cvx.data.ranges import column_range
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput, option
from gsc_cvx.files import limits
from gsc_cvx.files.faults import Faults
from gsc_cvx.files.prepare import weighted
from gsc_cvx.files.prepare.categories import codes_of
from gsc_cvx.files.prepare.numbers import measurements
from gsc_cvx.files.prepare.units import unit_key
from gsc_cvx.files.readers.libsvm import SparseTable
from gsc_cvx.files.readers.table import Table, listing
from gsc_cvx.files.results.container import Count, Record

_ROUNDING = 8 * np.finfo(float).eps  # values this close, for their size, differ only by rounding
_SHARES = {"%", "‰"}


class Column(Record, frozen=True):
    """A column of numbers, or one that becomes a 0/1 feature for each of its categories."""

    name: str
    categories: list[str] | None = None
    unit: str | None = None
    median: float | None = None  # takes the place of a missing number
    marks_missing: bool = False  # whether a last 0/1 feature says that the cell was missing
    pool: str | None = None  # the category that rare values count as
    rare: list[str] | None = None  # those values
    pools_missing: bool = False  # whether a missing cell is one of them

    def __post_init__(self) -> None:
        is_pooled = self.pool is not None or self.rare or self.pools_missing
        if is_pooled and self.pool not in (self.categories or ()):
            raise InvalidInput(f"the rare values of {self.name!r} count as none of its categories")

    def by_category(self, weights: Sequence[float]) -> tuple[dict[str, float], float]:
        """From its features' weights, the weight of each known value and that of a missing cell."""
        found = dict(zip(self.categories or (), weights, strict=False))
        pooled = 0.0 if self.pool is None else found[self.pool]
        empty = weights[-1] if self.marks_missing else pooled if self.pools_missing else 0.0
        return found | dict.fromkeys(self.rare or (), pooled), empty

    def feature_names(self) -> list[str]:
        """The names of the features that the column becomes."""
        if self.categories is None:
            return [self.name, f"{self.name} was missing"] if self.marks_missing else [self.name]
        values = [*self.categories, "(missing)"] if self.marks_missing else self.categories
        return [f"{self.name}={value}" for value in values]

    def read(self, table: Table, counted: Array | None = None) -> Array:
        """The numbers, or the positions among the categories, with NaN for a missing cell.

        A row outside the mask `counted` may have another category, at a position past the last.
        """
        name = table.find(self.name)
        if self.categories is not None:
            known_as = "this column in the fitted model"
            known = [*self.categories, *(self.rare or ())]
            codes = codes_of(table, name, known, known_as, counted)
            if self.pool is not None:
                is_rare = (codes >= len(self.categories)) & (codes < len(known))
                is_rare |= (codes < 0) & self.pools_missing
                codes[is_rare] = self.categories.index(self.pool)
            return np.where(codes < 0, np.nan, codes)
        values, unit = measurements(table, name, is_feature=True)
        if unit_key(unit or "") != unit_key(self.unit or "") and (np.abs(values) > 0).any():
            self._accept_unit(table, name, unit, int((np.abs(values) > 0).argmax()))
        return values

    def _accept_unit(self, table: Table, name: str, unit: str | None, index: int) -> None:
        """A unit may be left out, unless it is a share: a bare 0.5 could be 0.5% or 50%."""
        if (self.unit and unit) or _SHARES & {self.unit, unit}:
            found = f"the unit is {unit!r}" if unit else "the numbers have no unit"
            fitted = repr(self.unit) if self.unit else "numbers without a unit"
            complaint = f"{found}, and the model was fitted on {fitted}. Write them the same way"
            raise table.fault(name, index, complaint)
        if self.unit:
            table.notes.append(f"Column {name!r} has no unit, and is taken to be in {self.unit!r}.")

    def entries(self, values: Array) -> Iterator[tuple[Array | int, Array]]:
        """For what `read` gives: the position among this column's features, and the entry, by row.

        A column of categories has one such pair. One of numbers has a pair for each feature.
        """
        absent = np.isnan(values)
        if self.categories is None:
            yield 0, np.where(absent, self.median or 0.0, values)
            if self.marks_missing:
                yield 1, absent
        else:
            has_feature = np.where(absent, self.marks_missing, values < len(self.categories))
            positions = np.where(absent, len(self.categories), values).astype(int)
            yield positions * has_feature, has_feature


class NamedFeatures(Record, frozen=True, tag="named", tag_field="kind"):
    """The features of a table whose columns have names."""

    columns: list[Column]
    fill_missing: bool = False
    sparse: bool = False  # whether the matrix is stored without the zeros of its categories
    pools_rare: bool = False  # whether values with only a few fitted rows were to be pooled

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

    def matrix(self, table: Table, counted: Array | None = None) -> Matrix:
        """The features of every row. One outside the mask `counted` may have a new category."""
        table.find_all([column.name for column in self.columns])
        height, width = len(table.rows), self.count()
        per_row = sum(1 if c.categories else len(c.feature_names()) for c in self.columns)
        subject = f"{table.source}, once encoded,"
        limits.require_at_most(limits.COLUMNS, width, "columns", subject)
        limits.require_shape(height, per_row if self.sparse else width, subject)
        if not self.sparse:
            X = np.zeros((height, width))
            for positions, entries in self._entries(table, counted):
                X[np.arange(height) if np.ndim(positions) else slice(None), positions] = entries
            return X
        # Numbers are stored even where they are 0, so that they can be centred in place.
        data, indices = np.empty((height, per_row)), np.empty((height, per_row), np.int32)
        for slot, (positions, entries) in enumerate(self._entries(table, counted)):
            indices[:, slot], data[:, slot] = positions, entries
        starts = np.arange(height + 1, dtype=np.int32) * per_row
        return sp.csr_array((data.ravel(), indices.ravel(), starts), (height, width))

    def _entries(self, table: Table, counted: Array | None) -> Iterator[tuple[Array | int, Array]]:
        """`Column.entries` of one column after another, at their positions in the matrix."""
        first, filled, unforeseen, faults = 0, 0, [], Faults()
        for column in self.columns:
            with faults:
                values = column.read(table, counted)
                absent = np.isnan(values)
                if absent.any() and not self.fill_missing:
                    raise table.fault(column.name, int(absent.argmax()), table.empty)
                if absent.any() and not column.marks_missing:
                    unforeseen.append(column.name)
                filled += int(absent.sum())
                for positions, entries in column.entries(values):
                    yield first + positions, entries
            first += len(column.feature_names())
        faults.raise_any()
        if filled:
            table.notes.append(f"Missing cells that were filled in: {filled:,}.")
        if unforeseen:
            table.notes.append(
                f"The fit saw few or no missing cells in {listing(unforeseen)}. There, a number is "
                "taken to be the median, and a text to be none of the categories."
            )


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

    def matrix(self, table: Table, counted: Array | None = None) -> Matrix:
        """The features of every row, `counted` or not. An index that a row lacks is zero."""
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
    def of(
        cls, X: Matrix, *, may_shift: bool | Array, weights: Array | None = None
    ) -> "Standardisation":
        """By the weighted mean and population standard deviation.

        Args:
            X: The features.
            may_shift: Whether to centre, for all features or for each. A feature of a sparse X
                can be centred only if it has a stored entry in every row.
            weights: The weight of each row; equal by default.
        """
        weights = np.ones(X.shape[0]) if weights is None else weights
        mean, deviation = weighted.mean_and_deviation(X, weights)
        low, high = column_range(X, weights)
        size = np.maximum(np.abs(low), np.abs(high))
        varies = (high - low > _ROUNDING * size) & (deviation > 0)
        # A constant is left as it is, or shrunk until its rounding errors are negligible.
        spread = np.where(varies, deviation, np.where(low < high, np.maximum(size, 1), 1.0))
        centre = np.where(may_shift, np.where(varies, mean, low), 0.0)
        return cls(centre.tolist(), spread.tolist())

    def apply(self, X: InMemory) -> InMemory:
        """Standardise X in place."""
        with np.errstate(over="ignore"):  # the problem refuses what is not finite
            if isinstance(X, np.ndarray):
                X -= self.centre
                X /= self.spread
            else:
                X.data -= np.array(self.centre)[X.indices]
                X.data /= np.array(self.spread)[X.indices]
        return X

    def from_own_units(self, coef: Array, intercept: float) -> tuple[Array, float]:
        """The model with the same scores as one on the features as they are in the file."""
        return coef * self.spread, float(intercept + coef @ self.centre)


def indexed_features(
    table: SparseTable, width: int | None, chosen: Collection[str], unused: Collection[str]
) -> IndexedFeatures:
    """The indices in `chosen`, or else all of them, less those in `unused`."""
    base = 0 if table.matrix.size and table.matrix.indices.min() == 0 else 1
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
