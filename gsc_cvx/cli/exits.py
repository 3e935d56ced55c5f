"""Exit statuses. A failure must never end with 1, which says that something was refuted."""

import io
import os
import sys
import traceback
from enum import IntEnum
from typing import Any, NoReturn

import click

from gsc_cvx.cli import interrupts
from gsc_cvx.errors import GscError
from gsc_cvx.report.text import printable


class Exit(IntEnum):
    """How the command ended."""

    PROVEN = 0
    REFUTED = 1
    BAD_INPUT = 2
    UNPROVEN = 3
    INTERNAL_ERROR = 70
    INTERRUPTED = 130
    BROKEN_PIPE = 141


def leave(status: Exit, message: str = "") -> NoReturn:
    """End the command, with a last line on standard error if there is one."""
    if message:
        click.echo(printable(message), err=True)
    raise click.exceptions.Exit(int(status))


class Program(click.Group):
    """Turns each way of failing into one line and its exit status."""

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with interrupts.remembering():
                return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except KeyboardInterrupt:
            leave(Exit.INTERRUPTED, "Interrupted.")
        except BrokenPipeError:
            # Python flushes standard output once more as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            leave(Exit.BROKEN_PIPE)
        except GscError as error:
            leave(Exit.BAD_INPUT, f"Error: {error}")
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            leave(Exit.BAD_INPUT, f"Error: {place}{error.strerror or error}")
        except MemoryError:
            leave(Exit.BAD_INPUT, "Error: there is not enough memory for this data")
        except Exception:
            if interrupts.pressed.is_set():  # an import that was cut short fails in many ways
                leave(Exit.INTERRUPTED, "Interrupted.")
            traceback.print_exc()
            leave(
                Exit.INTERNAL_ERROR, "This is a fault in gsc-cvx, and says nothing of the result."
            )
