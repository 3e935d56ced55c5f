"""The option `--report`."""

import shlex
from pathlib import Path
from typing import Any

from gsc_cvx import __version__
from gsc_cvx.cli.job import Job
from gsc_cvx.cli.options import Options
from gsc_cvx.cli.output import show_notes
from gsc_cvx.cli.reading import reading_flags
from gsc_cvx.driver.verdict import Audit
from gsc_cvx.files import disk
from gsc_cvx.problem.validation import Array
from gsc_cvx.report.summary import Summary


def write_report(
    job: Job,
    summary: Summary,
    audit: Audit | None = None,
    audited: tuple[Array, float] | None = None,
) -> None:
    """Write the page, if one was asked for."""
    if path := job.options["report"]:
        page = render(job, summary, audit, audited)
        with disk.replacing(path) as file:
            file.write(page.encode())
        show_notes([f"Wrote {path}."])


def render(
    job: Job,
    summary: Summary,
    audit: Audit | None = None,
    audited: tuple[Array, float] | None = None,
) -> str:
    """The page."""
    from gsc_cvx.report.page import Origin, as_html

    options = job.options
    problem: Any = job.problem
    is_saved = bool(options["out"])
    origin = Origin(options["file"].name, __version__, _verifier(options), is_saved, job.notes)
    return as_html(problem, summary, origin, audit, audited)


def _verifier(options: Options) -> str:
    paths = [str(path) for path in (options["out"] or Path("result.gsc"), options["file"])]
    end_of_options = ["--"] * any(path.startswith("-") for path in paths)
    return shlex.join(["gsc-cvx", "verify", *reading_flags(options), *end_of_options, *paths])
