"""A mixture at one value of s, where it is a sphere problem."""

import math
from dataclasses import dataclass

import numpy as np

from gsc_cvx.certificate.mixture.form import Mixture
from gsc_cvx.certificate.sphere.curvature import graded_eigenvectors
from gsc_cvx.certificate.sphere.design import ROUNDING
from gsc_cvx.data.validation import Array
from gsc_cvx.problem.reduction.mixture import fixed_fits, scale_of
from gsc_cvx.sphere.secular import solve_diagonal


@dataclass(frozen=True, eq=False)
class Slice:
    """The best model among those with t² = s."""

    s: float
    objective: float
    noise: float  # the rounding level of the objective
    weights: Array  # the movable ones, in plain coordinates
    multiplier: float
    lowest: float  # eigenvalue, below whose negative no multiplier gives a bound
    sensitivity: float  # Kφ²s: the most that the bound loses for each unit added to the multiplier


class Slicer:
    """One eigendecomposition serves every s, unless a ridge acts on columns unequally."""

    def __init__(self, form: Mixture) -> None:
        self._form, factor = form, form.geometry.factor
        is_even = factor.ndim == 1 and len(set(factor.tolist())) <= 1
        self._is_shared = not form.ridge or (is_even and not len(form.geometry.immutable))
        self._shared = self._decompose(0.0)
        values = self._shared[0]
        # Fitting the fixed columns may leave nothing of H but its rounding.
        largest = np.append(values, form.moments.norms[: form.movable] ** 2).max(initial=0)
        self.noise = 8 * math.sqrt(form.movable + 1) * ROUNDING * largest

    def _decompose(self, kappa: float) -> tuple[Array, Array, Array, Array]:
        """With the fixed columns fitted: H's eigenpairs, and the products with z and y."""
        form, count = self._form, self._form.movable
        kept, gram = np.r_[:count, -2, -1], form.moments.gram
        fits = fixed_fits(form, kappa or form.ridge)[:, kept]
        matrix = gram[np.ix_(kept, kept)] - gram[count:-2, kept].T @ fits
        if kappa:
            matrix[:count, :count] += kappa * form.penalty[:count, :count]
        values, vectors = graded_eigenvectors(matrix[:count, :count])
        return values, vectors, vectors.T @ matrix[:count, count:], matrix[count:, count:]

    def least_squares_norm(self) -> float:
        """The s of plain least squares, where an exact fit would be."""
        values, _, cross, _ = self._shared
        live = values > self.noise
        return float(np.sum((cross[live] @ [self._form.beta, 1] / values[live]) ** 2))

    def at(self, s: float) -> Slice:
        """Solve the sphere problem of radius φ√s."""
        form, factors = self._form, self._form.factors(np.array([s]))
        scale, weight, kappa = scale_of(factors), factors.weight[0], factors.kappa[0]
        values, vectors, cross, corner = self._shared if self._is_shared else self._decompose(kappa)
        if self._is_shared and kappa and form.movable:
            values = values + kappa * form.penalty[0, 0]
        target, radius = np.array([scale - (1 - form.beta), 1]), scale * math.sqrt(s)
        linear, point, multiplier = cross @ target, np.zeros(form.movable), 0.0
        if radius:
            point, multiplier = solve_diagonal(values, linear / radius, vectors.sum(axis=0))
        x = radius * point
        inner = max(target @ corner @ target + x @ (values * x - 2 * linear), 0)
        objective = float(weight * inner + factors.rest[0] * form.disagreement[1])
        lowest, weights = values.min(initial=math.inf), math.sqrt(s) * (vectors @ point)
        noise = 64 * ROUNDING * float(target**2 @ np.abs(np.diag(corner))) + 4 * form.drift**2
        sensitivity = float(weight * radius**2)
        return Slice(s, objective, noise, weights, multiplier, float(lowest), sensitivity)
