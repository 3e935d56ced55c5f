"""From a command's options to the problem that they describe."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import click
import numpy as np

from gsc_cvx.cli import budgets, costs, interrupts, objective, reading, samples
from gsc_cvx.cli import options as shared
from gsc_cvx.cli.assumptions import require_people
from gsc_cvx.cli.invocation import Invocation
from gsc_cvx.cli.options import Options, exclude, refuse, require_outputs
from gsc_cvx.cli.output import description_of, show_notes
from gsc_cvx.cli.progress import progress_display
from gsc_cvx.control.settings import Progress
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.verdict import Audit
from gsc_cvx.errors import ModelWarning, UnprovenWarning
from gsc_cvx.files.prepare.choices import prepare
from gsc_cvx.files.prepare.preparation import Roles
from gsc_cvx.files.results.result_file import write_result
from gsc_cvx.files.results.sampling import Sampling
from gsc_cvx.problem.prices import Prices
from gsc_cvx.problem.validation import Array

Outcome = TypeVar("Outcome", Result, Audit)
_REPORT_SECONDS = 3.0  # of the time limit, which the search leaves for a report

svm_options = shared.bundle(
    click.argument("file", type=shared.INPUT_FILE),
    shared.roles,
    objective.classifier,
    budgets.flags,
    budgets.worst,
    costs.moves,
    samples.held_out,
    samples.group,
    reading.preparing,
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
    """A problem read from a file, with the options for solving and saving it."""

    def __init__(self, options: Options, kind: str, **settings: Any) -> None:
        self.options, self._classify = options, kind != "stackelberg"
        roles = roles_of(options, classify=self._classify)
        require_outputs(options, *filter(None, (options["file"], options["test"])))
        if options["report"]:
            import_module("gsc_cvx.report.page")  # a missing extra must not wait for the search
        exclude(options, "test", "holdout")
        self.sampling = Sampling(balanced=options.get("balanced", False))
        choices = reading.choices_of(options, roles, classify=self._classify)
        if options["holdout"]:
            choices = replace(choices, training=self._draw_training_rows)
        else:
            refuse(options, ["seed"], "it draws the rows of --holdout")
        preparation, data, table = prepare(options["file"], choices)
        self.preparation, self.notes = preparation, table.notes
        self.sampling = self.sampling.of_file(data.X)

        training = self.sampling.training(data)
        self.own_rows = replace(self.sampling, balanced=False).training(data)
        settings["cost"] = costs.cost_of(options, table, preparation, self.own_rows)
        if self._classify:
            settings["constraints"] = objective.constraints_of(options, table, preparation)
        settings["fit_intercept"] = not options["no_intercept"]
        self.problem = preparation.problem(kind, training, **settings)
        self.sample = samples.sample_of(options, preparation, data, table, self.sampling)
        groups = self.sample.groups if self.sample else None
        self.description = description_of(preparation, self.sampling, options["test"], groups)
        show_notes(self.notes)

    def _draw_training_rows(self, y: Array) -> Array:
        """Held-out rows are drawn first, and so have no part in the features' scales."""
        strata = y if self._classify else np.zeros(len(y))
        share, seed = self.options["holdout"], self.options["seed"]
        self.sampling = self.sampling.holding_out(strata, share, seed)
        return ~self.sampling.held_out

    @property
    def seconds_left(self) -> float:
        """What remains of --time-limit, which covers the whole command."""
        return Invocation.current().seconds_left(self.options["time_limit"])

    def run(self, search: Callable[..., Outcome], *arguments: Any, **keywords: Any) -> Outcome:
        """Call `solve` or `certify`. The exit status and the summary stand in for warnings."""
        interrupts.raise_if_received()
        limits = {name: self.options[name] for name in ("tol", "threads")}
        kept = min(_REPORT_SECONDS, self.seconds_left / 2) if self.options["report"] else 0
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
        tol = self.options["tol"]
        write_result(path, self.problem, result, tol, self.preparation, sampling=self.sampling)


def svm_job(options: Options) -> Job:
    """The strategic SVM that the options describe."""
    require_people(options, classify=True)
    kind = "hard_margin" if options["hard"] else "soft_margin"
    return Job(options, kind, budget=budgets.budget_of(options), **objective.loss_of(options))


def regression_job(options: Options) -> Job:
    """The Stackelberg regression that the options describe."""
    require_people(options, classify=False)
    values, shares = options["gamma"], budgets.shares_of(options, "gamma")
    gamma = Prices(values, shares) if len(values) > 1 else values[0]
    return Job(options, "stackelberg", gamma=gamma, ridge=options["ridge"])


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
