"""A lasso as a term of Newton's method, in place of its two hinges for each weight."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.lapack import dposv

from gsc_cvx.data.validation import Array, dense
from gsc_cvx.margin.program import Program
from gsc_cvx.margin.row_stack import RowStack

_CHANGES = 10  # of the set of nonzero weights, for each variable


@dataclass(frozen=True)
class Lasso:
    """Σ weightsⱼ·|xⱼ|. Its rows have `entries` in `columns`, and then their negatives."""

    weights: Array
    entries: Array
    columns: Array

    @classmethod
    def split(cls, program: Program) -> "tuple[Program, Lasso] | None":
        """The program's users and its lasso, or None if it has any other term."""
        stack, users, width = program.features, program.users, program.t
        if program.terms != 2 * width or program.mixing is not None or program.is_chunked:
            return None
        if not isinstance(program.tail, np.ndarray):
            return None
        assert isinstance(stack, RowStack)
        assert program.losses is not None
        own = slice(users, None)
        rows = stack.extra[stack.index[own] - stack.data.shape[0]]
        is_plain = not (program.losses[own].any() or program.levels[own].any())
        if not is_plain or program.tail[:, own].any() or rows.nnz != 2 * width:
            return None
        entries, caps = rows.data * program.signs[own], program.caps[own]
        (first, second), columns = entries.reshape(2, -1), rows.indices.reshape(2, -1)
        is_paired = (first == -second).all() and (caps[:width] == caps[width:]).all()
        if not is_paired or (columns[0] != columns[1]).any() or len(program.constraints):
            return None
        weights = np.zeros(program.size)
        weights[columns[0]] = caps[:width] * first
        return _users_of(program), cls(weights, first, columns[0])

    def value(self, x: Array) -> float:
        """The penalty at x."""
        return float(self.weights @ np.abs(x))

    def change(self, x: Array, step: Array) -> float:
        """What a step adds to the penalty, without the rounding of a difference of two values."""
        signs = np.sign(x)
        keeps_sign = (x + step) * signs > 0
        return float(self.weights @ np.where(keeps_sign, signs * step, abs(x + step) - abs(x)))

    def slopes(self, x: Array, aggregate: Array) -> Array:
        """The subgradient at x that is nearest to the users' aggregate."""
        return np.where(x, self.weights * np.sign(x), aggregate.clip(-self.weights, self.weights))

    def multipliers(self, slopes: Array) -> Array:
        """The α of the lasso's rows that has this subgradient."""
        own = slopes[self.columns] / self.entries
        return np.maximum(np.append(-own, own), 0)

    def step(self, x: Array, gradient: Array, hessian: Array) -> Array | None:
        """The step that minimises a quadratic model plus the penalty, or None if none is found.

        With the signs of the weights fixed, that is a linear system. A weight that would change its
        sign stops at 0, and a zero weight is set free once the model's slope outweighs its penalty.
        """
        point, signs, is_unpenalised = x.copy(), np.sign(x), self.weights == 0
        slopes, is_settled = gradient, False
        for _ in range(_CHANGES * len(x)):
            freed = (signs == 0) & (np.abs(slopes) > self.weights) & ~is_unpenalised
            if is_settled and not freed.any():
                return point - x
            if is_settled:
                signs[freed] = -np.sign(slopes[freed])
            free = np.flatnonzero((signs != 0) | is_unpenalised)
            _, move, failed = dposv(hessian[free][:, free], -(slopes + self.weights * signs)[free])
            if failed:
                return None
            crosses = ((point[free] + move) * signs[free] < 0) & ~is_unpenalised[free]
            lengths = -point[free][crosses] / move[crosses]
            length, is_settled = lengths.min(initial=1.0), not crosses.any()
            point[free] += length * move
            stopped = free[crosses][lengths == length]
            point[stopped] = signs[stopped] = 0
            slopes = gradient + hessian @ (point - x)
        return None


def _users_of(program: Program) -> Program:
    """`subset` of the users, without a copy of their features."""
    stack, users = RowStack.of(program.features), slice(program.users)
    stack = replace(stack, index=stack.index[users], leading=stack.leading[users])
    is_data = np.array_equal(stack.index, np.arange(stack.data.shape[0])) and not stack.leading.size
    columns = {
        name: getattr(program, name)[users] for name in ("signs", "caps", "levels", "losses")
    }
    features, tail = stack.data if is_data else stack, dense(program.tail)[:, users].copy()
    return replace(program, features=features, tail=tail, terms=0, units=None, **columns)
