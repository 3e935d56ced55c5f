"""Open a model for use, from a result file or from the JSON that `export` writes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gsc_cvx.files.deploy.card import Card
from gsc_cvx.files.deploy.json_form import from_json
from gsc_cvx.files.deploy.linear import Linear
from gsc_cvx.files.deploy.model import Deployed
from gsc_cvx.files.prepare.preparation import Preparation
from gsc_cvx.files.readers.table import Reading
from gsc_cvx.files.results.columns import preparation_for
from gsc_cvx.files.results.container import is_result_file
from gsc_cvx.files.results.decision import TYPICAL
from gsc_cvx.files.results.result_file import (
    SavedResult,
    arrays_of,
    content_of,
    load_result,
    settings_for_file,
)

_AS_FOUND = Reading()


def load_model(
    path: Path, file: Path | None = None, reading: Reading = _AS_FOUND, others: Sequence[str] = ()
) -> Deployed:
    """The model in a result file or an exported JSON file.

    Args:
        path: The model's file.
        file: The data file that it is for. Only a model whose features have no names needs it.
        reading: How to read `file`.
        others: Columns of `file` that are no features.
    """
    if path.is_file() and not is_result_file(path):
        return from_json(path)
    saved = load_result(path)
    content, preparation = content_of(saved), preparation_for(saved, file, reading, others=others)
    decision, model = content.decision, _model(saved, preparation)
    shift = decision.log_odds_shift if decision else None
    if decision is None and not content.balanced:  # formats 1 and 2 keep no class weights
        shift = 0.0
    shift = shift if content.problem.loss == "logistic" else None
    return Deployed(
        preparation, model, saved.cutoff, shift, settings_for_file(saved), content.largest_entry
    )


def _model(saved: SavedResult, preparation: Preparation) -> Linear | Card:
    if (card := saved.scorecard) is not None:
        return Card(replace(card, feature_names=tuple(preparation.features.names())))
    decision, typical = content_of(saved).decision, arrays_of(saved).get(TYPICAL)
    wanted = decision.wanted if decision else 1
    return Linear(preparation, saved.coef, saved.intercept, typical, wanted)
