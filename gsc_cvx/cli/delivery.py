"""Hand over what a search has found, so that one output's failure costs none of the others."""

import hashlib
import shlex
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache, partial
from pathlib import Path

from gsc_cvx.cli import interrupts
from gsc_cvx.cli.invocation import Invocation, without_folders
from gsc_cvx.cli.job import Job
from gsc_cvx.cli.output import show_notes, show_summary
from gsc_cvx.cli.reading import reading_flags
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.verdict import Audit
from gsc_cvx.files import disk
from gsc_cvx.problem.costs.words import listed
from gsc_cvx.report.context import Fact
from gsc_cvx.report.review import Review
from gsc_cvx.report.summary import Summary


def deliver(job: Job, outcome: Result | Audit) -> None:
    """Save the result, print it and write the report. A failure is raised once all were tried."""
    options, result = job.options, outcome.best if isinstance(outcome, Audit) else outcome
    summary = cache(partial(job.summary, outcome))

    @cache
    def review() -> Review | None:
        with interrupts.abandonable():
            return job.review(summary())

    def show() -> None:
        try:
            found = review()
        except KeyboardInterrupt:  # the model is shown, if not how it compares
            found = None
        show_summary(summary(), job.notes, as_json=options["as_json"], review=found)

    def report(path: Path) -> None:
        with interrupts.abandonable():
            page = render(job, summary(), review())
        with disk.replacing(path) as file:
            file.write(page.encode())

    with ExitStack() as steps:  # which runs them last to first
        steps.callback(_write, report, options["report"])
        steps.callback(show)
        steps.callback(_write, partial(job.save, result=result), options["out"])


def render(job: Job, summary: Summary, review: Review | None) -> str:
    """The page of --report. Others will read it, so it names files and none of their folders."""
    from gsc_cvx.report.page import Origin, as_html

    file, out = job.options["file"], job.options["out"]
    paths = [out.name if out else "result.gsc", file.name]
    end_of_options = ["--"] if any(path.startswith("-") for path in paths) else []
    words = ["gsc-cvx", "verify", *reading_flags(job.options), *end_of_options, *paths]
    command, notes = Invocation.current().line_without_folders(), map(without_folders, job.notes)
    origin = Origin(file.name, command, _data_facts(job), shlex.join(words), bool(out), list(notes))
    return as_html(summary, review, origin)


def _data_facts(job: Job) -> list[Fact]:
    """The hash of each file that was read, and the columns that were left out."""
    facts: list[Fact] = []
    for title, name in ("Data", "file"), ("Test data", "test"), ("In production", "against"):
        if (path := job.options.get(name)) and path.is_file():  # a pipe cannot be read again
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            facts.append((title, [path.name, f"SHA-256 {digest}"]))
    features = {column.name for column in job.preparation.columns()}
    groups = [name for name in job.preparation.groups if name not in features]
    return [*facts, ("Columns left out", listed([*job.preparation.unused, *groups]) or "none")]


def _write(write: Callable[[Path], None], path: Path | None) -> None:
    """If the file cannot be written after all, a temporary folder takes it."""
    if path is None:
        return
    try:
        write(path)
    except OSError:
        with suppress(OSError):
            spare = Path(tempfile.mkdtemp(prefix="gsc-cvx-"), path.name)
            write(spare)
            show_notes([f"Could not write {path}, so saved it as {spare}"])
        raise
    show_notes([f"Saved {path}."])
