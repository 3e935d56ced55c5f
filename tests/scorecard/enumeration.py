"""Small scorecard problems, and their optimum by one cvxpy program for each choice of options.

Nothing here uses the package's bins, moves or losses.
"""

import itertools
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import pandas as pd

import gsc_cvx as gsc

EDGES = {"income": [-1, 0, 0.5, 1], "debts": [1, 2, 3], "age": [-0.5, 0.5]}
PURPOSES = ["car", "house", "other", ""]
CODE = -99.0
LOSSES = {
    "hinge": lambda margins: cp.pos(1 - margins),
    "squared_hinge": lambda margins: cp.square(cp.pos(1 - margins)),
    "logistic": lambda margins: cp.logistic(-margins),
}


@dataclass
class Case:
    """Income has empty cells and a special code, debts are whole, and the purpose is text."""

    X: pd.DataFrame
    y: np.ndarray
    z: np.ndarray
    budgets: list
    weights: np.ndarray
    price: float | None
    loss: str
    lasso: float
    lam: float = 0.01

    def problem(self):
        cost = gsc.BoxCost(
            up={"income": 0.7, "debts": 1},
            down={"income": 0.4, "debts": 1.5},
            lower={"debts": 0},
            integer=["debts"],
            switch={"purpose": self.price} if self.price else {},
        )
        return gsc.ScorecardProblem(
            self.X,
            self.y,
            self.z,
            budget=gsc.Budgets(self.budgets) if len(self.budgets) > 1 else self.budgets[0],
            cost=cost,
            bins=EDGES,
            directions={"age": "either"},
            special={"income": [CODE]},
            lam=self.lam,
            loss=self.loss,
            penalty=gsc.Penalty(lasso=self.lasso),
            sample_weight=self.weights,
        )

    def reach(self, name, budget):
        """The least and the greatest value that each user can have in a column."""
        x = self.X[name].to_numpy()
        if name == "income":
            return x - 0.4 * budget, x + 0.7 * budget
        if name == "debts":
            return np.maximum(x - np.floor(1.5 * budget), 0), x + np.floor(budget)
        return x, x

    def optimum(self):
        bests = range(len(PURPOSES)) if self.price else [None]
        options = itertools.product(itertools.product((-1, 1), repeat=3), bests)
        return min(self._optimum_under(dict(zip(EDGES, s, strict=True)), b) for s, b in options)

    def _optimum_under(self, directions, best):
        w, b = cp.Variable(15), cp.Variable()
        steps = {"income": w[:4], "debts": w[4:7], "age": w[7:9]}
        rules = [directions[name] * steps[name] >= 0 for name in EDGES]
        if self.price:
            rules += [self.z[0] * w[11:] <= 0, w[11 + best] == 0]
        total = self.lam * cp.sum_squares(w) + self.lasso * cp.norm1(w)
        for budget in self.budgets:
            margins = cp.multiply(self.y, self._moved_rows(directions, budget) @ w + b)
            shares = self.weights / self.weights.sum() / len(self.budgets)
            total += shares @ LOSSES[self.loss](margins)
        return cp.Problem(cp.Minimize(total), rules).solve(solver="CLARABEL")

    def _moved_rows(self, directions, budget):
        parts, income = [], self.X["income"].to_numpy()
        for name, edges in EDGES.items():
            low, high = self.reach(name, budget)
            moved = np.where(self.z * directions[name] > 0, high, low)
            parts.append(moved[:, None] >= edges)
        parts += [income == CODE, np.isnan(income)]
        purposes = self.X["purpose"].fillna("").to_numpy()[:, None] == np.array(PURPOSES)
        stays = np.broadcast_to(budget < (self.price or np.inf), len(income))
        return np.column_stack([*parts, purposes * stays[:, None]]).astype(float)


def case(seed, users="gaming", loss="logistic", lasso=0.0, price=None, rows=48):
    """The label depends on income and debts in a way that is not monotone, so options compete."""
    random = np.random.default_rng(seed)
    income, age, debts = *random.normal(size=(2, rows)), random.integers(0, 5, rows) * 1.0
    purpose = np.resize(np.array([*PURPOSES[:3], None]), rows)
    signal = np.abs(income) - 0.8 + 0.5 * (debts == 2) - 0.3 * age**2 + (purpose == "car")
    y = np.where(signal + 0.7 * random.normal(size=rows) > 0.3, 1, -1)
    income[:3], income[3:6] = np.nan, CODE
    z = {"gaming": y * y, "hiding": -y * y, "aligned": y, "mixed": random.choice([-1, 1], rows)}
    # A budget for each row that favours the deserving can make every category's weight negative.
    budgets = [0, 0.5, 1] if seed % 2 else [np.where(y == z[users][0], 1.0, random.random(rows))]
    X = pd.DataFrame({"income": income, "debts": debts, "age": age, "purpose": purpose})
    return Case(X, y, z[users], budgets, random.uniform(0.2, 2, rows), price, loss, lasso)
