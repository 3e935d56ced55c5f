"""From a command's options to the problem that they describe."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, TypeVar

import click

from gsc_cvx.cli import interrupts
from gsc_cvx.cli.costs import cost_of
from gsc_cvx.cli.options import Options, exclude, refuse, require_outputs
from gsc_cvx.cli.output import show_notes
from gsc_cvx.cli.progress import progress_display
from gsc_cvx.cli.reading import choices_of
from gsc_cvx.control.settings import Progress
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.verdict import Audit
from gsc_cvx.errors import UnprovenWarning
from gsc_cvx.files.prepare.choices import prepare
from gsc_cvx.files.prepare.preparation import Preparation, Roles

Outcome = TypeVar("Outcome", Result, Audit)
_CONTRADICTIONS = [
    ("budget", "budget_column"),
    ("hard", "lam"),
    ("hard", "weight"),
    ("immutable", "movable"),
]


@dataclass(frozen=True)
class Job:
    """A problem read from a file, with the options for solving and saving it."""

    problem: Any  # a margin problem or a Stackelberg regression
    preparation: Preparation
    notes: list[str]
    options: Options

    def run(self, search: Callable[..., Outcome], *arguments: Any, **keywords: Any) -> Outcome:
        """Call `solve` or `certify`. The exit status stands in for their warning."""
        interrupts.raise_if_received()
        limits = {name: self.options[name] for name in ("tol", "time_limit", "threads")}
        limits["max_memory"] = self.options["max_memory"] * 2**20
        with (
            warnings.catch_warnings(action="ignore", category=UnprovenWarning),
            progress_display(limits["time_limit"]) as show,
        ):

            def callback(progress: Progress) -> bool:
                show(progress)
                return interrupts.received.is_set()

            outcome = search(self.problem, *arguments, callback=callback, **limits, **keywords)
            interrupts.let_finish()
        return outcome


def svm_job(options: Options) -> Job:
    """The strategic SVM that the options describe."""
    if options["hard"]:
        return _job(options, "hard_margin", budget=options["budget"])
    return _job(options, "soft_margin", budget=options["budget"], lam=options["lam"])


def regression_job(options: Options) -> Job:
    """The Stackelberg regression that the options describe."""
    return _job(options, "stackelberg", gamma=options["gamma"])


def roles_of(options: Options, *, classify: bool) -> Roles:
    """The columns that are not features."""
    exclude(options, "positive", "threshold")
    exclude(options, "side", "users")
    if not classify:
        refuse(options, ("users", "budget_column", "positive", "threshold"), "this is a regression")
    if options["side"] is None and options.get("users") is None:
        raise click.UsageError(
            "say which label users want: --side COL, or --users gaming, adversarial or aligned"
            if classify
            else "say which prediction providers want: --target COL"
        )
    names = ("side", "users", "weight", "budget_column")
    return Roles(options["label"] or "", *map(options.get, names))


def _job(options: Options, kind: str, **settings: float) -> Job:
    classify = kind != "stackelberg"
    roles = roles_of(options, classify=classify)
    for pair in _CONTRADICTIONS:
        exclude(options, *pair)
    require_outputs(options, options["file"])
    if options["report"]:
        import_module("gsc_cvx.report.page")  # a missing extra must not wait for the search
    choices = choices_of(options, roles, classify=classify)
    preparation, dataset, table = prepare(options["file"], choices)
    cost = cost_of(options, table, preparation)
    problem = dataset.problem(kind, cost=cost, fit_intercept=choices.fit_intercept, **settings)
    show_notes(table.notes)
    return Job(problem, preparation, table.notes, options)
