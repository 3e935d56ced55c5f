"""The options that several commands share."""

import math
import os
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, TypeAlias, get_args

import click

from gsc_cvx import errors
from gsc_cvx.control.settings import Settings
from gsc_cvx.files.prepare.preparation import Users

Options: TypeAlias = dict[str, Any]
INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT_FILE = click.Path(dir_okay=False, readable=False, writable=True, path_type=Path)
POSITIVE = click.FloatRange(0, min_open=True)
TOLERANCE = click.FloatRange(0, 1, min_open=True, max_open=True)


def bundle(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """One decorator that adds several options, in this order."""

    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def option(*names: str, help: str, **attributes: Any) -> Callable[[Any], Any]:
    """`click.option`, with its default shown."""
    return click.option(*names, help=help, show_default="default" in attributes, **attributes)


def columns(name: str, help: str) -> Callable[[Any], Any]:
    """An option that takes column names, repeated or with commas between them."""
    return option(name, metavar="COLS", multiple=True, help=help)


def typed(options: Options) -> list[str]:
    """The names of the options that the user gave."""
    source = click.get_current_context().get_parameter_source
    return [name for name in options if source(name) is click.core.ParameterSource.COMMANDLINE]


def exclude(options: Options, first: str, second: str) -> None:
    """Refuse two options that contradict each other."""
    if {first, second} <= set(typed(options)):
        flags = f"{errors.option(first)} and {errors.option(second)}"
        raise click.UsageError(f"{flags} exclude each other; give one of them")


def refuse(options: Options, names: Collection[str], why: str) -> None:
    """Refuse options that would have no effect."""
    for name in typed(options):
        if name in names:
            raise click.UsageError(f"{errors.option(name)} does not apply: {why}")


def require_writable(out: Path | None, *inputs: Path, flag: str = "--out") -> None:
    """Find out before the work, not after it, that its outcome cannot be saved."""
    if out is None or (out.exists() and not out.is_file()):
        return
    if out.exists() and any(out.samefile(path) for path in inputs):
        raise click.UsageError(f"{flag} {out} would overwrite an input file")
    folder = Path(os.path.realpath(out)).parent
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise click.UsageError(f"{flag} {out}: {folder} is not a folder that can be written to")


def require_outputs(options: Options, *inputs: Path) -> None:
    """`require_writable`, for the result file and the report."""
    out, report = options["out"], options["report"]
    require_writable(out, *inputs)
    require_writable(report, *inputs, flag="--report")
    if out and report and os.path.realpath(out) == os.path.realpath(report):
        raise click.UsageError(f"--out and --report both name {out}; give each its own file")


def _scales(_: click.Context, __: click.Parameter, given: list[str]) -> list[tuple[str, float]]:
    scales = []
    for text in given:
        pairs = text.split(",") if all("=" in part for part in text.split(",")) else [text]
        for pair in pairs:
            name, _equals, number = pair.rpartition("=")
            try:
                scale = float(number)
            except ValueError:
                scale = math.nan
            if not name or not 0 < scale < math.inf:
                raise click.BadParameter(
                    f"{pair!r} is not COL=COST with a positive number for COST"
                )
            scales.append((name, scale))
    return scales


as_json = option("--json", "as_json", is_flag=True, help="Print one JSON object, not a summary.")
users = option(
    "--users",
    type=click.Choice(get_args(Users), case_sensitive=False),
    help="Users want +1 (gaming), the wrong label (adversarial) or the right one (aligned).",
)

_weight = option("--weight", metavar="COL", help="The column of sample weights.")
roles = bundle(
    option("--label", metavar="COL", help="The column of true labels. LIBSVM files need none."),
    option("--positive", metavar="VALUE", help="The label that is +1."),
    option("--threshold", metavar="T", type=float, help="Labels at or above T are +1."),
    option("--side", "--target", metavar="COL", help="The column of what users want."),
    users,
    option("--budget-column", metavar="COL", help="The column of each user's own budget."),
    _weight,
)

_features = bundle(
    option("--no-intercept", is_flag=True, help="Fix the intercept at 0."),
    columns("--immutable", "Nobody can change these features."),
    columns("--movable", "Users can change only these features."),
    option("--movable-text", is_flag=True, help="Let users change text columns too."),
    option(
        "--scale",
        metavar="COL=COST",
        multiple=True,
        callback=_scales,
        help="The cost of one unit of a feature (with --standardize, of one standard deviation).",
    ),
)
_search = bundle(
    option("--tol", metavar="GAP", type=TOLERANCE, default=Settings.tol, help="The gap to prove."),
    option(
        "--time-limit",
        metavar="SECONDS",
        type=click.FloatRange(0),
        default=Settings.time_limit,
        help="When to stop with the best model so far.",
    ),
    option("--threads", metavar="N", type=click.IntRange(1), help="Threads for the search."),
    option(
        "--max-memory",
        metavar="MIB",
        type=POSITIVE,
        default=Settings.max_memory / 2**20,
        help="The memory that the search may hold.",
    ),
    option("--out", metavar="RESULT", type=OUTPUT_FILE, help="Save the best model and its proof."),
    option(
        "--report",
        metavar="FILE.html",
        type=OUTPUT_FILE,
        help="Write a page with the verdict, the weights and pictures. Needs the extra 'plot'.",
    ),
    as_json,
)
method = option(
    "--method", metavar="NAME", default="auto", help="The solver; a wrong name lists them."
)

svm = bundle(
    click.argument("file", type=INPUT_FILE),
    roles,
    option("--hard", is_flag=True, help="Maximise the margin, and allow no mistakes."),
    option("--lam", metavar="X", type=POSITIVE, default=0.01, help="The regulariser's weight."),
    option(
        "--budget",
        metavar="X",
        type=click.FloatRange(0),
        default=2.0,
        help="The most that a user spends on moving.",
    ),
    option("--norm", type=click.Choice(["1", "2", "inf"]), default="2", help="The cost of a move."),
    _features,
    _search,
)
regress = bundle(
    click.argument("file", type=INPUT_FILE),
    option("--label", metavar="COL", help="The column of true values. LIBSVM files need none."),
    option(
        "--target",
        "side",
        metavar="COL",
        required=True,
        help="The predictions that providers want.",
    ),
    _weight,
    option("--gamma", metavar="X", type=POSITIVE, default=0.1, help="The price of moving."),
    _features,
    _search,
)
