"""Does a strategic scorecard beat what a lender has, and how quickly is it proven?

    python -m benchmarks.scorecards --data-dir FOLDER [accuracy] [speed]

It needs optbinning, and credit.csv, spambase.csv and hmeq.csv in the folder.
"""

import argparse
import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score, roc_auc_score, roc_curve

from benchmarks import scorecard_peers as peers
from benchmarks.scorecard_tasks import BUDGETS, Task, load_tasks
from benchmarks.timing import in_turns


def held_out_figures(best_scores: peers.BestScores, train: Task, test: Task, budgets: Any) -> Any:
    """Balanced accuracy and AUC in percent, at the cut-off that is best on the training users."""
    (train_y, train_scores), (y, scores) = (
        (np.tile(task.y, len(budgets)), np.concatenate([best_scores(task, b) for b in budgets]))
        for task in (train, test)
    )
    false_rates, true_rates, cutoffs = roc_curve(train_y, train_scores)
    cutoff = cutoffs[np.argmax(true_rates - false_rates)]
    return 100 * balanced_accuracy_score(y, scores >= cutoff), 100 * roc_auc_score(y, scores)


def run_split(task: Task, seed: int) -> dict[str, Any]:
    """Every model's figures with a random third of the rows held out."""
    order = np.random.default_rng(seed).permutation(len(task.y))
    test, train = (task.on_rows(rows) for rows in np.split(order, [len(order) // 3]))
    # Where nobody moves, many directions all but tie, and the last digits would take minutes.
    plain, strategic = peers.fit_card(train, tol=1e-2, budget=0), peers.fit_card(train)
    directions = peers.directions_of(plain, train)
    models = {
        "Plain card": peers.monotone(plain.decision_function, directions),
        "optbinning": peers.fit_optbinning(train),
        "Monotone boosting": peers.fit_boosting(train, directions),
    }
    if len((fixed := train.without_movable()).X.columns):
        models["Card, fixed columns"] = peers.monotone(peers.fit_card(fixed).decision_function, {})
        models["Boosting, fixed columns"] = peers.fit_boosting(fixed, {})
    models["Proven linear model"] = peers.fit_linear(train)
    models["Strategic card"] = peers.monotone(
        strategic.decision_function, peers.directions_of(strategic, train)
    )
    honest = held_out_figures(models["Plain card"], train, test, [0])
    gamed = {name: held_out_figures(model, train, test, BUDGETS) for name, model in models.items()}
    return {"Plain card, nobody games": honest} | gamed


def accuracy(tasks: dict[str, Task], splits: int) -> None:
    """Print each model's mean and standard deviation over the splits."""
    runs = {
        title: [run_split(task, seed) for seed in range(splits)] for title, task in tasks.items()
    }
    for place, measure in enumerate(["Balanced accuracy", "AUC"]):
        print(f"\n| {measure} | {' | '.join(tasks)} |\n{'|---' * (len(tasks) + 1)}|")
        for model in next(iter(runs.values()))[0]:
            columns = (
                [run[model][place] for run in each if model in run] for each in runs.values()
            )
            cells = [f"{np.mean(v):.1f} ± {np.std(v, ddof=1):.1f}" if v else "" for v in columns]
            print(f"| {model} | {' | '.join(cells)} |")


def best_times(*jobs: Callable[[], Any], repeats: int = 4) -> list[float]:
    """Each job's best time, run in turns."""
    return in_turns(*jobs, turns=repeats).min(axis=1).tolist()


def speed(tasks: dict[str, Task]) -> None:
    """From raw rows to a checked proof, with the directions searched and three budgets."""
    random = np.random.default_rng(0)
    credit = tasks["credit, payments"]
    sized = tasks | {
        title: tasks[title].on_rows(random.permutation(len(credit.y))[:20_000])
        for title in ("credit, payments", "credit, and arrears")
    }
    for title, task in sized.items():
        ours, theirs = best_times(
            lambda task=task: peers.fit_card(task),
            lambda task=task: peers.fit_optbinning_card(task),
        )
        size = "{:,} × {}".format(*task.X.shape)
        print(
            f"{title}, {size}: {ours:.2f} s; optbinning {theirs:.2f} s; {ours / theirs:.2f} times"
        )

    # Noise in the amounts keeps the rows from being copies of one another.
    tall = credit.on_rows(random.integers(len(credit.y), size=10**6))
    noise = {name: random.lognormal(0, 0.2, 10**6) for name in tall.X if "AMT" in name}
    X = pd.DataFrame(tall.X * pd.DataFrame(noise).reindex(columns=tall.X.columns, fill_value=1.0))
    tall = Task(X, tall.y, tall.up, tall.down)
    (seconds,) = best_times(lambda: peers.fit_card(tall), repeats=1)
    tracemalloc.start()
    peers.fit_card(tall)
    extra = tracemalloc.get_traced_memory()[1] / X.memory_usage().sum()
    print(f"A million rows of credit: {seconds:.1f} s, and {extra:.2f} times X's memory beyond X")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["accuracy", "speed"])
    parser.add_argument("--data-dir", required=True)
    parser.add_argument("--splits", type=int, default=5)
    options = parser.parse_args()
    tasks = load_tasks(options.data_dir)
    if "accuracy" in options.parts:
        accuracy(tasks, options.splits)
    if "speed" in options.parts:
        speed(tasks)


if __name__ == "__main__":
    main()
