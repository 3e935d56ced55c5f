"""Small tables for a notebook, in which users' words stay text."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import numpy as np

_WEIGHTS_SHOWN = 12


def html_table(rows: Iterable[Sequence[object]], header: Sequence[object] = ()) -> str:
    """A table whose rows each start with their name. Floats get six digits."""
    lines = ["".join(_cell("th", name) for name in header)] if header else []
    lines += [_cell("th", name) + "".join(_cell("td", c) for c in cells) for name, *cells in rows]
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    # MathJax would otherwise read a name with dollar signs as a formula.
    return f'<table class="mathjax_ignore tex2jax_ignore">{body}</table>'


def html_models(names: Sequence[str] | None, models: dict[str, Any]) -> str:
    """A table of models side by side; of many weights, the largest."""
    weights = np.column_stack([model.coef for model in models.values()])
    largest = np.sort(np.argsort(-np.abs(weights).max(axis=1), kind="stable")[:_WEIGHTS_SHOWN])
    rows = [[names[index] if names else f"x{index}", *weights[index]] for index in largest]
    if len(largest) < len(weights):
        rows.append([f"and {len(weights) - len(largest):,} more"])
    rows.append(["(intercept)", *(model.intercept for model in models.values())])
    return html_table(rows, ["Feature", *models])


def _cell(tag: str, value: object) -> str:
    text = f"{value:.6g}" if isinstance(value, float) else str(value)
    return f"<{tag}>{escape(text)}</{tag}>"
