"""One self-contained HTML page about a solve or an audit."""

import base64
import io
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import gsc_cvx
from gsc_cvx.driver.verdict import Verdict
from gsc_cvx.errors import InvalidInput, MissingExtra
from gsc_cvx.problem import StackelbergProblem
from gsc_cvx.report import canvas, distributions, regression
from gsc_cvx.report.budget_curves import budget_curves
from gsc_cvx.report.comparison import Comparison
from gsc_cvx.report.price_curves import PriceComparison
from gsc_cvx.report.summary import Summary
from gsc_cvx.report.text import printable
from gsc_cvx.report.weights import Weights

try:
    import jinja2
except ModuleNotFoundError as error:
    raise MissingExtra("A report", "plot") from error

_CURVES = "The same models on the same rows, if {} is not the one assumed."
_MOST_WEIGHTS = 500


@dataclass(frozen=True)
class Origin:
    """Where a result came from, and how to check it."""

    data: str  # the data's name
    made_by: str  # the command or the call
    verifier: str = ""  # the command that verifies the result file, if the shell made it
    is_saved: bool = False
    notes: Sequence[str] = ()


def as_html(summary: Summary, origin: Origin, seconds: float = math.inf) -> str:
    """The page. Fitting the models that it compares with takes about `seconds` at most."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gsc_cvx.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    problem, result, audit = summary.problem, summary.result, summary.audit
    verdict = audit.verdict if audit else result.status
    is_proven = verdict is Verdict.OPTIMAL if audit else result.status.is_proven
    audited = Weights(problem, audit.coef, audit.intercept, summary.description) if audit else None
    parts = _regression_parts if isinstance(problem, StackelbergProblem) else _classifier_parts
    return environment.get_template("page.html").render(
        summary=summary,
        origin=origin,
        version=gsc_cvx.__version__,
        audit=audit,
        audited=audited,
        verdict=str(verdict).replace("_", " ").capitalize(),
        tone="proven" if is_proven else "refuted" if verdict is Verdict.SUBOPTIMAL else "open",
        weights=list(_weight_rows(summary.weights, audited)),
        **parts(problem, summary, seconds),
    )


def _weight_rows(weights: Weights, audited: Weights | None) -> Iterator[dict[str, Any]]:
    sizes = np.abs(weights.effects) + (np.abs(audited.effects) * 1e-9 if audited else 0)
    for index in np.argsort(-sizes, kind="stable")[:_MOST_WEIGHTS]:
        yield {
            "name": weights.names[index],
            "movable": weights.movable[index],
            "coef": weights.shown[index],
            "effect": weights.effects[index],
            "share": weights.effects[index] / (sizes.max() or 1),
            "audited": audited and audited.shown[index],
        }


def _classifier_parts(problem: Any, summary: Summary, seconds: float) -> dict:
    comparison = Comparison(problem, summary, seconds)
    curves = partial(budget_curves, problem, comparison.models, comparison.sample)
    return {
        "behaviour": "Users know the model, and make the least move that gets the label they want.",
        "comparison": comparison,
        "curve": [(_CURVES.format("users' real budget"), _as_image(curves, panels=2))],
        "tables": comparison.tables(),
        "pictures": [],
        "proof": [],
    }


def _regression_parts(problem: Any, summary: Summary, seconds: float) -> dict:
    result, comparison = summary.result, PriceComparison(problem, summary)
    sample = "Predictions against the true values, in bins of the rows of the fit."
    caption = "The proof: outside the grey region, a point on the sphere is the optimum."
    proof = partial(regression.secular, problem, result)
    return {
        "behaviour": "Providers know the model, and weigh a move against the prediction they want.",
        "comparison": comparison,
        "curve": [(_CURVES.format("providers' real price"), _as_image(comparison.draw))],
        "tables": [],
        "pictures": [(sample, _as_image(partial(distributions.predictions, problem, result)))],
        "proof": _if_possible(caption, proof) if summary.weights.movable.any() else [],
    }


def _if_possible(caption: str, draw: Callable[..., Any]) -> list[tuple[str, str]]:
    """A picture of a proof, unless it refuses this problem."""
    try:
        return [(caption, _as_image(draw))]
    except InvalidInput:
        return []


def _as_image(draw: Callable[..., Any], panels: int = 1) -> str:
    figure, file = canvas.Figure(figsize=canvas.SIZE, layout="constrained"), io.BytesIO()
    draw(ax=figure.subplots(1, panels, sharey=True))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(file, format="png", dpi=150, metadata={"Software": None})
    return base64.b64encode(file.getvalue()).decode("ascii")
