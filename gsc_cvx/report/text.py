"""A summary as plain text, for a terminal."""

import textwrap
from collections.abc import Sequence

import numpy as np

from gsc_cvx.report.context import Fact
from gsc_cvx.report.outcomes import outcome_of
from gsc_cvx.report.summary import Summary
from gsc_cvx.report.weights import Weights

_WIDTH = 88
_WEIGHTS_SHOWN = 60
_MOST_LINES = 12


def as_text(summary: Summary) -> str:
    """The summary for a terminal, but for its warnings."""
    result, weights = summary.result, summary.weights
    blocks = [
        f"{summary.title}: {summary.rows:,} rows, {len(weights.names):,} features",
        paragraph(f"{result.message} {summary.meaning}"),
        aligned(summary.figures(result)),
        aligned(summary.settings),
        aligned(summary.facts),
        _weights(weights),
    ]
    if audit := summary.audit:
        facts, _ = outcome_of(summary.problem, audit, summary.description, summary.sample)
        figures = aligned([*summary.figures(audit), *facts])
        blocks = [paragraph(audit.message), figures, "The best model found", *blocks]
    return "\n\n".join(blocks)


def paragraph(text: str) -> str:
    """Sentences, wrapped."""
    return "\n".join(_wrapped(text, _WIDTH))


def aligned(facts: Sequence[Fact]) -> str:
    """Names with their values beside them. A long value is wrapped, and a very long one cut."""
    lines = []
    for name, value in facts:
        parts = [value] if isinstance(value, str) else value
        wrapped = [line for part in parts for line in _wrapped(part, _WIDTH - 16)]
        if len(wrapped) > _MOST_LINES:
            wrapped[_MOST_LINES - 1 :] = ["and more, which --report lists"]
        lines += [f"  {'' if k else name:<13} {line}" for k, line in enumerate(wrapped)]
    return "\n".join(lines)


def _wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(printable(text), width, break_on_hyphens=False, break_long_words=False)


def table(rows: Sequence[Sequence[str]]) -> str:
    """Rows of cells under one another: the first column to the left, the others to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    lines = (
        "   ".join([name.ljust(first), *map(str.rjust, others, widths)]) for name, *others in cells
    )
    return "\n".join(f"  {line}".rstrip() for line in lines)


def printable(text: str) -> str:
    """The text with whatever a terminal would act on spelt out."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def _weights(weights: Weights) -> str:
    largest = np.sort(np.argsort(-np.abs(weights.effects), kind="stable")[:_WEIGHTS_SHOWN])
    columns = {"per unit": weights.shown}
    if weights.standardised is not None:
        columns["per std. dev."] = weights.standardised
    rows = [["Feature", *columns, ""]]
    for index in largest:
        values = (f"{column[index]:.6g}" for column in columns.values())
        rows.append([weights.names[index], *values, "" if weights.movable[index] else "immutable"])
    rows.append(["(intercept)", f"{weights.shown_intercept:.6g}", *[""] * len(columns)])
    hidden = len(weights.names) - len(largest)
    return table(rows) + (f"\n  and {hidden:,} smaller weights, which --json lists" * (hidden > 0))
