"""Newton's method for a smooth loss, with t tied to ‖w‖ and a subsampled Hessian.

Where the relaxation is exact its optimum has ‖w‖ = t, and the tie's multiplier is positive.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.linalg.lapack import dposv

from gsc_cvx.data.validation import Array
from gsc_cvx.margin.program import Program, ShouldStop, Solution
from gsc_cvx.margin.relaxation.lasso import Lasso

_MAX_STEPS = 50
_ACCURACY, _ROUGH = 5e-10, 1e-3
_ROUNDING = 1e-12  # well above the checker's allowance for a sum, as a share of Σα
_SAMPLE_ROWS = 40  # per variable, for a Hessian
_THINNING = 10
_QUICK = 0.1  # a step that leaves this share of the gap keeps its Hessian


def solve_by_newton(
    program: Program,
    start: Array | None,
    should_stop: ShouldStop,
) -> Solution | None:
    """The optimum, or None if that does not seem to have ‖w‖ = t > 0.

    Also None if any row is not smooth, but for those of a lasso.
    """
    if program.losses is not None and program.losses.all():
        return _minimise(program, None, start, should_stop, _ACCURACY)
    split = Lasso.split(program)
    return split and _minimise(*split, start, should_stop, _ACCURACY)


def _minimise(
    program: Program,
    lasso: Lasso | None,
    start: Array | None,
    should_stop: ShouldStop,
    accuracy: float,
) -> Solution | None:
    x = _first_point(program, lasso, should_stop) if start is None else start.copy()
    x[program.t] = math.sqrt(x[: program.movable] @ x[: program.movable])
    residuals = program.residuals(x)
    alpha = program.slopes(residuals)
    # The loss at w = 0 stands in for the value, which is costly, until the gap is small.
    value = float(program.users_loss.value(program.levels[:1])[0])
    sample = max(_SAMPLE_ROWS * program.size, program.count // _THINNING)
    gram, last_gap, last_x, last_aggregate = None, math.inf, x, x
    for _ in range(_MAX_STEPS):
        if not (x[program.t] > 1e-9 or not program.movable):
            return None
        aggregate = program.combine(alpha)
        slopes = lasso.slopes(x, aggregate) if lasso else np.zeros_like(x)
        linear = _linear_gap(program, x, aggregate - slopes) if lasso else math.inf
        gap = min(_gap(program, x, aggregate - slopes, alpha.sum()), linear)
        if gap <= accuracy * value or should_stop():
            value = program.value(x, residuals) + (lasso.value(x) if lasso else 0.0)
            if gap <= accuracy * value or should_stop():
                alpha = _balanced(program, alpha, residuals)
                if lasso is None:
                    return Solution(x, alpha, value - gap)
                rounding = _ROUNDING * program.size * alpha.sum() * program.largest_t
                alpha = np.append(alpha, lasso.multipliers(slopes))
                bare = value - linear - rounding - program.curvature * program.largest_t**2
                return Solution(x, alpha, value - gap, without_ridge=bare)
        if gram is None or gap > _QUICK * last_gap:
            sample *= 1 + (gram is not None)
            gram = _sampled_hessian(program, residuals, sample)
        else:
            gram = _updated_hessian(gram, x - last_x, last_aggregate - aggregate)
        last_x, last_aggregate, last_gap = x, aggregate, gap
        step, slope, is_convex = tied_step(program, x, aggregate, gram, lasso)
        # With a lasso and no ridge, the tie's multiplier can be 0, and so have either sign.
        settled = _ACCURACY**2 if lasso else _ROUGH
        if not slope < 0 or (not is_convex and -slope < settled * program.value(x, residuals)):
            return None
        x, residuals, alpha = line_search(program, x, step, slope, residuals, Program.slopes, lasso)
    return None


def _gap(program: Program, x: Array, aggregate: Array, mass: float) -> float:
    """The duality gap, from which the losses drop out by Fenchel's equality. `mass` is Σα."""
    gap = (program.quadratic * x / 2 - aggregate) @ x + program.dual_penalty(aggregate)
    imbalance = aggregate[program.b :]  # its cost is about that of a Newton step in b
    return float(gap + imbalance @ (x[program.b :] + 4 * imbalance / (mass or 1.0)))


def _linear_gap(program: Program, x: Array, aggregate: Array) -> float:
    """The gap if the model's size is limited by `largest_t`, and not by the curvature."""
    gain = math.sqrt(2 * program.curvature * program.dual_penalty(aggregate))
    own = slice(program.b)
    imbalance = np.abs(aggregate[program.b :]).sum()  # which the checker's scaling passes on to g
    gap = (program.quadratic * x / 2 - aggregate)[own] @ x[own]
    return float(gap + (gain + imbalance) * program.largest_t)


def tied_step(
    program: Program, x: Array, aggregate: Array, gram: Array, lasso: Lasso | None = None
) -> tuple[Array, float, bool]:
    """The step with t tied to ‖w‖, its slope, and whether the tie's multiplier is positive."""
    movable, t = program.movable, program.t
    gradient = program.quadratic * x - aggregate
    multiplier = gradient[t]
    turning = max(multiplier / (x[t] or 1.0), 0.1 * program.curvature)
    # The step in t is unit·step, and so drops out.
    unit = np.zeros(program.size)
    unit[:movable] = x[:movable] / (x[t] or 1.0)
    cross = unit[:, None] * (gram[t] + (gram[t, t] + program.curvature - turning) / 2 * unit)
    hessian = np.add(gram + cross, cross.T, order="C")
    diagonal = hessian.ravel()[:: program.size + 1]
    diagonal += program.quadratic
    diagonal[:movable] += turning
    hessian[t] = hessian[:, t] = gradient[t] = 0.0
    hessian[t, t] = 1.0
    gradient += multiplier * unit
    is_convex = multiplier > 0 or not movable
    if lasso is None:
        _, step, failed = dposv(hessian, -gradient)
        return step, math.nan if failed else float(gradient @ step), is_convex
    if (step := lasso.step(x, gradient, hessian)) is None:
        return np.zeros_like(x), math.nan, is_convex
    return step, float(gradient @ step) + lasso.change(x, step), is_convex


def line_search(
    program: Program,
    x: Array,
    step: Array,
    first: float,
    residuals: Array,
    slopes: Callable[[Program, Array], Array],
    lasso: Lasso | None = None,
) -> tuple[Array, Array, Array]:
    """Shorten a step of slope `first` until its end's slope is small: x, residuals and α there."""
    movable, t, shifts = program.movable, program.t, program.tail[0]
    along, length = program.times(step), 1.0
    chord = lasso.change(x, step) if lasso else 0.0  # the lasso is convex, so it lies below that
    for _ in range(20):
        point = x + length * step
        point[t] = math.sqrt(point[:movable] @ point[:movable])
        rate = step.copy()
        rate[t] = point[:movable] @ step[:movable] / (point[t] or 1.0)
        there = residuals - length * along - (point[t] - x[t]) * shifts
        alpha = slopes(program, there)
        slope = (program.quadratic * point) @ rate - alpha @ along - rate[t] * (alpha @ shifts)
        slope += chord
        if slope <= 0.3 * abs(first):
            break
        length *= min(max(first / (first - slope), 0.1), 0.7)
    return point, there, alpha


def class_difference(program: Program) -> Array | None:
    """The difference of the class means, at a length that gives the scores a spread of 1."""
    weights = program.caps.copy()
    weights[program.users :] = 0
    if program.has_intercept:
        labels = program.tail[program.norms]
        weights *= 1 - labels * (weights @ labels) / weights.sum()
    x = program.combine(weights)
    x[program.t :] = 0
    spread = program.times(x).std()
    return x / spread if spread > 0 else None


def _first_point(program: Program, lasso: Lasso | None, should_stop: ShouldStop) -> Array:
    """The rough optimum of a sample, which starts from the difference of the class means."""
    least = _SAMPLE_ROWS * program.size
    if program.count > 3 * least:
        sample = program.sample(max(least, program.count // _THINNING))
        if rough := _minimise(sample, lasso, None, should_stop, _ROUGH):
            return rough.x
    x = class_difference(program)
    return np.zeros(program.size) if x is None else x


def _sampled_hessian(program: Program, residuals: Array, count: int) -> Array:
    if count < program.count / 2:
        rows, caps = program.sample_rows(count)
        program, residuals = replace(program.subset(rows), caps=caps), residuals[rows]
    gram = program.gram(program.curvatures(residuals))
    gram[program.b :, program.b :] += 1e-12  # no row may have any curvature
    return gram


def _updated_hessian(gram: Array, step: Array, change: Array) -> Array:
    """The BFGS update, which makes a Hessian agree with the gradient's change over a step."""
    expected = gram @ step
    found, assumed = change @ step, expected @ step
    if not (found > 0 and assumed > 0):
        return gram
    return gram + np.outer(change, change / found) - np.outer(expected, expected / assumed)


def _balanced(program: Program, alpha: Array, residuals: Array) -> Array:
    """α after a Newton step in b. The checker's way to y·α = 0 would cost more of the bound."""
    if not program.has_intercept:
        return alpha
    labels = program.tail[program.norms]
    rates = program.curvatures(residuals) * labels
    return np.maximum(alpha - rates * (labels @ alpha / (rates @ labels or 1.0)), 0)
