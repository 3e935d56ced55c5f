"""The picture of optimisers' progress against a proven bound."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gsc_cvx.certificate import MarginCertificate
from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array
from gsc_cvx.driver.result import Result
from gsc_cvx.errors import InvalidInput
from gsc_cvx.gradient import Training
from gsc_cvx.models.readers import checked_model
from gsc_cvx.problem import Problem, require_problem
from gsc_cvx.report import canvas
from gsc_cvx.report.canvas import INK, PALE, Axes

_SINGLE_PRECISION = 1e-6  # an objective from someone's float32 code may pass the bound by this


def trace(
    training: Any,
    best: Result,
    *,
    problem: Problem | None = None,
    gap: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw the objective of one run or of several, step by step, against a proven bound.

    Args:
        training: A run: what `train` returned, or `solve` with a gradient method; an array of
            objectives; or a sequence of iterates, each a model or the weights followed by the
            intercept. For several runs, a mapping from their names to them.
        best: The result whose bound to draw, such as an audit's `best`.
        problem: The problem whose objective to take at the iterates, if there are any.
        gap: Draw each objective's distance from the bound, on a log scale.
        ax: The axes to draw on; by default those of a new figure.
    """
    check.require_kind("best", best, Result)
    runs = {name: _objectives(name, run, best, problem) for name, run in _named(training).items()}
    is_maximum = isinstance(best.certificate, MarginCertificate) and best.bound > best.objective
    if gap:
        runs = {name: _gaps(name, values, best, is_maximum) for name, values in runs.items()}
    ax = canvas.prepare(ax, "Epoch or step", "Gap to the proven bound" if gap else "Objective")
    for index, (name, values) in enumerate(runs.items()):
        # matplotlib leaves a label that starts with an underscore out of the key.
        label = f"{' ' * name.startswith('_')}{name}, which ends at {values[-1]:.4g}"
        ax.plot(values, label=label, linewidth=1.2, **canvas.line_style(index))
    if gap:
        ax.set_yscale("log")
        level, label = abs(best.objective - best.bound), "Within the proof's own gap"
    else:
        ax.axhline(best.bound, color=INK, linewidth=1, label=f"Proven bound, {best.bound:.4g}")
        level, label = best.bound, "No model is here"
        if 0 < 10 * best.bound < max(np.nanmax(values, initial=0) for values in runs.values()):
            ax.set_yscale("log")
    bottom, top = ax.set_ylim(ax.get_ylim())
    if bottom < level:
        ax.axhspan(level, top if is_maximum and not gap else bottom, color=PALE, label=label)
    ax.margins(x=0)
    return canvas.add_key(ax, 1 if gap and len(runs) < 4 else 2)


def _named(training: Any) -> dict[str, Any]:
    if isinstance(training, Mapping) and training:
        return {canvas.shortened(str(name)): run for name, run in training.items()}
    is_list = isinstance(training, Sequence) and len(training) > 0
    if is_list and all(isinstance(run, Training) for run in training):
        return {f"Run {number}": run for number, run in enumerate(training, 1)}
    return {"Training": training}


def _objectives(name: str, run: Any, best: Result, problem: Problem | None) -> Array:
    if isinstance(run, Training | Result):
        run = run.trace if isinstance(run, Training) else run.details.get("trace")
        if run is None:
            raise InvalidInput(f"{name} has no trace; only the gradient methods keep one")
    steps = [] if isinstance(run, str | Mapping) or not np.iterable(run) else list(run)
    if not steps:
        raise InvalidInput(f"{name} must be a training, or a sequence of objectives or iterates")
    if all(np.isscalar(step) or getattr(step, "ndim", None) == 0 for step in steps):
        return check.as_floats(name, steps)
    if problem is None:
        raise InvalidInput(
            f"{name} holds iterates, so pass problem= to take their objectives. "
            "Several runs go in a mapping from their names to them"
        )
    require_problem(problem)
    return np.array([_objective(problem, step, len(best.coef)) for step in steps])


def _objective(problem: Problem, iterate: Any, features: int) -> float:
    if isinstance(iterate, list | np.ndarray) and len(iterate) == features + 1:
        iterate = iterate[:-1], iterate[-1]
    coef, intercept = checked_model(problem, iterate)
    return problem.objective(coef, intercept) if intercept else problem.objective(coef)


def _gaps(name: str, values: Array, best: Result, is_maximum: bool) -> Array:
    gaps = best.bound - values if is_maximum else values - best.bound
    for step in np.flatnonzero(gaps < -_SINGLE_PRECISION * abs(best.bound))[:1]:
        raise InvalidInput(
            f"{name} has {values[step]:.6g} at step {step}, which is past the proven bound, "
            f"{best.bound:.6g}, so it is not this problem's objective on all the rows"
        )
    return np.maximum(gaps, np.spacing(abs(best.bound) or 1.0))
