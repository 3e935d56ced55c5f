"""The rows that hold a classifier in place."""

from typing import Any

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.problem import Form, StandardForm

_ON_THE_MARGIN = 1e-4  # as a share of the margin's width


def support_vectors(form: Form, coef: Array, intercept: float, margins: Any = None) -> Array | None:
    """The rows on or inside their margin: by complementary slackness, all others have α = 0."""
    if not isinstance(form, StandardForm):
        return None
    margins = form.margins(coef, intercept) if margins is None else margins
    level = width = 1.0 if form.loss.has_margin else np.inf
    if form.is_hard:
        level = margins.min()
        width = abs(level) + _ON_THE_MARGIN * np.median(margins - level)
    is_support = (margins <= level + _ON_THE_MARGIN * width) & (form.weights > 0)
    return np.flatnonzero(is_support.reshape(form.repeats, -1).any(axis=0))  # under any budget
