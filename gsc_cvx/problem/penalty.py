"""Penalties beyond λ, and the rows that they add to the standard form."""

from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data import validation as check
from gsc_cvx.data.matrix import Sparse
from gsc_cvx.data.validation import Array
from gsc_cvx.problem.losses import HINGE, SQUARED_HINGE, Loss


@dataclass(frozen=True, kw_only=True)
class Penalty:
    """Terms that the soft-margin objective adds to λt². Each attribute is a term's weight.

    Attributes:
        ridge: Of ‖w‖₂².
        lasso: Of ‖w‖₁.
        norm: Of ‖w‖₂. It needs the plain Euclidean cost.
        dual_norm: Of t, the dual norm of any `NormCost`. With a budget of 0, it gives the
            classifier that is robust over a Wasserstein ball of this radius in that cost.
        intercept_ridge: Of b².
        intercept_lasso: Of |b|.
    """

    ridge: float = 0.0
    lasso: float = 0.0
    norm: float = 0.0
    dual_norm: float = 0.0
    intercept_ridge: float = 0.0
    intercept_lasso: float = 0.0

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self)):
            vars(self)[name] = check.as_nonnegative(name, getattr(self, name))


@dataclass(frozen=True, eq=False)
class Terms:
    """Rows that are not users. Row i adds weight·ψ(levelsᵢ − matrixᵢ·(w, b, t)).

    An infinite weight makes them constraints.
    """

    matrix: Sparse
    levels: Array
    weight: float
    loss: Loss = HINGE

    def residuals(self, point: Array) -> Array:
        """At a point (w, b, t)."""
        return self.levels - self.matrix @ point


def penalty_terms(penalty: Penalty, features: int, has_intercept: bool) -> Iterator[Terms]:
    """|v| and v² are each the sum of a loss on v and that loss on −v."""
    weights, intercept = np.arange(features), np.full(int(has_intercept), features)
    for weight, loss, columns, signs in (
        (penalty.lasso, HINGE, weights, (1, -1)),
        (penalty.intercept_lasso, HINGE, intercept, (1, -1)),
        (penalty.norm, HINGE, np.array([features + 1]), (-1,)),
        (penalty.dual_norm, HINGE, np.array([features + 1]), (-1,)),
        (penalty.ridge, SQUARED_HINGE, weights, (1, -1)),
        (penalty.intercept_ridge, SQUARED_HINGE, intercept, (1, -1)),
    ):
        if weight and len(columns):
            units = sp.eye_array(features + 2, format="csr")[columns]
            matrix = sp.vstack([sign * units for sign in signs], format="csr")
            yield Terms(matrix, np.zeros(matrix.shape[0]), weight, loss)
