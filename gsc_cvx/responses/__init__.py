"""How users respond to a classifier: who moves, where to, at what cost, and to what label."""

from gsc_cvx.responses.experience import ppe
from gsc_cvx.responses.misinformed import in_the_dark, noisy_parameters
from gsc_cvx.responses.preferences import (
    adversarial,
    flip_labels,
    gaming,
    noisy_labels,
    respond,
    respond_in,
)
from gsc_cvx.responses.response import Response

__all__ = [
    "Response",
    "adversarial",
    "flip_labels",
    "gaming",
    "in_the_dark",
    "noisy_labels",
    "noisy_parameters",
    "ppe",
    "respond",
    "respond_in",
]
