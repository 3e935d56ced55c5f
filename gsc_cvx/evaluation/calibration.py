"""Whether a classifier's probabilities come true, and what class weights do to them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.evaluation.groups import SMALLEST_GROUP
from gsc_cvx.evaluation.rates import mean
from gsc_cvx.evaluation.sample import Sample
from gsc_cvx.models.predictor import Predictor
from gsc_cvx.models.table import Table

_CERTAIN = 15.0  # log-odds beyond which a probability has too few digits left
_TOLERANCE = 1e-4  # of a probability


@dataclass(frozen=True)
class CalibrationBin:
    """Users whose scores are alike once they have responded.

    Attributes:
        rows: How many they are. Under a mixture of budgets this is an expectation, rounded.
        predicted: Their mean probability of deserving approval, according to the model.
        observed: The share of them who do deserve it.
    """

    rows: int
    predicted: float
    observed: float


def class_weight_shift(y: Array, weights: Any, own_weights: Any = None) -> float:
    """What weighting the classes adds to the log-odds of +1 that a logistic fit finds.

    Args:
        y: The true labels, as −1 and +1.
        weights: The rows' weights in the fit, with those of the classes in them.
        own_weights: How many people each row stands for; 1 by default.
    """
    fitted, own = (check.as_weights(each, len(y)) for each in (weights, own_weights))
    factors = [float(fitted[y == sign].sum() / own[y == sign].sum()) for sign in (-1, 1)]
    return math.log(factors[1] / factors[0])


def calibration(sample: Sample, shift: float = 0.0, bins: int = 10) -> list[CalibrationBin]:
    """Predicted against observed shares, from the least likely to deserve approval to the most.

    Args:
        sample: Users in front of a model whose score, less `shift`, is the log-odds of +1.
        shift: The `class_weight_shift` of its fit.
        bins: How many bins of about equal size to make. Equal scores stay together, and no bin
            is so small that it tells one person's label.
    """
    after = sample.outcomes.take(sample.outcomes.weights > 0)
    predicted = expit(sample.positive * (after.scores + sample.cutoff - shift))
    people = after.weights / sample.weights[after.rows]
    levels, level_of = np.unique(predicted, return_inverse=True)
    counted = np.cumsum(np.bincount(level_of, people))
    size = max(counted[-1] / check.as_count("bins", bins, least=1), SMALLEST_GROUP) - 1e-6
    found, first = [], 0
    while first < len(levels):
        so_far = counted[first - 1] if first else 0.0
        last = int(np.searchsorted(counted, so_far + size)) + 1
        if last >= len(levels) or counted[-1] - counted[last - 1] < max(size / 2, SMALLEST_GROUP):
            last = len(levels)
        inside = (first <= level_of) & (level_of < last)
        weights, deserves = after.weights[inside], after.y[inside] == sample.positive
        rows = round(counted[last - 1] - so_far)
        found.append(
            CalibrationBin(rows, mean(predicted[inside], weights), mean(deserves, weights))
        )
        first = last
    return found


def log_odds_line(model: Any, X: Any, scores: Array) -> tuple[float, float]:
    """The slope and the offset that turn a model's scores on X into its own log-odds."""
    kind = type(model).__name__
    if not hasattr(model, "predict_proba"):
        raise InvalidInput(f"the {kind} has no predict_proba")
    log_odds = Predictor(model).log_odds(Table.read(X))
    known = np.abs(log_odds) < _CERTAIN
    if not known.any() or np.allclose(log_odds, scores):
        return 1.0, 0.0
    slope = np.polyfit(scores[known], log_odds[known], 1)[0] if np.ptp(scores[known]) else 1.0
    offset = float(np.mean(log_odds[known] - slope * scores[known]))
    if np.abs(expit(slope * scores + offset) - expit(log_odds)).max() > _TOLERANCE:
        raise InvalidInput(
            f"the probabilities of the {kind} are not a logistic curve of its decision_function, "
            "so they are not known for users who have moved"
        )
    return float(slope), offset
