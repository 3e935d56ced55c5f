"""A second margin checker, in rational arithmetic, that follows docs/certificates.md.

It shares no code with the package, and reads only a problem's public attributes. Square roots are
enclosed to 256 bits, so what it returns is the certificate's exact worth for every purpose of a
comparison with a double.
"""

import math
from fractions import Fraction

import numpy as np
import scipy.sparse as sp

INTEGER_FIELDS = ("starts", "rows", "split_axis", "children", "leaf_dual")
REAL_FIELDS = ("values", "basis", "split_value", "leaf_mu")
_BITS = 256


class Refused(Exception):
    """The certificate breaks a rule of the format."""


def require(holds, rule):
    if not holds:
        raise Refused(rule)


def exact(array):
    return np.frompyfunc(Fraction, 1, 1)(np.asarray(array, dtype=float))


def root_above(square):
    """At least the square root, and above it by a share of at most 2⁻²⁵⁶."""
    top, bottom = Fraction(square).as_integer_ratio()
    scaled = top * bottom << 2 * _BITS
    root = math.isqrt(scaled)
    return Fraction(root + (root * root < scaled), bottom << _BITS)


def norm(vector, order):
    if order == 2:
        return root_above(vector @ vector)
    return sum(abs(vector)) if order == 1 else max(abs(vector), default=0)


def cholesky(matrix):
    """From an exact LDLᵀ factorisation, so that only the roots of D are enclosed."""
    rest, factor = matrix.copy(), 0 * matrix
    for j in range(len(matrix)):
        factor[:, j] = rest[:, j] / root_above(rest[j, j])
        rest = rest - np.outer(rest[:, j], rest[j]) / rest[j, j]
    return factor


class ExactChecker:
    def __init__(self, problem):
        cost = problem.cost
        X = exact(problem.X.toarray() if sp.issparse(problem.X) else problem.X)
        fixed = sorted(set(cost.immutable))
        free = [j for j in range(X.shape[1]) if j not in fixed]
        self.movable, self.immutable, self.k = X[:, free], X[:, fixed], len(free)
        if cost.scale is not None:
            self.movable = self.movable * exact(cost.scale)[free]
        if cost.metric is not None and free:
            metric = exact(cost.metric)[np.ix_(free, free)]
            self.movable = self.movable @ cholesky((metric + metric.T) / 2)
        self.p, self.q = cost.p, {1: math.inf, 2: 2, math.inf: 1}[cost.p]
        self.y, self.has_intercept = exact(problem.y), problem.fit_intercept
        self.c = self.y * exact(problem.z) * exact(problem.budget) * bool(free)
        self.is_soft = hasattr(problem, "lam")
        if self.is_soft:
            weights = exact(problem.sample_weight)
            self.lam, self.caps = Fraction(problem.lam), weights / sum(weights)

    def bound(self, certificate):
        """The bound that the certificate proves, or `Refused`."""
        self._check_arrays(certificate)
        duals, (basis, skew) = self._duals(certificate), self._basis(certificate.basis)
        sums, bounds = {}, []
        leaves = zip(self._boxes(certificate), certificate.leaf_dual, certificate.leaf_mu)  # noqa: B905
        for (low, high), dual, mu in leaves:
            require(-1 <= dual < len(duals), "a leaf's dual does not exist")
            require(mu >= 0, "μ is negative")
            if dual == -1:
                require(self._misses_sphere(low, high), "a leaf falsely claims to be empty")
                continue
            if dual not in sums:
                sums[dual] = self._sums(duals[dual], basis, skew)
            bounds.append(self._leaf_bound(sums[dual], low, high, Fraction(float(mu))))
        require(bounds, "every leaf claims to be empty")
        return max(min(bounds), 0) if self.is_soft else min(max(bounds), self.ceiling())

    def ceiling(self):
        """R, about the best centre that a checker may choose."""

        def radii(part):
            if self.has_intercept:
                return (part.max(axis=0) - part.min(axis=0)) / 2
            return abs(part).max(axis=0)

        return norm(radii(self.movable), self.p) + norm(radii(self.immutable), 2) + max(abs(self.c))

    def _check_arrays(self, certificate):
        for name in INTEGER_FIELDS + REAL_FIELDS:
            array = np.asarray(getattr(certificate, name))
            kinds = "iu" if name in INTEGER_FIELDS else "iuf"
            require(not array.size or array.dtype.kind in kinds, f"{name} has the wrong type")
            require((abs(array.astype(float)) <= 1e100).all(), f"{name} is not finite")
            require(
                array.ndim == 1 + (name in ("basis", "children")), f"{name} has the wrong shape"
            )
        require(len(certificate.leaf_mu) == len(certificate.leaf_dual), "one μ for each leaf")

    def _duals(self, certificate):
        starts, rows, values = certificate.starts.tolist(), certificate.rows, certificate.values
        require(len(starts) >= 2 and starts[0] == 0 and starts[-1] == len(rows), "starts' ends")
        require(starts == sorted(starts) and len(values) == len(rows), "starts' order")
        alpha, duals = 0 * self.y, []
        for j in range(len(starts) - 1):
            for s in range(starts[j], starts[j + 1]):
                row, value = rows[s], Fraction(float(values[s]))
                require(0 <= row < len(alpha) and value >= 0, "a row or value is out of range")
                if self.is_soft:
                    require(value <= self.caps[row] * (1 + Fraction(1, 10**9)), "α is above C")
                    value = min(value, self.caps[row])
                alpha[row] = value
            duals.append(alpha.copy())
        return duals

    def _feasible(self, alpha):
        """None for a dual with no mass to scale."""
        if not self.has_intercept:
            return alpha if self.is_soft else alpha / sum(alpha) if any(alpha) else None
        plus, minus = sum(alpha[self.y > 0]), sum(alpha[self.y < 0])
        if not (plus and minus):
            return None
        mass = min(plus, minus) if self.is_soft else Fraction(1, 2)
        return alpha * np.where(self.y > 0, mass / plus, mass / minus)

    def _basis(self, basis):
        """V, and η as the spectral norm, which is the least that the proof can do with."""
        if not basis.size:
            return exact(np.eye(self.k)), 0
        require(self.p == 2 and basis.shape == (self.k, self.k), "the basis does not fit")
        V = exact(basis)
        skew = np.linalg.norm((V @ V.T - exact(np.eye(self.k))).astype(float), 2)
        require(skew <= 1e-6, "the basis is not orthonormal")
        return V, Fraction(skew) * (1 + Fraction(1, 10**12))

    def _sums(self, alpha, basis, skew):
        if (alpha := self._feasible(alpha)) is None:
            return None
        g, g_fixed = (alpha * self.y) @ self.movable, (alpha * self.y) @ self.immutable
        length = norm(g, self.p)
        return sum(alpha), self.c @ alpha, g @ basis, length, 3 * skew * length, g_fixed @ g_fixed

    def _leaf_bound(self, sums, low, high, mu):
        if sums is None:
            return 0 if self.is_soft else math.inf
        mass, push, turned, length, allowance, fixed_square = sums
        mu, q = (0, 1) if self.q == math.inf else (mu, self.q)
        ends = [turned * end + mu * abs(end) ** q for end in (low, high)]
        sigma = push + min(length, sum(np.maximum(*ends)) - mu + allowance)
        square = max(sigma, 0) ** 2 + fixed_square
        if self.is_soft:
            return mass - square / (4 * self.lam)
        return root_above(square) if self.immutable.size else sigma

    def _misses_sphere(self, low, high):
        farthest = np.maximum(abs(low), abs(high))
        nearest = np.maximum(np.maximum(low, -high), 0)
        if self.q == math.inf:
            return norm(farthest, self.q) < 1
        return sum(farthest**self.q) < 1 or sum(nearest**self.q) > 1

    def _boxes(self, certificate):
        """Each leaf's lower and upper corner."""
        splits, leaves = len(certificate.split_axis), len(certificate.leaf_dual)
        children, root = certificate.children, (exact([-1] * self.k), exact([1] * self.k))
        require(len(certificate.split_value) == splits, "one value for each split")
        require(children.shape == (splits, 2), "two children each")
        require(self.p != 1 or not splits, "p = 1 has no splits")
        if self.p == 1 and leaves == 2 * self.k > 0:
            return [_face(root, leaf // 2, 2 * (leaf % 2) - 1) for leaf in range(leaves)]
        require(leaves == splits + 1, "one leaf more than splits")
        boxes = {0 if splits else -1: root}
        for j, axis in enumerate(certificate.split_axis):
            require(j in boxes and 0 <= axis < self.k, "a split has no parent or no axis")
            (low, high), cut = boxes[j], Fraction(float(certificate.split_value[j]))
            require(low[axis] <= cut <= high[axis], "a cut lies outside its box")
            parts = (low, _with(high, axis, cut)), (_with(low, axis, cut), high)
            for child, part in zip(children[j].tolist(), parts, strict=True):
                require(child not in boxes and (j < child < splits or -leaves <= child < 0), "tree")
                boxes[child] = part
        return [boxes[-1 - leaf] for leaf in range(leaves)]


def _with(corner, axis, value):
    corner = corner.copy()
    corner[axis] = Fraction(value)
    return corner


def _face(box, axis, side):
    return tuple(_with(corner, axis, side) for corner in box)
