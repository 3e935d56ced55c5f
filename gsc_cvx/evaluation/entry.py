"""From a caller's rows, or a problem's, to an evaluation."""

from dataclasses import replace
from typing import Any

from gsc_cvx.evaluation.classifier import Evaluation, evaluate_sample
from gsc_cvx.evaluation.rates import Rates
from gsc_cvx.evaluation.sample import Sample
from gsc_cvx.problem import MarginProblem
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
) -> Evaluation:
    """How a linear classifier does on these users, before and after they respond to it.

    `budget` and `cost` describe these users, whatever the model was trained for.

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
    """
    require_same_rows(X=X, y=y, groups=groups)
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
    problem: MarginProblem, model: Any, *, budget: Any = None, groups: Any = None, rows: Any = None
) -> Evaluation:
    """`evaluate` on a problem's users, perhaps with another budget.

    `rows` stands in for the problem's: it has X, the signs y and z, `sample_weight` and `budget`.
    """
    return evaluate_sample(_sample_in(problem, model, budget, rows), groups)


def rates_in(problem: MarginProblem, model: Any, *, budget: Any = None, rows: Any = None) -> Rates:
    """Only the `after` of `evaluate_in`."""
    return _sample_in(problem, model, budget, rows).after()


def tune_threshold_in(
    problem: MarginProblem, model: Any, *, budget: Any = None, rows: Any = None
) -> float:
    """`tune_threshold` on the users of `evaluate_in`."""
    return _sample_in(problem, model, budget, rows).best_intercept()


def _sample(model: Any, X: Any, y: Any, z: Any, budget: Any, cost: Any, weights: Any) -> Sample:
    require_same_rows(X=X, y=y, z=z, sample_weight=weights)
    scene = Scene.read(X, model, 0.0, budget, cost)
    y = scene.signs("y", y)
    return Sample(scene, y, as_signs("z", z, scene.users, scene.classes or SIGNS), weights)


def _sample_in(problem: MarginProblem, model: Any, budget: Any, rows: Any) -> Sample:
    rows = problem if rows is None else rows
    budget = next(each for each in (budget, rows.budget, problem.budget) if each is not None)
    X = check.as_matrix("X", rows.X)
    scene = replace(Scene.of_problem(problem, model), X=X, budget=as_budget(budget, X.shape[0]))
    y, z = (as_signs(name, getattr(rows, name), scene.users, SIGNS) for name in "yz")
    return Sample(scene, y, z, getattr(rows, "sample_weight", None))
