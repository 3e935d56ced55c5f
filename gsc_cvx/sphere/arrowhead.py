"""Stackelberg regression for any γ, from one eigendecomposition of XᵀX."""

import math

import numpy as np

from gsc_cvx.certificate import SphereCertificate
from gsc_cvx.certificate.sphere import curvature
from gsc_cvx.certificate.sphere.scls import Scls
from gsc_cvx.data.validation import Array
from gsc_cvx.problem.reduction.quadratic import coefficients
from gsc_cvx.sphere.secular import solve_structured
from gsc_cvx.sphere.structured import Arrowhead

_PATH_PRECISION = 1e-7


class GammaFamily:
    """In the eigenvectors of XᵀX, γ only scales H's diagonal and border, and most of Lᵀb."""

    def __init__(self, form: Scls) -> None:
        self._form, form = form, Scls(form.free, form.geometry, 1.0)
        self._curvature = curvature.Arrowhead(form)
        self._values, self._axes = self._curvature.diagonal, self._curvature.axes
        hessian, linear, _ = coefficients(form)
        self._border, self._tip = hessian[-1, :-1] @ self._axes, float(hessian[-1, -1])
        self._head, self._last = linear[:-1] @ self._axes, linear[-1]

    def form_at(self, gamma: float) -> Scls:
        """The reduction at this γ, whose check needs no factorisation of its own."""
        form = Scls(self._form.free, self._form.geometry, gamma)
        form.feature_names = self._form.feature_names
        form.shared_curvature = self._curvature.at_gamma(gamma)
        form.precision, form.prefers_gram = max(form.precision, _PATH_PRECISION), True
        return form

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
