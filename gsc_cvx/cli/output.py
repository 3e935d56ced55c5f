"""What the commands print: a summary or JSON on standard output, and notes on standard error."""

import json
import math
from collections.abc import Iterable, Sequence
from typing import Any

import click

from gsc_cvx.driver.result import Result
from gsc_cvx.files.prepare.preparation import Preparation
from gsc_cvx.problem.validation import Array
from gsc_cvx.report.summary import Summary, summarise
from gsc_cvx.report.text import as_text, paragraph


def summary_of(problem: Any, result: Result, preparation: Preparation) -> Summary:
    """The summary in the file's own columns and units."""
    roles, classes, scaling = preparation.roles, preparation.classes, preparation.standardisation
    facts = [
        ("Label", f"{roles.label}: {classes.describe()}" if classes else roles.label),
        ("Users", roles.users or f"want the value in {roles.side}"),
    ]
    if roles.weight:
        facts.append(("Row weights", roles.weight))
    if scaling:
        facts.append(("Features", "standardised, so moves are measured in standard deviations"))
    to_own_units = scaling.to_own_units if scaling else None
    names = preparation.features.names()
    return summarise(problem, result, names=names, to_own_units=to_own_units, facts=facts)


def show_summary(summary: Summary, notes: Sequence[str], *, as_json: bool, **more: Any) -> None:
    """Print a result. `more` are further fields for JSON."""
    if as_json:
        show_json(result_fields(summary, notes) | more)
        if not summary.result.status.is_proven:
            show_warnings([summary.result.message])
    else:
        click.echo(as_text(summary))
    show_warnings(summary.warnings)


def show_warnings(warnings: Iterable[str]) -> None:
    """Print what the user must not miss."""
    for warning in warnings:
        click.echo(f"\n{paragraph(f'Warning: {warning}')}", err=True)


def show_notes(notes: Iterable[str]) -> None:
    """Print remarks about the files."""
    for note in notes:
        click.echo(paragraph(note), err=True)


def show_json(fields: dict[str, Any]) -> None:
    """Print one object. JSON has no infinity, so a figure that is not finite becomes null."""
    click.echo(json.dumps(_finite(fields), indent=2, allow_nan=False))


def result_fields(summary: Summary, notes: Sequence[str]) -> dict[str, Any]:
    """A result under the names of `Result`'s fields, with the model in the file's units."""
    result, weights = summary.result, summary.weights
    names = ("status", "objective", "bound", "gap", "message", "method", "seconds")
    fields = {name: getattr(result, name) for name in names}
    fields |= model_fields(weights.names, weights.coef, weights.intercept)
    if weights.standardised is not None:
        fields["standardized"] = model_fields(weights.names, result.coef, result.intercept)
    return fields | {"rows": summary.rows, "notes": list(notes), "warnings": summary.warnings}


def model_fields(names: Sequence[str], coef: Array, intercept: float) -> dict[str, Any]:
    """A model in the form that `certify` reads."""
    return {"coef": dict(zip(names, coef.tolist(), strict=True)), "intercept": intercept}


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(entry) for key, entry in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
