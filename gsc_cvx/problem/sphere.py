"""Least squares on a sphere."""

from typing import Any

import numpy as np
import scipy.linalg

from gsc_cvx.data.design import Design
from gsc_cvx.data.holder import RegressionProblem
from gsc_cvx.data.partitions import computed, is_chunked
from gsc_cvx.data.stored import as_data
from gsc_cvx.errors import InvalidInput
from gsc_cvx.models.readers import checked_model
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.names import require_same_rows
from gsc_cvx.problem.reduction.base import Reduction
from gsc_cvx.problem.reduction.free import FreeColumns
from gsc_cvx.problem.validation import Array, Matrix

_OFF_SPHERE = 2e-7  # a point of the sphere, stored in single precision, is nearer than this


class SphereProblem(RegressionProblem):
    """Minimise ‖Lx − b‖² subject to ‖x‖ = radius. This is the sphere, not the ball.

    Args:
        L: An array, a data frame, a sparse matrix, a `LinearOperator`, or a Dask array or
            data frame. An array of doubles is not copied: each call reads it as it then stands.
        b: One number per row of L.
        radius: The norm of x.
    """

    L: Matrix
    b: Array
    radius: float

    def __init__(self, L: Any, b: Any, *, radius: float = 1.0) -> None:
        self._set(radius=check.as_positive("radius", radius), feature_names=check.column_names(L))
        if not is_chunked(L):
            (b,) = computed(b=b)
            require_same_rows(L=L, b=b)
            L = as_data("L", L)
            b = check.as_vector("b", b, L.shape[0], per="row of L")
        self._set(L=L, b=b)
        self._derive()

    def _data(self) -> tuple[str, Any, dict[str, Any], Any, bool]:
        return "L", self.L, {"b": self.b}, None, False

    def objective(self, coef: Any, intercept: Any = 0.0) -> float:
        """‖Lx − b‖² at x = `coef`, whether or not that is on the sphere."""
        coef, _ = checked_model(self, coef, intercept)
        return self._design().normal(np.append(coef, -1.0))[0]

    def _model(self, coef: Any, intercept: Any) -> tuple[Array, float]:
        return _as_point(coef, intercept, self.L.shape[1])

    def _form(self) -> Reduction:
        return _UnitSphere(self._design(with_norms=True), self.feature_names, self.radius)

    def __repr__(self) -> str:
        return "<SphereProblem: {} rows, {} columns>".format(*self._shape)


def _as_point(coef: Any, intercept: Any, columns: int) -> tuple[Array, float]:
    coef = check.as_vector("coef", coef, columns, per="column of L")
    if intercept := check.as_number("intercept", intercept):
        raise InvalidInput(f"intercept is {intercept:g}, but a sphere problem has none")
    return coef, 0.0


class _UnitSphere(Reduction):
    def __init__(self, design: Design, names: tuple[str, ...] | None, radius: float) -> None:
        free = FreeColumns(design, np.empty(0, int), False)
        columns, factor = np.arange(design.features), np.full(design.features, radius)
        constant = np.append(np.zeros(design.features), -1.0)
        super().__init__(free, names, columns, factor, constant, design.precision)
        self._radius = radius

    def checked(self, coef: Any, intercept: Any) -> tuple[Array, float]:
        return _as_point(coef, intercept, self.size)

    def is_feasible(self, coef: Array) -> bool:
        return bool(abs(scipy.linalg.norm(coef) / self._radius - 1) <= _OFF_SPHERE)

    def model(self, point: Array) -> tuple[Array, float]:
        return self._radius * point, 0.0

    def point(self, coef: Array) -> Array:
        length = scipy.linalg.norm(coef)
        return coef / length if length else np.eye(1, self.size)[0]

    def model_columns(self, coef: Array, intercept: float) -> tuple[Array, float]:
        v, drift = self.point_columns(self.point(coef))
        return v, drift * (self.size + 8) / self.roundings  # for the rounding of ‖coef‖
