"""The responses of users who know the classifier, and want a label from it."""

from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.cost import NormCost
from gsc_cvx.problem.labels import SIGNS, as_labels, as_signs, two_classes
from gsc_cvx.problem.margin import MarginProblem
from gsc_cvx.problem.names import require_same_rows
from gsc_cvx.problem.validation import Array, Matrix
from gsc_cvx.responses.response import Response, label
from gsc_cvx.responses.scene import Scene, rounding_allowance

_BLOCK_ENTRIES = 2**15


def respond(
    X: Any,
    coef: Any,
    intercept: Any = 0.0,
    z: Any = None,
    *,
    budget: Any = 2.0,
    cost: NormCost | None = None,
) -> Response:
    """General preferences: each user moves to get the label z, if the budget allows.

    A user exactly `budget` from the boundary does move. Moved points land just past the
    boundary, so that sign(x′·coef + intercept) is z despite rounding.

    Args:
        X: The users' features before they move: an array, a data frame or a sparse matrix.
        coef: The classifier's weights, or a whole model as `certify` takes it. Users of a
            pipeline move in the columns that its last step sees.
        intercept: Its intercept, unless the model has its own.
        z: The label that each user wants, or one for all: −1 or +1, or a classifier's own labels.
        budget: The most that a user spends on moving: one number, or one per row.
        cost: The cost of moving; Euclidean distance by default.
    """
    require_same_rows(X=X, z=z)
    scene = Scene.read(X, coef, intercept, budget, cost)
    return respond_to(scene, scene.signs("z", z))


def respond_in(problem: MarginProblem, coef: Any, intercept: Any = 0.0) -> Response:
    """`respond` for the users of a hard- or soft-margin problem, with its z, budget and cost."""
    if not isinstance(problem, MarginProblem):
        raise InvalidInput(f"problem must be a margin problem, not {type(problem).__name__}")
    return respond_to(Scene.of_problem(problem, coef, intercept), problem.z)


def gaming(
    X: Any, coef: Any, intercept: Any = 0.0, *, budget: Any = 2.0, cost: NormCost | None = None
) -> Response:
    """Every user wants the label +1. The arguments are those of `respond`."""
    return respond_to(Scene.read(X, coef, intercept, budget, cost), 1.0)


def adversarial(
    X: Any,
    coef: Any,
    intercept: Any = 0.0,
    y: Any = None,
    *,
    budget: Any = 2.0,
    cost: NormCost | None = None,
) -> Response:
    """Every user wants the opposite of their true label y. Otherwise as `respond`."""
    require_same_rows(X=X, y=y)
    scene = Scene.read(X, coef, intercept, budget, cost)
    return respond_to(scene, -scene.signs("y", y))


def noisy_labels(
    X: Any,
    coef: Any,
    intercept: Any = 0.0,
    y: Any = None,
    noise: float | None = None,
    *,
    seed: int = 0,
    budget: Any = 2.0,
    cost: NormCost | None = None,
) -> Response:
    """Users want their true label y, but are wrong about it with probability `noise`.

    This is `respond` with `z = flip_labels(y, noise, seed=seed)`.
    """
    require_same_rows(X=X, y=y)
    scene = Scene.read(X, coef, intercept, budget, cost)
    return respond_to(scene, flip_labels(scene.signs("y", y), noise, seed=seed))


def flip_labels(y: Any, noise: Any, *, seed: int = 0) -> Array:
    """y, with each label flipped independently with probability `noise`."""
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


def respond_to(scene: Scene, z: Any) -> Response:
    """The response of users who want the signs z."""
    scene.X = scene.X.copy()  # `points` reads it later, when the caller may have changed theirs
    dual_norm = scene.geometry.dual_norm(scene.coef)
    before, gains, gaps = label(scene.scores), scene.budget * dual_norm, np.abs(scene.scores)
    moved = (before != z) & (gaps <= gains) & (gains > 0)
    return Response(
        label_before=before,
        label_after=np.where(moved, -before, before),
        moved=moved,
        cost=np.minimum(gaps * moved / (dual_norm or 1), scene.budget),
        _points=partial(_moved_points, scene, z * moved, dual_norm),
        _margin=partial(np.abs, scene.scores + z * gains),
        _size=scene.geometry.size(scene.coef),
        _classes=scene.classes,
    )


def _moved_points(scene: Scene, directions: Array, dual_norm: float) -> Matrix:
    """`directions` is z for those who move, and 0 for the rest."""
    move = scene.geometry.best_moves(scene.coef[None])[0] / (dual_norm or 1)  # adds 1 to the score
    fixed_terms = abs(scene.intercept) + scene.budget * dual_norm * (
        np.abs(move) @ np.abs(scene.coef)
    )

    def steps(rows: slice) -> Array:
        magnitudes = abs(scene.X[rows]) @ np.abs(scene.coef) + fixed_terms[rows]
        allowance = rounding_allowance(magnitudes, scene.columns)
        return directions[rows] * (np.abs(scene.scores[rows]) + allowance)

    if sp.issparse(scene.X):
        return scene.X + sp.csr_array(steps(slice(None))[:, None]) @ sp.csr_array(move[None])
    points = np.empty(scene.X.shape)
    height = max(1, _BLOCK_ENTRIES // scene.columns)  # a block stays in the processor's cache
    for first in range(0, scene.users, height):
        rows = slice(first, first + height)
        np.einsum("i,j->ij", steps(rows), move, out=points[rows])
        points[rows] += scene.X[rows]
    return points
