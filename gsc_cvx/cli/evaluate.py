"""The command that scores a model on users of several kinds: `evaluate`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
import numpy as np

from gsc_cvx.cli import budgets, costs, interrupts, options, reading, samples
from gsc_cvx.cli.output import (
    description_of,
    evaluation_fields,
    show_json,
    show_notes,
    show_warnings,
)
from gsc_cvx.cli.subject import Subject, from_json, from_result
from gsc_cvx.data.validation import NamedMatrix
from gsc_cvx.evaluation.classifier import evaluate_sample
from gsc_cvx.evaluation.entry import sample_of
from gsc_cvx.evaluation.regression import evaluate_regression_in
from gsc_cvx.evaluation.sample import Sample
from gsc_cvx.evaluation.text import percent
from gsc_cvx.files import limits
from gsc_cvx.files.prepare.preparation import budgets_of
from gsc_cvx.files.results.container import is_result_file
from gsc_cvx.problem import Budgets, Scorecard, fit_cost
from gsc_cvx.problem.scorecard.bins import Categories
from gsc_cvx.report.context import Description, Fact
from gsc_cvx.report.outcomes import groups, moves, weighting
from gsc_cvx.report.settings import budget_in_words, settings_of
from gsc_cvx.report.text import aligned, paragraph, table

_MULTIPLES = (0, 0.25, 0.5, 1, 1.5, 2)  # of the one budget that users are thought to have
_FACTORS = (0.1, 1, 10, np.inf)  # likewise, of a price


@click.command()
@click.argument("model", type=options.INPUT_FILE)
@click.argument("file", type=options.INPUT_FILE)
@options.numbers(
    "--budget",
    "The budgets to try. One, such as the fit's, stands for a range from 0 to its double.",
    within=options.NONNEGATIVE,
)
@budgets.shares
@options.numbers(
    "--gamma", "For a regression: the prices to try; inf is nobody moving.", within=options.POSITIVE
)
@samples.group
@options.as_json
@options.roles
@options.target
@costs.moves
@costs.switch
@reading.preparing
def evaluate(model: Path, **given: Any) -> None:
    """Score a model on FILE's rows, over a range of budgets or, for a regression, of prices.

    MODEL is a result file, which brings its columns, users and cost, or a linear model or a
    scorecard as JSON, which needs the users and the cost as options. Nothing is fitted or proven.

    \b
    Examples:
      gsc-cvx evaluate loans.gsc next-year.csv --group sex
      gsc-cvx evaluate model.json loans.csv --label repaid --positive yes --users gaming \\
          --down debt=500 --lower debt=0 --budget 0,1,2,4
      gsc-cvx evaluate model.json houses.csv --label price --target asking --gamma 0.1,1,inf
    """
    subject = (from_result if is_result_file(model) else from_json)(model, given)
    interrupts.raise_if_received()
    show_notes(subject.notes)
    with limits.refusing_overflow():
        (_classifier if subject.preparation.classes else _regression)(subject, given)


def _classifier(subject: Subject, given: options.Options) -> None:
    options.refuse(given, ["gamma"], "this is a classifier; a regression has --target COL")
    data, budget = subject.data, _budget(subject, given)
    description = description_of(subject.preparation, groups=data.groups)
    largest = float(np.max(budget.values if isinstance(budget, Budgets) else budget))
    steps = given["budget"] if len(given["budget"]) > 1 else np.multiply(_MULTIPLES, largest)
    key, unit = ("budget", 1.0) if data.budget is None else ("budget_multiple", data.budget)
    if data.budget is not None:
        budget = budgets_of(data.budget, budget) if isinstance(budget, Budgets) else data.budget
    curve = {}
    for step in steps:
        sample = _responses(subject, step * unit)
        moved = float(np.average(sample.move_probability, weights=sample.weights))
        curve[step] = asdict(sample.after()) | {"moved": moved}
    evaluation = evaluate_sample(_responses(subject, budget), data.groups)
    if given["as_json"]:
        points = [{key: step, **figures} for step, figures in curve.items()]
        fields = evaluation_fields(evaluation, description) | {"cutoff": subject.cutoff}
        show_json(fields | {"budgets": points, "notes": subject.notes})
    else:
        first = key.replace("_", " ").capitalize()
        header = [first, "Accuracy", "Balanced", "AUC", "Approved", "Moved"]
        lines = [[f"{step:g}", *map(percent, figures.values())] for step, figures in curve.items()]
        approval = description.class_name(1 if data.z.max() > 0 else -1)
        title = (
            f"{evaluation.rows:,} rows, {weighting(evaluation.weighted)}, once users respond. "
            f"Approved means that the model says {approval}. One decision for everyone has an "
            f"accuracy of {evaluation.majority_accuracy:.1%} at best."
        )
        facts = [*description.settings, ("Budget", budget_in_words(budget))]
        facts += _cost_facts(subject, description)
        facts += [("Cut-off", f"a score of {subject.cutoff:.6g}")] if subject.cutoff else []
        _show(
            title, [header, *lines], [*facts, *moves(evaluation, description), *groups(evaluation)]
        )
    show_warnings(evaluation.warnings)


def _responses(subject: Subject, budget: Any) -> Sample:
    """What the users do about the model, if they have this budget."""
    data, cost = subject.data, subject.settings["cost"]
    names = tuple(subject.preparation.features.names())
    X = data.X if isinstance(subject.model, Scorecard) else NamedMatrix(data.X, names)
    users = {"budget": budget, "cost": cost, "sample_weight": data.sample_weight}
    return sample_of(subject.model, X, data.y, data.z, **users).at_cutoff(subject.cutoff)


def _cost_facts(subject: Subject, words: Description) -> list[Fact]:
    cost, names = subject.settings["cost"], tuple(words.names)
    if isinstance(subject.model, Scorecard):
        is_text = [isinstance(bins, Categories) for bins in subject.model.bins]
        return cost.fit_table(names, is_text).describe(names)
    return fit_cost(cost, len(names), names).describe(names, words.mean, words.spread)


def _regression(subject: Subject, given: options.Options) -> None:
    for_classifiers = "budget", "shares", "group", *costs.FOR_CLASSIFIERS
    options.refuse(given, for_classifiers, "this is a regression")
    description, fitted = description_of(subject.preparation), subject.settings.get("gamma", 1.0)
    training, cost = subject.training or subject.data, subject.settings["cost"]
    problem = subject.preparation.problem("stackelberg", training, gamma=fitted, cost=cost)
    around = np.outer(getattr(fitted, "values", fitted), _FACTORS)
    gammas = given["gamma"] or sorted({float(f"{gamma:.12g}") for gamma in around.flat})
    rows = subject.data if subject.training else None
    evaluation = evaluate_regression_in(problem, subject.model, gammas, rows)
    if given["as_json"]:
        show_json(evaluation_fields(evaluation, description) | {"notes": subject.notes})
    else:
        errors = zip(gammas, evaluation.errors, evaluation.least_squares_errors, strict=True)
        lines = [[f"{gamma:g}", f"{ours:.4g}", f"{theirs:.4g}"] for gamma, ours, theirs in errors]
        title = (
            f"Mean squared errors on {evaluation.rows:,} rows, {weighting(evaluation.weighted)}, "
            f"once providers respond. At the price inf nobody moves. A constant has "
            f"{evaluation.constant_error:.4g}. It and least squares are fitted to "
            f"{'the training rows' if evaluation.held_out else 'these very rows'}."
        )
        facts = [fact for fact in settings_of(problem, description) if fact[0] != "Price"]
        _show(title, [["Gamma", "Model", "Least squares"], *lines], facts)
    show_warnings(evaluation.warnings)


def _show(title: str, rows: list[list[str]], facts: list[Fact]) -> None:
    click.echo("\n\n".join([paragraph(title), table(rows), aligned(facts)]))


def _budget(subject: Subject, given: options.Options) -> Any:
    """The options' budget, or else the fit's."""
    if given["shares"] or budgets.is_given(given):
        return budgets.budget_of(given)
    return subject.settings.get("budget", 1.0)  # where a column gives the budgets, they replace it
