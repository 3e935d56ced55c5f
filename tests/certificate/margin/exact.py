"""A second margin checker, in rational arithmetic, that follows docs/certificates.md.

It shares no code with the package, and reads only a problem's public attributes. Square roots and
logarithms are taken to 256 bits, so what it returns is the certificate's exact worth for every
purpose of a comparison with a double.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import mpmath
import numpy as np
import scipy.sparse as sp

INTEGER_FIELDS = ("starts", "rows", "split_axis", "children", "leaf_dual")
REAL_FIELDS = ("values", "basis", "split_value", "leaf_mu", "points")
_DUAL_FIELDS = ("starts", "rows", "values", "points", "basis")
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


def precisely(function, x):
    with mpmath.workprec(_BITS):
        value = function(mpmath.mpf(x.numerator) / x.denominator)
        return int(mpmath.sign(value)) * int(value.man) * Fraction(2) ** int(value.exp)


def conjugate(loss, weight, alpha):
    """Cψ*(α/C)."""
    if loss == "hinge" or not alpha:
        return 0
    if loss == "squared_hinge":
        return alpha**2 / (4 * weight)
    if alpha == weight:
        return 0
    return weight * precisely(
        lambda s: s * mpmath.log(s) + (1 - s) * mpmath.log1p(-s), alpha / weight
    )


def slope(loss, residual):
    if loss == "squared_hinge":
        return 2 * max(residual, 0)
    return precisely(lambda r: 1 / (1 + mpmath.exp(min(-r, 700))), min(residual, Fraction(700)))


@dataclass(frozen=True)
class Row:
    """Adds weight·ψ(level − a·w − y·b − c·t). Under a box cost, c multiplies (w⁺, w⁻)."""

    a: np.ndarray
    y: Fraction
    c: np.ndarray
    level: Fraction
    weight: Fraction | float
    loss: str


class ExactChecker:
    """Takes problems whose columns are given by index, and a `BoxCost` by full arrays."""

    def __init__(self, problem):
        self.problem, self.has_intercept = problem, problem.fit_intercept
        self.is_soft, self.is_box = hasattr(problem, "lam"), hasattr(problem.cost, "up")
        self.X = exact(problem.X.toarray() if sp.issparse(problem.X) else problem.X)
        self._read_cost(problem.cost, self.X.shape[1])
        self.loss = problem.loss if self.is_soft else "hinge"
        self.lam = Fraction(problem.lam) if self.is_soft else None
        users = list(self._users())
        self.rows, self.users = [*users, *self._penalties(), *self._constraints()], len(users)
        self._known = {}  # most corruptions leave the duals and the basis as they were

    def _read_cost(self, cost, columns):
        if self.is_box:
            self.free = [j for j in range(columns) if cost.up[j] or cost.down[j]]
        else:
            self.free = [j for j in range(columns) if j not in cost.immutable]
        self.fixed, self.k = [j for j in range(columns) if j not in self.free], len(self.free)
        self.is_box &= self.k > 0
        self.p = getattr(cost, "p", 2)
        self.q = {1: math.inf, 2: 2, math.inf: 1}[self.p]
        scale, metric = getattr(cost, "scale", None), getattr(cost, "metric", None)
        self.scales = exact(np.ones(columns) if scale is None else scale)[self.free]
        self.factor = None
        if metric is not None and self.k:
            metric = exact(metric)[np.ix_(self.free, self.free)]
            self.factor = cholesky((metric + metric.T) / 2)

    def _plain(self, rows):
        movable = rows[..., self.free]
        return movable * self.scales if self.factor is None else movable @ self.factor

    def _users(self):
        problem, budget = self.problem, self.problem.budget
        y, z = exact(problem.y), exact(problem.z)
        if hasattr(budget, "shares"):
            pairs = zip(exact(budget.shares), exact(budget.values), strict=True)
            mixture = [(share, [value] * len(y)) for share, value in pairs if share]
            if budget.is_range or not self.is_soft:
                values = [budgets[0] for _, budgets in mixture]
                mixture = [(1, [min(values) if agrees else max(values) for agrees in y == z])]
        else:
            mixture = [(1, exact(budget))]
        weights = exact(problem.sample_weight) if self.is_soft else None
        for share, budgets in mixture:
            for i, x in enumerate(self.X):
                weight = share * weights[i] / sum(weights) if self.is_soft else math.inf
                gain = np.array([budgets[i] * bool(self.k)])
                if self.is_box:
                    up, down = self._room(x, budgets[i])
                    gain = np.array(up + down if z[i] > 0 else down + up)
                level = int(self.loss != "logistic")
                yield Row(y[i] * x, y[i], y[i] * z[i] * gain, level, weight, self.loss)

    def _room(self, x, budget):
        cost = self.problem.cost
        for rates, limits, sign in (cost.up, cost.upper, 1), (cost.down, cost.lower, -1):
            rooms = []
            for j in self.free:
                room = budget * Fraction(min(rates[j], 1e200))
                if limits is not None and math.isfinite(limits[j]):
                    room = min(room, max(sign * (Fraction(limits[j]) - x[j]), 0))
                rooms.append(math.floor(room + Fraction(1, 10**9)) if j in cost.integer else room)
            yield rooms

    def _term(self, direction, level=0, weight=math.inf, loss="hinge"):
        """A row from its coefficients of (w, b, t)."""
        *a, y, c = exact(direction)
        c = np.array([c] * (2 * self.k if self.is_box else 1))
        return Row(np.array(a), y * self.has_intercept, c, Fraction(level), weight, loss)

    def _penalties(self):
        if not self.is_soft:
            return
        d, penalty = (
            self.X.shape[1],
            {k: Fraction(v) for k, v in vars(self.problem.penalty).items()},
        )
        if self.factor is None and all(self.scales == 1) and (self.p == 2 or self.k < 2):
            self.lam, penalty["ridge"] = self.lam + penalty["ridge"], 0
        intercept = [d] * self.has_intercept
        for name, columns in (
            ("lasso", range(d)),
            ("intercept_lasso", intercept),
            ("norm", [d + 1]),
            ("ridge", range(d)),
            ("intercept_ridge", intercept),
        ):
            loss = "squared_hinge" if "ridge" in name else "hinge"
            for sign in [-1] if name == "norm" else [1, -1]:
                for j in columns if penalty[name] else ():
                    yield self._term(sign * np.eye(1, d + 2, j)[0], 0, penalty[name], loss)

    def _constraints(self):
        given, d = self.problem.constraints, self.X.shape[1]
        if given is None:
            return
        for sign, columns in (1, given.nonnegative), (-1, given.nonpositive):
            for j in sorted(set(columns)):
                yield self._term(sign * np.eye(1, d + 2, j)[0])
        for sign, limits in (1, given.lower), (-1, given.upper):
            for i in np.flatnonzero(np.isfinite(limits)):
                yield self._term(sign * np.append(given.matrix[i], 0), sign * limits[i])

    def bound(self, certificate):
        """The bound that the certificate proves, or `Refused`."""
        self._check_arrays(certificate)
        fields = (getattr(certificate, name) for name in _DUAL_FIELDS)
        key = tuple((field.dtype, field.shape, field.tobytes()) for field in fields)
        if key not in self._known:
            self._known[key] = self._duals(certificate), self._basis(certificate.basis), {}
        (duals, (basis, skew), sums), bounds = self._known[key], []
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

        shifts = abs(np.array([row.c for row in self.rows[: self.users]])).max(axis=0)
        shift = norm(shifts.reshape(2, -1).max(axis=0), 2) if self.is_box else shifts[0]
        movable, immutable = radii(self._plain(self.X)), radii(self.X[:, self.fixed])
        return norm(movable, self.p) + norm(immutable, 2) + shift

    def _check_arrays(self, certificate):
        for name in INTEGER_FIELDS + REAL_FIELDS:
            array = np.asarray(getattr(certificate, name))
            kinds = "iu" if name in INTEGER_FIELDS else "iuf"
            require(not array.size or array.dtype.kind in kinds, f"{name} has the wrong type")
            require((abs(array.astype(float)) <= 1e100).all(), f"{name} is not finite")
            is_matrix = name in ("basis", "children", "points")
            require(array.ndim == 1 + is_matrix, f"{name} has the wrong shape")
        require(len(certificate.leaf_mu) == len(certificate.leaf_dual), "one μ for each leaf")

    def _duals(self, certificate):
        starts, rows, values = certificate.starts.tolist(), certificate.rows, certificate.values
        require(len(starts) >= 2 and starts[0] == 0 and starts[-1] == len(rows), "starts' ends")
        require(starts == sorted(starts) and len(values) == len(rows), "starts' order")
        points, values = certificate.points, exact(values)
        if points.size:
            require(self.loss != "hinge", "the hinge takes no points")
            width = len(self.rows[0].a) + 1 + len(self.rows[0].c)
            require(points.shape == (len(starts) - 1, width), "one point for each dual")
        least = -max(*values, 0, 0) / 10
        slack = max(row.weight for row in self.rows[: self.users]) / 10
        alpha, duals = [0] * len(self.rows), []
        for j in range(len(starts) - 1):
            for s in range(starts[j], starts[j + 1]):
                require(self.users * bool(points.size) <= rows[s] < len(alpha), "no such row")
                row, value = self.rows[rows[s]], values[s]
                require(value >= least, "α is negative")
                if row.loss != "squared_hinge":
                    require(rows[s] >= self.users or value <= row.weight + slack, "α is above C")
                    value = min(value, row.weight)
                alpha[rows[s]] = max(value, 0) * bool(row.weight)
            if points.size:
                alpha[: self.users] = self._slopes(exact(points[j]))
            duals.append(alpha.copy())
        return duals

    def _slopes(self, point):
        w, (b, *t) = np.split(point, [self.X.shape[1]])
        return [
            row.weight * slope(row.loss, row.level - row.a @ w - row.y * b - row.c @ t)
            for row in self.rows[: self.users]
        ]

    def _scales(self, alpha):
        """A factor for each row that makes α feasible; None for a hard α with no mass."""
        y = np.array([row.y * self.has_intercept for row in self.rows])
        plus, minus = (abs(y * alpha)[side].sum() for side in (y > 0, y < 0))
        by_sign = {0: 1, 1: plus and Fraction(min(plus, minus), plus)}
        by_sign[-1] = minus and Fraction(min(plus, minus), minus)
        scales = np.array([Fraction(by_sign[(one > 0) - (one < 0)]) for one in y])
        if self.is_soft:
            return scales
        mass = (scales * alpha)[: self.users].sum()
        return scales / mass if mass else None

    def _basis(self, basis):
        """V, and η as the spectral norm, which is the least that the proof can do with."""
        if not basis.size:
            return exact(np.eye(self.k)), 0
        require(self.p == 2 and not self.is_box, "this cost takes no basis")
        require(basis.shape == (self.k, self.k), "the basis does not fit")
        V = exact(basis)
        skew = np.linalg.norm((V @ V.T - exact(np.eye(self.k))).astype(float), 2)
        require(skew <= 1e-6, "the basis is not orthonormal")
        return V, Fraction(skew) * (1 + Fraction(1, 10**12))

    def _sums(self, alpha, basis, skew):
        if (scales := self._scales(np.array(alpha, dtype=object))) is None:
            return None
        parts = list(zip(scales, alpha, self.rows, strict=True))
        parts = [(s, a, row) for s, a, row in parts if a] or parts
        value = sum(s * (a * row.level - conjugate(row.loss, row.weight, a)) for s, a, row in parts)
        g, shifts = (sum(s * a * getattr(row, name) for s, a, row in parts) for name in "ac")
        g, g_fixed = self._plain(g), g[self.fixed]
        length = norm(g, self.p)
        return value, shifts, g @ basis, length, 3 * skew * length, g_fixed @ g_fixed

    def _leaf_bound(self, sums, low, high, mu):
        if sums is None:
            return math.inf
        value, shifts, turned, length, allowance, fixed_square = sums
        if self.is_box:
            rising, falling = shifts[: self.k] + turned, shifts[self.k :] - turned
            best = np.maximum(np.where(high > 0, rising, 0), np.where(low < 0, falling, 0))
            sigma = norm(np.maximum(best, 0), 2)
        else:
            mu, q = (0, 1) if self.q == math.inf else (mu, self.q)
            ends = [turned * end + mu * abs(end) ** q for end in (low, high)]
            sigma = shifts[0] + min(length, sum(np.maximum(*ends)) - mu + allowance)
        square = max(sigma, 0) ** 2 + fixed_square
        if not self.is_soft:
            return root_above(square) if self.fixed else sigma
        bounds, length = [value - square / (4 * self.lam) if self.lam else 0], root_above(square)
        if len(self.rows) > self.users and value > 0 and any(self._size_limits(value)):
            level = value**2 / (value + length * min(self._size_limits(value)))
            bounds.append(min(level, value - length * min(self._size_limits(level))))
        return max(bounds)

    def _size_limits(self, level):
        """Each T that the penalty gives."""
        penalty = self.problem.penalty
        if self.factor is None:
            stretch = norm(1 / self.scales, 2 if self.q == 1 else math.inf)
        else:
            metric = self.problem.cost.metric[np.ix_(self.free, self.free)]
            stretch = root_above(np.trace(np.linalg.inv(metric)))
        stretch = Fraction(101, 100) * max(stretch, bool(self.fixed))
        if penalty.ridge:
            yield stretch * root_above(level / Fraction(penalty.ridge))
        if penalty.lasso or penalty.norm:
            yield stretch * level / (Fraction(penalty.lasso) + Fraction(penalty.norm))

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
