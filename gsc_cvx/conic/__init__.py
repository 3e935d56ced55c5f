"""The problems as cvxpy programs, to study or to change."""

from gsc_cvx.conic.globally import GlobalSearch, solve_globally
from gsc_cvx.conic.margin import MarginForm, hard_margin_form, soft_margin_form
from gsc_cvx.conic.regression import (
    BisectionForm,
    RegressionForm,
    bisection_form,
    sdp_form,
    socp_form,
)
from gsc_cvx.conic.scorecard import CardForm, scorecard_form

__all__ = [
    "BisectionForm",
    "CardForm",
    "GlobalSearch",
    "MarginForm",
    "RegressionForm",
    "bisection_form",
    "hard_margin_form",
    "scorecard_form",
    "sdp_form",
    "socp_form",
    "soft_margin_form",
    "solve_globally",
]
