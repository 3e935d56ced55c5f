"""Replay a certificate's sequence of α, and reduce each to the sums that a bound needs."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from gsc_cvx.certificate.margin.format import MarginCertificate
from gsc_cvx.problem import StandardForm
from gsc_cvx.problem.validation import Array, Matrix

EPS = float(np.finfo(np.float64).eps)  # twice the unit roundoff, which covers second-order terms
TINY = 1e-150  # underflow cannot add up to this
_LABELS = np.array([[-1.0], [1.0]])
_RUN = 2048  # duals between fresh starts, which stop rounding errors from building up
_RUN_ENTRIES = 2**21  # wide data has shorter runs, to save memory


@dataclass(frozen=True)
class DualSums:
    """Sums over each feasible α of a certificate, one row for each.

    With e = `error`, `mass` is right to e, `shift` to e·max|cᵢ|, and each entry of `aggregate` to
    e times the largest size of that feature.
    """

    mass: Array  # Σαᵢ
    shift: Array  # c·α
    aggregate: Array  # g = Σαᵢyᵢxᵢ, in the cost's plain coordinates
    error: Array


def sum_duals(form: StandardForm, certificate: MarginCertificate) -> DualSums:
    """The sums of every α in a well-formed certificate, after making it feasible."""
    starts, rows = certificate.starts, certificate.rows
    count, width = len(starts) - 1, form.features
    features = _contiguous(form.centred.whole()) if count > 1 else None
    alpha = np.zeros(len(form.labels))
    sums, error = np.empty((count, width + 2)), np.empty(count)
    length = min(_RUN, 1 + _RUN_ENTRIES // width)
    for first in range(0, count, length):
        run = slice(first, first + length)
        edges = starts[first : first + length + 1]
        touched = rows[edges[0] : edges[-1]]
        values = _within_limits(form, touched, certificate.values[edges[0] : edges[-1]])
        steps, terms, moved = _replay(form, features, alpha, touched, values, np.diff(edges))
        by_class = np.cumsum(steps, axis=0)
        drift = EPS * np.cumsum((terms[:, None] + 3) * moved + np.abs(by_class[:, :, 0]), axis=0)
        scales = _feasible_scales(form, by_class[:, :, 0], drift)
        sums[run] = np.einsum("kc,kcj->kj", scales, by_class)
        # Once for the sums themselves, and once for the imbalance that their error leaves.
        error[run] = 2 * (scales * drift).sum(axis=1) + (width + 8) * EPS * np.abs(sums[run, 0])
        sums[run, 2:] = form.geometry.plain_features(sums[run, 2:])
    return DualSums(sums[:, 0], sums[:, 1], sums[:, 2:], error)


def _within_limits(form: StandardForm, rows: Array, values: Array) -> Array:
    if not form.is_hard:
        values = np.minimum(values, form.weights[rows])
    return np.where(values < TINY, 0.0, values)


def _replay(
    form: StandardForm,
    features: Matrix,
    alpha: Array,
    rows: Array,
    values: Array,
    lengths: Array,
) -> tuple[Array, Array, Array]:
    """Advance `alpha` through a run: its first dual summed afresh, the rest as differences.

    Returns, by step and class, (Σδ, c·δ, Σδyx) and Σ|δ|, and between them each step's terms.
    """
    y, count = form.labels, len(lengths)
    steps, moved = np.empty((count, 2, form.features + 2)), np.empty((count, 2))
    alpha[rows[: lengths[0]]] = values[: lengths[0]]
    terms = np.concatenate([[np.count_nonzero(alpha > 0)], lengths[1:]])
    parts = alpha * (y == _LABELS)
    steps[0, :, 0], steps[0, :, 1] = parts.sum(axis=1), parts @ form.shifts
    steps[0, :, 2:] = _LABELS * form.centred.combine(parts)
    moved[0] = steps[0, :, 0]
    if count > 1:
        rows, values = rows[lengths[0] :], values[lengths[0] :]
        change = values - _previous_values(alpha, rows, values)
        alpha[rows] = values
        group = np.repeat(2 * np.arange(count - 1), lengths[1:]) + (y[rows] > 0)
        groups = 2 * (count - 1)
        moved[1:] = np.bincount(group, np.abs(change), groups).reshape(-1, 2)
        steps[1:, :, 0] = np.bincount(group, change, groups).reshape(-1, 2)
        steps[1:, :, 1] = np.bincount(group, change * form.shifts[rows], groups).reshape(-1, 2)
        aggregate = sp.coo_array((change * y[rows], (group, rows)), (groups, len(y))) @ features
        steps[1:, :, 2:] = (aggregate.toarray() if sp.issparse(aggregate) else aggregate).reshape(
            count - 1, 2, -1
        )
    return steps, terms, moved


def _previous_values(alpha: Array, rows: Array, values: Array) -> Array:
    """What each assignment `alpha[row] = value` overwrites, when they run in order."""
    order = np.argsort(rows.astype(np.min_scalar_type(len(alpha))), kind="stable")
    again = np.diff(rows[order]) == 0
    previous = alpha[rows]
    previous[order[1:][again]] = values[order[:-1][again]]
    return previous


def _feasible_scales(form: StandardForm, mass: Array, drift: Array) -> Array:
    """A factor for each class that restores y·α = 0 and, for a hard margin, Σα = 1.

    It is zero where a class's mass is lost in its own rounding error.
    """
    if not form.has_intercept:
        mass, drift = mass.sum(axis=1, keepdims=True), drift.sum(axis=1, keepdims=True)
    usable = (mass > 4 * drift).all(axis=1, keepdims=True)
    is_soft = not form.is_hard
    wanted = mass.min(axis=1, keepdims=True) if is_soft else 1 / mass.shape[1]
    scales = np.divide(wanted, mass, out=np.zeros_like(mass), where=usable)
    return np.broadcast_to(scales, (len(mass), 2))


def _contiguous(matrix: Matrix) -> Matrix:
    return matrix if sp.issparse(matrix) else np.ascontiguousarray(matrix)
