"""Time sparse and wide strategic SVMs. Run as `python -m benchmarks.sparse [--data FOLDER]`."""

import argparse
import itertools
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.datasets import load_svmlight_file
from sklearn.svm import LinearSVC

import gsc_cvx as gsc

PARTS = ("uniform", "zipf", "dense", "others", "credit")
ADVERSARIAL_BUDGET = 0.002  # w = 0 is optimal once it passes half the distance between class means
LIBLINEAR_TOLERANCES = [10.0**-power for power in range(1, 10)]
MATCHED_ACCURACY = 1e-8
MOVABLE_CREDIT_COLUMNS = [(6, 7, 8, 9), (7, 8, 12, 13), (9, 10, 11, 12), (13, 14, 15, 16)]


def make_data(rows: int, columns: int, entries: int, *, zipf: bool) -> tuple[Any, np.ndarray]:
    """Rows of length 1, labelled by a random linear rule with a tenth of the labels flipped.

    With `zipf`, entries are positive and a column's frequency falls with its rank, as in text.
    """
    rng = np.random.default_rng(0)
    frequencies = 1 / np.arange(1, columns + 1) if zipf else np.ones(columns)
    draws = rng.choice(columns, (rows, 3 * entries), p=frequencies / frequencies.sum())
    chosen = [list(dict.fromkeys(row.tolist()))[:entries] for row in draws]
    edges = np.cumsum([0, *map(len, chosen)], dtype=np.int32)
    values = rng.uniform(0.5, 1.5, edges[-1]) if zipf else rng.normal(size=edges[-1])
    values /= np.repeat(np.sqrt(np.add.reduceat(values**2, edges[:-1])), np.diff(edges))
    indices = np.fromiter(itertools.chain.from_iterable(chosen), np.int32)
    X = sp.csr_array((values, indices, edges), (rows, columns)).sorted_indices()
    scores = X @ rng.normal(size=columns)
    y = np.where(scores > np.median(scores), 1.0, -1.0)
    return X, np.where(rng.random(rows) < 0.1, -y, y)


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    began = time.perf_counter()
    return work(), time.perf_counter() - began


def peak_bytes(work: Callable[[], object]) -> int:
    """The most memory that `work` allocates at one time."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def time_liblinear(
    X: Any, y: np.ndarray, lam: float, tolerances: Any = LIBLINEAR_TOLERANCES
) -> float:
    """Its seconds at the loosest tolerance whose point is within `MATCHED_ACCURACY` of optimal.

    LIBLINEAR penalises an intercept, so it gets the problem without one, which is also easier.
    """
    problem = gsc.SoftMarginProblem(X, y, 1, lam=lam, budget=0, fit_intercept=False)
    optimum = gsc.solve(problem).objective
    for tol in tolerances:
        model = LinearSVC(loss="hinge", C=1 / (2 * lam * len(y)), tol=tol, fit_intercept=False)
        model.set_params(max_iter=100_000, random_state=0)
        _, seconds = timed(lambda model=model: model.fit(X, y))
        excess = problem.objective(model.coef_[0]) / optimum - 1
        print(f"  LIBLINEAR, tol {tol:.0e}: {seconds:6.2f} s, {excess:8.1e} above the optimum")
        if excess <= MATCHED_ACCURACY:
            break
    return seconds


def beside_liblinear(shape: tuple[int, int, int], zipf: bool) -> list[gsc.Result]:
    X, y = make_data(*shape, zipf=zipf)
    lam, size = 0.5 / len(y), X.data.nbytes + X.indices.nbytes + X.indptr.nbytes
    print(f"{X.shape[0]:,} × {X.shape[1]:,}, {X.nnz:,} nonzeros in {size / 1e6:.0f} MB, {zipf=}")
    peer, results = time_liblinear(X, y, lam), []
    for users, z, budget in (("gaming", 1, 2.0), ("adversarial", -y, ADVERSARIAL_BUDGET)):

        def solve(z: Any = z, budget: float = budget) -> gsc.Result:
            return gsc.solve(gsc.SoftMarginProblem(X, y, z, lam=lam, budget=budget))

        result, seconds = timed(solve)
        extra = f"{seconds / peer:.2f} × LIBLINEAR, peak {peak_bytes(solve) / size:.1f} × X"
        results.append(show(f"  {users}", result, seconds, extra))
    return results


def dense_data(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Standard normal features, and a noisy linear label."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    return X, np.sign(X @ rng.normal(size=columns) + 0.3 * columns**0.5 * rng.normal(size=rows))


def dense_beside_liblinear(quick: bool) -> list[gsc.Result]:
    """At the smaller λ, nearly as many rows lie on the margin as there are features.

    There LIBLINEAR gets its default tolerance, since it needs several times as long to match ours.
    """
    (X, y), results = dense_data(*(50, 1600) if quick else (5000, 2000)), []
    for lam, tol in ((0.01, 1e-4), (1.0, 1e-7)):
        print(f"dense {X.shape[0]:,} × {X.shape[1]:,}, λ = {lam:g}")
        peer = time_liblinear(X, y, lam, [tol])
        for users, z, budget in (("gaming", 1, 2.0), ("adversarial", -y, 0.1)):
            problem = gsc.SoftMarginProblem(X, y, z, lam=lam, budget=budget)
            result, seconds = timed(lambda problem=problem: gsc.solve(problem))
            results.append(show(f"  {users}", result, seconds, f"{seconds / peer:.2f} × LIBLINEAR"))
    return results


def other_shapes(quick: bool, data: Path | None) -> list[gsc.Result]:
    shape = (20, 2000) if quick else (200, 20_000)
    instances = {f"dense {shape[0]:,} × {shape[1]:,}": dense_data(*shape)}
    if data:
        instances["a1a"] = load_svmlight_file(data / "a1a")
    results = []
    for name, (X, y) in instances.items():
        for users, z, budget in [("gaming", 1, 2.0), ("adversarial", -y, 0.1)][: 2 - quick]:
            problem = gsc.SoftMarginProblem(X, y, z, budget=budget)
            results.append(show(f"{name}, {users}", *timed(lambda p=problem: gsc.solve(p))))
    return results


def few_movable_features(data: Path) -> list[gsc.Result]:
    """Aligned users, whose problem is not convex, with all but four features immutable."""
    table = np.loadtxt(data / "credit_processed.csv", delimiter=",", skiprows=1)
    X, y = table[:, 1:], np.where(table[:, 0] >= 1, 1, -1)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    results = []
    for movable in MOVABLE_CREDIT_COLUMNS:
        cost = gsc.NormCost(immutable=sorted(set(range(X.shape[1])) - set(movable)))
        problem = gsc.SoftMarginProblem(X, y, y, cost=cost)
        result, seconds = timed(lambda problem=problem: gsc.solve(problem))
        extra = f"{result.details['nodes']:,} nodes"
        results.append(show(f"credit, movable {movable}", result, seconds, extra))
    return results


def show(name: str, result: gsc.Result, seconds: float, extra: str = "") -> gsc.Result:
    print(
        f"{name}: {seconds:.2f} s, {result.status}, objective {result.objective:.6g}, "
        f"gap {result.gap:.1e}, ‖w‖ {np.linalg.norm(result.coef):.3g}  {extra}",
        flush=True,
    )
    return result


def main(arguments: list[str] | None = None) -> list[gsc.Result]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="small instances only")
    parser.add_argument("--data", type=Path, help="a folder with a1a and credit_processed.csv")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS, help="parts to run")
    options = parser.parse_args(arguments)
    X, y = make_data(20, 500, 5, zipf=False)
    print(f"First call: {timed(lambda: gsc.solve(gsc.SoftMarginProblem(X, y, 1)))[1]:.1f} s")
    shape, results = (1000, 500, 10) if options.quick else (100_000, 50_000, 50), []
    for part in options.only:
        if part in ("uniform", "zipf"):
            results += beside_liblinear(shape, zipf=part == "zipf")
        elif part == "dense":
            results += dense_beside_liblinear(options.quick)
        elif part == "others":
            results += other_shapes(options.quick, options.data)
        elif options.data:
            gsc.solve(gsc.SoftMarginProblem([[0], [1], [3]], [1, -1, 1], [1, -1, 1]))  # compiles
            results += few_movable_features(options.data)
    return results


if __name__ == "__main__":
    main()
