"""A summary as plain text, for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence

import numpy as np

from gsc_cvx.report.summary import Summary, Weights, figures

_WIDTH = 88
_WEIGHTS_SHOWN = 60


def as_text(summary: Summary) -> str:
    """The summary for a terminal, but for its warnings."""
    result, weights = summary.result, summary.weights
    blocks = [
        f"{summary.title}: {summary.rows:,} rows, {len(weights.names):,} features",
        paragraph(f"{result.message} {summary.meaning}"),
        aligned(figures(summary)),
        "\n".join(_weight_lines(weights)),
    ]
    return "\n\n".join(blocks)


def paragraph(text: str) -> str:
    """Sentences, wrapped."""
    return textwrap.fill(printable(text), _WIDTH, break_on_hyphens=False, break_long_words=False)


def aligned(pairs: Sequence[tuple[str, str]]) -> str:
    """Names with their values beside them."""
    return "\n".join(f"  {name:<14}{printable(value)}" for name, value in pairs)


def printable(text: str) -> str:
    """The text with whatever a terminal would act on spelt out."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def _weight_lines(weights: Weights) -> Iterator[str]:
    per_deviation = weights.standardised
    sizes = np.abs(weights.coef if per_deviation is None else per_deviation)
    shown = np.sort(np.argsort(-sizes, kind="stable")[:_WEIGHTS_SHOWN])
    names = [printable(weights.names[index]) for index in shown]
    width = max(len("(intercept)"), *map(len, names))
    extra = "" if per_deviation is None else f"{'per std. dev.':>16}"
    yield f"  {'Feature':<{width}}{'per unit':>14}{extra}"
    for index, name in zip(shown, names, strict=True):
        extra = "" if per_deviation is None else f"{per_deviation[index]:>16.6g}"
        fixed = "" if weights.movable[index] else "  immutable"
        yield f"  {name:<{width}}{weights.coef[index]:>14.6g}{extra}{fixed}"
    yield f"  {'(intercept)':<{width}}{weights.intercept:>14.6g}"
    if hidden := len(sizes) - len(shown):
        yield f"  and {hidden:,} smaller weights, which --json lists"
