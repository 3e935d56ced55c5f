"""Stackelberg regression for any γ, from one eigendecomposition of XᵀX."""

import math

import numpy as np

from gsc_cvx.certificate import SphereCertificate
from gsc_cvx.problem.reduction.quadratic import coefficients
from gsc_cvx.problem.reduction.scls import Scls
from gsc_cvx.problem.validation import Array
from gsc_cvx.sphere.secular import solve_structured
from gsc_cvx.sphere.structured import Arrowhead


class GammaFamily:
    """In the eigenvectors of XᵀX, γ only scales H's diagonal and border, and most of Lᵀb."""

    def __init__(self, form: Scls) -> None:
        form = form.with_gamma(1.0)
        self.curvature = form.curvature().diagonalised(form.size - 1)
        self._values, self._axes = self.curvature.diagonal, self.curvature.axes
        hessian, linear, _ = coefficients(form)
        self._border, self._tip = hessian[-1, :-1] @ self._axes, float(hessian[-1, -1])
        self._head, self._last = linear[:-1] @ self._axes, linear[-1]

    def solve(self, gammas: list[float]) -> list[SphereCertificate]:
        """The minimiser at each γ."""
        turned, multipliers = zip(*map(self._solve_turned, gammas), strict=True)
        points = np.array(turned)
        points[:, :-1] = points[:, :-1] @ self._axes.T
        return list(map(SphereCertificate, points, multipliers))

    def _solve_turned(self, gamma: float) -> tuple[Array, float]:
        root = math.sqrt(gamma)
        matrix = Arrowhead(gamma * self._values, root * self._border, self._tip)
        return solve_structured(matrix, np.append(root * self._head, self._last))
