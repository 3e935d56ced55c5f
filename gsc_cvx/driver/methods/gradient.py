"""The gradient methods: their own model, set against a bound that needs no search."""

import dataclasses
from typing import Any

from gsc_cvx.control.attempt import Attempt
from gsc_cvx.control.limits import Control
from gsc_cvx.control.stopping import Reason, Stop
from gsc_cvx.driver.methods import margin, sphere
from gsc_cvx.gradient import run as gradient
from gsc_cvx.problem import StandardForm

names = gradient.names

_GRACE_SECONDS = 0.5  # for the bound, after training has used up the time


def run(form: Any, method: str, control: Control) -> Attempt:
    """Train, and attach the certificate that is available at the trained model."""
    training = gradient.run(form, method, control)
    if isinstance(form, StandardForm):
        seconds = max(control.remaining, _GRACE_SECONDS)
        attempt = margin.attempt_at(form, training.coef, training.intercept, seconds)
    else:
        attempt = sphere.attempt_at(form, training.coef, training.intercept)
    stop = Stop.for_status(training.ending, Reason.LOCAL_METHOD)
    return dataclasses.replace(attempt, stop=stop, details={"trace": training.trace})
