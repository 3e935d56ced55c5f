"""The options that say how to read a data file and prepare its columns."""

import click
from msgspec.structs import asdict

from gsc_cvx.cli.options import Options, bundle, columns, option
from gsc_cvx.files.prepare.choices import Choices
from gsc_cvx.files.prepare.preparation import Roles
from gsc_cvx.files.readers.table import Reading

file_form = bundle(
    option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    option("--encoding", metavar="NAME", help="The encoding of a text file, if not UTF-8."),
    option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if in doubt."),
    option(
        "--format",
        type=click.Choice(["csv", "excel", "parquet", "libsvm"]),
        help="The file's format, if its content does not tell.",
    ),
)
drop_incomplete = option(
    "--drop-incomplete", is_flag=True, help="Leave out rows with an empty cell, and say how many."
)
preparing = bundle(
    columns("--features", "Use only these columns as features."),
    columns("--drop", "Do not use these columns."),
    columns("--categorical", "One-hot encode these columns, whatever they hold."),
    option("--standardize", is_flag=True, help="Give each feature a standard deviation of 1."),
    drop_incomplete,
    option(
        "--n-features",
        metavar="N",
        type=click.IntRange(1),
        help="The number of features of a LIBSVM file.",
    ),
    file_form,
)


def reading_of(options: Options) -> Reading:
    """The options of `file_form` as one record."""
    return Reading(options["format"], options["sheet"], options["encoding"], options["decimal"])


def reading_flags(options: Options) -> list[str]:
    """The options of `file_form` as they are typed, for a command that reads the same file."""
    return [f"--{name}={value}" for name, value in asdict(reading_of(options)).items() if value]


def choices_of(options: Options, roles: Roles, *, classify: bool) -> Choices:
    """The options of `preparing`, with --positive, --threshold and --no-intercept."""
    names = ("features", "drop", "categorical", "n_features", "standardize", "drop_incomplete")
    return Choices(
        reading=reading_of(options),
        roles=roles,
        classify=classify,
        positive=options.get("positive"),
        threshold=options.get("threshold"),
        fit_intercept=not options["no_intercept"],
        **{name: options[name] for name in names},
    )
