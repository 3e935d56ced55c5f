"""Features as they are in a table, for models that take numbers, text and empty cells."""

from typing import Any

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.files.faults import Faults
from gsc_cvx.files.prepare.categories import extended_codes
from gsc_cvx.files.prepare.features import Column
from gsc_cvx.files.readers.table import Table
from gsc_cvx.files.results.container import Record


class RawFeatures(Record, frozen=True, tag="raw", tag_field="kind"):
    """One feature for each column. Nothing is filled in, scaled, or coded as 0 and 1."""

    columns: list[Column]

    def names(self) -> list[str]:
        """The name of each column of the frame."""
        return [column.name for column in self.columns]

    sources = names

    def count(self) -> int:
        """The number of columns of the frame."""
        return len(self.columns)

    def matrix(self, table: Table, counted: Array | None = None) -> Any:
        """A pandas frame of floats and categoricals, indexed by the file's row numbers.

        A category is spelt as in the training file, or as in this one if it is new. No row is
        refused for that, so it makes no difference which rows are `counted`.
        """
        import pandas as pd

        cells, faults = {}, Faults()
        for column, name in zip(self.columns, table.find_all(self.names()), strict=True):
            with faults:
                if column.categories is None:
                    cells[column.name] = np.array(column.read(table))  # a copy can be written to
                else:
                    codes, categories = extended_codes(table, name, column.categories)
                    cells[column.name] = pd.Categorical.from_codes(codes, categories)
        faults.raise_any()
        return pd.DataFrame(cells, pd.Index(table.rows, name="row"), copy=False)
