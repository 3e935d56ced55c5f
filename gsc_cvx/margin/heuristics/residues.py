"""Weights that are zero but for a solver's last digits, told by their effect on the margins."""

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.problem import StandardForm


def effects_on_margins(form: StandardForm, coef: Array) -> Array:
    """The most that each weight adds to any user's margin, through a feature or a move."""
    effects = np.abs(coef) * (form.centred.radius + np.abs(form.centred.centre))
    effects[form.cost.movable] += form.largest_shift * np.abs(form.cost.plain_movable(coef))
    return effects
