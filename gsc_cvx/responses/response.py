"""What a population of users does about a classifier, whatever they know or want."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from gsc_cvx.data import validation as check
from gsc_cvx.data.matrix import Matrix
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem.costs.moves import label as label
from gsc_cvx.problem.labels import Classes, as_signs, classes_for


@dataclass(frozen=True, eq=False)
class Response:
    """Users' moves, and the labels that follow. Labels are −1 or +1; a score of 0 is +1.

    Under a mixture of budgets, the attributes are those of the median budget, which gives each
    user's likelier outcome. `accuracy` and `gs_hinge` are expectations over the mixture.

    Attributes:
        label_before: The classifier's label for the features as they were given.
        label_after: Its label once each user has responded.
        moved: Whether each user moves.
        cost: What each user spends on moving.
    """

    label_before: Array
    label_after: Array
    moved: Array
    cost: Array
    _points: Callable[[], Matrix] = field(repr=False)
    _margin: Callable[[], Array] = field(repr=False)  # the strategic distance times ‖w‖
    _size: Array | float = field(repr=False)  # ‖w‖
    _classes: Classes | None = field(default=None, repr=False)  # in which y may be given
    # For each of several budgets: its share, whose label changes, and `_margin`.
    _mixture: tuple[tuple[float, Array, Callable[[], Array]], ...] = field(default=(), repr=False)
    _move_chance: Array | None = field(default=None, repr=False)  # if not that of a new label

    @property
    def move_probability(self) -> Array:
        """The chance that each user moves, which is 0 or 1 unless their budget is not known."""
        if self._move_chance is not None:
            return self._move_chance
        if not self._mixture:
            return self.moved.astype(float)
        return np.sum([share * crosses for share, crosses, _ in self._mixture], axis=0)

    @cached_property
    def points(self) -> Matrix:
        """The features after responding, computed on first use. Sparse if X was."""
        return self._points()

    @cached_property
    def distance(self) -> Array:
        """The strategic distance: how far x is from a point whose `label_after` differs."""
        margin = self._margin()
        never = np.full(margin.shape, np.inf)
        return np.divide(margin, self._size, out=never, where=np.greater(self._size, 0))

    def accuracy(self, y: Any) -> float:
        """The strategic accuracy: the share of `label_after` that equals y.

        Args:
            y: The true labels.
        """
        y = self._truth(y)
        return float(sum(share * np.mean(labels == y) for share, labels, _ in self._outcomes()))

    def gs_hinge(self, y: Any) -> Array:
        """The loss max(0, 1 − y · label_after · distance · ‖w‖) of each label.

        Args:
            y: The true labels.
        """
        y, outcomes = self._truth(y), self._outcomes()
        losses = [p * np.maximum(1 - y * after * margin(), 0) for p, after, margin in outcomes]
        return np.sum(losses, axis=0)

    def _outcomes(self) -> list[tuple[float, Array, Callable[[], Array]]]:
        """For each budget: its share, `label_after` and `_margin`."""
        return [
            (share, np.where(crosses, -self.label_before, self.label_before), margin)
            for share, crosses, margin in self._mixture
        ] or [(1.0, self.label_after, self._margin)]

    def _truth(self, y: Any) -> Array:
        shape = self.label_after.shape
        if len(shape) > 1:
            return as_sign_table("y", y, shape)
        return as_signs("y", y, shape[0], classes_for("y", y, self._classes))


def as_sign_table(name: str, values: Any, shape: tuple[int, ...]) -> Array:
    """Several of −1 and +1 for each user."""
    signs = check.as_floats(name, values)
    if signs.shape != shape:
        raise InvalidInput(f"{name} must have shape {shape}, not {signs.shape}")
    if (np.abs(signs) != 1).any():
        row, column = np.argwhere(np.abs(signs) != 1)[0]
        raise InvalidInput(
            f"{name} must be -1 or +1, but row {row}, column {column} is {signs[row, column]:g}"
        )
    return signs


def as_stack(name: str, values: Any, users: int, columns: int) -> Array:
    """A finite matrix for each user."""
    stack = check.as_floats(name, values)
    if stack.ndim != 3 or stack.shape[::2] != (users, columns) or not stack.shape[1]:
        raise InvalidInput(
            f"{name} must have shape ({users}, n, {columns}), n rows for each user, "
            f"not {stack.shape}"
        )
    return check.dense(check.as_matrix(name, stack.reshape(users, -1))).reshape(stack.shape)
