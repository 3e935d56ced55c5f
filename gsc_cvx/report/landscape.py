"""The picture of a proof: the objective along a circle of directions, and the leaves below it."""

import numpy as np

from gsc_cvx.certificate import MarginCertificate
from gsc_cvx.certificate.margin.check import leaf_bounds
from gsc_cvx.driver.result import Result
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import HardMarginProblem, SoftMarginProblem, StandardForm, standard_form
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.model_readers import checked_model
from gsc_cvx.problem.validation import Array
from gsc_cvx.report import canvas
from gsc_cvx.report.canvas import BLUE, GREEN, INK, ORANGE, Axes

_DEGREES = np.linspace(-90, 270, 721)  # a second valley is often opposite the first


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
    movable = len(form.geometry.movable)
    if movable < 2:
        raise InvalidInput(f"a circle of directions needs two movable features, not {movable}")
    bounds = leaf_bounds(form, certificate)  # refuses the certificate of another problem
    coef = form.geometry.plain_coef(checked_model(problem, result)[0])
    units = _circle(coef[:movable], certificate, form.geometry.q)
    leaves = _leaves_of(units, certificate, form.geometry.p)

    turn = "Direction of the weights, in degrees from the result's"
    ax = canvas.prepare(ax, turn, "s-margin" if form.is_hard else "Objective")
    ax.plot(_DEGREES, _objectives(form, units, coef), color=BLUE, label="Best in that direction")
    _draw_leaves(ax, leaves, bounds[leaves], len(certificate.leaf_dual))
    ax.axhline(result.bound, color=INK, linestyle=":", linewidth=1, label="Proven bound")
    ax.plot(0, result.objective, "o", color=ORANGE, zorder=3, label="Result")
    ax.set(xlim=_DEGREES[[0, -1]], xticks=_DEGREES[::180])
    return canvas.add_key(ax, 2)


def _circle(weights: Array, certificate: MarginCertificate, q: float) -> Array:
    """Unit vectors of the q-norm, one for each of `_DEGREES`."""
    size = len(weights)
    first = weights / np.linalg.norm(weights) if weights.any() else np.eye(1, size)[0]
    along = first @ certificate.basis if certificate.basis.size else first
    splits = np.bincount(certificate.split_axis, minlength=size)
    axis = int(np.argmax((splits + 1) * (1 - along**2)))
    second = certificate.basis[:, axis] if certificate.basis.size else np.eye(1, size, axis)[0]
    second = second - (second @ first) * first
    angles = np.radians(_DEGREES)[:, None]
    circle = np.cos(angles) * first + np.sin(angles) * second / np.linalg.norm(second)
    return circle / np.linalg.norm(circle, q, axis=1, keepdims=True)


def _objectives(form: StandardForm, units: Array, coef: Array) -> Array:
    """The objective of each direction, at its best length and intercept."""
    geometry = form.geometry
    fixed = coef[units.shape[1] :] / (np.linalg.norm(coef[: units.shape[1]], geometry.q) or 1)
    groups = [form.labels < 0, form.labels > 0] if form.has_intercept else [form.labels != 0]
    values = []
    for unit in units:
        weights = geometry.user_coef(np.concatenate([unit, fixed]))
        weights /= geometry.size(weights)
        margins = form.labels * form.centred.times(weights)
        margins += form.shifts * geometry.dual_norm(weights)
        if not form.is_hard:
            values.append(_least_loss(form, margins, groups))
        else:
            values.append(np.mean([margins[group].min() for group in groups]))
    return np.array(values)


def _least_loss(form: StandardForm, margins: Array, groups: list[Array]) -> float:
    """The dual's maximum: α gives one mass to each group, and spends it on the least margins."""
    curves = []
    for group in groups:
        order = np.argsort(margins[group])
        caps = form.weights[group][order]
        curves.append([np.append(0, np.cumsum(c)) for c in (caps, caps * margins[group][order])])
    mass = np.unique(np.concatenate([masses for masses, _ in curves]))
    mass = mass[mass <= min(masses[-1] for masses, _ in curves)]
    sigma = np.sum([np.interp(mass, masses, sums) for masses, sums in curves], axis=0)
    # Between two knots σ is linear, and the dual peaks where σ·σ′ = 2λ·groups.
    steps, rises = np.diff(mass), np.diff(sigma)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        peak = (2 * form.lam * len(groups) * steps / rises - sigma[:-1]) / rises
    share = np.where(rises > 0, np.clip(peak, 0, 1), 1)
    penalty = np.maximum(sigma[:-1] + share * rises, 0) ** 2 / (4 * form.lam)
    return float(np.max(len(groups) * (mass[:-1] + share * steps) - penalty))


def _leaves_of(units: Array, certificate: MarginCertificate, p: float) -> Array:
    """The leaf that holds each unit vector."""
    points = units @ certificate.basis if certificate.basis.size else units
    rows = np.arange(len(points))
    if p == 1 and len(certificate.leaf_dual) > 1:
        axis = np.abs(points).argmax(axis=1)
        return 2 * axis + (points[rows, axis] > 0)
    nodes = np.full(len(points), 0 if len(certificate.split_axis) else -1)
    while len(rows := rows[nodes[rows] >= 0]):
        splits = nodes[rows]
        above = points[rows, certificate.split_axis[splits]] > certificate.split_value[splits]
        nodes[rows] = certificate.children[splits, above.astype(int)]
    return -1 - nodes


def _draw_leaves(ax: Axes, leaves: Array, bounds: Array, count: int) -> None:
    firsts = np.append(0, 1 + np.flatnonzero(np.diff(leaves)))
    edges = np.append(_DEGREES[firsts], _DEGREES[-1])
    name = f"Leaves ({len(set(leaves)):,} of {count:,})" if count > 1 else "The one leaf"
    ax.hlines(bounds[firsts], edges[:-1], edges[1:], color=GREEN, linewidth=2.5, label=name)
    ax.plot(edges[1:-1], bounds[firsts[1:]], "|", color=GREEN, markersize=9)
    for left, right in zip(edges[1::2], edges[2::2], strict=False):
        ax.axvspan(left, right, color=GREEN, alpha=0.08, linewidth=0, zorder=0)
