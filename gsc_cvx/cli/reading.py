"""The options that say how to read a data file and prepare its columns."""

from typing import get_args

import click
from msgspec.structs import asdict

from gsc_cvx.cli.options import Options, bundle, choice, columns, option
from gsc_cvx.files.prepare.choices import Choices
from gsc_cvx.files.prepare.preparation import Roles
from gsc_cvx.files.readers.table import Format, Reading, Separator

file_form = bundle(
    option(
        "--header/--no-header",
        default=None,
        help="The file has a row of names even if they look like data; or it has none, and its "
        "columns are called 1, 2, ...",
    ),
    columns("--names", "The names of the columns of a file without a header."),
    option(
        "--missing",
        metavar="VALUES",
        multiple=True,
        help="Codes that mark a missing cell, such as -9; COL=VALUE for one column only.",
    ),
    choice("--separator", get_args(Separator), "The separator, if in doubt."),
    option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    option("--encoding", metavar="NAME", help="The encoding of a text file, if not UTF-8."),
    choice("--decimal", [".", ","], "The decimal mark, if in doubt."),
    choice("--format", get_args(Format), "The file's format, if its name and content do not tell."),
)
drop_incomplete = option(
    "--drop-incomplete", is_flag=True, help="Leave out rows with an empty cell, and say how many."
)
choosing = bundle(
    columns("--features", "Use only these columns as features."),
    columns("--drop", "Do not use these columns."),
    columns("--categorical", "Take these columns as categories, whatever they hold."),
    drop_incomplete,
    file_form,
)
preparing = bundle(
    option("--standardize", is_flag=True, help="Give each feature a standard deviation of 1."),
    option(
        "--fill-missing",
        is_flag=True,
        help="Give a missing number its column's median and a 0/1 feature, and missing text a "
        "category.",
    ),
    option(
        "--keep-rare",
        is_flag=True,
        help="Give each category a weight of its own, even if it has under 5 rows, whose labels "
        "that weight can give away.",
    ),
    option(
        "--n-features",
        metavar="N",
        type=click.IntRange(1),
        help="The number of features of a LIBSVM file.",
    ),
    choosing,
)


def reading_flags(options: Options) -> list[str]:
    """The options of `file_form` as they are typed, for a command that reads the same file."""
    given = {k: v for k, v in asdict(Reading.of(options)).items() if v is not None}
    flags = ["--header" if given.pop("header") else "--no-header"] if "header" in given else []
    for name, value in given.items():
        flags.append(f"--{name}={','.join(value) if isinstance(value, list) else value}")
    return flags


def choices_of(options: Options, roles: Roles, *, classify: bool, raw: bool = False) -> Choices:
    """The options of `preparing` or, for a `raw` table, of `choosing`.

    Any --positive, --threshold, --group and --no-intercept are among them.
    """
    names = ["features", "drop", "categorical", "drop_incomplete"]
    if not raw:
        names += ["n_features", "standardize", "fill_missing", "keep_rare"]
    groups = options.get("group") or ()
    return Choices(
        reading=Reading.of(options),
        roles=roles,
        classify=classify,
        positive=options.get("positive"),
        threshold=options.get("threshold"),
        groups=[groups] if isinstance(groups, str) else groups,
        raw=raw,
        fit_intercept=not options.get("no_intercept"),
        **{name: options[name] for name in names},
    )
