"""The parts of the SVM benchmark where the relaxation is exact."""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from subprocess import DEVNULL

import numpy as np

import gsc_cvx as gsc
from benchmarks import svm_peers
from benchmarks.svm_bench import Bench, judge

_FIRST_SOLVE = (
    "import gsc_cvx as gsc; "
    "gsc.solve(gsc.SoftMarginProblem([[0], [1], [3]], [1, -1, 1], {z}, lam=0.1))"
)
_TWO_FEATURES = (
    "import gsc_cvx as gsc; from gsc_cvx import catalogue; "
    "data = catalogue.load('banknote-budget2-noise0').problem; "
    "gsc.solve(gsc.SoftMarginProblem(data.X[:, 2:], data.y, data.y))"
)
_WAIT_FOR_ALL = "import tests.compile_kernels"


def beside_cone_solvers(bench: Bench) -> None:
    """Mixed users beside the cone solvers, and a budget of 0 beside LIBLINEAR."""
    for rows in (300,) if bench.quick else (10_000, 50_000):
        cone_solvers = [
            partial(svm_peers.through_cvxpy, solver=solver, time_limit=bench.time_limit)
            for solver in svm_peers.cone_solvers()
        ]
        for budget, peers in ((0.5, cone_solvers), (0.0, [svm_peers.liblinear])):
            make, name = mixed_users(rows, budget), f"{rows:,} × 50, budget {budget:g}"
            seconds, ours = bench.time(partial(_solve_new, make), repeats=7)
            checking = bench.time(lambda make=make, ours=ours: gsc.verify(make(), ours.certificate))
            row = {"solver": "gsc-cvx", "seconds": seconds, "status": str(ours.status)}
            bench.add({"instance": name} | row | {"above bound": ours.gap, "verify": checking[0]})
            for peer in peers:
                run = bench.time(partial(peer, make()))[1]
                ratio = {"times ours": run.seconds / seconds}
                bench.add({"instance": name} | judge(run, make(), ours) | ratio)


def scaling(bench: Bench) -> None:
    """Time and memory as the rows grow."""
    for rows in (3000,) if bench.quick else (10_000, 100_000, 1_000_000):
        make = mixed_users(rows, 0.5)
        seconds, result = bench.time(partial(_solve_new, make))
        tracemalloc.start()
        gsc.solve(make())
        peak = tracemalloc.get_traced_memory()[1] / make().X.nbytes
        tracemalloc.stop()
        bench.add({"rows": rows, "seconds": seconds, "gap": result.gap, "extra memory / X": peak})


def paths(bench: Bench) -> None:
    """Twenty values, against the median of twenty separate solves."""
    lams, budgets = np.geomspace(0.1, 0.001, 20), np.linspace(0.1, 1, 20)
    for rows in (300,) if bench.quick else (10_000, 200_000):
        make, repeats = mixed_users(rows, 0.5), 1 if bench.quick else 7
        for name, path, values in (
            ("lam", gsc.solve_lam_path, lams),
            ("budget", gsc.solve_budget_path, budgets),
        ):
            whole = partial(_follow_new, path, make, values)
            works = [whole, *(partial(_solve_new, make, **{name: value}) for value in values)]
            # Both sides meet the same drift in speed. The best run would favour the shorter job.
            turns = [[bench.time(work, 1)[0] for work in works] for _ in range(repeats)]
            seconds, *alone = np.median(turns, axis=0)
            row = {"rows": rows, "path": name, "seconds": seconds}
            worst = max(result.gap for result in whole())
            bench.add(row | {"times one solve": seconds / np.median(alone), "worst gap": worst})


def startup(bench: Bench) -> None:
    """A new process, from its start to its exit, with the compiled cache full or empty."""
    readme = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
    scripts = {
        "convex": _FIRST_SOLVE.format(z="1"),
        "three rows": _FIRST_SOLVE.format(z="[1, -1, 1]"),
        "two features": _TWO_FEATURES,
        "README": readme.split("```python")[1].split("```")[0],
    }

    def seconds(script: str, **variables: str) -> float:
        environment = os.environ | {"GSC_CVX_WAIT_FOR_COMPILER": "0"} | variables
        began = time.perf_counter()
        subprocess.run([sys.executable, "-c", script], env=environment, check=True, stdout=DEVNULL)
        return time.perf_counter() - began

    if not bench.quick:
        seconds(_WAIT_FOR_ALL)
    for name in list(scripts)[: 2 if bench.quick else None]:
        bench.add({"first solve": name, "cache": "full", "seconds": seconds(scripts[name])})
    for name in () if bench.quick else ("two features", "README"):
        with tempfile.TemporaryDirectory() as empty:
            first = seconds(scripts[name], NUMBA_CACHE_DIR=empty)
            whole = first + seconds(_WAIT_FOR_ALL, NUMBA_CACHE_DIR=empty)
        bench.add({"first solve": name, "cache": "empty", "seconds": first, "all compiled": whole})


def _follow_new(
    path: Callable[..., list[gsc.Result]],
    make: Callable[..., gsc.SoftMarginProblem],
    values: np.ndarray,
) -> list[gsc.Result]:
    return path(make(), values)


def _solve_new(make: Callable[..., gsc.SoftMarginProblem], **options: float) -> gsc.Result:
    return gsc.solve(make(**options))


def mixed_users(rows: int, budget: float) -> Callable[..., gsc.SoftMarginProblem]:
    """Standard normal features, a noisy linear label, and 30% adversaries among aligned users."""
    generator = np.random.default_rng(0)
    X, direction = generator.normal(size=(rows, 50)), generator.normal(size=50)
    scores = X @ direction / np.linalg.norm(direction) + 0.3 * generator.normal(size=rows)
    y = np.where(scores > 0, 1.0, -1.0)
    z = np.where(np.arange(rows) % 10 < 3, -y, y)
    return partial(gsc.SoftMarginProblem, X, y, z, budget=budget)
