"""Gradient descent on the sphere, and on the quadratic fractional program (QFP).

In both, the intercept and the immutable features' weights are set to their best values.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import scipy.linalg

from gsc_cvx.certificate.mixture.form import Mixture
from gsc_cvx.certificate.sphere.reduction import Reduction
from gsc_cvx.certificate.sphere.scls import Scls
from gsc_cvx.control.limits import Control
from gsc_cvx.data.validation import Array
from gsc_cvx.gradient.training import Step, Training, run_steps
from gsc_cvx.problem.reduction.mixture import model_of, objective_and_gradient
from gsc_cvx.problem.reduction.quadratic import evaluate
from gsc_cvx.problem.reduction.scls import from_sphere, model_at, point_of, to_sphere

_POLE_RADIUS = 1e-30  # nearer the pole than this, a point stands for no usable model


def riemannian(form: Reduction | Mixture, control: Control, *, epochs: int = 2000) -> Training:
    """Step against the gradient's tangent part, and return to the sphere.

    A mixture is put on the sphere of its largest finite price.
    """
    form.deadline.set(control.remaining)
    sphere = form.scls if isinstance(form, Mixture) else form
    steps = _descend(partial(sphere_objective, form), _start(sphere, control), _normalise, epochs)
    if not isinstance(form, Mixture):
        return run_steps(steps, partial(model_at, form), control)
    return run_steps(steps, lambda x: model_of(form, from_sphere(x, form.scls.gamma)), control)


def qfp(form: Scls | Mixture, control: Control, *, epochs: int = 2000) -> Training:
    """Descend in w itself, with α = ‖w‖²/γ."""
    form.deadline.set(control.remaining)
    sphere = form.scls if isinstance(form, Mixture) else form
    start = from_sphere(_start(sphere, control), sphere.gamma)
    steps = _descend(partial(qfp_objective, form), start, np.asarray, epochs)
    if isinstance(form, Mixture):
        return run_steps(steps, partial(model_of, form), control)
    return run_steps(steps, lambda weights: model_at(form, to_sphere(weights, form.gamma)), control)


def sphere_objective(form: Reduction | Mixture, point: Array) -> tuple[float, Array]:
    """The objective at a unit vector, and its Riemannian gradient."""
    near_pole = point[-1] > 0 and len(point) > 1 and np.abs(point[:-1]).max() < _POLE_RADIUS
    if near_pole and isinstance(form, Scls | Mixture):
        return math.inf, 0 * point
    if isinstance(form, Mixture):
        gamma = form.scls.gamma
        weights = from_sphere(point, gamma)
        value, slope = objective_and_gradient(form, weights)
        gradient = np.append(math.sqrt(gamma) * slope, slope @ weights)
        gradient *= (1 + weights @ weights / gamma) / 2
    else:
        value, slope = evaluate(form, point)
        gradient = 2 * slope
    return value, gradient - (gradient @ point) * point


def qfp_objective(form: Scls | Mixture, weights: Array) -> tuple[float, Array]:
    """The QFP's objective at the movable weights, in plain coordinates, and its gradient."""
    if isinstance(form, Mixture):
        return objective_and_gradient(form, weights)
    gamma = form.gamma
    point, denominator = to_sphere(weights, gamma), 1 + weights @ weights / gamma
    value, gradient = sphere_objective(form, point)
    by_alpha = 2 * gradient[-1] / denominator - gradient[:-1] @ point[:-1]
    return value, 2 * (gradient[:-1] / math.sqrt(gamma) + by_alpha * weights / gamma) / denominator


def _start(form: Reduction, control: Control) -> Array:
    if control.settings.start is not None:
        return point_of(form, control.settings.start[0])
    if form.size == 1 and isinstance(form, Scls):  # nothing is movable
        return -np.ones(1)
    return _normalise(np.random.default_rng(control.settings.seed).normal(size=form.size))


def _descend(
    objective: Callable[[Array], tuple[float, Array]],
    point: Array,
    retract: Callable[[Array], Array],
    steps: int,
) -> Iterator[Step]:
    """Try the Barzilai–Borwein length, and halve it until the step descends enough."""
    value, gradient = objective(point)
    yield point, (value,)
    length, slope = 1.0, scipy.linalg.norm(gradient)
    for _ in range(steps):
        if not gradient.any():
            return
        while True:
            if value - length * slope == value:
                return
            trial = retract(point - length * (gradient / slope))
            trial_value, trial_gradient = objective(trial)
            if trial_value < value - 1e-4 * length * slope:
                break
            length /= 2
        move = trial - point
        curvature = move @ (trial_gradient - gradient)
        point, value, gradient = trial, trial_value, trial_gradient
        slope = scipy.linalg.norm(gradient)
        length = slope * (move @ move) / curvature if curvature > 0 else 2 * length
        yield point, (value,)


def _normalise(point: Array) -> Array:
    return point / scipy.linalg.norm(point)
