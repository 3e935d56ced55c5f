"""The options for a search that outlasts one run, or one machine."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

from gsc_cvx.cli.job import Job
from gsc_cvx.cli.options import INPUT_FILE, POSITIVE, bundle, option, refuse, require_writable
from gsc_cvx.cli.output import show_notes
from gsc_cvx.driver.result import Result
from gsc_cvx.errors import InvalidInput, MissingExtra
from gsc_cvx.files import load_result

NAMES = ("resume", "checkpoint_interval", "scheduler")
_CONNECT_SECONDS = 10

flags = bundle(
    option(
        "--resume",
        metavar="RESULT",
        type=INPUT_FILE,
        help="Go on with the search of this result, for the same data and settings.",
    ),
    option(
        "--checkpoint-interval",
        metavar="SECONDS",
        type=POSITIVE,
        help="Save to --out this often during the search.",
    ),
    option(
        "--scheduler",
        metavar="ADDRESS",
        help="Spread the search over this Dask cluster. Needs the extra 'dask'.",
    ),
)


@contextmanager
def arguments(job: Job) -> Iterator[dict[str, Any]]:
    """The arguments of `solve` that these options stand for."""
    options = job.options
    keywords: dict[str, Any] = {}
    if options["method"] != "auto":
        refuse(options, NAMES, "it needs --method auto")
    if options["resume"]:
        require_writable(options["report"], options["resume"], flag="--report")
        keywords["resume"] = load_result(options["resume"])
    if options["out"]:
        # Even if it is never due, a checkpoint makes an interrupted search keep its whole tree.
        keywords["checkpoint"] = partial(_checkpoint, job)
        keywords["checkpoint_interval"] = options["checkpoint_interval"] or math.inf
    else:
        refuse(options, ["checkpoint_interval"], "checkpoints are saved to --out RESULT")
    with _client(options["scheduler"]) if options["scheduler"] else nullcontext() as client:
        yield keywords | {"client": client}


def _checkpoint(job: Job, result: Result) -> None:
    try:
        job.save(job.options["out"], result)
    except OSError as error:
        show_notes([f"A checkpoint could not be saved ({error.strerror}); the search goes on."])


def _client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise MissingExtra("--scheduler", "dask") from None
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InvalidInput(f"--scheduler {address} cannot be reached: {error}") from None
