"""Time the explorer's updates on 200 rows, from a control's change to the finished picture.

Run it as `python -m benchmarks.explorer`. The peer is matplotlib drawing the same users afresh.
"""

import io
import itertools
import statistics
import time

import numpy as np
from matplotlib.figure import Figure

import gsc_cvx as gsc
from gsc_cvx import plot


def main() -> None:
    centres = np.repeat([[-2.4, -1.2], [-0.6, 1.3], [0.6, -1.3], [2.4, 1.2]], 50, axis=0)
    X = centres + np.random.default_rng(3).normal(size=(200, 2)) / 2
    y = np.repeat([1, -1, -1, 1], 50)
    began = time.perf_counter()
    explorer = plot.explore(gsc.SoftMarginProblem(X, y, z=y, lam=0.1))
    print(f"opening, with the import of cvxpy and ipywidgets: {time.perf_counter() - began:.2f} s")

    changes = {
        "loss": ["logistic", "squared_hinge", "hinge"],
        "cost": ["1-norm", "∞-norm", "box, upwards only", "2-norm"],
        "users": ["gaming", "adversarial", "aligned"],
        "lam": [1e-4, 0.01],
        "budget": [0.5, 4.0, 1.0],
    }
    cycles = {name: itertools.cycle(values) for name, values in changes.items()}
    seconds = []
    for name in list(changes) * 5:
        began = time.perf_counter()
        explorer.controls[name].value = next(cycles[name])
        seconds.append(time.perf_counter() - began)
    peer = min(_redraw(explorer) for _ in range(3))
    median = statistics.median(seconds)
    print(f"{len(seconds)} updates: first {seconds[0]:.2f} s, median {median:.2f} s,", end=" ")
    print(f"slowest {max(seconds):.2f} s; {median / peer:.1f} times one picture of the users")


def _redraw(explorer: object) -> float:
    began, figure = time.perf_counter(), Figure()
    plot.boundary(explorer.shown, explorer.model, ax=figure.add_subplot())
    figure.savefig(io.BytesIO())
    return time.perf_counter() - began


if __name__ == "__main__":
    main()
