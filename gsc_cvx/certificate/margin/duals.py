"""Reduce each α of a certificate to its value D and its aggregate G, after making it feasible.

No sum here ever takes a term back out, so an error in one dual never reaches the next.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, cast

import numpy as np

from ..rounding import EPS, TINY, Array, product
from .costs import NormCost
from .format import MarginCertificate
from .losses import HINGE, Loss
from .matrices import CLASSES, LinearUsers
from .problem import Problem
from .rows import Rows

# Each sum has a depth of at most 128. A class's scale is the ratio of two such sums, which makes
# 3 × 128 roundings of EPS/2 each, and a few more.
SUM_ERROR = 200 * EPS

_RUN = 2**13  # duals at a time, which limits both the depth of a sum and the memory
_RUN_ENTRIES = 2**18  # wide data has shorter runs
_LISTED_ENTRIES = 2**21  # of the users' rows, if they are to be written out
_BATCH_ENTRIES = 2**17  # of α's that are written out in full


@dataclass(frozen=True)
class Changes:
    """Assignments α[rows] = values, each with the number of its dual, for `count` duals from 0."""

    count: int
    duals: Array
    rows: Array
    values: Array

    def of_duals(self, first: int, end: int) -> "Changes":
        """Those of some duals in a row, which are counted from 0 again."""
        some = slice(*np.searchsorted(self.duals, [first, end]))
        count = min(end, self.count) - first
        return Changes(count, self.duals[some] - first, self.rows[some], self.values[some])

    def of_rows(self, first: int, end: int) -> "Changes":
        """Those of some rows in a row, which are counted from 0 again."""
        some = (first <= self.rows) & (self.rows < end)
        if some.all() and not first:
            return self
        return Changes(self.count, self.duals[some], self.rows[some] - first, self.values[some])


class DualSums(NamedTuple):
    """A row for each feasible α."""

    sums: Array  # (G, D)
    errors: Array  # a bound for each of these entries
    transfer_loss: Array  # what D loses under the problem's `RidgeTransfer`


def sum_duals(problem: Problem, certificate: MarginCertificate) -> DualSums:
    """The sums of each α of a well-formed certificate."""
    count, width = len(certificate.starts) - 1, problem.cost.width
    (sums, errors), losses = np.empty((2, count, width + 1)), np.empty(count)
    alphas = [np.zeros(len(rows)) for rows in problem.groups]
    length = min(_RUN, 1 + _RUN_ENTRIES // width)
    for first in range(0, count, length):
        run = slice(first, min(first + length, count))
        sums[run], errors[run], losses[run] = _sum_run(problem, certificate, run, alphas)
    return DualSums(sums, errors, losses)


def _sum_run(
    problem: Problem, certificate: MarginCertificate, run: slice, alphas: list[Array]
) -> DualSums:
    """The sums of a run of duals. `alphas` holds the dual before them, and is left as the last."""
    starts, groups = certificate.starts[run.start : run.stop + 1], problem.groups
    own, count, features = slice(starts[0], starts[-1]), len(starts) - 1, len(problem.centre)
    duals = np.repeat(np.arange(count), np.diff(starts))
    changes = Changes(count, duals, certificate.rows[own].astype(np.intp), certificate.values[own])
    assigned = [changes.of_rows(*ends) for ends in pairwise(np.cumsum([0, *map(len, groups)]))]

    classes = len(CLASSES) if problem.terms else 2  # every user has a label
    by_class = np.zeros((count, classes, 2, problem.cost.width + 1))
    points, shares = certificate.points[run], certificate.shares[run]
    _add_users(by_class, problem, alphas[0], assigned[0], points, shares)
    spare, transfer_loss = None, np.zeros(count)
    for index, term in enumerate(problem.terms, 1):
        of_term = np.zeros_like(by_class)
        _replay(of_term, groups[index], alphas[index], assigned[index])
        by_class += of_term
        beta = of_term[:, 2, 0, :features]  # a soft problem never scales this class
        if term.name == "lasso":
            spare = np.maximum(term.weight * (1 - 4 * EPS) - np.abs(beta), 0)
        if term.name == "ridge" and problem.transfer:
            transfer_loss = (beta**2 + TINY**2) @ problem.transfer.prices + TINY

    scales = _scales(by_class, problem)
    sums, magnitudes = np.einsum("kc,kcsj->skj", scales, by_class)
    # Underflow before the scaling is below TINY², and after it below TINY.
    errors = SUM_ERROR * magnitudes + TINY + TINY**2 * scales.sum(axis=1, keepdims=True)
    if spare is not None:
        # The part of a lasso that α leaves unused pays for each weight's error, and then for G.
        cast(NormCost, problem.cost).absorb(sums, np.maximum(spare - errors[:, :features], 0))
        errors[:, :features] = np.maximum(errors[:, :features] - spare, TINY)
    return DualSums(sums, errors, transfer_loss)


def _scales(by_class: Array, problem: Problem) -> Array:
    """A factor for each dual and class that gives y·α = 0 and, for a hard margin, D about 1.

    The heavier class is scaled down. A row's part of D is concave in α and 0 at 0, so it falls by
    no more than in proportion.
    """
    scales = np.ones(by_class.shape[:2])
    if problem.has_intercept:
        mass = np.abs(by_class[:, :2, 0, len(problem.centre)])
        least, most = np.minimum(*mass.T)[:, None], np.maximum(*mass.T)[:, None]
        # Both classes are dropped where a mass or the ratio may have underflowed.
        scales[:, :2] = np.where(least >= TINY * np.maximum(most, 1), least / mass, 0)
    if problem.is_hard:
        scales /= (scales * by_class[:, :, 0, -1]).sum(axis=1, keepdims=True)
    return scales


def _add_users(
    sums: Array, problem: Problem, alpha: Array, changes: Changes, points: Array, shares: Array
) -> None:
    """Add the users' part to `sums`. Points or shares change every row with each dual."""
    users, features = problem.users, len(problem.centre)
    if not (points.size or shares.size):
        _replay(sums, users, alpha, changes)
        return
    length = 1 + _BATCH_ENTRIES // 4 // len(users)  # several arrays of them must fit in the cache
    is_small = len(users) * problem.cost.width <= _LISTED_ENTRIES
    if is_small and changes.count > length and isinstance(users.matrix, LinearUsers):
        users = users.take(np.arange(len(users)))  # written out, the rows are quicker to sum
    for first in range(0, changes.count, length):
        some = slice(first, first + length)
        rows = users.with_shares(shares[some]) if shares.size else users
        if points.size:  # rounding here only changes which α is meant
            centred = points[some].copy()
            centred[:, features] += centred[:, :features] @ problem.centre
            alphas = rows.loss.slope(rows.loss.level - rows.matrix.margins(centred))
            alphas = rows.weights * alphas
        else:
            alphas = _in_full(alpha, changes.of_duals(some.start, some.stop))
        alphas = _cut_back(alphas, rows.weights, rows.loss)
        _add(sums[some], rows, alphas)


def _replay(sums: Array, rows: Rows, alpha: Array, changes: Changes) -> None:
    """Add some rows' part to `sums`. `alpha` is the dual before these, and is left as the last."""
    values = _cut_back(changes.values, rows.weights[changes.rows], rows.loss)
    _add_by_halves(sums, rows, alpha, replace(changes, values=values), np.zeros_like(sums[:1]))


def _add_by_halves(sums: Array, rows: Rows, alpha: Array, changes: Changes, steady: Array) -> None:
    """Rows that no change names are summed once for all these duals, and join `steady`.

    The others are written out for each dual, once halving the duals has made that cheap.
    """
    if changes.count == 1 or not len(changes.rows):
        alpha[changes.rows] = changes.values
        sums += steady
        _add(sums, rows, alpha[None])
        return
    is_changed = np.zeros(len(rows), dtype=bool)
    is_changed[changes.rows] = True
    changed = np.flatnonzero(is_changed)
    if len(changed) < 0.75 * len(rows):
        steady = steady.copy()
        _add(steady, rows, np.where(is_changed, 0, alpha)[None])
        own, places = alpha[changed], (np.cumsum(is_changed) - 1).take(changes.rows)
        _add_by_halves(sums, rows.take(changed), own, replace(changes, rows=places), steady)
        alpha[changed] = own
    elif changes.count * len(rows) <= _BATCH_ENTRIES:
        sums += steady
        _add(sums, rows, _in_full(alpha, changes))
    else:
        middle = changes.count // 2
        _add_by_halves(sums[:middle], rows, alpha, changes.of_duals(0, middle), steady)
        _add_by_halves(sums[middle:], rows, alpha, changes.of_duals(middle, changes.count), steady)


def _in_full(alpha: Array, changes: Changes) -> Array:
    """A row for each dual. `alpha` is the one before them, and is left as the last.

    Each value is repeated down its column, until the next value of that column begins.
    """
    columns = np.append(np.arange(len(alpha)), changes.rows)
    order = np.argsort(columns.astype(np.min_scalar_type(len(alpha))), kind="stable")
    starts = columns * changes.count + np.append(np.zeros(len(alpha), int), changes.duals)
    lengths = np.diff(starts[order], append=len(alpha) * changes.count)
    by_column = np.repeat(np.append(alpha, changes.values)[order], lengths)
    alphas = by_column.reshape(len(alpha), changes.count).T
    alpha[:] = alphas[-1]
    return alphas


def _cut_back(alpha: Array, weights: Array, loss: Loss) -> Array:
    """α, with each αᵢ/Cᵢ brought into the domain of the conjugate."""
    alpha = np.minimum(
        alpha, weights * loss.limit if loss.limit < np.inf else np.where(weights, np.inf, 0)
    )
    alpha *= alpha >= TINY
    return alpha


def _add(sums: Array, rows: Rows, alphas: Array) -> None:
    """Add each α's (G, D) to `sums`, whose axes are (dual, class, sum or magnitude, column)."""
    own, loss = rows.matrix.sums(alphas), rows.loss
    if loss is not HINGE:  # whose conjugate is 0
        # The α that is meant is C times this rounded quotient, which is then exact.
        slopes = np.minimum(alphas / np.where(rows.weights, rows.weights, 1), loss.limit)
        conjugates = rows.weights * loss.conjugate(slopes)
        in_class = (rows.matrix.signs == CLASSES[: own.shape[1]]).astype(float).T
        own[:, :, 0, -1] -= product(conjugates, in_class)
        own[:, :, 1, -1] += np.abs(conjugates) @ in_class
    sums[:, : own.shape[1]] += own
