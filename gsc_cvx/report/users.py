"""The picture of a classifier among its users."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array, dense
from gsc_cvx.driver.support_vectors import support_vectors
from gsc_cvx.models.readers import checked_model
from gsc_cvx.problem import (
    HardMarginProblem,
    MarginProblem,
    SoftMarginProblem,
    StandardForm,
    standard_form,
)
from gsc_cvx.report import canvas
from gsc_cvx.report.canvas import BLUE, GREY, INK, ORANGE, PALE, Axes
from gsc_cvx.report.context import Description, describe, some_rows
from gsc_cvx.responses.preferences import respond_in

_Line = tuple[str, float, str | None]  # its name, its score, and the colour of its class, if any
_MOST_USERS = 400
_MOST_BUDGETS = 4  # of a mixture, that get a shifted boundary each
_BAND = "Within the longest move"
_LINES: dict[str, dict[str, Any]] = {
    "Boundary": {"color": INK, "linewidth": 1.5, "linestyle": "-"},
    "Shifted boundary": {"color": GREY, "linewidth": 1.2, "linestyle": "--"},
    "Margin": {"color": INK, "linewidth": 1.2, "linestyle": ":"},
}


def boundary(
    problem: HardMarginProblem | SoftMarginProblem,
    model: Any,
    *,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a classifier's boundary, its margin and support vectors, and users' moves.

    A shifted boundary is where the final label changes for those who want one label. It and the
    margin are left out where users differ in how far they can move.

    Two features are drawn as they are. Any other number is drawn as each user's distance to the
    boundary, with a strip for each true label. Of more than 400 users, a fixed sample is shown.

    Args:
        problem: The users. Under a mixture of budgets, they move as if they had the median one.
        model: A `Result`, a pair `(coef, intercept)`, or any model that `certify` takes.
        names: The features' names; by default those of the problem's data frame.
        ax: The axes to draw on; by default those of a new figure.
    """
    check.require_kind("problem", problem, HardMarginProblem, SoftMarginProblem)
    coef, intercept = checked_model(problem, model)
    return canvas.add_key(draw_users(problem, coef, intercept, describe(problem, names), ax))


def draw_users(
    problem: MarginProblem,
    coef: Array,
    intercept: float,
    words: Description,
    ax: Axes | None,
    *,
    with_margin: bool = True,
) -> Axes:
    """`boundary` without its key, and perhaps without the margin and the support vectors."""
    form, users = standard_form(problem), len(problem.y)
    shown = some_rows(users, _MOST_USERS)
    response, y = respond_in(problem, coef, intercept), problem.y[shown]
    start, end = problem.X[shown], response.points[shown]
    # What each user's move can add to their score, under each budget.
    shifts = (form.labels * form.gains(coef)).reshape(form.repeats, users)
    band = -max(shifts.max(), 0), -min(shifts.min(), 0)
    lines = [*_lines(problem, form, (coef, intercept), shifts)]
    lines = [line for line in lines if with_margin or line[0] != "Margin"]
    if len(coef) == 2:
        ax = canvas.prepare(ax, *map(canvas.shortened, words.names))
        start, end = dense(start), dense(end)
        _draw_plane(ax, (coef, intercept), band, lines, np.vstack([start, end]))
    else:
        unit, title = _distance_unit(form, coef)
        ax = canvas.prepare(ax, title, "")
        height = y + np.random.default_rng(1).uniform(-0.8, 0.8, len(y))
        start, end = (np.c_[(X @ coef + intercept) / unit, height] for X in (start, end))
        _draw_strips(ax, unit, band, lines)
    _draw_moves(ax, start, end, y, response.moved[shown])
    _draw_points(ax, start, y, words)
    if with_margin and form.loss.has_margin and coef.any():
        is_support = np.isin(shown, support_vectors(form, coef, intercept))  # type: ignore[arg-type]
        _mark(ax, start, is_support, "Support vector", 3.5, facecolors="none", edgecolors=INK)
    is_wrong = response.label_after[shown] != y
    _mark(ax, start, is_wrong, "Mislabelled after moving", 1.6, marker="x", c=INK)
    notes = [f"{len(shown)} of {users:,} users"] * (len(shown) < users)
    notes += ["moves at the median budget"] * (form.repeats > 1)
    ax.text(0.01, 0.005, "; ".join(notes), transform=ax.transAxes, va="bottom", fontsize=8)
    return ax


def _lines(
    problem: MarginProblem, form: StandardForm, model: tuple[Array, float], shifts: Array
) -> Iterator[_Line]:
    """The name, score and colour of each line that is the same for all whom it concerns."""
    if not model[0].any():
        return
    yield "Boundary", 0.0, None
    margin = form.margins(*model).min() if form.is_hard else form.loss.level
    for wish in np.unique(problem.z):
        group = problem.z == wish
        for shift in shifts[:, group] if len(shifts) <= _MOST_BUDGETS else ():
            if np.ptp(shift) > 1e-9 * np.abs(shift).max():
                continue
            if shift[0]:
                yield "Shifted boundary", -shift[0], None
            for label in np.unique(problem.y[group]) if margin > 0 and len(shifts) == 1 else ():
                yield "Margin", label * margin - shift[0], BLUE if label > 0 else ORANGE


def _distance_unit(form: StandardForm, coef: Array) -> tuple[float, str]:
    if form.cost.users_seek_label and (reach := form.cost.reach(coef, 1.0)):
        return reach, "Signed distance to the boundary, as the cost of moving"
    return 1.0, "Score" if form.gains(coef).any() else "Score, which no move can change"


def _draw_plane(
    ax: Axes,
    model: tuple[Array, float],
    band: tuple[float, float],
    lines: list[_Line],
    points: Array,
) -> None:
    """The band and the lines, in a frame that holds `points`."""
    room = 0.1 * np.ptp(points, axis=0)
    room = np.where(room > 0, room, room.max() or 1)
    corners = np.array([points.min(axis=0) - room, points.max(axis=0) + room])
    grid, (coef, intercept) = np.meshgrid(*corners.T), model
    scores = coef[0] * grid[0] + coef[1] * grid[1] + intercept
    if band[0] < band[1]:
        ax.contourf(*grid, scores, band, colors=[PALE], zorder=0)
        ax.fill([], [], color=PALE, label=_BAND)
    lines = [line for line in lines if scores.min() < line[1] < scores.max()]
    centre = corners.mean(axis=0)
    for name, score, colour in lines:
        nearest = centre + (score - intercept - coef @ centre) / (coef @ coef) * coef
        along = np.array([-coef[1], coef[0]]) / np.hypot(*coef) * np.hypot(*np.ptp(corners, axis=0))
        ax.plot(*np.transpose([nearest - along, nearest + along]), **_style(name, colour))
    _name_lines(ax, lines)
    ax.set(xlim=corners[:, 0], ylim=corners[:, 1])
    if room.max() < 4 * room.min():
        ax.set_aspect("equal")


def _draw_strips(ax: Axes, unit: float, band: tuple[float, float], lines: list[_Line]) -> None:
    if band[0] < band[1]:
        ax.axvspan(band[0] / unit, band[1] / unit, color=PALE, zorder=0, label=_BAND)
    for name, score, colour in lines:
        strip = {BLUE: (0.5, 1), ORANGE: (0, 0.5), None: (0, 1)}[colour]
        ax.axvline(score / unit, *strip, **_style(name, colour))
    _name_lines(ax, lines)
    ax.set(yticks=[], ylim=(-2.1, 2))


def _style(name: str, colour: str | None) -> dict[str, Any]:
    return _LINES[name] | {"zorder": 1, "gid": name} | ({"color": colour} if colour else {})


def _name_lines(ax: Axes, lines: list[_Line]) -> None:
    for name, style in _LINES.items():
        if any(line[0] == name for line in lines):
            ax.plot([], [], label=name, **style)


def _draw_moves(ax: Axes, start: Array, end: Array, y: Array, moved: Array) -> None:
    if not moved.any():
        return
    ax.quiver(
        *start[moved].T,
        *(end - start)[moved].T,
        color=np.where(y[moved] > 0, BLUE, ORANGE).tolist(),
        alpha=0.55,
        angles="xy",
        scale_units="xy",
        scale=1,
        units="inches",
        width=0.016 if len(y) <= 100 else 0.008,
        headwidth=5,
    )
    ax.plot([], [], color=GREY, marker=">", markersize=4, linewidth=1, label="Move")


def _marker_size(points: Array) -> float:
    return 26 if len(points) <= 100 else 12


def _draw_points(ax: Axes, points: Array, y: Array, words: Description) -> None:
    for label, colour, marker in (1, BLUE, "o"), (-1, ORANGE, "s"):
        name = f"True {canvas.shortened(words.class_name(label))}"
        style: dict[str, Any] = {"c": colour, "marker": marker, "linewidths": 0}
        own = points[y == label]
        ax.scatter(own[:, 0], own[:, 1], s=_marker_size(points), label=name, **style)


def _mark(ax: Axes, points: Array, some: Array, name: str, size: float, **style: Any) -> None:
    if some.any():
        size *= _marker_size(points)
        ax.scatter(points[some, 0], points[some, 1], s=size, linewidths=0.6, label=name, **style)
