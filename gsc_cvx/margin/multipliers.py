"""A sequence of dual vectors α, held as a certificate holds it: each as changes to the last."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from gsc_cvx.data.validation import Array


@dataclass(frozen=True)
class Multipliers:
    """α starts at zero, and dual k sets `rows` to `values` from `starts[k]` up to `starts[k + 1]`.

    With `points`, the users' α is the slope of their losses there, and `rows` names only terms.
    Rows and points are those of a `Program`.
    """

    starts: Array
    rows: Array
    values: Array
    points: Array = field(default_factory=lambda: np.empty((0, 0)))

    @classmethod
    def of_dense(cls, alphas: Array, first_row: int = 0) -> "Multipliers":
        """From a matrix with a line for each dual, and a column for each row from `first_row`."""
        duals, places = np.nonzero(np.diff(alphas, axis=0, prepend=0))
        starts = np.searchsorted(duals, np.arange(len(alphas) + 1))
        return cls(starts, (first_row + places).astype(np.int32), alphas[duals, places])

    @classmethod
    def of_sparse(cls, alphas: Sequence[tuple[Array, Array]], count: int) -> "Multipliers":
        """From the rows and values of each dual's nonzeros, among `count` rows."""
        previous, rows, values = np.zeros(count), [np.zeros(0, np.int32)], [np.zeros(0)]
        for nonzero_rows, nonzero_values in alphas:
            alpha = np.zeros(count)
            alpha[nonzero_rows] = nonzero_values
            rows.append(np.flatnonzero(alpha != previous).astype(np.int32))
            values.append(alpha[rows[-1]])
            previous = alpha
        starts = np.cumsum([len(part) for part in rows])
        return cls(starts, np.concatenate(rows), np.concatenate(values))

    def dense(self, first_row: int, count: int) -> Array:
        """The inverse of `of_dense`, for the rows from `first_row` up to `count`."""
        duals = np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))
        wanted = np.flatnonzero(self.rows >= first_row)
        latest = np.zeros((len(self.starts) - 1, count - first_row), np.int64)
        latest[duals[wanted], self.rows[wanted] - first_row] = wanted + 1
        return np.append(0.0, self.values)[np.maximum.accumulate(latest)]
