"""The form in which every reader gives a linear model."""

from dataclasses import dataclass

from gsc_cvx.data.matrix import Matrix
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem.labels import Classes


class NotLinear(InvalidInput):
    """A model gives scores, but they are not a linear function of the columns of X."""


@dataclass(frozen=True, eq=False)
class LinearModel:
    """The score w·x + b.

    Attributes:
        coef: The weights w, in the order of the columns of X.
        intercept: The intercept b.
        classes: The labels of a negative and of a positive score, if the model knows them.
    """

    coef: Array
    intercept: float
    classes: Classes | None = None

    def scores(self, X: Matrix) -> Array:
        """The score of each row."""
        return X @ self.coef + self.intercept

    def mirrored(self) -> "LinearModel":
        """The same rule, with a positive score for the other label."""
        classes = None if self.classes is None else (self.classes[1], self.classes[0])
        return LinearModel(-self.coef, -self.intercept, classes)
