"""The best classifier in each of many directions of w, which is a convex problem in two variables.

These are for pictures: each value is that of a real classifier, and nothing is proven about it.
All directions are solved at once, which `benchmarks/directions.py` compares with one at a time.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import StandardForm
from gsc_cvx.problem.losses import Loss

_BLOCK_ENTRIES = 2**16
_MOST_CUTS = 400
_SLACK = 1e-12  # in a constraint, for a direction that lies along its edge


@dataclass(frozen=True)
class _Rows:
    """In direction k, row i adds weightsᵢ·ψ(levelsᵢ − marginsₖᵢ·t − labelsᵢ·b)."""

    margins: Array
    labels: Array
    levels: Array
    weights: Array
    loss: Loss


def best_along(
    form: StandardForm, directions: Array, ceiling: float = 1.0, accuracy: float = 1e-6
) -> tuple[Array, Array, Array]:
    """The objective, weights and intercept of the best classifier along each row of `directions`.

    The objective is NaN where no classifier meets the constraints. `ceiling` is the largest soft
    objective of interest; that of w = 0 and b = 0 is at most 1. `accuracy` is relative.
    """
    coef = directions[0]
    if form.is_worst or not np.allclose(form.cost.phi(2 * coef), 2 * form.cost.phi(coef)):
        raise InvalidInput(
            "directions are drawn only where a move's gain is proportional to the weights, and the "
            "budgets are no worst_of"
        )
    rays = directions / np.array([[form.cost.size(w)] for w in directions])
    count = min(1 + len(rays) * len(form.labels) // _BLOCK_ENTRIES, len(rays))
    solve = _hard if form.is_hard else partial(_soft, ceiling=ceiling, accuracy=accuracy)
    solved = [solve(form, some) for some in np.array_split(rays, count)]
    values, lengths, offsets = map(np.concatenate, zip(*solved, strict=True))
    coefs = lengths[:, None] * rays
    return values, coefs, offsets - coefs @ form.centred.centre


def _rows(form: StandardForm, rays: Array) -> Iterator[_Rows]:
    """The users, then the other terms, with the intercept taken at the data's centre."""
    margins = np.array([form.margins(w, -w @ form.centred.centre) for w in rays])
    levels = np.full(len(form.labels), form.loss.level)
    yield _Rows(margins, form.labels, levels, form.weights, form.loss)
    points = np.column_stack([rays, np.zeros(len(rays)), [*map(form.cost.dual_norm, rays)]])
    for terms in form.terms:
        labels = terms.matrix[:, [form.features]].toarray().ravel()
        weights = np.full(len(labels), terms.weight)
        yield _Rows(points @ terms.matrix.T, labels, terms.levels, weights, terms.loss)


def _is_forbidden(rules: _Rows) -> Array:
    """The directions in which a constraint allows no w but 0."""
    is_cone = (rules.labels == 0) & (rules.levels >= 0)
    return rules.margins[:, is_cone].min(axis=1, initial=0) < -_SLACK


def _hard(form: StandardForm, rays: Array) -> tuple[Array, Array, Array]:
    """The best b lies midway between the classes, or as near to that as the constraints allow."""
    users, *constraints = _rows(form, rays)
    negative, positive = (users.margins[:, form.labels == y].min(axis=1) for y in (-1, 1))
    offsets, is_allowed = (negative - positive) / 2 * form.has_intercept, np.ones(len(rays), bool)
    for rules in constraints:
        limits = -rules.margins / np.where(rules.labels, rules.labels, 1)
        low = limits.max(axis=1, where=rules.labels > 0, initial=-np.inf)
        high = limits.min(axis=1, where=rules.labels < 0, initial=np.inf)
        offsets, is_allowed = np.clip(offsets, low, high), (low <= high) & ~_is_forbidden(rules)
    values = np.minimum(negative - offsets, positive + offsets)
    return np.where(is_allowed, values, np.nan), np.ones(len(rays)), offsets


def _soft(
    form: StandardForm, rays: Array, ceiling: float, accuracy: float
) -> tuple[Array, Array, Array]:
    """The ellipsoid method with deep cuts, over (t, b), in all the directions at once."""
    groups = list(_rows(form, rays))
    longest = np.sqrt(ceiling / form.lam) if form.lam else float(form.size_limit(np.array(ceiling)))
    # Past the farthest score, b need go no further than the logarithm of the classes' odds.
    farthest = longest * np.abs(groups[0].margins[:, form.weights > 0]).max(axis=1) + ceiling + 40
    centres, axes = np.tile([longest / 2, 0.0], (len(rays), 1)), np.zeros((len(rays), 2, 2))
    axes[:, 0, 0], axes[:, 1, 1] = longest, 1.5 * farthest * form.has_intercept
    values, points = np.full(len(rays), np.inf), np.zeros((len(rays), 2))
    is_open = np.ones(len(rays), dtype=bool)
    for rules in filter(lambda rows: np.isinf(rows.weights[0]), groups):
        is_open &= ~_is_forbidden(rules)
    for _ in range(_MOST_CUTS):
        if not len(some := np.flatnonzero(is_open)):
            break
        value, gradient, excess = _evaluate(form.lam, groups, some, centres[some])
        is_feasible = excess <= 0
        better = is_feasible & (value < values[some])
        values[some[better]], points[some[better]] = value[better], centres[some[better]]
        normal = np.einsum("kij,ki->kj", axes[some], gradient)
        width = np.hypot(*normal.T)
        depth = np.where(is_feasible, value - values[some], excess)
        going = width - depth > np.where(is_feasible, accuracy * values[some], 0)
        is_open[some], some, width = going, some[going], width[going]
        _cut(centres, axes, some, normal[going] / width[:, None], depth[going] / width)
    return np.where(values <= ceiling * (1 + 1e-3), values, np.nan), points[:, 0], points[:, 1]


def _evaluate(
    lam: float, groups: list[_Rows], rays: Array, points: Array
) -> tuple[Array, Array, Array]:
    """The objective, a subgradient, and the worst violation; if there is one, its gradient."""
    t, index = points[:, 0], np.arange(len(rays))
    value, gradient = lam * t**2, np.column_stack([2 * lam * t, 0 * t])
    excess, normal = -t, np.tile([-1.0, 0.0], (len(t), 1))
    for rows in groups:
        residuals = rows.levels - rows.margins[rays] * points[:, :1] - rows.labels * points[:, 1:]
        if np.isinf(rows.weights[0]):
            worst = residuals.argmax(axis=1)
            violation = residuals[index, worst] - _SLACK * np.abs(t)
            outward = -np.column_stack([rows.margins[rays, worst], rows.labels[worst]])
            normal = np.where((violation > excess)[:, None], outward, normal)
            excess = np.maximum(excess, violation)
            continue
        slopes = rows.loss.slope(residuals) * rows.weights
        value += rows.loss.value(residuals) @ rows.weights
        gradient[:, 0] -= np.einsum("ki,ki->k", slopes, rows.margins[rays])
        gradient[:, 1] -= slopes @ rows.labels
    return value, np.where(excess[:, None] > 0, normal, gradient), excess


def _cut(centres: Array, axes: Array, some: Array, normal: Array, depth: Array) -> None:
    """Replace each ellipse {centre + axes·v : ‖v‖ ≤ 1} by the least around normal·v ≤ −depth."""
    step = np.einsum("kij,kj->ki", axes[some], normal)
    along, across = 2 * (1 - depth) / 3, np.sqrt(4 * (1 - depth**2) / 3)
    centres[some] -= (1 - along)[:, None] * step
    squeeze = (along - across)[:, None, None] * step[:, :, None] * normal[:, None]
    axes[some] = across[:, None, None] * axes[some] + squeeze
