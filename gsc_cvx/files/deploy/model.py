"""All that it takes to decide on new rows, whether it came from a result file or an export."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from gsc_cvx.data.validation import Array
from gsc_cvx.files.deploy.card import Card
from gsc_cvx.files.deploy.linear import Linear
from gsc_cvx.files.prepare.preparation import Preparation
from gsc_cvx.files.readers.table import Table
from gsc_cvx.files.results.from_python import require_scale


@dataclass(frozen=True, eq=False)
class Deployed:
    """A model, with the way from a file's columns to its features.

    Attributes:
        preparation: How a file is read and its columns are prepared.
        model: What scores the prepared features.
        cutoff: The least score that gets the label +1.
        log_odds_shift: What a score needs added to be the log-odds of +1, under the logistic loss.
        settings: The fit's budget, cost and so on. An export has none.
        largest_entry: A bound on the features, if they were rescaled before the fit.
    """

    preparation: Preparation
    model: Linear | Card
    cutoff: float = 0.0
    log_odds_shift: float | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    largest_entry: float | None = None

    @property
    def columns(self) -> list[str]:
        """The names of the columns that the model reads."""
        return [c.name for c in self.preparation.columns()] or self.preparation.features.names()

    @property
    def classes(self) -> tuple[str, str] | None:
        """The words for the labels −1 and +1, unless the model is a regression."""
        classes = self.preparation.classes
        return classes.words() if classes else None

    def features(self, table: Table) -> Any:
        """The prepared features of a table's rows."""
        X = self.preparation.standardised(self.preparation.features.matrix(table))
        require_scale(self.largest_entry, X)
        return X

    def decision_function(self, frame: Any) -> Array:
        """The model's own score for each row of a pandas frame of raw columns, matched by name."""
        cells = [
            pa.array(column, pa.float64() if column.dtype.kind in "fiu" else None, from_pandas=True)
            for _, column in frame.items()
        ]
        cells = [c if pa.types.is_floating(c.type) else c.cast(pa.large_string()) for c in cells]
        table = Table("X", list(map(str, frame.columns)), cells, np.arange(len(frame)))
        return self.model.decision_function(self.features(table))
