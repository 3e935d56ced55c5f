"""The line that a terminal shows during a long search."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from gsc_cvx.control.settings import Progress


@contextmanager
def progress_display(time_limit: float) -> Iterator[Callable[[Progress], None]]:
    """A function that draws a search's progress on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda progress: None
        return
    from rich import progress as rich
    from rich.console import Console

    columns = rich.SpinnerColumn(), rich.TimeElapsedColumn(), rich.TextColumn("{task.description}")
    console = Console(stderr=True)
    display = rich.Progress(*columns, console=console, transient=True, redirect_stdout=False)
    task = display.add_task("Solving", total=None)
    display.start()
    try:
        yield lambda progress: display.update(task, description=_describe(progress, time_limit))
    finally:
        with suppress(OSError):  # the terminal has closed, and there is a result to save
            display.stop()


def _describe(progress: Progress, time_limit: float) -> str:
    parts = [f"best {progress.objective:.6g}"]
    if math.isfinite(progress.bound):
        parts += [f"gap {progress.gap:.3%}", f"{progress.nodes:,} nodes"]
    if math.isfinite(time_limit):
        parts.append(f"{max(time_limit - progress.seconds, 0):.0f} s left")
    return f"{', '.join(parts)} (Ctrl-C stops)"
