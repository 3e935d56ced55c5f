"""Users who pay a norm of their move."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem.costs import words
from gsc_cvx.problem.costs.base import Cost, FittedCost, Relaxation
from gsc_cvx.problem.costs.moves import Moves, NormMoves, Scored
from gsc_cvx.problem.costs.words import Fact
from gsc_cvx.problem.names import (
    Names,
    as_flat,
    as_keys,
    by_column,
    column_index,
    column_title,
    snapshot,
)
from gsc_cvx.problem.penalty import Penalty

_DUAL_ORDER = {1.0: math.inf, 2.0: 2.0, math.inf: 1.0}
_LARGEST_CONDITION = 1e10
_SCALE_RANGE = 1e-30, 1e30  # keeps the products with features and weights finite


class NormCost(Cost):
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

    def fit(self, columns: int, names: Names) -> "Geometry":
        """Check the cost against a data set.

        Args:
            columns: How many columns the data has.
            names: Their names, or `None`.
        """
        cost = by_position(self, columns, names)
        immutable = np.unique(np.array(cost.immutable, dtype=int))
        movable = np.delete(np.arange(columns), immutable)
        factor, distortion = None if cost.scale is None else cost.scale[movable], 0.0
        if cost.metric is not None and len(movable):
            factor, distortion = _factor_metric(cost.metric, movable)
        geometry = Geometry(cost.p, movable, immutable, factor)
        geometry.metric, geometry.distortion = cost.metric, distortion
        return geometry


class Geometry(FittedCost):
    """A `NormCost` fitted to the columns of one data set. Its φ is t, the dual norm.

    In plain coordinates, moving costs an unweighted p-norm.
    """

    metric: Array | None = None  # as it was stated; `factor` is its Cholesky factor
    needs_rows_in_memory = False

    def __init__(self, p: float, movable: Array, immutable: Array, factor: Array | None) -> None:
        super().__init__(movable, immutable, factor)
        self.p = p

    @property
    def q(self) -> float:
        """The order of the dual norm."""
        return _DUAL_ORDER[self.p]

    def phi(self, coef: Array) -> Array:
        return np.array([self.dual_norm(coef)])

    def phi_gradient(self, coef: Array, factors: Array) -> Array:
        return factors[0] * self._plain_moves(self.plain_movable(coef)[None])[0]

    def relaxation(self, v: Any, unit: float) -> Relaxation:
        import cvxpy as cp

        t = cp.Variable(name="t", nonneg=True)
        order: int | str = "inf" if self.q == math.inf else int(self.q)
        cone = [cp.norm(v, order) <= t] if len(self.movable) else []
        return Relaxation(t / unit, cp.hstack([t / unit]), cp.square(t), cone, norm=t / unit)

    def moves(self, scene: Scored, z: Any) -> Moves:
        return NormMoves(scene, z)

    def reach(self, coef: Array, budget: float) -> float:
        return budget * self.dual_norm(coef)

    def require_supports(self, penalty: Penalty | None) -> None:
        if penalty and penalty.norm and not (self.is_plain and self.p == 2):
            super().require_supports(penalty)

    def describe(self, names: Sequence[str], centre: Any = None, unit: Any = None) -> list[Fact]:
        units = words.units_in_words(unit)
        facts: list[Fact]
        if self.factor.ndim == 2:
            facts = [("Cost", f"a move's length under the given metric, in {units}")]
        else:
            facts = [("Cost", f"a move's {self.p:g}-norm, in {units}")]
            facts += words.scale_facts(names, self.movable, self.factor)
        return facts + words.immutable_facts(names, self.immutable)

    def statement(self) -> dict[str, Any]:
        return {
            "kind": "norm",
            "p": self.p,
            "scale": self._column_scales(),
            "metric": self.metric,
            "immutable": self.immutable,
        }

    def rescaled(self, centre: Array, unit: Array) -> Cost:
        if self.metric is not None:
            return NormCost(metric=self.metric * np.outer(unit, unit), immutable=self.immutable)
        return NormCost(self.p, scale=self._column_scales(unit), immutable=self.immutable)

    def best_moves(self, coefs: Array) -> Array:
        """For each row of weights, the move of cost 1 that raises its score most, or zero."""
        moves = np.zeros(coefs.shape)
        moves[:, self.movable] = self._divide(self._plain_moves(self.plain_movable(coefs)), "T")
        return moves

    def _plain_moves(self, plain: Array) -> Array:
        if self.p == 2:
            lengths = np.hypot.reduce(plain, axis=1, keepdims=True, initial=0.0)
            return plain / np.where(lengths, lengths, 1)
        if self.p == 1 and len(self.movable):
            strongest = np.abs(plain).argmax(axis=1, keepdims=True)
            return np.sign(plain) * (np.arange(plain.shape[1]) == strongest)
        return np.sign(plain)


def fit_norm(cost: NormCost | None, columns: int, names: Names) -> Geometry:
    """Fit a cost that must be a norm to the data's columns. `None` is the Euclidean cost."""
    return by_position(cost, columns, names).fit(columns, names)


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
    is_wrong = (scales < least) | (scales > most)
    if is_wrong.any():
        column = is_wrong.argmax()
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
