"""What the commands print: a summary or JSON on standard output, and notes on standard error."""

import dataclasses
import json
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np

from gsc_cvx.cli.exits import remark
from gsc_cvx.data.validation import Array
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.verdict import Audit
from gsc_cvx.evaluation.classifier import Evaluation, GroupOutcome
from gsc_cvx.evaluation.entry import evaluate_in
from gsc_cvx.evaluation.regression import RegressionEvaluation
from gsc_cvx.files.prepare.preparation import Preparation
from gsc_cvx.files.results.sampling import ALL_ROWS, Sampling
from gsc_cvx.problem import StackelbergProblem
from gsc_cvx.report.context import Description
from gsc_cvx.report.outcomes import evaluation_at
from gsc_cvx.report.points import Points
from gsc_cvx.report.review import Review
from gsc_cvx.report.summary import Summary
from gsc_cvx.report.text import aligned, as_text, paragraph


def description_of(
    preparation: Preparation,
    sampling: Sampling = ALL_ROWS,
    test: Path | None = None,
    groups: Iterable[str] | None = None,
) -> Description:
    """The file's own words and units."""
    roles, classes, scaling = preparation.roles, preparation.classes, preparation.standardisation
    facts = [("Label", f"{roles.label}: {classes.describe()}" if classes else roles.label)]
    facts.append(("Users", preparation.describe_wishes()))
    weights = [roles.weight, "each class has half of the total" if sampling.balanced else None]
    if any(weights):
        facts.append(("Row weights", "; ".join(filter(None, weights))))
    if held_out := sampling.describe_held_out():
        facts.append(("Held out", held_out))
    elif test:
        facts.append(("Held out", f"the rows of {test.name}"))
    if groups:
        facts.append(("Groups", ", ".join(groups)))
    return Description(
        names=preparation.features.names(),
        classes=classes.conditions(roles.label) if classes else None,
        mean=scaling and scaling.centre,
        spread=scaling and scaling.spread,
        settings=facts,
        labels=classes.words() if classes else None,
    )


def show_summary(
    summary: Summary,
    notes: Sequence[str],
    *,
    as_json: bool,
    review: Review | None = None,
    **more: Any,
) -> None:
    """Print a result, or an audit and the best model that it found. `more` are fields for JSON."""
    if review is not None and review.comparison is not None:
        names = "outcome", "measure", "best_alternative", "cutoffs", "values", "differences"
        more["comparison"] = {"verdict": review.verdict}
        more["comparison"] |= {name: getattr(review.comparison, name) for name in names}
    if not as_json:
        click.echo(as_text(summary, review))
    elif audit := summary.audit:
        figures = ("verdict", "objective", "bound", "gap", "excess", "labels_changed", "message")
        fields = {name: getattr(audit, name) for name in figures}
        fields |= _model_of(audit, summary) | _evaluation_of(audit, summary, 0.0)
        show_json(fields | {"best": result_fields(summary, notes)} | more)
    else:
        show_json(result_fields(summary, notes) | more)
        if not summary.result.status.is_proven:
            show_warnings([summary.result.message])
    show_warnings(summary.warnings)


def show_figures(
    outcome: Result | Audit, names: Sequence[str], *, as_json: bool, **more: Any
) -> None:
    """Print the outcome of a sphere problem, which has no users to describe."""
    kind = "verdict" if isinstance(outcome, Audit) else "status"
    fields = {name: getattr(outcome, name) for name in (kind, "objective", "bound", "gap")}
    if as_json:
        model = model_fields(names, outcome.coef, outcome.intercept)
        show_json(fields | {"message": outcome.message} | model | more)
    else:
        figures = aligned([(name.capitalize(), str(value)) for name, value in fields.items()])
        click.echo(f"Least squares on a sphere\n\n{paragraph(outcome.message)}\n\n{figures}")


def show_warnings(warnings: Iterable[str]) -> None:
    """Print what the user must not miss."""
    for warning in warnings:
        remark(f"\n{paragraph(f'Warning: {warning}')}")


def show_notes(notes: Iterable[str]) -> None:
    """Print remarks about the files."""
    for note in notes:
        remark(paragraph(note))


def show_json(fields: dict[str, Any]) -> None:
    """Print one object. JSON has no infinity, so a figure that is not finite becomes null."""
    click.echo(json.dumps(_finite(fields), indent=2, allow_nan=False))


def result_fields(summary: Summary, notes: Sequence[str]) -> dict[str, Any]:
    """A result under the names of `Result`'s fields, with the model in the file's units."""
    result, words = summary.result, summary.description
    names = ("status", "objective", "bound", "gap", "message", "method", "seconds")
    fields = {name: getattr(result, name) for name in names} | _model_of(result, summary)
    if words.is_standardised:
        fields["standardized"] = model_fields(words.names, result.coef, result.intercept)
    if not isinstance(summary.problem, StackelbergProblem):
        fields["cutoff"] = summary.cutoff
    if isinstance(points := summary.model, Points):
        fields |= {"cutoff_points": points.cutoff_points, "rounding_excess": points.rounding_excess}
        fields["points"] = points.card.to_frame().to_dict("records")
        fields["lam"] = getattr(summary.problem, "lam", None)
    fields |= _evaluation_of(result, summary, summary.cutoff)
    return fields | {"rows": summary.rows, "notes": list(notes), "warnings": summary.warnings}


def _model_of(outcome: Result | Audit, summary: Summary) -> dict[str, Any]:
    """The model in the form that `certify` and `evaluate` read."""
    model, labels = summary.model_of(outcome), summary.description.labels
    if isinstance(model, Points):
        fields = {"scorecard": model.card.to_dict()}
    else:
        fields = model_fields(model.names, model.coef, model.intercept)
    return fields | {"classes": labels} if labels else fields


def _evaluation_of(model: Result | Audit, summary: Summary, cutoff: float) -> dict[str, Any]:
    """On the held-out rows if there are any. A regression is evaluated only on those."""
    problem, sample = summary.problem, summary.sample
    if not isinstance(problem, StackelbergProblem):
        evaluation = evaluation_at(problem, model, sample, cutoff)
    elif sample is not None:
        evaluation = evaluate_in(problem, model, rows=sample)
    else:
        return {}
    fields = evaluation_fields(evaluation, summary.description)
    return {"evaluation": fields | {"held_out": bool(sample and sample.is_held_out)}}


def evaluation_fields(
    evaluation: Evaluation | RegressionEvaluation, description: Description
) -> dict[str, Any]:
    """An evaluation under the names of its fields, with changes in the file's units."""
    if isinstance(evaluation, RegressionEvaluation):
        return vars(evaluation) | {"warnings": evaluation.warnings}
    shared = [part.name for part in dataclasses.fields(GroupOutcome)]
    names = (*shared, "majority_accuracy", "mean_cost", "weighted", "exact", "warnings")
    changes = zip(description.names, evaluation.features, description.units, strict=True)
    return {name: getattr(evaluation, name) for name in names} | {
        "features": {
            name: {"changed": change.changed, "mean_change": change.mean_change * unit}
            | ({} if change.claimed is None else {"claimed": change.claimed})
            for name, change, unit in changes
            if change.changed
        },
        "groups": dict(evaluation.groups),
    }


def model_fields(names: Sequence[str], coef: Array, intercept: float) -> dict[str, Any]:
    """A model in the form that `certify` reads."""
    return {"coef": dict(zip(names, coef.tolist(), strict=True)), "intercept": intercept}


def _finite(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, list | np.ndarray):
        return [_finite(entry) for entry in value]
    if isinstance(value, dict):
        return {key: _finite(entry) for key, entry in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
