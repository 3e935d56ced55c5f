"""Choose a gradient method by name."""

import math
from typing import Any

from gsc_cvx.certificate import Status
from gsc_cvx.certificate.mixture.form import Mixture
from gsc_cvx.certificate.sphere.scls import Scls
from gsc_cvx.control.limits import Control
from gsc_cvx.control.settings import Settings
from gsc_cvx.data import validation as check
from gsc_cvx.errors import InvalidInput
from gsc_cvx.gradient import margin, regression
from gsc_cvx.gradient.training import Training
from gsc_cvx.models.readers import checked_model
from gsc_cvx.problem import Form, Problem, SoftMarginProblem, StandardForm, prepare

_FOR_MARGINS = "adam", "subgradient", "naive-hinge", "standard-hinge", "repeated-gradient"
_FULL_BATCH: dict[str, Any] = {
    "subgradient": margin.subgradient,
    "repeated-gradient": margin.repeated_gradient,
    "riemannian": regression.riemannian,
    "qfp": regression.qfp,
}


def names(form: Form) -> tuple[str, ...]:
    """The gradient methods for this problem."""
    if isinstance(form, StandardForm):
        return () if form.is_hard else _FOR_MARGINS
    return ("riemannian", "qfp") if isinstance(form, Scls | Mixture) else ("riemannian",)


def train(
    problem: Problem,
    method: str = "adam",
    *,
    epochs: int | None = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    start: Any = None,
    seed: int = 0,
) -> Training:
    """Run a gradient method with your own settings, and without a certificate.

    Args:
        problem: A soft-margin, Stackelberg or sphere problem.
        method: One of those in docs/audit.md.
        epochs: Passes over the data: 200 for those that use Adam, and at most 2,000 otherwise.
        learning_rate: 0.05 for Adam and 0.5 for `"subgradient"`. `"repeated-gradient"` takes one
            from the data's curvature, and the others search for a step.
        batch_size: 16 for Adam. The others use all rows.
        start: A model to start from, in place of a random model.
        seed: The seed of the start and of the batches.
    """
    form = prepare(problem)
    if method not in names(form):
        choices = ", ".join(names(form)) or "none; the soft-margin problem has some"
        raise InvalidInput(
            f"method {method!r} does not train a {type(problem).__name__}, "
            f"whose gradient methods are {choices}"
        )
    options: dict[str, Any] = {}
    if epochs is not None:
        options["epochs"] = check.as_count("epochs", epochs, least=0)
    if learning_rate is not None:
        if not isinstance(problem, SoftMarginProblem):
            raise InvalidInput(f"method {method!r} takes no learning_rate")
        options["learning_rate"] = check.as_positive("learning_rate", learning_rate)
    if batch_size is not None:
        if method not in margin.RESPONSES:
            raise InvalidInput(f"method {method!r} takes no batch_size")
        options["batch_size"] = check.as_count("batch_size", batch_size, least=1)
    start = None if start is None else checked_model(problem, start)
    settings = Settings(time_limit=math.inf, start=start, seed=seed)
    training = run(form, method, Control(settings), **options)
    if training.ending is Status.INTERRUPTED:
        raise KeyboardInterrupt
    return training


def run(form: Any, method: str, control: Control, **options: Any) -> Training:
    """Run one of `names(form)`."""
    if method in margin.RESPONSES:
        return margin.adam(form, method, control, **options)
    return _FULL_BATCH[method](form, control, **options)
