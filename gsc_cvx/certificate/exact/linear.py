"""Linear classifiers under the three costs: the users' entries and the support functions."""

import math
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import numpy as np
import scipy.sparse as sp

from .arithmetic import DOWN, ONE, UP, ZERO, add, exact, norm_above, root_above
from .errors import OutOfScope, insist
from .rows import Entries, Row, term_rows, whole_steps


class Linear:
    """A linear problem. A point is (w, b, φ), where φ is t, t², or the two parts of v."""

    def __init__(self, statement: Any) -> None:
        self.statement, cost, d = statement, statement.cost, statement.X.shape[1]
        if cost["kind"] == "box":
            fixed = {j for j in range(d) if not (cost["up"][j] or cost["down"][j])}
        else:
            fixed = {int(j) for j in cost.get("immutable", ())}
        self.fixed, self.free = sorted(fixed), [j for j in range(d) if j not in fixed]
        self.features, self.axes = d, len(self.free)
        self.kind = cost["kind"] if self.free else "norm"
        self.p = cost.get("p", 2) if self.free else 2
        self.q = {1: math.inf, 2: 2, math.inf: 1}[self.p]
        self.width = d + 1 + (2 * self.axes if self.kind == "box" else 1)
        self.root = [-ONE] * self.axes, [ONE] * self.axes
        self.has_intercept = statement.has_intercept
        self.X = sp.csr_array(
            statement.X if sp.issparse(statement.X) else statement.X[np.arange(len(statement.y))]
        )

        scale, metric = cost.get("scale"), cost.get("metric")
        self.scales = exact(np.ones(d) if scale is None else scale)[self.free]
        self.factor, self.metric_error = None, ZERO
        if metric is not None and self.free:
            self._factorise(np.asarray(metric)[np.ix_(self.free, self.free)])
            # For each movable weight, t is at most its reach times that weight's absolute value.
            self.reach = [norm_above(each, 2) * (1 + self.metric_error) for each in self.inverse.T]
        else:
            self.reach = [UP.divide(1, scale) for scale in self.scales]
        self.lam, self.ridge = Decimal(statement.lam), Decimal(statement.penalty.get("ridge", 0))
        if self.factor is None and all(self.scales == 1) and (self.p == 2 or self.axes < 2):
            self.lam, self.ridge = self.lam + self.ridge, ZERO
        self.lasso = ZERO  # it has rows
        self.use_basis(np.empty((0, 0)))

    def _factorise(self, metric: Any) -> None:
        """Any F and W will do for which ‖W·M·Wᵀ − I‖ and ‖W·F·(W·F)ᵀ − I‖ turn out small."""
        factor = np.linalg.cholesky((metric + metric.T) / 2)
        self.factor, self.inverse = exact(factor), exact(np.linalg.inv(factor))
        symmetric = (exact(metric) + exact(metric.T)) * Decimal("0.5")
        self.metric_error = _distance_from_identity(self.inverse @ symmetric @ self.inverse.T)

    def use_basis(self, basis: Any) -> None:
        """Find the matrix T to a leaf's coordinates, and `skew`: ‖T⁻¹w‖ is t·(1 ± skew)."""
        self.turn, self.skew = self.factor, ZERO
        if basis.size:
            insist(self.p == 2 and self.kind != "box", "this cost takes no basis")
            insist(basis.shape == (self.axes, self.axes), "the basis does not fit")
            V = exact(basis)
            self.skew = _distance_from_identity(V @ V.T)
            insist(self.skew <= Decimal("1e-6"), "the basis is not orthonormal")
            self.turn = self.scales[:, None] * V if self.factor is None else self.factor @ V
        if self.factor is not None:
            nearly_orthogonal = self.inverse @ self.turn
            self.skew = _distance_from_identity(nearly_orthogonal @ nearly_orthogonal.T)
            self.skew += self.metric_error
            if self.skew > Decimal("0.1"):
                raise OutOfScope("the metric is too nearly singular for the exact check")

    def terms(self) -> Iterator[Row]:
        """The rows that follow the users."""
        return term_rows(self.statement, self.features, self.ridge)

    def entries(self, user: int, budget: float) -> Entries:
        """A user's coefficients of (w, b, φ)."""
        y, z = int(self.statement.y[user]), int(self.statement.z[user])
        own = slice(*self.X.indptr[user : user + 2])
        cells = dict(zip(self.X.indices[own].tolist(), self.X.data[own].tolist(), strict=True))
        gains = [Decimal(budget)] if self.free else []
        if self.kind == "box":
            sides = (1, -1) if z > 0 else (-1, 1)
            gains = [self._room(j, cells.get(j, 0.0), budget, s) for s in sides for j in self.free]
        shifts = enumerate((y * z * gain for gain in gains), self.features + 1)
        return [
            *((j, Decimal(y * x)) for j, x in cells.items()),
            (self.features, Decimal(y)),
            *shifts,
        ]

    def _room(self, column: int, x: float, budget: float, side: int) -> Decimal:
        names = ("up", "upper", "step") if side > 0 else ("down", "lower", "step")
        rate, limit, step = (float(self.statement.cost[name][column]) for name in names)
        if math.isinf(rate):
            budget, rate = float(budget > 0), 1e200
        if step:
            steps = whole_steps(min(budget * rate, max(side * (limit - x), 0)), step)
            return Decimal(step) * Decimal(steps)
        return min(Decimal(budget) * Decimal(rate), max(side * (Decimal(limit) - Decimal(x)), ZERO))

    def is_empty(self, low: list[Decimal], high: list[Decimal]) -> bool:
        """Whether a box holds no unit vector or, under the quadratic cost, no shorter one."""
        nearest = [max(a, -b, ZERO) for a, b in zip(low, high, strict=True)]
        farthest = [max(-a, b) for a, b in zip(low, high, strict=True)]
        if self.q == math.inf:
            return max(farthest, default=ZERO) < 1
        is_inside = add(x ** int(self.q) for x in farthest) < 1
        return add(x ** int(self.q) for x in nearest) > 1 or (
            is_inside and self.kind != "quadratic"
        )

    def support(
        self, G: Any, unit: Decimal, box: Any, mu: Decimal, radius: Decimal | None
    ) -> tuple[Decimal, Decimal]:
        """K, rounded down, and L, rounded up. G and both results are `unit` times too large."""
        g = G[self.free] * self.scales if self.turn is None else G[self.free] @ self.turn
        shifts, sides = G[self.features + 1 :], list(zip(g, *box, strict=True))
        if self.kind == "quadratic":
            least = self._least_quadratic(sides, unit * self.lam - shifts[0], unit * mu, radius)
            return least, norm_above(G[self.fixed], 2)
        if self.kind == "box":
            gains = [
                max(rise + x if high > 0 else ZERO, fall - x if low < 0 else ZERO, ZERO)
                for (x, low, high), rise, fall in zip(sides, *np.split(shifts, 2), strict=True)
            ]
            return ZERO, norm_above([*gains, *G[self.fixed]], 2)
        mu, q = (ZERO, 1) if self.q == math.inf else (unit * mu, int(self.q))
        in_box = add(max(x * end + mu * abs(end) ** q for end in ends) for x, *ends in sides) - mu
        largest = min(in_box, norm_above(g, self.p))
        sigma = shifts[0] + largest + self.skew * abs(largest)
        return ZERO, norm_above([max(sigma, ZERO), *G[self.fixed]], 2) if self.fixed else sigma

    def _least_quadratic(
        self, sides: Any, kappa: Decimal, mu: Decimal, radius: Decimal | None
    ) -> Decimal:
        """At most κt² − g·v, over all v or over those in the box and the ball."""
        kappa -= 2 * self.skew * abs(kappa)
        square = add(x * x for x, _, _ in sides)
        anywhere = DOWN.divide(-square, 4 * kappa) if kappa > 0 else Decimal("-Infinity")
        if radius is None:
            return anywhere
        curvature, in_box = kappa + mu, -mu * radius * radius
        for x, low, high in sides:
            if 2 * curvature * radius * low < x < 2 * curvature * radius * high:
                in_box += DOWN.divide(-x * x, 4 * curvature)
            else:
                in_box += min((curvature * s - x) * s for s in (radius * low, radius * high))
        return max(anywhere, in_box)

    def growth(self) -> tuple[Decimal, Decimal]:
        """Two numbers (a, b) such that the terms add at least a·size + b·size²."""
        least, penalty = ONE if self.fixed else ZERO, self.statement.penalty
        by_sum = max([least, *self.reach])
        is_diagonal = self.factor is None and self.q != 1
        by_square = by_sum if is_diagonal else max(least, norm_above(self.reach, 2))
        linear = DOWN.divide(Decimal(penalty.get("lasso", 0)), by_sum)
        if not self.fixed:
            linear += Decimal(penalty.get("norm", 0)) + Decimal(penalty.get("dual_norm", 0))
        return linear, DOWN.divide(self.ridge, by_square * by_square)

    def transfer(self, beta: Any) -> tuple[Decimal, Decimal]:
        """What λ can take over from the ridge's rows, and what D then loses, given their sum β."""
        if self.factor is not None or (self.q == 1 and self.axes > 1):
            return ZERO, ZERO
        squares = np.full(self.features, ONE)
        squares[self.free] = [reach * reach for reach in self.reach]
        gain = DOWN.divide(Decimal("0.97") * self.ridge, max(squares))
        losses = (
            UP.divide(x * x * gain * square, 4 * self.ridge * (self.ridge - gain * square))
            for x, square in zip(beta, squares, strict=True)
        )
        return gain, add(losses)

    def use_spare_lasso(self, G: Any, spare: Any) -> None:
        """Lower G·point by no more than Σ spareⱼ|wⱼ|."""
        for j in self.fixed:
            G[j] = max(abs(G[j]) - spare[j], ZERO)
        if self.kind == "box":
            G[self.features + 1 : self.width] -= np.tile(spare[self.free], 2)
        elif self.kind == "norm" and self.free:
            G[self.features + 1] -= min(map(DOWN.divide, spare[self.free], self.reach))

    def ceiling(self, largest_shifts: Any) -> Decimal:
        """No margin is above the mean of two users' with opposite labels, nor that above this."""
        low, high = (exact(ends.toarray().ravel()) for ends in (self.X.min(0), self.X.max(0)))
        radii = (high - low) * Decimal("0.5") if self.has_intercept else np.maximum(high, -low)
        free = radii[self.free]
        free = free * self.scales if self.factor is None else free @ abs(self.factor)
        rooms = np.maximum(*np.split(largest_shifts, 2)) if self.kind == "box" else largest_shifts
        stretched = norm_above(free, self.p) * (1 + (ZERO if self.factor is None else self.skew))
        return stretched + norm_above(radii[self.fixed], 2) + norm_above(rooms, 2)

    def points(self, w: Any, b: Decimal) -> list[tuple[list[Decimal], Decimal]]:
        """(w, b, φ) with the squared size, for a t just below the true one and one above."""
        v = w[self.free]
        if self.factor is None:
            t = norm_above(map(UP.divide, v, self.scales), self.q)
        else:
            t = root_above(add(x * x for x in self.inverse @ v))
        points, share = [], self.metric_error + Decimal("1e-38")
        for end in t * (1 - share), t * (1 + share):
            phi = [end * end] if self.kind == "quadratic" else [end]
            if self.kind == "box":
                phi = [max(x, ZERO) for x in (*v, *-v)]
            points.append(([*w, b, *phi], end * end + add(x * x for x in w[self.fixed])))
        return points


def _distance_from_identity(matrix: Any) -> Decimal:
    return norm_above((matrix - exact(np.eye(len(matrix)))).ravel(), 2)
