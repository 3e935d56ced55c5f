"""Which of a file's rows a model is fitted on, and with what weights."""

import math
from dataclasses import dataclass, replace

import numpy as np

from gsc_cvx.errors import InvalidInput, option
from gsc_cvx.problem.rows import Rows
from gsc_cvx.problem.validation import Array


@dataclass(frozen=True, eq=False)
class Sampling:
    """A result file stores the mask itself, so that it rests on no random generator."""

    held_out: Array | None = None  # true or false for each complete row
    balanced: bool = False

    @property
    def training_rows(self) -> Array | slice:
        """An index of the rows that are fitted."""
        return slice(None) if self.held_out is None else ~self.held_out

    def training(self, data: Rows) -> Rows:
        """The data of the problem."""
        data = data if self.held_out is None else data.take(~self.held_out)
        return _with_equal_classes(data) if self.balanced else data

    def test(self, data: Rows) -> Rows | None:
        """The rows that were held out, with the file's own weights."""
        return None if self.held_out is None else data.take(self.held_out)


ALL_ROWS = Sampling()


def draw_held_out(strata: Array, share: float, seed: int) -> Array:
    """A mask of this share of the rows of each stratum, leaving one or more on either side."""
    rng, held_out = np.random.default_rng(seed), np.zeros(len(strata), bool)
    for stratum in np.unique(strata):
        rows = np.flatnonzero(strata == stratum)
        count = round(share * len(rows))
        if not 0 < count < len(rows):
            raise InvalidInput(
                f"{option('holdout')} {share:g} of {len(rows):,} rows of one kind leaves none "
                f"to {'fit' if count else 'test'} on"
            )
        held_out[rng.choice(rows, count, replace=False)] = True
    return held_out


def _with_equal_classes(data: Rows) -> Rows:
    weights = np.ones(len(data.y)) if data.sample_weight is None else data.sample_weight
    # An exact sum gives the same weights, and so the same hash, on every machine.
    negative, positive = (math.fsum(weights[data.y == label]) or 1.0 for label in (-1, 1))
    return replace(data, sample_weight=weights / np.where(data.y > 0, positive, negative))
