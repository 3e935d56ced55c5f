"""Personalised previous experiences (PPE): users adjust their profile to fit what they liked."""

from functools import partial
from typing import Any

import numpy as np

from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.responses.proximal import proximal_points, squared_hessians
from gsc_cvx.responses.response import Response, as_sign_table, as_stack, label


def ppe(
    X: Any, W: Any, past_items: Any, past_labels: Any, items: Any, *, loss: str = "squared"
) -> Response:
    """The response to a recommender that labels item a for user x as sign(aᵀWx).

    Each user moves to the x′ that minimises mean loss(aⱼᵀWx′, yⱼ) + ½‖x′ − x‖² over their own
    past items; `cost` is the second term. Labels have one row per user and one column per item.
    The strategic distance and the gs-hinge have a closed form for the squared loss only.

    Args:
        X: The users' features, of shape (users, d).
        W: The recommender, of shape (k, d).
        past_items: The items that each user has tried, of shape (users, n, k).
        past_labels: Whether they liked each one, −1 or +1, of shape (users, n).
        items: The items to label for each user, of shape (users, any number, k).
        loss: The users' loss: `"squared"`, `"hinge"` or `"logistic"`.
    """
    W = check.as_matrix("W", check.as_floats("W", W))
    X, history, items = as_histories(X, past_items, past_labels, items)
    if W.shape != (items.shape[2], X.shape[1]):
        raise InvalidInput(f"W must have shape {(items.shape[2], X.shape[1])}, not {W.shape}")
    rows, coefs = history @ W, items @ W
    points = proximal_points(loss, rows, X)
    scores = np.vecdot(coefs, points[:, None])
    return Response(
        label_before=label(np.vecdot(coefs, X[:, None])),
        label_after=label(scores),
        moved=(points != X).any(axis=1),
        cost=np.square(points - X).sum(axis=1) / 2,
        _points=points.copy,
        _margin=partial(_margin, loss, rows, coefs, scores),
        _size=np.linalg.norm(coefs, axis=2),
    )


def as_histories(X: Any, past_items: Any, past_labels: Any, items: Any) -> tuple[Array, ...]:
    """Checked users, their past items each times its label, and the items to label."""
    X = check.as_matrix("X", check.as_floats("X", X))
    past_items = check.as_floats("past_items", past_items)
    columns = past_items.shape[-1] if past_items.ndim else 1
    past_items = as_stack("past_items", past_items, len(X), columns)
    past_labels = as_sign_table("past_labels", past_labels, past_items.shape[:2])
    return X, past_labels[:, :, None] * past_items, as_stack("items", items, len(X), columns)


def _margin(loss: str, rows: Array, coefs: Array, scores: Array) -> Array:
    """x′ is S·x plus a constant, so the label changes across a plane with normal S·Wᵀa."""
    if loss != "squared":
        raise InvalidInput(f"the strategic distance needs loss='squared', not {loss!r}")
    normals = np.linalg.norm(np.linalg.solve(squared_hessians(rows), coefs.mT), axis=1)
    return np.abs(scores) * np.linalg.norm(coefs, axis=2) / np.where(normals, normals, 1)
