"""The models of the scorecard benchmark, and the best score that a user can reach under each.

Each `fit_…` returns a function from a task's users and a budget to those scores. The moves are
worked out here, and not by the package, so that all models are judged by the same code.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import gsc_cvx as gsc
from benchmarks.scorecard_tasks import BUDGETS, Task

BestScores = Callable[[Task, float], np.ndarray]


def fit_card(task: Task, tol: float = 1e-4, **changes: Any) -> gsc.Scorecard:
    problem = task.problem(**changes)
    result = gsc.solve(problem, tol=tol)
    assert result.status == "optimal", result.message
    return problem.scorecard(result)


def directions_of(card: gsc.Scorecard, task: Task) -> dict[str, int]:
    """Whether the card's score rises or falls with each movable column."""
    scores = dict(zip(card.feature_names, card.bin_scores, strict=True))
    return {name: 1 if scores[name][len(card.edges[name])] >= 0 else -1 for name in task.movable}


def monotone(score: Callable[[pd.DataFrame], Any], directions: dict[str, int]) -> BestScores:
    """Under a monotone model, each column goes to one end of its room."""

    def best_scores(task: Task, budget: float) -> np.ndarray:
        ends = {name: task.reach(name, budget)[sign > 0] for name, sign in directions.items()}
        return np.asarray(score(task.X.assign(**ends)))

    return best_scores


def fit_optbinning_card(task: Task) -> Any:
    """optbinning's scorecard, with its default bins and a balanced logistic regression."""
    from optbinning import BinningProcess, Scorecard

    regression = LogisticRegression(class_weight="balanced", max_iter=1000)
    return Scorecard(BinningProcess(list(task.X)), regression).fit(task.X, task.y)


def fit_optbinning(task: Task) -> BestScores:
    """Its shapes may have peaks, so each movable column tries every bin within reach."""
    card = fit_optbinning_card(task)
    weights = dict(zip(task.X, card.estimator_.coef_[0], strict=True))

    def best_scores(users: Task, budget: float) -> np.ndarray:
        total = card.decision_function(users.X)
        for name in users.movable:
            binning = card.binning_process_.get_binned_variable(name)
            lowest, highest = users.reach(name, budget)
            tried = [users.X[name], lowest, highest]
            tried += [np.clip(split, lowest, highest) for split in binning.splits]
            scores = weights[name] * np.array([binning.transform(each) for each in tried])
            total = total + scores.max(axis=0) - scores[0]
        return total

    return best_scores


def fit_boosting(task: Task, directions: dict[str, int]) -> BestScores:
    kinds = {name: task.X[name].astype("category").dtype for name in _text_columns(task)}
    model = HistGradientBoostingClassifier(
        learning_rate=0.05,
        max_iter=300,
        early_stopping=True,
        monotonic_cst=directions or None,
        class_weight="balanced",
        random_state=0,
    ).fit(task.X.astype(kinds), task.y)
    return monotone(lambda X: model.decision_function(X[list(task.X)].astype(kinds)), directions)


def fit_linear(task: Task) -> BestScores:
    """The proven linear model, on filled and standardised columns."""
    text = _text_columns(task)
    numeric = [name for name in task.X if name not in text]
    coding = make_column_transformer(
        (SimpleImputer(strategy="median", add_indicator=True), numeric),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), text),
        verbose_feature_names_out=False,
    )
    prepare = make_pipeline(coding, StandardScaler()).set_output(transform="pandas")
    X = prepare.fit_transform(task.X)
    centre, unit = (pd.Series(v, X.columns) for v in (prepare[-1].mean_, prepare[-1].scale_))
    up, down = ({name: room[name] / unit[name] for name in room} for room in (task.up, task.down))
    cost = gsc.BoxCost(up, down, lower=(-centre / unit)[task.movable])
    options = {"lam": 1e-3, "loss": "logistic", "sample_weight": task.weights}
    result = gsc.solve(
        gsc.SoftMarginProblem(X, task.y, 1, budget=gsc.Budgets(BUDGETS), cost=cost, **options)
    )
    coef = pd.Series(result.coef, X.columns)
    directions = {name: 1 if coef[name] >= 0 else -1 for name in task.movable}
    return monotone(lambda rows: prepare.transform(rows) @ coef, directions)


def _text_columns(task: Task) -> list[str]:
    return list(task.X.select_dtypes(exclude="number"))
