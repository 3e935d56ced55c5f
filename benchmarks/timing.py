"""Time several calls in turns, so that all meet the same drift in the machine's speed."""

import time
from collections.abc import Callable

import numpy as np


def in_turns(*calls: Callable[[], object], turns: int) -> np.ndarray:
    """Their seconds, with a row for each call and a column for each turn."""
    seconds = np.empty((len(calls), turns))
    for turn in range(turns):
        for place, call in enumerate(calls):
            began = time.perf_counter()
            call()
            seconds[place, turn] = time.perf_counter() - began
    return seconds
