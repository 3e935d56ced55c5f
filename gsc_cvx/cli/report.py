"""The option `--report`."""

import shlex
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from gsc_cvx import __version__
from gsc_cvx.cli.job import Job
from gsc_cvx.cli.options import Options, reading_of
from gsc_cvx.cli.output import show_notes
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
    options = job.options
    if not options["report"]:
        return
    from gsc_cvx.report.page import Origin, as_html

    problem: Any = job.problem
    is_saved = bool(options["out"])
    origin = Origin(options["file"].name, __version__, _verifier(options), is_saved, job.notes)
    page = as_html(problem, summary, origin, audit, audited)
    with disk.replacing(options["report"]) as file:
        file.write(page.encode())
    show_notes([f"Wrote {options['report']}."])


def _verifier(options: Options) -> str:
    paths = [str(path) for path in (options["out"] or Path("result.gsc"), options["file"])]
    reading = [f"--{name}={value}" for name, value in asdict(reading_of(options)).items() if value]
    end_of_options = ["--"] * any(path.startswith("-") for path in paths)
    return shlex.join(["gsc-cvx", "verify", *reading, *end_of_options, *paths])
