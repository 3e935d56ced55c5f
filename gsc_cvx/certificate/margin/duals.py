"""Reduce each α of a certificate to the sums that a bound needs, after making it feasible."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gsc_cvx.certificate.margin.format import MarginCertificate
from gsc_cvx.certificate.margin.sums import EPS, MASS, SHIFTS, TINY, VALUE, ClassSums, Replay
from gsc_cvx.problem import StandardForm
from gsc_cvx.problem.validation import Array

_RUN = 2048  # duals between fresh starts, which stop rounding errors from building up
_RUN_ENTRIES = 2**21  # wide data has shorter runs, to save memory
_DENSE_ENTRIES = 2**17  # and so have α's that are held in full


@dataclass(frozen=True)
class DualSums:
    """Sums over each feasible α of a certificate, one row for each.

    With e = `error`, `value` is right to e, `shifts` to e·`shift_size`, and each entry of
    `aggregate` to e times that feature's entry of `radius`, taken to plain coordinates.
    """

    value: Array  # h·α − ΣCᵢψ*(αᵢ/Cᵢ); for a hard margin, Σαᵢ over the users
    shifts: Array  # c·α, with a column for each of the form's `shift_matrix`
    aggregate: Array  # g = Σαᵢaᵢ, in the cost's plain coordinates
    error: Array
    shift_size: float
    radius: Array


def sum_duals(form: StandardForm, certificate: MarginCertificate) -> DualSums:
    """The sums of every α in a well-formed certificate."""
    count, replay = len(certificate.starts) - 1, Replay(form, certificate)
    features = SHIFTS + form.shift_matrix.shape[1]  # the column where g begins
    sums, error = np.empty((count, features + form.features)), np.empty(count)
    length = min(_RUN, 1 + _RUN_ENTRIES // form.features, 1 + _DENSE_ENTRIES // replay.dense_rows)
    for first in range(0, count, length):
        run = slice(first, min(first + length, count))
        users, terms = replay.advance(run)
        sums[run], error[run] = _made_feasible(form, users, terms)
        sums[run, features:] = form.geometry.plain_features(sums[run, features:])
    parts = sums[:, VALUE], sums[:, SHIFTS:features], sums[:, features:]
    return DualSums(*parts, error, replay.shift_size, replay.radius)


def _made_feasible(
    form: StandardForm, users: ClassSums, terms: ClassSums | None
) -> tuple[Array, Array]:
    """The sums and their error once y·α = 0 and, for a hard margin, Σα = 1 over the users.

    The heavier class is scaled down. Each row's share of the value is concave in α and 0 at 0,
    so it falls by no more than in proportion.
    """
    rows = users if terms is None else terms.plus(users)
    mass, drift, size = rows.sums[:, :2, MASS], rows.drift[:, :2], rows.size[:, :2]
    if not form.has_intercept:
        mass, drift, size = (part.sum(axis=1, keepdims=True) for part in (mass, drift, size))
    # No weight where a class's mass is lost in its own rounding error, or a scale would underflow.
    usable = (mass > 4 * drift + TINY**2 * mass[:, ::-1]).all(axis=1, keepdims=True)
    scales = np.ones(rows.drift.shape)
    scales[:, :2] = _ratio(mass.min(axis=1, keepdims=True), mass, usable)
    if form.is_hard:
        total = (scales * rows.sums[:, :, VALUE]).sum(axis=1, keepdims=True)
        scales = _ratio(scales, total, total > 0)
    sums, whole = np.einsum("kc,kcj->kj", scales, rows.sums), (scales * rows.size).sum(axis=1)
    # Once for the sums themselves, and again for the imbalance that their error leaves.
    leverage = np.maximum(_ratio(size, mass, usable).max(axis=1), 1)
    error = (1 + leverage) * (scales * rows.drift).sum(axis=1) + (form.features + 8) * EPS * whole
    return sums, error


def _ratio(top: Array, bottom: Array, where: Any) -> Array:
    return np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=where)
