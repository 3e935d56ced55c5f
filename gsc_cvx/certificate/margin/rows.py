"""A problem as rows, each of which adds Cᵢψ(hᵢ − mᵢ): the users, the penalties, the constraints."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..rounding import Array, total
from .losses import HINGE, SQUARED_HINGE, Loss
from .matrices import ListedRows, Matrix
from .statement import ConstraintStatement, Statement

_FEW_ENTRIES = 2**15  # of a term's rows, which are then quicker to sum in full


@dataclass(frozen=True)
class Rows:
    """Rows that have one loss ψ. An infinite weight makes a row a constraint."""

    matrix: Matrix
    weights: Array  # C
    loss: Loss

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: Array) -> "Rows":
        """Some of the rows."""
        return Rows(self.matrix.take(rows), self.weights[rows], self.loss)

    def with_shares(self, shares: Array) -> "Rows":
        """The users under several mixtures of budgets, with a row of weights for each mixture."""
        shares = shares / total(shares.T)[:, None]
        return replace(
            self, weights=np.repeat(shares, len(self) // shares.shape[1], 1) * self.weights
        )


def scenarios(statement: Statement) -> tuple[Array, Array]:
    """The share of each repeat of the users, and each user's budget in it.

    Under the rule `"worst"` every share is 1, and a certificate brings its own.
    """
    budgets, users = statement.budgets, len(statement.y)
    shares = np.asarray(budgets.shares, dtype=float)
    values = np.asarray(budgets.values, dtype=float)[shares > 0]
    shares = shares[shares > 0]
    if budgets.rule == "range" or statement.sample_weight is None:
        # A budget helps a user who wants the true label, and harms with any other.
        worst = np.where(statement.y == statement.z, values.min(axis=0), values.max(axis=0))
        return np.ones(1), worst[None]
    shares = np.ones(len(shares)) if budgets.rule == "worst" else shares / total(shares)
    return shares, np.broadcast_to(values, (len(shares), users))


def user_weights(statement: Statement, shares: Array) -> Array:
    """C for the users, who come once for each share."""
    if statement.sample_weight is None:
        return np.broadcast_to(np.inf, len(statement.y))
    return (shares[:, None] * (statement.sample_weight / total(statement.sample_weight))).ravel()


@dataclass(frozen=True)
class Term:
    """Rows that are not users, as stated: their margins are matrix·(w, b, φ)."""

    name: str
    matrix: sp.csr_array
    levels: Array
    weight: float
    loss: Loss

    def rows(self, centre: Array) -> Rows:
        """The same rows with aᵢ − yᵢ·centre for aᵢ, to match the users' rows."""
        y = self.matrix[:, [len(centre)]]
        entries = sp.hstack([self.matrix, sp.csr_array(self.levels[:, None])], "csr")
        magnitudes = abs(entries)
        if centre.any() and y.nnz:
            offsets = y @ sp.csr_array(np.pad(centre, (0, entries.shape[1] - len(centre)))[None])
            entries, magnitudes = entries - offsets, magnitudes + abs(offsets)
        both = sp.hstack([entries, magnitudes], "csr")
        is_small = both.shape[0] * both.shape[1] <= _FEW_ENTRIES
        listed = ListedRows(both.toarray() if is_small else both, np.sign(y.toarray().ravel()))
        return Rows(listed, np.full(len(self.levels), self.weight), self.loss)


def penalty_terms(penalty: Mapping[str, float], features: int, width: int) -> Iterator[Term]:
    """|v| and v² are each the sum of a loss on v and that loss on −v. φ begins with t."""
    w, b, t = np.arange(features), [features], [features + 1]
    for name, loss, positive, negative in (
        ("lasso", HINGE, w, w),
        ("intercept_lasso", HINGE, b, b),
        ("norm", HINGE, [], t),
        ("dual_norm", HINGE, [], t),
        ("ridge", SQUARED_HINGE, w, w),
        ("intercept_ridge", SQUARED_HINGE, b, b),
    ):
        if penalty.get(name):
            matrix = _unit_rows(positive, negative, width)
            yield Term(name, matrix, np.zeros(matrix.shape[0]), penalty[name], loss)


def constraint_terms(
    rules: ConstraintStatement, features: int, width: int, has_intercept: bool
) -> Iterator[Term]:
    """The signs, then the finite lower limits, then the finite upper ones, each as margin ≥ h."""
    signs = len(rules.nonnegative) + len(rules.nonpositive)
    levels = np.append(rules.lower, np.negative(rules.upper))
    finite = np.isfinite(levels)
    if signs or finite.any():
        matrix = np.zeros((len(rules.lower), width))
        matrix[:, : features + 1] = np.reshape(rules.matrix, (-1, features + 1))
        matrix[:, features] *= has_intercept
        limits = sp.csr_array(np.vstack([matrix, -matrix])[finite])
        rows = sp.vstack([_unit_rows(rules.nonnegative, rules.nonpositive, width), limits], "csr")
        yield Term("constraints", rows, np.append(np.zeros(signs), levels[finite]), np.inf, HINGE)


def _unit_rows(positive: Any, negative: Any, width: int) -> sp.csr_array:
    """A row with a single 1 for each of some columns, and then with a −1 for each of others."""
    signs = np.repeat([1.0, -1.0], [len(positive), len(negative)])
    columns = np.append(positive, negative).astype(int)
    return sp.csr_array((signs, columns, np.arange(len(signs) + 1)), (len(signs), width))
