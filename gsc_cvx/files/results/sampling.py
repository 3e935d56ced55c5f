"""Which of a file's rows a model is fitted on, and with what weights."""

import hashlib
import math
from dataclasses import dataclass, replace
from typing import Annotated

import msgspec
import numpy as np

from gsc_cvx.data.matrix import Matrix
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput, option
from gsc_cvx.files.results.container import Record
from gsc_cvx.files.results.hashes import Fingerprint
from gsc_cvx.problem.rows import Rows


class Holdout(Record, frozen=True):
    """What a result file says of its held-out rows. They are drawn again from this."""

    share: Annotated[float, msgspec.Meta(gt=0, lt=1)]
    seed: Annotated[int, msgspec.Meta(ge=0)]

    def draw(self, strata: Array) -> Array:
        """A mask of this share of the rows of each stratum, leaving one or more on either side."""
        # NumPy's generators may change between releases, and a standard hash cannot.
        stream = hashlib.shake_256(f"holdout {self.seed}".encode()).digest(8 * len(strata))
        lots, held_out = np.frombuffer(stream, "<u8"), np.zeros(len(strata), bool)
        for stratum in np.unique(strata):
            rows = np.flatnonzero(strata == stratum)
            count = round(self.share * len(rows))
            if not 0 < count < len(rows):
                raise InvalidInput(
                    f"{option('holdout')} {self.share:g} of {len(rows):,} rows of one kind leaves "
                    f"none to {'fit' if count else 'test'} on"
                )
            held_out[rows[np.argsort(lots[rows], kind="stable")[:count]]] = True
        return held_out


@dataclass(frozen=True, eq=False)
class Sampling:
    """How a file's complete rows become the rows of a problem."""

    held_out: Array | None = None  # true or false for each complete row
    balanced: bool = False  # whether the classes get equal weight
    holdout: Holdout | None = None  # the draw that gave `held_out`, where that is known
    file: Fingerprint | None = None  # of all the complete rows

    def holding_out(self, strata: Array, share: float, seed: int) -> "Sampling":
        """This sampling, with a share of the rows of each stratum drawn and kept out of the fit."""
        holdout = Holdout(share, seed)
        return replace(self, held_out=holdout.draw(strata), holdout=holdout)

    def of_file(self, X: Matrix) -> "Sampling":
        """This sampling, knowing the file whose prepared features are X."""
        return replace(self, file=Fingerprint.of(X))

    def describe_held_out(self) -> str | None:
        """How many rows were held out and who chose them, if any were."""
        if self.held_out is None:
            return None
        rows = f"{self.held_out.sum():,} of the file's {len(self.held_out):,} rows"
        if self.holdout is None:
            return f"{rows}, the author's choice: this older file has no seed to draw them from"
        return f"{rows}, drawn with the seed {self.holdout.seed}"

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


def _with_equal_classes(data: Rows) -> Rows:
    weights = np.ones(len(data.y)) if data.sample_weight is None else data.sample_weight
    # An exact sum gives the same weights, and so the same hash, on every machine.
    negative, positive = (math.fsum(weights[data.y == label]) or 1.0 for label in (-1, 1))
    return replace(data, sample_weight=weights / np.where(data.y > 0, positive, negative))
