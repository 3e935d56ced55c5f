"""How any linear model does on users who respond to it."""

from gsc_cvx.evaluation.classifier import Evaluation, FeatureChange, GroupOutcome
from gsc_cvx.evaluation.entry import (
    evaluate,
    evaluate_in,
    rates_in,
    tune_threshold,
    tune_threshold_in,
)
from gsc_cvx.evaluation.rates import Rates
from gsc_cvx.evaluation.regression import RegressionEvaluation
from gsc_cvx.evaluation.warnings import model_warnings

__all__ = [
    "Evaluation",
    "FeatureChange",
    "GroupOutcome",
    "Rates",
    "RegressionEvaluation",
    "evaluate",
    "evaluate_in",
    "model_warnings",
    "rates_in",
    "tune_threshold",
    "tune_threshold_in",
]
