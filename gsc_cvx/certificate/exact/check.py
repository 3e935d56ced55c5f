"""The bound that a certificate proves, and a model's objective, in exact arithmetic."""

import decimal
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import lru_cache
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from .arithmetic import DOWN, EXACT, INFINITY, ONE, UP, ZERO, add, double_towards, exact, root_above
from .errors import OutOfScope, insist
from .linear import Linear
from .losses import LOSSES
from .rows import Row, budget_table, proportions
from .scope import require_known
from .scorecard import Scorecard
from .tree import Box, leaves, read_arrays

MOST_ENTRIES = 2**24  # of X: its nonzero entries if it is sparse, and otherwise all
MOST_PRODUCTS = 2**30  # each takes under a microsecond
_KEPT_ENTRIES = 2**20  # of the rows that were last used
_ROWS_PER_REPORT = 2**10


class _Sums(NamedTuple):
    """A dual's (G, D), and what changes if λ takes over a part of the ridge."""

    numerators: Any
    denominator: Decimal
    lam_gain: Decimal
    value_loss: Decimal


class ExactChecker:
    """Checks certificates and models against one statement.

    Args:
        statement: A `LinearStatement` or a `ScorecardStatement`.
        progress: Called during a check with the steps that are done, and the number of all steps.
    """

    def __init__(
        self, statement: Any, progress: Callable[[int, int], object] | None = None
    ) -> None:
        require_known(statement)
        is_linear, users = hasattr(statement, "X"), len(statement.y)
        if is_linear:
            cells = getattr(statement.X, "nnz", math.prod(statement.X.shape))
        else:
            cells = users * len(statement.columns)
        if cells > MOST_ENTRIES:
            raise OutOfScope(f"the exact check takes {MOST_ENTRIES:,} entries of X, not {cells:,}")
        self.statement, self._progress = statement, progress or (lambda done, steps: None)
        self.is_soft = statement.sample_weight is not None
        with decimal.localcontext(EXACT):
            self.model = Linear(statement) if is_linear else Scorecard(statement)
            self._shares, self._budgets = budget_table(statement)
            self._weights = proportions(statement.sample_weight) if self.is_soft else None
            self._terms, self._growth = list(self.model.terms()), self.model.growth()
        self.users = users * len(self._shares)
        self.rows = self.users + len(self._terms)
        self._mixed = len(self._shares) if statement.budgets.rule == "worst" else 1
        self._row_length = self.model.width - (self.model.features - cells // users) * is_linear
        self._row = lru_cache(1 + _KEPT_ENTRIES // self._row_length)(self._make_row)

    def proven_bound(self, certificate: Any) -> float:
        """The bound as a double, rounded to the safe side."""
        return double_towards(self.bound(certificate), -math.inf if self.is_soft else math.inf)

    def bound(self, certificate: Any) -> Decimal:
        """The bound of the worst leaf: below the soft objective, or above the hard margin."""
        proof, model = read_arrays(certificate), self.model
        with decimal.localcontext(EXACT):
            self._check_duals(proof)
            self._plan(proof)
            model.use_basis(proof.basis)
            radius, by_dual = self._radius(proof), defaultdict(list)
            for leaf, box in leaves(proof, model.root, has_faces=model.p == 1):
                if proof.leaf_dual[leaf] < 0:
                    insist(model.is_empty(*box), "a leaf falsely claims to need no dual")
                else:
                    by_dual[int(proof.leaf_dual[leaf])].append((box, Decimal(proof.leaf_mu[leaf])))
            insist(by_dual, "no leaf has a dual")
            bounds = []
            for dual, sums in enumerate(self._dual_sums(proof)):
                bounds += [self._leaf_bound(sums, *leaf, radius) for leaf in by_dual[dual]]
            self._progress(self._steps, self._steps)
            if not self.is_soft:
                return min(max(bounds), self._ceiling())
            if radius is not None:
                bounds.append(self._least_penalty(radius * (1 - model.skew)))
            return max(min(bounds), ZERO)

    def objective(self, coef: Any, intercept: float) -> float:
        """A model's objective, rounded to its worse side. It is infinite for a forbidden model."""
        worst = math.inf if self.is_soft else -math.inf
        with decimal.localcontext(EXACT):
            w = exact(coef)
            ends = self.model.points(w, Decimal(float(intercept)))
            points, squares = [point for point, _ in ends], [square for _, square in ends]
            if not ends or not all(_holds(row, points[0]) for row in self._terms):
                return worst
            rows = map(self._row, range(self.rows if self.is_soft else self.users))
            residuals = ((row, max(map(row.residual, points))) for row in rows)
            if not self.is_soft:
                least = min(row.level - residual for row, residual in residuals)
                size = (
                    root_above(max(squares))
                    if least > 0
                    else DOWN.next_minus(DOWN.sqrt(min(squares)))
                )
                return double_towards(DOWN.divide(least, size), worst) if w.any() else worst
            losses = [
                row.weight * row.loss_above(r) for row, r in residuals if row.weight < INFINITY
            ]
            means = np.array(losses[: self.users]).reshape(self._mixed, -1).sum(axis=1)
            penalty = self.model.lam * max(squares) + self.model.lasso * add(abs(w))
            objective = penalty + add(losses[self.users :]) + max(means)
            return double_towards(objective * (1 + Decimal("1e-38")), worst)  # for the weights

    def _make_row(self, index: int) -> Row:
        if index >= self.users:
            return self._terms[index - self.users]
        repeat, user = divmod(index, len(self.statement.y))
        entries = self.model.entries(user, float(self._budgets[repeat][user]))
        weight = self._shares[repeat] * self._weights[user] if self._weights else INFINITY
        label, loss = Decimal(int(self.statement.y[user])), self.statement.loss
        return Row(entries, label, LOSSES[loss].level, weight, loss)

    def _check_duals(self, proof: SimpleNamespace) -> None:
        duals, loss = len(proof.starts) - 1, LOSSES[self.statement.loss]
        first = self.users if proof.points.size else 0
        insist(((first <= proof.rows) & (proof.rows < self.rows)).all(), "α names a wrong row")
        insist((proof.values >= -0.1 * proof.values.max(initial=0)).all(), "α is negative")
        if self._weights and loss.limit < INFINITY:
            limits = np.outer(np.array(self._shares, float), np.array(self._weights, float)).ravel()
            limits, own = limits * float(loss.limit), proof.rows < self.users
            fits = proof.values[own] <= limits[proof.rows[own]] + 0.1 * limits.max() * (1 + 1e-9)
            insist(fits.all(), "α is far above its weight")
        if proof.points.size:
            insist(loss.slope is not None, "the hinge takes no points")
            insist(proof.points.shape == (duals, self.model.width), "each dual needs one point")
        if proof.shares.size or self._mixed > 1:
            insist(proof.shares.shape == (duals, self._mixed), "each dual needs its shares")
            insist((proof.shares >= 0).all() and proof.shares.any(axis=1).all(), "a share is wrong")

    def _plan(self, proof: SimpleNamespace) -> None:
        """Count the steps, and refuse a check that would take too long."""
        duals, axes = len(proof.starts) - 1, self.model.axes
        is_afresh = proof.points.size or proof.shares.size
        self._steps = len(proof.rows) + duals * (self.users if is_afresh else 0) + duals
        is_turned = proof.basis.size or getattr(self.model, "factor", None) is not None
        turn = axes**2 if is_turned else 0
        per_leaf = 10 * self.model.width + turn
        products = (self._steps + self.users) * (self._row_length + 50) + 4 * axes * turn
        products += (len(proof.leaf_dual) + duals) * per_leaf
        if products > MOST_PRODUCTS:
            raise OutOfScope(
                f"the exact check takes up to {MOST_PRODUCTS:,} products, and this one needs "
                f"{products:,}"
            )

    def _radius(self, proof: SimpleNamespace) -> Decimal | None:
        is_quadratic = self.model.kind == "quadratic"
        if not proof.radius.size:
            insist(not (is_quadratic and len(proof.split_axis)), "the tree needs a radius")
            return None
        insist(is_quadratic and len(proof.radius) == 1, "only the quadratic cost takes a radius")
        insist(proof.radius[0] > 0, "the radius is not positive")
        return Decimal(proof.radius[0])

    def _dual_sums(self, proof: SimpleNamespace) -> Iterator[_Sums]:
        """The sums of each dual in turn."""
        sums = {sign: [ZERO] * (self.model.width + 1) for sign in (-1, 0, 1)}
        proposed: dict[int, Decimal] = defaultdict(Decimal)
        parts: dict[int, tuple[Decimal, Decimal]] = defaultdict(lambda: (ZERO, ZERO))  # α, and D's
        done = 0
        for dual in range(len(proof.starts) - 1):
            own = slice(proof.starts[dual], proof.starts[dual + 1])
            changed = proof.rows[own].tolist()
            proposed.update(zip(changed, exact(proof.values[own]), strict=True))
            point = exact(proof.points[dual]) if proof.points.size else None
            shares = proportions(proof.shares[dual]) if proof.shares.size else [ONE]
            everyone = range(self.users if proof.points.size or proof.shares.size else 0)
            for index in (*changed, *everyone):
                row, is_user = self._row(index), index < self.users
                share = shares[index * len(shares) // self.users] if is_user else ONE
                if is_user and point is not None:
                    proposed[index] = share * row.weight * row.slope(point)
                before, parts[index] = parts[index], row.dual_part(proposed[index], share)
                step, total = parts[index][0] - before[0], sums[int(row.y.compare(0))]
                total[-1] += parts[index][1] - before[1]
                for place, value in row.entries if step else ():
                    total[place] += step * value
                done = self._step(done)
            (balanced, unit), transfer = self._balanced(sums), (ZERO, ZERO)
            if isinstance(self.model, Linear):
                if lasso := Decimal(self.statement.penalty.get("lasso", 0)):
                    spare = lasso - abs(self._aggregate(parts, "hinge"))
                    self.model.use_spare_lasso(balanced, unit * spare)
                if self.model.ridge:
                    transfer = self.model.transfer(self._aggregate(parts, "squared_hinge"))
            yield _Sums(balanced, unit, *transfer)
            done = self._step(done)

    def _aggregate(self, parts: dict[int, tuple[Decimal, Decimal]], loss: str) -> Any:
        """β of the lasso or of the ridge, whose rows are the first terms with their loss."""
        first = self.users + [row.loss for row in self._terms].index(loss)
        alphas = [parts[first + j][0] for j in range(2 * self.model.features)]
        return np.subtract(*np.array(alphas).reshape(2, -1))

    def _step(self, done: int) -> int:
        if done % _ROWS_PER_REPORT == 0:
            self._progress(done, self._steps)
        return done + 1

    def _balanced(self, by_class: dict[int, list[Decimal]]) -> tuple[Any, Decimal]:
        """(G, D) with the heavier class scaled down to the other, as numerators and denominator."""
        minus, rest, plus = (np.array(by_class[sign]) for sign in (-1, 0, 1))
        if not self.model.has_intercept:
            return minus + rest + plus, ONE
        masses = -minus[self.model.features], plus[self.model.features]
        unit = max(masses) or ONE
        return masses[1] * minus + unit * rest + masses[0] * plus, unit

    def _leaf_bound(self, dual: _Sums, box: Box, mu: Decimal, radius: Decimal | None) -> Decimal:
        sums = dual.numerators
        unit = dual.denominator if self.is_soft else sums[-1]  # a hard α is scaled so that D = 1
        if not unit:
            return INFINITY
        offset, slope = self.model.support(sums[:-1], unit, box, mu, radius)
        slope, value = UP.divide(slope, unit), DOWN.divide(sums[-1] + offset, unit)
        if not self.is_soft:
            return slope
        if value <= 0:
            return ZERO
        slope, lam, (linear, square) = max(slope, ZERO), self.model.lam, self._growth
        bounds = [value - UP.divide(slope * slope, 4 * lam) if lam else ZERO]
        if dual.lam_gain:
            bounds.append(
                value - dual.value_loss - UP.divide(slope * slope, 4 * (lam + dual.lam_gain))
            )
        if linear or square:
            rate = slope + linear
            size = UP.divide(2 * value, rate + root_above(rate * rate + 4 * (square + lam) * value))
            bounds.append(min(self._least_penalty(size), value - slope * size))
        return max(bounds)

    def _least_penalty(self, size: Decimal) -> Decimal:
        linear, square = self._growth
        return (linear + (square + self.model.lam) * size) * size

    def _ceiling(self) -> Decimal:
        assert isinstance(self.model, Linear)  # a scorecard's problem is soft
        largest = np.full(self.model.width, ZERO)
        for index in range(self.users):
            for place, value in self._row(index).entries:
                largest[place] = max(largest[place], abs(value))
        return self.model.ceiling(largest[self.model.features + 1 :])


def _holds(row: Row, point: list[Decimal]) -> bool:
    """Whether a row is no constraint, or one that holds to the tolerance of the specification."""
    size = add(abs(value * point[place]) for place, value in row.entries)
    return row.weight < INFINITY or row.residual(point) <= Decimal("1e-9") * size
