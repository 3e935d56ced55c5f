"""The gradient methods: their own model, set against a bound that needs no search."""

import dataclasses
from typing import Any

from gsc_cvx.certificate import Status
from gsc_cvx.control.attempt import Attempt, Settings
from gsc_cvx.driver.methods import margin, sphere
from gsc_cvx.gradient import run as gradient
from gsc_cvx.problem import HardMarginProblem, SoftMarginProblem

names = gradient.names

_GRACE_SECONDS = 0.5  # for the bound, after training has used up the time
_ADVICE = {
    Status.TIME_LIMIT: "Raise time_limit to finish the training.",
    Status.INTERRUPTED: "",
    Status.UNPROVEN: 'Use method="auto" for the optimum, or certify for how far this is from it.',
}


def run(problem: Any, method: str, settings: Settings) -> Attempt:
    """Train, and attach the certificate that is available at the trained model."""
    training = gradient.run(problem, method, settings)
    if isinstance(problem, HardMarginProblem | SoftMarginProblem):
        seconds = max(settings.remaining, _GRACE_SECONDS)
        attempt = margin.attempt_at(problem, training.coef, training.intercept, seconds)
    else:
        attempt = sphere.attempt_at(problem, training.coef, training.intercept)
    return dataclasses.replace(
        attempt,
        ending=training.ending,
        advice=_ADVICE[training.ending],
        details={"trace": training.trace},
    )
