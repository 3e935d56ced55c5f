"""Time regressions' solves and checks in turns with another checkout's, in processor seconds.

Run as `python -m benchmarks.regression_release PYTHON`, where PYTHON has the other gsc-cvx.
"""

import argparse
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

import gsc_cvx as gsc

ROUNDS = 3


def stackelberg(X: Any, **options: Any) -> Callable[[], Any]:
    random = np.random.default_rng(1)
    y = X @ random.normal(size=X.shape[1]) + random.normal(size=X.shape[0])
    return partial(gsc.StackelbergProblem, X, y, np.maximum(y, np.median(y)), **options)


def cases() -> dict[str, Callable[[], Any]]:
    """For each name, a call that makes the problem."""
    random, prices = np.random.default_rng(0), gsc.Prices([0.1, 1, np.inf])
    small, tall, square = (random.normal(size=s) for s in [(1600, 11), (60_000, 100), (2000, 800)])
    sparse = partial(sp.random_array, format="csr", random_state=random)
    wish = random.normal(size=2000)
    return {
        "small": stackelberg(small),
        "small mixture": stackelberg(small, gamma=prices),
        "tall": stackelberg(tall),
        "tall, weighted": stackelberg(tall, sample_weight=random.integers(1, 3, len(tall))),
        "tall mixture": stackelberg(tall, gamma=prices, ridge=1),
        "square, μ < 0": partial(gsc.SphereProblem, square, square[:, 0] / 2 + wish / 10),
        "sparse, wide": stackelberg(sparse((15_000, 30_000), density=1e-4)),
        "sparse, tall": stackelberg(sparse((200_000, 1000), density=3e-3)),
        "path": partial(gsc.StackelbergProblem, square[:, :300], square[:, 0] / 9 + wish / 2, wish),
    }


def least_time(work: Callable[[], Any]) -> float:
    """The least of as many runs as fit in a quarter of a second, and at least two."""
    times: list[float] = []
    while len(times) < 2 or sum(times) < 0.25:
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def measure() -> None:
    """Print each case's seconds to make and solve it, and to check it."""
    for name, make in cases().items():
        solve: Callable[[Any], Any] = gsc.solve
        if name == "path":
            solve = partial(gsc.solve_gamma_path, gammas=np.geomspace(1e-3, 1e3, 100))
        check = partial(gsc.verify, make(), gsc.solve(make()).certificate)
        print(least_time(lambda: solve(make())), least_time(check))  # noqa: B023


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", nargs="?", help="the other interpreter; without it, only times")
    other = parser.parse_args().python
    if other is None:
        with warnings.catch_warnings(action="ignore", category=gsc.ModelWarning):
            return measure()
    with tempfile.TemporaryDirectory() as folder:  # so that each imports its own package
        runs = [
            subprocess.check_output([python, __file__], cwd=folder, text=True).split()
            for python in [sys.executable, other] * ROUNDS
        ]
    ours, theirs = np.array(runs, dtype=float).reshape(ROUNDS, 2, -1, 2).min(axis=0)
    print(f"{'':16}{'solve, ms':>10}{'ratio':>7}{'check, ms':>11}{'ratio':>7}")
    for name, own, ratio in zip(cases(), 1000 * ours, ours / theirs, strict=True):
        print(f"{name:16}{own[0]:10.2f}{ratio[0]:7.2f}{own[1]:11.2f}{ratio[1]:7.2f}")


if __name__ == "__main__":
    main()
