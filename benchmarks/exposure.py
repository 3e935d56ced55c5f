"""Time `evaluate` on a model that is not linear, and count the moves that its search misses.

    python -m benchmarks.exposure DATA_FOLDER

The model is scikit-learn's `HistGradientBoostingClassifier` with 100 trees and balanced classes,
fitted to the first 20,000 rows of credit.csv. The other 10,000 may raise three payments by 5,000
and lower three bills by 10,000. The target is 10 s.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

import gsc_cvx as gsc

UP = {f"PAY_AMT{month}": 5000 for month in (1, 2, 3)}
DOWN = {f"BILL_AMT{month}": 10_000 for month in (1, 2, 3)}
RANDOM_MOVES = 400  # for each refused user


def random_search(model: Any, X: pd.DataFrame) -> float:
    """The share approved as they stand or after one of many random moves, ends included."""
    random, refused = np.random.default_rng(0), X[model.predict(X) == 1].astype(float)
    for _ in range(RANDOM_MOVES):
        moved = refused.copy()
        for column, room in [*UP.items(), *((name, -room) for name, room in DOWN.items())]:
            shares = random.uniform(-0.25, 1.25, len(moved)).clip(0, 1)
            moved[column] = (moved[column] + room * shares).clip(lower=moved[column].clip(upper=0))
        refused = refused[model.predict(moved) == 1]
    return 1 - len(refused) / len(X)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    X = pd.read_csv(parser.parse_args().folder / "credit.csv")
    y = X.pop("default_next_month")
    model = HistGradientBoostingClassifier(class_weight="balanced", early_stopping=False)
    model.set_params(random_state=0).fit(X[:20_000], y[:20_000])
    X, y, cost = X[20_000:], y[20_000:], gsc.BoxCost(UP, DOWN, lower=0)
    print(f"Approved as they stand: {np.mean(model.predict(X) == 0):.1%}")

    def evaluated(budget: Any) -> float:
        return gsc.evaluate(model, X, y, 0, budget=budget, cost=cost).after.approval_rate

    for title, run in (
        ("evaluate, budget 1", lambda: evaluated(1)),
        (f"{RANDOM_MOVES} random moves each, budget 1", lambda: random_search(model, X)),
        ("evaluate, budgets 0, 0.5 and 1", lambda: evaluated(gsc.Budgets([0, 0.5, 1]))),
    ):
        began = time.perf_counter()
        print(f"{title}: {run():.1%} approved, in {time.perf_counter() - began:.1f} s")


if __name__ == "__main__":
    main()
