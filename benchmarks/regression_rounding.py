"""Count the ordinary regressions that rounding leaves unproven.

Run as `python -m benchmarks.regression_rounding`. Each seed draws a table as people bring it: in
raw units, with one-hot groups, and with some rows of tiny weight.
"""

import argparse
import warnings
from collections import Counter

import numpy as np

import gsc_cvx as gsc


def ordinary_problem(seed: int) -> gsc.StackelbergProblem:
    """One seed in four has several prices or a ridge."""
    random = np.random.default_rng(seed)
    rows, numeric = int(random.choice([60, 300, 2000, 10_000])), int(random.integers(2, 9))
    standard = random.normal(size=(rows, numeric)) + random.normal(size=(rows, 1))
    units = 10.0 ** random.integers(-2, 6, numeric)
    columns = [(standard + random.choice([0, 3, 100], numeric)) * units]
    signal = standard @ random.normal(size=numeric)
    immutable = np.flatnonzero(random.random(numeric) < 0.3)[: numeric - 1].tolist()
    for levels in random.integers(2, 8, random.integers(3)):
        group = np.eye(levels)[random.choice(levels, rows, p=random.dirichlet([3] * levels))]
        if random.random() < 0.6:
            immutable += (sum(part.shape[1] for part in columns) + np.arange(levels)).tolist()
        columns.append(group)
        signal += group @ random.normal(size=levels)
    y = signal / signal.std() + random.choice([0.03, 0.3, 1]) * random.normal(size=rows)
    y = (y + random.choice([0, 5])) * 10.0 ** random.integers(-1, 6)
    wishes = [np.maximum(y, np.median(y)), y.max(), y + y.std() * random.random(rows), 1.2 * y]
    weights = np.ones(rows)
    if random.random() < 0.5:
        weights[random.random(rows) < 0.3] = 10.0 ** -random.choice([6, 12, 30])
    gamma, ridge = 10.0 ** random.integers(-3, 4), 0.0
    if seed % 4 == 0:
        prices = [gsc.Prices([gamma, 10 * gamma, np.inf]), gsc.Prices([gamma, 30 * gamma]), gamma]
        kind = random.integers(3)
        gamma, ridge = prices[kind], 1.0 if kind == 2 or random.random() < 0.3 else 0.0
    return gsc.StackelbergProblem(
        np.hstack(columns),
        y,
        wishes[random.integers(4)],
        gamma=gamma,
        ridge=ridge,
        cost=gsc.NormCost(immutable=immutable),
        fit_intercept=random.random() < 0.85,
        sample_weight=weights,
    )


def main(arguments: list[str] | None = None) -> Counter[str]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--cases", type=int, default=2000, help="how many seeds")
    options = parser.parse_args(arguments)
    statuses: Counter[str] = Counter()
    for seed in range(options.first, options.first + options.cases):
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            result = gsc.solve(problem := ordinary_problem(seed))
        statuses[result.status.value] += 1
        if not result.status.is_proven:
            print(f"seed {seed}: gap {result.gap:.1e} for {problem}")
    print(dict(statuses))
    return statuses


if __name__ == "__main__":
    main()
