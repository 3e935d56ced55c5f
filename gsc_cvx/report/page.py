"""One self-contained HTML page about a solve or an audit."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gsc_cvx.driver.verdict import Audit, Verdict
from gsc_cvx.errors import MissingExtra
from gsc_cvx.problem import HardMarginProblem, SoftMarginProblem, StackelbergProblem
from gsc_cvx.problem.validation import Array
from gsc_cvx.report import canvas, regression
from gsc_cvx.report.landscape import directions
from gsc_cvx.report.summary import Summary, audit_figures, figures
from gsc_cvx.report.text import printable
from gsc_cvx.report.users import boundary
from gsc_cvx.responses.preferences import respond_in

try:
    import jinja2
except ModuleNotFoundError as error:
    raise MissingExtra("A report", "plot") from error

_MOST_WEIGHTS = 500
_MOST_SLICE_ROWS, _MOST_SLICE_ENTRIES = 50_000, 5_000_000  # the slice passes over them 721 times


@dataclass(frozen=True)
class Origin:
    """Where a result came from, and how to check it."""

    data: str  # the data file's name
    version: str
    command: str  # that verifies the result file
    is_saved: bool
    notes: list[str]


def as_html(
    problem: HardMarginProblem | SoftMarginProblem | StackelbergProblem,
    summary: Summary,
    origin: Origin,
    audit: Audit | None = None,
    audited: tuple[Array, float] | None = None,
) -> str:
    """The page. For an audit, `summary` is of the best model and `audited` is in its units."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gsc_cvx.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    verdict = audit.verdict if audit else summary.result.status
    is_proven = verdict is Verdict.OPTIMAL if audit else summary.result.status.is_proven
    is_classifier = not isinstance(problem, StackelbergProblem)
    return environment.get_template("page.html").render(
        summary=summary,
        origin=origin,
        audit=audit,
        audited=audited,
        verdict=str(verdict).replace("_", " ").capitalize(),
        tone="proven" if is_proven else "refuted" if verdict is Verdict.SUBOPTIMAL else "open",
        audit_figures=audit_figures(audit, summary) if audit else [],
        figures=figures(summary),
        weights=list(_weight_rows(summary, audited)),
        movers=list(_mover_rows(problem, summary)) if is_classifier else [],
        pictures=[
            (caption, _as_image(draw)) for caption, draw in _pictures(problem, summary, audit)
        ],
    )


def _weight_rows(summary: Summary, audited: tuple[Array, float] | None) -> Iterator[dict[str, Any]]:
    weights = summary.weights
    sizes = weights.effects
    largest = np.abs(sizes).max() or 1
    for index in np.argsort(-np.abs(sizes), kind="stable")[:_MOST_WEIGHTS]:
        yield {
            "name": weights.names[index],
            "movable": weights.movable[index],
            "coef": weights.shown[index],
            "size": sizes[index],
            "share": sizes[index] / largest,
            "audited": audited[0][index] if audited else None,
        }


def _mover_rows(problem: Any, summary: Summary) -> Iterator[tuple[str, ...]]:
    response = respond_in(problem, summary.result.coef, summary.result.intercept)
    for truth, wish in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
        if (group := (problem.y == truth) & (problem.z == wish)).any():
            moved = group & response.moved
            yield (
                f"True {truth:+}, wants {wish:+}".replace("-", "−"),
                f"{group.sum():,}",
                f"{moved.sum():,}",
                f"{response.cost[moved].mean():.3g}" if moved.any() else "",
                f"{np.mean(response.label_before[group] == truth):.1%}",
                f"{np.mean(response.label_after[group] == truth):.1%}",
            )


def _pictures(
    problem: Any, summary: Summary, audit: Audit | None
) -> Iterator[tuple[str, Callable[..., canvas.Axes]]]:
    result, weights = summary.result, summary.weights
    is_narrow = len(weights.names) <= canvas.MOST_FEATURES
    if isinstance(problem, StackelbergProblem):
        caption = "Predictions against the true values, for a sample of the rows."
        yield caption, partial(regression.predictions, problem, result)
        if is_narrow and weights.movable.any():
            caption = "The proof: outside the grey region, a point on the sphere is the optimum."
            yield caption, partial(regression.secular, problem, result)
        return
    unit = "" if weights.standardised is None else "standardised "
    users = partial(boundary, problem, names=[f"{unit}{name}" for name in weights.names])
    if audit:
        yield "Users' moves under the audited model.", partial(users, (audit.coef, audit.intercept))
    yield "Users' moves under the best model found.", partial(users, result)
    is_small = summary.rows <= _MOST_SLICE_ROWS and problem.X.size <= _MOST_SLICE_ENTRIES
    if is_narrow and is_small and weights.movable.sum() > 1:
        caption = (
            "The proof, along one circle of directions. The certificate divides all directions "
            "into leaves, and bounds the objective in each."
        )
        yield caption, partial(directions, problem, result)


def _as_image(draw: Callable[..., canvas.Axes]) -> str:
    figure, file = canvas.Figure(figsize=canvas.SIZE, layout="constrained"), io.BytesIO()
    draw(ax=figure.add_subplot())
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(file, format="png", dpi=150, metadata={"Software": None})
    return base64.b64encode(file.getvalue()).decode("ascii")
