"""What the page says between its verdict and its proof, as a list of sections."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import StackelbergProblem
from gsc_cvx.report import canvas, distributions, regression, tables
from gsc_cvx.report.alternatives import PLAIN
from gsc_cvx.report.budget_curves import MOST_ROWS, budget_curves
from gsc_cvx.report.context import FEWEST_PEOPLE, Table, fitted_cost, movable_columns
from gsc_cvx.report.points import Points
from gsc_cvx.report.price_curves import PriceComparison
from gsc_cvx.report.review import Review
from gsc_cvx.report.settings import budget_in_words
from gsc_cvx.report.shapes import shape
from gsc_cvx.report.summary import Summary

_SIZE = 4.6, 3.6  # inches; narrow, so that the words stay legible on a phone
_MOST_SHAPES = 12


@dataclass(frozen=True)
class Picture:
    """A PNG in base 64."""

    caption: str
    image: str


@dataclass(frozen=True)
class Section:
    """A heading, and under it paragraphs, tables and lists of pictures."""

    title: str
    blocks: Sequence[str | Table | list[Picture] | None]


def classifier_sections(review: Review) -> Iterator[Section]:
    """The sections about a classifier."""
    summary, comparison = review.summary, review.comparison
    yield Section("The question", _question(review))
    caption = "The same models and cut-offs, if users' real budget is not the one assumed."
    if len(review.judged.y) > MOST_ROWS:
        caption += f" It is drawn from {MOST_ROWS:,} of the rows."
    curves = Picture(caption, as_image(partial(budget_curves, review)))
    compared = tables.comparison_table(comparison) if comparison else None
    yield Section("How it compares", [compared, tables.ranking_table(review), [curves]])
    yield Section(
        "Who gets through", [tables.exposure_table(review), *tables.change_tables(review)]
    )
    yield Section(
        "Errors, by group", [*tables.proxy_sentences(review), *tables.group_tables(review)]
    )
    if table := tables.calibration_table(review):
        yield Section("Do its probabilities come true?", [table])
    yield _model_section(summary, _shapes(review))


def regression_sections(summary: Summary, comparison: PriceComparison) -> Iterator[Section]:
    """The sections about a regression."""
    problem, result = summary.problem, summary.result
    assert isinstance(problem, StackelbergProblem)
    behaviour = (
        "Providers of data know the model. Each weighs the prediction that they want against the "
        "squared length of a move, times the price gamma. Moving changes what they report, but not "
        "their true value."
    )
    yield Section("The question", [behaviour])
    caption = "The same models on the same rows, if providers' real price is not the one assumed."
    pictures = [Picture(caption, as_image(comparison.draw))]
    if len(problem.y) >= 2 * FEWEST_PEOPLE:
        caption = "Predictions against the true values, in bins of the rows of the fit."
        pictures.append(
            Picture(caption, as_image(partial(distributions.predictions, problem, result)))
        )
    yield Section("How it compares", [comparison.rates(), pictures])
    yield _model_section(summary, [])


def proof_pictures(summary: Summary) -> list[Picture]:
    """The picture of a regression's proof, where it has one."""
    problem = summary.problem
    if not isinstance(problem, StackelbergProblem) or not len(fitted_cost(problem).movable):
        return []
    try:
        image = as_image(partial(regression.secular, problem, summary.result))
    except InvalidInput:  # a mixture of prices, a ridge, or too many features
        return []
    return [Picture("Outside the grey region, a point on the sphere is the optimum.", image)]


def as_image(draw: Callable[..., Any]) -> str:
    """What a function draws on its axes `ax`, as a PNG in base 64."""
    figure, file = canvas.Figure(figsize=_SIZE, layout="constrained"), io.BytesIO()
    draw(ax=figure.subplots())
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(file, format="png", dpi=200, metadata={"Software": None})
    return base64.b64encode(file.getvalue()).decode("ascii")


def _question(review: Review) -> list[str]:
    summary = review.summary
    approval = summary.description.class_name(review.deployed.positive)
    if fitted_cost(summary.problem).users_seek_label:
        aim = "make the least change that they can afford and that gets the decision they want"
    else:
        aim = "all change their features to better their score, by more the larger their budget is"
    return [
        f"The model decides whom to approve. A user deserves approval if their true label is "
        f"{approval}. Users will learn the model, and {aim}. Such a change is called a move. It "
        "alters what they report, but not their true label.",
        "A user's budget is how far they can move. The budgets assumed here are: "
        f"{budget_in_words(summary.training.budget)}. The assumptions below say what a budget of 1 "
        "allows.",
    ]


def _model_section(summary: Summary, pictures: list[Picture]) -> Section:
    facts = [f"{name}: {text}." for name, text in summary.model_facts]
    title = "The scorecard" if isinstance(summary.model, Points) else "The weights"
    return Section(title, [*facts, summary.model_table(), pictures])


def _shapes(review: Review) -> list[Picture]:
    """A picture of each column: those that users can change, and then those worth most."""
    summary, points = review.summary, review.summary.model
    if not isinstance(points, Points):
        return []
    plain = review.contenders[PLAIN].model if PLAIN in review.contenders else None
    cards = [points.card, plain] if plain else [points.card]
    spans = np.max([list(map(np.ptp, card.bin_scores)) for card in cards], axis=0)
    can_move = np.isin(np.arange(len(spans)), movable_columns(summary.problem))
    return [
        Picture(
            f"{points.names[j]}, which users {'can' if can_move[j] else 'cannot'} change.",
            as_image(partial(shape, points.card, j, plain=plain)),
        )
        for j in np.lexsort((-spans, ~can_move))[:_MOST_SHAPES].tolist()
    ]
