"""What fitting for several prices buys on held-out rows: `python -m benchmarks.regression_prices`.

Columns are scaled to [0, 1] and there is an intercept. Each split holds out a random third of the
rows, whose providers have γ = 0.1, 1 and ∞ in equal shares.
"""

import math
import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import minmax_scale

import gsc_cvx as gsc

DATA = Path(__file__).parents[1] / "problems" / "data"
PRICES = gsc.Prices([0.1, 1, math.inf])
FITS = {"Least squares": math.inf, "Fitted at γ = 0.1": 0.1, "Fitted for the mixture": PRICES}
SETTINGS = ("wine_red", 6), ("wine_red", 8), ("wine_white", 6)  # z is at least this quality


def held_out_errors(data: str, least: int, splits: int) -> NDArray:
    """The mean squared errors: a row for each split, and a column for each fit."""
    table = np.loadtxt(DATA / f"{data}.csv", delimiter=",", skiprows=1)
    X, y = minmax_scale(table[:, :-1]), table[:, -1]
    z, errors = np.maximum(y, least), np.empty((splits, len(FITS)))
    for seed in range(splits):
        test, train = np.split(np.random.default_rng(seed).permutation(len(y)), [len(y) // 3])
        held_out = gsc.StackelbergProblem(X[test], y[test], z[test], gamma=PRICES)
        for column, gamma in enumerate(FITS.values()):
            result = gsc.solve(gsc.StackelbergProblem(X[train], y[train], z[train], gamma=gamma))
            assert result.status == "optimal", result.message
            errors[seed, column] = held_out.objective(result) / len(test)
    return errors


def main(splits: int = 5) -> list[NDArray]:
    print(f"| Data, z | {' | '.join(FITS)} |\n|---|---|---|---|")
    tables = []
    for data, least in SETTINGS:
        with warnings.catch_warnings(action="ignore", category=gsc.ModelWarning):
            tables.append(errors := held_out_errors(data, least, splits))
        cells = (f"{column.mean():.4g} ± {column.std(ddof=1):.2g}" for column in errors.T)
        print(f"| {data}, max(y, {least}) | {' | '.join(cells)} |")
    return tables


if __name__ == "__main__":
    main()
