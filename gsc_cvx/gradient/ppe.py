"""Train a recommender sign(aᵀWx) for users who respond to their previous experiences."""

from functools import partial
from typing import Any

import numpy as np
import scipy  # loads scipy.optimize on first use

from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.gradient.training import Training
from gsc_cvx.responses.experience import as_histories
from gsc_cvx.responses.proximal import squared_hessians
from gsc_cvx.responses.response import as_sign_table

_SMOOTHING = 0.1  # the hinge is a parabola over this width


def train_ppe(
    X: Any,
    past_items: Any,
    past_labels: Any,
    items: Any,
    labels: Any,
    *,
    loss: str = "gs-hinge",
    lam: float = 0.01,
    steps: int = 200,
    seed: int = 0,
) -> Training:
    """Minimise λ‖W‖² plus the mean loss with L-BFGS. `coef` of the result is W.

    The hinge's kink is rounded off over a width of 0.1. With the gs-hinge the problem is not
    convex, and nothing is proven about the result.

    Args:
        X: The users' features. It and the next three are as in `responses.ppe`.
        past_items: The items that each user has tried.
        past_labels: Whether they liked each one.
        items: The items to learn from, for each user.
        labels: Whether the user likes each of those, −1 or +1.
        loss: `"gs-hinge"` anticipates squared-loss users; `"standard-hinge"` takes X as final.
        lam: λ.
        steps: The most L-BFGS iterations.
        seed: The seed of the starting point.
    """
    X, history, items = as_histories(X, past_items, past_labels, items)
    targets = as_sign_table("labels", labels, items.shape[:2])[:, :, None] * items
    if loss not in _LOSSES:
        raise InvalidInput(f"loss must be one of {', '.join(_LOSSES)}, not {loss!r}")
    objective = partial(ppe_objective, loss, X, history, targets, check.as_positive("lam", lam))
    rng = np.random.default_rng(check.as_count("seed", seed, least=0))
    start = rng.uniform(-1, 1, items.shape[2] * X.shape[1]) / np.sqrt(items.shape[2] * X.shape[1])
    trace = [objective(start)[0]]
    found = scipy.optimize.minimize(
        objective,
        start,
        jac=True,
        method="L-BFGS-B",
        callback=lambda intermediate_result: trace.append(intermediate_result.fun),
        options={"maxiter": check.as_count("steps", steps, least=1)},
    )
    return Training(found.x.reshape(-1, X.shape[1]), 0.0, np.array(trace))


def ppe_objective(
    loss: str, X: Array, history: Array, targets: Array, lam: float, flat: Array
) -> tuple[float, Array]:
    """The objective at the flattened W, and its gradient. Items come multiplied by their labels."""
    value, gradient = _LOSSES[loss](X, history, targets, flat.reshape(-1, X.shape[1]))
    return value + lam * (flat @ flat), gradient.ravel() + 2 * lam * flat


def _standard_hinge(X: Array, history: Array, targets: Array, W: Array) -> tuple[float, Array]:
    value, slopes = _mean_hinge(np.vecdot(targets, (X @ W.T)[:, None]))
    return value, np.einsum("ut,utk->uk", slopes, targets).T @ X


def _gs_hinge(X: Array, history: Array, targets: Array, W: Array) -> tuple[float, Array]:
    """The margin is (c·x′)‖c‖/‖Sc‖, with c = yWᵀa, x′ = S(x + (2/n)Σbⱼ) and S = H⁻¹."""
    rows, coefs, share = history @ W, targets @ W, 2 / history.shape[1]
    S = np.linalg.inv(squared_hessians(rows))
    points = (X + share * rows.sum(axis=1))[:, None] @ S
    normals = coefs @ S
    coef_squares, normal_squares = (
        np.maximum(np.vecdot(v, v), np.finfo(float).tiny)[:, :, None] for v in (coefs, normals)
    )
    stretch = np.sqrt(coef_squares / normal_squares)
    margins = (coefs @ points.mT) * stretch
    value, slopes = _mean_hinge(margins)
    # The chain rule, from the margins back to W. Products with S are taken on the way.
    by_points = (slopes * stretch).mT @ normals
    by_normals = -(slopes * margins / normal_squares * normals) @ S
    by_coefs = slopes * stretch * points + slopes * margins / coef_squares * coefs + by_normals
    by_hessians = -by_points.mT @ points - by_normals.mT @ normals
    by_rows = share * (by_points + rows @ (by_hessians + by_hessians.mT))
    over_items = partial(np.tensordot, axes=((0, 1), (0, 1)))
    return value, over_items(targets, by_coefs) + over_items(history, by_rows)


def _mean_hinge(margins: Array) -> tuple[float, Array]:
    """The mean of the smoothed hinge, and its slope in each margin."""
    residuals = 1 - margins
    ramp = np.clip(residuals / _SMOOTHING, 0, 1)
    return float(np.mean(ramp * (residuals - ramp * _SMOOTHING / 2))), -ramp / margins.size


_LOSSES = {"gs-hinge": _gs_hinge, "standard-hinge": _standard_hinge}
