"""The interface of a cost: as users state it, and fitted to the columns of one data set."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import scipy.linalg
import scipy.sparse as sp

from gsc_cvx.data.factored import Factored
from gsc_cvx.data.matrix import Matrix, Sparse
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem.costs.words import Fact
from gsc_cvx.problem.immutable import Immutable
from gsc_cvx.problem.names import Names
from gsc_cvx.problem.penalty import Penalty

if TYPE_CHECKING:
    from gsc_cvx.problem.costs.moves import Moves, Scored


class Cost(Immutable, ABC):
    """What moving costs, as users state it: by names or indices, before any data is known."""

    @abstractmethod
    def fit(self, columns: int, names: Names) -> "FittedCost":
        """Check the cost against a data set.

        Args:
            columns: How many columns the data has.
            names: Their names, or `None`.
        """

    @classmethod
    def from_statement(cls, **parts: Any) -> Self:
        """The cost that a fitted cost's `statement()` describes.

        Args:
            **parts: The statement's entries, but for its kind.
        """
        return cls(**parts)


@dataclass(frozen=True, eq=False)
class Relaxation:
    """A cost in a cvxpy program, where new variables stand for φ(w) and may exceed it.

    Attributes:
        reach: The new variables, in the user's units.
        phi: A vector that stands for φ(w).
        square: A convex expression for (unit·t)², where `unit` scales the program's weights.
        norm: An affine expression for t, if a penalty may weigh it.
        constraints: Those that keep the new variables above what they stand for.
    """

    reach: Any
    phi: Any
    square: Any
    constraints: list[Any]
    norm: Any = 0.0


class FittedCost(ABC):
    """A cost fitted to the columns of one data set.

    A user's best move adds `shifts`·φ(w) to their margin, where each entry of φ is convex.

    Solvers work in *plain coordinates*: the movable features times `factor`, and then the
    immutable ones. There the movable weights are v, with w = factor·v. The regulariser is
    t² + ‖w_I‖², where t = ‖v‖_q and w_I holds the immutable features' weights.

    Args:
        movable: The indices of the columns that users can change, in order.
        immutable: Those of the other columns.
        factor: A scale for each movable column, or a lower triangular matrix; 1 by default.
    """

    distortion = 0.0  # bounds the relative error that a computed factor puts in t
    needs_rows_in_memory = True  # False if X may stay in Dask chunks
    users_seek_label = True  # False if they want a higher score, and so all move

    def __init__(self, movable: Array, immutable: Array, factor: Array | None = None) -> None:
        self.movable, self.immutable = movable, immutable
        self.factor = np.ones(len(self.movable)) if factor is None else factor

    @property
    def q(self) -> float:
        """The order of the norm that t is."""
        return 2.0

    @abstractmethod
    def phi(self, coef: Array) -> Array:
        """φ(w), as a vector.

        Args:
            coef: The weights w, in the user's coordinates.
        """

    @abstractmethod
    def phi_gradient(self, coef: Array, factors: Array) -> Array:
        """The gradient of factors·φ in the plain movable weights; at a kink, any one-sided one.

        Args:
            coef: The weights w, in the user's coordinates.
            factors: A number for each entry of φ.
        """

    @abstractmethod
    def relaxation(self, v: Any, unit: float) -> Relaxation:
        """The cost for cvxpy, where the expression v is `unit` times the plain movable weights.

        Args:
            v: A cvxpy vector, with an entry for each movable feature.
            unit: The positive factor by which v is scaled.
        """

    @abstractmethod
    def moves(self, scene: "Scored", z: Any) -> "Moves":
        """What users who want the signs z do about a classifier.

        Args:
            scene: The users' features, and their scores under the classifier.
            z: The sign, −1 or +1, that each user wants.
        """

    @abstractmethod
    def describe(self, names: Sequence[str], centre: Any = None, unit: Any = None) -> list[Fact]:
        """The cost in words, as pairs of a title and its text.

        If the data was standardised, a feature's own value is `centre + unit * feature`.

        Args:
            names: The name of each column.
            centre: What standardising subtracted from each column, if anything.
            unit: What it then divided each column by.
        """

    def statement(self) -> dict[str, Any]:
        """The cost as plain numbers and arrays, for the checker and for files."""
        return {"kind": type(self).__name__}

    def rescaled(self, centre: Array, unit: Array) -> Cost:
        """The cost that allows the same moves on the columns (x − centre)/unit.

        Args:
            centre: What is subtracted from each column.
            unit: What each column is then divided by.
        """
        raise InvalidInput(f"a {type(self).__name__} cannot be restated for standardised columns")

    def at_rest(self) -> Cost | None:
        """A simpler cost with the same regulariser, for users who do not move, if there is one."""
        return None

    def shifts(self, X: Matrix, y: Array, z: Array, budget: Array) -> Array | Factored:
        """A row for each user, with the coefficients of φ in their margin.

        Args:
            X: The users' features.
            y: Their true signs, −1 or +1.
            z: The sign, −1 or +1, that each user wants.
            budget: Each user's budget.
        """
        return (y * z * budget)[:, None]

    def factors_shifts(self, X: Matrix) -> bool:
        """Whether `shifts` gives a `Factored` matrix for this data, which takes little memory.

        Args:
            X: The users' features.
        """
        return False

    def largest_shift(self, shifts: Array) -> float:
        """About the length of the longest move, in plain coordinates, given the rows' `shifts`.

        Args:
            shifts: What `shifts` returned.
        """
        return float(max(shifts.max(), -shifts.min()))

    def reach(self, coef: Array, budget: float) -> float | None:
        """How far a user with this budget shifts their score; `None` if that depends on who.

        Args:
            coef: The weights w, in the user's coordinates.
            budget: The most that the user spends.
        """
        return None

    def require_rows_fit(self, rows: int) -> None:  # noqa: B027
        """Refuse more rows, counted once for each budget, than `shifts` can hold.

        Args:
            rows: The number of users times the number of budgets.
        """

    def require_supports(self, penalty: Penalty | None) -> None:
        """Refuse a penalty that needs another cost. `None` stands for a hard margin.

        Args:
            penalty: The problem's penalty.
        """
        if penalty and penalty.norm:
            raise InvalidInput(
                "the penalty norm needs the plain Euclidean cost: p = 2, with no scale, metric or "
                "immutable columns"
            )
        if penalty and penalty.dual_norm:
            raise InvalidInput("the penalty dual_norm needs a NormCost, whose dual norm it weighs")

    def dual_norm(self, coef: Array) -> float:
        """t. Under a norm cost, it is the most that a move of cost 1 changes the score.

        Args:
            coef: The weights w, in the user's coordinates.
        """
        movable = coef if self.is_plain else self.plain_movable(coef)
        return _norm(movable, self.q)

    def size(self, coef: Array) -> float:
        """√(t² + ‖w_I‖²): the norm that regularises the weights.

        Args:
            coef: The weights w, in the user's coordinates.
        """
        return math.hypot(self.dual_norm(coef), _norm(coef[self.immutable], 2))

    @cached_property
    def is_plain(self) -> bool:
        """Whether plain coordinates are the user's own."""
        return not len(self.immutable) and self._is_unscaled

    @property
    def has_ridge_regulariser(self) -> bool:
        """Whether t² + ‖w_I‖² is ‖w‖₂², so that a ridge penalty is a part of λ."""
        return self._is_unscaled and (self.q == 2 or len(self.movable) < 2)

    def plain_features(self, X: Matrix) -> Matrix:
        """Rows in plain coordinates.

        Args:
            X: Dense or sparse rows, in the user's coordinates.
        """
        is_in_order = not len(self.immutable) or self.immutable[0] == len(self.movable)
        return X if is_in_order and self._is_unscaled else self._times(X, self.factor)

    def plain_sizes(self, sizes: Array) -> Array:
        """Bounds on the size of each plain feature, from such bounds on the user's.

        Args:
            sizes: A bound on the absolute values in each of the user's columns.
        """
        if self.is_plain:
            return sizes
        return self._times(np.atleast_2d(sizes), np.abs(self.factor))[0]

    def plain_movable(self, coef: Array) -> Array:
        """v, for one vector of weights or for rows of them.

        Args:
            coef: The weights w, in the user's coordinates.
        """
        return self._divide(coef[..., self.movable], trans="N")

    def plain_coef(self, coef: Array) -> Array:
        """The weights that give the same scores on `plain_features`, or rows of such weights.

        Args:
            coef: The weights w, in the user's coordinates.
        """
        return np.concatenate([self.plain_movable(coef), coef[..., self.immutable]], axis=-1)

    def user_coef(self, plain: Array) -> Array:
        """The weights in the user's coordinates, from those in plain ones.

        Args:
            plain: The weights in plain coordinates, the movable ones first.
        """
        factor, movable = self.factor, plain[: len(self.movable)]
        coef = np.empty(len(plain))
        coef[self.movable] = factor * movable if factor.ndim == 1 else factor @ movable
        coef[self.immutable] = plain[len(self.movable) :]
        return coef

    def to_user_matrix(self) -> Sparse:
        """The sparse matrix that takes plain weights to the user's."""
        identity = sp.eye_array(len(self.movable) + len(self.immutable), format="csr")
        return sp.csr_array(self.plain_features(identity))

    def _column_scales(self, unit: Any = 1.0) -> Array | None:
        """A diagonal factor times `unit`, for every column; `None` for ones or for a matrix."""
        if self.factor.ndim == 2:
            return None
        scales = np.ones(len(self.movable) + len(self.immutable))
        scales[self.movable] = self.factor * (scales * unit)[self.movable]
        return None if (scales == 1).all() else scales

    @property
    def _is_unscaled(self) -> bool:
        return self.factor.ndim == 1 and bool((self.factor == 1).all())

    def _times(self, X: Matrix, factor: Array) -> Matrix:
        if isinstance(X, np.ndarray) and factor.ndim == 1:  # in one copy of X
            order = np.append(self.movable, self.immutable)
            plain = X.take(order, axis=1).astype(float, copy=False)
            plain[:, : len(self.movable)] *= factor
            return plain
        movable, immutable = X[:, self.movable], X[:, self.immutable]
        movable = movable * factor if factor.ndim == 1 else movable @ factor
        if sp.issparse(X):
            return sp.hstack([sp.csr_array(movable), immutable], format="csr")
        return np.hstack([movable, immutable])

    def _divide(self, rows: Array, trans: str) -> Array:
        if self.factor.ndim == 1:
            return rows / self.factor
        return scipy.linalg.solve_triangular(self.factor, rows.T, lower=True, trans=trans).T


def _norm(vector: Array, order: float) -> float:
    """SciPy's, which unlike NumPy's does not overflow or underflow in the squares."""
    return float(scipy.linalg.norm(vector, order, check_finite=False)) if len(vector) else 0.0
