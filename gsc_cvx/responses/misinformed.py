"""The responses of users who want the label +1, but aim at the wrong boundary."""

from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data import validation as check
from gsc_cvx.data.matrix import in_memory
from gsc_cvx.data.validation import Array, require_same_rows
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import Budgets, Geometry, NormCost
from gsc_cvx.problem.costs.moves import label, rounding_allowance
from gsc_cvx.problem.names import by_column
from gsc_cvx.responses.proximal import proximal_points
from gsc_cvx.responses.response import Response, as_stack
from gsc_cvx.responses.scene import Scene

_PARALLEL = 1e-10  # two boundaries at a smaller angle differ only by rounding


def noisy_parameters(
    X: Any,
    coef: Any,
    intercept: Any = 0.0,
    coef_error: Any = None,
    intercept_error: Any = 0.0,
    *,
    budget: Any = 2.0,
    cost: NormCost | None = None,
) -> Response:
    """Each user games the classifier (coef + coef_error, intercept + intercept_error).

    The labels that follow are the true classifier's.

    Args:
        X: The users' features before they move: an array, a data frame or a sparse matrix.
        coef: The classifier's weights, or a whole model as `certify` takes it.
        intercept: Its intercept, unless the model has its own.
        coef_error: Each user's error in the weights, with X's shape.
        intercept_error: Their error in the intercept: one number, or one per row.
        budget: The most that a user spends on moving: one number, or one per row.
        cost: A `NormCost`; Euclidean distance by default.
    """
    scene = Scene.read(X, coef, intercept, budget, cost)
    require_same_rows(X=X, coef_error=coef_error, intercept_error=intercept_error)
    if check.is_pandas(coef_error):
        coef_error = by_column("coef_error", coef_error, scene.columns, scene.names)
    errors = check.as_matrix("coef_error", check.as_floats("coef_error", coef_error))
    if errors.shape != scene.X.shape:
        raise InvalidInput(f"coef_error must have X's shape {scene.X.shape}, not {errors.shape}")
    offsets = check.as_row_values("intercept_error", intercept_error, scene.users)
    return _Beliefs(scene, scene.coef + errors, scene.intercept + offsets).response()


def in_the_dark(
    X: Any,
    coef: Any,
    intercept: Any = 0.0,
    examples: Any = None,
    *,
    loss: str = "hinge",
    lam: float = 0.01,
    budget: Any = 2.0,
    cost: NormCost | None = None,
) -> Response:
    """Each user sees how the classifier labels some examples, and games a model fitted to them.

    A user's model scores x as v·(x − mean of their examples) + c, and minimises the mean loss
    plus lam·(‖v‖² + c²).

    Args:
        X: The users' features before they move: an array, a data frame or a sparse matrix.
        coef: The classifier's weights, or a whole model as `certify` takes it.
        intercept: Its intercept, unless the model has its own.
        examples: The points that each user sees labelled, of shape (users, n, features).
        loss: `"hinge"`, `"squared"` or `"logistic"`.
        lam: The weight of the users' regulariser.
        budget: The most that a user spends on moving: one number, or one per row.
        cost: A `NormCost`; Euclidean distance by default.
    """
    scene = Scene.read(X, coef, intercept, budget, cost)
    examples = as_stack("examples", examples, scene.users, scene.columns)
    root = np.sqrt(2 * check.as_positive("lam", lam))
    labels = label(examples @ scene.coef + scene.intercept)[:, :, None]
    centres = examples.mean(axis=1)
    rows = np.concatenate([labels * (examples - centres[:, None]), labels], axis=2)
    models = proximal_points(loss, rows / root, np.zeros((scene.users, scene.columns + 1))) / root
    coefs, at_centres = models[:, :-1], models[:, -1]
    return _Beliefs(scene, coefs, at_centres - np.vecdot(coefs, centres)).response()


class _Beliefs:
    """The classifier that each user believes in, and the move that it suggests."""

    def __init__(self, scene: Scene, coefs: Array, intercepts: Array) -> None:
        if not isinstance(scene.cost, Geometry) or isinstance(scene.budget, Budgets):
            raise InvalidInput("misinformed users need a NormCost, and one budget each")
        moves = scene.cost.best_moves(coefs)
        reach = np.vecdot(moves, coefs)
        self.scene, self.coefs, self.budget = scene, coefs, scene.budget
        X = in_memory(scene.X)
        self.scores = (X * coefs).sum(axis=1) + intercepts
        self.span = scene.budget * reach
        self.reach = np.where(reach, reach, 1)
        self.moves = moves / self.reach[:, None]  # each adds 1 to the believed score
        self.moved = (self.scores < 0) & (-self.scores <= self.span)
        magnitudes = (abs(X) * np.abs(coefs)).sum(axis=1) + np.abs(intercepts)
        magnitudes += self.span * np.vecdot(np.abs(self.moves), np.abs(coefs))
        self.allowance = rounding_allowance(magnitudes, scene.columns)

    def response(self) -> Response:
        scene = self.scene
        shifts = (self.moved * (self.allowance - self.scores))[:, None] * self.moves
        points = scene.X + (sp.csr_array(shifts) if sp.issparse(scene.X) else shifts)
        after = label(points @ scene.coef + scene.intercept)
        return Response(
            label_before=label(scene.scores),
            label_after=after,
            moved=self.moved.copy(),
            cost=np.minimum(np.abs(self.scores) * self.moved / self.reach, self.budget),
            _points=points.copy,
            _margin=partial(self._margin, after.copy()),
            _size=scene.cost.size(scene.coef),
            _classes=scene.classes,
        )

    def _margin(self, after: Array) -> Array:
        """The strategic distance times ‖w‖.

        Only the plane of the true and the believed weights matters. Let u be the distance along
        the believed ones. It cuts the plane in three strips: too far to move, moving, and
        content. In each, the label after responding is the sign of a linear function.
        """
        scene = self.scene
        if scene.cost.q != 2:
            raise InvalidInput(
                "the strategic distance of misinformed users needs a cost with p = 2"
            )
        true, size = scene.cost.plain_coef(scene.coef), scene.cost.size(scene.coef)
        if not size:
            return np.abs(scene.scores)
        believed = scene.cost.plain_coef(self.coefs)
        lengths = np.linalg.norm(believed, axis=1)
        lengths[lengths == 0] = 1
        believed /= lengths[:, None]
        along = believed @ true
        across = np.linalg.norm(true - along[:, None] * believed, axis=1)
        across = np.where(across > _PARALLEL * size, across, 0)
        gain = self.moves @ scene.coef  # in true score, for each unit of believed score
        landed = scene.scores + gain * (self.allowance - self.scores)
        tilt = along - gain * lengths
        tilt = np.where(np.abs(tilt) > _PARALLEL * size, tilt, 0)
        far, near = -(self.span + self.scores) / lengths, (self.allowance - self.scores) / lengths
        stay = partial(_distance_to_zero, after * scene.scores, after * along, across)
        moving = _distance_to_zero(after * landed, after * tilt, across, far, near)
        strips = [stay(-np.inf, far), np.where(self.span > 0, moving, np.inf), stay(near, np.inf)]
        return size * np.min(strips, axis=0)


def _distance_to_zero(value: Array, along: Array, across: Array, low: Any, high: Any) -> Array:
    """The least √(u² + v²) with value + along·u + across·v ≤ 0 and low ≤ u ≤ high."""
    with np.errstate(divide="ignore", invalid="ignore"):
        slope = np.hypot(along, across)
        free_distance = np.where(value > 0, value / slope, 0)
        free_u = np.where(slope > 0, -free_distance * along / slope, 0)
        u = np.clip(free_u, low, high)
        left = value + along * u
        v = np.where(left > 0, left / across, 0)
        return np.where(u == free_u, free_distance, np.hypot(u, v))
