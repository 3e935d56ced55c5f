"""The pictures that are curves: losses and a path."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gsc_cvx.data import validation as check
from gsc_cvx.driver.result import Result
from gsc_cvx.errors import InvalidInput
from gsc_cvx.report import canvas
from gsc_cvx.report.canvas import BLUE, GREY, INK, ORANGE, PALE, Axes
from gsc_cvx.report.context import feature_names


def losses(
    *, aligned: bool = True, budget: float = 2.0, norm: float = 1.0, ax: Axes | None = None
) -> Axes:
    """Draw the s-hinge, the naive and standard hinges, and the error, for one user.

    Args:
        aligned: Whether the user wants their true label, z = y, or the other one.
        budget: The most that the user spends on moving.
        norm: ‖w‖.
        ax: The axes to draw on; by default those of a new figure.
    """
    budget, norm = check.as_positive("budget", budget), check.as_positive("norm", norm)
    shift = budget if aligned else -budget
    span = budget + 2 / norm
    distance = np.linspace(-span, span, 2001)
    moves = (distance * shift < 0) & (np.abs(distance) <= budget)
    wish = "the right" if aligned else "the wrong"
    title = f"Distance on the right side, for a user who wants {wish} label"
    ax = canvas.prepare(ax, title, "Loss")
    ax.fill_between(distance, distance + shift < 0, color=PALE, lw=0, label="Error after moving")
    for margin, name, style in (
        (distance, "Standard hinge", {"color": GREY, "linestyle": "--"}),
        (distance * ~moves, "Naive hinge", {"color": ORANGE}),
        (distance + shift, "s-hinge", {"color": BLUE, "linewidth": 2.5}),
    ):
        ax.plot(distance, np.maximum(1 - norm * margin, 0), label=name)[0].set(**style)
    ax.set_xlim(-span, span)
    return canvas.add_key(ax, 2)


def path(
    values: Any,
    results: Sequence[Result],
    *,
    parameter: str = "λ",
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the weights along a path over λ, γ or the budget. The seven largest are named.

    A cross on the horizontal axis marks a result that has no proof.

    Args:
        values: The parameter's values.
        results: One for each value, from `solve_lam_path`, `solve_gamma_path` or the like.
        parameter: The label of the horizontal axis.
        names: The features' names; by default those of the results.
        ax: The axes to draw on; by default those of a new figure.
    """
    if not len(results):
        raise InvalidInput("results is empty")
    values = check.as_vector("values", values, len(results), per="result")
    order = np.argsort(values)
    weights = np.array([results[index].coef for index in order])
    names = results[0].feature_names if names is None else names
    names = feature_names(names, weights.shape[1])
    ranking = np.argsort(-np.abs(weights).max(axis=0), kind="stable")
    named, others = np.split(ranking[:200], [len(canvas.COLOURS)])
    ax = canvas.prepare(ax, parameter, "Weight")
    if len(others):
        ax.plot(values[order], weights[:, others], color="#c8c8c8", linewidth=0.8)
    lines = [
        ax.plot(values[order], weights[:, column], ".-", color=colour)[0]
        for column, colour in zip(named, canvas.COLOURS, strict=False)
    ]
    unproven = values[[not result.status.is_proven for result in results]]
    if len(unproven):  # an empty line that is not clipped would upset the layout
        foot = ax.get_xaxis_transform()
        ax.plot(unproven, 0 * unproven, "x", color=INK, clip_on=False, transform=foot)
    if 0 < 20 * values.min() <= values.max():
        ax.set_xscale("log")
    names = [canvas.shortened(names[column]) for column in named]
    canvas.add_legend(ax, lines, names, loc="upper left", bbox_to_anchor=(1, 1))
    return ax
