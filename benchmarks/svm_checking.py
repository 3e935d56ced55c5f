"""The time that `verify` takes, on certificates of every shape.

The first run solves the problems and keeps them in a file. Let an older release make that file, and
then run both releases on it in turns. `--scorecard` times a million rows with three budgets.
"""

import argparse
import pickle
import time
import tracemalloc
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from timeit import repeat
from typing import Any

import numpy as np
import scipy.sparse as sp

import gsc_cvx as gsc
from gsc_cvx import catalogue


def problems() -> Iterator[tuple[str, Any]]:
    """Large trees on few rows, and single duals on many."""
    for name in ("heart-budget0.5-noise0", "wine_red-budget0.5-noise0", "wine_red-hard3"):
        yield name, catalogue.load(name).problem
    random = np.random.default_rng(0)
    X = random.normal(size=(200_000, 30))
    y = np.sign(X[:, 0] + X[:, 1] + random.normal(size=len(X)))
    few = y[:300], y[:300]
    yield "a hard tree", gsc.HardMarginProblem(X[:300, :12], *few)
    yield (
        "a lasso's tree",
        gsc.SoftMarginProblem(X[:300, :9], *few, penalty=gsc.Penalty(lasso=0.01)),
    )
    yield "a logistic tree", gsc.SoftMarginProblem(X[:300, 2:8], *few, loss="logistic")
    yield "tall, hinge", gsc.SoftMarginProblem(X, y, 1)
    yield "tall, logistic", gsc.SoftMarginProblem(X, y, 1, loss="logistic")
    places = random.integers(20_000, size=(2, 800_000))
    sparse = sp.csr_array((random.random(800_000), tuple(places)))
    labels = np.sign(sparse @ random.normal(size=sparse.shape[1]))
    yield "sparse", gsc.SoftMarginProblem(sparse, labels, 1, budget=0.1, lam=1e-4)


def time_checks(path: Path) -> None:
    """Print each check's least time, and its bound's share above the one in the file."""
    if not path.exists():
        solved = {name: (p, gsc.solve(p, time_limit=5, threads=1)) for name, p in problems()}
        path.write_bytes(pickle.dumps(solved))
    for name, (problem, result) in pickle.loads(path.read_bytes()).items():
        check = partial(gsc.verify, problem, result.certificate)
        seconds = min(repeat(check, repeat=5, number=1))
        print(f"{name:28}{1000 * seconds:9.1f} ms {check() / result.bound - 1:+9.0e}")


def time_scorecard(rows: int = 1_000_000) -> None:
    """Print the time and the memory of checking one dual, with 6 of 20 columns movable."""
    random = np.random.default_rng(0)
    X = random.normal(size=(20, rows)).T
    y = np.sign(X[:, 0] + random.normal(size=rows))
    room = dict.fromkeys(range(6), 0.3)
    budget, cost = gsc.Budgets([0, 0.5, 1]), gsc.BoxCost(room, room)
    problem = gsc.ScorecardProblem(X, y, 1, budget=budget, cost=cost)
    weights = sum(bins.count - 1 for bins in problem.column_bins)
    empty = gsc.MarginCertificate.from_dual(np.zeros(0))
    certificate = gsc.MarginCertificate(**vars(empty) | {"points": np.zeros((1, 2 * weights + 1))})
    tracemalloc.start()
    began = time.process_time()
    gsc.verify(problem, certificate)
    seconds, peak = time.process_time() - began, tracemalloc.get_traced_memory()[1]
    print(f"{rows:,} rows: {seconds:.1f} s, and {peak / X.nbytes:.2f} times the memory of X")


def main() -> None:
    """Run what the arguments ask for."""
    parser = argparse.ArgumentParser(description=__doc__)
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("--file", type=Path, help="of this benchmark's own solved problems")
    choice.add_argument("--scorecard", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    if arguments.scorecard:
        time_scorecard()
    else:
        time_checks(arguments.file)


if __name__ == "__main__":
    main()
