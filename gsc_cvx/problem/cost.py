"""What it costs a user to move, and the change of variable that makes that cost a plain norm."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse as sp

from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.immutable import Immutable
from gsc_cvx.problem.names import (
    Names,
    as_flat,
    as_keys,
    by_column,
    column_index,
    column_title,
    snapshot,
)
from gsc_cvx.problem.validation import Array, Matrix

_DUAL_ORDER = {1.0: math.inf, 2.0: 2.0, math.inf: 1.0}
_LARGEST_CONDITION = 1e10
_SCALE_RANGE = 1e-30, 1e30  # keeps the products with features and weights finite


class NormCost(Immutable):
    """The cost ‖x′ − x‖ₚ of moving from x to x′.

    Args:
        p: 1, 2 or `math.inf`.
        scale: The cost of one unit of each feature, giving ‖scale ∘ (x′ − x)‖ₚ. One positive
            number per column, or a mapping or Series by column, with 1 for those left out.
        metric: A positive definite M, giving √((x′ − x)ᵀM(x′ − x)). Needs p = 2 and no `scale`.
            A data frame is matched to the columns by its labels.
        immutable: The columns that nobody can change, by index or, for a data frame, by name.
    """

    p: float
    scale: Any
    metric: Any
    immutable: tuple[int | str, ...]

    def __init__(
        self,
        p: float = 2,
        *,
        scale: Any = None,
        metric: Any = None,
        immutable: Iterable[int | str] = (),
    ) -> None:
        if p not in tuple(_DUAL_ORDER):
            raise InvalidInput(f"p must be 1, 2 or math.inf, not {p!r}")
        if metric is not None:
            if scale is not None:
                raise InvalidInput("scale and metric exclude each other; give one of them")
            if p != 2:
                raise InvalidInput(f"metric needs p = 2, not p = {p}")
            check.as_matrix("metric", check.as_floats("metric", metric))
        scale, metric = snapshot("scale", scale), snapshot("metric", metric)
        self._set(p=float(p), scale=scale, metric=metric, immutable=as_keys(immutable))

    def __repr__(self) -> str:
        return (
            f"NormCost(p={self.p:g}, scale={self.scale!r}, metric={self.metric!r}, "
            f"immutable={self.immutable!r})"
        )


@dataclass(frozen=True, eq=False)
class Geometry:
    """A cost fitted to the columns of one data set.

    In plain coordinates the movable features are x @ factor, their weights v give
    w = factor @ v, and moving costs an unweighted p-norm.
    """

    p: float
    movable: Array  # column indices
    immutable: Array
    factor: Array  # the movable columns' scales, or the Cholesky factor of their metric
    distortion: float = 0.0  # bounds the relative error that a computed Cholesky factor puts in t

    @property
    def q(self) -> float:
        """The order of the dual norm."""
        return _DUAL_ORDER[self.p]

    @cached_property
    def is_plain(self) -> bool:
        """Whether plain coordinates are the user's own."""
        return not len(self.immutable) and self.factor.ndim == 1 and bool((self.factor == 1).all())

    def plain_features(self, X: Matrix) -> Matrix:
        """Rows in plain coordinates: the movable features, then the immutable ones."""
        if self.is_plain:
            return X
        movable, immutable = X[:, self.movable], X[:, self.immutable]
        movable = movable * self.factor if self.factor.ndim == 1 else movable @ self.factor
        if sp.issparse(X):
            return sp.hstack([sp.csr_array(movable), immutable], format="csr")
        return np.hstack([movable, immutable])

    def plain_sizes(self, sizes: Array) -> Array:
        """Bounds on the size of each plain feature, from such bounds on the user's."""
        if self.is_plain:
            return sizes
        return replace(self, factor=np.abs(self.factor)).plain_features(np.atleast_2d(sizes))[0]

    def plain_coef(self, coef: Array) -> Array:
        """The weights that give the same scores on `plain_features`; likewise for rows of them."""
        movable = self._divide(coef[..., self.movable], trans="N")
        return np.concatenate([movable, coef[..., self.immutable]], axis=-1)

    def user_coef(self, plain: Array) -> Array:
        """The inverse of `plain_coef`."""
        factor, movable = self.factor, plain[: len(self.movable)]
        coef = np.empty(len(plain))
        coef[self.movable] = factor * movable if factor.ndim == 1 else factor @ movable
        coef[self.immutable] = plain[len(self.movable) :]
        return coef

    def to_user_matrix(self) -> Matrix:
        """The sparse matrix of `user_coef`."""
        identity = sp.eye_array(len(self.movable) + len(self.immutable), format="csr")
        return self.plain_features(identity)

    def dual_norm(self, coef: Array) -> float:
        """t: the most that a move of cost 1 changes the score."""
        movable = coef if self.is_plain else self.plain_coef(coef)[: len(self.movable)]
        return _norm(movable, self.q)

    def size(self, coef: Array) -> float:
        """√(t² + ‖w_I‖²): the norm that regularises the weights, where I is the immutable part."""
        return math.hypot(self.dual_norm(coef), _norm(coef[self.immutable], 2))

    def best_moves(self, coefs: Array) -> Array:
        """For each row of weights, the move of cost 1 that raises its score most, or zero."""
        moves = np.zeros(coefs.shape)
        if not len(self.movable):
            return moves
        plain = self._divide(coefs[:, self.movable], trans="N")
        if self.p == 2:
            lengths = np.hypot.reduce(plain, axis=1, keepdims=True, initial=0.0)
            steps = plain / np.where(lengths, lengths, 1)
        elif self.p == 1:
            strongest = np.abs(plain).argmax(axis=1, keepdims=True)
            steps = np.sign(plain) * (np.arange(plain.shape[1]) == strongest)
        else:
            steps = np.sign(plain)
        moves[:, self.movable] = self._divide(steps, trans="T")
        return moves

    def _divide(self, rows: Array, trans: str) -> Array:
        if self.factor.ndim == 1:
            return rows / self.factor
        return scipy.linalg.solve_triangular(self.factor, rows.T, lower=True, trans=trans).T


def _norm(vector: Array, order: float) -> float:
    """SciPy's, which unlike NumPy's does not overflow or underflow in the squares."""
    return float(scipy.linalg.norm(vector, order, check_finite=False)) if len(vector) else 0.0


def fit_cost(cost: NormCost | None, columns: int, names: Names) -> Geometry:
    """Check `cost` against the data's columns. `None` is the Euclidean cost."""
    cost = by_position(cost, columns, names)
    fixed = np.zeros(columns, dtype=bool)
    fixed[np.array(cost.immutable, dtype=int)] = True
    movable, immutable = np.flatnonzero(~fixed), np.flatnonzero(fixed)
    if cost.metric is not None and len(movable):
        return Geometry(cost.p, movable, immutable, *_factor_metric(cost.metric, movable))
    scales = np.ones(columns) if cost.scale is None else cost.scale
    return Geometry(cost.p, movable, immutable, scales[movable])


def by_position(cost: NormCost | None, columns: int, names: Names) -> NormCost:
    """The same cost with its labels resolved: arrays in the order of X's columns, and indices."""
    if cost is None:
        return NormCost()
    if not isinstance(cost, NormCost):
        raise InvalidInput(f"cost must be a NormCost or None, not {type(cost).__name__}")
    return NormCost(
        cost.p,
        scale=None if cost.scale is None else _scales(cost.scale, columns, names),
        metric=None if cost.metric is None else _metric(cost.metric, columns, names),
        immutable=[column_index("immutable", key, columns, names) for key in cost.immutable],
    )


def _scales(scale: Any, columns: int, names: Names) -> Array:
    scales = by_column("scale", as_flat(scale), columns, names, default=1.0)
    scales = check.as_vector("scale", scales, columns, per="column of X")
    least, most = _SCALE_RANGE
    for column in np.flatnonzero((scales < least) | (scales > most))[:1]:
        raise InvalidInput(
            f"scale must be positive, from {least:g} to {most:g}, "
            f"but column {column_title(column, names)} has {scales[column]:g}"
        )
    return scales


def _metric(metric: Any, columns: int, names: Names) -> Array:
    if metric.shape != (columns, columns):
        raise InvalidInput(f"metric must have shape {(columns, columns)}, not {metric.shape}")
    if not check.is_pandas(metric):
        return metric
    # An axis that has only pandas' default labels follows the other.
    if check.column_names(metric.T) is None:
        metric = metric.set_axis(metric.columns, axis=0)
    elif check.column_names(metric) is None:
        metric = metric.set_axis(metric.index, axis=1)
    ordered = metric.copy().astype(float)
    ordered.iloc[:] = by_column("metric", metric, columns, names)
    return by_column("metric", ordered.T, columns, names).T


def _factor_metric(metric: Array, movable: Array) -> tuple[Array, float]:
    metric = metric[np.ix_(movable, movable)]
    if (np.diag(metric) <= 0).any():
        raise InvalidInput("metric must be positive definite, but its diagonal is not positive")
    least, most = np.square(_SCALE_RANGE)
    if np.diag(metric).min() < least or np.diag(metric).max() > most:
        raise InvalidInput(f"metric must have a diagonal from {least:g} to {most:g}")
    # Cholesky's error does not depend on the features' units, so judge M with a unit diagonal.
    units = np.sqrt(np.diag(metric))
    balanced = metric / np.outer(units, units)
    if np.abs(balanced - balanced.T).max() > 1e-8:
        raise InvalidInput("metric must be symmetric")
    lowest = np.linalg.eigvalsh((balanced + balanced.T) / 2)[0]
    if lowest * _LARGEST_CONDITION < len(movable):
        raise InvalidInput("metric must be positive definite, but it is singular or indefinite")
    distortion = 4 * (len(movable) + 2) ** 2 * np.finfo(float).eps / lowest
    return np.linalg.cholesky((metric + metric.T) / 2), float(distortion)
