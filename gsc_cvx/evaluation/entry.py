"""From a caller's rows, or a problem's, to an evaluation."""

from dataclasses import replace
from typing import Any

import numpy as np

from gsc_cvx.certificate import MarginCertificate
from gsc_cvx.errors import InvalidInput
from gsc_cvx.evaluation.classifier import evaluate_sample
from gsc_cvx.evaluation.regression import evaluate_regression, evaluate_regression_in
from gsc_cvx.evaluation.sample import Sample
from gsc_cvx.models.readers import last_step
from gsc_cvx.problem import MarginProblem, StackelbergProblem
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.budgets import as_budget
from gsc_cvx.problem.labels import SIGNS, as_signs
from gsc_cvx.problem.names import require_same_rows
from gsc_cvx.responses.scene import Scene


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    z: Any,
    *,
    budget: Any = 2.0,
    cost: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    gamma: Any = None,
    train: Any = None,
) -> Any:
    """How a linear model does on these users, before and after they respond to it.

    `budget`, `gamma` and `cost` describe these users, whatever the model was trained for. A
    classifier gets an `Evaluation`. A regressor, a regression's result, or any model with
    `gamma`, gets a `RegressionEvaluation`.

    Args:
        model: Anything that `certify` takes. A pipeline transforms X first, so `cost` is about
            the columns that its last step sees.
        X: The users' features before they move, best on rows that the model has not seen.
        y: Their true labels.
        z: The label that each wants, or one for all.
        budget: The most that a user spends on moving: one number, one per row, or `Budgets`.
        cost: A `NormCost` or a `BoxCost`; Euclidean distance by default.
        groups: A label for each row, by which to break the outcome down.
        sample_weight: The rows' weights in every share and mean.
        gamma: For a regression, the prices of moving to try: 0.01, 0.1, 1, 10 and inf by default.
        train: For a regression, the model's training rows `(X, y)`, to which least squares is
            fitted for comparison. Without them it is fitted to the rows that it is judged on.
    """
    require_same_rows(X=X, y=y, z=z, groups=groups, sample_weight=sample_weight)
    if gamma is not None or _is_regression(model):
        if groups is not None:
            raise InvalidInput(
                "groups is for classifiers; evaluate a regression on each group's rows"
            )
        return evaluate_regression(model, X, y, z, gamma, cost, sample_weight, train)
    if train is not None:
        raise InvalidInput("train is for regressions; give gamma if this model is one")
    return evaluate_sample(_sample(model, X, y, z, budget, cost, sample_weight), groups)


def tune_threshold(
    model: Any,
    X: Any,
    y: Any,
    z: Any,
    *,
    budget: Any = 2.0,
    cost: Any = None,
    sample_weight: Any = None,
) -> float:
    """The intercept that gives a model's weights the best weighted accuracy after users respond.

    This is the baseline that strategic training has to beat. The arguments are `evaluate`'s.
    """
    return _sample(model, X, y, z, budget, cost, sample_weight).best_intercept()


def evaluate_in(
    problem: MarginProblem | StackelbergProblem, model: Any, *, groups: Any = None, rows: Any = None
) -> Any:
    """`evaluate` on a problem's users, or on the `Rows` that stand in for them."""
    if isinstance(problem, StackelbergProblem):
        return evaluate_regression_in(problem, model, None, rows)
    return evaluate_sample(sample_in(problem, model, rows=rows), groups)


def _is_regression(model: Any) -> bool:
    model = last_step(model)
    if check.is_pandas(model):
        return False
    if hasattr(model, "__sklearn_tags__"):
        return model.__sklearn_tags__().estimator_type == "regressor"
    return hasattr(model, "certificate") and not isinstance(model.certificate, MarginCertificate)


def _sample(model: Any, X: Any, y: Any, z: Any, budget: Any, cost: Any, weights: Any) -> Sample:
    require_same_rows(X=X, y=y, z=z, sample_weight=weights)
    scene = Scene.read(X, model, 0.0, budget, cost)
    y = scene.signs("y", y)
    return Sample(scene, y, as_signs("z", z, scene.users, scene.classes or SIGNS), weights)


def sample_in(problem: MarginProblem, model: Any, budget: Any = None, rows: Any = None) -> Sample:
    """The users of `evaluate_in`, perhaps with another budget."""
    rows = problem if rows is None else rows
    budget = rows.budget if budget is None else budget
    if budget is None and isinstance(budget := problem.budget, np.ndarray):
        if np.ptp(budget):
            raise InvalidInput("the problem has a budget for each row, so other rows need theirs")
        budget = budget[0]
    X = problem.X if rows is problem else check.as_matrix("X", rows.X)
    scene = replace(Scene.of_problem(problem, model), X=X, budget=as_budget(budget, X.shape[0]))
    y, z = (as_signs(name, getattr(rows, name), scene.users, SIGNS) for name in "yz")
    return Sample(scene, y, z, getattr(rows, "sample_weight", None))
