"""The model that is in use today, as an alternative to the one that is fitted."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gsc_cvx.cli.model_files import ModelFile, any_model, with_features_of
from gsc_cvx.cli.options import INPUT_FILE, Options, option
from gsc_cvx.cli.samples import Split
from gsc_cvx.data.validation import Array, is_pandas
from gsc_cvx.errors import InvalidInput
from gsc_cvx.files.prepare.features import NamedFeatures
from gsc_cvx.files.prepare.preparation import Preparation
from gsc_cvx.files.prepare.raw import RawFeatures
from gsc_cvx.files.readers.table import listing
from gsc_cvx.problem import BoxCost, Scorecard
from gsc_cvx.report.alternatives import Production, restated_cost
from gsc_cvx.report.context import Classification, Description

against = option(
    "--against",
    metavar="MODEL",
    type=INPUT_FILE,
    help="Compare with the model in production: a result file, or a linear model or a scorecard "
    "as JSON. It may read columns that are no features here.",
)


@dataclass(frozen=True, eq=False)
class _OnRawColumns:
    """A linear model of categories and numbers, for a search that can switch a category."""

    found: ModelFile

    def decision_function(self, frame: Any) -> Array:
        """The score of each row of a frame of raw columns."""
        assert isinstance(self.found.model, tuple)
        (coef, intercept), first = self.found.model, 0
        scores = np.full(len(frame), intercept)
        for column in self.found.columns:
            names, cells = column.feature_names(), frame[column.name]
            weights, first = coef[first : first + len(names)], first + len(names)
            empty = weights[-1] if column.marks_missing else 0.0
            if column.categories is None:
                part, empty = cells * weights[0], empty + weights[0] * (column.median or 0.0)
            else:
                part = cells.astype(object).map(dict(zip(column.categories, weights, strict=False)))
            scores += np.nan_to_num(part.to_numpy(float), nan=empty)
        return scores


def production_of(
    options: Options,
    problem: Classification,
    words: Description,
    preparation: Preparation,
    split: Split,
) -> Production | None:
    """The model of --against, with its own features of the same users."""
    if not options.get("against"):
        return None
    found = any_model(options["against"], split.table, preparation, options)
    own = with_features_of(found, preparation)
    training, judged = split.features(own.features)
    found = found.facing(preparation, training, problem.y)
    model: Any = found.model
    names = own.features.names()
    if isinstance(model, Scorecard) and not isinstance(problem.cost, BoxCost):
        raise InvalidInput(
            "users' moves against a scorecard need room: give --room, --up or --down"
        )
    columns = [column.name for column in found.columns]
    switches = getattr(restated_cost(problem, words, columns), "switch", None)
    if switches and isinstance(own.features, NamedFeatures):
        model, names = _OnRawColumns(found), columns
        training, judged = split.features(RawFeatures(found.columns))
    if others := [name for name in columns if name not in set(preparation.features.sources())]:
        split.table.notes.append(
            f"The model in production also reads {listing(others)}, which nobody can change."
        )
    cost = restated_cost(problem, words, names)
    unframed = None if is_pandas(training) else tuple(names)
    return Production(model, cost, training, judged, unframed, found.cutoff)
