"""The 12 loose instances under other losses, penalties and costs, as multiples of the plain hinge.

python -m benchmarks.svm_variants [--only VARIANT ...]
"""

import argparse
import math
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

import gsc_cvx as gsc
from gsc_cvx import catalogue


def _scaled(columns: int) -> gsc.NormCost:
    return gsc.NormCost(scale=np.linspace(0.8, 1.25, columns))


VARIANTS: dict[str, Callable[[int], dict[str, Any]]] = {
    "hinge": lambda columns: {},
    "intercept-ridge": lambda columns: {"penalty": gsc.Penalty(intercept_ridge=0.01)},
    "scaled-ridge": lambda columns: {"penalty": gsc.Penalty(ridge=0.01), "cost": _scaled(columns)},
    "p1": lambda columns: {"cost": gsc.NormCost(1)},
    "pinf": lambda columns: {"cost": gsc.NormCost(math.inf)},
    "box": lambda columns: {"cost": gsc.BoxCost(0.3, 0.3)},
    "logistic-box": lambda columns: {"cost": gsc.BoxCost(0.3, 0.3), "loss": "logistic"},
    "logistic": lambda columns: {"loss": "logistic"},
    "squared-hinge": lambda columns: {"loss": "squared_hinge"},
}


def measure(variant: str) -> dict[str, float]:
    """Seconds and nodes in all, the seconds on heart at the budget 0.5, and how many are proven."""
    instances = map(catalogue.load, catalogue.names("soft", real=True))
    problems = {}
    for instance in (each for each in instances if each.relaxation_exact is False):
        given = instance.problem
        options = {"lam": given.lam, "budget": given.budget} | VARIANTS[variant](given.X.shape[1])
        problems[instance.name] = gsc.SoftMarginProblem(given.X, given.y, given.z, **options)
    totals = {"seconds": 0.0, "nodes": 0, "proven": 0}
    with warnings.catch_warnings(action="ignore"):
        gsc.solve(problems["wine_red-budget2-noise0"], tol=0.2)  # loads the kernels
        for name, problem in problems.items():
            began = time.perf_counter()
            result = gsc.solve(problem)
            seconds = time.perf_counter() - began
            totals["seconds"] += seconds
            totals["nodes"] += result.details["nodes"]
            totals["proven"] += result.status == "optimal"
            if name == "heart-budget0.5-noise0":
                totals["heart"] = seconds
    return totals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    parser.add_argument("--turns", type=int, default=1, help="of which the quickest counts")
    options = parser.parse_args()
    hinge = None
    for variant in dict.fromkeys(["hinge", *options.only]):
        runs = [measure(variant) for _ in range(options.turns)]
        best = min(runs, key=lambda run: run["seconds"])
        hinge = hinge or best
        print(
            f"{variant:<16}{best['seconds']:7.2f} s {best['nodes']:>11,} nodes, {best['proven']} "
            f"proven; {best['seconds'] / hinge['seconds']:.2f} times the hinge, and on heart "
            f"{best['heart'] / hinge['heart']:.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
