"""How often ordinary data ends without a proof: seeded sweeps over what makes rounding matter.

Run `python -m benchmarks.svm_rounding`. A case is `problem_of(family, seed)`.
"""

import argparse
import math
import warnings
from collections import Counter
from typing import Any

import numpy as np

import gsc_cvx as gsc
from gsc_cvx.data.validation import Array

FAMILIES = "raw units", "one-hot groups", "tiny weights", "pure lasso", "inseparable"
_LOSSES = "hinge", "squared_hinge", "logistic"


def problem_of(family: str, seed: int) -> gsc.SoftMarginProblem | gsc.HardMarginProblem:
    """A small random problem, whose few movable columns keep any search short."""
    random = np.random.default_rng([FAMILIES.index(family), seed])
    rows, columns = random.choice([60, 200, 1000]), random.integers(3, 7)
    X = random.normal(size=(rows, columns))
    noise = random.choice([0.3, 1.0]) * random.normal(size=rows)
    y = np.where(X[:, 0] + X[:, -1] + noise > 0, 1, -1)
    z = [1, -y, y, random.choice([-1, 1], rows)][random.integers(4)]
    units = np.ones(columns)
    if family in ("raw units", "pure lasso"):
        X, units = _in_raw_units(X, random)
    if family == "one-hot groups":
        groups = [np.eye(size)[random.integers(size, size=rows)] for size in (2, 4)]
        X, units = np.hstack([X, *groups]), np.append(units, np.ones(6))
    options: dict[str, Any] = {"budget": random.choice([0, 0.3, 1]), "cost": _cost(units, random)}
    if random.random() < 0.25:
        options["constraints"] = gsc.Constraints(nonnegative=[0], nonpositive=[1])
    if family == "inseparable" or (family == "one-hot groups" and random.random() < 0.3):
        return gsc.HardMarginProblem(X, y, z, **options)
    options |= {"loss": str(random.choice(_LOSSES)), "lam": 10.0 ** random.integers(-5, -1)}
    if family == "tiny weights":
        options["sample_weight"] = np.where(random.random(rows) < 0.3, 1e-12, 1.0)
    if family == "pure lasso":
        options |= {"lam": 0, "penalty": gsc.Penalty(lasso=10.0 ** random.integers(-5, -1))}
    return gsc.SoftMarginProblem(X, y, z, **options)


def _in_raw_units(X: Array, random: np.random.Generator) -> tuple[Array, Array]:
    """Columns from rates to sums of money, some of them skewed and some far from zero."""
    columns = X.shape[1]
    units = 10.0 ** random.integers(-2, 6, columns)
    X = np.where(random.random(columns) < 0.3, np.exp(X), X)
    return (X + random.choice([0, 3, 200], columns)) * units, units


def _cost(units: Array, random: np.random.Generator) -> gsc.NormCost | gsc.BoxCost:
    """Two or three columns can move, each by about its own unit."""
    movable, kind = random.integers(2, 4), random.integers(5)
    if kind == 4:
        room = np.where(np.arange(len(units)) < movable, units, 0)
        return gsc.BoxCost(up=room, down=room / 2)
    p = (2, 2, 1, math.inf)[kind]
    return gsc.NormCost(p, scale=1 / units, immutable=range(movable, len(units)))


def main() -> None:
    """Print each family's statuses, and each case that has no proof."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=200, help="of each family")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--family", choices=FAMILIES, action="append")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for family in arguments.family or FAMILIES:
        statuses: Counter[str] = Counter()
        for seed in range(arguments.first, arguments.first + arguments.cases):
            result = gsc.solve(problem_of(family, seed), time_limit=5, threads=1)
            statuses[str(result.status)] += 1
            if not result.status.is_proven:
                print(f"  {family}, seed {seed}: {result.objective:.8g} against {result.bound:.8g}")
        print(f"{family}: {dict(statuses)}", flush=True)


if __name__ == "__main__":
    main()
