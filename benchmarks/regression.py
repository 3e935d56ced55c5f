"""Time the regression solvers beside their peers. Run as `python -m benchmarks.regression`.

Our times include validating the data, the certificate and its check. A peer is right if its
point, scaled to norm 1, is within 1e-6 of the proven bound. For sparse data, GALAHAD needs
OMP_CANCELLATION=TRUE and OMP_PROC_BIND=TRUE in the environment.
"""

import argparse
import tempfile
import time
import tracemalloc
import warnings
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.linear_model import Ridge

import gsc_cvx as gsc
from benchmarks import regression_peers

GAMMA = 0.1


class Table:
    """Prints rows as they come, and counts wrong answers."""

    def __init__(self, quick: bool, peers: bool) -> None:
        self.quick = quick
        self.peers = regression_peers.installed() if peers else {}
        self.wrong: Counter[str] = Counter()
        self.results: list[gsc.Result] = []

    def time(self, work: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
        """The best of some runs; one is enough if it takes over a second."""
        times = []
        for _ in range(1 if self.quick else repeats):
            # The threads of NumPy's and SciPy's BLAS spin for a while after their last call.
            time.sleep(0 if self.quick else 0.15)
            began = time.perf_counter()
            outcome = work()
            times.append(time.perf_counter() - began)
            if times[-1] > 1:
                break
        return min(times), outcome

    def ours(self, title: str, make: Callable[[], Any]) -> tuple[float, gsc.Result]:
        seconds, result = self.time(lambda: gsc.solve(make()), repeats=5)
        self.results.append(result)
        steps = f", {result.details['steps']} steps" if "steps" in result.details else ""
        print(f"\n{title}: {result.certificate}{steps}")
        print(f"  {'gsc-cvx':<20}{seconds:>8.3f} s  {result.status}, gap {result.gap:.0e}")
        return seconds, result

    def beside(self, name: str, seconds: float, ours: float, verdict: str = "") -> None:
        print(f"  {name:<20}{seconds:>8.3f} s  we take {ours / seconds:.3g} times that{verdict}")

    def compare(self, title: str, L: Any, b: NDArray, baselines: dict[str, Callable]) -> None:
        ours, result = self.ours(title, lambda: gsc.SphereProblem(L, b))
        for name, work in baselines.items():
            self.beside(name, self.time(work)[0], ours)
        for name, peer in self.peers.items():
            try:
                seconds, x = self.time(lambda peer=peer: peer(L, b))
            except (MemoryError, RuntimeError) as error:
                print(f"  {name:<20}no answer: {error}")
                continue
            excess = np.sum((L @ (x / np.linalg.norm(x)) - b) ** 2) / result.bound - 1
            self.wrong[name] += not excess <= 1e-6
            self.beside(name, seconds, ours, "" if excess <= 1e-6 else f"; WRONG by {excess:.1e}")


def providers(X: Any) -> tuple[NDArray, NDArray]:
    """y and z as in Wang et al. (2022): providers of the lowest quarter want its upper end."""
    rng = np.random.default_rng(1)
    y = X @ rng.normal(size=X.shape[1]) + 0.1 * rng.normal(size=X.shape[0])
    return y, np.maximum(y, np.quantile(y, 0.25))


def target(L: NDArray, length: float) -> NDArray:
    """b whose least-squares solution has about this length; below 1, the multiplier is negative."""
    rng = np.random.default_rng(1)
    x = rng.normal(size=L.shape[1])
    return L @ (length / np.linalg.norm(x) * x) + 0.1 * rng.normal(size=len(L))


def dense(table: Table, rows: int, columns: int) -> None:
    X = np.random.default_rng(0).normal(size=(rows, columns))
    for length in (1.5, 0.5):
        b = target(X, length)
        baselines = {"Ridge": lambda b=b: Ridge().fit(X, b), "bare XᵀX": lambda: X.T @ X}
        table.compare(f"Sphere, {rows:,} × {columns:,}", X, b, baselines)
    y, z = providers(X)
    title = f"Stackelberg with an intercept, {rows:,} × {columns:,}"
    ours, _ = table.ours(title, lambda: gsc.StackelbergProblem(X, y, z, gamma=GAMMA))
    table.beside("Ridge", table.time(lambda: Ridge().fit(X, y))[0], ours)
    report_memory(lambda: gsc.StackelbergProblem(X, y, z, gamma=GAMMA), X.nbytes)


def sparse(table: Table, rows: int, columns: int, density: float) -> None:
    rng = np.random.default_rng(0)
    count = round(rows * columns * density)
    places = rng.integers(rows, size=count), rng.integers(columns, size=count)
    X = sp.csr_array((rng.normal(size=count), places), shape=(rows, columns))
    y, z = providers(X)
    L = sp.hstack([np.sqrt(GAMMA) / 2 * X, z[:, None] / 2], format="csr")
    table.compare(f"Sparse, {rows:,} × {columns:,} at density {density:g}", L, y - z / 2, {})
    table.ours("The same with an intercept", lambda: gsc.StackelbergProblem(X, y, z, gamma=GAMMA))
    size = X.data.nbytes + X.indices.nbytes + X.indptr.nbytes
    report_memory(lambda: gsc.StackelbergProblem(X, y, z, gamma=GAMMA), size)


def report_memory(make: Callable[[], Any], size: int) -> None:
    tracemalloc.start()
    gsc.solve(make())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"  peak memory {peak / 1e6:.1f} MB, beside the {size / 1e6:.1f} MB of X")


def path(table: Table, rows: int, columns: int) -> None:
    X = np.random.default_rng(0).normal(size=(rows, columns))
    y, z = providers(X)
    y, z, wish = y / np.std(y), z / np.std(y), np.random.default_rng(2).normal(size=rows)
    cases = {"z = max(y, quartile)": (y, z), "y half way to z": ((y + wish) / 2, wish)}
    gammas = np.geomspace(1e-3, 1e3, 5 if table.quick else 100)
    for name, labels in cases.items():

        def make(labels: tuple = labels) -> gsc.StackelbergProblem:
            return gsc.StackelbergProblem(X, *labels, gamma=GAMMA)

        one, _ = table.time(lambda: gsc.solve(make(), "eigen"))
        many, results = table.time(lambda: gsc.solve_gamma_path(make(), gammas))
        table.results += results
        negative = sum(result.certificate.multiplier < 0 for result in results)
        print(f"\nPath over γ, {rows:,} × {columns:,}, {name}: {negative} negative multipliers")
        print(f"  {'gsc-cvx':<20}{many:>8.3f} s  worst gap {max(r.gap for r in results):.0e}")
        table.beside("one eigensolve", one, many)


def mixture(table: Table, rows: int, columns: int) -> None:
    X = np.random.default_rng(0).normal(size=(rows, columns))
    y, z = providers(X)
    prices = gsc.Prices([GAMMA, 1, np.inf])
    one, _ = table.time(lambda: gsc.solve(gsc.StackelbergProblem(X, y, z, gamma=GAMMA)), 5)
    for name, options in ("three prices", {}), ("three prices and a ridge", {"ridge": 1.0}):
        make = partial(gsc.StackelbergProblem, X, y, z, gamma=prices, **options)
        table.beside("one γ", one, table.ours(f"{rows:,} × {columns:,}, {name}", make)[0])


def out_of_core(table: Table, chunks: int, chunk_rows: int, memory_limit: int) -> None:
    import dask.array as da
    from distributed import Client, LocalCluster

    X = da.random.default_rng(0).random((chunks * chunk_rows, 50), chunks=(chunk_rows, 50))
    y = (X[:, :10] ** 2).sum(axis=1)
    z, few = da.maximum(y, 3.0), 2 * chunk_rows
    options = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": memory_limit}
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(
            protocol="tcp",
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            local_directory=folder,
            processes=not table.quick,
            **options,
        ) as cluster,
        Client(cluster),
    ):
        seconds, result = table.time(lambda: gsc.solve(gsc.StackelbergProblem(X, y, z)), 1)
        part = [X[:few], y[:few], z[:few]]
        chunked = gsc.solve(gsc.StackelbergProblem(*part))
        whole = gsc.solve(gsc.StackelbergProblem(*(array.compute() for array in part)))
    table.results += [result, chunked]
    print(f"\nDask, {X.nbytes / 1e9:.2g} GB on two workers of {memory_limit / 1e9:.2g} GB each")
    print(f"  {'gsc-cvx':<20}{seconds:>8.3f} s  {result.status}, gap {result.gap:.0e}")
    difference = np.linalg.norm(chunked.coef - whole.coef) / np.linalg.norm(whole.coef)
    print(f"  on {few:,} rows, the weights differ from those in memory by {difference:.0e}")


# Each part, its full size and its quick size.
PARTS: dict[str, tuple[Callable[..., None], tuple, tuple]] = {
    "tall": (dense, (200_000, 200), (2000, 20)),
    "square": (dense, (4000, 2000), (420, 210)),
    "sparse": (sparse, (15_000, 30_000, 1e-4), (150, 300, 1e-2)),
    "path": (path, (10_000, 500), (200, 10)),
    "mixture": (mixture, (200_000, 200), (500, 5)),
    "dask": (out_of_core, (200, 50_000, 500_000_000), (4, 500, 0)),
}


def main(arguments: list[str] | None = None) -> Table:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="parts to run")
    parser.add_argument("--no-peers", action="store_true", help="only Ridge and XᵀX beside us")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to test the benchmark")
    options = parser.parse_args(arguments)
    table = Table(options.quick, not options.no_peers)
    for name in options.only:
        part, full, quick = PARTS[name]
        with warnings.catch_warnings(action="ignore", category=gsc.ModelWarning):
            part(table, *(quick if options.quick else full))
    print("\nWrong answers:", ", ".join(f"{name} {count}" for name, count in table.wrong.items()))
    return table


if __name__ == "__main__":
    main()
