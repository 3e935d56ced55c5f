"""Real instances on which none of the search's constants was chosen. Keep it that way.

python -m benchmarks.svm_untuned FOLDER [--time-limit SECONDS] [--without HEURISTIC ...]

Each takes some numeric columns of a table, standardised, with aligned users. Its label is whether
another column is above its median. `--without` runs them again with one heuristic switched off,
which shows whether that pays on data that it was not made for.
"""

import argparse
import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import pandas as pd

import gsc_cvx as gsc


class Instance(NamedTuple):
    file: str
    label: str
    columns: slice  # of the numeric ones, once the label is taken out
    budget: float
    rows: int = 6000
    cost: Any = None


INSTANCES = [
    Instance("hmeq.csv", "BAD", slice(10), 1.0),
    Instance("hmeq.csv", "CLAGE", slice(10), 2.0),
    Instance("german_processed.csv", "GoodCustomer", slice(1, 12), 1.0),
    Instance("german_processed.csv", "LoanAmount", slice(14), 2.0),
    Instance("give_me_some_credit.zip", "SeriousDlqin2yrs", slice(1, 11), 0.5),
    Instance("give_me_some_credit.zip", "age", slice(1, 11), 2.0),
    Instance("credit_processed.csv", "NoDefaultNextMonth", slice(6, 17), 1.0),
    Instance("credit_processed.csv", "EducationLevel", slice(7, 17), 0.5),
    Instance("blogfeedback_test.csv", "f52", slice(52, 62), 0.5),
    Instance("residential_building.csv", "V5", slice(3, 15), 1.0),
    Instance("spambase.csv", "word_freq_you", slice(15), 2.0),
    Instance("spambase.csv", "word_freq_will", slice(24, 40), 1.0),
    Instance("spambase.csv", "word_freq_all", slice(20), 2.0),
    Instance("spambase.csv", "word_freq_our", slice(5, 24), 1.0),
    Instance("spambase.csv", "word_freq_email", slice(28), 2.0),
    Instance("credit.csv", "AGE", slice(23), 2.0, rows=8000),
    Instance("credit.csv", "PAY_AMT1", slice(23), 2.0, rows=8000),
    Instance("german_processed.csv", "Single", slice(17), 2.0),
    Instance("german_processed.csv", "GoodCustomer", slice(18), 2.0),
    Instance("german_processed.csv", "OwnsHouse", slice(16), 2.0),
    Instance("blogfeedback_test.csv", "f53", slice(62, 80), 2.0),
    Instance("blogfeedback_test.csv", "f54", slice(62, 110), 1.0, cost=gsc.BoxCost(1, 1)),
    Instance("german_processed.csv", "Age", slice(26), 1.0, cost=gsc.BoxCost(1, 1)),
    Instance("credit_processed.csv", "Married", slice(2, 17), 1.0, cost=gsc.BoxCost(1, 1)),
]
# What to replace, and by what, to switch each heuristic off.
HEURISTICS: dict[str, tuple[str, Any]] = {
    "axes": ("gsc_cvx.margin.global_search.axes_near", lambda *_: None),
    "tightening": ("gsc_cvx.search.strategy.find_slabs", lambda *_: []),
    "other-axes": ("gsc_cvx.search.strategy._Opening._try_other_axes", lambda *_: None),
    "turning": ("gsc_cvx.margin.global_search.turned_towards", lambda basis, _: basis),
    "thick-slabs": ("gsc_cvx.search.strategy._CORE", 1.0),
    "layers": ("gsc_cvx.search.tightening.LAYERS", 1),
    "late-tightening": ("gsc_cvx.search.pools._BEFORE_TIGHTENING", 0),
    "trials": ("gsc_cvx.search.strategy._HEAD_START", 1e13),
    "spreads": (
        "gsc_cvx.margin.nodes.active_set.arrays._spreads",
        lambda columns: np.ones(columns.shape[1]),
    ),
    "neighbours": ("gsc_cvx.search.descent._NEIGHBOURS_SHARE", 0.0),
}
_OF_SIGNS = "spreads", "neighbours"  # the others are for the Euclidean cost


def problem_of(instance: Instance, folder: Path) -> gsc.SoftMarginProblem:
    table = pd.read_csv(folder / instance.file).select_dtypes("number").dropna()[: instance.rows]
    label = table.pop(instance.label).to_numpy()
    is_high = label > np.median(label) if np.median(label) < label.max() else label == label.max()
    X = table.iloc[:, instance.columns].to_numpy(float)
    X, y = X[:, X.std(axis=0) > 0], np.where(is_high, 1, -1)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    return gsc.SoftMarginProblem(X, y, y, budget=instance.budget, cost=instance.cost)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--time-limit", type=float, default=10.0)
    parser.add_argument("--without", nargs="+", choices=HEURISTICS, default=[])
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    problems = [problem_of(instance, options.folder) for instance in INSTANCES]
    gsc.solve(problems[0], tol=0.3)  # loads the kernels
    for instance, problem in zip(INSTANCES, problems, strict=True):
        print(f"{instance.file}, label {instance.label}, {problem.X.shape}")
        for name in (None, *options.without):
            if name and (name in _OF_SIGNS) != (instance.cost is not None):
                continue
            with mock.patch(*HEURISTICS[name]) if name else nullcontext():
                result = gsc.solve(problem, time_limit=options.time_limit)
            print(
                f"  {f'without {name}' if name else 'as it is':<20}{result.seconds:6.2f} s, gap "
                f"{result.gap:.1e}, {result.details['nodes']:,} nodes, at {result.objective:.5g}",
                flush=True,
            )


if __name__ == "__main__":
    main()
