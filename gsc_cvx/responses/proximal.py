"""Many small convex programs at once: minimise mean loss(gⱼ·x′, yⱼ) + ½‖x′ − x‖² over x′.

With yⱼ = ±1, each loss depends only on the margin bⱼ·x′, where bⱼ = yⱼgⱼ. Below, `rows` is the
stack of the bⱼ, of shape (users, n, d), and `origins` the stack of the x.
"""

from collections.abc import Callable

import numpy as np
import scipy  # loads scipy.special on first use

from gsc_cvx.data.blocks import row_slices
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput

_BLOCK_ENTRIES = 2**20
_MAX_STEPS = 200
_TOLERANCE = 1e-12


def proximal_points(loss: str, rows: Array, origins: Array) -> Array:
    """Each user's minimiser, for the loss `"squared"`, `"hinge"` or `"logistic"`."""
    if loss not in _SOLVERS:
        raise InvalidInput(f"loss must be one of {', '.join(_SOLVERS)}, not {loss!r}")
    users, examples, columns = rows.shape
    height = max(1, _BLOCK_ENTRIES // (columns * max(examples, columns)))
    blocks = row_slices(users, height)
    return np.concatenate([_SOLVERS[loss](rows[block], origins[block]) for block in blocks])


def squared_hessians(rows: Array) -> Array:
    """I + (2/n)GᵀG: the Hessian of the program with squared loss."""
    return np.eye(rows.shape[2]) + 2 / rows.shape[1] * rows.mT @ rows


def _squared(rows: Array, origins: Array) -> Array:
    weights = np.full(rows.shape[:2], 2 / rows.shape[1])
    return origins + _newton_step(rows, weights, 1 - _margins(rows, origins), 0 * origins)


def _logistic(rows: Array, origins: Array) -> Array:
    """Newton's method, with Armijo's backtracking line search."""

    def values(points: Array) -> Array:
        losses = np.logaddexp(0, -_margins(rows, points)).mean(axis=1)
        return losses + np.square(points - origins).sum(axis=1) / 2

    points, examples = origins.copy(), rows.shape[1]
    for _ in range(_MAX_STEPS):
        margins = _margins(rows, points)
        slopes = scipy.special.expit(-margins)
        probabilities = np.maximum(1 - slopes, _TOLERANCE)
        gradients = points - origins - _combine(rows, slopes / examples)
        weights = slopes * probabilities / examples
        steps = _newton_step(rows, weights, 1 / probabilities, origins - points)
        current, decrement = values(points), -(gradients * steps).sum(axis=1)
        unfinished = decrement > _TOLERANCE * current
        if not unfinished.any():
            return points + steps
        lengths = np.ones(len(points))
        for _ in range(60):
            reached = values(points + lengths[:, None] * steps)
            too_long = unfinished & (reached > current - lengths * decrement / 4)
            if not too_long.any():
                break
            lengths[too_long] /= 2
        points += lengths[:, None] * steps
    return points


def _hinge(rows: Array, origins: Array) -> Array:
    """A primal-dual interior-point method. The optimum is x + Σαⱼbⱼ with 0 ≤ α ≤ 1/n."""
    points = origins.copy()
    residuals = 1 - _margins(rows, origins)
    active = np.flatnonzero((residuals > 0).any(axis=1))
    scales = 1 + np.abs(residuals).max(axis=1)
    # α and 1/n − α, and what they pair with: the margin's excess over 1, and the loss.
    duals = np.full((2, *residuals.shape), 0.5 / rows.shape[1])
    slacks = np.maximum([-residuals, residuals], 0) + scales[:, None]
    for _ in range(_MAX_STEPS):
        if not len(active):
            break
        points[active], duals[:, active], slacks[:, active] = _interior_step(
            rows[active], origins[active], points[active], duals[:, active], slacks[:, active]
        )
        gaps = (duals[:, active] * slacks[:, active]).sum(axis=(0, 2))
        sizes = 1 + _margins(np.abs(rows[active]), np.abs(points[active]))
        # Stop where the gap is all but explained by the rounding of the margins.
        active = active[gaps > _TOLERANCE * np.vecdot(duals[0, active], sizes) / 10]
    return points


def _interior_step(
    rows: Array, origins: Array, points: Array, duals: Array, slacks: Array
) -> tuple[Array, Array, Array]:
    target = 0.2 * (duals * slacks).mean(axis=(0, 2))[:, None]
    weights = 1 / (slacks / duals).sum(axis=0)
    right_side = 1 - _margins(rows, points) + target / duals[0] - target / duals[1]
    centres = origins - points + _combine(rows, duals[0])
    point_step = _newton_step(rows, weights, right_side, centres)
    alpha_step = weights * (right_side - _margins(rows, point_step))
    dual_step = np.stack([alpha_step, -alpha_step])
    slack_step = (target - slacks * (duals + dual_step)) / duals
    shrinkage = np.maximum(-dual_step / duals, -slack_step / slacks).max(axis=(0, 2))
    length = 1 / np.maximum(shrinkage / 0.95, 1)[:, None]
    return points + length * point_step, duals + length * dual_step, slacks + length * slack_step


def _newton_step(rows: Array, weights: Array, targets: Array, centres: Array) -> Array:
    """The s that minimises Σ weightⱼ(bⱼ·s − targetⱼ)² + ‖s − centre‖².

    QR keeps the second term where the normal equations would lose it beside large features.
    """
    users, _, columns = rows.shape
    identity = np.broadcast_to(np.eye(columns), (users, columns, columns))
    roots, targets, centres = (each[:, :, None] for each in (np.sqrt(weights), targets, centres))
    system = np.block([[roots * rows, roots * targets], [identity, centres]])
    triangle = np.asarray(np.linalg.qr(system, mode="r"))[:, :columns]
    return np.linalg.solve(triangle[:, :, :columns], triangle[:, :, columns:])[:, :, 0]


def _margins(rows: Array, points: Array) -> Array:
    return np.einsum("und,ud->un", rows, points)


def _combine(rows: Array, weights: Array) -> Array:
    return np.einsum("und,un->ud", rows, weights)


_SOLVERS: dict[str, Callable[[Array, Array], Array]] = {
    "squared": _squared,
    "hinge": _hinge,
    "logistic": _logistic,
}
