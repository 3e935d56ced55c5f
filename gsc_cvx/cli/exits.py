"""Exit statuses. A failure must never end with 1, which says that something was refuted."""

import io
import os
import sys
import traceback
from enum import IntEnum
from typing import Any, NoReturn, TextIO

import click

from gsc_cvx.cli import interrupts
from gsc_cvx.cli.invocation import Invocation
from gsc_cvx.errors import GscError, names_flags
from gsc_cvx.evaluation.text import printable


class Exit(IntEnum):
    """How the command ended."""

    PROVEN = 0
    REFUTED = 1
    BAD_INPUT = 2
    UNPROVEN = 3
    INTERNAL_ERROR = 70
    INTERRUPTED = 130
    BROKEN_PIPE = 141


def remark(text: str) -> None:
    """Print to standard error. If its terminal or pipe has closed, the work still goes on."""
    try:
        click.echo(text, err=True)
    except OSError:
        _discard(sys.stderr)


def _discard(stream: TextIO) -> None:
    # Python flushes the stream once more as it exits.
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def leave(status: Exit, message: str = "") -> NoReturn:
    """End the command, with a last line on standard error if there is one."""
    if message:
        remark("\n".join(map(printable, message.split("\n"))))
    raise click.exceptions.Exit(int(status))


class Program(click.Group):
    """Turns each way of failing into one line and its exit status."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        Invocation(tuple(args)).remember(ctx)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        before = names_flags.set(True)
        try:
            with interrupts.handling():
                return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except KeyboardInterrupt:
            leave(Exit.INTERRUPTED, "Interrupted.")
        except BrokenPipeError:
            _discard(sys.stdout)
            leave(Exit.BROKEN_PIPE)
        except GscError as error:
            leave(Exit.BAD_INPUT, f"Error: {error}")
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            leave(Exit.BAD_INPUT, f"Error: {place}{error.strerror or error}")
        except MemoryError:
            leave(Exit.BAD_INPUT, "Error: there is not enough memory for this data")
        except Exception:
            if interrupts.received.is_set():  # an import that was cut short fails in many ways
                leave(Exit.INTERRUPTED, "Interrupted.")
            remark(traceback.format_exc())
            message = "This is a fault in gsc-cvx, and says nothing of the result."
            leave(Exit.INTERNAL_ERROR, message)
        finally:
            names_flags.reset(before)
