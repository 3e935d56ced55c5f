"""From a command's options to the problem that they describe."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import click
import numpy as np

from gsc_cvx.cli import (
    budgets,
    cards,
    costs,
    cutoffs,
    interrupts,
    objective,
    production,
    reading,
    samples,
)
from gsc_cvx.cli import options as shared
from gsc_cvx.cli.assumptions import require_people
from gsc_cvx.cli.invocation import Invocation
from gsc_cvx.cli.model_files import ModelFile, card_in
from gsc_cvx.cli.options import Options, exclude, refuse, require_outputs
from gsc_cvx.cli.output import description_of, show_notes
from gsc_cvx.cli.progress import progress_display
from gsc_cvx.control.settings import Progress, Settings
from gsc_cvx.data.validation import Array
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.verdict import Audit
from gsc_cvx.errors import ModelWarning, UnprovenWarning
from gsc_cvx.evaluation.cutoff import Cutoff
from gsc_cvx.files.prepare.choices import prepare
from gsc_cvx.files.prepare.preparation import Preparation, Roles, budgets_of
from gsc_cvx.files.readers.table import Table
from gsc_cvx.files.results.decision import Decision, log_odds
from gsc_cvx.files.results.result_file import write_result
from gsc_cvx.files.results.sampling import Sampling
from gsc_cvx.problem import Budgets
from gsc_cvx.problem.prices import Prices
from gsc_cvx.report.review import Review
from gsc_cvx.report.summary import Summary

Outcome = TypeVar("Outcome")
SettingsFor = Callable[[Table, Preparation], dict[str, Any]]
# The search leaves some of the time limit for fitting the alternatives, and more for a report.
_SHARE_FOR_REVIEW, _SHARE_FOR_REPORT = 0.1, 0.5
_MOST_KEPT = 5.0  # seconds

_judging = shared.bundle(cutoffs.flags, production.against, samples.held_out, samples.group)
svm_options = shared.bundle(
    click.argument("file", type=shared.INPUT_FILE),
    shared.roles,
    objective.hard,
    objective.soft,
    budgets.flags,
    budgets.worst,
    costs.moves,
    _judging,
    reading.preparing,
    shared.search,
)
scorecard_options = shared.bundle(
    click.argument("file", type=shared.INPUT_FILE),
    shared.roles,
    budgets.flags,
    costs.table_moves,
    cards.shape,
    cards.objective_flags,
    cards.scale,
    cards.cutoff_points,
    _judging,
    reading.choosing,
    shared.search,
)
regress_options = shared.bundle(
    click.argument("file", type=shared.INPUT_FILE),
    shared.label,
    shared.target,
    shared.weight,
    shared.numbers(
        "--gamma",
        "The price of moving; each provider has one of several, and inf never moves.",
        within=shared.POSITIVE,
    ),
    budgets.shares,
    objective.ridge,
    objective.no_intercept,
    costs.movable,
    samples.held_out,
    reading.preparing,
    shared.search,
)


class Job:
    """A problem read from a file, with the options for solving, judging and saving it.

    Args:
        options: The command's options.
        kind: The kind of problem, as result files name it.
        settings_for: Gives the problem's arguments, but for its rows and its cost.
    """

    def __init__(self, options: Options, kind: str, settings_for: SettingsFor) -> None:
        self.options, self._classify = options, kind != "stackelberg"
        roles, self.rule = roles_of(options, classify=self._classify), cutoffs.rule_of(options)
        inputs = (options.get(name) for name in ("file", "test", "against", "edges_of"))
        require_outputs(options, *filter(None, inputs))
        if options.get("report"):
            import_module("gsc_cvx.report.page")  # a missing extra must not wait for the search
        exclude(options, "test", "holdout")
        self.sampling = Sampling(balanced=options.get("balanced", False))
        choices = reading.choices_of(
            options, roles, classify=self._classify, raw=kind == "scorecard"
        )
        if options.get("holdout"):
            choices = replace(choices, training=self._draw_training_rows)
        elif np.size(options.get("lam", 0)) < 2:  # several values draw folds
            refuse(options, ["seed"], "it draws the rows of --holdout")
        preparation, data, table = prepare(options["file"], choices)
        self.preparation, self.notes = preparation, table.notes
        self.sampling = self.sampling.of_file(data.X)

        settings, self._multiples = settings_for(table, preparation), None
        if data.budget is not None and isinstance(settings["budget"], Budgets):
            self._multiples = settings["budget"]
        split = samples.Split(options, preparation, data, table, self.sampling)
        held_out = self.sampling.held_out
        own_rows = data if held_out is None else data.keep_in_place(~held_out)
        self._own_weights = own_rows.sample_weight
        settings["cost"] = costs.cost_of(options, table, preparation, own_rows)
        training = Sampling(balanced=self.sampling.balanced).training(own_rows)  # shares their X
        self.problem = preparation.problem(kind, training, **settings)
        self._shift = (
            log_odds(own_rows.y, own_rows.sample_weight) if self.sampling.balanced else 0.0
        )
        if (points := options.get("cutoff_points")) is not None:
            self.rule = Cutoff(score=cards.score_at(points, options, self._shift))

        self.sample = sample = split.sample
        if sample and self._multiples:
            self.sample = replace(sample, budget=budgets_of(sample.budget, self._multiples))
        groups = sample.groups if sample else None
        self.description = description_of(preparation, self.sampling, options.get("test"), groups)
        self.production = production.production_of(
            options, self.problem, self.description, preparation, split
        )
        show_notes(self.notes)

    def _draw_training_rows(self, y: Array) -> Array:
        """Held-out rows are drawn first, and so have no part in the features' scales."""
        strata = y if self._classify else np.zeros(len(y))
        share, seed = self.options["holdout"], self.options["seed"]
        self.sampling = self.sampling.holding_out(strata, share, seed)
        return np.asarray(self.sampling.training_rows)

    @property
    def seconds_left(self) -> float:
        """What remains of --time-limit, which covers the whole command."""
        return Invocation.current().seconds_left(self.options["time_limit"])

    def run(self, search: Callable[..., Outcome], *arguments: Any, **keywords: Any) -> Outcome:
        """Call a search on the problem. The exit status and the summary stand in for warnings."""
        interrupts.raise_if_received()
        limits = {name: self.options[name] for name in ("tol", "threads")}
        share = _SHARE_FOR_REPORT if self.options["report"] else _SHARE_FOR_REVIEW
        kept = min(share * self.seconds_left, _MOST_KEPT)
        limits["time_limit"] = max(self.seconds_left - kept, 0)
        limits["max_memory"] = self.options["max_memory"] * 2**20
        with (
            warnings.catch_warnings(action="ignore", category=UnprovenWarning),
            warnings.catch_warnings(action="ignore", category=ModelWarning),
            progress_display(limits["time_limit"]) as show,
        ):

            def callback(progress: Progress) -> bool:
                show(progress)
                return interrupts.received.is_set()

            outcome = search(self.problem, *arguments, callback=callback, **limits, **keywords)
            interrupts.let_finish()
        return outcome

    def save(self, path: Path, result: Result) -> None:
        """Write a result file, with all that it takes to make the problem again."""
        write_result(
            path,
            self.problem,
            result,
            self.options["tol"],
            self.preparation,
            sampling=self.sampling,
            cutoff=self.rule,
            own_weights=self._own_weights,
            multiples=self._multiples,
            scale=cards.scale_of(self.options),
        )

    def summary(self, outcome: Result | Audit) -> Summary:
        """The facts about a result or an audit, at the cut-off that the options choose."""
        result, decision = outcome.best if isinstance(outcome, Audit) else outcome, None
        if self._classify:
            decision = Decision.of(self.problem, result, self.rule, self._shift)
        scale = cards.scale_of(self.options)
        return Summary(self.problem, outcome, self.description, self.sample, decision, scale)

    def review(self, summary: Summary) -> Review | None:
        """How a classifier compares with its alternatives, which are fitted in the time left."""
        if not self._classify:
            return None
        threads, memory = self.options["threads"], self.options["max_memory"] * 2**20
        limits = Settings(time_limit=self.seconds_left, threads=threads, max_memory=memory)
        return Review(summary, self.production, limits, balanced=self.sampling.balanced)


def svm_job(options: Options) -> Job:
    """The linear classifier that the options describe."""
    require_people(options, classify=True)
    settings = {"budget": budgets.budget_of(options), **objective.loss_of(options)}

    def settings_for(table: Table, preparation: Preparation) -> dict[str, Any]:
        rules = objective.constraints_of(options, table, preparation)
        return settings | {"constraints": rules, "fit_intercept": not options["no_intercept"]}

    return Job(options, "hard_margin" if options.get("hard") else "soft_margin", settings_for)


def scorecard_job(options: Options, template: ModelFile | None = None) -> Job:
    """The scorecard that the options describe, on the bins of --edges-of or else of `template`."""
    require_people(options, classify=True, needs_room=True)
    budget = budgets.budget_of(options)
    if options["edges_of"]:
        template = card_in(options["edges_of"], options)
    card: Any = template.model if template else None

    def settings_for(table: Table, preparation: Preparation) -> dict[str, Any]:
        return {"budget": budget, **cards.settings_of(options, table, preparation, card)}

    return Job(options, "scorecard", settings_for)


def regression_job(options: Options) -> Job:
    """The Stackelberg regression that the options describe."""
    require_people(options, classify=False)
    values, shares = options["gamma"], budgets.shares_of(options, "gamma")
    gamma = Prices(values, shares) if len(values) > 1 else values[0]
    settings = {"gamma": gamma, "ridge": options["ridge"]}
    settings["fit_intercept"] = not options["no_intercept"]
    return Job(options, "stackelberg", lambda *_: settings)


def roles_of(options: Options, *, classify: bool) -> Roles:
    """The columns that are not features."""
    exclude(options, "positive", "threshold")
    exclude(options, "side", "users")
    label, weight = options["label"] or "", options["weight"]
    if classify:
        refuse(options, ["target"], "this is a classifier; give --side or --users")
        if options["side"] is None and options["users"] is None:
            raise click.UsageError(
                "say which label users want: --side COL, or --users gaming, adversarial or aligned"
            )
        return Roles(label, options["side"], options["users"], weight, options["budget_column"])
    for_classifiers = ("side", "users", "budget_column", "positive", "threshold")
    refuse(options, for_classifiers, "this is a regression, whose providers want --target COL")
    if options["target"] is None:
        raise click.UsageError("say which prediction providers want: --target COL")
    return Roles(label, options["target"], weight=weight)
