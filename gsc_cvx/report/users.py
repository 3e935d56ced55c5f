"""The picture of a classifier among its users."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from gsc_cvx.problem import HardMarginProblem, MarginProblem, SoftMarginProblem, geometry_of
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.model_readers import checked_model
from gsc_cvx.problem.validation import Array, Matrix
from gsc_cvx.report import canvas
from gsc_cvx.report.canvas import BLUE, INK, ORANGE, PALE, Axes
from gsc_cvx.responses.preferences import respond_in

_MOST_USERS = 400


def boundary(
    problem: HardMarginProblem | SoftMarginProblem,
    model: Any,
    *,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a classifier's boundary, the band from which users can reach it, and their moves.

    Two features are drawn as they are. Any other number is drawn as each user's distance to the
    boundary, with a strip for each true label. Of more than 400 users, a fixed sample is shown.

    Args:
        problem: The users.
        model: A `Result`, a pair `(coef, intercept)`, or any model that `certify` takes.
        names: The features' names; by default those of the problem's data frame.
        ax: The axes to draw on; by default those of a new figure.
    """
    check.require_kind("problem", problem, HardMarginProblem, SoftMarginProblem)
    coef, intercept = checked_model(problem, model)
    names = canvas.feature_names(problem.feature_names if names is None else names, len(coef))
    users = len(problem.y)
    shown = np.sort(np.random.default_rng(0).permutation(users)[:_MOST_USERS])
    response = respond_in(problem, coef, intercept)
    if len(coef) == 2:
        ax = canvas.prepare(ax, *map(canvas.shortened, names))
        start, end = (_dense(points[shown]) for points in (problem.X, response.points))
        _draw_plane(ax, problem, coef, intercept, np.vstack([start, end]))
    else:
        ax = canvas.prepare(ax, "Signed distance to the boundary, as the cost of moving", "")
        scores = problem.X[shown] @ coef + intercept
        distance = scores / (geometry_of(problem).dual_norm(coef) or 1)
        start, end = _in_strips(distance, problem.y[shown], response.moved[shown])
        _draw_strips(ax, problem, coef)
    _draw_users(ax, start, end, problem.y[shown], response.label_after[shown])
    if len(shown) < users:
        note = f"{len(shown)} of {users:,} users"
        ax.text(1, 0.01, note, transform=ax.transAxes, ha="right", va="bottom", fontsize=8)
    return canvas.add_key(ax)


def _dense(points: Matrix) -> Array:
    return points.toarray() if sp.issparse(points) else points


def _draw_plane(
    ax: Axes, problem: MarginProblem, coef: Array, intercept: float, points: Array
) -> None:
    """The boundary and its band, in a frame that holds `points`."""
    room = 0.1 * np.ptp(points, axis=0)
    room = np.where(room > 0, room, room.max() or 1)
    corners = np.array([points.min(axis=0) - room, points.max(axis=0) + room])
    grid = np.meshgrid(*corners.T)
    scores = coef[0] * grid[0] + coef[1] * grid[1] + intercept
    if width := problem.budget.max() * geometry_of(problem).dual_norm(coef):
        ax.contourf(*grid, scores, [-width, width], colors=[PALE], zorder=0)
        ax.fill([], [], color=PALE, label=_band_name(problem))
    if scores.min() < 0 < scores.max():
        ax.contour(*grid, scores, [0], colors=[INK], linewidths=1.5, zorder=1)
        ax.plot([], [], color=INK, label="Boundary")
    ax.set(xlim=corners[:, 0], ylim=corners[:, 1])
    if room.max() < 4 * room.min():
        ax.set_aspect("equal")


def _in_strips(distance: Array, y: Array, moved: Array) -> tuple[Array, Array]:
    """Where users start and end, at a random height within their label's strip."""
    height = y + np.random.default_rng(1).uniform(-0.8, 0.8, len(y))
    return np.column_stack([distance, height]), np.column_stack([distance * ~moved, height])


def _draw_strips(ax: Axes, problem: MarginProblem, coef: Array) -> None:
    if not geometry_of(problem).dual_norm(coef):
        ax.set_xlabel("Score, which no move can change")
    elif width := problem.budget.max():
        ax.axvspan(-width, width, color=PALE, zorder=0, label=_band_name(problem))
    ax.axvline(0, color=INK, zorder=1, label="Boundary")
    ax.set_yticks([-1, 1], ["True −1", "True +1"])
    ax.set_ylim(-2.1, 2)


def _band_name(problem: MarginProblem) -> str:
    return "Within the largest budget" if np.ptp(problem.budget) else "Within the budget"


def _draw_users(ax: Axes, start: Array, end: Array, y: Array, labels: Array) -> None:
    moved = (start != end).any(axis=1)
    colours, size = np.where(y > 0, BLUE, ORANGE), 26 if len(y) <= 100 else 12
    if moved.any():
        ax.quiver(
            *start[moved].T,
            *(end - start)[moved].T,
            color=colours[moved].tolist(),
            alpha=0.55,
            angles="xy",
            scale_units="xy",
            scale=1,
            units="inches",
            width=0.016 if len(y) <= 100 else 0.008,
            headwidth=5,
        )
        ax.plot([], [], color=canvas.GREY, marker=">", markersize=4, linewidth=1, label="Move")
    for label, colour, marker, name in ((1, BLUE, "o", "True +1"), (-1, ORANGE, "s", "True −1")):
        across, up = start[y == label].T
        ax.scatter(across, up, s=size, c=colour, marker=marker, linewidths=0, label=name)
    if (wrong := labels != y).any():
        ring: dict[str, Any] = {"facecolors": "none", "edgecolors": INK, "linewidths": 0.7}
        ax.scatter(
            start[wrong, 0], start[wrong, 1], s=3.5 * size, label="Mislabelled after moving", **ring
        )
