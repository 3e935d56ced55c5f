"""One convex program that stands for every margin problem, hard or soft."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data.blocks import row_slices, spread_rows
from gsc_cvx.data.factored import ArrayOrFactored, Factored, stacked
from gsc_cvx.data.matrix import Matrix, Sparse, largest_sizes
from gsc_cvx.data.validation import Array, dense
from gsc_cvx.margin.cones import ABSOLUTE, MAX_NORM, TWO_NORM, Cone
from gsc_cvx.margin.row_stack import RowStack, is_sparse, most_rows, with_row, written_out
from gsc_cvx.problem.losses import HINGE, Loss

ShouldStop: TypeAlias = Callable[[], bool]

_BLOCK_ENTRIES = 2**16
_STACK_ENTRIES = 2**20  # up to here, a stack is written out once instead of at each use
MOST_DENSE_FEATURES = 2000  # beyond this, no matrix of features × features is formed
_WIDE_IF_SPARSE, _WIDE_IF_DENSE = 400, 1500  # features
_BALANCED = 1e-6  # a larger imbalance in α costs more than an estimate can tell
_FEASIBLE = 1e-10  # a constraint's violation, relative to x


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise ½·curvature·(‖t‖² + ‖w_I‖²) + linear·x + Σ capsᵢ ψᵢ(levelsᵢ − nᵢ·x).

    x holds the movable weights, the immutable ones w_I, then t, then any intercept, then for a
    hard margin the margin itself. Row nᵢ is (signsᵢ·featuresᵢ, tail[:, i]), so that the data
    is not copied. A row with an infinite cap is a constraint.

    With a `mixing`, featuresᵢ @ mixing stands for featuresᵢ, which keeps sparse rows sparse.
    """

    features: Matrix
    signs: Array
    tail: ArrayOrFactored  # factored for a box cost on wide sparse data
    caps: Array
    levels: Array
    curvature: float
    linear: Array
    movable: int
    mixing: Array | None = None
    is_hard: bool = False
    losses: Array | None = None  # each row's place in `loss_table`; None if all are hinges
    loss_table: tuple[Loss, ...] = (HINGE,)
    terms: int = 0  # how many of the last rows are not users
    units: Array | None = None  # the size of each term's entries, and 1 for each user
    norms: int = 1  # the length of t: one norm of all movable weights, or one for each
    cone: Cone = TWO_NORM  # which holds (t, w); in a narrow program, any other follows from rows
    largest_t: float = math.inf  # that a good point can have, whatever the curvature
    enough_gap: float = 0.0  # relative; set where each further digit costs as much as the first

    @property
    def level(self) -> float:
        """The level of the data's hinges."""
        return float(not self.is_hard)

    @cached_property
    def has_cone(self) -> bool:
        """Whether the cone is the Euclidean one."""
        return type(self.cone) is type(TWO_NORM)

    @cached_property
    def has_intercept(self) -> bool:
        """Whether x has an entry for b."""
        return self.size - self.is_hard > self.b

    @cached_property
    def count(self) -> int:
        """The number of rows."""
        return len(self.caps)

    @cached_property
    def users(self) -> int:
        """The number of rows before the terms."""
        return self.count - self.terms

    @cached_property
    def size(self) -> int:
        """The length of x."""
        return len(self.linear)

    @cached_property
    def t(self) -> int:
        """The position of t in x, which is also the number of features."""
        return int(self.features.shape[1])

    @cached_property
    def b(self) -> int:
        """The position of the intercept in x, from which on the variables are free."""
        return self.t + self.norms

    @property
    def is_sparse(self) -> bool:
        """Whether the features are a sparse matrix."""
        return is_sparse(self.features)

    @cached_property
    def is_chunked(self) -> bool:
        """Whether the data is with Dask's workers, so that each product is a pass over it."""
        return isinstance(self.features, RowStack) and self.features.is_chunked

    @property
    def most_rows(self) -> int:
        """How many rows a subset may have and be in memory."""
        return most_rows(self.features)

    @property
    def is_wide(self) -> bool:
        """Whether products with the rows cost less than a matrix of features × features."""
        most = _WIDE_IF_SPARSE if self.is_sparse else _WIDE_IF_DENSE
        return self.t > most and self.mixing is None

    @property
    def is_very_wide(self) -> bool:
        """Whether such a matrix is out of the question, even for a cone that is hard without it."""
        return self.is_wide and (self.t > MOST_DENSE_FEATURES or isinstance(self.tail, Factored))

    @cached_property
    def is_svm(self) -> bool:
        """Whether the rows are the users' hinges and no more, as the specialised solvers need."""
        is_bare = self.losses is None and self.has_cone and not isinstance(self.features, RowStack)
        return is_bare and bool((self.levels == self.level).all())

    @cached_property
    def users_loss(self) -> Loss:
        """The loss of the rows before the terms."""
        return HINGE if self.losses is None else self.loss_table[self.losses[0]]

    @cached_property
    def quadratic(self) -> Array:
        """The diagonal of the objective's Hessian."""
        diagonal = np.zeros(self.size)
        diagonal[self.movable : self.b] = self.curvature
        return diagonal

    @cached_property
    def smooth_rows(self) -> list[tuple[Array | slice, Loss]]:
        """Each smooth loss that some rows have, with those rows."""
        groups: list[tuple[Array | slice, Loss]] = []
        for code, loss in enumerate(self.loss_table if self.losses is not None else ()):
            if loss.is_smooth and len(rows := np.flatnonzero(self.losses == code)):
                is_run = rows[-1] - rows[0] < len(rows)
                groups.append((slice(rows[0], rows[-1] + 1) if is_run else rows, loss))
        return groups

    @property
    def limits(self) -> Array:
        """The most that each row's α may be."""
        limits = self.caps.copy()
        for rows, loss in self.smooth_rows:
            limits[rows] *= loss.limit
        return limits

    @cached_property
    def constraints(self) -> Array:
        """The rows that must hold."""
        return np.flatnonzero(self.caps == np.inf)

    @cached_property
    def _whole(self) -> Array | None:
        """The rows as one matrix if that is small, which saves calls."""
        is_stack = isinstance(self.features, RowStack) and not self.is_sparse
        most = _STACK_ENTRIES if is_stack else _BLOCK_ENTRIES
        is_held = not (self.is_chunked or isinstance(self.tail, Factored))
        return self.dense() if self.count * self.size <= most and is_held else None

    def times(self, x: Array) -> Array:
        """nᵢ·x for every row."""
        if self._whole is not None:
            return self._whole @ x
        return self.signs * self.scores(x[: self.t]) + x[self.t :] @ self.tail

    def scores(self, weights: Array) -> Array:
        """featuresᵢ·w for every row, and for one w or a matrix of them."""
        return self.features @ (weights if self.mixing is None else self.mixing @ weights)

    def residuals(self, x: Array) -> Array:
        """levelsᵢ − nᵢ·x: positive where a hinge has a loss."""
        return self.levels - self.times(x)

    def value(self, x: Array, residuals: Array) -> float:
        """The objective at x; infinite if x breaks a constraint."""
        losses, caps = np.maximum(residuals, 0), self.caps
        for rows, loss in self.smooth_rows:
            losses[rows] = loss.value(residuals[rows])
        if len(self.constraints):
            excess = losses if self.units is None else losses / self.units
            if excess[self.constraints].max() > _FEASIBLE * (1 + np.abs(x).max()):
                return math.inf
            caps = np.where(caps == np.inf, 0.0, caps)
        return float((self.quadratic * x / 2 + self.linear) @ x + caps @ losses)

    def slopes(self, residuals: Array) -> Array:
        """capsᵢ·ψᵢ′ for the rows with a smooth loss, and 0 for the others."""
        return self._of_smooth(lambda loss, r: loss.slope(r), residuals)

    def curvatures(self, residuals: Array) -> Array:
        """capsᵢ·ψᵢ″ for the rows with a smooth loss, and 0 for the others."""
        return self._of_smooth(lambda loss, r: loss.curvature(r), residuals)

    def _of_smooth(self, function: Callable[[Loss, Array], Array], values: Array) -> Array:
        result = np.zeros(self.count)
        for rows, loss in self.smooth_rows:
            result[rows] = self.caps[rows] * function(loss, values[rows])
        return result

    def dual_value(self, alpha: Array) -> float:
        """levels·α − Σ capsᵢ ψᵢ*(αᵢ/capsᵢ)."""
        value = self.levels @ alpha
        for rows, loss in self.smooth_rows:
            caps = self.caps[rows]
            value -= caps @ loss.conjugate(np.minimum(alpha[rows] / caps, loss.limit))
        return float(value)

    def dual_penalty(self, aggregate: Array) -> float:
        """What the regulariser takes off the dual value, given Σαᵢnᵢ − linear."""
        movable, fixed = aggregate[: self.movable], aggregate[self.movable : self.t]
        sigma = np.maximum(aggregate[self.t : self.b] + self.cone.support(movable), 0.0)
        return float((sigma @ sigma + fixed @ fixed) / (2 * self.curvature))

    def bound(self, alpha: Array, aggregate: Array) -> float:
        """The relaxation's dual value at a balanced α, given Σαᵢnᵢ − linear."""
        return self.dual_value(alpha) - self.dual_penalty(aggregate)

    def likely_bound(self, alpha: Array, aggregate: Array, x: Array) -> float:
        """`bound` for an α that is nearly balanced, less what that is likely to cost near x."""
        free = slice(self.b, None) if self.has_cone else self.quadratic == 0
        imbalance = np.abs(aggregate[free])
        if not imbalance.sum() <= _BALANCED * alpha.sum():
            return -math.inf
        return self.bound(alpha, aggregate) - float(imbalance @ (1 + np.abs(x[free])))

    def combine(self, weights: Array) -> Array:
        """Σ weightsᵢ nᵢ."""
        if self._whole is not None:
            return weights @ self._whole
        aggregate = self._mixed((weights * self.signs) @ self.features)
        return np.concatenate([aggregate, self.tail @ weights])

    def gram(self, weights: Array) -> Array:
        """Σ weightsᵢ nᵢnᵢᵀ, for weights that are not negative."""
        if self.is_chunked:
            tail = dense(self.tail) * weights
            left = RowStack.of(self.features).gram(weights * self.signs**2, tail * self.signs)
            return np.hstack([left, np.vstack([left[self.t :].T, tail @ dense(self.tail).T])])
        if self._whole is not None:
            scaled = self._whole * np.sqrt(weights)[:, None]
            return scaled.T @ scaled
        total = np.zeros((self.size, self.size))
        for rows in row_slices(self.count, max(256, _BLOCK_ENTRIES // self.size)):
            block = self.dense(rows, np.sqrt(weights[rows]))
            total += block.T @ block
        return total

    def gram_of(self, rows: Array, factors: Array) -> Array:
        """The Gram matrix of `dense(rows, factors)`, from one copy of the rows, not two."""
        features = dense(self._mixed(written_out(_rows_of(self.features, rows))))
        features *= (self.signs[rows] * factors)[:, None]
        tail, t = dense(_columns_of(self.tail, rows)) * factors, self.t
        gram = np.empty((self.size, self.size))
        gram[:t, :t], gram[t:, :t] = features.T @ features, tail @ features
        gram[:t, t:], gram[t:, t:] = gram[t:, :t].T, tail @ tail.T
        return gram

    def dense(
        self,
        rows: Array | slice = slice(None),
        factors: Array | float = 1.0,
        out: Array | None = None,
    ) -> Array:
        """Some rows nᵢ as a matrix, each times its factor."""
        features = dense(self._mixed(written_out(_rows_of(self.features, rows))))
        signs = self.signs[rows] * factors
        out = np.empty((len(signs), self.size)) if out is None else out
        np.multiply(features, signs[:, None], out=out[:, : self.t])
        out[:, self.t :] = (dense(_columns_of(self.tail, rows)) * factors).T
        return out

    def factored(self) -> tuple[Sparse, Array]:
        """The rows nᵢ of sparse features, as a sparse matrix times a square one."""
        signed = sp.csr_array(written_out(self.features) * self.signs[:, None])
        square = np.eye(self.size)
        square[: self.t, : self.t] = dense(self._mixed(square[: self.t, : self.t]))
        return sp.hstack([signed, sp.csr_array(self.tail.T)], format="csr"), square

    def subset(self, rows: Array | slice, folded: Array | None = None) -> "Program":
        """The program on some rows, plus one last row for the mean of those marked `folded`.

        The hinge of a mean is at most the mean of the hinges, so this is a relaxation.
        """
        features, signs = _rows_of(self.features, rows), self.signs[rows]
        tail, caps, levels = _columns_of(self.tail, rows), self.caps[rows], self.levels[rows]
        losses, units = (part if part is None else part[rows] for part in (self.losses, self.units))
        if folded is not None and folded.any():
            weights = np.where(folded, self.caps, 0.0)
            mass = weights.sum()
            features = with_row(features, (weights * self.signs) @ self.features / mass)
            tail = np.column_stack([dense(tail), self.tail @ weights / mass])
            signs, caps = np.append(signs, 1.0), np.append(caps, mass)
            levels = np.append(levels, self.levels @ weights / mass)
            losses = None if losses is None else np.append(losses, np.int8(0))
            units = None if units is None else np.append(units, 1.0)
        return replace(
            self,
            features=features,
            signs=signs,
            tail=tail,
            caps=caps,
            levels=levels,
            losses=losses,
            units=units,
            terms=0,
        )

    def sample_rows(self, count: int) -> tuple[Array, Array]:
        """About `count` users from all over the data, and every term, with caps that make up."""
        users, rows = self.users, spread_rows(self.users, count)
        caps = self.caps[rows] * (self.caps[:users].sum() / self.caps[rows].sum())
        return np.append(rows, np.arange(users, self.count)), np.append(caps, self.caps[users:])

    def sample(self, count: int) -> "Program":
        """The program on `sample_rows`, in memory."""
        rows, caps = self.sample_rows(min(count, self.most_rows))
        return replace(self.subset(rows), caps=caps, terms=self.terms)

    def with_terms(
        self,
        features: Matrix,
        sign: float,
        tail: Array,
        cap: Array | float,
        levels: Array,
        loss: Loss,
    ) -> "Program":
        """The program with further rows, which share a sign and a loss."""
        count = len(levels)
        losses = np.zeros(self.count, np.int8) if self.losses is None else self.losses
        table = tuple(dict.fromkeys([*self.loss_table, loss]))
        losses = np.append(losses, np.full(count, table.index(loss), np.int8))
        sizes = largest_sizes(self._mixed(features), axis=1)
        sizes = np.maximum(sizes * sign, dense(abs(tail).max(axis=0)).ravel())
        units = np.ones(self.count) if self.units is None else self.units
        return replace(
            self,
            features=RowStack.of(self.features).above(features),
            signs=np.append(self.signs, np.full(count, sign)),
            tail=stacked([self.tail, tail], axis=1),
            caps=np.append(self.caps, np.full(count, cap)),
            levels=np.append(self.levels, levels),
            losses=losses if losses.any() else None,
            loss_table=table,
            units=np.append(units, np.where(sizes, sizes, 1)),
            terms=self.terms + count,
        )

    def constrained(self, normals: Matrix) -> "Program":
        """The program with the further rows normals·x ≥ 0, which must imply |wⱼ| ≤ t."""
        features, tail = normals[:, : self.t], normals[:, self.t :].T
        if self.mixing is not None:
            features = features @ np.linalg.inv(self.mixing)
        program = self.with_terms(features, 1.0, tail, np.inf, np.zeros(tail.shape[1]), HINGE)
        program = replace(program, cone=MAX_NORM if self.norms == 1 else ABSOLUTE)
        if self._whole is not None:
            vars(program)["_whole"] = np.vstack([self._whole, dense(normals)])
        return program

    def _mixed(self, features: Matrix) -> Matrix:
        return features if self.mixing is None else features @ self.mixing


def _rows_of(matrix: Matrix, rows: Array | slice) -> Matrix:
    return _taken(matrix, rows, axis=0) if isinstance(matrix, np.ndarray) else matrix[rows]


def _columns_of(tail: ArrayOrFactored, columns: Array | slice) -> ArrayOrFactored:
    return _taken(tail, columns, axis=1) if isinstance(tail, np.ndarray) else tail[:, columns]


def _taken(matrix: Array, places: Array | slice, axis: int) -> Array:
    """NumPy's `take` is several times quicker than indexing."""
    if matrix.flags.c_contiguous and isinstance(places, np.ndarray):
        return matrix.take(places, axis)
    return matrix[:, places] if axis else matrix[places]


@dataclass(frozen=True)
class Solution:
    """A point of a program, its rows' multipliers, and the solver's own figure for their bound."""

    x: Array
    alpha: Array
    value: float
    iterates: tuple[Array, ...] = ()  # the points that an earlier stop could have returned
    without_ridge: float = -math.inf  # a bound that holds with no curvature, if one is known


def smallest_program() -> Program:
    """Two rows, on which kernels run once so that they are compiled before the clock starts."""
    ones = np.ones(2)
    return Program(ones[:, None], ones, ones[None], ones, ones, 1.0, np.zeros(2), 1)
