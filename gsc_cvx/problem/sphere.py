"""Least squares on a sphere."""

from functools import cached_property
from typing import Any

import numpy as np
import scipy.linalg

from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.data.chunked import ChunkedDesign, is_chunked
from gsc_cvx.problem.data.design import Design
from gsc_cvx.problem.data.stored import as_data, stored_design
from gsc_cvx.problem.immutable import ImmutableProblem
from gsc_cvx.problem.reduction.base import Reduction
from gsc_cvx.problem.reduction.free import FreeColumns
from gsc_cvx.problem.validation import Array, Matrix


class SphereProblem(ImmutableProblem):
    """Minimise ‖Lx − b‖² subject to ‖x‖ = radius. This is the sphere, not the ball.

    Args:
        L: An array, a data frame, a sparse matrix, a `LinearOperator`, or a Dask array or
            data frame. An array of doubles is not copied, so do not change it afterwards.
        b: One number per row of L.
        radius: The norm of x.
    """

    L: Matrix
    b: Array
    radius: float
    feature_names: tuple[str, ...] | None
    _design: Design

    def __init__(self, L: Any, b: Any, *, radius: float = 1.0) -> None:
        self._set(radius=check.as_positive("radius", radius), feature_names=check.column_names(L))
        if not is_chunked(L):
            L = as_data("L", L)
            b = check.as_vector("b", b, L.shape[0], per="row of L")
        self._set(L=L, b=b)
        self._derive()

    def _derive(self) -> None:
        L, b = self.L, self.b
        design = ChunkedDesign("L", L, {"b": b}) if is_chunked(L) else stored_design("L", L, [b])
        self._set(_design=design)

    def objective(self, coef: Any, intercept: Any = 0.0) -> float:
        """‖Lx − b‖² at x = `coef`, whether or not that is on the sphere."""
        coef, _ = self._model(coef, intercept)
        return self._design.normal(np.append(coef, -1.0))[0]

    def _model(self, coef: Any, intercept: Any) -> tuple[Array, float]:
        coef = check.as_vector("coef", coef, self._design.features, per="column of L")
        if intercept := check.as_number("intercept", intercept):
            raise InvalidInput(f"intercept is {intercept:g}, but a sphere problem has none")
        return coef, 0.0

    @cached_property
    def _reduction(self) -> Reduction:
        return _UnitSphere(self._design, self.radius)

    def __repr__(self) -> str:
        return f"<SphereProblem: {self._design.rows} rows, {self._design.features} columns>"


class _UnitSphere(Reduction):
    def __init__(self, design: Design, radius: float) -> None:
        size = design.features
        free = FreeColumns(design, np.empty(0, int), intercept=False)
        constant = np.append(np.zeros(size), -1.0)
        factor = np.full(size, radius)
        super().__init__(
            design, free, np.arange(size), factor, constant, precision=design.precision
        )
        self._radius = radius

    def model(self, point: Array) -> tuple[Array, float]:
        return self._radius * point, 0.0

    def point(self, coef: Array) -> Array:
        length = scipy.linalg.norm(coef)
        return coef / length if length else np.eye(1, self.size)[0]

    def model_columns(self, coef: Array, intercept: float) -> tuple[Array, float]:
        v, drift = self.point_columns(self.point(coef))
        return v, drift * (self.size + 8) / self.roundings  # for the rounding of ‖coef‖
