"""The solvers' advice names Python's options. On the command line it must name flags."""

import math
import re
from dataclasses import replace
from typing import Any, TypeVar

from gsc_cvx.driver.result import Result
from gsc_cvx.driver.verdict import Audit

Outcome = TypeVar("Outcome", Result, Audit)
_OPTION = re.compile(
    r"""
    (?<!\w)(?:'[^']*'|"[^"]*")  # a user's own name for something, which stays as it is
    | \bmethod="(?P<method>[\w-]+)"
    | \bmax_memory\ above\ (?P<bytes>[\d,]+)\ bytes
    | \b(?P<name>time_limit|max_memory|tol)\b
    """,
    re.VERBOSE,
)


def advise_flags(outcome: Outcome) -> Outcome:
    """The outcome, with flags in its messages."""
    changes: dict[str, Any] = {"message": with_flags(outcome.message)}
    if isinstance(outcome, Audit):
        changes["best"] = advise_flags(outcome.best)
    return replace(outcome, **changes)


def with_flags(message: str) -> str:
    """`time_limit` becomes `--time-limit`, `method="auto"` becomes `--method auto`, and so on."""
    return _OPTION.sub(_as_flag, message)


def _as_flag(match: re.Match[str]) -> str:
    if match["method"]:
        return f"--method {match['method']}"
    if match["bytes"]:
        mebibytes = math.ceil(int(match["bytes"].replace(",", "")) / 2**20)
        return f"--max-memory of {mebibytes} MiB or more"
    return f"--{match['name'].replace('_', '-')}" if match["name"] else match[0]
