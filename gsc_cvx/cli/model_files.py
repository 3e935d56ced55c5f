"""Someone's linear model, from a JSON file in the data file's own units."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from gsc_cvx.cli.options import Options
from gsc_cvx.errors import InvalidInput
from gsc_cvx.evaluation.rates import rates
from gsc_cvx.files.prepare.categories import value_key
from gsc_cvx.files.prepare.preparation import Preparation
from gsc_cvx.models.readers import read_model
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.validation import Array

_LOW_AUC = 0.4
_STANDARD_ERRORS = 3  # by which an AUC must lie below ½ not to be chance


def model_in(
    path: Path, preparation: Preparation, rows: Any, options: Options
) -> tuple[Array, float]:
    """The weights and intercept for the features of `rows`, with high scores for the label +1."""
    names, scaling = preparation.features.names(), preparation.standardisation
    try:
        coef, own_intercept = read_model(path, 0.0, names)
        coef = check.as_vector(f"coef in {path}", coef, len(names), per="feature")
    except InvalidInput as error:
        if options.get("group") and not options["features"]:
            advice = "A column of --group is a feature only if --features names it"
            raise InvalidInput(f"{error}. {advice}") from None
        raise
    intercept = check.as_number(f"intercept in {path}", own_intercept)
    if scaling:
        coef, intercept = scaling.from_own_units(coef, intercept)
    if preparation.classes is None:
        return coef, intercept
    labels = preparation.classes.words()
    content = json.loads(path.read_bytes())
    if isinstance(content, dict) and isinstance(content.get("classes"), list):
        sign = _direction(path, content["classes"], labels)
        return sign * coef, sign * intercept
    _refuse_reversed(path, rows.X @ coef, rows.y, labels)
    return coef, intercept


def _direction(path: Path, stated: list[Any], labels: tuple[str, str]) -> float:
    """+1 if the model's high scores are for the label +1, and −1 if they are for the other."""
    theirs, ours = ([_key(label) for label in each] for each in (stated, labels))
    if len(theirs) == 2 and theirs[0] != theirs[1] and ours[1] in theirs:
        return 1.0 if theirs[1] == ours[1] else -1.0
    raise InvalidInput(
        f'"classes" in {path} is {stated!r}; it must be the label of low scores and that of high '
        f"ones, as in {json.dumps(labels)}"
    )


def _key(label: Any) -> float | str:
    """1, 1.0 and "1" are one label."""
    try:
        return float(str(label))
    except ValueError:
        return value_key(str(label))


def _refuse_reversed(path: Path, scores: Array, y: Array, labels: tuple[str, str]) -> None:
    """A model that ranks far worse than chance most likely scores the other label."""
    positives, negatives = np.count_nonzero(y > 0), np.count_nonzero(y < 0)
    if not (pairs := positives * negatives):
        return
    auc = rates(scores, np.ones(len(y)), y, np.ones(len(y))).auc
    standard_error = math.sqrt((len(y) + 1) / (12 * pairs))  # if the scores say nothing
    if auc < min(_LOW_AUC, 0.5 - _STANDARD_ERRORS * standard_error):
        low, high = labels
        raise InvalidInput(
            f"{path} has an AUC of {auc:.0%} for {high!r}, so its high scores seem to mean "
            f'{low!r}. If they do, add "classes": {json.dumps([high, low])} to it, and the model '
            f'is turned round. If they do mean {high!r}, add "classes": {json.dumps(labels)}'
        )
