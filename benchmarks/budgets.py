"""Does strategic training pay on held-out rows? Run as `python -m benchmarks.budgets`.

Users want approval, and have some standard deviations of room each way. Every model has the
logistic loss, λ = 0.001 and balanced classes, and a random third of the rows is held out.
"""

import argparse
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.class_weight import compute_sample_weight

import gsc_cvx as gsc
from gsc_cvx import catalogue

MIXTURE = gsc.Budgets([0, 0.5, 1])
TITLES = {"unknown": "Budgets of 0, ½ and 1 in equal shares", "known": "Every budget is 1"}


@dataclass(frozen=True)
class Case:
    """A data set, and what its users can change. Limits are the training rows' extremes."""

    name: str
    X: pd.DataFrame
    y: np.ndarray
    room: float
    limits: tuple[str, ...] = ()
    fixed: tuple[str, ...] = ()
    only_rise: tuple[str, ...] = ()

    def split(self, seed: int) -> tuple[tuple[Any, Any], tuple[Any, Any], gsc.BoxCost]:
        """Training rows, held-out rows and the cost, standardised by the first."""
        held_out = np.random.default_rng(seed).permutation(len(self.y)) % 3 == 0
        X = (self.X - self.X[~held_out].mean()) / self.X[~held_out].std(ddof=0)
        up = {name: self.room for name in X if name not in self.fixed}
        down = {name: self.room for name in up if name not in self.only_rise}
        extremes = {"lower": X[~held_out].min(), "upper": X[~held_out].max()}
        cost = gsc.BoxCost(up, down, **{side: extremes[side] for side in self.limits})
        return (X[~held_out], self.y[~held_out]), (X[held_out], self.y[held_out]), cost


def cases(data_dir: str | None) -> Iterator[Case]:
    if data_dir:
        spam = catalogue.read_table("spambase", data_dir)
        y = np.where(spam.pop("spam"), -1, 1)
        for room in 0.25, 0.5, 1:
            yield Case("spambase", np.log1p(spam), y, room, ("lower",))
        credit = pd.read_csv(Path(data_dir, "credit_processed.csv"))
        y = np.where(credit.pop("NoDefaultNextMonth"), 1, -1)
        fixed, only_rise = tuple(credit.columns[:6]), ("EducationLevel", "HistoryOfOverduePayments")
        yield Case("credit_processed", credit, y, 1, ("lower", "upper"), fixed, only_rise)
    wine = catalogue.read_table("wine_red")
    y = np.where(wine.pop("quality") >= 6, 1, -1)
    yield Case("wine_red", wine, y, 1)


def fit(X: Any, y: Any, z: Any, budget: Any, cost: gsc.BoxCost | None) -> tuple[gsc.Result, float]:
    """A model, and the seconds from the rows to its checked proof; infinite without one."""
    began = time.perf_counter()
    options = {
        "lam": 1e-3,
        "loss": "logistic",
        "sample_weight": compute_sample_weight("balanced", y),
    }
    result = gsc.solve(gsc.SoftMarginProblem(X, y, z, budget=budget, cost=cost, **options))
    return result, time.perf_counter() - began if result.status == "optimal" else np.inf


def run_split(case: Case, seed: int) -> tuple[dict[tuple[str, str], float], float]:
    """Balanced accuracy in percent, by table and model, and the seconds of the slowest fit."""
    train, test, cost = case.split(seed)
    fits = [fit(*train, 1, 0, None), fit(*train, 1, 1, cost), fit(*train, 1, MIXTURE, cost)]
    (plain, for_one, for_mixture), seconds = zip(*fits, strict=True)
    weights = compute_sample_weight("balanced", train[1])

    def score(model: Any, budget: Any) -> float:
        return 100 * gsc.evaluate(model, *test, 1, budget=budget, cost=cost).after.balanced_accuracy

    scores = {("unknown", "Plain, nobody games"): score(plain, 0)}
    for table, budget in ("unknown", MIXTURE), ("known", 1):
        tuned = gsc.tune_threshold(
            plain, *train, 1, budget=budget, cost=cost, sample_weight=weights
        )
        scores[table, "Plain"] = score(plain, budget)
        scores[table, "Plain, threshold tuned"] = score((plain.coef, tuned), budget)
        scores[table, "Trained for budget 1"] = score(for_one, budget)
    scores["unknown", "Trained for the mixture"] = score(for_mixture, MIXTURE)
    return scores, max(seconds)


def main(arguments: list[str] | None = None) -> pd.DataFrame:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", help="a folder with spambase.csv and credit_processed.csv")
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--no-aligned", action="store_true", help="skip the long search")
    options = parser.parse_args(arguments)
    scores, slowest = {}, {}
    with warnings.catch_warnings(action="ignore", category=gsc.ModelWarning):
        for number, case in enumerate(cases(options.data_dir)):
            if not number:
                run_split(case, 0)  # compiles
            title = f"{case.name}, {case.room:g} sd"
            for seed in range(options.splits):
                scores[title, seed], seconds = run_split(case, seed)
                slowest[title] = max(seconds, slowest.get(title, 0))
            if (case.name, case.room) == ("spambase", 1) and not options.no_aligned:
                cost = gsc.BoxCost(1, 1, lower=(X := (case.X - case.X.mean()) / case.X.std()).min())
                slowest["spambase, all rows, aligned users"] = fit(X, case.y, case.y, 1, cost)[1]
    frame = pd.DataFrame(scores).T
    for table, heading in TITLES.items():
        print(f"{heading}: balanced accuracy in percent, mean ± standard deviation\n")
        print(
            "| Data, room |",
            " | ".join(frame[table]),
            "|\n" + "|---" * frame[table].shape[1] + "|---|",
        )
        for title, splits in frame[table].groupby(level=0, sort=False):
            cells = (f"{each.mean():.1f} ± {each.std():.1f}" for _, each in splits.items())
            print(f"| {title} |", " | ".join(cells), "|")
        print()
    for title, seconds in slowest.items():
        print(f"Slowest proven fit on {title}: {seconds:.2f} s")
    return frame


if __name__ == "__main__":
    main()
