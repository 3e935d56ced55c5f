"""What a method hands to the checker."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from gsc_cvx.certificate import Certificate
from gsc_cvx.control.stopping import Stop
from gsc_cvx.data.validation import Array


@dataclass(frozen=True, eq=False)
class Attempt:
    """What a method found. Only the checker says what it is worth."""

    coef: Array
    intercept: float
    certificate: Certificate
    stop: Stop  # what to report if the checker finds no proof
    notes: tuple[str, ...] = ()  # what the user should know about the model in any case
    details: Mapping[str, Any] = field(default_factory=dict)  # such as nodes or a trace
    quick_certificate: Certificate | None = None  # a weaker one, in case the check is interrupted
