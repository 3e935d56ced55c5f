"""The loop that every gradient method runs in, and what it returns."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from gsc_cvx.certificate import Status
from gsc_cvx.control.limits import Control
from gsc_cvx.data.validation import Array

# The point to return if training ends here, and the trace's new entries.
Step: TypeAlias = tuple[Array, Iterable[float]]


@dataclass(frozen=True, eq=False)
class Training:
    """A trained model. Nothing is proven about it; `certify` takes it as it is.

    Attributes:
        coef: The weights.
        intercept: The intercept; zero where there is none.
        trace: The objective at the start, and after each epoch or step.
        ending: `time_limit` or `interrupted` if training was cut short, else `unproven`.
    """

    coef: Array
    intercept: float
    trace: Array = field(repr=False)
    ending: Status = Status.UNPROVEN


def run_steps(
    steps: Iterator[Step], model: Callable[[Array], tuple[Array, float]], control: Control
) -> Training:
    """Run a method until it ends, or until the clock, the callback or Ctrl-C ends it.

    The first step is the start. `model` turns a point into coef and intercept.
    """
    point, values = next(steps)
    trace, ending = list(values), Status.UNPROVEN
    try:
        while ending is Status.UNPROVEN:
            if control.report(trace[-1]):
                ending = Status.INTERRUPTED
            elif control.remaining <= 0:
                ending = Status.TIME_LIMIT
            elif step := next(steps, None):
                point, values = step
                trace.extend(values)
            else:
                break
    except KeyboardInterrupt:
        ending = Status.INTERRUPTED
    return Training(*model(point), np.array(trace), ending)
