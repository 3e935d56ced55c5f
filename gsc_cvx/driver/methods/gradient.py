"""The gradient methods: their own model, set against a bound that needs no search."""

from typing import Any

from gsc_cvx.control.attempt import Attempt
from gsc_cvx.control.limits import Control
from gsc_cvx.control.settings import Settings
from gsc_cvx.control.stopping import Reason, Stop
from gsc_cvx.driver.methods import sphere
from gsc_cvx.gradient import run as gradient
from gsc_cvx.problem import StandardForm

names = gradient.names

_GRACE_SECONDS = 0.5  # for the bound, after training has used up the time


def run(form: Any, method: str, control: Control) -> Attempt:
    """Train, and attach the certificate that is available at the trained model."""
    training = gradient.run(form, method, control)
    if isinstance(form, StandardForm):
        from gsc_cvx.margin.solver import bound_by_relaxation

        seconds = max(control.remaining, _GRACE_SECONDS)
        certificate: Any = bound_by_relaxation(form, Control(Settings(time_limit=seconds)))
    else:
        certificate = sphere.certificate_at(form, training.coef)
    stop = Stop.for_status(training.ending, Reason.LOCAL_METHOD)
    details = {"trace": training.trace}
    return Attempt(training.coef, training.intercept, certificate, stop, details=details)
