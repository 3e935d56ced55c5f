"""An MkDocs hook that writes the command's reference from its click definitions."""

import html
import inspect
from collections.abc import Iterator
from typing import Any

import click

from gsc_cvx.cli import main

PLACEHOLDER = "<!-- reference of gsc-cvx -->"


def on_page_markdown(markdown: str, **_: Any) -> str:
    """Put the reference in the place of its placeholder."""
    return markdown.replace(PLACEHOLDER, reference()) if PLACEHOLDER in markdown else markdown


def reference() -> str:
    """A section for each command, with its usage, its help text and a table of its options."""
    return "\n\n".join(_sections(click.Context(main, info_name="gsc-cvx")))


def _sections(context: click.Context) -> Iterator[str]:
    command = context.command
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    yield f"## {context.command_path}\n\n```text\n{usage}\n```"
    for paragraph in inspect.cleandoc(command.help or "").split("\n\n"):
        is_verbatim = paragraph.startswith("\b")  # click's mark for lines that it must not wrap
        yield f"```text{paragraph[1:]}\n```" if is_verbatim else paragraph
    records = filter(None, (parameter.get_help_record(context) for parameter in command.params))
    rows = [f"| <code>{_cell(flag)}</code> | {_cell(meaning)} |" for flag, meaning in records]
    if rows:
        yield "\n".join(["| Option | Meaning |", "|---|---|", *rows])
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from _sections(click.Context(subcommand, context, name))


def _cell(text: str) -> str:
    return html.escape(text).replace("|", "&#124;")
