"""Each cost as a support function: how large G·(w, 0, φ(w)) can be over the models of a leaf.

G comes with an error for each entry. That error also covers the rounding of any sum over G's
entries, or of any norm of them, so only what does not come from G has an allowance here.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.linalg

from ..errors import require
from ..rounding import EPS, TINY, Array
from .format import MarginCertificate
from .shifts import Shifts, box_shifts
from .tree import Boxes, walk

_DUAL_ORDER = {1.0: math.inf, 2.0: 2.0, math.inf: 1.0}
_LARGEST_SKEW = 1e-6
_LARGEST_DISTORTION = 0.1


@dataclass(frozen=True)
class Leaves:
    """Some leaves, each with its box, its μ and its dual's aggregate G."""

    lower: Array
    upper: Array
    mu: Array
    sums: Array
    errors: Array
    basis: Array
    skew: float  # η ≥ ‖VVᵀ − I‖₂, for the basis V
    radius: Array


class Cost(ABC):
    """What the checker asks of a cost. A model's *size* is the root of its regulariser."""

    root: Array  # the two corners of the box that the tree divides
    width: int  # of a point (w, b, φ)
    distortion = 0.0  # θ: the share by which a computed Cholesky factor misstates t
    takes_basis = False
    takes_radius = False

    @abstractmethod
    def point(self, coef: Array, intercept: float) -> Array | None:
        """(w, b, φ(w)), or `None` for weights that the cost does not allow."""

    @abstractmethod
    def size(self, coef: Array) -> float:
        """√(t² + ‖w_I‖²)."""

    @abstractmethod
    def is_empty(self, lower: Array, upper: Array) -> Array:
        """Whether each box surely needs no dual."""

    @abstractmethod
    def support(self, leaves: Leaves) -> tuple[Array | float, Array]:
        """(K, L) for each leaf: its models have λ·size² − G·point ≥ K + λr² − Lr for some r ≤ size.

        Unless the cost is quadratic, K is 0 and r is the size.
        """

    def boxes(self, certificate: MarginCertificate) -> Iterator[Boxes]:
        """The leaves' boxes."""
        splits = len(certificate.split_axis)
        is_tree = len(certificate.leaf_dual) == splits + 1
        require(is_tree, f"a tree of {splits} splits needs {splits + 1} leaves")
        return walk(certificate, self.root, self.width)


class NormCost(Cost):
    """φ is t, the dual norm of the movable weights in plain coordinates."""

    def __init__(self, settings: Mapping[str, Any], features: int) -> None:
        is_fixed = np.zeros(features, dtype=bool)
        is_fixed[np.asarray(settings.get("immutable", ()), dtype=int)] = True
        self.movable, self.immutable = np.flatnonzero(~is_fixed), np.flatnonzero(is_fixed)
        self.p = float(settings.get("p", 2))
        self.q, self.takes_basis = _DUAL_ORDER[self.p], self.p == 2
        self.root = np.outer([-1.0, 1.0], np.ones(len(self.movable)))
        self.features, self.width = features, features + 2
        scale, metric = settings.get("scale"), settings.get("metric")
        self.factor = (np.ones(features) if scale is None else np.asarray(scale))[self.movable]
        if metric is not None and len(self.movable):
            metric = np.asarray(metric)[np.ix_(self.movable, self.movable)]
            self.factor, self.distortion = _factorised((metric + metric.T) / 2)
        self.is_unscaled = self.factor.ndim == 1 and bool((self.factor == 1).all())

    def shifts(self, X: Any, y: Array, z: Array, budgets: Array) -> Shifts:
        """c: each row's coefficients of φ, given a row of budgets for each repeat of the users."""
        shifts = (y * z * budgets).reshape(-1, 1)
        return Shifts(shifts if len(self.movable) else np.zeros_like(shifts))

    def dual_norm(self, coef: Array) -> float:
        """t."""
        if self.factor.ndim == 1:
            return _norm(coef[self.movable] / self.factor, self.q)
        return _norm(scipy.linalg.solve_triangular(self.factor, coef[self.movable], lower=True), 2)

    def point(self, coef: Array, intercept: float) -> Array:
        """(w, b, t)."""
        return np.append(coef, [intercept, self.dual_norm(coef)])

    def size(self, coef: Array) -> float:
        """√(t² + ‖w_I‖²)."""
        return math.hypot(self.dual_norm(coef), _norm(coef[self.immutable], 2))

    @cached_property
    def reach(self) -> Array:
        """For each movable weight, a bound on the t of a model that has a 1 there and no other."""
        if self.factor.ndim == 1:
            return (1 + 4 * EPS) / self.factor
        inverse = scipy.linalg.solve_triangular(self.factor, np.eye(len(self.factor)), lower=True)
        return _norms(inverse.T, 2) * (1 + 2 * self.distortion)

    def stretches(self) -> tuple[float, float]:
        """Bounds on size/‖w‖₁ and on size/‖w‖₂."""
        is_diagonal = self.factor.ndim == 1 and self.q != 1
        by_square = _norm(self.reach, math.inf if is_diagonal else 2) * (1 + self.features * EPS)
        least = float(len(self.immutable) > 0)
        return max(_norm(self.reach, math.inf), least), max(by_square, least)

    def absorb(self, sums: Array, spare: Array) -> None:
        """Lower G·point, in place, by no more than Σ spareⱼ|wⱼ|."""
        fixed = sums[:, self.immutable]
        sums[:, self.immutable] = fixed - np.clip(
            fixed, *np.multiply.outer([-1, 1], spare[:, self.immutable])
        )
        if len(self.movable):
            sums[:, self.features + 1 : self.width] -= self._spare_shifts(spare[:, self.movable])

    def plain(self, rows: Any, *, sizes: bool = False) -> Any:
        """Some rows' movable features in plain coordinates. With `sizes`, the rows are bounds."""
        rows = rows[:, self.movable] if len(self.immutable) else rows[:, : self.features]
        if self.is_unscaled:
            return rows
        factor = np.abs(self.factor) if sizes else self.factor
        return rows * factor if factor.ndim == 1 else rows @ factor

    def boxes(self, certificate: MarginCertificate) -> Iterator[Boxes]:
        """The leaves' boxes. For p = 1, leaf 2j is the face uⱼ = −1, and leaf 2j + 1 is uⱼ = 1."""
        leaves, axes = len(certificate.leaf_dual), len(self.movable)
        require(self.p != 1 or not len(certificate.split_axis), "p = 1 takes no splits")
        if self.p != 1 or leaves <= 1:
            return super().boxes(certificate)
        require(leaves == 2 * axes, "p = 1 takes one leaf, or one for each face")
        return map(self._faces, np.array_split(np.arange(leaves), 1 + leaves * axes // 2**16))

    def is_empty(self, lower: Array, upper: Array) -> Array:
        """Whether each box lies wholly inside the unit sphere, or wholly outside."""
        inside = _norms(np.maximum(-lower, upper), self.q) * (1 + (lower.shape[1] + 4) * EPS) < 1
        return inside | self._is_outside(lower, upper)

    def support(self, leaves: Leaves) -> tuple[Array | float, Array]:
        """L from σ ≥ c·α + g·u, over the unit vectors u of each box."""
        g, error = self._turned(leaves)
        lower, upper, axes = leaves.lower, leaves.upper, g.shape[1]
        # On the unit sphere g·u = Σ(gⱼuⱼ + μ|uⱼ|^q) − μ. Each term is convex, and peaks at an end.
        mu = leaves.mu * (self.q != math.inf)
        at_lower, at_upper = (
            (g + mu[:, None] * (end if self.q == 2 else np.sign(end))) * end
            for end in (lower, upper)
        )
        terms = np.maximum(at_lower, at_upper) + error * np.maximum(-lower, upper)
        in_box = np.einsum("ij->i", terms) - mu + (axes + 4) ** 2 * EPS * mu
        largest = np.fmin(in_box, _norms(np.abs(g) + error, self.p))
        largest += (self.distortion + leaves.skew) * np.abs(largest)
        sigma = self._largest_shifts(leaves)[:, 0] + largest + TINY
        return 0.0, self._with_immutable(sigma, leaves)

    def _spare_shifts(self, spare: Array) -> Array:
        """Coefficients of φ that add no more than Σ spareⱼ|wⱼ| over the movable weights."""
        return (spare / self.reach).min(axis=1, keepdims=True)

    def _faces(self, leaves: Array) -> Boxes:
        lower, upper = (np.tile(corner, (len(leaves), 1)) for corner in self.root)
        places = np.arange(len(leaves)), leaves // 2
        lower[places] = upper[places] = 2 * (leaves % 2) - 1
        return Boxes(leaves, lower, upper)

    def _is_outside(self, lower: Array, upper: Array) -> Array:
        return _norms(np.clip(0, lower, upper), self.q) > 1 + (lower.shape[1] + 4) * EPS

    def _turned(self, leaves: Leaves) -> tuple[Array, Array]:
        """ĝ, the movable part of G in plain coordinates and in the basis, and its error."""
        g, error = self.plain(leaves.sums), self.plain(leaves.errors, sizes=True)
        if leaves.basis.size:
            g, error = g @ leaves.basis, error @ np.abs(leaves.basis)
        return g, error + TINY

    def _largest_shifts(self, leaves: Leaves) -> Array:
        """A bound on Σαᵢcᵢ."""
        return leaves.sums[:, self.features + 1 :] + leaves.errors[:, self.features + 1 :]

    def _immutable_norm(self, leaves: Leaves) -> Array:
        return _norms(np.abs(leaves.sums[:, self.immutable]) + leaves.errors[:, self.immutable], 2)

    def _with_immutable(self, sigma: Array, leaves: Leaves) -> Array:
        """The largest σt + g_I·w_I at a size of 1."""
        if not len(self.immutable):
            return sigma
        return np.hypot(np.maximum(sigma, 0), self._immutable_norm(leaves))


class BoxCost(NormCost):
    """φ is (v⁺, v⁻), the positive and the negative parts of the movable weights."""

    def __init__(self, settings: Mapping[str, Any], features: int) -> None:
        up, down = np.asarray(settings["up"]), np.asarray(settings["down"])
        super().__init__({"immutable": np.flatnonzero((up == 0) & (down == 0))}, features)
        self.takes_basis, self.width = False, features + 1 + 2 * len(self.movable)
        names = "up", "down", "lower", "upper", "step"
        self._limits = np.array([settings[name] for name in names], dtype=float)[:, self.movable]

    def shifts(self, X: Any, y: Array, z: Array, budgets: Array) -> Shifts:
        """c: each row's room, signed by what it does to the margin."""
        return box_shifts(X[:, self.movable], y, z, budgets, self._limits)

    def point(self, coef: Array, intercept: float) -> Array:
        """(w, b, v⁺, v⁻)."""
        v = coef[self.movable]
        return np.concatenate([coef, [intercept], np.maximum(v, 0), np.maximum(-v, 0)])

    def support(self, leaves: Leaves) -> tuple[Array | float, Array]:
        """Each weight takes the better of the signs that its side of the box allows."""
        g, error = self._turned(leaves)
        positive, negative = np.split(self._largest_shifts(leaves), 2, axis=1)
        rising = np.where(leaves.upper > 0, positive + g + error, 0)
        falling = np.where(leaves.lower < 0, negative - g + error, 0)
        sigma = _norms(np.maximum(np.maximum(rising, falling), 0), 2) + TINY
        return 0.0, self._with_immutable(sigma, leaves)

    def _spare_shifts(self, spare: Array) -> Array:
        return np.tile(spare, 2)


class QuadraticCost(NormCost):
    """φ is t². A box holds weights, in units of the certificate's radius, and not directions."""

    takes_radius = True

    def __init__(self, settings: Mapping[str, Any], features: int, lam: float) -> None:
        super().__init__(settings, features)
        self.lam = lam

    def point(self, coef: Array, intercept: float) -> Array:
        """(w, b, t²)."""
        return np.append(coef, [intercept, np.square(self.dual_norm(coef))])

    def is_empty(self, lower: Array, upper: Array) -> Array:
        """Whether each box lies wholly outside the ball of the radius."""
        return self._is_outside(lower, upper)

    def support(self, leaves: Leaves) -> tuple[Array | float, Array]:
        """K is the least κt² − g·v, with κ = λ − c·α, and L is ‖g_I‖."""
        g, error = self._turned(leaves)
        kappa = self.lam * (1 - 2 * EPS) - self._largest_shifts(leaves)[:, 0]
        kappa -= 2 * leaves.skew * np.abs(kappa)
        anywhere = np.where(kappa > 0, -(_norms(np.abs(g) + error, 2) ** 2) / (4 * kappa), -np.inf)
        if not leaves.radius.size:
            return anywhere, self._immutable_norm(leaves)
        # With v = R·u and ‖u‖ ≤ 1, adding μR²(‖u‖² − 1) lowers the sum, and keeps it separable.
        radius, lower, upper = leaves.radius[0], leaves.lower, leaves.upper
        square, linear = ((kappa + leaves.mu) * radius**2)[:, None], g * radius
        vertex = np.fmax(lower, np.fmin(linear / (2 * square), upper))
        terms = np.min([(square * u - linear) * u for u in (lower, upper, vertex)], axis=0)
        terms -= error * radius * np.maximum(-lower, upper)
        rounding = (g.shape[1] + 4) ** 2 * EPS * (np.abs(kappa) + leaves.mu) * radius**2 + TINY
        in_box = terms.sum(axis=1) - leaves.mu * radius**2 - rounding
        in_box[in_box == np.inf] = -np.inf  # only an overflow gives that
        return np.fmax(anywhere, in_box), self._immutable_norm(leaves)

    def _spare_shifts(self, spare: Array) -> Array:
        return np.zeros(1)  # t² outgrows any multiple of |w|


def skew_of(basis: Array) -> float:
    """η, a bound on ‖VVᵀ − I‖₂. An empty basis is the identity."""
    if not basis.size:
        return 0.0
    skew = np.linalg.norm(basis @ basis.T - np.eye(len(basis))) + (len(basis) + 2) ** 2 * EPS
    require(skew <= _LARGEST_SKEW, "the basis is not orthonormal")
    return float(skew)


def _factorised(metric: Array) -> tuple[Array, float]:
    """Cholesky's factor and θ, which depends on the metric's condition at a unit diagonal."""
    units = np.sqrt(np.diag(metric))
    lowest = np.linalg.eigvalsh(metric / np.outer(units, units))[0]
    roundings = (len(metric) + 2) ** 2 * EPS
    require(roundings < _LARGEST_DISTORTION * lowest, "the metric is too nearly singular")
    return np.linalg.cholesky(metric), float(roundings / lowest)


def _norm(vector: Array, order: float) -> float:
    """SciPy's norm, which unlike NumPy's does not overflow or underflow in the squares."""
    return float(scipy.linalg.norm(vector, order, check_finite=False)) if len(vector) else 0.0


def _norms(rows: Array, order: float) -> Array:
    """The norm of each row."""
    if order == 2:
        return np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return np.abs(rows).sum(axis=1) if order == 1 else np.abs(rows).max(axis=1, initial=0)
