"""The parts of the SVM benchmark on searches that are resumed, or spread over a cluster."""

import importlib.util
import time
from typing import Any

import gsc_cvx as gsc
from benchmarks.svm_bench import TOLERANCE, Bench
from benchmarks.svm_proofs import variants
from gsc_cvx import catalogue

_MANY_WORKERS = 64


def open_instances(bench: Bench) -> None:
    """The two instances that no search has finished. They need `--data-dir`."""
    if not bench.data_dir or bench.quick:
        return
    spam = catalogue.load("spambase-budget2-noise0", bench.data_dir).problem
    box = {"lam": 1e-3, "budget": 1, "cost": gsc.BoxCost(1, 1)}
    for name, problem in {
        "spambase, BoxCost(1, 1)": gsc.SoftMarginProblem(spam.X, spam.y, spam.y, **box),
        "credit, budget 2": catalogue.load("credit-budget2-noise0", bench.data_dir).problem,
    }.items():
        result = gsc.solve(problem, time_limit=bench.time_limit)
        row = {"objective": f"{result.objective:.7g}", "gap": result.gap}
        bench.add({"instance": name, "nodes": result.details["nodes"]} | row)


def resumed(bench: Bench) -> None:
    """Four short runs, each resuming the last, beside one as long as three of them."""
    name = "credit-budget2-noise0" if bench.data_dir and not bench.quick else "heart-budget2-noise0"
    problem, result = catalogue.load(name, bench.data_dir).problem, None
    for run in range(1, 5):
        result = gsc.solve(problem, time_limit=bench.time_limit / 10, resume=result)
        bench.add({"run": f"{run} of 4", "seconds": result.seconds, "gap": result.gap})
    result = gsc.solve(problem, time_limit=0.3 * bench.time_limit)
    bench.add({"run": "in one piece", "seconds": result.seconds, "gap": result.gap})


def on_a_cluster(bench: Bench) -> None:
    """One and two threads, and as many workers of one thread in processes on this machine."""
    if not importlib.util.find_spec("distributed"):
        bench.add({"workers": "Dask is not installed"})
        return
    from distributed import Client

    cases = [("wine_red", catalogue.load("wine_red-budget2-noise0").problem, TOLERANCE)]
    if not bench.quick:
        cases = [("heart, column 3", list(variants().values())[1], TOLERANCE)]
    if bench.data_dir and not bench.quick:
        credit = catalogue.load("credit-budget2-noise0", bench.data_dir).problem
        cases.append(("credit, to a gap of 1.5%", credit, 0.015))
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "set_as_default": False}
    options |= {"protocol": "tcp", "processes": not bench.quick}
    for workers in (1,) if bench.quick else (1, 2):
        for name, problem, tol in cases:
            result = gsc.solve(problem, tol=tol, threads=workers, time_limit=None)
            bench.add({"instance": name, "threads": workers, "seconds": result.seconds})
        with Client(n_workers=workers, threads_per_worker=1, **options) as client:
            if not bench.quick:  # so that each worker has loaded the kernels
                gsc.solve(catalogue.load("heart-budget2-noise0").problem, client=client)
            for name, problem, tol in cases:
                row = _cluster_row(problem, tol, client)
                bench.add({"instance": name, "workers": workers} | row)


def _cluster_row(problem: gsc.SoftMarginProblem, tol: float, client: Any) -> dict[str, Any]:
    """The estimate shares the subtrees' time out evenly, and leaves this process's as it is."""
    from distributed import get_task_stream

    began = time.process_time()
    with get_task_stream(client) as stream:
        result = gsc.solve(problem, tol=tol, client=client, time_limit=None)
    here = time.process_time() - began
    steps = (step for task in stream.data for step in task["startstops"])
    jobs = [step["stop"] - step["start"] for step in steps if step["action"] == "compute"]
    return {
        "seconds": result.seconds,
        "status": str(result.status),
        "jobs": len(jobs),
        "seconds in subtrees": sum(jobs),
        "seconds in client and scheduler": here,
        f"estimate for {_MANY_WORKERS} workers": here + sum(jobs) / _MANY_WORKERS,
    }
