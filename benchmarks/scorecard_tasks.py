"""The data sets of the scorecard benchmarks, and what their users can change.

In each, the label 1 is approval, and everyone wants it. Nothing falls below 0.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.class_weight import compute_sample_weight

import gsc_cvx as gsc

BUDGETS = 0, 0.5, 1


@dataclass(frozen=True)
class Task:
    """Rows, and each movable column's room to rise and to fall at a budget of 1."""

    X: pd.DataFrame
    y: np.ndarray
    up: dict[str, float]
    down: dict[str, float]

    @property
    def movable(self) -> list[str]:
        return [name for name in self.X if name in self.up or name in self.down]

    @property
    def weights(self) -> np.ndarray:
        return compute_sample_weight("balanced", self.y)

    def on_rows(self, rows: np.ndarray) -> "Task":
        return Task(self.X.iloc[rows].reset_index(drop=True), self.y[rows], self.up, self.down)

    def without_movable(self) -> "Task":
        return Task(self.X.drop(columns=self.movable), self.y, {}, {})

    def reach(self, name: str, budget: float) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and the highest value that each user can have in a column."""
        values = self.X[name].to_numpy(float)
        lowest = np.maximum(values - budget * self.down.get(name, 0), np.minimum(values, 0))
        return lowest, values + budget * self.up.get(name, 0)

    def problem(self, **changes: Any) -> gsc.ScorecardProblem:
        cost = gsc.BoxCost(self.up, self.down, lower=dict.fromkeys(self.movable, 0))
        options = {"budget": gsc.Budgets(BUDGETS), "cost": cost, "sample_weight": self.weights}
        return gsc.ScorecardProblem(self.X, self.y, 1, **options | changes)


def load_tasks(data_dir: str) -> dict[str, Task]:
    credit = pd.read_csv(Path(data_dir, "credit.csv")).drop(columns=["SEX", "MARRIAGE", "AGE"])
    repaid = 1 - credit.pop("default_next_month").to_numpy()
    payments = {f"PAY_AMT{month}": 5000.0 for month in (1, 2, 3)}
    bills = {f"BILL_AMT{month}": 10_000.0 for month in (1, 2, 3)}

    mail = pd.read_csv(Path(data_dir, "spambase.csv"))
    is_wanted = 1 - mail.pop("spam").to_numpy()
    room = (0.25 * mail.std(ddof=0)).to_dict()

    homes = pd.read_csv(Path(data_dir, "hmeq.csv"))
    is_good = 1 - homes.pop("BAD").to_numpy()
    falls = {"DEBTINC": 8.0, "LOAN": 3000.0, "NINQ": 2.0, "DELINQ": 1.0, "DEROG": 1.0}
    return {
        "credit, payments": Task(credit, repaid, payments, bills),
        "credit, and arrears": Task(credit, repaid, payments, bills | {"PAY_0": 1, "PAY_2": 1}),
        "spambase": Task(mail, is_wanted, room, room),
        "hmeq": Task(homes, is_good, {"VALUE": 20_000.0, "YOJ": 3.0}, falls),
    }
