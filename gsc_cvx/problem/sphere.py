"""Least squares on a sphere."""

from typing import Any

import numpy as np

from gsc_cvx.certificate.sphere.reduction import UnitSphere
from gsc_cvx.certificate.sphere.statement import SphereStatement
from gsc_cvx.data import validation as check
from gsc_cvx.data.lineage import is_chunked
from gsc_cvx.data.partitions import computed
from gsc_cvx.data.validation import Array, require_same_rows
from gsc_cvx.errors import InvalidInput
from gsc_cvx.models.readers import checked_model
from gsc_cvx.problem.regression_data import RegressionProblem, as_data


class SphereProblem(RegressionProblem):
    """Minimise ‖Lx − b‖² subject to ‖x‖ = radius. This is the sphere, not the ball.

    Args:
        L: An array, a data frame, a sparse matrix, a `LinearOperator`, or a Dask array or
            data frame. An array of doubles is not copied: each call reads it as it then stands.
        b: One number per row of L.
        radius: The norm of x.
    """

    L: Any
    b: Array
    radius: float

    def __init__(self, L: Any, b: Any, *, radius: float = 1.0) -> None:
        self._set(radius=check.as_positive("radius", radius), feature_names=check.column_names(L))
        if not is_chunked(L):
            _, b = computed(L=L, b=b)
            require_same_rows(L=L, b=b)
            L = as_data("L", L)
            b = check.as_vector("b", b, L.shape[0], per="row of L")
        self._set(L=L, b=b)
        self._derive()

    def _data(self) -> tuple[str, Any, dict[str, Any], Any, bool]:
        return "L", self.L, {"b": self.b}, None, False

    def objective(self, coef: Any, intercept: Any = 0.0) -> float:
        """‖Lx − b‖² at x = `coef`, whether or not that is on the sphere.

        Args:
            coef: The point x.
            intercept: Must be 0, as a sphere problem has no intercept.
        """
        coef, _ = checked_model(self, coef, intercept)
        return float(self._design().normal(np.append(coef, -1.0))[0])

    def _model(self, coef: Any, intercept: Any) -> tuple[Array, float]:
        coef = check.as_vector("coef", coef, self.L.shape[1], per="column of L")
        if intercept := check.as_number("intercept", intercept):
            raise InvalidInput(f"intercept is {intercept:g}, but a sphere problem has none")
        return coef, 0.0

    def _form(self) -> UnitSphere:
        return UnitSphere(SphereStatement(self._design(with_norms=True), self.b, self.radius))

    def __repr__(self) -> str:
        return "<SphereProblem: {} rows, {} columns>".format(*self._shape)


class _UnitSphere:
    """Receives the reduction that pickles of released commits hold, which is derived again."""
