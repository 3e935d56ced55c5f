"""The options that several commands share."""

import math
import os
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, get_args

import click

from gsc_cvx import errors
from gsc_cvx.control.settings import Settings
from gsc_cvx.files.prepare.choices import find_columns
from gsc_cvx.files.prepare.preparation import Users
from gsc_cvx.files.readers.table import Table

Options: TypeAlias = dict[str, Any]
INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT_FILE = click.Path(dir_okay=False, readable=False, writable=True, path_type=Path)


class Number(click.FloatRange):
    """A range of numbers that refuses NaN, which passes every comparison with a limit."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail(f"{value!r} is not a number.", param, ctx)
        return number


FINITE = Number(-math.inf, math.inf, min_open=True, max_open=True)
POSITIVE = Number(0, min_open=True)
NONNEGATIVE = Number(0)
FRACTION = Number(0, 1, min_open=True, max_open=True)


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


def choice(name: str, values: Sequence[str], help: str, **attributes: Any) -> Callable[[Any], Any]:
    """An option that takes one of a few words."""
    return option(name, type=click.Choice(values), help=help, **attributes)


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
    out, report = options.get("out"), options.get("report")
    require_writable(out, *inputs)
    require_writable(report, *inputs, flag="--report")
    if out and report and os.path.realpath(out) == os.path.realpath(report):
        raise click.UsageError(f"--out and --report both name {out}; give each its own file")


class Amount(NamedTuple):
    """A number for a column, or for every column that can move if the name is empty."""

    column: str
    value: float
    in_deviations: bool = False


def amounts(
    name: str, help: str, *, metavar: str, accepts: Callable[[Amount], bool], rule: str
) -> Callable[[Any], Any]:
    """An option that takes COL=NUMBER, repeated or with commas between them."""

    def parse(_: click.Context, __: click.Parameter, given: list[str]) -> list[Amount]:
        parsed = []
        for text in given:
            # A comma may also be part of a column's name.
            parts = text.split(",")
            is_list = all("=" in part or not math.isnan(_amount(part).value) for part in parts)
            for part in parts if is_list and "=" in parts[-1] else [text]:
                parsed.append(amount := _amount(part))
                if math.isnan(amount.value) or not accepts(amount):
                    raise click.BadParameter(f"{part!r} is not {metavar} {rule}")
        return parsed

    return option(name, metavar=metavar, multiple=True, callback=parse, help=help)


def _amount(text: str) -> Amount:
    column, _, number = text.strip().rpartition("=")
    try:
        return Amount(column, float(number.removesuffix("sd")), number.endswith("sd"))
    except ValueError:
        return Amount(column, math.nan)


def numbers(name: str, help: str, *, within: click.FloatRange) -> Callable[[Any], Any]:
    """An option that takes one number, or several with commas between them."""

    def parse(context: click.Context, parameter: click.Parameter, text: str | None) -> list[float]:
        parts: list[Any] = [] if text is None else text.split(",")
        return [within.convert(part, parameter, context) for part in parts]

    return option(name, metavar="X[,X...]", callback=parse, help=help)


def features_named(
    flag: str, typed: Sequence[str], table: Table, known: Collection[str]
) -> set[str]:
    """The columns that an option names, each of which must be among the `known` features."""
    names = find_columns(table, typed)
    for name in names:
        if name not in known:
            raise errors.InvalidInput(
                f"{errors.option(flag)} names {name!r}, which is not used as a feature"
            )
    return set(names)


as_json = option("--json", "as_json", is_flag=True, help="Print one JSON object, not a summary.")
users = option(
    "--users",
    type=click.Choice(get_args(Users), case_sensitive=False),
    help="Users want +1 (gaming), the wrong label (adversarial) or the right one (aligned).",
)

label = option("--label", metavar="COL", help="The column of true labels. LIBSVM files need none.")
weight = option("--weight", metavar="COL", help="The column of sample weights.")
target = option("--target", metavar="COL", help="The column of predictions that providers want.")
roles = bundle(
    label,
    option("--positive", metavar="VALUE", help="The label that is +1, which gaming users want."),
    option("--threshold", metavar="T", type=float, help="Labels at or above T are +1."),
    option("--side", metavar="COL", help="The column of the labels that users want."),
    users,
    option("--budget-column", metavar="COL", help="The column of each user's own budget."),
    weight,
)
tol = option("--tol", metavar="GAP", type=FRACTION, default=Settings.tol, help="The gap to prove.")
time_limit = option(
    "--time-limit",
    metavar="SECONDS",
    type=NONNEGATIVE,
    default=Settings.time_limit,
    help="The time for the whole command, after which it keeps the best model so far.",
)
search = bundle(
    tol,
    time_limit,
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
        help="Write a page with the verdict, the model and its proof. Needs the extra 'plot'.",
    ),
    as_json,
)
method = option(
    "--method", metavar="NAME", default="auto", help="The solver; a wrong name lists them."
)
