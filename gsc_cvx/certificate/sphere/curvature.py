"""The least value of the Lagrangian ‖Lx + Fu − b‖² + μ‖x‖², over all steps from a point.

Each class writes it as a quadratic in a basis of its own. Any basis gives a true bound, because a
matrix that is proven definite has independent columns. So nothing rests on an eigensolver.
"""

import copy
import math

import numpy as np
import scipy.linalg

from ..rounding import Array
from .design import ROUNDING, Moments, Residual, add_in_pairs
from .quadratic import least_value
from .reduction import Reduction

_LARGEST_TURNED_ERROR = 1e-5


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
        matrix = hessian.gram
        self.axes, fits = _eigenvectors(matrix, count, form.size)
        self._basis = np.vstack([self.axes, np.zeros(count), fits])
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
    """The eigenvectors of the Hessian, with the rows turned before they are summed.

    A large eigenvalue's rounding then stays in its own row and column, clear of the small ones.
    """

    def __init__(self, form: Reduction, point: Array) -> None:
        hessian, free = form.hessian(), form.free.columns
        axes, fits = _eigenvectors(hessian.gram, form.size, form.size)
        # The steps of x, then those of u alone, and last the point, whose column is the residual.
        steps = np.column_stack([axes, np.zeros((form.size, len(free))), point])
        columns = np.array([form.lift(step) for step in steps.T]).T
        columns[free, :-1] = np.hstack([fits, np.eye(len(free))])
        columns[:, -1] = form.point_columns(point)[0]
        magnitudes = hessian.norms @ np.abs(np.vstack([steps, columns[free]]))
        magnitudes[-1] = 0  # the rounding of the residual is a drift, which the caller allows for
        slips = (form.design.width + form.roundings + 8) * ROUNDING * magnitudes
        self._moments = _turned_moments(form, columns, slips)
        self._sphere = steps.T @ steps  # ‖x‖² in this basis

    def least(self, form: Reduction, point: Array, at: Residual, mu: float) -> float:
        matrix = self._moments.gram + mu * self._sphere
        squares = self._moments.norms**2 + abs(mu) * np.diag(self._sphere)
        parts = matrix[:-1, :-1].copy(), matrix[:-1, -1:], matrix[-1:, -1:]
        least = least_value(*parts, squares, self._moments.error + form.size * ROUNDING, 0.5)
        return -math.inf if least is None else float(least.item())


def _eigenvectors(hessian: Array, count: int, first_free: int) -> tuple[Array, Array]:
    """Those of a leading block once u is fitted, and the step of u that goes with each."""
    free = slice(first_free, None)
    fits = -np.linalg.solve(hessian[free, free], hessian[free, :count])
    axes = graded_eigenvectors(hessian[:count, :count] + hessian[:count, free] @ fits)[1]
    return axes, fits @ axes


def graded_eigenvectors(matrix: Array) -> tuple[Array, Array]:
    """`eigh`. With the largest columns first, its QR steps keep the small ones' eigenvalues."""
    diagonal = np.diag(matrix)
    if not (0 < len(matrix) <= 400 and diagonal.max() > 1e4 * diagonal.min()):
        return np.linalg.eigh(matrix)
    order = np.argsort(-diagonal)
    values, vectors = scipy.linalg.eigh(matrix[np.ix_(order, order)], driver="ev")
    return values, vectors[np.argsort(order)]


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
