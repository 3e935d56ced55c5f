"""A summary as plain text, for a terminal."""

import textwrap
from collections.abc import Sequence

from gsc_cvx.evaluation.text import printable
from gsc_cvx.report.context import Fact, Table
from gsc_cvx.report.outcomes import outcome_of
from gsc_cvx.report.review import Review
from gsc_cvx.report.summary import Summary
from gsc_cvx.report.tables import comparison_table, proxy_sentences

_WIDTH = 88
_WEIGHTS_SHOWN = 60
_MOST_LINES = 12


def as_text(summary: Summary, review: Review | None = None) -> str:
    """The summary for a terminal, but for its warnings. A review's verdict comes first."""
    result, features = summary.result, len(summary.description.names)
    blocks = [
        f"{summary.title}: {summary.rows:,} rows, {features:,} features",
        paragraph(f"{result.message} {summary.meaning}"),
        aligned(summary.figures(result)),
        aligned(summary.settings),
        aligned([*summary.facts, *summary.model_facts]),
        _with_note(summary.model_table(_WEIGHTS_SHOWN)),
    ]
    if audit := summary.audit:
        facts, _ = outcome_of(summary.problem, audit, summary.description, summary.sample)
        figures = aligned([*summary.figures(audit), *facts])
        blocks = [paragraph(audit.message), figures, "The best model found", *blocks]
    return "\n\n".join([*_verdict(review), *blocks] if review else blocks)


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


def table(rows: Sequence[Sequence[str]]) -> str:
    """Rows of cells, the first column to the left and the others to the right.

    A row of one cell is a heading, under which the rows are indented.
    """
    cells, indent = [], ""
    for first, *others in rows:
        indent = indent if others else "  "
        cells.append([(indent if others else "") + printable(first), *map(printable, others)])
    full = (row for row in cells if len(row) > 1)
    width, *widths = (max(map(len, column)) for column in zip(*full, strict=True))
    lines = (
        "   ".join([name.ljust(width), *map(str.rjust, rest, widths)]) for name, *rest in cells
    )
    return "\n".join(f"  {line}".rstrip() for line in lines)


def _verdict(review: Review) -> list[str]:
    blocks = [paragraph(f"{review.headline}. {review.verdict}")]
    if review.comparison:
        compared = comparison_table(review.comparison)
        blocks.append(
            table(
                [
                    [*compared.header[:2], "Difference (95% interval)"],
                    *(row[:3] for row in compared.rows),
                ]
            )
        )
    return [*blocks, *map(paragraph, proxy_sentences(review))]


def _with_note(shown: Table) -> str:
    return f"{table([shown.header, *shown.rows])}\n\n{paragraph(shown.note)}".rstrip()


def _wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(printable(text), width, break_on_hyphens=False, break_long_words=False)
