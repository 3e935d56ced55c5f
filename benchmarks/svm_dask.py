"""The convex S-SVM on files that together exceed the workers' memory.

python -m benchmarks.svm_dask [--quick] [--only hinge logistic lasso killed]
"""

import argparse
import os
import resource
import signal
import tempfile
import threading
import time

import dask.array as da
import numpy as np
from dask import delayed
from distributed import Client, LocalCluster

import gsc_cvx as gsc

CASES = {
    "hinge": {},
    "logistic": {"loss": "logistic"},
    "lasso": {"penalty": gsc.Penalty(lasso=0.001)},
    "killed": {},  # the hinge again, and a worker is killed in the middle
}
COLUMNS = 100


def write_chunks(folder: str, chunks: int, height: int) -> tuple[da.Array, np.ndarray]:
    """X in .npy files, and labels from a noisy linear rule."""
    random, labels, parts = np.random.default_rng(0), [], []
    rule = random.normal(size=COLUMNS) / COLUMNS**0.5
    for k in range(chunks):
        block = random.random((height, COLUMNS)) * 4 - 2
        labels.append(np.sign(block @ rule + 0.5 * random.normal(size=height)))
        np.save(path := os.path.join(folder, f"{k}.npy"), block)
        parts.append(da.from_delayed(delayed(np.load)(path), block.shape, float))
    return da.concatenate(parts), np.concatenate(labels)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    options = parser.parse_args(arguments)
    chunks, height = (4, 5000) if options.quick else (40, 40_000)
    workers = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": 4e8}
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(
            host="127.0.0.1", dashboard_address=None, local_directory=folder, **workers
        ) as cluster,
        Client(cluster) as client,
    ):
        X, y = write_chunks(folder, chunks, height)
        print(f"{len(y):,} × {COLUMNS}, {X.nbytes / 1e9:.2g} GB, on two workers of 0.4 GB each")
        X.sum().compute()
        began = time.perf_counter()
        X.sum().compute()
        plain = time.perf_counter() - began
        print(f"  {'X.sum()':<10}{plain:6.1f} s")
        for name in options.only:
            if name == "killed":
                worker = min(client.run(os.getpid).values())
                threading.Timer(10 * plain, os.kill, (worker, signal.SIGKILL)).start()
            began = time.perf_counter()
            problem = gsc.SoftMarginProblem(X, y, 1, budget=0.3, **CASES[name])
            result = gsc.solve(problem, time_limit=None)
            seconds = time.perf_counter() - began
            print(
                f"  {name:<10}{seconds:6.1f} s, {seconds / plain:.0f} times that; {result.status}, "
                f"objective {result.objective:.10f}, gap {result.gap:.0e}",
                flush=True,
            )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"  The client and scheduler peaked at {peak:.2f} GB")


if __name__ == "__main__":
    main()
