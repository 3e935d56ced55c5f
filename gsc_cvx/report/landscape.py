"""The picture of a proof: the objective along a circle of directions, and the leaves below it."""

from typing import Any

import numpy as np

from gsc_cvx.certificate import MarginCertificate
from gsc_cvx.checking.margin import leaf_bounds
from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array
from gsc_cvx.driver.result import Result
from gsc_cvx.errors import InvalidInput
from gsc_cvx.models.readers import checked_model
from gsc_cvx.problem import HardMarginProblem, SoftMarginProblem, StandardForm, standard_form
from gsc_cvx.report import canvas
from gsc_cvx.report.canvas import BLUE, GREEN, INK, ORANGE, Axes
from gsc_cvx.report.rays import best_along

_DEGREES = np.linspace(-90, 270, 361)  # a second valley is often opposite the first


def directions(
    problem: HardMarginProblem | SoftMarginProblem, result: Result, *, ax: Axes | None = None
) -> Axes:
    """Draw the best objective in each direction of w, and the bound of each certificate leaf.

    With two movable features the circle holds every direction. With more, it is the slice through
    the result's direction and the axis that the search split most. The weights of immutable
    features keep their ratio to the movable ones.

    Args:
        problem: A problem with at least two movable features, and at most 2,000 in all.
        result: Its result.
        ax: The axes to draw on; by default those of a new figure.
    """
    check.require_kind("problem", problem, HardMarginProblem, SoftMarginProblem)
    form = standard_form(problem)
    check.require_kind("result", result, Result)
    certificate = check.require_kind("result.certificate", result.certificate, MarginCertificate)
    canvas.require_few(form.features)
    movable = len(form.cost.movable)
    if movable < 2:
        raise InvalidInput(f"a circle of directions needs two movable features, not {movable}")
    bounds = leaf_bounds(form, certificate)  # refuses the certificate of another problem
    coef = form.cost.plain_coef(checked_model(problem, result)[0])
    units = _circle(coef[:movable], certificate, form.cost.q)
    leaves = _leaves_of(units, certificate, form.cost.q)
    values, _, _ = best_along(form, _directions(form, units, coef), max(1, 4 * result.objective))
    if np.isfinite(values).sum() < 3:
        raise InvalidInput("the constraints rule out almost the whole circle of directions")

    turn = "Direction of the weights, in degrees from the result's"
    ax = canvas.prepare(ax, turn, "s-margin" if form.is_hard else "Objective")
    draw_objectives(ax, _DEGREES, values)
    _draw_leaves(ax, leaves, bounds[leaves], len(certificate.leaf_dual), values)
    ax.axhline(result.bound, color=INK, linestyle=":", linewidth=1, label="Proven bound")
    ax.plot(0, result.objective, "o", color=ORANGE, zorder=3, label="Result")
    ax.set(xlim=_DEGREES[[0, -1]], xticks=_DEGREES[::90])
    return canvas.add_key(ax, 2)


def draw_objectives(ax: Axes, degrees: Array, values: Array) -> None:
    """The curve of the best objectives, with hatching where they are NaN."""
    ax.plot(degrees, values, color=BLUE, label="Best in that direction")
    if np.isnan(values).any():
        style: dict[str, Any] = {"hatch": "//", "facecolor": "white", "edgecolor": "#c8c8c8"}
        style |= {"linewidth": 0, "transform": ax.get_xaxis_transform()}
        ax.fill_between(degrees, 0, 1, np.isnan(values), label="Ruled out by constraints", **style)


def _circle(weights: Array, certificate: MarginCertificate, q: float) -> Array:
    """Unit vectors of the q-norm, one for each of `_DEGREES`."""
    size = len(weights)
    first = weights / np.linalg.norm(weights) if weights.any() else np.eye(1, size)[0]
    along = first @ certificate.basis if certificate.basis.size else first
    splits = np.bincount(certificate.split_axis, minlength=size)
    axis = int(np.argmax((splits + 1) * (1 - along**2)))
    second = certificate.basis[:, axis] if certificate.basis.size else np.eye(1, size, axis)[0]
    second = second - (second @ first) * first
    cosines, sines = (f(np.radians(_DEGREES)[:, None]).round(15) for f in (np.cos, np.sin))
    circle = cosines * first + sines * second / np.linalg.norm(second)
    return circle / np.linalg.norm(circle, q, axis=1, keepdims=True)


def _directions(form: StandardForm, units: Array, coef: Array) -> Array:
    """The weights of each unit vector, with the immutable ones in the result's proportion."""
    movable, fixed = np.split(coef, [units.shape[1]])
    fixed = fixed / (np.linalg.norm(movable, form.cost.q) or 1)
    return np.array([form.cost.user_coef(np.append(unit, fixed)) for unit in units])


def _leaves_of(units: Array, certificate: MarginCertificate, q: float) -> Array:
    """The leaf that holds each unit vector."""
    points = units @ certificate.basis if certificate.basis.size else units
    rows = np.arange(len(points))
    if q == np.inf and len(certificate.leaf_dual) > 1:
        axis = np.abs(points).argmax(axis=1)
        return 2 * axis + (points[rows, axis] > 0)
    nodes = np.full(len(points), 0 if len(certificate.split_axis) else -1)
    while len(rows := rows[nodes[rows] >= 0]):
        splits = nodes[rows]
        above = points[rows, certificate.split_axis[splits]] > certificate.split_value[splits]
        nodes[rows] = certificate.children[splits, above.astype(int)]
    return -1 - nodes


def _draw_leaves(ax: Axes, leaves: Array, bounds: Array, count: int, values: Array) -> None:
    bounds = np.where(np.isnan(values) & (bounds > np.nanmax(values)), np.nan, bounds)
    firsts = np.append(0, 1 + np.flatnonzero(np.diff(leaves)))
    edges = np.append(_DEGREES[firsts], _DEGREES[-1])
    name = f"Leaves' bounds ({len(set(leaves)):,} of {count:,})" if count > 1 else "The one leaf"
    ax.hlines(bounds[firsts], edges[:-1], edges[1:], color=GREEN, linewidth=2.5, label=name)
    ax.plot(edges[1:-1], bounds[firsts[1:]], "|", color=GREEN, markersize=9)
    for left, right in zip(edges[1::2], edges[2::2], strict=False):
        ax.axvspan(left, right, color=GREEN, alpha=0.08, linewidth=0, zorder=0)
    if len(edges) > 2:
        ax.fill([], [], color=GREEN, alpha=0.15, linewidth=0, label="Every other leaf")
