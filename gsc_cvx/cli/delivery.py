"""Hand over what a search has found, so that one output's failure costs none of the others."""

import shlex
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache, partial
from pathlib import Path

from gsc_cvx.cli.job import Job
from gsc_cvx.cli.output import show_notes, show_summary
from gsc_cvx.cli.reading import reading_flags
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.verdict import Audit
from gsc_cvx.files import disk
from gsc_cvx.report.summary import Summary


def deliver(job: Job, outcome: Result | Audit) -> None:
    """Save the result, print it and write the report. A failure is raised once all were tried."""
    options, result = job.options, outcome.best if isinstance(outcome, Audit) else outcome
    summary = cache(lambda: Summary(job.problem, outcome, job.description, job.sample))

    def report(path: Path) -> None:
        page = render(job, summary())
        with disk.replacing(path) as file:
            file.write(page.encode())

    with ExitStack() as steps:  # which runs them last to first
        steps.callback(_write, report, options["report"])
        steps.callback(lambda: show_summary(summary(), job.notes, as_json=options["as_json"]))
        steps.callback(_write, partial(job.save, result=result), options["out"])


def render(job: Job, summary: Summary) -> str:
    """The page of --report."""
    from gsc_cvx.report.page import Origin, as_html

    file, out = job.options["file"], job.options["out"]
    paths = [str(out or "result.gsc"), str(file)]
    end_of_options = ["--"] * any(path.startswith("-") for path in paths)
    words = ["gsc-cvx", "verify", *reading_flags(job.options), *end_of_options, *paths]
    return as_html(summary, Origin(file.name, job.command, shlex.join(words), bool(out), job.notes))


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
