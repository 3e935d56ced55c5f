"""Hand over what a search has found, so that one output's failure costs none of the others."""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache, partial
from pathlib import Path

from gsc_cvx.cli.job import Job
from gsc_cvx.cli.output import show_audit, show_notes, show_summary
from gsc_cvx.cli.report import render
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.verdict import Audit
from gsc_cvx.files import disk
from gsc_cvx.report.summary import summarise


def deliver(job: Job, result: Result, audit: Audit | None = None) -> None:
    """Save the result, print it and write the report. A failure is raised once all were tried."""
    options = job.options
    summary = cache(lambda: summarise(job.problem, result, job.description, job.sample))

    def show() -> None:
        if audit:
            show_audit(audit, summary(), job.notes, as_json=options["as_json"])
        else:
            show_summary(summary(), job.notes, as_json=options["as_json"])

    def report(path: Path) -> None:
        page = render(job, summary(), audit)
        with disk.replacing(path) as file:
            file.write(page.encode())

    with ExitStack() as steps:  # which runs them last to first
        steps.callback(_write, report, options["report"])
        steps.callback(show)
        steps.callback(_write, partial(job.save, result=result), options["out"])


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
