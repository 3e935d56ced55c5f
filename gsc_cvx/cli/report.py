"""The option `--report`."""

import shlex
from pathlib import Path

from gsc_cvx.cli.job import Job
from gsc_cvx.cli.options import Options
from gsc_cvx.cli.reading import reading_flags
from gsc_cvx.driver.verdict import Audit
from gsc_cvx.report.summary import Summary


def render(job: Job, summary: Summary, audit: Audit | None = None) -> str:
    """The page."""
    from gsc_cvx.report.page import Origin, as_html

    options = job.options
    origin = Origin(
        data=options["file"].name,
        made_by=job.command,
        verifier=_verifier(options),
        is_saved=bool(options["out"]),
        notes=job.notes,
    )
    return as_html(summary, origin, audit)


def _verifier(options: Options) -> str:
    paths = [str(path) for path in (options["out"] or Path("result.gsc"), options["file"])]
    end_of_options = ["--"] * any(path.startswith("-") for path in paths)
    return shlex.join(["gsc-cvx", "verify", *reading_flags(options), *end_of_options, *paths])
