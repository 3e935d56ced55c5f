"""The least value of the Lagrangian ‖Lx + Fu − b‖² + μ‖x‖², over all steps from a point.

Each class writes it as a quadratic in a basis of its own. Any basis gives a true bound, because a
matrix that is proven definite has independent columns. So nothing rests on an eigensolver.
"""

import copy
import math

import numpy as np

from ..rounding import Array
from .design import ROUNDING, Moments, Residual, add_in_pairs
from .quadratic import least_value
from .reduction import Reduction

_LARGEST_TURNED_ERROR = 1e-7


class Curvature:
    """The plain basis, with the Hessian from AᵀA."""

    def least(self, form: Reduction, point: Array, at: Residual, mu: float) -> float:
        """A lower bound on the Lagrangian, given the residual at `point`; −∞ if there is none."""
        hessian, sphere = form.hessian(), np.arange(form.size)
        hessian.gram[sphere, sphere] += mu
        squares = hessian.norms**2
        squares[sphere] += abs(mu)
        slope = _slope(form, point, at, mu)
        return _least(form, point, at, mu, hessian.gram, slope, squares, hessian.error)


class Arrowhead(Curvature):
    """The eigenvectors of XᵀX, in which the Hessian is diagonal but for a few rows, at every γ."""

    def __init__(self, form: Reduction) -> None:
        """`form` is a Stackelberg regression at γ = 1."""
        hessian, count = form.hessian(), form.size - 1
        matrix, free = hessian.gram, slice(form.size, None)
        # Each step of w̃ comes with the step of u that fits it.
        fits = -np.linalg.solve(matrix[free, free], matrix[free, :count])
        self.axes = np.linalg.eigh(matrix[:count, :count] + matrix[:count, free] @ fits)[1]
        self._basis = np.vstack([self.axes, np.zeros(count), fits @ self.axes])
        product = self._basis.T @ matrix
        leading, norms = product @ self._basis, hessian.norms @ np.abs(self._basis)
        self.diagonal, self._border = np.diag(leading).copy(), product[:, count:]
        self._corner, self.root = matrix[count:, count:], 1.0
        self._squares = np.append(norms, hessian.norms[count:]) ** 2
        # What is left off the diagonals of the Hessian and of ‖x‖² is measured, as a further error.
        np.fill_diagonal(leading, 0)
        neglected = np.abs(leading) / np.maximum(np.outer(norms, norms), np.finfo(float).tiny)
        skew = np.abs(self.axes.T @ self.axes - np.eye(count))
        rounding = (2 * len(matrix) + 16) * ROUNDING
        self._error = hessian.error + rounding + 1.01 * max(neglected.max(), skew.max())

    def at_gamma(self, gamma: float) -> "Arrowhead":
        """Steps of w̃ that are √γ times shorter move the residual as they did at γ = 1."""
        other = copy.copy(self)
        other.root = math.sqrt(gamma)
        return other

    def least(self, form: Reduction, point: Array, at: Residual, mu: float) -> float:
        count, slope = form.size - 1, _slope(form, point, at, mu)
        slope[:count] /= self.root
        slope[:count] = slope @ self._basis
        shift = mu / self.root**2
        corner, squares = self._corner.copy(), self._squares.copy()
        corner[0, 0] += mu
        squares[: form.size] += np.append(np.full(count, abs(shift)), abs(mu))
        arrow = self.diagonal + shift, self._border
        return _least(form, point, at, mu, corner, slope, squares, self._error, arrow)


class Turned(Curvature):
    """The eigenvectors of the Lagrangian's Hessian, with the rows turned before they are summed.

    A large eigenvalue's rounding then stays in its own row and column, clear of the small ones.
    """

    def __init__(self, form: Reduction, point: Array, mu: float) -> None:
        hessian, sphere = form.hessian(), np.arange(form.size)
        hessian.gram[sphere, sphere] += mu
        units = np.sqrt(hessian.norms**2 + abs(mu) * (np.arange(len(hessian.norms)) < form.size))
        units[units == 0] = 1
        basis = np.linalg.eigh(hessian.gram / np.outer(units, units))[1] / units[:, None]
        # The point is the last vector, so that the residual is the last of the turned columns.
        steps = np.column_stack([basis[sphere], point])
        columns = np.array([form.lift(step) for step in steps.T]).T
        columns[form.free.columns, :-1] = basis[form.size :]
        columns[:, -1] = form.point_columns(point)[0]
        magnitudes = np.append(hessian.norms @ np.abs(basis), 0.0)
        magnitudes[-1] = np.abs(columns[:, -1]) @ form.design.norms
        slips = (form.design.width + form.roundings + 8) * ROUNDING * magnitudes
        self._moments = _turned_moments(form, columns, slips)
        self._sphere = steps.T @ steps  # ‖x‖² in this basis

    def least(self, form: Reduction, point: Array, at: Residual, mu: float) -> float:
        matrix = self._moments.gram + mu * self._sphere
        squares = self._moments.norms**2 + abs(mu) * np.diag(self._sphere)
        parts = matrix[:-1, :-1].copy(), matrix[:-1, -1:], matrix[-1:, -1:]
        least = least_value(*parts, squares, self._moments.error + form.size * ROUNDING, 0.5)
        return -math.inf if least is None else float(least.item())


def _turned_moments(form: Reduction, columns: Array, slips: Array) -> Moments:
    """The Gram matrix of A·columns, given how far rounding may move each column of that product."""
    heights = []

    def of_block(block: Array) -> Array:
        heights.append(len(block))
        turned = block @ columns
        return turned.T @ turned

    gram = add_in_pairs(map(of_block, form.design.blocks()))
    norms = np.sqrt(np.diag(gram))
    # Any η from the sums' own error up is valid with the norms below. This one loses the least.
    ideal = np.max(slips / np.maximum(norms + slips, np.finfo(float).tiny))
    error = (max(heights) + len(heights).bit_length() + 8) * ROUNDING
    error = max(error, min(float(ideal), _LARGEST_TURNED_ERROR))
    return Moments(gram, norms + slips / error, error)


def _slope(form: Reduction, point: Array, at: Residual, mu: float) -> Array:
    """Half the Lagrangian's gradient in (x, u)."""
    return np.append(form.lift_adjoint(at.gradient) + mu * point, at.gradient[form.free.columns])


def _least(
    form: Reduction,
    point: Array,
    at: Residual,
    mu: float,
    hessian: Array,
    slope: Array,
    squares: Array,
    error: float,
    arrow: tuple[Array, Array] | None = None,
) -> float:
    """The lemma, for the Lagrangian as a quadratic in a step and in t = 1."""
    length = float(point @ point)
    error = max(error, at.error + (form.roundings + len(slope) + 4) * ROUNDING)
    squares = np.append(squares, at.norm**2 + abs(mu) * length)
    corner = np.array([[at.value + mu * length]])
    least = least_value(hessian, slope[:, None], corner, squares, error, 0.5, arrow)
    return -math.inf if least is None else float(least.item())
