"""The responses of users who know the classifier, and want a label from it."""

from functools import partial
from typing import Any

import numpy as np

from gsc_cvx.data import validation as check
from gsc_cvx.data.matrix import Matrix, is_sparse
from gsc_cvx.data.validation import Array, require_same_rows
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import Cost
from gsc_cvx.problem.budgets import median_budget
from gsc_cvx.problem.costs.moves import Moves, NormMoves, label
from gsc_cvx.problem.labels import SIGNS, as_labels, as_signs, two_classes
from gsc_cvx.problem.margin import MarginProblem
from gsc_cvx.responses.response import Response
from gsc_cvx.responses.scene import Scene


def respond(
    X: Any,
    coef: Any,
    intercept: Any = 0.0,
    z: Any = None,
    *,
    budget: Any = 2.0,
    cost: Cost | None = None,
) -> Response:
    """General preferences: each user moves to get the label z, if the budget allows.

    A user exactly `budget` from the boundary does move. Moved points land just past the
    boundary, so that sign(x′·coef + intercept) is z despite rounding.

    Args:
        X: The users' features before they move: an array, a data frame or a sparse matrix.
        coef: The classifier's weights, or a whole model as `certify` takes it. Users of a
            pipeline move in the columns of X.
        intercept: Its intercept, unless the model has its own.
        z: The label that each user wants, or one for all: −1 or +1, or a classifier's own labels.
        budget: The most that a user spends on moving: one number, one per row, or `Budgets`.
        cost: A `NormCost`, a `BoxCost` or a `QuadraticCost`; Euclidean distance by default.
    """
    require_same_rows(X=X, z=z)
    scene = Scene.read(X, coef, intercept, budget, cost)
    return respond_to(scene, scene.signs("z", z))


def respond_in(problem: MarginProblem, coef: Any, intercept: Any = 0.0) -> Response:
    """`respond` for the users of a hard- or soft-margin problem, with its z, budget and cost.

    Args:
        problem: The problem whose users respond.
        coef: The classifier's weights, or a whole model as `certify` takes it.
        intercept: Its intercept, unless the model has its own.
    """
    if not isinstance(problem, MarginProblem):
        raise InvalidInput(f"problem must be a margin problem, not {type(problem).__name__}")
    scene, weights = Scene.of_problem(problem, coef, intercept), vars(problem).get("sample_weight")
    return respond_to(scene, problem.z, problem.y, weights)


def gaming(
    X: Any,
    coef: Any,
    intercept: Any = 0.0,
    *,
    budget: Any = 2.0,
    cost: Cost | None = None,
) -> Response:
    """Every user wants the label +1.

    Args:
        X: The users' features before they move: an array, a data frame or a sparse matrix.
        coef: The classifier's weights, or a whole model as `certify` takes it.
        intercept: Its intercept, unless the model has its own.
        budget: The most that a user spends on moving: one number, one per row, or `Budgets`.
        cost: A `NormCost`, a `BoxCost` or a `QuadraticCost`; Euclidean distance by default.
    """
    return respond_to(Scene.read(X, coef, intercept, budget, cost), 1.0)


def adversarial(
    X: Any,
    coef: Any,
    intercept: Any = 0.0,
    y: Any = None,
    *,
    budget: Any = 2.0,
    cost: Cost | None = None,
) -> Response:
    """Every user wants the opposite of their true label.

    Args:
        X: The users' features before they move: an array, a data frame or a sparse matrix.
        coef: The classifier's weights, or a whole model as `certify` takes it.
        intercept: Its intercept, unless the model has its own.
        y: The true labels.
        budget: The most that a user spends on moving: one number, one per row, or `Budgets`.
        cost: A `NormCost`, a `BoxCost` or a `QuadraticCost`; Euclidean distance by default.
    """
    require_same_rows(X=X, y=y)
    scene = Scene.read(X, coef, intercept, budget, cost)
    y = scene.signs("y", y)
    return respond_to(scene, -y, y)


def noisy_labels(
    X: Any,
    coef: Any,
    intercept: Any = 0.0,
    y: Any = None,
    noise: float | None = None,
    *,
    seed: int = 0,
    budget: Any = 2.0,
    cost: Cost | None = None,
) -> Response:
    """Users want their true label y, but are wrong about it with probability `noise`.

    This is `respond` with `z = flip_labels(y, noise, seed=seed)`.

    Args:
        X: The users' features before they move: an array, a data frame or a sparse matrix.
        coef: The classifier's weights, or a whole model as `certify` takes it.
        intercept: Its intercept, unless the model has its own.
        y: The true labels.
        noise: The chance that a user is wrong about their label.
        seed: The seed of those mistakes.
        budget: The most that a user spends on moving: one number, one per row, or `Budgets`.
        cost: A `NormCost`, a `BoxCost` or a `QuadraticCost`; Euclidean distance by default.
    """
    require_same_rows(X=X, y=y)
    scene = Scene.read(X, coef, intercept, budget, cost)
    y = scene.signs("y", y)
    return respond_to(scene, flip_labels(y, noise, seed=seed), y)


def flip_labels(y: Any, noise: Any, *, seed: int = 0) -> Array:
    """Labels, each of which is flipped or not, independently of the others.

    Args:
        y: The labels: any two values.
        noise: The chance of each flip.
        seed: The seed of the flips.
    """
    classes = two_classes("y", y)
    y = as_signs("y", y, np.size(y), classes)
    draws = np.random.default_rng(check.as_count("seed", seed, least=0)).random(len(y))
    signs = np.where(draws < as_probability("noise", noise), -y, y)
    return signs if classes == SIGNS else as_labels(signs, classes)


def as_probability(name: str, value: Any) -> float:
    """One number from 0 to 1."""
    if value is None:
        raise InvalidInput(f"{name} is missing")
    probability = check.as_number(name, value)
    if not 0 <= probability <= 1:
        raise InvalidInput(f"{name} is a probability and must be from 0 to 1, not {probability:g}")
    return probability


def respond_to(scene: Scene, z: Any, y: Array | None = None, weights: Any = None) -> Response:
    """The response of users who want the signs z. A worst case needs their true signs y."""
    # `points` reads X later, when the caller may have changed an array of theirs.
    if isinstance(scene.X, np.ndarray) or is_sparse(scene.X):
        scene.X = scene.X.copy()
    moves, before = scene.moves(z), label(scene.scores)
    budgets = scene.budgets(z, y, weights)
    budget = median_budget(budgets)
    moved, cost = moves.moved(budget), np.zeros(scene.users)
    rows = np.flatnonzero(moved)
    cost[rows] = moves.spending(rows, budget[rows])
    mixture = budgets if len(budgets) > 1 else []
    chances = [share * moves.moved(each) for share, each in mixture]
    return Response(
        label_before=before,
        label_after=moves.labels(budget),
        moved=moved,
        cost=cost,
        _points=partial(moves.points, moved.copy(), budget),
        _margin=partial(_margin, moves, budget),
        _size=scene.cost.size(scene.coef),
        _classes=scene.classes,
        _mixture=tuple(
            (share, moves.labels(each) != before, partial(_margin, moves, each))
            for share, each in mixture
        ),
        _move_chance=np.sum(chances, axis=0) if mixture else None,
    )


def _margin(moves: Moves, budget: Array) -> Array:
    return np.abs(moves.scene.scores + moves.z * moves.gains(budget))


def _moved_points(scene: Scene, directions: Array, dual_norm: float) -> Matrix:
    """The points of a `Response` that the first release pickled, which names this function."""
    return NormMoves(scene, directions).points(directions != 0, np.asarray(scene.budget))
